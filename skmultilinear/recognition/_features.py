"""From samples to short codes, and from codes to the parts that are matched."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product, starmap
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_finite, squared_norms, unit, working_dtype
from skmultilinear.algebra._span import Span, principal_axes
from skmultilinear.preprocessing._filters import map_images, sampling_matrix, separable, shrink
from skmultilinear.recognition._model import Strengths

MAX_FEATURES = 500
MIN_PART_SIZE = 128
THUMBNAIL_SIDE = 20
PARTS_A_SIDE = 3
SHIFT = 1 / 24  # of the image's side
SHIFTS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))

# Maps codes (n, size), and whether to add shifted copies, to an array of shape (n, copies, d).
Part = Callable[[Array, bool], Array]


class Expert(NamedTuple):
    """Parts that share their strengths, the strengths to try, and the code of a zero sample.

    The first candidate serves where nothing can be left out.
    """

    name: str
    parts: list[Part]
    candidates: list[Strengths]
    origin: Array


class FlatFeatures:
    """Features without geometry, reduced to principal components if they are many."""

    def __init__(self, X: Array) -> None:
        X, dtype = np.asarray(X), working_dtype(X.dtype)
        with np.errstate(invalid="ignore", over="ignore"):
            self.mean = check_finite(X.mean(axis=0, dtype=np.float64).astype(dtype))
        centered = np.asarray(X - self.mean, dtype)
        self.span, origin = None, -self.mean
        if X.shape[1] > MAX_FEATURES:
            axes = principal_axes(centered, MAX_FEATURES)
            self.span, origin = Span(axes, self.mean), -axes @ self.mean
        # Seen from a far origin all samples point one way, and their differences drown.
        near = squared_norms(origin) < 1e3 * squared_norms(centered).mean()
        candidates = _candidates(
            (False, True)[: 1 + near], (1, 0.01, 0.15, 6), (0.3, 0.05, 2, np.inf), (0, 0.5)
        )
        candidates += _candidates((False,), (1, 0.01, 0.15, 6), (np.inf,), (1,))
        self.experts = [Expert("whole", [partial(_whole, 0)], candidates, origin)]

    def encode(self, X: Array) -> Array:
        """Codes about the training mean."""
        if self.span is not None:
            return self.span.inner(X)
        return check_finite(np.asarray(X - self.mean, self.mean.dtype))


class ImageFeatures:
    """Small maps that describe each image, cut into overlapping parts; and its whole thumbnail.

    Parts with shifted copies withstand misalignment. The thumbnail keeps what they blur away.
    """

    def __init__(
        self, X: Array, shape: Sequence[int], side: float, describe: Callable[[Array], list[Array]]
    ) -> None:
        self.shape, self.side, self.describe = shape, side, describe
        self.dtype, (height, width, channels) = working_dtype(X.dtype), shape
        parts: list[Part] = []
        start = 0
        for example in describe(shrink(np.zeros((1, channels, height, width)), side)):
            share = np.clip((MIN_PART_SIZE / example.size) ** 0.5, 0.5, 1)
            for rows, columns in product(*(_windows(size, share) for size in example.shape[2:])):
                parts.append(partial(_cut, start, example.shape[1:], rows, columns))
            start += example.size
        origin = np.zeros((), self.dtype)
        self.experts = [
            Expert("parts", parts, _candidates((True,), (3, 0.7), (1, 0.3)), origin),
            Expert(
                "whole",
                [partial(_whole, start)],
                _candidates((True, False), (1, 0.15), (2, 0.3, np.inf)),
                origin,
            ),
        ]

    def encode(self, X: Array) -> Array:
        """The maps and the thumbnail, each of length one, side by side."""

        def codes(stack: Array) -> Array:
            maps = [*self.describe(stack), shrink(stack, THUMBNAIL_SIDE / stack.shape[1] ** 0.5)]
            return np.hstack([unit(m.reshape(len(stack), -1)) for m in maps], dtype=self.dtype)

        return map_images(codes, X, self.shape, self.side)


Features = FlatFeatures | ImageFeatures


def _candidates(
    scale_free: Sequence[bool],
    shrinkages: Sequence[float],
    ridges: Sequence[float],
    localities: Sequence[float] = (0,),
) -> list[Strengths]:
    # At an infinite ridge, nothing is left of a subspace through the origin.
    every = starmap(Strengths, product(scale_free, shrinkages, ridges, localities))
    return [s for s in every if not (s.scale_free and s.ridge == np.inf)]


def _whole(start: int, codes: Array, shifted: bool) -> Array:
    return codes[:, None, start:]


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
