"""Replacing a file all at once, and taking turns at it."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from filelock import FileLock

STALE_SECONDS = 600  # a draft that nobody has written to for this long is from a killed process

PathLike = str | os.PathLike[str]


def real_path(path: PathLike) -> Path:
    """The file itself, so that a link to it stays a link, and all its names share one lock."""
    return Path(path).expanduser().resolve()


def check_writable(path: Path) -> None:
    """Refuse a place where no model can be saved."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file, such as {path / 'model.skml'}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be saved, because {path.parent} is not a folder.")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(f"{path} is read-only, or no plain file. Save under another name.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft beside the file. It takes the file's place only once it is whole, and on the disk."""
    _remove_drafts(path, STALE_SECONDS)
    draft = path.with_name(f".{path.name}.{token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            if path.exists():  # a private file stays private
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        message = f"{error.strerror or error}: nothing was saved, and {path} is as it was."
        raise OSError(error.errno or errno.EIO, message) from error
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait for one's turn at a model file, among processes and threads.

    The turn ends with the block, or with the process. Readers need none.

    Parameters
    ----------
    path : str or path
        The model file, which need not exist yet. A hidden, empty lock file is left beside it.

    Yields
    ------
    None
        Once it is this caller's turn.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, locked(f"{folder}/lab.skml"):
    ...     print(os.listdir(folder))
    ['.lab.skml.lock']
    """
    check_writable(path := real_path(path))
    with FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True):
        _remove_drafts(path, 0)
        yield


def _remove_drafts(path: Path, age: float) -> None:
    """They may show people who have since been forgotten."""
    for draft in path.parent.glob(f".{escape(path.name)}.{'?' * 8}.draft"):
        with suppress(OSError):
            if not age or time.time() - draft.stat().st_mtime > age:
                draft.unlink()
