"""Arranging samples as the cells of a data tensor."""

from math import prod

import numpy as np

from skmultilinear._backend import (
    Array,
    as_float,
    cast_like,
    namespace,
    subtract,
    take,
    to_device,
    to_host,
)
from skmultilinear._linalg import Groups, check_finite
from skmultilinear._tensor._completion import Completion, count_tiles

N_SKETCH_FEATURES, MAX_SKETCH = 256, 2**25  # the second counts values, and binds on huge grids


class CellMap:
    """The linear map from samples to cells: repeats are averaged and holes are filled.

    `cells` holds the flat index into `shape` of each row of X. X only serves to learn how to
    fill the holes; the map then applies to any array with the same rows.
    """

    def __init__(self, X: Array, cells: Array, shape: tuple[int, ...]) -> None:
        self.shape, self.first = shape, int(cells.argmin())
        self.observed = np.bincount(cells, minlength=prod(shape)) > 0
        self.repeats = bool(self.observed.sum() < len(cells))
        # The first sample is taken off all cells, so a hole that borrows it becomes zero.
        holes = np.flatnonzero(~self.observed)
        rows = np.concatenate([np.arange(len(cells)), np.full(len(holes), self.first)])
        self.groups = Groups(np.concatenate([cells, holes]), rows)
        self.completion: Completion | None = None
        if len(holes):
            n_tiles = count_tiles(self.observed.reshape(shape))  # first, as it may refuse
            count = min(N_SKETCH_FEATURES, MAX_SKETCH // len(self.observed) + 1)
            sketch = self(sketch_of(X, count))[0] * self.observed[:, None]
            self.completion = Completion(sketch, self.observed.reshape(shape), n_tiles)

    def __call__(self, X: Array, out: Array | None = None) -> tuple[Array, Array]:
        """The centred cells, of shape (n_cells, n_features), and their mean."""
        xp, n_observed = namespace(X), self.observed.sum()
        with np.errstate(invalid="ignore", over="ignore"):
            # Taking one sample off first is exact for constant features and large offsets.
            origin = as_float(X[self.first, ...])
            cells = self._average(X, origin, out)
            mean = check_finite(cast_like(self.observed / n_observed, cells) @ cells)
        if self.completion is not None:
            filled = self.completion.predict(cells, mean)
            cells[to_device(~self.observed, cells)] = filled
            mean += xp.sum(filled - mean, axis=0) / len(self.observed)
        cells -= mean
        return cells, origin + mean

    def holes(self, cells: Array) -> Array:
        """The rows that were filled."""
        return take(cells, np.flatnonzero(~self.observed))

    def rebuild(self, X: Array, mean: Array, holes: Array) -> Array:
        """The same cells as before, faster, from their mean and their :meth:`holes`."""
        cells = self._average(X, mean, None)
        if self.completion is not None:
            cells[to_device(~self.observed, cells)] = holes
        return cells

    def _average(self, X: Array, origin: Array, out: Array | None) -> Array:
        rows = subtract(self.groups.sort(X), origin, None if self.repeats else out)
        return self.groups.reduce(namespace(X).mean, rows)


def sketch_of(X: Array, count: int = N_SKETCH_FEATURES) -> Array:
    """A fixed draw of the features, on the host. It is enough for the modes' small covariances."""
    return to_host(take(X, drawn_features(X.shape[1], count), axis=1))


def drawn_features(n_features: int, count: int) -> Array:
    """At most `count` of the features, in order, and always the same ones."""
    return np.sort(np.random.default_rng(0).permutation(n_features)[:count])
