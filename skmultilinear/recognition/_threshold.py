"""The score above which only a given share of strangers lie."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from skmultilinear._backend import Array
from skmultilinear._linalg import renumbered
from skmultilinear.recognition._rehearsal import Rehearsal

MIN_PEOPLE = 3  # so that a stand-in for a stranger meets a gallery in which there is a choice
TAIL = 0.2  # the share of the scores that tell its shape: with ten people, that of two


def threshold(rehearsals: Sequence[Rehearsal], n_people: int, rate: float) -> float:
    """The threshold for a gallery of `n_people`, each of whom counts the same as a stranger."""
    tried = [rehearsal.strangers for rehearsal in rehearsals if rehearsal.strangers is not None]
    if n_people < MIN_PEOPLE or not tried:
        return np.inf
    scores = np.concatenate([own.scores for own in tried]).astype(float)
    people = renumbered(np.concatenate([o.owners * len(tried) + i for i, o in enumerate(tried)]))
    if (n_tried := int(people.max()) + 1) == 1:
        return np.inf
    weights = 1 / (n_tried * np.bincount(people)[people])

    # A stranger is rejected only if every known person rejects them, and the rehearsals lack some.
    lacking = np.array([len(rehearsal.absent) for rehearsal in rehearsals])
    level = 1 - (1 - rate) ** (1 - np.average(lacking, weights=lacking) / n_people)

    # A few samples cannot show a rare score, so the tail is taken to be exponential.
    start = _quantile(scores, weights, TAIL)
    mean_excess = weights @ np.maximum(scores - start, 0) / TAIL
    if level < TAIL:
        estimate = start + mean_excess * np.log(TAIL / level)
    else:
        estimate = _quantile(scores, weights, level)
    return float(estimate + mean_excess * _margin(n_tried, rate))


def _quantile(scores: Array, weights: Array, above: float) -> float:
    return float(np.quantile(scores, 1 - above, weights=weights, method="inverted_cdf"))


def _margin(n_people: int, rate: float) -> float:
    """How much further out the next person may lie than those seen so far, in mean excesses.

    This is Student's prediction limit less the Gaussian quantile. People count and samples do not,
    since someone who has a look-alike scores high in all of theirs.
    """
    limit = stats.t.isf(rate, n_people - 1) * np.sqrt((n_people + 1) / (n_people - 1))
    start = stats.norm.isf(TAIL)
    return max(limit - stats.norm.isf(rate), 0) / (stats.norm.pdf(start) / TAIL - start)
