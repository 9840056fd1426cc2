"""Matching a whole sample to the span of a person's samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    floored,
    identity,
    namespace,
    to_host,
)
from skmultilinear._linalg import divide, squared_norms
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._embedding import Embedding

GAMMA = 0.5  # a kernel of 1/e at the mean squared distance between two samples
RIDGE = 0.1  # a fifth as much moves accuracy by under a point
N_POOLED = 8  # samples, in a glance or a sketch; three lose half a point on faces


@dataclass(frozen=True)
class LinearSubspaces(Scorer):
    """Scores minus the log of a probe's ridge residual on the person's slice of the data tensor.

    With k the probe's inner products with the samples, and K those of the samples with each other,
    the residual is ``1 - k' (K + ridge / weights)^-1 k``.
    """

    embedding: Embedding  # of directions
    pools: bool = field(default=False, kw_only=True)  # whether a template holds only a few means

    fields = "samples", "inverses"
    keeps_samples = True
    max_samples = 160

    @property
    def values_per_sample(self) -> int:
        return sum(self.embedding.matrix.shape) + 4 * self.max_samples

    def for_glance(self) -> Self:
        return replace(self, pools=True)

    def for_crowd(self, samples: Array, weights: Array) -> Self:
        features = namespace(samples).reshape(samples, (-1, samples.shape[2]))
        return replace(self.for_glance(), embedding=self.embedding.shortened(features))

    def embed(self, features: Array) -> Array:
        return self.embedding(features)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp = namespace(samples)
        samples, weights = _pooled(samples, to_host(weights)) if self.pools else (samples, weights)
        vectors = self.embed(xp.reshape(samples, (-1, samples.shape[2])))
        vectors = xp.reshape(vectors, (*weights.shape, -1))
        stored = self._stored(vectors)
        roots = weights[:, :, None] ** 0.5 * weights[:, None, :] ** 0.5
        gram = roots * self._kernel(stored @ self._probes(vectors).mT)
        inverse = xp.linalg.inv(gram + RIDGE * identity(weights.shape[1], gram))
        return stored, roots * inverse

    def describe(self, features: Array) -> Array:
        return self._probes(self.embed(features))

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        xp, (stored, inverses) = namespace(probes), templates
        (n_people, count, size), n, explained = stored.shape, probes.shape[0], []
        for people in batches(n_people, 16 * count * n, Block.ELEMENTWISE, on=probes):
            kernel = self._kernel(xp.reshape(stored[people, ...], (-1, size)) @ probes.T)
            kernel = xp.reshape(kernel, (-1, count, n))
            kernel *= inverses[people, ...] @ kernel
            explained.append(xp.sum(kernel, axis=1))
        return -xp.log(floored(1 - xp.concat(explained).T, 1e-6))

    # The samples' and the probes' sides of one matrix product, and the kernel as a function of it.

    def _stored(self, vectors: Array) -> Array:
        return vectors

    def _probes(self, vectors: Array) -> Array:
        return vectors

    def _kernel(self, products: Array) -> Array:
        return products


@dataclass(frozen=True)
class KernelSubspaces(LinearSubspaces):
    """The same under a Gaussian kernel, which blends neighbouring conditions and no others."""

    def _stored(self, vectors: Array) -> Array:
        return kernel_exponents(vectors)

    def _probes(self, vectors: Array) -> Array:
        return lifted(vectors)

    def _kernel(self, products: Array) -> Array:
        return namespace(products).exp(products)


def kernel_exponents(vectors: Array) -> Array:
    """Rows whose products with :func:`lifted` vectors are -GAMMA times the squared distances."""
    xp, squares = namespace(vectors), squared_norms(vectors)[..., None]
    return -GAMMA * xp.concat([-2 * vectors, squares, xp.ones_like(squares)], axis=-1)


def lifted(vectors: Array) -> Array:
    """Each vector, then one, then its squared length."""
    xp, squares = namespace(vectors), squared_norms(vectors)[..., None]
    return xp.concat([vectors, xp.ones_like(squares), squares], axis=-1)


def _pooled(samples: Array, weights: Array) -> tuple[Array, Array]:
    """Each person's samples as the means of a few runs, in which neighbours look alike."""
    is_used = weights > 0
    runs = (is_used.cumsum(axis=1) - 1) * N_POOLED // is_used.sum(axis=1, keepdims=True)
    shares = weights[:, None, :] * (runs[:, None, :] == np.arange(N_POOLED)[:, None])
    totals = shares.sum(axis=2)
    means = cast_like(divide(shares, totals[:, :, None]), samples) @ samples
    return means, cast_like(totals, samples)
