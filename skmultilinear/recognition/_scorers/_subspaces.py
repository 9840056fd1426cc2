"""Matching a whole sample to the span of a person's samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from skmultilinear._backend import Array, Block, batches, floored, identity, namespace
from skmultilinear._linalg import squared_norms
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._embedding import Embedding

GAMMA = 0.5  # a kernel of 1/e at the mean squared distance between two samples
RIDGE = 0.1  # a fifth as much moves accuracy by under a point


@dataclass(frozen=True)
class LinearSubspaces(Scorer):
    """Scores minus the log of a probe's ridge residual on the person's slice of the data tensor.

    With k the probe's inner products with the samples, and K those of the samples with each other,
    the residual is ``1 - k' (K + ridge / weights)^-1 k``.
    """

    embedding: Embedding  # of directions

    fields = "samples", "inverses"
    keeps_samples = True
    max_samples = 160

    @property
    def values_per_sample(self) -> int:
        return sum(self.embedding.matrix.shape) + 4 * self.max_samples

    def embed(self, features: Array) -> Array:
        return self.embedding(features)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp = namespace(samples)
        vectors = self.embed(xp.reshape(samples, (-1, samples.shape[2])))
        vectors = xp.reshape(vectors, (*weights.shape, -1))
        stored = self._stored(vectors)
        roots = weights[:, :, None] ** 0.5 * weights[:, None, :] ** 0.5
        gram = roots * self._kernel(stored @ self._probes(vectors).mT)
        inverse = xp.linalg.inv(gram + RIDGE * identity(weights.shape[1], gram))
        return stored, roots * inverse

    def scores(self, features: Array, templates: Sequence[Array]) -> Array:
        xp, (stored, inverses) = namespace(features), templates
        (n_people, count, size), n = stored.shape, features.shape[0]
        probes, explained = self._probes(self.embed(features)), []
        for people in batches(n_people, 16 * count * n, Block.ELEMENTWISE, on=features):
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
