"""A data tensor known through the products of all samples with each other.

One such kernel serves every fold and every rank of a sweep, and no step then touches the features.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from types import EllipsisType
from typing import Any

import numpy as np

from skmultilinear._backend import batches, working_dtype
from skmultilinear._typing import Array
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._data_tensor import DaskTensor, DataTensor, read_tensor
from skmultilinear.algebra._numerics import check_finite
from skmultilinear.algebra._products import mode_product, multi_mode_product
from skmultilinear.algebra._span import Span


class Kernel:
    """The products of all samples, taken about their mean for precision."""

    def __init__(self, X: Array) -> None:
        X = X.reshape(len(X), -1)
        self.centered, self.shifts = np.zeros((len(X), len(X))), np.zeros(len(X))
        for features in batches(X.shape[1], 8 * len(X)):
            mean = check_finite(X[:, features].mean(axis=0, dtype=np.float64))
            block = X[:, features] - mean
            self.centered += block @ block.T
            self.shifts += block @ mean + mean @ mean / 2

    def rows(self, index: Array, *, center: bool) -> Array:
        """The products of some samples with all."""
        products = self.centered[index]
        return products if center else products + self.shifts + self.shifts[index, None]


class KernelRows(np.ndarray):
    """Samples that know their place in a kernel. Of what derives from them, only blocks do."""

    place: "Place | None" = None

    def __getitem__(self, key: Any) -> Any:
        rows = super().__getitem__(key)
        match key:
            case (slice() as block, EllipsisType()) if self.place is not None:
                rows.place = Place(self.place.kernel, self.place.index[block])
        return rows


class Place:
    """Some rows of a kernel, and the tensors that have been made from them."""

    def __init__(self, kernel: Kernel, index: Array) -> None:
        self.kernel, self.index = kernel, index
        self.tensors: dict[tuple[bytes, bool], KernelTensor] = {}


def placed(X: Array, place: Place | None) -> Array:
    """A view of X that carries its place, if it has one."""
    if place is None:
        return X
    rows = X.view(KernelRows)
    rows.place = place
    return rows


def place_of(X: Any) -> Place | None:
    """The place that X carries."""
    return X.place if isinstance(X, KernelRows) else None


def data_tensor(
    X: Array, cells: Array, shape: tuple[int, ...], *, center: bool
) -> "DataTensor | DaskTensor | KernelTensor":
    """The tensor of these samples, through their kernel if they have one."""
    if (place := place_of(X)) is None:
        return read_tensor(X, CellMap(X, cells, shape), center=center)
    X, key = np.asarray(X), (cells.tobytes(), center)
    if key not in place.tensors:
        place.tensors[key] = KernelTensor(X, CellMap(X, cells, shape), place, center=center)
    return place.tensors[key]


class KernelTensor:
    """The interface of :class:`DataTensor`, from the products of the cells."""

    def __init__(self, X: Array, cell_map: CellMap, place: Place, *, center: bool) -> None:
        self.X, self.cell_map, self.kernel, self.center = X, cell_map, place.kernel, center
        self.shape, self.dtype = cell_map.shape, working_dtype(X)
        with_samples, _ = self._to_cells(place.kernel.rows(place.index, center=center))
        with_samples = np.ascontiguousarray(with_samples.T)
        with_cells, with_mean = self._to_cells(with_samples[place.index])
        self.with_samples = with_samples - with_mean
        # With each mode's two indices side by side, a Gram matrix is one pass of products.
        n = len(self.shape)
        paired = with_cells.reshape(self.shape * 2).transpose(
            np.arange(2 * n).reshape(2, n).T.ravel()
        )
        self.pairs = np.ascontiguousarray(paired).reshape([size**2 for size in self.shape])

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying other modes by `matrices`."""
        weights = {
            mode: (matrices[mode].T @ matrices[mode] if mode in matrices else np.eye(size))
            for mode, size in enumerate(self.shape)
        }
        grams = []
        for group in groups:
            traces = {m: weight.reshape(1, -1) for m, weight in weights.items() if m not in group}
            sizes = [self.shape[mode] for mode in group]
            grams.append(_unpair(multi_mode_product(self.pairs, traces), sizes))
        return grams

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying every mode by `matrices`."""
        span = KernelSpan(self, matrices)
        return span.explicit if span.overcomplete else span

    def _to_cells(self, products: Array) -> tuple[Array, Array | float]:
        cells, mean = self.cell_map(products)
        return (cells, mean) if self.center else (cells + mean, 0.0)


class KernelSpan(Span):
    """A span whose vectors are only built if something asks for them."""

    def __init__(self, tensor: KernelTensor, matrices: Mapping[int, Array]) -> None:
        self.tensor = tensor
        self.matrices = {mode: matrix.astype(np.float64) for mode, matrix in matrices.items()}
        self.size, self.n_features = prod(map(len, matrices.values())), tensor.X.shape[1]
        self.dtype, self._gram, self._inverses = tensor.dtype, None, {}

    @cached_property
    def explicit(self) -> Span:
        """The same span, with its vectors."""
        tensor = self.tensor
        return DataTensor(tensor.X, tensor.cell_map, center=tensor.center).span(self.matrices)

    def __getattr__(self, name: str) -> Array:
        if name in ("vectors", "mean"):
            return getattr(self.explicit, name)
        raise AttributeError(name)

    def _compute_gram(self) -> Array:
        gram, ranks = self.tensor.pairs, [len(U) for U in self.matrices.values()]
        for mode, U in sorted(self.matrices.items(), key=lambda item: item[1].size):
            if U.size <= 64:
                gram = mode_product(gram, np.kron(U, U), mode)
            else:
                before, after = gram.shape[:mode], gram.shape[mode + 1 :]
                split = gram.reshape(*before, U.shape[1], U.shape[1], *after)
                gram = multi_mode_product(split, {mode: U, mode + 1: U}).reshape(
                    *before, -1, *after
                )
        return _unpair(gram, ranks).astype(self.dtype, copy=False)

    def inner(self, X: Array) -> Array:
        """The products of the centred samples with the vectors, of shape (n, size)."""
        place = place_of(X)
        if place is None or place.kernel is not self.tensor.kernel:
            return self.explicit.inner(X)
        products = self.tensor.with_samples[place.index].T.reshape(*self.tensor.shape, len(X))
        products = multi_mode_product(np.ascontiguousarray(products), self.matrices)
        return products.reshape(self.size, -1).T.astype(self.dtype)


def _unpair(pairs: Array, sizes: Sequence[int]) -> Array:
    axes = np.arange(2 * len(sizes)).reshape(-1, 2).T.ravel()
    return pairs.reshape(np.repeat(sizes, 2)).transpose(axes).reshape(prod(sizes), -1)
