"""Estimating identity and view in turn (section 2.3).

A view is a *step* along a fine curve through the manifold. Probes come as their `products` with
everyone's images, of shape (people, views, terms, n). `errors` are their squared distances from
each person's image at each step, less their own squared norm, of shape (people, steps, n).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from skmultilinear._backend import Array, iterate
from skmultilinear._linalg import divide, parabola_offsets, ridge_inverse, softmax, squared_norms
from skmultilinear.manifold._generator import ImageGenerator
from skmultilinear.manifold._rbf import RBFMapping

STEPS_BETWEEN_VIEWS = 8
END_MARGIN = 0.1  # how much better than an end of the curve a view next to it must fit


class Estimate(NamedTuple):
    """For each probe: every person's log-likelihood, and the view as a step along the curve."""

    scores: Array
    steps: Array
    offsets: Array  # from the step, in steps


class Held(NamedTuple):
    """What is known of some probes, and so is not estimated."""

    steps: Array  # -1 where the view is free
    allowed: Array  # (n, n_conditions): the conditions that the further factors may be in
    terms: Array  # (n_conditions, n_terms)

    @property
    def constrained(self) -> Array:
        """The probes with a further factor that is known."""
        return np.flatnonzero(~self.allowed.all(axis=1))

    def select(self, probes: Array | slice) -> "Held":
        """For some of the probes."""
        return Held(self.steps[probes], self.allowed[probes], self.terms)

    def views(self, estimated: Array) -> Array:
        """The known steps, and the estimates where there are none."""
        return np.where(self.steps < 0, estimated, self.steps)


