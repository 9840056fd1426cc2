"""Telling which condition a probe is under, if its factors leave that open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, Block, map_rows
from skmultilinear._linalg import Groups, numbered, squared_distances
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._adaptation._experts import learns_together
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_TRAINED, MAX_ADAPTED = 2000, 1000  # samples of the gallery, and of each group of conditions
TRAINED = -1  # the condition of the gallery's samples. As a column, it is the last.
MARGIN = 1.1  # on squared distances, so that a doubtful probe is scored as it was before
# The nearest of many samples is nearer by luck alone. That is taken as twice for each factor of 16
# in their number. Beyond that many in a cell, its mean takes over.
MANY = 16


class Points(NamedTuple):
    """Samples and the means of their cells, each with the weight of a squared distance from it."""

    vectors: Array
    conditions: Array
    weights: Array

    @classmethod
    def of(cls, vectors: Array, conditions: Array, cells: Array) -> tuple["Points", float]:
        """From samples, and a row of codes that names the cell of each. Also the cells' size."""
        groups = Groups(numbered(cells))
        first, kept = np.unique(groups.labels, return_index=True)[1], groups.counts > 1
        counts = np.r_[np.ones(len(vectors)), groups.counts[kept]]
        vectors = np.vstack([vectors, groups.means(vectors)[kept]])
        points = cls(vectors, np.r_[conditions, conditions[first[kept]]], counts / (counts + 1))
        return points, min(float(groups.counts.mean()), MANY)


@dataclass(frozen=True)
class Gate:
    """Takes a probe to be under the condition of the nearest point."""

    matrix: Array | None  # which whitens the noise of plain features
    points: Points
    cell_size: float  # in the gallery

    @classmethod
    def of(cls, exemplars: Exemplars) -> Self:
        """With only the gallery's samples."""
        rows = drawn(np.arange(len(exemplars.owners)), MAX_TRAINED)
        matrix = None if learns_together(exemplars) else random_effects(exemplars).basis
        vectors = _embed(exemplars.values(rows)[:, exemplars.columns[0]], matrix)
        cells = np.c_[exemplars.owners[rows], exemplars.conditions[rows]]
        return cls(matrix, *Points.of(vectors, np.full(len(rows), TRAINED), cells))

    def with_batches(self, batches: Sequence[Batch]) -> Self:
        """With these samples, whose labels may be guesses, in place of their conditions' own."""
        replaced = np.isin(self.points.conditions, np.hstack([own.conditions for own in batches]))
        parts = [Points(*(part[~replaced] for part in self.points))]
        for batch in batches:
            firsts = np.unique(batch.conditions, return_index=True)[1]  # each needs a point
            rows = np.union1d(drawn(np.arange(len(batch.labels)), MAX_ADAPTED), firsts)
            values, conditions, labels, _ = batch.select(rows)
            points, size = Points.of(self._vectors(values), conditions, np.c_[conditions, labels])
            margin = MARGIN * min(size / self.cell_size, 1) ** 0.25
            parts.append(points._replace(weights=margin * points.weights))
        return replace(self, points=Points(*map(np.concatenate, zip(*parts, strict=True))))

    def __call__(self, values: Array, allowed: Array) -> Array:
        """Choose among those `allowed`, (n, n_conditions + 1), of which the last is TRAINED."""
        is_open = np.any(allowed, axis=0, keepdims=True)[0, self.points.conditions]
        points = self.points if is_open.all() else Points(*(own[is_open] for own in self.points))

        def choose(values: Array, allowed: Array) -> Array:
            distances = squared_distances(self._vectors(values), points.vectors)
            distances *= points.weights
            if not allowed.all():
                distances[~allowed[:, points.conditions]] = np.inf
            return points.conditions[distances.argmin(axis=1)]

        return map_rows(choose, values, 2 * len(points.weights), Block.ITERATION, beside=[allowed])

    def claimant(self, values: Array, allowed: Array, share: float) -> int:
        """The allowed condition that is chosen for at least this share of a batch, or -1."""
        if not allowed.any():
            return -1
        chosen = self(values, np.tile(np.r_[allowed, True], (len(values), 1)))
        votes = np.bincount(chosen[chosen != TRAINED], minlength=1)
        return int(votes.argmax()) if votes.max() >= share * len(values) else -1

    def _vectors(self, values: Array) -> Array:
        return _embed(values[:, : self.points.vectors.shape[1]], self.matrix)


def _embed(features: Array, matrix: Array | None) -> Array:
    return features if matrix is None else features @ matrix
