"""A mean and a set of basis vectors, and the products of samples with them."""

from functools import cached_property

import numpy as np

from skmultilinear._backend import (
    cast,
    check_output,
    check_size,
    like,
    map_rows,
    namespace,
    subtract,
    working_dtype,
)
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_finite, dots, squared_norms
from skmultilinear.algebra._ridge import ridge_inverse


class Span:
    """The affine space ``mean + coefficients @ vectors``; the vectors need not be independent."""

    def __init__(self, vectors: Array, mean: Array) -> None:
        self.vectors, self.mean = vectors, mean
        self.size, self.n_features = vectors.shape
        self.dtype = working_dtype(vectors)
        self._gram: Array | None = None
        self._inverses: dict[float, Array] = {}

    @property
    def overcomplete(self) -> bool:
        """Whether there are more vectors than features."""
        return self.size > self.n_features

    @property
    def gram(self) -> Array:
        """The Gram matrix on the smaller of the two sides."""
        if self._gram is None:  # before Python 3.12, cached_property locks out other spans' threads
            order = min(self.size, self.n_features)
            check_size(order**2, f"Inverting {self.size:,} basis vectors", "Lower n_components.")
            self._gram = self._compute_gram()
        return self._gram

    def inverse(self, alpha: float) -> Array:
        """The ridge inverse of `gram`; `alpha` counts in its mean eigenvalue."""
        if alpha not in self._inverses:
            self._inverses[alpha] = ridge_inverse(self.gram, alpha)
        return self._inverses[alpha]

    def inner(self, X: Array) -> Array:
        """The products of the centred samples with the vectors, of shape (n, size)."""
        if X.dtype == self.vectors.dtype and self._mean_products is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                products = X @ self.vectors.T
                products -= self._mean_products
            return check_finite(products)
        rows = min(self.size, 512)  # few vectors are read faster than a large block is written
        return map_rows(lambda x: self._multiply(x, self.vectors.T), X, X.shape[1], at_least=rows)

    def solve(self, X: Array, alpha: float, inner: Array | None = None) -> Array:
        """The ridge coefficients of the samples. Give their `inner` products if they are known."""
        if self.overcomplete:
            return self._multiply(X, self.inverse(alpha)) @ self.vectors.T
        return (self.inner(X) if inner is None else inner) @ self.inverse(alpha)

    def centered(self, X: Array) -> Array:
        """The samples less the mean."""
        return cast(subtract(X, self.mean), self.dtype)

    def distances(self, X: Array) -> Array:
        """The samples' squared distances from the mean."""
        return map_rows(
            lambda x: squared_norms(self.centered(x)), X, X.shape[1], budget=2**19, at_least=1
        )

    def combine(self, coefficients: Array) -> Array:
        """The samples that have these coefficients."""
        check_output((coefficients.shape[0], self.n_features), self.vectors)
        samples = like(coefficients, self.vectors) @ self.vectors
        samples += self.mean
        return samples

    def energy(self, coefficients: Array) -> Array:
        """The squared distance from the mean of the samples that have these coefficients."""
        if self.overcomplete:
            return squared_norms(coefficients @ self.vectors)
        return dots(coefficients @ self.gram, coefficients)

    def _compute_gram(self) -> Array:
        rows = self.vectors.T if self.overcomplete else self.vectors
        return rows @ rows.T

    def _multiply(self, X: Array, matrix: Array) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return check_finite(self.centered(X) @ matrix)

    @cached_property
    def _mean_products(self) -> Array | None:
        """Centring after the product saves a pass over X, unless the mean would cost digits."""
        xp = namespace(self.vectors)
        spread = xp.max(xp.abs(self.vectors[0, :])) / self.size**0.5
        return self.vectors @ self.mean if xp.max(xp.abs(self.mean)) <= 30 * spread else None
