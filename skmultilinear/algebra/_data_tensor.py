"""A data tensor that is read in blocks of features."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._blocks import (
    CACHE_BYTES,
    batches,
    for_blocks,
    map_blocks,
    working_memory,
)
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._numerics import check_finite, check_size, working_dtype
from skmultilinear.algebra._products import mode_gram, multi_mode_product
from skmultilinear.algebra._span import Span


class DataTensor:
    """The rows of X as a tensor with one mode a factor, and the features last.

    Gram matrices add up over blocks of features, so the whole tensor never has to exist. Its
    blocks are kept between passes only if they take about as much room as X.
    """

    def __init__(self, X: Array, cell_map: CellMap, *, center: bool) -> None:
        self.X, self.cell_map, self.center = X, cell_map, center
        self.shape, self.dtype = cell_map.shape, working_dtype(X.dtype)
        self.mean = np.zeros(X.shape[1], self.dtype)
        column_bytes = prod(self.shape) * self.dtype.itemsize
        self._slices = batches(X.shape[1], column_bytes, budget=CACHE_BYTES, at_least=64)
        room = min(max(1.15 * X.nbytes, 2 * CACHE_BYTES), working_memory())
        keep = column_bytes * X.shape[1] <= room
        # One allocation for all blocks takes far fewer page faults than one for each.
        self._store = np.empty(prod(self.shape) * X.shape[1], self.dtype) if keep else None
        self._kept: dict[int, Array] = {}

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""
        matrices = self._cast(matrices)

        def block_grams(features: slice) -> list[Array]:
            block = self._block(features)
            with np.errstate(invalid="ignore", over="ignore"):
                block = multi_mode_product(block, matrices)
                return [mode_gram(block, group) for group in groups]

        parts = map_blocks(block_grams, self._slices)
        totals = next(parts)
        for part in parts:
            for total, gram in zip(totals, part, strict=True):
                total += gram
        return [check_finite(total) for total in totals]

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""
        matrices = self._cast(matrices)
        size = prod(len(matrices[m]) if m in matrices else n for m, n in enumerate(self.shape))
        what = f"A basis of {size:,} vectors of {len(self.mean):,} features"
        remedy = "Lower n_components, or use fewer features."
        check_size(size * len(self.mean), what, remedy, self.dtype.itemsize)
        vectors = np.empty((size, len(self.mean)), self.dtype)

        def project(features: slice) -> None:
            block = multi_mode_product(self._block(features), matrices)
            vectors[:, features] = block.reshape(size, -1)

        for_blocks(project, self._slices)
        return Span(vectors, self.mean)

    def _cast(self, matrices: Mapping[int, Array]) -> dict[int, Array]:
        return {m: np.ascontiguousarray(matrix, self.dtype) for m, matrix in matrices.items()}

    def _block(self, features: slice) -> Array:
        if features.start in self._kept:
            return self._kept[features.start]
        n_cells, out = prod(self.shape), None
        if self._store is not None:
            out = self._store[features.start * n_cells : features.stop * n_cells]
            out = out.reshape(n_cells, -1)
        block, mean = self.cell_map(self.X[:, features], out)
        if self.center:
            self.mean[features] = mean
        else:
            block += mean
        block = block.reshape(*self.shape, -1)
        if self._store is not None:
            self._kept[features.start] = block
        return block
