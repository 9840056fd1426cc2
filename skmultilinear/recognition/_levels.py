"""Naming a probe's other factors, each on its own evidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, take, to_host
from skmultilinear._linalg import Groups, renumbered, squared_distances
from skmultilinear.recognition._scorers import Embedding, Spread, whitener

SHRINKAGE = 0.1  # in mean variances
SHARED_WEIGHT = 3  # the shared means rest on everyone's samples, and a person's own on a few


@dataclass(frozen=True)
class LevelEstimator:
    """Two discriminants for one factor, to which the other factors are noise.

    So they can name a level in a combination that was never seen. One matches the probe, less its
    person's effect, to everyone's mean at each level. The other matches it to that person's own.
    """

    means: Array  # (n_levels, size), without the people's effects
    shares: Array  # (n_levels, n_conditions): how each level's samples spread over the conditions
    shared: Embedding
    own: Embedding

    @classmethod
    def learn(cls, features: Array, owners: Array, conditions: Array, levels: Array) -> Self:
        """From the features of samples, and the owner, condition and level of each."""
        effects = Groups(owners).means(Groups(conditions).deviations(features))
        impersonal = features - take(effects, owners)
        by_level = Spread.of(impersonal, levels)
        by_person = Spread.of(features, renumbered(owners * (levels.max() + 1) + levels))
        counts = np.zeros((levels.max() + 1, conditions.max() + 1))
        np.add.at(counts, (levels, conditions), 1)
        return cls(
            Groups(levels).means(impersonal),
            cast_like(counts / counts.sum(axis=1, keepdims=True), features),
            by_level.embedding(whitener(by_level.within, by_level.shrinkage)),
            by_person.embedding(whitener(by_person.within, SHRINKAGE)),
        )

    def __call__(self, features: Array, deviations: Array) -> Array:
        """The levels of one person's probes, given how that person deviates in each condition."""
        xp = namespace(features)
        impersonal = features - xp.mean(deviations, axis=0)
        shared = squared_distances(self.shared(impersonal), self.shared(self.means))
        own = squared_distances(self.own(features), self.own(self.means + self.shares @ deviations))
        return to_host(xp.argmin(shared**SHARED_WEIGHT * own, axis=1))
