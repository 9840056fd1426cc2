"""Saving and loading."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.utils.validation import check_is_fitted

from skmultilinear.storage._archive import opened, write_archive
from skmultilinear.storage._document import Reader, Writer
from skmultilinear.storage._foreign import full_name
from skmultilinear.storage._replacing import PathLike, check_writable, locked, real_path, replacing


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model to a file that every later version opens.

    The file holds reduced images of the people in the gallery. It is replaced all at once: if
    saving fails or is killed, the earlier file stays whole.

    Parameters
    ----------
    model : estimator
        Any of ours, or a Pipeline or search. Other libraries' steps are stored with skops, and
        your own functions and classes by name.
    path : str or path
        The file, by convention ending in ``.skml``.

    Examples
    --------
    >>> import tempfile
    >>> from skmultilinear import ImageRecognizer
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(3, views=[-15, 0, 15], random_state=0)
    >>> model = ImageRecognizer().fit(faces.images, faces.target)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/lab.skml")
    ...     load(f"{folder}/lab.skml").predict(faces.images[[0, -1]])
    array([0, 2])
    """
    if not hasattr(model, "fit"):
        raise TypeError(f"Call save(model, path) with a fitted estimator first; got {model!r}.")
    check_is_fitted(model)
    check_writable(path := real_path(path))
    writer = Writer()
    writer(model)
    with replacing(path) as file:
        write_archive(file, {"objects": writer.objects}, writer.arrays.members)


def load(path: PathLike, *, trusted: Iterable[Any] = ()) -> Any:
    """Read a model that :func:`save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        The file.
    trusted : list of functions, classes or their full names, optional
        Your own code that the model uses, which may then be imported.

    Returns
    -------
    estimator
        The model, on NumPy arrays.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, oversized or newer than the library, or needs code that
        is not trusted. The message says which.

    Examples
    --------
    >>> import tempfile
    >>> from statistics import fmean
    >>> from sklearn.preprocessing import FunctionTransformer
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(FunctionTransformer(fmean), f"{folder}/step.skml")
    ...     load(f"{folder}/step.skml", trusted=[fmean]).transform([1, 2])
    1.5
    """
    is_one = isinstance(trusted, str) or callable(trusted)
    names = list(map(full_name, [trusted] if is_one else trusted))
    with opened(real_path(path)) as archive:
        return Reader(archive.array, names).model(archive.document["objects"])


@contextmanager
def editing(path: PathLike, *, trusted: Iterable[Any] = ()) -> Iterator[Any]:
    """Load a model, let the block change it, and save it, while other editors wait.

    If the block fails, nothing is saved.

    Parameters
    ----------
    path : str or path
        The file.
    trusted : list of functions, classes or their full names, optional
        As in :func:`load`.

    Yields
    ------
    estimator
        The model.

    Examples
    --------
    >>> import tempfile
    >>> from skmultilinear import MultilinearClassifier
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(MultilinearClassifier().fit([[0], [5], [9]], ["a", "b", "c"]), f"{folder}/m.skml")
    ...     with editing(f"{folder}/m.skml") as model:
    ...         _ = model.forget(["b"])
    ...     load(f"{folder}/m.skml").classes_.tolist()
    ['a', 'c']
    """
    read_header(path)  # so that no lock is left beside what is no model
    with locked(path):
        yield (model := load(path, trusted=trusted))
        save(model, path)


def read_header(path: PathLike) -> dict[str, Any]:
    """Say what wrote a model file, without loading the model.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    dict
        The ``format``, its ``version``, and the library's version as ``written_by``.

    Examples
    --------
    >>> import tempfile
    >>> from skmultilinear import MultilinearClassifier
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(MultilinearClassifier().fit([[0], [5]], ["a", "b"]), f"{folder}/m.skml")
    ...     read_header(f"{folder}/m.skml")["version"]
    1
    """
    with opened(real_path(path)) as archive:
        return {name: archive.document[name] for name in ("format", "version", "written_by")}
