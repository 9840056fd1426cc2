"""Other libraries' objects and the user's own, which skops stores without pickle.

Whatever of ours they hold is lifted out and stored as usual, so that it outlasts our redesigns.
"""

from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from functools import cache
from inspect import isclass, isroutine
from types import ModuleType
from typing import Any

import numpy as np
from sklearn import metrics, model_selection
from sklearn.dummy import DummyClassifier
from sklearn.utils.metadata_routing import MetadataRequest

from skmultilinear.storage._archive import Refusal

HOLE = "skmultilinear part"  # a dict with this key stands for a part that was lifted out


def pack(value: Any, is_lifted: Callable[[Any], bool]) -> tuple[bytes, list[Any]]:
    """The value as a skops file, and the parts that were lifted out of it."""
    from skops import io  # which takes a third of a second, and most models do not need

    parts = list(_found(value, is_lifted, {}))
    try:
        swaps: dict[int, Any] = {id(part): {HOLE: number} for number, part in enumerate(parts)}
        # A request points back at its estimator, only to name it, and skops takes no cycles.
        for own in _found(value, lambda own: isinstance(own, MetadataRequest), dict(swaps)):
            swaps[id(own)] = deepcopy(own, {id(own.owner): type(own.owner).__name__})
        data = io.dumps(deepcopy(value, swaps) if swaps else value)
        io.loads(data, trusted=io.get_untrusted_types(data=data))  # it is the caller's own
    except Exception as error:
        raise ValueError(
            f"{value!r} cannot be saved ({type(error).__name__}: {error}). Functions and classes "
            "are saved by name, so define them at the top level of a module, and not as lambdas. "
            "Keep a network outside the step, in the module of a function that FunctionTransformer "
            "wraps."
        ) from error
    return data, parts


def untrusted(data: bytes, trusted: Collection[str]) -> set[str]:
    """The names of the functions and classes that it needs, and that nobody has vouched for."""
    from skops import io

    return set(io.get_untrusted_types(data=data)) - set(trusted) - _parts_of_searches()


def unpack(data: bytes, parts: list[Any], trusted: Collection[str]) -> Any:
    """The value, with its parts put back."""
    from skops import io

    try:
        value = io.loads(data, trusted=[*trusted, *_parts_of_searches()])
    except Exception as error:  # the checksum has ruled out damage
        raise Refusal(
            f"holds a step that cannot be restored here ({type(error).__name__}: {error}). Make "
            "its code importable, in the version that it was saved with."
        ) from error
    holes = _found(value, lambda own: type(own) is dict and HOLE in own, {})
    return deepcopy(value, {id(hole): parts[hole[HOLE]] for hole in holes}) if parts else value


def full_name(thing: Any) -> str:
    """What skops calls a function or a class."""
    return thing if isinstance(thing, str) else f"{thing.__module__}.{thing.__name__}"


@cache
def _parts_of_searches() -> set[str]:
    """The splitters, scorers and requests of scikit-learn, which skops does not trust unasked."""
    public = [getattr(metrics, name) for name in metrics.__all__]
    splitters = (own for own in vars(model_selection).values() if hasattr(own, "get_n_splits"))
    scorers = metrics.get_scorer("accuracy"), metrics.check_scoring(DummyClassifier())
    made = *scorers, model_selection.check_cv([])
    requests = MetadataRequest, type(MetadataRequest("").fit)
    functions = (own for own in public if own.__name__.endswith(("_score", "_error", "_loss")))
    return set(map(full_name, [*splitters, *map(type, made), *requests, *functions]))


def _found(value: Any, is_wanted: Callable[[Any], bool], seen: dict[int, Any]) -> Iterator[Any]:
    """The outermost wanted parts of a value, once each."""
    if id(value) in seen or isclass(value) or isroutine(value) or isinstance(value, ModuleType):
        return
    seen[id(value)] = value
    if is_wanted(value):
        yield value
        return
    inner = list(getattr(value, "__dict__", {}).values())
    if isinstance(value, dict):
        inner += value.values()
    elif isinstance(value, list | tuple):
        inner += value
    elif isinstance(value, np.ndarray) and value.dtype == object:
        inner += list(value.flat)
    for part in inner:
        yield from _found(part, is_wanted, seen)
