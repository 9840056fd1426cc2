"""The model of the nonlinear tensor decomposition: from probes to people and views, and back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, Block, map_blocks, row_slices
from skmultilinear._core import Gallery, Model, Record, Samples, recorded, trained_who_stay
from skmultilinear._labels import FactorDict, allowed_cells, present
from skmultilinear._linalg import sample_mean
from skmultilinear.manifold._axis import ViewAxis
from skmultilinear.manifold._cells import ViewModes
from skmultilinear.manifold._enrolment import newcomers
from skmultilinear.manifold._generator import ImageGenerator
from skmultilinear.manifold._inference import STEPS_BETWEEN_VIEWS, Estimate, Held, Inference
from skmultilinear.manifold._learning import identity_signatures
from skmultilinear.manifold._manifolds import ViewManifold


@dataclass(frozen=True, eq=False)
class ManifoldModel(Model):
    """A manifold, and the inference on it: for everyone, and for the `trained` people alone."""

    modes: ViewModes
    axis: ViewAxis
    manifold: ViewManifold
    views: Array  # the position of each step of the curve
    terms: Array  # (n_conditions, n_terms)
    trained: Inference
    inference: Inference

    def scores(self, X: Array, known: Array | None = None) -> Array:
        """Each person's log-likelihood at the estimated view."""
        return _infer(
            self.inference, X, self._held(X, known), lambda _, estimate, __: estimate.scores
        )

    def estimate(self, X: Array, known: Array | None = None) -> Array:
        """As in any model, except that the view is a position along the axis and not a code."""

        def columns(products: Array, estimate: Estimate, held: Held) -> Array:
            people, generator = estimate.scores.argmax(axis=1), self.inference.generator
            conditions = generator.nearest_terms(
                products, estimate.steps, people, self.terms, held.allowed
            )
            return self.modes.estimates(people, self._positions(estimate), conditions)

        return _infer(self.inference, X, self._held(X, known), columns)

    def labels(self, estimates: Array) -> FactorDict:
        """With the views as numbers, if they were given so."""
        if (view := self.modes.view) is None:
            return super().labels(estimates)
        labels = super().labels(np.where(np.arange(estimates.shape[1]) == view, 0, estimates))
        labels[self.axis.name] = self.axis.label(estimates[:, view])
        return labels

    def coefficients(self, X: Array) -> Array:
        """The identity coefficients, then any view. Enrolment changes neither."""
        generator, signatures = self.trained.generator, self.trained.signatures

        def columns(products: Array, estimate: Estimate, _: Held) -> Array:
            terms = generator.terms(products, estimate.steps, estimate.scores.argmax(axis=1))
            found = generator.identities(products, estimate.steps, terms, signatures)
            views = [] if self.modes.view is None else [self._positions(estimate)]
            return np.column_stack([found, *views]).astype(found.dtype)

        return _infer(self.trained, X, self._held(X, None), columns, mixes=True)

    def synthesize(self, table: Any) -> Array:
        """Flat samples for a table of labels."""
        columns, (view, further, sizes) = self.grid.read_table(table), self.modes
        people = self.gallery.first_entries(columns[0])
        codes = (self.grid.locate(mode, columns[mode]) for mode in further)
        terms = self.terms[np.ravel_multi_index((0 * people, *codes), (1, *sizes))]
        views = np.zeros(len(people)) if view is None else self.axis.read(columns[view])
        weights = self.inference.mapping.weights(self.manifold.embed(views))
        return self.inference.generator.synthesize(people, weights, terms)

    def enrolled(self, X: Array, y: pd.Series, factors: pd.DataFrame) -> Self:
        """The model in which each label in y has predicted images at the trained views."""
        sample_mean(X)  # which refuses NaN
        known = self.known(factors)
        known = np.c_[self.modes.views(known), self.modes.others(known)]
        return self._with_newcomers(*self.gallery.with_samples(y, Samples(X, known)))

    def forgotten(self, labels: pd.Index) -> Self:
        """Without a trained person, the core and the mean are those of the others."""
        gallery, old = self.gallery.without(labels), self.trained
        if (n_trained := len(trained_who_stay(self.grid, labels))) == old.n_trained:
            return self._with_gallery(gallery)
        images = gallery.templates["images"][:n_trained].copy()
        shift = images[:, :, 0].mean(axis=(0, 1))  # term 0 is the one with a coefficient of 1
        images[:, :, 0] -= shift
        rank = min(old.signatures.shape[1], n_trained)
        signatures = identity_signatures(images, old.mapping, rank)
        generator = ImageGenerator.of(
            images, old.generator.span.mean + shift, old.generator.weights
        )
        trained = replace(old, generator=generator, signatures=signatures, n_trained=n_trained)
        gallery = replace(gallery, templates={"images": images, "signatures": signatures})
        model = replace(self, grid=self.grid.without_targets(labels), trained=trained)
        if len(enrolled := np.arange(n_trained, len(gallery.owners))):
            return model._with_newcomers(gallery, enrolled)
        return model._with_gallery(gallery)

    def record(self, sample_shape: tuple[int, ...]) -> Record:
        """A level of the view is a step along the curve."""
        (view, further, _), levels = self.modes, [self.gallery.levels, *self.grid.levels[1:]]
        if view is not None:
            levels[view] = pd.Index(self.axis.label(self.views))
        columns = np.argsort([view or 0, *further])[view is None :]
        batches = recorded(self.gallery, lambda known: known[:, columns], len(levels))
        return Record(self.grid.by_name(levels), {"sample": sample_shape}, batches)

    def values_per_probe(self, n_features: int) -> int:
        """The products with everyone's images."""
        return 2 * self.inference.generator.span.size

    def known(self, factors: pd.DataFrame) -> Array:
        """As in any model, except that the view's code is its step along the curve."""
        codes, axis = self.grid.known_codes(factors), self.axis
        if self.modes.view is not None:
            steps = codes[:, self.modes.view - 1]
            steps[:] = np.where(steps < 0, -1, STEPS_BETWEEN_VIEWS * axis.codes.argsort()[steps])
            if axis.numeric and axis.name in factors:
                rows, views = present(factors[axis.name])
                steps[rows] = axis.nearest(axis.read(views), self.views) if len(rows) else -1
        return codes

    def _with_newcomers(self, gallery: Gallery, entries: Array) -> Self:
        new = newcomers(gallery.samples_of(entries), self.trained, self.terms, self.modes.sizes)
        return self._with_gallery(gallery.with_templates(entries, new))

    def _with_gallery(self, gallery: Gallery) -> Self:
        inference, old, templates = self.trained, self.trained.generator, gallery.templates
        if len(gallery.owners) > inference.n_trained:
            generator = ImageGenerator.of(templates["images"], old.span.mean, old.weights)
            inference = replace(inference, generator=generator, signatures=templates["signatures"])
        return replace(self, gallery=gallery, inference=inference)

    def _held(self, X: Array, known: Array | None) -> Held:
        if known is None:
            return Held(np.full(len(X), -1), np.ones((len(X), len(self.terms)), bool), self.terms)
        allowed = allowed_cells(self.modes.others(known), self.modes.sizes)
        return Held(self.modes.views(known), allowed, self.terms)

    def _positions(self, estimate: Estimate) -> Array:
        views, along = self.axis.closed(self.views), estimate.steps + estimate.offsets
        return self.axis.confine(np.interp(along % len(self.views), np.arange(len(views)), views))


def _infer(
    inference: Inference,
    X: Array,
    held: Held,
    result: Callable[[Array, Estimate, Held], Array],
    *,
    mixes: bool = False,
) -> Array:
    """A result from the probes' products and estimates; it `mixes` if it solves for identity.

    After one large product, the iteration runs on blocks of probes that fit the cache.
    """
    generator = inference.generator
    all_products = generator.span.project(X)
    values, block = 2 * generator.shape[0] * len(inference.curve), Block.ITERATION
    if mixes or (inference.domain, inference.solver) != ("image", "search"):
        values, block = values + generator.mixing_values, Block.LARGE

    def run(rows: slice) -> Array:
        products = np.ascontiguousarray(all_products[rows].T).reshape(*generator.shape, -1)
        norms, own = generator.span.distances(X[rows]), held.select(rows)
        return result(products, inference.run(products, norms, own), own)

    return np.concatenate(list(map_blocks(run, row_slices(all_products, values, block))))
