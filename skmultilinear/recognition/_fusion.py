"""Adding up the scorers, and turning the sum into log-probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import ceil
from operator import add, mul
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from skmultilinear._backend import Array, namespace
from skmultilinear._core import fit_temperature
from skmultilinear._linalg import divide

MIN_T = 4  # standard errors: more than usual, as the scorers are many and the folds overlap
MIN_SHARE = 0.04  # a scorer with less is not worth its time
USUAL_SHARPNESS = 2.5  # the median of what is learnt on faces, objects and speech
# What a few observations cannot tell starts from a default, which counts as this many of them.
PRIOR_PROBES, PRIOR_ERRORS, PRIOR_PEOPLE = 5, 5, 4
# The usual spread's share in a probe's prominence. It keeps out what resembles nobody, and
# stays the same as a gallery grows, so that a threshold carries over from a smaller one.
STEADYING = 0.1


class Fold(NamedTuple):
    """Every scorer's scores of some held-out probes, and the right answers."""

    scores: Array  # (n_scorers, n_probes, n_people)
    truth: Array

    def balanced(self) -> "Fold":
        """About as many probes, but equally many of each person, so that rare ones count."""
        people = [np.flatnonzero(self.truth == person) for person in np.unique(self.truth)]
        turns = np.linspace(0, 1, ceil(len(self.truth) / len(people)), endpoint=False)
        rows = np.concatenate([own[(turns * len(own) + 1e-9).astype(int)] for own in people])
        return Fold(self.scores[:, rows], self.truth[rows])


@dataclass(frozen=True)
class Calibration:
    """Measures a probe's fused scores against their own spread over the people.

    Far from the trained conditions all scores draw together. On this scale, a lead means about
    the same there as near by.
    """

    usual_spread: float = 1.0
    sharpness: float = USUAL_SHARPNESS

    @classmethod
    def learn(cls, folds: Sequence[Fold], shares: Array) -> Self:
        """Choose the sharpness with the least log loss, as far as there are errors to tell it."""
        fused = np.concatenate([np.tensordot(shares, fold.scores, 1) for fold in folds])
        truth = np.concatenate([fold.truth for fold in folds])
        spread = float(np.median(fused.std(axis=1)))
        best = 1 / fit_temperature(cls(spread, 1).log_probabilities(fused), truth)
        n_errors = int(np.sum(fused.argmax(axis=1) != truth))
        trust = n_errors / (n_errors + PRIOR_ERRORS)
        return cls(spread, best**trust * USUAL_SHARPNESS ** (1 - trust))

    def log_probabilities(self, scores: Array) -> Array:
        """Of each person, up to a constant for each probe, if all are equally likely."""
        centered = scores - namespace(scores).mean(scores, axis=1, keepdims=True)
        return self.sharpness * divide(centered, _spreads(scores, self.usual_spread)[:, None])

    def prominence(self, terms: Sequence[Array], shares: Sequence[float]) -> Array:
        """How far the best person stands out from the others, in their standard deviations.

        `terms` are each scorer's scores, with a usual spread of one. Each is first measured against
        its own spread for the probe, so that one which fails there does not drown the rest.
        """
        xp = namespace(terms[0])
        if terms[0].shape[1] == 1:
            return reduce(add, map(mul, shares, terms))[:, 0]
        evened = (own / _spreads(xp.sort(own, axis=1)[:, :-1], 1)[:, None] for own in terms)
        scores = xp.sort(reduce(add, map(mul, shares, evened)), axis=1)
        best, others = scores[:, -1], scores[:, :-1]
        spreads = _spreads(others, self.usual_spread, STEADYING)
        return divide(best - xp.mean(others, axis=1), spreads)


def _spreads(scores: Array, usual: float, share: float | None = None) -> Array:
    """Each row's standard deviation, with a share of the usual one: more if the people are few."""
    share = share or PRIOR_PEOPLE / (scores.shape[1] + PRIOR_PEOPLE)
    return ((1 - share) * namespace(scores).var(scores, axis=1) + share * usual**2) ** 0.5


def learn_shares(folds: Sequence[Fold]) -> Array:
    """Each scorer's share of the sum, given scores of equal spread. They add up to one.

    They are Fisher's discriminant on the margins of the right person over the others. Unlike a
    log loss, that still tells scorers apart if none of them makes errors.
    """
    useful = _better_than_chance(folds)
    margins = [_margins(Fold(scores[useful], truth).balanced()) for scores, truth in folds]
    shares = _discriminant([own.reshape(len(own), -1) for own in margins])
    # Where most probes are named, only the closest rival matters. Elsewhere it is mostly luck.
    accuracy = np.mean(np.hstack([np.tensordot(shares, own, 1).min(axis=1) > 0 for own in margins]))
    closest = [own[:, np.arange(own.shape[1]), own.mean(axis=0).argmin(axis=1)] for own in margins]
    shares += max(2 * accuracy - 1, 0) * (_discriminant(closest) - shares)
    n_probes = sum(len(fold.truth) for fold in folds)
    shares = n_probes * divide(shares, float(shares.sum())) + PRIOR_PROBES / len(shares)
    shares[shares < min(MIN_SHARE * shares.sum(), shares.max())] = 0
    return np.eye(len(useful))[:, useful] @ shares / shares.sum()


def spreads(folds: Sequence[Fold]) -> Array:
    """How far each scorer's scores usually differ between people; zero if only by rounding."""
    spread = np.sqrt(np.mean([fold.scores.var(axis=2).mean(axis=1) for fold in folds], axis=0))
    return np.where(spread > 1e-9, spread, 0)


def _better_than_chance(folds: Sequence[Fold]) -> Array:
    """Which scorers clearly favour the right person. Luck would give the others some weight."""
    leads = np.hstack([_margins(fold).mean(axis=2) for fold in folds])
    t = leads.mean(axis=1) * leads.shape[1] ** 0.5 / (leads.std(axis=1) + 1e-9)
    return t >= min(MIN_T, t.max() / 2, t.max())  # with few probes, none may be clear


def _margins(fold: Fold) -> Array:
    """Of shape (n_scorers, n_probes, n_rivals), in each probe's spread."""
    scores = divide(fold.scores, np.sqrt(fold.scores.var(axis=2).mean(axis=0))[:, None])
    right = fold.truth[:, None] == np.arange(scores.shape[2])
    rivals = scores[:, ~right].reshape(*scores.shape[:2], -1)
    return np.arcsinh(scores[:, right, None] - rivals)  # a very wide margin is hardly safer


def _discriminant(margins: Sequence[Array]) -> Array:
    """The shares, none negative, whose margins have the largest mean for their variance."""
    mean = np.mean([own.mean(axis=1) for own in margins], axis=0)
    covariance = np.mean([np.atleast_2d(np.cov(own, bias=True)) for own in margins], axis=0)
    # A few folds tell the scorers' correlations only roughly, so they are halved.
    root = np.linalg.cholesky(covariance + np.diag(np.diag(covariance) + 1e-3))
    shares = nnls(root.T, np.linalg.solve(root, mean))[0]
    return divide(shares, float(shares.sum()))
