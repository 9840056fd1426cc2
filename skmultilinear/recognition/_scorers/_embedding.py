"""Linear maps of features to the short vectors in which distances are taken."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from skmultilinear._backend import (
    Array,
    Block,
    as_widest,
    cast_like,
    namespace,
    sum_rows,
    take,
    to_host,
    working_dtype,
)
from skmultilinear._linalg import Groups, divide, leading, rounding_level, unit

# Matching costs in proportion to this. On faces, letters and objects, more gained nothing.
MAX_DIMENSIONS = 128


@dataclass(frozen=True)
class Embedding:
    """``(features - mean) @ matrix``, scaled to length one if only the `direction` counts."""

    mean: Array
    matrix: Array
    direction: bool = False

    def __call__(self, features: Array) -> Array:
        vectors = (features - self.mean) @ self.matrix
        return unit(vectors) if self.direction else vectors

    def shortened(self, features: Array) -> Self:
        """Cut to the leading axes of these samples, if training had too few to cut it."""
        if self.matrix.shape[1] <= MAX_DIMENSIONS:
            return self
        axes = np.linalg.eigh(scatter(self(features)))[1][:, -MAX_DIMENSIONS:]
        return replace(self, matrix=self.matrix @ cast_like(axes, self.matrix))


@dataclass(frozen=True)
class Spread:
    """The mean of some features and, on the host, how they vary: in all, and within a person."""

    mean: Array
    root: Array  # of shape (rank, size): ``root.T @ root`` is the covariance of all features
    within: Array
    degrees_of_freedom: int

    @classmethod
    def of(cls, features: Array, owners: Array, *, neighbours: bool = False) -> Self:
        """Measure it. With `neighbours`, `within` is of a person's steps from row to row.

        In rows that are sorted by condition, those steps are what lies between trained conditions.
        """
        groups, mean, n = Groups(owners), namespace(features).mean(features, axis=0), len(owners)
        total = scatter(features - mean)
        if neighbours and len(rows := np.flatnonzero(owners[1:] == owners[:-1])):
            within = scatter(take(features, rows + 1) - take(features, rows)) / 2
        else:
            within = scatter(groups.deviations(features))
        # Duplicates differ by rounding error alone, which must not be mistaken for variation.
        size = np.trace(total) + n * np.sum(to_host(mean) ** 2)
        rounding = np.finfo(working_dtype(features)).eps * size
        total, within = (own * (np.trace(own) > rounding) / n for own in (total, within))
        return cls(mean, _root(total, working_dtype(features)), within, n - len(groups.counts))

    @property
    def shrinkage(self) -> float:
        """What to add to `within`, in its mean variances, by oracle approximating shrinkage."""
        share = min(shrinkage_share(self.within, self.degrees_of_freedom), 0.99)
        return share / (1 - share)

    def embedding(
        self, matrix: Array, *, direction: bool = False, whole: bool = False
    ) -> Embedding:
        """Scale a map to a mean squared length of one. Unless kept `whole`, it is cut short."""
        rows = self.root @ matrix
        matrix = divide(matrix, float(np.linalg.norm(rows)))
        # With fewer axes than that in the samples, newcomers will need the other directions.
        if not whole and min(rows.shape) > MAX_DIMENSIONS:
            mixtures = leading(rows @ rows.T, MAX_DIMENSIONS, working_dtype(self.mean))
            matrix = matrix @ unit(mixtures.T @ rows).T
        return Embedding(self.mean, cast_like(matrix, self.mean), direction)


def scatter(rows: Array) -> Array:
    """``rows.T @ rows``, in double precision and on the host."""
    return to_host(
        sum_rows(lambda block: [as_widest(block.T @ block)], rows, Block.SCATTER)[0]
    ).astype(float)


def shrinkage_share(covariance: Array, degrees_of_freedom: int) -> float:
    """The share of a sphere in the estimate of a covariance, by oracle approximating shrinkage."""
    squares, trace_squared = np.sum(covariance**2), np.trace(covariance) ** 2
    excess = (degrees_of_freedom + 1) * (squares - trace_squared / len(covariance))
    return float(np.clip((squares + trace_squared) / excess if excess > 0 else 1, 1e-3, 1))


def whitener(covariance: Array, shrinkage: float) -> Array:
    """The matrix that whitens rows, once `shrinkage` mean variances are added to each variance."""
    relative = divide(covariance, float(np.mean(np.diag(covariance))))
    factor = np.linalg.cholesky(relative + shrinkage * np.eye(len(covariance)))
    return lapack.dtrtri(factor.T)[0]


def _root(covariance: Array, dtype: np.dtype) -> Array:
    """A pivoted Cholesky factor. It has no more rows than there were samples, which saves time."""
    tolerance = rounding_level(len(covariance), dtype) * np.diag(covariance).max()
    factor, pivots, rank, _ = lapack.dpstrf(covariance, tol=tolerance)
    return np.triu(factor[:rank])[:, np.argsort(pivots)]
