"""Predicting how a newcomer looks under other conditions, from the people who were trained.

The papers fit one signature to the newcomer's images, and build all others from it. That keeps only
what a mixture of trained people can show. Here the rest is carried over too, as far as doing so
predicts the trained people when each is left out in turn.

A *condition* is a row of weights on the second axis of the model's core.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, take, to_host
from skmultilinear._linalg import (
    Groups,
    divide,
    evenly_spaced,
    ridge_inverse,
    soft_bands,
    squared_distances,
    squared_norms,
)
from skmultilinear._tensor._cells import drawn_features

# These bound the cost: the people to learn from, the features to learn on, and the samples from
# which each image is carried over.
MAX_DONORS, MAX_FEATURES, MAX_SOURCES = 64, 2048, 3
N_BANDS = 8  # each has its own mixture, which lowers the error by up to 5%
CONTEXT = 0.02  # the weight of the whole sample in each band's mixture, which steadies blank bands
RIDGE = 0.3  # of the mixture, in mean eigenvalues; the learnt weights make up for a poor choice
NEGLIGIBLE = 1e-3  # a share of the energy: a thirtieth of the amplitude


@dataclass(frozen=True)
class Donors:
    """Trained people. Under condition c, donor j is ``mean + c @ (signatures[j] @ core)``."""

    signatures: Array  # (n_donors, rank)
    core: Array  # (rank, n_weights, n_features), on the samples' device
    mean: Array
    features: Array  # a fixed draw, on which all is learnt
    drawn: Array  # (n_weights, n_donors, n_drawn): the donors on those features, less the mean

    @classmethod
    def of(cls, signatures: Array, core: Array, mean: Array) -> Self:
        """From all the trained signatures, and the rest of the model."""
        signatures = signatures[evenly_spaced(len(signatures), MAX_DONORS)].astype(float)
        features = drawn_features(core.shape[2], MAX_FEATURES)
        drawn = signatures @ to_host(take(core, features, axis=2)).swapaxes(0, 1)
        return cls(signatures, core, to_host(mean).astype(float), features, drawn)

    def likeliest(self, samples: Array, conditions: Array, allowed: Array) -> Array:
        """For each sample, the condition under which the donors' images explain most of it.

        It is one of those `allowed`, a mask of shape (n_samples, n_conditions).
        """
        explained, samples = np.where(allowed, 0, -np.inf), samples[:, self.features]
        for index in np.flatnonzero(allowed[allowed.sum(axis=1) > 1].any(axis=0)):
            images = self._under(conditions[index])
            products, inverse = samples @ images.T, ridge_inverse(images @ images.T, NEGLIGIBLE)
            explained[:, index] += np.sum(products @ inverse * products, axis=1)
        return explained.argmax(axis=1)

    def predict(self, samples: Array, seen: Array, wanted: Array) -> Array:
        """One person under the `wanted` conditions, from samples under the conditions `seen`."""
        seen, cells = np.unique(seen, axis=0, return_inverse=True)
        samples = Groups(cells.ravel()).means(samples.astype(float))
        # Stretches of a flat image are horizontal bands.
        bands, n_donors = soft_bands(len(self.mean), N_BANDS), len(self.signatures)
        grams = self._grams(samples, seen, bands[:, self.features])
        mixtures = np.array([_mixtures(gram) for gram in grams])
        fit, doubt = self._least_squares(samples, seen)

        average, fitted, *by_band = self._slices(
            [np.ones(n_donors) / n_donors, fit, *mixtures[:, -1]]
        )
        mixed = np.einsum("bf,bwf->wf", bands, by_band)
        distances = squared_distances(*(own @ average for own in (wanted, seen)))
        predicted = wanted @ fitted + self.mean
        left_out = partial(self._left_out, mixtures[:, :-1], bands[:, self.features])
        at_source = lru_cache(4 * MAX_SOURCES)(lambda index: left_out(seen[index]))
        for row, nearest in enumerate(np.argsort(distances, kind="stable")[:, :MAX_SOURCES]):
            both = np.vstack([wanted[row], seen[nearest]])
            averages, mixes = both @ average + self.mean, both @ mixed + self.mean
            weights = _weights(*np.stack([left_out(wanted[row]), *map(at_source, nearest)], axis=1))
            carried = averages[0] + weights @ _terms(averages, mixes, samples[nearest])
            predicted[row] += doubt * (carried - predicted[row])
        return predicted

    def _under(self, condition: Array) -> Array:
        """The donors' drawn features under a condition."""
        return np.tensordot(condition, self.drawn, 1) + self.mean[self.features]

    def _slices(self, mixtures: list[Array]) -> Array:
        """Mixtures of the donors, of shape (n_mixtures, n_weights, n_features), less the mean."""
        flat = namespace(self.core).reshape(self.core, (self.core.shape[0], -1))
        slices = cast_like(np.array(mixtures) @ self.signatures, flat) @ flat
        return to_host(slices).reshape(len(mixtures), *self.core.shape[1:])

    def _grams(self, samples: Array, seen: Array, bands: Array) -> Array:
        """For each band, the inner products of the donors and then the newcomer, where seen."""
        grams = np.zeros((len(bands), *(len(self.signatures) + 1,) * 2))
        for sample, condition in zip(samples[:, self.features], seen, strict=True):
            images = np.vstack([self._under(condition), sample])
            images -= images[:-1].mean(axis=0)
            grams += (images * (bands[:, None] + CONTEXT)) @ images.T
        return grams

    def _least_squares(self, samples: Array, seen: Array) -> tuple[Array, float]:
        """The papers' own mixture, and how far to doubt it: fully, unless it leaves nothing out."""
        samples, n_donors = (samples - self.mean)[:, self.features], len(self.signatures)
        gram, products = np.zeros((n_donors, n_donors)), np.zeros(n_donors)
        for sample, condition in zip(samples, seen, strict=True):
            images = np.tensordot(condition, self.drawn, 1)
            gram, products = gram + images @ images.T, products + images @ sample
        fit = ridge_inverse(gram, 0) @ products
        if samples.size <= 2 * np.linalg.matrix_rank(gram, hermitian=True):  # it could fit anyone
            return fit, 1
        left = np.sum(samples**2) - fit @ products
        own = np.sum(samples**2) - 2 * products.mean() + gram.mean()  # about the average donor
        return fit, float(np.clip(divide(left, NEGLIGIBLE * float(own)), 0, 1))

    def _left_out(self, mixtures: Array, bands: Array, condition: Array) -> Array:
        """Under one condition: each donor, the average of the others, and their mixture."""
        images = self._under(condition)
        averages = divide(images.sum(axis=0) - images, len(images) - 1)
        return np.array([images, averages, np.einsum("bf,bjf->jf", bands, mixtures @ images)])


