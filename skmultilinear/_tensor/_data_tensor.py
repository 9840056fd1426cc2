"""A data tensor that is read in blocks of features."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from skmultilinear._backend import (
    Array,
    add_up,
    cast_like,
    check_size,
    column_rounds,
    column_slices,
    compute_blocks,
    contiguous,
    is_dask,
    map_blocks,
    may_keep,
    namespace,
    on_host,
    sum_blocks,
    threads_for,
    working_dtype,
    zeros,
)
from skmultilinear._linalg import Span, check_finite, mode_gram, multi_mode_product
from skmultilinear._tensor._cells import CellMap
from skmultilinear._tensor._grams import GramSource


class DataTensor:
    """The rows of X as a tensor with one mode a factor, and the features last.

    Gram matrices add up over blocks of features, so the whole tensor never has to exist. Its
    blocks are kept between passes if they take about as much memory as X does; failing that, their
    filled cells are. A tensor that is read only `once` keeps nothing.
    """

    def __init__(self, X: Array, cell_map: CellMap, *, center: bool, once: bool = False) -> None:
        self.X, self.cell_map, self.center = X, cell_map, center
        self.shape, self.dtype = cell_map.shape, working_dtype(X)
        self.mean = zeros(X.shape[1:], X)
        n_cells, row_bytes = prod(self.shape), X.shape[1] * self.dtype.itemsize
        height = max(n_cells, X.shape[0])
        parts = column_slices(X, height, max(self.shape) ** 2)
        at_most = threads_for(height * parts[0].stop * self.dtype.itemsize)
        self._map = partial(map_blocks, blocks=parts, on=X, at_most=at_most)
        self._keep = not once and may_keep(n_cells * row_bytes, X)
        self._keep_holes = not once and may_keep(int(np.sum(~cell_map.observed)) * row_bytes, X)
        self._kept: dict[int, Array] = {}
        self._means_and_holes: dict[int, tuple[Array, Array]] = {}
        # One allocation for all blocks takes far fewer page faults than one for each.
        self._store = None
        if self._keep and on_host(X) and not cell_map.repeats:
            self._store = np.empty(n_cells * X.shape[1], self.dtype)

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""
        matrices = self._on_device(matrices)

        def block_grams(features: slice) -> list[Array]:
            block = self._block(features)
            with np.errstate(invalid="ignore", over="ignore"):
                block = multi_mode_product(block, matrices)
                return [mode_gram(block, group) for group in groups]

        return list(map(check_finite, add_up(self._map(block_grams))))

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""
        xp, matrices = namespace(self.X), self._on_device(matrices)
        vectors = zeros(_basis_shape(self, matrices), self.X)

        def project(features: slice) -> None:
            block = multi_mode_product(self._block(features), matrices)
            vectors[:, features] = xp.reshape(block, (vectors.shape[0], -1))

        list(self._map(project))
        return Span(vectors, self.mean)

    def _on_device(self, matrices: Mapping[int, Array]) -> dict[int, Array]:
        return {mode: contiguous(cast_like(matrix, self.X)) for mode, matrix in matrices.items()}

    def _block(self, features: slice) -> Array:
        if features.start in self._kept:
            return self._kept[features.start]
        if features.start in self._means_and_holes:
            mean, holes = self._means_and_holes[features.start]
            block = self.cell_map.rebuild(self.X[:, features], mean, holes)
        else:
            block, mean = self.cell_map(self.X[:, features], self._buffer(features))
            if self._keep_holes and not self._keep:
                self._means_and_holes[features.start] = mean, self.cell_map.holes(block)
        if self.center:
            self.mean[features] = mean
        else:
            block += mean
        block = namespace(block).reshape(block, (*self.shape, -1))
        if self._keep:
            self._kept[features.start] = block
        return block

    def _buffer(self, features: slice) -> Array | None:
        if self._store is None:
            return None
        n_cells = prod(self.shape)
        return self._store[features.start * n_cells : features.stop * n_cells].reshape(n_cells, -1)


class ArrayTensor:
    """The interface of :class:`DataTensor` for floats that are a tensor already."""

    def __init__(self, values: Array, n_modes: int) -> None:
        self.values, self.shape, self.dtype = values, values.shape[:n_modes], working_dtype(values)

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""
        with np.errstate(invalid="ignore", over="ignore"):
            projected = self._projected(matrices)
            return [check_finite(mode_gram(projected, group)) for group in groups]

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""
        size, core = prod(self.values.shape[len(self.shape) :]), self._projected(matrices)
        return Span(namespace(core).reshape(core, (-1, size)), zeros((size,), core))

    def _projected(self, matrices: Mapping[int, Array]) -> Array:
        matrices = {mode: contiguous(cast_like(own, self.values)) for mode, own in matrices.items()}
        return multi_mode_product(self.values, matrices)


class DaskTensor:
    """The interface of :class:`DataTensor` for a Dask array: each block of columns is one."""

    def __init__(self, X: Any, cell_map: CellMap, *, center: bool, once: bool = False) -> None:
        self.X, self.shape, self.dtype = X, cell_map.shape, working_dtype(X)
        self._rounds = column_rounds(X)
        self._local = partial(DataTensor, cell_map=cell_map, center=center, once=once)

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""
        local = self._local
        return sum_blocks(lambda block: local(block).grams(groups, matrices), self._rounds)

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""
        local = self._local
        _basis_shape(self, matrices)
        spans = compute_blocks(lambda block: local(block).span(matrices), self._rounds)
        return Span(np.hstack([s.vectors for s in spans]), np.hstack([s.mean for s in spans]))


def read_tensor(X: Array, cell_map: CellMap, *, center: bool, once: bool = False) -> GramSource:
    """The tensor of any kind of array."""
    return (DaskTensor if is_dask(X) else DataTensor)(X, cell_map, center=center, once=once)


def _basis_shape(
    tensor: "DataTensor | DaskTensor", matrices: Mapping[int, Array]
) -> tuple[int, int]:
    """The shape of a span's vectors, once it is known to be within the size limit."""
    size = prod(matrices[m].shape[0] if m in matrices else n for m, n in enumerate(tensor.shape))
    n_features = tensor.X.shape[1]
    what = f"A basis of {size:,} vectors of {n_features:,} features"
    remedy = "Lower n_components, or use fewer features."
    check_size(size * n_features, what, remedy, tensor.dtype.itemsize)
    return size, n_features
