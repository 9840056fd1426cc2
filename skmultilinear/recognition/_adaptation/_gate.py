"""Telling which condition a probe is under, if its factors leave that open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, Block, batches
from skmultilinear._linalg import Groups, numbered, squared_distances
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._adaptation._experts import learns_together
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_TRAINED, MAX_ADAPTED = 2000, 1000  # samples of the gallery, and of each group of conditions
TRAINED = -1
MARGIN = 1.1  # on squared distances, so that a doubtful probe is scored as it was before
# The nearest of many samples is nearer by luck alone: about twice for each factor of 16 in their
# number. Beyond that many in a cell, its mean takes over.
MANY = 16


class Points(NamedTuple):
    """Samples and the means of their cells."""

    vectors: Array
    conditions: Array  # TRAINED for the gallery's
    variances: Array  # of another sample about each, in that of the noise
    cell_size: float  # of the samples in the average cell, up to MANY

    @classmethod
    def of(cls, vectors: Array, conditions: Array, cells: Array) -> "Points":
        """From samples, and a row of codes that names the cell of each."""
        groups = Groups(numbered(cells))
        first, counts = np.unique(groups.labels, return_index=True)[1], groups.counts
        means, kept = groups.means(vectors), counts > 1
        return cls(
            np.vstack([vectors, means[kept]]),
            np.r_[conditions, conditions[first[kept]]],
            1 + 1 / np.r_[np.ones(len(vectors)), counts[kept]],
            min(float(counts.mean()), MANY),
        )


@dataclass(frozen=True)
class Gate:
    """Takes a probe to be under the condition of the nearest sample or cell."""

    matrix: Array | None  # which whitens the noise of plain features
    trained: Points

    @classmethod
    def of(cls, exemplars: Exemplars) -> Self:
        """With only the gallery's samples."""
        rows = drawn(np.arange(len(exemplars.owners)), MAX_TRAINED)
        matrix = None if learns_together(exemplars) else random_effects(exemplars).basis
        vectors = _embed(exemplars.values(rows)[:, exemplars.columns[0]], matrix)
        cells = np.c_[exemplars.owners[rows], exemplars.levels[rows][:, exemplars.shared]]
        return cls(matrix, Points.of(vectors, np.full(len(rows), TRAINED), cells))

    def points(self, batch: Batch, guesses: Array) -> Points:
        """Those of an adapted batch."""
        rows = drawn(np.arange(len(guesses)), MAX_ADAPTED)
        vectors, conditions = self._vectors(batch.values[rows]), batch.conditions[rows]
        return Points.of(vectors, conditions, np.c_[conditions, guesses[rows]])

    def __call__(self, values: Array, allowed: Array, adapted: Sequence[Points]) -> Array:
        """Choose among those `allowed`, (n, n_conditions + 1), of which the last is TRAINED."""
        vectors, found = self._vectors(values), np.full(len(values), TRAINED)
        least = np.full(len(values), np.inf)
        for points in (self.trained, *adapted):
            sparseness = min(points.cell_size / self.trained.cell_size, 1) ** 0.25
            variances = points.variances / (1 if points is self.trained else MARGIN * sparseness)
            for rows in batches(len(values), 16 * len(points.vectors), Block.PRODUCT):
                distances = squared_distances(vectors[rows], points.vectors) / variances
                distances[~allowed[rows][:, points.conditions]] = np.inf
                is_nearer = distances.min(axis=1) < least[rows]
                found[rows][is_nearer] = points.conditions[distances.argmin(axis=1)[is_nearer]]
                least[rows] = np.minimum(least[rows], distances.min(axis=1))
        return found

    def claimant(
        self, values: Array, allowed: Array, adapted: Sequence[Points], share: float
    ) -> int:
        """The allowed condition that is chosen for at least this share of a batch, or -1."""
        if not allowed.any():
            return -1
        chosen = self(values, np.tile(np.r_[allowed, True], (len(values), 1)), adapted)
        votes = np.bincount(chosen[chosen != TRAINED], minlength=1)
        return int(votes.argmax()) if votes.max() >= share * len(values) else -1

    def _vectors(self, values: Array) -> Array:
        return _embed(values[:, : self.trained.vectors.shape[1]], self.matrix)


def _embed(features: Array, matrix: Array | None) -> Array:
    return features if matrix is None else features @ matrix
