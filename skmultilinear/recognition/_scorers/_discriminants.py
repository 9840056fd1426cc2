"""Matching a whole sample to a person's mean, in a space that sets people apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import Array, namespace, take, to_host
from skmultilinear._linalg import evenly_spaced, renumbered, thinned, unit
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._embedding import Embedding, Spread, whitener
from skmultilinear.recognition._scorers._subspaces import RIDGE, kernel_exponents, lifted

# These bound the cost of learning and of matching.
MAX_LANDMARKS, MAX_SAMPLES = 500, 4000
KEY_SHRINKAGE = 1.0  # in mean variances; the embedding has whitened much already


@dataclass(frozen=True)
class LinearDiscriminant(Scorer):
    """Scores the cosine with the person's mean, after LDA's whitening."""

    embedding: Embedding  # of directions

    fields = ("means",)
    max_samples = MAX_SAMPLES

    @property
    def values_per_sample(self) -> int:
        return 2 * self.embedding.matrix.shape[0]

    def embed(self, features: Array) -> Array:
        return self.embedding(features)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        return (self.embed(_means(samples, weights)),)

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        return probes @ templates[0].T


@dataclass(frozen=True)
class Key(LinearDiscriminant):
    """Another scorer's embedding, whitened for matching to means. It only makes shortlists."""

    whitening: Embedding

    @classmethod
    def learn(cls, embedding: Embedding, features: Array, owners: Array) -> Self:
        """Learn how people vary about their means, over all conditions."""
        spread = Spread.of(embedding(features), owners)
        return cls(embedding, spread.embedding(whitener(spread.within, KEY_SHRINKAGE)))

    def embed(self, features: Array) -> Array:
        xp, vectors = namespace(features), self.whitening(self.embedding(features))
        # One more coordinate of the usual size, so that in few dimensions the length still counts.
        constant = xp.ones_like(vectors[:, :1]) / vectors.shape[1] ** 0.5
        return unit(xp.concat([vectors, constant], axis=1))


@dataclass(frozen=True)
class KernelDiscriminant(Scorer):
    """Scores the cosine with the person's mean, after LDA on Gaussian kernels at some samples."""

    embedding: Embedding
    landmarks: Array
    discriminant: Embedding

    fields = ("means",)
    max_samples = MAX_SAMPLES

    @classmethod
    def learn(cls, embedding: Embedding, features: Array, owners: Array) -> Self:
        """Learn from equally many samples of each person, as far as they have them."""
        xp, n_people = namespace(features), int(owners.max()) + 1
        rows = thinned(owners, max(4, MAX_SAMPLES // n_people))
        rows = rows[np.isin(owners[rows], evenly_spaced(n_people, MAX_SAMPLES // 4))]
        vectors = embedding(take(features, rows))
        owners = renumbered(owners[rows])
        chosen = evenly_spaced(len(rows), MAX_LANDMARKS)
        landmarks = kernel_exponents(take(vectors, chosen))
        kernels = xp.exp(lifted(vectors) @ landmarks.T)
        spread, gram = Spread.of(kernels, owners), to_host(take(kernels, chosen))
        # The Gram matrix is the ridge of the kernel's own feature space.
        matrix = whitener(spread.within + RIDGE * gram / len(chosen), 1e-3)
        return cls(embedding, landmarks, spread.embedding(matrix))

    def confined(self, features: Array, owners: Array) -> Self:
        return self.learn(self.embedding, features, owners)

    @property
    def values_per_sample(self) -> int:
        return self.embedding.matrix.shape[0] + 3 * self.landmarks.shape[0]

    def embed(self, features: Array) -> Array:
        kernels = namespace(features).exp(lifted(self.embedding(features)) @ self.landmarks.T)
        return self.discriminant(kernels)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp = namespace(samples)
        vectors = self.embed(xp.reshape(samples, (-1, samples.shape[2])))
        return (unit(_means(xp.reshape(vectors, (*weights.shape, -1)), weights)),)

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        return unit(probes) @ templates[0].T


def _means(samples: Array, weights: Array) -> Array:
    shares = weights / namespace(weights).sum(weights, axis=1, keepdims=True)
    return (shares[:, None, :] @ samples)[:, 0, :]
