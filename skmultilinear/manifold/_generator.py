"""The generative model of equation 1, evaluated through inner products."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import Array, Block, batches, check_output, check_size, remembered
from skmultilinear._linalg import Span, divide, outer_rows, ridge_inverse

# The ridge on the further factors' coefficients, in mean eigenvalues.
CONDITION_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class ImageGenerator:
    """Each person's image at any view, as a weighted sum of their images at the trained views.

    `images` has shape (people, views, terms, features). Term 0 is the mean over the further
    factors and has coefficient 1; the others are their linear mode. `weights` holds the trained
    views' weights at each step of a fine grid along the manifold.

    Probes come as `products` with the images, of shape (people, views, terms, n). Errors leave
    out the probe's own squared norm.
    """

    span: Span  # the images, one to a row
    shape: tuple[int, ...]  # people, views, terms
    weights: Array  # (steps, views)
    own_grams: Array  # (people, views, terms, views, terms): between each person's images
    grams: Array  # (people, steps, terms, terms): between their terms at each step
    inverses: Array | None  # of those, without term 0

    @classmethod
    def of(cls, images: Array, mean: Array, weights: Array) -> Self:
        """Take the products that all probes share."""
        n_people, n_views, n_terms = shape = images.shape[:3]
        size = n_people * (len(weights) + n_views**2) * n_terms**2
        check_size(size, "The view search", "Lower n_components, or use fewer levels.")
        weights, own = weights.astype(images.dtype), images.reshape(n_people, n_views * n_terms, -1)
        own_grams = (own @ own.mT).reshape(n_people, n_views, n_terms, n_views, n_terms)
        halves = (np.tensordot(weights, gram, 1) for gram in own_grams)
        grams = np.array([np.einsum("tiuj,tu->tij", half, weights) for half in halves])
        inverses = ridge_inverse(grams[:, :, 1:, 1:], CONDITION_RIDGE) if n_terms > 1 else None
        span = Span(own.reshape(-1, len(mean)), mean)
        return cls(span, shape, weights, own_grams, grams, inverses)

    @property
    def images(self) -> Array:
        """Of shape (people, views, terms, features), less the mean."""
        return self.span.vectors.reshape(*self.shape, -1)

    def synthesize(self, people: Array, weights: Array, terms: Array) -> Array:
        """Equation 1: ``Z x_2 p_k x_3 psi(x)`` is ``psi(x) @ solution @ images[k]``.

        The `weights`, of shape (n, views), are ``psi(x) @ solution``, and ``images[k]`` is person
        k's part of the core, taken at the trained views.
        """
        check_output((len(people), self.span.n_features), self.span.vectors)
        samples = np.empty((len(people), self.span.n_features), self.span.dtype)
        for person in np.unique(people):
            rows, images = people == person, self.images[person].reshape(-1, samples.shape[1])
            samples[rows] = outer_rows([weights[rows], terms[rows]]) @ images + self.span.mean
        return samples

    @property
    def mixing_values(self) -> int:
        """About how many numbers each probe takes in the steps that mix people."""
        n_people, size = self.shape[0], self.shape[1] * self.shape[2]
        built = (2 * n_people + size) * self.span.n_features if self.span.overcomplete else 0
        return 4 * (n_people**2 + size**2) + built

    def errors(self, products: Array) -> Array:
        """``|y - Z x p_k x psi(x)|^2`` for each person and step, of shape (people, steps, n)."""
        n_people, n_views, n_terms = self.shape
        errors = np.empty((n_people, len(self.weights), products.shape[3]), products.dtype)
        for people in batches(n_people, 4 * n_terms * errors[0].nbytes, Block.THIN):
            own, grams = products[people], self.grams[people]
            along = (-2 * self.weights) @ own.reshape(len(own), n_views, -1)
            along = along.reshape(len(own), len(self.weights), n_terms, -1)
            np.add(along[:, :, 0], grams[:, :, 0, 0, None], out=errors[people])
            if self.inverses is not None:
                unexplained = along[:, :, 1:]
                unexplained += 2 * grams[:, :, 1:, 0, None]
                explained = (self.inverses[people] / 4) @ unexplained
                errors[people] -= np.einsum("ktjn,ktjn->ktn", explained, unexplained)
        return errors

    def errors_under(self, products: Array, terms: Array, allowed: Array) -> Array:
        """The same errors, if each probe must have one of its `allowed` rows of `terms`."""
        shape = self.shape[0], len(self.weights), products.shape[3]
        errors = np.full(shape, np.inf, products.dtype)
        for term, probes in zip(terms.astype(products.dtype), allowed.T, strict=True):
            along = self.weights @ (term @ products[..., probes])
            own = (self.grams @ term @ term)[:, :, None] - 2 * along
            errors[..., probes] = np.minimum(errors[..., probes], own)
        return errors

    def terms(self, products: Array, steps: Array, people: Array) -> Array:
        """The coefficients of the terms, of shape (n, terms), for one person and step a probe."""
        terms = np.ones((len(steps), self.shape[2]), products.dtype)
        if self.inverses is not None:
            unexplained = (
                self._sides(products, steps, people)[:, 1:] - self.grams[people, steps, 1:, 0]
            )
            terms[:, 1:] = (self.inverses[people, steps] @ unexplained[:, :, None])[:, :, 0]
        return terms

    def nearest_terms(
        self, products: Array, steps: Array, people: Array, terms: Array, allowed: Array
    ) -> Array:
        """Which allowed row of `terms` leaves the least error, for one person and step a probe."""
        energies = np.einsum("nic,ci->nc", self.grams[people, steps] @ terms.T, terms)
        errors = energies - 2 * self._sides(products, steps, people) @ terms.T
        return np.where(allowed, errors, np.inf).argmin(axis=1)

    def identities(self, products: Array, steps: Array, terms: Array, signatures: Array) -> Array:
        """Solve equation 1 for the identity coefficients, of shape (n, rank)."""
        conditions = outer_rows([self.weights[steps], terms])
        n_people, size = self.shape[0], conditions.shape[1]
        distinct, which = np.unique(conditions, axis=0, return_inverse=True)
        if self.span.overcomplete:
            slices = distinct @ self.span.vectors.reshape(n_people, size, -1)
            slices = signatures.T @ slices.swapaxes(0, 1)
            grams = slices @ slices.mT
        else:
            grams = outer_rows([distinct, distinct]) @ self._pairs().T
            grams = signatures.T @ grams.reshape(-1, n_people, n_people) @ signatures
        # A slight ridge stands in for the pseudo-inverse, at a tenth of its cost.
        scale = np.trace(grams, axis1=1, axis2=2)[:, None, None]
        floor = 100 * np.finfo(grams.dtype).eps if grams.dtype == np.float32 else 1e-10
        ridge = floor * np.eye(grams.shape[1]) / grams.shape[1]
        grams = divide(grams, scale) + ridge
        sides = (
            np.einsum("kcn,nc->nk", products.reshape(n_people, size, -1), conditions) @ signatures
        )
        found = np.empty_like(sides)
        for index, gram in enumerate(grams):
            own = which.ravel() == index
            found[own] = divide(np.linalg.solve(gram, sides[own].T).T, scale[index])
        return found

    def mixed(self, products: Array, posteriors: Array, terms: Array) -> tuple[Array, Array]:
        """For a mixture of people: its views' Gram matrices, and their products with the probe."""
        n_people, n_views, n_terms = self.shape
        if self.span.overcomplete:
            images = posteriors @ self.span.vectors.reshape(n_people, -1)
            images = images.reshape(len(images), n_views * n_terms, -1)
            grams = images @ images.mT
        else:
            grams = outer_rows([posteriors, posteriors]) @ self._pairs()
        grams = grams.reshape(-1, n_views, n_terms, n_views, n_terms)
        return (
            np.einsum("nviuj,ni,nj->nvu", grams, terms, terms),
            np.einsum("kvjn,nk,nj->nv", products, posteriors, terms),
        )

    def _sides(self, products: Array, steps: Array, people: Array) -> Array:
        return (self.weights[steps, None] @ products[people, :, :, np.arange(len(steps))])[:, 0]

    @remembered
    def _pairs(self) -> Array:
        """The products between all images, with one row for each pair of people.

        This is only for a span that is not overcomplete, where it is smaller than the images.
        """
        vectors, n_people = self.span.vectors, self.shape[0]
        gram = (vectors @ vectors.T).reshape(n_people, -1, n_people, len(vectors) // n_people)
        return gram.swapaxes(1, 2).reshape(n_people**2, -1)
