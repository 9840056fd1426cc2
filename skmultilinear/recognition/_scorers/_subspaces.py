"""Matching a whole sample to the span of a person's samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from skmultilinear._backend import batches, floored, identity, namespace
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import squared_norms
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._embedding import Embedding

GAMMA = 0.5  # a kernel of 1/e at the mean squared distance between two samples
RIDGE = 0.1  # a fifth as much moves accuracy by under a point


@dataclass(frozen=True)
class KernelSubspaces(Scorer):
    """Scores minus the log of a probe's ridge residual on the person's slice of the data tensor.

    The fit is under a Gaussian kernel, so it blends neighbouring conditions and not distant ones.
    With k the probe's kernel values and K those of the samples, the residual is
    ``1 - k' (K + ridge / weights)^-1 k``.
    """

    embedding: Embedding
    gamma: float = GAMMA
    ridge: float = RIDGE

    fields = "exponents", "inverses"
    max_samples = 160

    @property
    def values_per_sample(self) -> int:
        return sum(self.embedding.matrix.shape) + 4 * self.max_samples

    def embed(self, codes: Array) -> Array:
        return self.embedding(codes)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp = namespace(samples)
        vectors = self.embed(xp.reshape(samples, (-1, samples.shape[2])))
        vectors = xp.reshape(vectors, (*weights.shape, -1))
        exponents = kernel_exponents(vectors, self.gamma)
        roots = weights[:, :, None] ** 0.5 * weights[:, None, :] ** 0.5
        gram = roots * xp.exp(exponents @ lifted(vectors).mT)
        inverse = xp.linalg.inv(gram + self.ridge * identity(weights.shape[1], gram))
        return exponents, roots * inverse

    def scores(self, codes: Array, templates: Sequence[Array]) -> Array:
        xp, (exponents, inverses) = namespace(codes), templates
        (n_people, count, size), n = exponents.shape, codes.shape[0]
        probes, explained = lifted(self.embed(codes)).T, []
        for people in batches(n_people, 16 * count * n, budget=2**20, on=codes):
            kernel = xp.exp(xp.reshape(exponents[people, ...], (-1, size)) @ probes)
            kernel = xp.reshape(kernel, (-1, count, n))
            kernel *= inverses[people, ...] @ kernel
            explained.append(xp.sum(kernel, axis=1))
        return -xp.log(floored(1 - xp.concat(explained).T, 1e-6))


def kernel_exponents(vectors: Array, gamma: float) -> Array:
    """Rows whose products with :func:`lifted` vectors are -gamma times the squared distances."""
    xp, squares = namespace(vectors), squared_norms(vectors)[..., None]
    return -gamma * xp.concat([-2 * vectors, squares, xp.ones_like(squares)], axis=-1)


def lifted(vectors: Array) -> Array:
    """Each vector, then one, then its squared length."""
    xp, squares = namespace(vectors), squared_norms(vectors)[..., None]
    return xp.concat([vectors, xp.ones_like(squares), squares], axis=-1)
