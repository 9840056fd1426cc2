"""A data tensor known through the products of all samples with each other.

One such kernel serves every fold and every rank of a sweep, and no step then touches the features.
Samples are named by their row numbers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from skmultilinear._backend import Array, Block, batches, working_dtype
from skmultilinear._linalg import Span, check_finite, mode_product, multi_mode_product
from skmultilinear._tensor._cells import CellMap, sketch_of


class Kernel:
    """The products of all samples, taken about their mean for precision."""

    def __init__(self, X: Array) -> None:
        self.n_features, self.dtype, self.sketch = X.shape[1], working_dtype(X), sketch_of(X)
        self.centered, self.shifts = np.zeros((len(X), len(X))), np.zeros(len(X))
        for features in batches(X.shape[1], 8 * len(X), Block.LARGE):
            mean = check_finite(X[:, features].mean(axis=0, dtype=np.float64))
            block = X[:, features] - mean
            self.centered += block @ block.T
            self.shifts += block @ mean + mean @ mean / 2
        self.nbytes = self.centered.nbytes


class KernelTensor:
    """The tensor whose cells some rows of a kernel fill."""

    def __init__(
        self, kernel: Kernel, rows: Array, cells: Array, shape: tuple[int, ...], *, center: bool
    ) -> None:
        self.shape, self.dtype = shape, kernel.dtype
        cell_map = CellMap(kernel.sketch[rows], cells, shape)

        def to_cells(products: Array) -> tuple[Array, Array]:
            centered, mean = cell_map(products)
            return (centered, mean) if center else (centered + mean, 0 * mean)

        products, squares = kernel.centered[rows], kernel.centered.diagonal()
        if not center:
            products += kernel.shifts + kernel.shifts[rows, None]
            squares = squares + 2 * kernel.shifts
        with_samples, mean_with_samples = to_cells(products)
        with_samples = np.ascontiguousarray(with_samples.T)  # (n_samples, n_cells)
        with_cells, with_mean = to_cells(with_samples[rows])
        self.with_samples = with_samples - with_mean
        self.distances = (
            squares - 2 * mean_with_samples + to_cells(mean_with_samples[rows, None])[1]
        )
        # With each mode's two indices side by side, a Gram matrix is one pass of products.
        axes = np.arange(2 * len(shape)).reshape(2, -1).T.ravel()
        paired = np.ascontiguousarray(with_cells.reshape(shape * 2).transpose(axes))
        self.pairs = paired.reshape([size**2 for size in shape])
        self.nbytes = self.pairs.nbytes + self.with_samples.nbytes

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
        vectors = np.empty((prod(map(len, matrices.values())), 0), self.dtype)
        matrices = {mode: matrix.astype(np.float64) for mode, matrix in matrices.items()}
        return KernelSpan(vectors, vectors[0], self, matrices)


@dataclass(frozen=True, eq=False)
class KernelSpan(Span):
    """A span whose vectors have no features. Its samples are row numbers, of shape (n, 1)."""

    tensor: KernelTensor
    matrices: Mapping[int, Array]

    @property
    def overcomplete(self) -> bool:
        """Never: a kernel is only used with fewer cells than features."""
        return False

    def gram(self) -> Array:
        """The products of the vectors with each other."""
        gram, ranks = self.tensor.pairs, [len(U) for U in self.matrices.values()]
        for mode, U in sorted(self.matrices.items(), key=lambda item: item[1].size):
            if U.size <= 64:  # one product costs less than two, though it is larger
                gram = mode_product(gram, np.kron(U, U), mode)
            else:
                before, after = gram.shape[:mode], gram.shape[mode + 1 :]
                split = gram.reshape(*before, U.shape[1], U.shape[1], *after)
                split = multi_mode_product(split, {mode: U, mode + 1: U})
                gram = split.reshape(*before, -1, *after)
        return _unpair(gram, ranks).astype(self.dtype, copy=False)

    def project(self, X: Array) -> Array:
        """The products of the centred samples with the vectors, of shape (n, size)."""
        products = self.tensor.with_samples[X[:, 0]].T.reshape(*self.tensor.shape, len(X))
        products = multi_mode_product(np.ascontiguousarray(products), self.matrices)
        return products.reshape(self.size, -1).T.astype(self.dtype)

    def distances(self, X: Array) -> Array:
        """The samples' squared distances from the mean."""
        return self.tensor.distances[X[:, 0]].astype(self.dtype)


def _unpair(pairs: Array, sizes: Sequence[int]) -> Array:
    axes = np.arange(2 * len(sizes)).reshape(-1, 2).T.ravel()
    return pairs.reshape(np.repeat(sizes, 2)).transpose(axes).reshape(prod(sizes), -1)
