"""Recognition by multiple linear projections: one on each condition's slice of the basis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    add_up,
    batches,
    cast_like,
    check_size,
    floored,
    map_blocks,
    map_rows,
    namespace,
    take,
    to_host,
)
from skmultilinear._linalg import Span, dots, outer_rows, ridge_inverse, squared_norms
from skmultilinear._tensor import KernelSpan
from skmultilinear.decomposition import TuckerModel
from skmultilinear.projection._matching import best_levels
from skmultilinear.projection._signatures import SignatureModel, condition_weights, trained_gallery


@dataclass(frozen=True, eq=False)
class SliceModel(SignatureModel):
    """Slice c is ``B_c = T x_V v' x_L l'``. It is known by its weights and its Gram matrix."""

    weights: Array  # (n_slices, product of the other ranks)
    grams: Array  # (n_slices, rank, rank)
    inverses: Array
    alpha: float

    @classmethod
    def learn(cls, tucker: TuckerModel, alpha: float, y: Any) -> Self:
        """Invert the slice of every trained condition."""
        rank, weights = tucker.ranks[0], cast_like(condition_weights(tucker), tucker.span.mean)
        check_size(weights.shape[0] * rank**2, "The projections", "Lower the target's rank.")
        grams = _slice_grams(tucker.span, weights)
        inverses = map_rows(partial(ridge_inverse, alpha=alpha), grams, 4 * rank**2, Block.CACHE)
        return cls(tucker.grid, trained_gallery(tucker, y), tucker, weights, grams, inverses, alpha)

    def like(self, tucker: TuckerModel) -> Self:
        """With the same ridge."""
        return self.learn(tucker, self.alpha, self.gallery.classes)

    def scores(self, X: Array, known: Array | None = None) -> Array:
        """Minus the least ``|p - r_c|`` over the slices, for each signature p."""
        xp = namespace(X)
        least = (xp.min(distances, axis=0) for distances in self._distances(X, known))
        return self._score(reduce(xp.minimum, least))

    def estimate(self, X: Array, known: Array | None = None) -> Array:
        """The signature and the slice with the least distance."""
        xp, of_slices = namespace(X), []
        of_entries: list[Array] = []
        for distances in self._distances(X, known):
            of_entries = [reduce(xp.minimum, of_entries, xp.min(distances, axis=0))]
            distances += squared_norms(self.signatures)
            of_slices.append(xp.min(distances, axis=2))
        entries, slices = best_levels([self._score(of_entries[0]), -xp.concat(of_slices).T]).T
        return np.column_stack([entries, self.grid.conditions[slices]])

    def joint_signature(self, X: Array, codes: Array) -> Array:
        """Least squares over all images, each in the allowed slice that leaves least residual."""
        xp, allowed = namespace(X), self.grid.allowed_conditions(codes).T
        sides, projections = map(xp.concat, zip(*self._projections(X), strict=True))
        gains = np.where(allowed, to_host(dots(sides, projections)), -np.inf)
        # The levels of a rank-1 factor all tie, and rounding must not choose between them.
        best = np.argmax(gains >= gains.max(axis=0) - 1e-4 * abs(gains.max(axis=0)), axis=0)
        inverse = ridge_inverse(xp.sum(take(self.grams, best), axis=0), self.alpha)
        sides = xp.reshape(sides, (-1, self.tucker.ranks[0]))
        return inverse @ xp.sum(take(sides, best * len(codes) + np.arange(len(codes))), axis=0)

    def values_per_probe(self, n_features: int) -> int:
        """The products with the basis, and the distances in a few slices."""
        n_slices = self.weights.shape[1] // 4 + 4
        return 3 * self.tucker.span.size + n_slices * self.signatures.shape[0]

    def _projections(self, X: Array) -> Iterator[tuple[Array, Array]]:
        """``B_c' d`` and ``r_c = B_c^+ d`` for a few slices at a time, as (n_slices, n, rank)."""
        xp, (n_slices, size), n = namespace(X), self.weights.shape, X.shape[0]
        products = xp.reshape(self.tucker.project(X), (-1, size)).T
        slice_bytes = 8 * n * sum(self.signatures.shape)
        # Each group of slices reads all of `products`, so the groups must not be too small.
        for slices in batches(n_slices, slice_bytes, Block.THIN, at_least=size // 4 + 1, on=X):
            sides = xp.reshape(self.weights[slices, :] @ products, (-1, n, self.tucker.ranks[0]))
            yield sides, sides @ self.inverses[slices, ...]

    def _distances(self, X: Array, known: Array | None) -> Iterator[Array]:
        """Squared distances less the signatures' squared lengths: (n_slices, n, n_signatures).

        They are infinite in the slices that a probe's known levels rule out.
        """
        signatures, done = -2 * self.signatures.T, 0
        allowed = None if known is None else self.grid.allowed_conditions(known).T
        for _, projections in self._projections(X):
            norms, start, done = squared_norms(projections), done, done + projections.shape[0]
            if allowed is not None:
                norms += cast_like(np.where(allowed[start:done], 0, np.inf), norms)
            distances = projections @ signatures
            distances += norms[:, :, None]
            yield distances

    def _score(self, distances: Array) -> Array:
        return -(floored(distances + squared_norms(self.signatures), 0) ** 0.5)


def _slice_grams(span: Span, weights: Array) -> Array:
    """Each ``B_c' B_c``, from the basis's Gram matrix if that takes fewer products."""
    xp, (n_slices, size) = namespace(weights), weights.shape
    rank = span.size // size
    if isinstance(span, KernelSpan) or (size**2 < n_slices and not span.overcomplete):
        pairs = xp.permute_dims(xp.reshape(span.gram(), (rank, size) * 2), (1, 3, 0, 2))
        grams = outer_rows([weights, weights]) @ xp.reshape(pairs, (size**2, -1))
        return xp.reshape(grams, (n_slices, rank, rank))
    basis = xp.reshape(span.vectors, (rank, size, -1))

    def from_vectors(some: Array) -> Array:
        def grams_of(features: slice) -> list[Array]:
            slices = xp.permute_dims(some @ basis[:, :, features], (1, 0, 2))
            return [slices @ slices.mT]

        column_bytes = 8 * some.shape[0] * rank
        parts = batches(span.n_features, column_bytes, Block.CACHE, at_least=rank, on=basis)
        return add_up(map_blocks(grams_of, parts, on=basis))[0]

    return map_rows(from_vectors, weights, 2 * rank**2, Block.LARGE)
