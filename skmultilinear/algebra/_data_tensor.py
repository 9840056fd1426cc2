"""A data tensor that is read in blocks of features."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from mmap import mmap
from typing import Any

import numpy as np

from skmultilinear._backend import (
    CACHE_BYTES,
    add_up,
    batches,
    check_size,
    column_rounds,
    compute_blocks,
    contiguous,
    is_dask,
    like,
    map_blocks,
    namespace,
    on_host,
    sum_blocks,
    working_dtype,
    working_memory,
    zeros,
)
from skmultilinear._typing import Array
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._numerics import check_finite
from skmultilinear.algebra._products import mode_gram, multi_mode_product
from skmultilinear.algebra._span import Span

RUN_BYTES = 1024  # of each row in a block, at least: memory is slow to read in short runs
MAX_BLOCK_BYTES = 2**26
IN_FLIGHT_BYTES = 2**28  # for the blocks of all threads, so that memory does not grow with cores


class DataTensor:
    """The rows of X as a tensor with one mode a factor, and the features last.

    Gram matrices add up over blocks of features, so the whole tensor never has to exist. Its
    blocks are kept between passes if they take about as much memory as X does; failing that, their
    filled cells are.
    """

    def __init__(self, X: Array, cell_map: CellMap, *, center: bool) -> None:
        self.X, self.cell_map, self.center = X, cell_map, center
        self.shape, self.dtype = cell_map.shape, working_dtype(X)
        self.mean = zeros(X.shape[1:], X)
        n_cells, itemsize = prod(self.shape), self.dtype.itemsize
        column_bytes = max(n_cells, X.shape[0]) * itemsize
        widest = min(MAX_BLOCK_BYTES, working_memory()) // column_bytes
        # A block smaller than its Gram matrix would spend its time on adding that up.
        width = max(min(RUN_BYTES // itemsize, widest), max(self.shape) ** 2 // n_cells, 1)
        self._slices = batches(X.shape[1], column_bytes, budget=CACHE_BYTES, at_least=width, on=X)
        at_most = IN_FLIGHT_BYTES // (2 * column_bytes * self._slices[0].stop)
        self._map = partial(map_blocks, blocks=self._slices, on=X, at_most=max(at_most, 2))
        room = min(max(1.15 * _resident_bytes(X), 2 * CACHE_BYTES), working_memory())
        self._keep = n_cells * X.shape[1] * itemsize <= room
        self._keep_holes = np.sum(~cell_map.observed) * X.shape[1] * itemsize <= room
        self._kept: dict[int, Array] = {}
        self._recipes: dict[int, tuple[Array, Array]] = {}
        # One allocation for all blocks takes far fewer page faults than one for each.
        self._store = None
        if self._keep and on_host(X) and not cell_map.repeats:
            self._store = np.empty(n_cells * X.shape[1], self.dtype)

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""
        matrices = self._bring(matrices)

        def block_grams(features: slice) -> list[Array]:
            block = self._block(features)
            with np.errstate(invalid="ignore", over="ignore"):
                block = multi_mode_product(block, matrices)
                return [mode_gram(block, group) for group in groups]

        return list(map(check_finite, add_up(self._map(block_grams))))

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""
        xp, matrices = namespace(self.X), self._bring(matrices)
        vectors = zeros(_basis_shape(self, matrices), self.X)

        def project(features: slice) -> None:
            block = multi_mode_product(self._block(features), matrices)
            vectors[:, features] = xp.reshape(block, (vectors.shape[0], -1))

        list(self._map(project))
        return Span(vectors, self.mean)

    def _bring(self, matrices: Mapping[int, Array]) -> dict[int, Array]:
        return {mode: contiguous(like(matrix, self.X)) for mode, matrix in matrices.items()}

    def _block(self, features: slice) -> Array:
        if features.start in self._kept:
            return self._kept[features.start]
        if features.start in self._recipes:
            mean, holes = self._recipes[features.start]
            block = self.cell_map.again(self.X[:, features], mean, holes)
        else:
            block, mean = self.cell_map(self.X[:, features], self._room(features))
            if self._keep_holes and not self._keep:
                self._recipes[features.start] = mean, self.cell_map.holes(block)
        if self.center:
            self.mean[features] = mean
        else:
            block += mean
        block = namespace(block).reshape(block, (*self.shape, -1))
        if self._keep:
            self._kept[features.start] = block
        return block

    def _room(self, features: slice) -> Array | None:
        if self._store is None:
            return None
        n_cells = prod(self.shape)
        return self._store[features.start * n_cells : features.stop * n_cells].reshape(n_cells, -1)


class DaskTensor:
    """The interface of :class:`DataTensor` for a Dask array: each block of columns is one."""

    def __init__(self, X: Any, cell_map: CellMap, *, center: bool) -> None:
        self.X, self.shape, self.dtype = X, cell_map.shape, working_dtype(X)
        self._rounds = column_rounds(X)
        self._local = partial(DataTensor, cell_map=cell_map, center=center)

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


def read_tensor(X: Array, cell_map: CellMap, *, center: bool) -> DataTensor | DaskTensor:
    """The tensor of any kind of array."""
    return (DaskTensor if is_dask(X) else DataTensor)(X, cell_map, center=center)


def _basis_shape(tensor: DataTensor | DaskTensor, matrices: Mapping[int, Array]) -> tuple[int, int]:
    """The shape of a span's vectors, once it is known to be within the size limit."""
    size = prod(matrices[m].shape[0] if m in matrices else n for m, n in enumerate(tensor.shape))
    n_features = tensor.X.shape[1]
    what = f"A basis of {size:,} vectors of {n_features:,} features"
    remedy = "Lower n_components, or use fewer features."
    check_size(size * n_features, what, remedy, tensor.dtype.itemsize)
    return size, n_features


def _resident_bytes(X: Array) -> int:
    """The memory that X holds. A memory map holds none."""
    if not on_host(X):
        return prod(X.shape) * working_dtype(X).itemsize
    owner: object = X
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return 0 if isinstance(owner, mmap) else X.nbytes
