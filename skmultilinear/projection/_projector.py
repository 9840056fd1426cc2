"""Algorithm 3.1 of Vasilescu (2011): from probes to one coefficient vector for each factor."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import prod
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    cast_like,
    map_rows,
    namespace,
    take,
    to_device,
    zeros,
)
from skmultilinear._linalg import (
    RidgeSolver,
    contract_others,
    divide,
    dots,
    outer_rows,
    squared_norms,
)
from skmultilinear.algebra import rank_one
from skmultilinear.decomposition import TuckerModel
from skmultilinear.projection._matching import scale_to_signature

DAMPING = 10  # what all targets share counts for ``1 / (1 + DAMPING * alpha)``


@dataclass(frozen=True, eq=False)
class Projector:
    """The inverse of a basis, and the settings of the rank-1 fit. The target is mode 0."""

    solver: RidgeSolver
    ranks: list[int]
    order: list[int]  # in which the modes are updated
    shared: Array  # (rank, 1): the part of the mean signature that `damp` takes off
    dual: Array  # (1, rank): measures how much of the mean signature a vector holds
    alpha: float
    init: str
    max_iter: int
    tol: float

    @classmethod
    def of(cls, tucker: TuckerModel, alpha: float, init: str, max_iter: int, tol: float) -> Self:
        """Step 1: invert the basis."""
        U, share = tucker.mode_matrices[0], 1 - 1 / (1 + DAMPING * alpha)
        shared = cast_like(share * U.mean(axis=0)[:, None], tucker.span.mean)
        dual = cast_like(np.linalg.solve(U.T @ U, U.sum(axis=0))[None], tucker.span.mean)
        solver, order = RidgeSolver.of(tucker.span, alpha), tucker.grid.order
        return cls(solver, tucker.ranks, order, shared, dual, alpha, init, max_iter, tol)

    def respond(self, X: Array, products: Array | None = None) -> Array:
        """Step 2: the response tensors, of shape (n, *ranks)."""
        responses = self.solver.solve(X, products)
        return namespace(responses).reshape(responses, (-1, *self.ranks))

    def damp(self, stack: Array) -> Array:
        """Weaken, along axis 1, what all targets share: an unseen condition excites that most."""
        xp = namespace(stack)
        flat = xp.reshape(stack, (*stack.shape[:2], -1))
        return xp.reshape(flat - self.shared * (self.dual @ flat), stack.shape)

    def factorize(self, responses: Array) -> list[Array]:
        """Steps 3 to 5: one vector for each factor, of shape (n, rank), up to signs."""
        xp, axes = namespace(responses), (0, *(mode + 1 for mode in self.order))

        def side_by_side(block: Array) -> Array:
            stack = xp.permute_dims(self.damp(block), axes)
            _, fitted = rank_one(stack, init=self.init, max_iter=self.max_iter, tol=self.tol)
            vectors = [fitted[self.order.index(mode)] for mode in range(len(fitted))]
            return xp.concat([contract_others(block, vectors, 0), *vectors[1:]], axis=1)

        return self.split(map_rows(side_by_side, responses, 2 * prod(self.ranks), Block.CACHE))

    def vectors(self, X: Array) -> list[Array]:
        """The vectors, up to signs, with the target's at the scale that fits best."""
        products = self.solver.span.project(X)
        vectors = self.factorize(self.respond(X, products))
        if self.alpha:
            vectors[0] = vectors[0] * divide(*self._overlap(vectors, products))[:, None]
        return vectors

    def split(self, coefficients: Array) -> list[Array]:
        """Each factor's columns."""
        ends = accumulate(self.ranks, initial=0)
        return [coefficients[:, start:stop] for start, stop in pairwise(ends)]

    def joint_signature(self, X: Array, codes: Array, others: Sequence[Array]) -> Array:
        """Section 4.1: alternate as usual, with one target vector fitted to all the responses.

        `codes` holds the known levels of the other factors, whose signatures are `others`.
        """
        xp, products = namespace(X), self.solver.span.project(X)
        responses = self.respond(X, products)
        vectors, damped = self.factorize(responses), self.damp(responses)
        signature, each = zeros((1, self.ranks[0]), responses), vectors[0].shape
        for _ in range(max(self.max_iter, 1)):
            weights = zeros((len(codes),), responses) + 1
            for mode, U in enumerate(others, start=1):
                if xp.any(signature != 0):
                    vectors[mode] = contract_others(damped, vectors, mode)
                vectors[mode] = scale_to_signature(vectors[mode], U, codes[:, mode - 1])
                weights *= squared_norms(vectors[mode])
            total = xp.sum(contract_others(responses, vectors, 0), axis=0, keepdims=True)
            previous, signature = signature, divide(total, xp.sum(weights))
            vectors[0] = xp.broadcast_to(self.damp(signature), each)
            if xp.all(squared_norms(signature - previous) <= self.tol * squared_norms(signature)):
                break
        if self.alpha:
            overlap, energy = self._overlap(
                [xp.broadcast_to(signature, each), *vectors[1:]], products
            )
            signature = signature * divide(xp.sum(overlap), xp.sum(energy))
        return signature[0, :]

    def _overlap(self, vectors: list[Array], products: Array) -> tuple[Array, Array]:
        """Two products whose ratio is the least-squares scale, which undoes the ridge's fading."""
        fits = outer_rows(vectors)
        return abs(dots(fits, products)), self.solver.energy(fits)


def held(responses: Array, mode: int, directions: Array, codes: Array) -> Array:
    """Each response, projected along one mode on its known level's unit signature.

    The best rank-1 fit then has that signature for the mode. A code of -1 leaves it free.
    """
    if np.all(codes < 0):
        return responses
    xp, (n, *ranks) = namespace(responses), responses.shape
    stack = xp.reshape(responses, (n, prod(ranks[:mode]), ranks[mode], -1))
    u = take(directions, np.maximum(codes, 0))[:, None, :, None]
    is_known = to_device(codes >= 0, responses)[:, None, None, None]
    return xp.reshape(xp.where(is_known, u * (u.mT @ stack), stack), responses.shape)
