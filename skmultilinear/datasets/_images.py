"""Reading image files into one array."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from math import prod
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from skmultilinear._backend import batches, map_blocks
from skmultilinear._typing import Array
from skmultilinear._validation import check_size_pair
from skmultilinear.algebra._numerics import check_size
from skmultilinear.preprocessing._filters import separable, shrinking_matrix, standardize

FILES_AT_A_TIME = 16
THUMBNAIL_SIDE, SAME_PHOTOGRAPH = 12, 0.995


class _Picture(NamedTuple):
    pixels: Array
    stored_shape: tuple[int, int]


def load_images(
    paths: Iterable[str | PathLike[str]], *, size: Sequence[int] | None = None, gray: bool = True
) -> Array:
    """Read image files, for labels that you keep in a table of your own.

    EXIF rotation is applied and any alpha channel is dropped. Values run from 0 to 255 whatever
    the bit depth, and a PGM file's own maximum value becomes 255.

    Parameters
    ----------
    paths : iterable of str or path
        The files, in any format that Pillow reads.
    size : (int, int), optional
        The height and the width to resize to. Without it, all images must have one size.
    gray : bool, default=True
        Whether to convert to grey, and not to RGB.

    Returns
    -------
    ndarray of shape (n, height, width) or (n, height, width, 3)
        uint8, or float32 if a file has finer steps than 8 bits can hold.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (40, 60), "white").save(f"{folder}/a.png")
    ...     load_images([f"{folder}/a.png"], size=(3, 2))
    array([[[255, 255],
            [255, 255],
            [255, 255]]], dtype=uint8)
    """
    if isinstance(paths, str | PathLike):
        raise ValueError("paths must be a list of files. For a folder, use load_image_folder.")
    files = list(paths)
    if not files or not all(isinstance(file, str | PathLike) for file in files):
        raise ValueError("paths must hold at least one path, and no missing values.")
    if size is not None:
        check_size_pair(size, "size")
    first_shape = _read(files[0], None, gray).stored_shape if size is None else size
    shape = (len(files), *first_shape, *(() if gray else (3,)))
    images, stored_shapes = _allocate(shape, np.uint8), []
    chunks = [files[i : i + FILES_AT_A_TIME] for i in range(0, len(files), FILES_AT_A_TIME)]
    with closing(map_blocks(lambda chunk: [_read(f, size, gray) for f in chunk], chunks)) as read:
        pictures = tqdm(chain.from_iterable(read), total=len(files), unit="image", disable=None)
        for row, picture in enumerate(pictures):
            if picture.pixels.shape != shape[1:]:
                raise ValueError(
                    f"{files[row]} has the size {picture.stored_shape}, but {files[0]} has "
                    f"{first_shape}. Give a size (height, width) to resize to, or leave such "
                    "files out if they are copies."
                )
            if picture.pixels.dtype != np.uint8 and images.dtype == np.uint8:
                images, coarse = _allocate(shape, np.float32), images
                images[:row] = coarse[:row]
            images[row] = picture.pixels
            stored_shapes.append(picture.stored_shape)
    _warn_of_copies(images, np.unique(stored_shapes, axis=0, return_inverse=True)[1].ravel(), files)
    return images


def _allocate(shape: tuple[int, ...], dtype: type) -> Array:
    what, remedy = f"{shape[0]:,} images of size {shape[1:3]}", "Give a smaller size."
    check_size(prod(shape), what, remedy, np.dtype(dtype).itemsize)
    return np.empty(shape, dtype)


def _read(path: str | PathLike[str], size: Sequence[int] | None, gray: bool) -> _Picture:
    try:
        with Image.open(Path(path).expanduser()) as file:
            image = _convert(ImageOps.exif_transpose(file), gray)
    except FileNotFoundError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"{path} cannot be read as an image ({error}). Repair it, or leave it out."
        ) from error
    stored_shape = image.height, image.width
    if size is not None:
        image = image.resize((size[1], size[0]), Image.Resampling.BILINEAR)
    pixels = np.asarray(image)
    return _Picture(pixels if gray or pixels.ndim == 3 else np.dstack([pixels] * 3), stored_shape)


def _convert(image: Image.Image, gray: bool) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip
        values = np.asarray(image, dtype=np.float32) / 257
        return Image.fromarray(values if (values % 1).any() else values.astype(np.uint8))
    if image.mode == "F":
        return image
    image.info.pop("transparency", None)
    return image.convert("L" if gray else "RGB")


def _warn_of_copies(images: Array, sizes: Array, files: Sequence[object]) -> None:
    """Look for one photograph stored at two sizes."""
    if not sizes.any():
        return
    matrices = [shrinking_matrix(n, min(n, THUMBNAIL_SIDE)) for n in images.shape[1:3]]
    stack = images[:, None] if images.ndim == 3 else np.moveaxis(images, 3, 1)
    parts = batches(len(images), 8 * images[0].size, budget=2**24)
    small = np.concatenate([separable(stack[rows].astype(np.float32), *matrices) for rows in parts])
    small = standardize(small).reshape(len(images), -1)
    for rows in batches(len(small), 8 * len(small), budget=2**24):
        likeness = (small[rows] @ small.T) * (sizes[rows, None] != sizes)
        if likeness.max() > SAME_PHOTOGRAPH:
            row, other = np.unravel_index(likeness.argmax(), likeness.shape)
            warnings.warn(
                f"{files[rows.start + row]} and {files[other]} seem to be one photograph at two "
                "sizes. Copies leak across folds and inflate scores: load one size only.",
                stacklevel=3,
            )
            return
