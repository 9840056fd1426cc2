"""Telling which condition a probe is under, if its factors leave that open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skmultilinear._backend import Array, map_rows
from skmultilinear._linalg import squared_distances
from skmultilinear.recognition._adaptation._base import Batch
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._adaptation._experts import learns_together
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_TRAINED, MAX_ADAPTED = 2000, 1000  # samples of the gallery, and of each group of conditions
TRAINED = -1


@dataclass(frozen=True)
class Gate:
    """The condition of the nearest sample, among some of the gallery's and the adapted ones."""

    matrix: Array | None  # which whitens the noise of plain features
    points: Array
    conditions: Array  # of the points; TRAINED for the gallery's

    @classmethod
    def of(cls, exemplars: Exemplars) -> Self:
        """With only the gallery's samples."""
        rows = drawn(np.arange(len(exemplars.owners)), MAX_TRAINED)
        points = exemplars.values(rows)[:, exemplars.columns[0]].copy()
        matrix = None if learns_together(exemplars) else random_effects(exemplars).basis
        return cls(
            matrix, points if matrix is None else points @ matrix, np.full(len(rows), TRAINED)
        )

    def with_batches(self, batches: Sequence[Batch]) -> Self:
        """With these samples in place of any adapted ones."""
        trained = self.conditions == TRAINED
        points, conditions = [self.points[trained]], [self.conditions[trained]]
        for batch in batches:
            rows = drawn(np.arange(len(batch.values)), MAX_ADAPTED)
            points.append(self._embed(batch.values[rows]))
            conditions.append(batch.conditions[rows])
        return replace(self, points=np.vstack(points), conditions=np.hstack(conditions))

    def __call__(self, values: Array, allowed: Array) -> Array:
        """Choose among those `allowed`, (n, n_conditions + 1), of which the last is TRAINED."""

        def choose(values: Array, allowed: Array) -> Array:
            distances = squared_distances(self._embed(values), self.points)
            distances[~allowed[:, self.conditions]] = np.inf
            nearest = self.conditions[distances.argmin(axis=1)]
            return np.where(np.isfinite(distances.min(axis=1)), nearest, TRAINED)

        return map_rows(choose, values, 2 * len(self.points), beside=[allowed])

    def _embed(self, values: Array) -> Array:
        guide = values[:, : self.points.shape[1]]
        return guide if self.matrix is None else guide @ self.matrix
