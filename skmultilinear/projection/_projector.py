"""Algorithm 3.1 of Vasilescu (2011): from probes to one coefficient vector for each factor."""

from itertools import accumulate, pairwise
from math import prod

import numpy as np

from skmultilinear._backend import like, map_rows, namespace, zeros
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, dots, squared_norms
from skmultilinear.algebra._products import outer_rows
from skmultilinear.algebra._rank_one import contract_others, rank_one
from skmultilinear.algebra._span import Span
from skmultilinear.projection._matching import like_signature

DAMPING = 10


class Projector:
    """A basis, its mode matrices, and the settings of the rank-1 fit.

    The modes are updated in the given `order`. The target is mode 0.
    """

    def __init__(
        self,
        span: Span,
        modes: list[Array],
        order: list[int],
        *,
        alpha: float,
        init: str,
        max_iter: int,
        tol: float,
    ) -> None:
        self.span, self.order, self.ranks = span, order, [U.shape[1] for U in modes]
        self.alpha, self.init, self.max_iter, self.tol = alpha, init, max_iter, tol
        # What all targets share lies along the mean signature. Its dual measures how much of it
        # a vector holds; the two differ only for ICA.
        U, share = modes[0], 1 - 1 / (1 + DAMPING * alpha)
        inverse = span.inverse(alpha)
        self.shared = like(share * U.mean(axis=0)[:, None], inverse)
        self.dual = like(np.linalg.solve(U.T @ U, U.sum(axis=0))[None], inverse)

    def respond(self, X: Array, inner: Array | None = None) -> Array:
        """The response tensors (steps 1 and 2)."""
        responses = self.span.solve(X, self.alpha, inner)
        return namespace(responses).reshape(responses, (-1, *self.ranks))

    def damp(self, stack: Array) -> Array:
        """Weaken, along axis 1, what all targets share: an unseen condition excites that most."""
        xp = namespace(stack)
        flat = xp.reshape(stack, (*stack.shape[:2], -1))
        return xp.reshape(flat - self.shared * (self.dual @ flat), stack.shape)

    def factorize(self, responses: Array) -> list[Array]:
        """One vector for each factor (steps 3 to 5), up to signs."""
        xp, axes = namespace(responses), (0, *(mode + 1 for mode in self.order))

        def side_by_side(block: Array) -> Array:
            stack = xp.permute_dims(self.damp(block), axes)
            _, fitted = rank_one(stack, init=self.init, max_iter=self.max_iter, tol=self.tol)
            vectors = [fitted[self.order.index(mode)] for mode in range(len(fitted))]
            return xp.concat([contract_others(block, vectors, 0), *vectors[1:]], axis=1)

        return self.split(map_rows(side_by_side, responses, 2 * prod(self.ranks), at_least=1))

    def project(self, X: Array) -> list[Array]:
        """The vectors, up to signs, with the target's at the scale that fits best."""
        inner = self.span.inner(X)
        vectors = self.factorize(self.respond(X, inner))
        if self.alpha:
            vectors[0] = vectors[0] * divide(*self._overlap(vectors, inner))[:, None]
        return vectors

    def split(self, coefficients: Array) -> list[Array]:
        """Each factor's columns."""
        ends = accumulate(self.ranks, initial=0)
        return [coefficients[:, start:stop] for start, stop in pairwise(ends)]

    def joint_signature(
        self, responses: Array, inner: Array, codes: Array, others: list[Array]
    ) -> Array:
        """Section 4.1: alternate as usual, with one target vector fitted to all the responses.

        `codes` holds the known levels of the other factors, whose signatures are `others`.
        """
        xp = namespace(responses)
        responses = xp.reshape(responses, (-1, *self.ranks))
        vectors, damped = self.factorize(responses), self.damp(responses)
        signature, each = zeros((1, self.ranks[0]), responses), vectors[0].shape
        for _ in range(max(self.max_iter, 1)):
            weights = zeros((len(codes),), responses) + 1
            for mode, U in enumerate(others, start=1):
                if xp.any(signature != 0):
                    vectors[mode] = contract_others(damped, vectors, mode)
                vectors[mode] = like_signature(vectors[mode], U, codes[:, mode - 1])
                weights *= squared_norms(vectors[mode])
            total = xp.sum(contract_others(responses, vectors, 0), axis=0, keepdims=True)
            previous, signature = signature, divide(total, xp.sum(weights))
            vectors[0] = xp.broadcast_to(self.damp(signature), each)
            if xp.all(squared_norms(signature - previous) <= self.tol * squared_norms(signature)):
                break
        if self.alpha:
            overlap, energy = self._overlap([xp.broadcast_to(signature, each), *vectors[1:]], inner)
            signature = signature * divide(xp.sum(overlap), xp.sum(energy))
        return signature[0, :]

    def _overlap(self, vectors: list[Array], inner: Array) -> tuple[Array, Array]:
        """Two products whose ratio is the least-squares scale, which undoes the ridge's fading."""
        fits = outer_rows(vectors)
        return abs(dots(fits, inner)), self.span.energy(fits)
