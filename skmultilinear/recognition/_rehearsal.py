"""Copies of a recogniser that each lack some people, who stand in for strangers."""

from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, to_host
from skmultilinear._core import (
    Recognizer,
    enroll,
    find_step,
    fitted_steps,
    join_rows,
    take_rows,
    transform_through,
)
from skmultilinear._labels import encode, join, positions
from skmultilinear._linalg import evenly_spaced, rank_in_group

# Strangers' samples in each rehearsal. Those that are kept are scored again at every enrolment.
MAX_SCORED, MAX_KEPT = 2000, 300
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1


class Strangers(NamedTuple):
    """Samples as the recogniser gets them, after any earlier steps of a Pipeline."""

    samples: Any
    owners: Array  # each one's position among the absent people
    scores: Array


@dataclass(frozen=True)
class Rehearsal:
    """A recogniser, the people whom it lacks, and some samples of those."""

    estimator: Any
    absent: pd.Index
    strangers: Strangers | None = None

    def with_strangers(self, X: Any, y: pd.Series) -> Self:
        """With more samples of people who are absent, or who will be from now on."""
        labels = encode(y, by_value=True)[1]
        absent = join(self.absent, labels[positions(self.absent, labels) < 0])
        owners = positions(absent, y)
        rows = np.sort(_spread_over(np.arange(len(y)), owners, MAX_SCORED))
        samples = transform_through(
            find_step(self.estimator, "score_samples")[0], take_rows(X, rows)
        )
        new = Strangers(samples, owners[rows], _scores(self.estimator, samples))
        if self.strangers is not None:
            new = Strangers(*map(join_rows, self.strangers, new))
        rows = _spread_over(new.scores, new.owners, MAX_KEPT)
        kept = Strangers(*(deepcopy(take_rows(part, rows)) for part in new))
        return replace(self, absent=absent, strangers=kept)

    def with_known(self, X: Any, y: pd.Series, factors: pd.DataFrame) -> Self:
        """With more samples in the recogniser's gallery, and the strangers scored against them."""
        estimator, strangers = enroll(twin(self.estimator), X, y, factors), self.strangers
        if strangers is not None:
            strangers = strangers._replace(scores=_scores(estimator, strangers.samples))
        return replace(self, estimator=estimator, strangers=strangers)


def twin(estimator: Any) -> Any:
    """A copy of an estimator to enrol or adapt. It shares what those cannot change."""
    *earlier, last = fitted_steps(estimator)
    shared = {id(step): step for step in earlier}
    if isinstance(last, Recognizer):  # which replaces its state, and never changes it
        shared[id(last)] = copy(last)
    return deepcopy(estimator, shared)


def _scores(estimator: Any, samples: Any) -> Array:
    return to_host(find_step(estimator, "score_samples")[1].score_samples(samples))


def _spread_over(values: Array, owners: Array, limit: int) -> Array:
    """At most `limit` rows: as many of each person, spread evenly over their values."""
    order = np.lexsort([values, owners])
    people, starts, sizes = np.unique(owners[order], return_index=True, return_counts=True)
    chosen = evenly_spaced(len(people), limit)
    counts = np.minimum(sizes[chosen], limit // len(chosen))
    person = chosen.repeat(counts)
    ranks = (rank_in_group(person) + (0.5 + GOLDEN * person) % 1) / counts.repeat(counts)
    return order[starts[person] + (ranks * sizes[person]).astype(np.intp)]
