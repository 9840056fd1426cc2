"""Muting a scorer on probes that are unlike everything it has learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skmultilinear._backend import Array, floored, namespace, to_host
from skmultilinear._linalg import to_half
from skmultilinear.recognition._scorers._embedding import Embedding
from skmultilinear.recognition._scorers._subspaces import KernelSubspaces

USUAL = 0.9  # the share of the training samples that count in full
FLOOR = 0.1  # in mean variances, so that a still background is not all that counts


@dataclass(frozen=True, kw_only=True)
class GatedSubspaces(KernelSubspaces):
    """Kernel subspaces whose scores fade as a probe's values leave their usual range.

    Matched whole, all covered faces go to whoever looks most like the cover. Once this scorer is
    muted, the places that are still in sight decide.
    """

    precisions: Array  # of each value, scaled so that a usual probe's distance is at most one

    coarse_fields = ("samples",)

    @classmethod
    def learn(cls, embedding: Embedding, features: Array) -> Self:
        """Measure the usual range of the training features."""
        xp, squares = namespace(features), (features - embedding.mean) ** 2
        variances = xp.mean(squares, axis=0)
        precisions = 1 / (variances + FLOOR * xp.mean(variances) + 1e-12)
        usual = float(np.quantile(to_host(squares @ precisions), USUAL))
        return cls(embedding, precisions=precisions / max(usual, 1))

    def coarsened(self) -> Self:
        embedding = replace(self.embedding, matrix=to_half(self.embedding.matrix))
        return replace(self, embedding=embedding)

    def muting(self, features: Array) -> Array:
        """How far each probe is from the usual: one within the range, and more beyond it."""
        return floored((features - self.embedding.mean) ** 2 @ self.precisions, 1)

    def describe(self, features: Array) -> Array:
        parts = super().describe(features), self.muting(features)[:, None]
        return namespace(features).concat(parts, axis=1)

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        return super().match(probes[:, :-1], templates) / probes[:, -1:]
