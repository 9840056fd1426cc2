"""Estimating identity and view in turn (section 2.3)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from skmultilinear._backend import CACHE_BYTES, map_blocks, row_slices
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, softmax, squared_norms
from skmultilinear.algebra._ridge import ridge_inverse
from skmultilinear.manifold._model import ViewModel
from skmultilinear.manifold._rbf import RBFMapping

STEPS_BETWEEN_VIEWS = 8
END_MARGIN = 0.1


class Estimate(NamedTuple):
    """For each probe: every person's log-likelihood, and the view as a step along the curve."""

    scores: Array
    steps: Array
    offsets: Array


@dataclass
class Inference:
    """The EM-like iteration. `curve` holds the manifold's point at each step of the model.

    The first `n_trained` people make the core tensor, and any others have been enrolled.
    """

    model: ViewModel
    mapping: RBFMapping
    curve: Array
    closed: bool
    signatures: Array
    n_trained: int
    variance: float
    sigma: float
    domain: str
    solver: str
    max_iter: int

    def read(
        self, X: Array, result: Callable[[Array, Estimate], Array], *, mixes: bool = False
    ) -> Array:
        """A result from the probes' products and estimates; it `mixes` if it solves for identity.

        After one large product, the iteration runs on blocks of probes that fit the cache.
        """
        model, inner = self.model, self.model.span.inner(X)
        values, budget, at_least = 2 * model.shape[0] * len(self.curve), CACHE_BYTES, 96
        if mixes or (self.domain, self.solver) != ("image", "search"):
            # These steps read a large matrix for each block.
            values, budget, at_least = values + model.mixing_values, 8 * CACHE_BYTES, 1

        def block(rows: slice) -> Array:
            products = np.ascontiguousarray(inner[rows].T).reshape(*model.shape, -1)
            return result(products, self._run(products, model.span.distances(X[rows])))

        return np.concatenate(list(map_blocks(block, row_slices(inner, values, budget, at_least))))

    def _run(self, products: Array, norms: Array) -> Estimate:
        """Alternate for each probe until its own view stays put."""
        errors = self.model.errors(products)
        probes = np.arange(len(norms))
        steps = (
            self._search_start(errors) if self.solver == "search" else self._linear_start(products)
        )
        scores = self._identity_step(products, errors[:, steps, probes].T, steps)
        active = probes
        for _ in range(self.max_iter - 1):
            posteriors = softmax(scores[active], axis=1)
            if self.solver == "search":
                own = errors if len(active) == len(probes) else errors[:, :, active]
                moved = np.einsum("ktn,kn->tn", own, posteriors.T.copy()).argmin(axis=0)
            else:
                moved = self._linear_step(products[..., active], posteriors, steps[active])
            changed = moved != steps[active]
            steps[active], active = moved, active[changed]
            if not len(active):
                break
            at_view = errors[:, steps[active], active].T
            scores[active] = self._identity_step(products[..., active], at_view, steps[active])
        if self.domain == "image":
            scores += self._log_likelihood(norms, self.variance)[:, None]
        own = errors[scores.argmax(axis=1), :, probes] + norms[:, None]
        return Estimate(scores, steps, self._offsets(own, steps))

    def _log_likelihood(self, squared_distances: Array, variance: float) -> Array:
        return divide(squared_distances, -2 * self.sigma**2 * variance).astype(
            self.model.span.dtype
        )

    def _identity_step(self, products: Array, errors: Array, steps: Array) -> Array:
        """Equation 4, or in the coefficient domain the distances of equation 3."""
        if self.domain == "image":
            return self._log_likelihood(errors, self.variance)
        terms = self.model.terms(products, steps, errors.argmin(axis=1))
        is_trained = np.arange(len(self.signatures))[:, None] < self.n_trained
        found = self.model.identities(products, steps, terms, self.signatures * is_trained)
        distances = cdist(found, self.signatures, "sqeuclidean")
        return self._log_likelihood(
            distances, squared_norms(self.signatures[: self.n_trained]).mean()
        )

    def _search_start(self, errors: Array) -> Array:
        """The view of the best person. Averaging views as in equation 2 can land between modes."""
        return errors.min(axis=0).argmin(axis=0)

    def _linear_start(self, products: Array) -> Array:
        """Equation 2."""
        points = self._linear_part(self.model.own_grams[:, :, 0, :, 0], products[:, :, 0]).mT
        distances = self._project(points.reshape(-1, points.shape[2]))[1].reshape(len(points), -1)
        variance = self.mapping.centers.var(axis=0).sum()
        weights = softmax(self._log_likelihood(distances, variance), axis=0)
        return self._project(np.einsum("kn,kne->ne", weights, points))[0]

    def _linear_step(self, products: Array, posteriors: Array, steps: Array) -> Array:
        terms = self.model.terms(products, steps, posteriors.argmax(axis=1))
        grams, sides = self.model.mixed(products, posteriors, terms)
        return self._project(self._linear_part(grams, sides[:, :, None])[:, :, 0])[0]

    def _linear_part(self, grams: Array, products: Array) -> Array:
        """The last entries of ``pinv(B) y``, where ``B = Y solution'`` has dependent columns."""
        reader = np.linalg.pinv(self.mapping.solution.T)[-self.curve.shape[1] :]
        return reader @ ridge_inverse(grams, 0) @ products

    def _project(self, points: Array) -> tuple[Array, Array]:
        """The nearest step of the curve, and the squared distance from it."""
        distances = cdist(points, self.curve, "sqeuclidean")
        return distances.argmin(axis=1), distances.min(axis=1)

    def _offsets(self, errors: Array, steps: Array) -> Array:
        """Where between the steps a parabola through the best person's errors is lowest."""
        around = np.take_along_axis(errors, (steps[:, None] + [-1, 0, 1]) % len(self.curve), axis=1)
        before, here, after = around.T
        offsets = divide(before - after, 2 * np.maximum(before + after - 2 * here, 0)).clip(
            -0.5, 0.5
        )
        if self.closed:
            return offsets
        # A blend of two views is blurred, which suits a probe that is like neither. So next to
        # an end, a blend must fit clearly better than the end itself.
        ends = np.where(2 * steps < len(self.curve), 0, len(self.curve) - 1)
        near = 2 * np.abs(steps - ends) < STEPS_BETWEEN_VIEWS
        no_better = errors[np.arange(len(steps)), ends] <= (1 + END_MARGIN) * here
        return np.where((steps == ends) | (near & no_better), ends - steps, offsets)