def _weights(images: Array, averages: Array, mixes: Array) -> Array:
    """The weights of the `_terms` that best predict each donor from the others.

    Each array has the shape (1 + n_sources, n_donors, n_features).
    """
    terms = _terms(averages, mixes, images[1:]).reshape(-1, images[0].size)
    if images.shape[1] == 1:  # nobody to leave out: carry the nearest difference over as it is
        return np.eye(len(terms))[1]
    # Some terms may repeat others, and then share their weight.
    return ridge_inverse(terms @ terms.T, 1e-6) @ (terms @ (images[0] - averages[0]).ravel())


def _terms(averages: Array, mixes: Array, samples: Array) -> Array:
    """Guesses at how a person differs from the average under the wanted condition.

    That is row 0 of the `averages` and of the person's `mixes`; the `samples` go with the rest.
    The guesses are the mixture's difference there, and then each sample's and its mixture's own
    difference, both as it is and scaled as in a ratio image.
    """
    wanted, sources = averages[0], averages[1:]
    floor = NEGLIGIBLE * squared_norms(sources)[..., None] / sources.shape[-1]
    ratios = divide(wanted * sources, sources**2 + floor)
    own, mixed = samples - sources, mixes[1:] - sources
    return np.concatenate([mixes[:1] - wanted, own, mixed, ratios * own, ratios * mixed])


def _mixtures(gram: Array) -> Array:
    """Weights on the donors that add up to one: for each donor, left out, then for the newcomer."""
    donors, n = gram[:-1, :-1], len(gram) - 1
    centering = np.eye(n) - 1 / n
    inverse = centering @ ridge_inverse(donors, RIDGE) @ centering
    left_out = np.eye(n) - divide(inverse, np.diag(inverse)[:, None])
    return np.vstack([left_out, 1 / n + gram[-1, :-1] @ inverse])
