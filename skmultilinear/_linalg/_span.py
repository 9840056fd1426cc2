"""A mean and a set of basis vectors, and the least-squares coefficients of samples on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    cast,
    cast_like,
    check_output,
    check_size,
    map_rows,
    namespace,
    remembered,
    subtract,
    working_dtype,
)
from skmultilinear._linalg._numerics import check_finite, dots, squared_norms
from skmultilinear._linalg._ridge import ridge_inverse


@dataclass(frozen=True, eq=False)
class Span:
    """The affine space ``mean + coefficients @ vectors``; the vectors need not be independent."""

    vectors: Array  # (size, n_features)
    mean: Array

    @property
    def size(self) -> int:
        """The number of vectors."""
        return self.vectors.shape[0]

    @property
    def n_features(self) -> int:
        """Their length."""
        return self.vectors.shape[1]

    @property
    def dtype(self) -> np.dtype:
        """Their precision."""
        return working_dtype(self.vectors)

    @property
    def overcomplete(self) -> bool:
        """Whether there are more vectors than features."""
        return self.size > self.n_features

    def gram(self) -> Array:
        """The Gram matrix on the smaller of the two sides."""
        rows = self.vectors.T if self.overcomplete else self.vectors
        what = f"Inverting {self.size:,} basis vectors"
        check_size(rows.shape[0] ** 2, what, "Lower n_components.")
        return rows @ rows.T

    def project(self, X: Array) -> Array:
        """The products of the centred samples with the vectors, of shape (n, size)."""
        if X.dtype == self.vectors.dtype and (of_mean := self._mean_products()) is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                products = X @ self.vectors.T
                products -= of_mean
            return check_finite(products)
        # Few vectors are read faster than a large block is written.
        block = Block.PRODUCT if self.size > Block.ITERATION.min_rows else Block.CACHE
        return map_rows(lambda rows: self.times(rows, self.vectors.T), X, X.shape[1], block)

    def times(self, X: Array, matrix: Array) -> Array:
        """The centred samples times a matrix."""
        with np.errstate(invalid="ignore", over="ignore"):
            return check_finite(self._centered(X) @ matrix)

    def distances(self, X: Array) -> Array:
        """The samples' squared distances from the mean."""
        return map_rows(
            lambda x: squared_norms(self._centered(x)), X, X.shape[1], Block.ELEMENTWISE
        )

    def combine(self, coefficients: Array) -> Array:
        """The samples that have these coefficients."""
        check_output((coefficients.shape[0], self.n_features), self.vectors)
        samples = cast_like(coefficients, self.vectors) @ self.vectors
        samples += self.mean
        return samples

    def _centered(self, X: Array) -> Array:
        return cast(subtract(X, self.mean), self.dtype)

    @remembered
    def _mean_products(self) -> Array | None:
        """Centring after the product saves a pass over X, unless the mean would cost digits."""
        xp = namespace(self.vectors)
        spread = xp.max(xp.abs(self.vectors[0, :])) / self.size**0.5
        return self.vectors @ self.mean if xp.max(xp.abs(self.mean)) <= 30 * spread else None


@dataclass(frozen=True, eq=False)
class RidgeSolver:
    """Ridge least squares on a span. With its vectors as the columns of T, ``T+ = (T' T)+ T'``."""

    span: Span
    gram: Array
    inverse: Array  # of the Gram matrix

    @classmethod
    def of(cls, span: Span, alpha: float) -> Self:
        """With a ridge of `alpha` mean eigenvalues. At zero, it applies the pseudo-inverse."""
        gram = span.gram()
        return cls(span, gram, ridge_inverse(gram, alpha))

    def solve(self, X: Array, products: Array | None = None) -> Array:
        """``T+ d`` for each sample (equation 7). Give the `products` ``T' d`` if they are known."""
        if self.span.overcomplete:
            return self.span.times(X, self.inverse) @ self.span.vectors.T
        return (self.span.project(X) if products is None else products) @ self.inverse

    def energy(self, coefficients: Array) -> Array:
        """The squared distance from the mean of the samples that have these coefficients."""
        if self.span.overcomplete:
            return squared_norms(coefficients @ self.span.vectors)
        return dots(coefficients @ self.gram, coefficients)
