"""Inferring the labels of a batch, and whether it holds all classes in their usual shares."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from skmultilinear._backend import Array
from skmultilinear._linalg import softmax
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import Batch

MAX_ROUNDS = 10  # twice or half as many move accuracy by a few tenths of a point
N_BALANCING_STEPS = 15
TOLERANCE = 0.01  # in the beliefs, and in the handicaps
SPARSE_COUNT = 0.3  # the Dirichlet prior on unknown shares; from 0.1 to 1 do alike
# The variance of the classes' counts beyond chance, over their squared mean. It is 1/3 if a quarter
# of the classes are absent, and 1 if half are. In between, the likelihood decides.
SURELY_EVEN, SURELY_UNEVEN = 0.1, 0.7
# The log-likelihood that evening out may cost a sample, as a share of the log of the number of
# classes. Forcing a quarter of the classes to fill all the shares costs several times as much.
MAX_COST = 0.1
MIN_COUNT = 0.5  # samples a class and condition, below which counts tell nothing
RELIANCES = 1, 0.5, 0.25, 0.1, 0
MIN_DOUBT = 3  # in log-likelihood: odds of 20 to 1
HANDICAP_RIDGE = 0.1  # if counts vary as in random draws; it falls to zero on a full grid


class Solution(NamedTuple):
    """Beliefs about the labels, (n, n_classes), and how well they explain the batch."""

    beliefs: Array
    handicaps: Array  # (n_conditions, n_classes)
    fit: float  # the mean log-likelihood of the unlabelled samples


def learn_expert(
    learner: Learner, log_priors: Array, trust: float = 1
) -> tuple[Expert, Array, float]:
    """The expert of the learner's batch, the beliefs about its labels, and its classes' share.

    Classes that share a batch evenly cannot take each other's samples, which mends most errors.
    But forcing that on other batches is ruinous. So the shares are first left free, and only
    evened out if they then prove nearly even.
    """
    labeller = Labeller(learner, softmax(log_priors, axis=0))
    solution = labeller.solve(evenly=False)
    if len(labeller.free):
        unevenness, dispersion, count = labeller.unevenness(solution.beliefs)
        if unevenness < SURELY_UNEVEN and count >= MIN_COUNT:
            even = labeller.solve(evenly=True, ridge=HANDICAP_RIDGE * min(dispersion, 1) ** 2)
            cost = solution.fit - even.fit
            if unevenness < SURELY_EVEN or cost < MAX_COST * np.log(len(log_priors)):
                solution = even
    beliefs, handicaps, _ = solution
    coverage = labeller.coverage(beliefs)
    return learner.expert(beliefs, handicaps, trust * coverage), beliefs, coverage


class Labeller:
    """Alternates between the beliefs and what the learner makes of them, as in EM."""

    def __init__(self, learner: Learner, priors: Array) -> None:
        self.learner, self.priors = learner, np.maximum(priors, 1e-100)
        _, conditions, self.labels, _ = learner.batch
        self.free = np.flatnonzero(self.labels < 0)
        # (n_conditions, n_free): its product with the free samples' beliefs counts each class.
        self.members = np.equal.outer(np.arange(conditions.max() + 1), conditions[self.free]) * 1.0
        self.expected = self.members.sum(axis=1, keepdims=True) * self.priors
        self.conditions = conditions[self.free]

    def solve(self, *, evenly: bool, ridge: float = 0) -> Solution:
        """With each class held to its prior share, or else with the shares learnt."""
        beliefs = np.equal.outer(self.labels, np.arange(len(self.priors))) * 1.0
        handicaps = np.zeros_like(self.expected)
        if not len(self.free):
            return Solution(beliefs, handicaps, 0)
        scores = self.learner.first_scores()[self.free] + np.log(self.priors)
        for turn in range(MAX_ROUNDS + 1):
            if turn:
                shares = self.priors if evenly else self._shares(beliefs[self.free])
                scores = self.learner.held_out(beliefs)[self.free] + np.log(shares)
            if evenly:
                handicaps = self._balanced(scores, handicaps, ridge + 1e-3)
            previous = beliefs[self.free]
            beliefs[self.free] = own = softmax(scores + handicaps[self.conditions], axis=1)
            if np.abs(own - previous).max() < TOLERANCE:
                break
        return Solution(beliefs, handicaps, np.sum(own * (scores - np.log(own + 1e-30))) / len(own))

    def unevenness(self, beliefs: Array) -> tuple[float, float, float]:
        """How the classes' counts vary beyond chance, and against chance; and the mean count."""
        n_classes, sizes = len(self.priors), self.members.sum(axis=1)
        counts, expected = (self.members @ beliefs[self.free])[sizes > 0], self.expected[sizes > 0]
        ratios = np.sum((counts - expected) ** 2 / expected, axis=1) / max(n_classes - 1, 1)
        beyond = n_classes * np.sum(ratios - 1) / sizes.sum()  # chi-squared less its mean
        return float(beyond), float(ratios.mean()), float(np.median(expected.mean(axis=1)))

    def coverage(self, beliefs: Array) -> float:
        """The share of the classes that the batch shows. Those that it lacks must not lose out."""
        labelled = self.priors[np.unique(self.labels[self.labels >= 0])].sum()
        return float(max(evenness(beliefs.mean(axis=0), self.priors), labelled))

    def _shares(self, beliefs: Array) -> Array:
        """Each class's share of the other free samples in a sample's condition."""
        if not self.learner.expects_repeats:
            return self.priors
        others = np.maximum((self.members @ beliefs)[self.conditions] - beliefs, 0)
        counts = others + SPARSE_COUNT * len(self.priors) * self.priors
        return counts / counts.sum(axis=1, keepdims=True)

    def _balanced(self, scores: Array, handicaps: Array, ridge: float) -> Array:
        """Sinkhorn's scaling with a ridge: what to add to the scores to get the expected counts."""
        scores, start, rows = scores + handicaps[self.conditions], handicaps, np.arange(len(scores))
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -200))
        for _ in range(N_BALANCING_STEPS):
            scales = np.exp(handicaps - start)
            totals = (odds @ scales.T)[rows, self.conditions]
            counts = scales * (self.members / totals @ odds)
            step = (self.expected - counts - ridge * handicaps) / (
                (counts + self.expected) / 2 + ridge
            )
            handicaps = handicaps + step
            if np.abs(step).max() < TOLERANCE:
                break
        return handicaps


def evenness(shares: Array, priors: Array) -> float:
    """One if the classes' shares are their priors, and a half if half of the classes have all."""
    return float(1 / np.sum(shares**2 / np.maximum(priors, 1e-100)))


def reliance(batch: Batch) -> float:
    """How far the trained recogniser counts: in full, unless the batch's labels show it wrong."""
    rows = np.flatnonzero(batch.labels >= 0)
    scores, picked = batch.scores[rows].astype(float), (np.arange(len(rows)), batch.labels[rows])
    fits = np.array([log_softmax(share * scores, axis=1)[picked].sum() for share in RELIANCES])
    return RELIANCES[np.argmax(fits >= fits.max() - MIN_DOUBT)]
