"""From samples to short codes, and from codes to the parts that are matched."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product, starmap
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import cast, like, map_rows, namespace, subtract, working_dtype, zeros
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_finite, squared_norms, unit
from skmultilinear.algebra._principal import approximate_axes, principal_axes, sample_mean
from skmultilinear.preprocessing._filters import (
    as_stack,
    image_blocks,
    sampling_matrix,
    separable,
    shrink,
)
from skmultilinear.recognition._model import Part, Strengths

MAX_FEATURES = 500
MAX_EXACT = 3000  # the smaller side of X, past which its exact PCA costs more than iterating
MIN_PART_SIZE = 128
THUMBNAIL_SIDE = 20
PARTS_A_SIDE = 3
SHIFT = 1 / 24  # of the image's side
SHIFTS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))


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
        self.span = None
        if X.shape[1] > MAX_FEATURES:
            find = principal_axes if min(X.shape) <= MAX_EXACT else approximate_axes
            self.span = find(X, MAX_FEATURES)
        self.mean = sample_mean(X) if self.span is None else self.span.mean

    def encode(self, X: Array) -> Array:
        """Codes about the training mean."""
        if self.span is not None:
            return self.span.inner(X)
        return check_finite(like(subtract(X, self.mean), self.mean))

    def experts(self, codes: Array) -> list[Expert]:
        """The one way of matching these training codes."""
        origin = self.encode(0 * self.mean[None, :])[0, :]
        # Seen from a far origin all samples point one way, and their differences drown.
        near = bool(squared_norms(origin) < 1e3 * namespace(codes).mean(squared_norms(codes)))
        candidates = _candidates(
            (False, True)[: 1 + near], (1, 0.01, 0.15, 6), (0.3, 0.05, 2, np.inf), (0, 0.5)
        )
        candidates += _candidates((False,), (1, 0.01, 0.15, 6), (np.inf,), (1,))
        return [Expert("whole", [partial(_whole, 0)], candidates, origin)]


class ImageFeatures:
    """Small maps that describe each image, cut into overlapping parts; and its whole thumbnail.

    Parts with shifted copies withstand misalignment. The thumbnail keeps what they blur away.
    """

    def __init__(
        self, X: Array, shape: Sequence[int], side: float, describe: Callable[[Array], list[Array]]
    ) -> None:
        self.shape, self.side, self.describe = shape, side, describe
        self.dtype = working_dtype(X)

    def encode(self, X: Array) -> Array:
        """The maps and the thumbnail, each of length one, side by side."""
        return map_rows(self._encode, X, **image_blocks(X))

    def experts(self, codes: Array) -> list[Expert]:
        """The two ways of matching codes."""
        height, width, channels = self.shape
        parts: list[Part] = []
        start, origin = 0, zeros((), codes)
        for example in self.describe(shrink(np.zeros((1, channels, height, width)), self.side)):
            share = np.clip((MIN_PART_SIZE / example.size) ** 0.5, 0.5, 1)
            for rows, columns in product(*(_windows(size, share) for size in example.shape[2:])):
                parts.append(partial(_cut, start, example.shape[1:], rows, columns))
            start += example.size
        whole = _candidates((True, False), (1, 0.15), (2, 0.3, np.inf))
        return [
            Expert("parts", parts, _candidates((True,), (3, 0.7), (1, 0.3)), origin),
            Expert("whole", [partial(_whole, start)], whole, origin),
        ]

    def _encode(self, X: Array) -> Array:
        xp, stack = namespace(X), as_stack(X, self.shape, self.side)
        maps = [*self.describe(stack), shrink(stack, THUMBNAIL_SIDE / stack.shape[1] ** 0.5)]
        codes = [unit(xp.reshape(m, (X.shape[0], -1))) for m in maps]
        return cast(xp.concat(codes, axis=1), self.dtype)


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
    return codes[:, start:][:, None, :]


def _windows(size: int, share: float) -> list[slice]:
    length = ceil(share * size)
    starts = np.unique(np.linspace(0, size - length, PARTS_A_SIDE).round().astype(int)).tolist()
    return [slice(start, start + length) for start in starts]


def _cut(
    start: int, shape: tuple[int, ...], rows: slice, columns: slice, codes: Array, shifted: bool
) -> Array:
    xp = namespace(codes)
    maps = xp.reshape(codes[:, start : start + prod(shape)], (-1, *shape))
    copies = [maps[:, :, rows, columns]]
    step = SHIFT * prod(shape[1:]) ** 0.5
    for shift in SHIFTS[1:] if shifted else ():
        matrices = (
            sampling_matrix(size, np.arange(size)[window] + step * offset)
            for size, window, offset in zip(shape[1:], (rows, columns), shift, strict=True)
        )
        copies.append(separable(maps, *matrices))
    part = xp.stack(copies, axis=1) if shifted else copies[0]
    part = xp.reshape(part, (codes.shape[0], len(copies), -1))
    return part - xp.sum(part, axis=2, keepdims=True) / part.shape[2]