@dataclass(frozen=True, eq=False)
class Inference:
    """The EM-like iteration. `curve` holds the manifold's point at each step.

    The first `n_trained` people make the core tensor, and any others have been enrolled.
    """

    generator: ImageGenerator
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

    def run(self, products: Array, norms: Array, held: Held) -> Estimate:
        """Start from a view, then alternate for each probe until its own view stays put."""
        errors, probes = self.generator.errors(products), np.arange(len(norms))
        if len(some := held.constrained):
            errors[..., some] = self.generator.errors_under(
                products[..., some], held.terms, held.allowed[some]
            )
        steps = held.views(self._first_view(products, errors))
        scores = self._identity(products, errors, probes, steps, held)

        def alternate(data: list[Array], state: list[Array]) -> tuple[list[Array], Array]:
            [some], (scores, steps) = data, state
            posteriors = softmax(scores, axis=1)  # equation 5; equation 6 takes the largest
            moved = self._view(products, errors, some, posteriors, steps, held)
            moved = held.select(some).views(moved)
            if (changed := moved != steps).any():
                scores[changed] = self._identity(
                    products, errors, some[changed], moved[changed], held
                )
            return [scores, moved], ~changed

        scores, steps = iterate(alternate, [probes], [scores, steps], self.max_iter - 1)
        if self.domain == "image":
            scores += self._log_gaussian(norms, self.variance)[:, None]
        own = errors[scores.argmax(axis=1), :, probes] + norms[:, None]
        return Estimate(scores, steps, self._offsets(own, steps) * (held.steps < 0))

    def _first_view(self, products: Array, errors: Array) -> Array:
        """Initialization: each person's own estimate of the view, weighted by equation 2."""
        if self.solver == "search":  # the best person's alone: an average can land between modes
            return errors.min(axis=0).argmin(axis=0)
        grams = self.generator.own_grams[:, :, 0, :, 0]
        x = self._linear_part(grams, products[:, :, 0]).mT  # (people, n, e)
        off_curve = self._nearest(x.reshape(-1, x.shape[2]))[1].reshape(len(x), -1)
        variance = self.mapping.centers.var(axis=0).sum()
        p = softmax(self._log_gaussian(off_curve, variance), axis=0)  # equation 2: (people, n)
        return self._nearest(np.einsum("kn,kne->ne", p, x))[0]

    def _identity(
        self, products: Array, errors: Array, probes: Array, steps: Array, held: Held
    ) -> Array:
        """Identity estimation: the log-likelihoods of some probes at their views, (n, people)."""
        errors = errors[:, steps, probes].T
        if self.domain == "image":
            return self._log_gaussian(errors, self.variance)  # equation 4
        products, is_trained = _select(probes, products), np.arange(len(errors.T)) < self.n_trained
        terms = self._terms(products, steps, errors.argmin(axis=1), held.select(probes))
        p = self.generator.identities(products, steps, terms, self.signatures * is_trained[:, None])
        distances = cdist(p, self.signatures, "sqeuclidean")  # equation 3
        return self._log_gaussian(distances, squared_norms(self.signatures[is_trained]).mean())

    def _view(
        self,
        products: Array,
        errors: Array,
        probes: Array,
        posteriors: Array,
        steps: Array,
        held: Held,
    ) -> Array:
        """View estimation: the steps that suit some probes' mixtures of people, (n, people)."""
        if self.solver == "search":  # the least expected error
            return np.einsum("ktn,kn->tn", _select(probes, errors), posteriors.T.copy()).argmin(
                axis=0
            )
        products = _select(probes, products)
        terms = self._terms(products, steps, posteriors.argmax(axis=1), held.select(probes))
        grams, sides = self.generator.mixed(products, posteriors, terms)
        return self._nearest(self._linear_part(grams, sides[:, :, None])[:, :, 0])[0]

    def _terms(self, products: Array, steps: Array, people: Array, held: Held) -> Array:
        """The further factors' coefficients: fitted, or those of the best allowed condition."""
        terms = self.generator.terms(products, steps, people)
        if len(some := held.constrained):
            best = self.generator.nearest_terms(products, steps, people, held.terms, held.allowed)
            terms[some] = held.terms[best[some]]
        return terms

    def _log_gaussian(self, squared_distances: Array, variance: float) -> Array:
        """The exponent of equations 2 and 4, with sigma relative to the root of a variance."""
        exponents = divide(squared_distances, -2 * self.sigma**2 * variance)
        return exponents.astype(self.generator.span.dtype)

    def _linear_part(self, grams: Array, products: Array) -> Array:
        """Solve equation 1 for psi, and keep its last entries, which are the point x itself.

        That is ``pinv(B) y``, from the Gram matrices of the images Y and their products with y.
        ``B = Y solution'`` has dependent columns, so its pseudo-inverse is that of each factor.
        """
        rows_of_x = np.linalg.pinv(self.mapping.solution.T)[-self.curve.shape[1] :]
        return rows_of_x @ ridge_inverse(grams, 0) @ products

    def _nearest(self, points: Array) -> tuple[Array, Array]:
        """The paper's V(x): the nearest step of the curve. Also the squared distance from it."""
        distances = cdist(points, self.curve, "sqeuclidean")
        return distances.argmin(axis=1), distances.min(axis=1)

    def _offsets(self, errors: Array, steps: Array) -> Array:
        """Where between the steps a parabola through the best person's errors is lowest."""
        around = np.take_along_axis(errors, (steps[:, None] + [-1, 0, 1]) % len(self.curve), axis=1)
        before, here, after = around.T
        offsets = parabola_offsets(before, here, after)
        if self.closed:
            return offsets
        # A blend of two views is blurred, which suits a probe that is like neither. So next to
        # an end, a blend must fit clearly better than the end itself.
        ends = np.where(2 * steps < len(self.curve), 0, len(self.curve) - 1)
        near = 2 * np.abs(steps - ends) < STEPS_BETWEEN_VIEWS
        no_better = errors[np.arange(len(steps)), ends] <= (1 + END_MARGIN) * here
        return np.where((steps == ends) | (near & no_better), ends - steps, offsets)


def _select(probes: Array, values: Array) -> Array:
    """The values of some probes, along the last axis. All of them need no copy."""
    return values if len(probes) == values.shape[-1] else values[..., probes]
