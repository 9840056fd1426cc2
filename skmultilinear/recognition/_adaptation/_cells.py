"""Learning one condition of plain features: where each class's samples lie under it."""

from dataclasses import dataclass

import numpy as np

from skmultilinear._backend import Array
from skmultilinear._linalg import Groups
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import RandomEffects

# The trained recogniser has already used the class means, so this evidence counts for less than
# one. Labels rule out self-deception, and double it.
WEIGHT = 0.7
# Interactions are taken as smaller than they are, or one class's samples would spread over several.
INTERACTION_SHARE = 0.3
TAIL = 10  # the degrees of freedom of Student's distribution; 40 does alike
INDEPENDENT = 20  # with more features than this, evidence grows as the root of their number


@dataclass(frozen=True)
class Cells:
    """Student's distribution of each class under one condition, in whitened coordinates."""

    matrix: Array
    means: Array  # (n_classes, size)
    variances: Array
    weight: float
    unmoved: Array  # classes with a second row of `means` and `variances`, after everyone's first

    def __call__(self, values: Array, conditions: Array) -> Array:
        vectors = values[:, : len(self.matrix)] @ self.matrix
        distances = _distances(vectors, self.means, 1 / self.variances)
        scores = _log_densities(distances, np.log(self.variances).sum(axis=1), len(self.matrix))
        scores, seconds = np.split(scores, [len(self.means) - len(self.unmoved)], axis=1)
        scores[:, self.unmoved] = np.maximum(scores[:, self.unmoved], seconds)
        return self.weight * (scores - scores.max(axis=1, keepdims=True))


class CellLearner(Learner):
    """The posterior of the condition's offset and of its interaction with each class."""

    def __init__(self, batch: Batch, effects: RandomEffects) -> None:
        self.batch, self.expects_repeats = batch, effects.has_repeats
        effects = effects.under(batch)
        self.matrix, self.means = effects.basis, effects.means
        self.vectors = batch.values[:, : len(self.matrix)] @ self.matrix
        self.offsets = INTERACTION_SHARE * effects.offsets + 1e-12
        share = max(INTERACTION_SHARE, self._labelled_share(effects.interactions))
        self.interactions = share * effects.interactions + effects.doubts * effects.offsets
        self.are_newcomers = effects.doubts[:, 0] >= 0.5
        labelled = np.unique(batch.labels[batch.labels >= 0])
        self.weight = WEIGHT * (1 + len(labelled) / len(self.means))

    def held_out(self, beliefs: Array) -> Array:
        """A sample is taken out of a cell as far as it is believed to be in it."""
        counts, means = self._cells(beliefs)
        outside, inside = self._variances(counts), self._variances(np.maximum(counts - 1, 0))
        # Without a member, the cell's mean is further from it by the factor `inside`.
        far, near = (_distances(self.vectors, means, own) for own in (1 / outside, inside))
        volumes = np.log(outside).sum(axis=1)
        volumes = volumes + beliefs * (np.log(inside).sum(axis=1) - volumes)
        scores = _log_densities(far + beliefs * (near - far), volumes, means.shape[1])
        return self.batch.scores + self.weight * scores

    def expert(self, beliefs: Array, handicaps: Array, trust: float) -> Expert:
        """The cells say where the classes are, so the handicaps have done their work."""
        counts, means = self._cells(beliefs)
        # A newcomer whom the batch lacks may have been enrolled under this very condition.
        unmoved = np.flatnonzero(self.are_newcomers & (counts[:, 0] < 0.5))
        means = np.vstack([means, self.means[unmoved]])
        variances = np.vstack([self._variances(counts), np.ones_like(self.means[unmoved])])
        return Cells(self.matrix, means, variances, trust * self.weight, unmoved)

    def _labelled_share(self, usual: Array) -> float:
        """The interactions that the labelled samples show, over the usual ones."""
        rows = np.flatnonzero(self.batch.labels >= 0)
        classes, labels = np.unique(self.batch.labels[rows], return_inverse=True)
        if len(classes) < 2:
            return 0
        groups = Groups(labels, rows)
        moves = groups.means(self.vectors) - self.means[classes]
        return float(np.sum(moves.var(axis=0, ddof=1) - np.mean(1 / groups.counts)) / usual.sum())

    def _cells(self, beliefs: Array) -> tuple[Array, Array]:
        """Each class's count, (n_classes, 1), and its posterior mean under the condition."""
        counts = beliefs.sum(axis=0)[:, None]
        sums = beliefs.T @ self.vectors - counts * self.means
        shrinking = 1 / (1 + counts * self.interactions)
        offset = np.sum(shrinking * sums, 0) / (1 / self.offsets + np.sum(shrinking * counts, 0))
        interactions = self.interactions * shrinking * (sums - counts * offset)
        return counts, self.means + offset + interactions

    def _variances(self, counts: Array) -> Array:
        """Of a new sample about the estimate of its cell's mean."""
        return 1 + self.interactions / (1 + counts * self.interactions)


def _distances(vectors: Array, means: Array, precisions: Array) -> Array:
    """Squared, from each vector to each mean, under that mean's row of precisions."""
    lengths = vectors**2 @ precisions.T + np.sum(means**2 * precisions, axis=1)
    return np.maximum(lengths - 2 * vectors @ (means * precisions).T, 0)


def _log_densities(distances: Array, volumes: Array, size: int) -> Array:
    """Of Student's distribution, up to a constant, and tempered if the features are many."""
    densities = -((TAIL + size) * np.log(TAIL + distances) + volumes) / 2
    return min(1, INDEPENDENT / size) ** 0.5 * densities
