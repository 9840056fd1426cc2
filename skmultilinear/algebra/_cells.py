"""Arranging samples as the cells of a data tensor."""

from math import prod

import numpy as np
from scipy import sparse

from skmultilinear._typing import Array
from skmultilinear.algebra._completion import Completion
from skmultilinear.algebra._numerics import check_finite, working_dtype

N_SKETCH_FEATURES = 256


class CellMap:
    """The linear map from samples to cells: repeats are averaged and holes are filled.

    `cells` holds the flat index into `shape` of each row of X. X only serves to learn how to
    fill the holes; the map then applies to any array with the same rows.
    """

    def __init__(self, X: Array, cells: Array, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.counts = np.bincount(cells, minlength=prod(shape))
        self.observed = self.counts > 0
        self.rows = np.zeros(prod(shape), dtype=np.intp)
        self.rows[cells] = np.arange(len(cells))
        self.in_order = np.array_equal(cells, np.arange(prod(shape)))
        self.average = None
        if self.counts.max() > 1:
            entries = 1 / self.counts[cells], (cells, np.arange(len(cells)))
            self.average = sparse.csr_array(entries, shape=(prod(shape), len(cells)))
        self.completion: Completion | None = None
        if not self.observed.all():
            # The modes' covariances are small, and a fixed draw of features is enough for them.
            sketch = np.sort(np.random.default_rng(0).permutation(X.shape[1])[:N_SKETCH_FEATURES])
            self.completion = Completion.learn(self(X[:, sketch])[0], self.observed.reshape(shape))

    def __call__(self, X: Array, out: Array | None = None) -> tuple[Array, Array]:
        """The centred cells, of shape (n_cells, n_features), and their mean."""
        if out is None:
            out = np.empty((len(self.rows), X.shape[1]), working_dtype(X.dtype))
        with np.errstate(invalid="ignore", over="ignore"):
            # Taking one sample off first is exact for constant features and large offsets.
            origin = X[self.rows[self.observed.argmax()]].astype(out.dtype)
            if self.average is not None:
                out[:] = self.average @ (X - origin)
            else:
                np.subtract(X if self.in_order else X[self.rows], origin, out=out)
                out[~self.observed] = 0
            mean = origin + self._center(out, self.observed)
        if self.completion is not None:
            self.completion.fill(out)
            mean += self._center(out, np.ones_like(self.observed))
        return out, mean

    @staticmethod
    def _center(cells: Array, used: Array) -> Array:
        mean = check_finite((used / used.sum()).astype(cells.dtype) @ cells)
        cells -= mean
        cells[~used] = 0
        return mean
