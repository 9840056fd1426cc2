"""Reading image files: into one array, or one by one."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from math import prod
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from skmultilinear._backend import Array, Block, batches, check_size, map_blocks, warn
from skmultilinear._core import (
    check_choice,
    check_size_pair,
    separable,
    shrinking_matrix,
    standardize,
)
from skmultilinear._linalg import evenly_spaced
from skmultilinear.datasets._decode import read_picture
from skmultilinear.datasets._files import find_files, images_below

THUMBNAIL_SIDE, SAME_PHOTOGRAPH = 12, 0.995
AUTO_SIDE = 96  # twice what any built-in descriptor looks at
N_MEASURED = 15  # files, of whose sizes the median is taken


def load_images(
    paths: Iterable[str | PathLike[str]] | str | PathLike[str],
    *,
    size: Sequence[int] | str | None = None,
    gray: bool = True,
    root: str | PathLike[str] | None = None,
) -> Array:
    """Read image files, for probes or for labels that you keep in a table of your own.

    Rotation tags are applied, and what is transparent becomes mid-grey. Values run from 0 for
    black to 255 for white, whatever the encoding.

    Parameters
    ----------
    paths : iterable of str or path, or a folder
        The files: TIFF, or any format that Pillow has a plugin for. A folder stands for all the
        images below it that are not hidden, sorted by path.
    size : (int, int) or "auto", optional
        The height and the width to resize to. Without it, all images must have one size.
        ``"auto"`` is the usual size of the files, shrunk to 96 x 96 pixels in all if it is larger.
    gray : bool, default=True
        Whether to convert to grey, and not to RGB.
    root : str or path, optional
        The folder from which relative paths start. By default, the working directory.

    Returns
    -------
    ndarray of shape (n, height, width) or (n, height, width, 3)
        uint8, or float32 if a file has finer steps than 8 bits can hold.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (40, 60), "white").save(f"{folder}/a.png")
    ...     load_images(["a.png"], size=(3, 2), root=folder)
    array([[[255, 255],
            [255, 255],
            [255, 255]]], dtype=uint8)
    """
    files = find_files(paths, root)
    if isinstance(size, str):
        check_choice(size, "size, unless it is (height, width),", ["auto"])
        size = _usual_size(files)
    if size is not None:
        check_size_pair(size, "size")
    first_shape = read_picture(files[0], None, gray).stored_shape if size is None else size
    shape = (len(files), *first_shape, *(() if gray else (3,)))
    images, stored_shapes = _allocate(shape, np.uint8), []
    whites: dict[int, Path] = {}
    with closing(_read_all(partial(read_picture, size=size, gray=gray), files)) as pictures:
        for row, picture in enumerate(pictures):
            if picture.pixels.shape != shape[1:]:
                raise ValueError(
                    f"{files[row]} has the size {picture.stored_shape}, but {files[0]} has "
                    f"{first_shape}. Give a size (height, width) to resize to, which is --size on "
                    "the command line, or leave such files out if they are copies."
                )
            if picture.guessed_white:
                whites.setdefault(picture.guessed_white, files[row])
                _check_one_range(whites)
            if picture.pixels.dtype != np.uint8 and images.dtype == np.uint8:
                images, coarse = _allocate(shape, np.float32), images
                images[:row] = coarse[:row]
            images[row] = picture.pixels
            stored_shapes.append(picture.stored_shape)
    _warn_of_copies(images, np.unique(stored_shapes, axis=0, return_inverse=True)[1].ravel(), files)
    return images


def iter_images(
    paths: Iterable[str | PathLike[str]] | str | PathLike[str],
    *,
    size: Sequence[int] | None = None,
    gray: bool = True,
) -> Iterator[tuple[Path, Array | Exception]]:
    """Read any number of image files in bounded memory, and carry on past those that fail.

    Parameters
    ----------
    paths : iterable of str or path
        Files and folders. A folder stands for the images below it, as in :func:`load_images`.
    size : (int, int), optional
        The height and the width to resize to.
    gray : bool, default=True
        Whether to convert to grey, and not to RGB.

    Yields
    ------
    path : Path
        A file, or a folder that holds no images or cannot be listed.
    image : ndarray of shape (height, width) or (height, width, 3), or Exception
        Its pixels, as from :func:`load_images`, or why there are none.

    Examples
    --------
    >>> [(path.name, type(image).__name__) for path, image in iter_images(["nowhere.png"])]
    [('nowhere.png', 'FileNotFoundError')]
    """
    if size is not None:
        check_size_pair(size, "size")
    files: list[Path] = []
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = Path(expanduser(given))
        try:
            files += images_below(path) if path.is_dir() else [path]
        except (ValueError, OSError) as error:
            yield path, error

    def read(file: Path) -> tuple[Path, Array | Exception]:
        try:
            return file, read_picture(file, size, gray).pixels
        except (ValueError, OSError) as error:
            return file, error.with_traceback(None)

    yield from _read_all(read, files)


def _read_all(read: Callable[[Path], Any], files: list[Path]) -> Generator[Any, None, None]:
    """In order, on threads, and with progress on a terminal."""
    chunks = [files[part] for part in batches(len(files), 1, Block.FILES)]
    with closing(map_blocks(lambda chunk: list(map(read, chunk)), chunks)) as results:
        yield from tqdm(
            chain.from_iterable(results), total=len(files), unit="image", leave=False, disable=None
        )


def _usual_size(files: list[Path]) -> list[int]:
    some = (files[row] for row in evenly_spaced(len(files), N_MEASURED))
    shapes = sorted((read_picture(file, None, True).stored_shape for file in some), key=prod)
    shape = sorted(shapes, key=lambda own: own[0] / own[1])[len(shapes) // 2]
    factor = min(prod(shapes[len(shapes) // 2]), AUTO_SIDE**2) / prod(shape)
    return [max(round(side * factor**0.5), 1) for side in shape]


def _allocate(shape: tuple[int, ...], dtype: type) -> Array:
    what, remedy = f"{shape[0]:,} images of size {shape[1:3]}", "Give a smaller size."
    check_size(prod(shape), what, remedy, np.dtype(dtype).itemsize)
    return np.empty(shape, dtype)


def _check_one_range(whites: dict[int, Path]) -> None:
    if len(whites) > 1:
        (white, file), (other_white, other) = whites.items()
        raise ValueError(
            f"{file} and {other} hold floats or 32-bit integers, which do not say what is white. "
            f"One seems to run to {white} and the other to {other_white}, unless it is just dark. "
            "Save them with one range, or as 8-bit or 16-bit integers."
        )


def _warn_of_copies(images: Array, sizes: Array, files: Sequence[object]) -> None:
    """Look for one photograph stored at two sizes."""
    if not sizes.any():
        return
    matrices = [shrinking_matrix(n, min(n, THUMBNAIL_SIDE)) for n in images.shape[1:3]]
    stack = images[:, None] if images.ndim == 3 else np.moveaxis(images, 3, 1)
    parts = batches(len(images), 8 * images[0].size, Block.COPIES)
    small = np.concatenate([separable(stack[rows].astype(np.float32), *matrices) for rows in parts])
    small = standardize(small).reshape(len(images), -1)
    for rows in batches(len(small), 8 * len(small), Block.COPIES):
        likeness = (small[rows] @ small.T) * (sizes[rows, None] != sizes)
        if likeness.max() > SAME_PHOTOGRAPH:
            row, other = np.unravel_index(likeness.argmax(), likeness.shape)
            warn(
                f"{files[rows.start + row]} and {files[other]} seem to be one photograph at two "
                "sizes. Copies leak across folds and inflate scores: load one size only."
            )
            return
