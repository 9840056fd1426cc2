"""Refusing pickles from other versions, whose state would mean something else here."""

import sys
from typing import Any

import skmultilinear

MARK = "_skmultilinear_checked"  # version 0.2.0 and earlier wrote no version


class VersionedMixin:
    """For an estimator whose pickles name the version first, before any of their state."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return blank, (skmultilinear.__version__, type(self)), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), MARK: True}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if MARK not in state:
            raise ValueError(_refusal("an earlier version"))
        vars(self).update({name: value for name, value in state.items() if name != MARK})


def blank(version: str, kind: type) -> Any:
    """What a pickle calls first. Pickles of every version must find it under this name."""
    if version != skmultilinear.__version__:
        raise ValueError(_refusal(f"version {version}"))
    return object.__new__(kind)


class _GoneModules:
    """The last importer to be asked: only a pickle wants a private module that is not there."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name.startswith("skmultilinear.") and "._" in name and "__" not in name:
            message = f"No module named {name!r}. {_refusal('another version')}"
            raise ModuleNotFoundError(message, name=name)


sys.meta_path.append(_GoneModules())


def _refusal(writer: str) -> str:
    return (
        f"This pickle is from {writer} of skmultilinear, and version {skmultilinear.__version__} "
        "cannot use it. Fit the model again, and keep it with skmultilinear.save, whose files "
        "open in every later version."
    )
