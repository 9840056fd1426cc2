"""A mean and a set of basis vectors, and the products of samples with them."""

from functools import cached_property

import numpy as np

from skmultilinear._typing import Array, Rank
from skmultilinear.algebra._blocks import batches
from skmultilinear.algebra._numerics import (
    check_finite,
    check_size,
    count_components,
    fix_signs,
    spectrum,
    squared_norms,
    unit,
)
from skmultilinear.algebra._ridge import ridge_inverse


class Span:
    """The affine space ``mean + coefficients @ vectors``; the vectors need not be independent."""

    def __init__(self, vectors: Array, mean: Array) -> None:
        self.vectors, self.mean = vectors, mean
        self.size, self.n_features = vectors.shape
        self.dtype = vectors.dtype
        self._inverses: dict[float, Array] = {}

    @property
    def overcomplete(self) -> bool:
        """Whether there are more vectors than features."""
        return self.size > self.n_features

    @cached_property
    def gram(self) -> Array:
        """The Gram matrix on the smaller of the two sides."""
        order = min(self.size, self.n_features)
        check_size(order**2, f"Inverting {self.size:,} basis vectors", "Lower n_components.")
        rows = self.vectors.T if self.overcomplete else self.vectors
        return rows @ rows.T

    def inverse(self, alpha: float) -> Array:
        """The ridge inverse of `gram`; `alpha` counts in its mean eigenvalue."""
        if alpha not in self._inverses:
            self._inverses[alpha] = ridge_inverse(self.gram, alpha)
        return self._inverses[alpha]

    def inner(self, X: Array) -> Array:
        """The products of the centred samples with the vectors, of shape (n, size)."""
        with np.errstate(invalid="ignore", over="ignore"):
            if X.dtype == self.dtype and self._mean_products is not None:
                products = np.asarray(X) @ self.vectors.T
                products -= self._mean_products
            else:
                products = np.empty((len(X), self.size), self.dtype)
                for rows in batches(len(X), 8 * self.n_features, budget=2**24):
                    np.matmul(self.centered(X[rows]), self.vectors.T, out=products[rows])
        return check_finite(products)

    def solve(self, X: Array, alpha: float) -> tuple[Array, Array]:
        """The ridge coefficients of the samples, and their `inner` products."""
        inner = self.inner(X)
        if self.overcomplete:
            return self.centered(X) @ self.inverse(alpha) @ self.vectors.T, inner
        return inner @ self.inverse(alpha), inner

    def centered(self, X: Array) -> Array:
        """The samples less the mean."""
        return np.subtract(X, self.mean, subok=False).astype(self.dtype, copy=False)

    def combine(self, coefficients: Array) -> Array:
        """The samples that have these coefficients."""
        samples = coefficients.astype(self.dtype, copy=False) @ self.vectors
        samples += self.mean
        return samples

    def energy(self, coefficients: Array) -> Array:
        """The squared distance from the mean of the samples that have these coefficients."""
        if self.overcomplete:
            return squared_norms(coefficients @ self.vectors)
        return np.einsum("ij,ij->i", coefficients @ self.gram, coefficients)

    @cached_property
    def _mean_products(self) -> Array | None:
        """Centring after the product saves a pass over X, unless the mean would cost digits."""
        spread = np.abs(self.vectors[0]).max() / np.sqrt(self.size)
        return self.vectors @ self.mean if np.abs(self.mean).max() <= 30 * spread else None


def principal_axes(centered: Array, rank: Rank) -> Array:
    """The leading principal axes of centred rows, as orthonormal rows."""
    span = Span(centered, np.zeros(centered.shape[1], centered.dtype))
    variances, vectors = spectrum(check_finite(span.gram), span.dtype)
    axes = vectors[:, : count_components(variances, rank)].T.astype(span.dtype)
    return axes if span.overcomplete else fix_signs(unit(axes @ centered).T).T
