"""Learning conditions of images together: whom each favours, and which samples go together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skmultilinear._backend import Array
from skmultilinear._linalg import Groups, divide, dots, ridge_solve, softmax, squared_norms, unit
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import Batch

RIDGE = 0.2  # for samples of length one; half or twice as much moves accuracy by under a point
SLOPE = 15  # the log-likelihood of a regressed share of one; 8 to 25 are within two points
RELIABLE = 0.4  # the regression counts in full if it gives samples this much of their own class
PRIOR_CLASSES = 4  # a condition's own bias counts for half if this many classes show it
PRIOR_SAMPLES = 2  # the same for its mean, so that a lone sample is not centred to nothing


@dataclass(frozen=True)
class Neighbours:
    """A bias of each class in each condition, and a linear regression on the centred features."""

    columns: list[slice]
    centres: Array  # (n_conditions, size)
    weights: Array  # (size, n_classes)
    biases: Array  # (n_conditions, n_classes)

    def __call__(self, values: Array, conditions: Array) -> Array:
        vectors = _directions(values - self.centres[conditions], self.columns)
        return vectors @ self.weights + self.biases[conditions]


class NeighbourLearner(Learner):
    """Regresses the beliefs on the features, so that like samples lend each other their labels.

    That links one light to the next, and a view to the one beyond it.
    """

    def __init__(self, batch: Batch, columns: list[slice], has_repeats: bool) -> None:
        self.expects_repeats = has_repeats
        self.batch, self.columns, self.groups = batch, columns, Groups(batch.conditions)
        values, counts = batch.values.astype(float), self.groups.counts[:, None]
        self.centres = self._sums(values) + PRIOR_SAMPLES * values.mean(axis=0)
        self.centres /= counts + PRIOR_SAMPLES
        self.vectors = vectors = _directions(values - self.centres[batch.conditions], columns)
        # The matrix that takes beliefs to weights, (size, n), solved on its shorter side.
        if len(vectors) < vectors.shape[1]:
            self.solution = ridge_solve(vectors @ vectors.T, RIDGE, vectors).T
        else:
            self.solution = ridge_solve(vectors.T @ vectors, RIDGE, vectors.T)
        self.leverages = dots(vectors, self.solution.T)[:, None]
        self.centred = batch.scores - batch.scores.mean(axis=1, keepdims=True)
        self.scored = batch.scores.any(axis=1, keepdims=True)

    def first_scores(self) -> Array:
        """Less the biases, which are estimated twice, as each estimate needs beliefs."""
        scores = self.centred
        for _ in range(2):
            scores = self.centred - self._biases(softmax(scores, axis=1))[self.batch.conditions]
        return scores

    def held_out(self, beliefs: Array) -> Array:
        """The regression leaves each sample out in closed form."""
        shares, present, usual = self._regressed(beliefs)
        biases = self._biases(beliefs)[self.batch.conditions]
        return self.centred - biases + _slope(usual) * (shares - usual / 2 * present)

    def expert(self, beliefs: Array, handicaps: Array, trust: float) -> Expert:
        """A class of the batch gains from half its usual share upwards, and loses below that."""
        usual = self._regressed(beliefs)[2]
        slope, present = trust * _slope(usual), np.minimum(beliefs.sum(axis=0), 1)
        biases = handicaps - self._biases(beliefs) - slope * usual / 2 * present
        parts = self.centres, slope * self.solution @ beliefs, biases
        return Neighbours(self.columns, *(own.astype(self.batch.values.dtype) for own in parts))

    def _regressed(self, beliefs: Array) -> tuple[Array, Array, float]:
        """By the other samples: each class's share, whether it is present, and a member's share."""
        fitted = self.vectors @ (self.solution @ beliefs)
        shares = (fitted - self.leverages * beliefs) / (1 - self.leverages)
        present = np.clip(beliefs.sum(axis=0) - beliefs, 0, 1)
        members = beliefs * present
        # A label tells something even if no other sample has it, but unchecked counts for half.
        unchecked = np.sum((beliefs - members)[self.batch.labels >= 0])
        usual = (np.sum(members * shares) + RELIABLE / 2 * unchecked) / (
            members.sum() + unchecked + 1
        )
        return shares, present, max(float(usual), 0)

    def _biases(self, beliefs: Array) -> Array:
        """Each class's mean score for other classes' samples, (n_conditions, n_classes).

        Far from the trained conditions, a few classes attract everyone. Each condition's biases are
        shrunk towards those of all conditions, and those towards zero.
        """
        beliefs, others = beliefs * self.scored, (1 - beliefs) * self.scored
        totals, weights = self._sums(others * self.centred), self._sums(others)
        counts, squares = self._sums(beliefs), self._sums(squared_norms(beliefs)[:, None])

        def prior(counts: Array, squares: Array) -> Array:
            """Samples of one class share their look-alikes, and so count as one."""
            repeats = divide(squared_norms(counts)[..., None], squares)
            return PRIOR_CLASSES * np.maximum(repeats, 1)

        common = totals.sum(0) / (weights.sum(0) + prior(counts.sum(0), squares.sum(0)))
        return common + (totals - weights * common) / (weights + prior(counts, squares))

    def _sums(self, rows: Array) -> Array:
        return self.groups.reduce(np.sum, self.groups.sort(rows))


def _directions(centred: Array, columns: Sequence[slice]) -> Array:
    """Vectors of length one, to which each source gives as much."""
    return np.hstack([unit(centred[:, own]) for own in columns]) / len(columns) ** 0.5


def _slope(usual: float) -> float:
    return SLOPE * min(usual / RELIABLE, 1)
