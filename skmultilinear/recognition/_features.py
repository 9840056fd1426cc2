"""From samples to short codes, and from codes to the parts that are matched."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import ceil, prod

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_finite, unit, working_dtype
from skmultilinear.algebra._span import Span, principal_axes
from skmultilinear.preprocessing._filters import map_images, sampling_matrix, separable

MAX_FEATURES = 500
MIN_PART_SIZE = 128
PARTS_A_SIDE = 3
SHIFT = 1 / 24  # of the image's side
SHIFTS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))

# Maps codes (n, size), and whether to add shifted copies, to an array of shape (n, copies, d).
Part = Callable[[Array, bool], Array]


class FlatFeatures:
    """Features without geometry: one part, reduced to principal components if it is long."""

    def __init__(self, X: Array) -> None:
        X, dtype = np.asarray(X), working_dtype(X.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            self.mean = check_finite(X.mean(axis=0, dtype=np.float64).astype(dtype))
        self.span, self.origin = None, -self.mean
        if X.shape[1] > MAX_FEATURES:
            axes = principal_axes(np.asarray(X - self.mean, dtype), MAX_FEATURES)
            self.span, self.origin = Span(axes, self.mean), -axes @ self.mean
        self.parts: list[Part] = [_whole]

    def encode(self, X: Array) -> Array:
        """Codes about the training mean; `origin` is the code of a zero sample."""
        if self.span is not None:
            return self.span.inner(X)
        return check_finite(np.asarray(X - self.mean, self.mean.dtype))


class ImageFeatures:
    """Small maps of each image, cut into overlapping parts of half their sides, or more if tiny."""

    origin = None

    def __init__(
        self, X: Array, shape: Sequence[int], describe: Callable[[Array], list[Array]]
    ) -> None:
        self.shape, self.describe, self.dtype = shape, describe, working_dtype(X.dtype)
        self.parts: list[Part] = []
        start, (height, width, channels) = 0, shape
        for example in describe(np.zeros((1, channels, height, width))):
            share = np.clip((MIN_PART_SIZE / example.size) ** 0.5, 0.5, 1)
            for rows, columns in product(*(_windows(size, share) for size in example.shape[2:])):
                self.parts.append(partial(_cut, start, example.shape[1:], rows, columns))
            start += example.size

    def encode(self, X: Array) -> Array:
        """The maps, each of length one, side by side."""

        def codes(stack: Array) -> Array:
            maps = [unit(values.reshape(len(stack), -1)) for values in self.describe(stack)]
            return np.hstack(maps, dtype=self.dtype)

        return map_images(codes, X, self.shape)


def _whole(codes: Array, shifted: bool) -> Array:
    return codes[:, None]


def _windows(size: int, share: float) -> list[slice]:
    length = ceil(share * size)
    starts = np.unique(np.linspace(0, size - length, PARTS_A_SIDE).round().astype(int))
    return [slice(start, start + length) for start in starts]


def _cut(
    start: int, shape: tuple[int, ...], rows: slice, columns: slice, codes: Array, shifted: bool
) -> Array:
    maps = codes[:, start : start + prod(shape)].reshape(len(codes), *shape)
    copies = [maps[:, :, rows, columns]]
    step = SHIFT * prod(shape[1:]) ** 0.5
    for shift in SHIFTS[1:] if shifted else ():
        matrices = (
            sampling_matrix(size, np.arange(size)[window] + step * offset)
            for size, window, offset in zip(shape[1:], (rows, columns), shift, strict=True)
        )
        copies.append(separable(maps, *matrices))
    part = np.stack(copies, axis=1).reshape(len(codes), len(copies), -1)
    part -= part.mean(axis=2, keepdims=True)
    return part
