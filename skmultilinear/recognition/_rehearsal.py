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
    forget,
    join_rows,
    take_rows,
    transform_through,
)
from skmultilinear._labels import dropped, encode, join, positions
from skmultilinear._linalg import evenly_spaced, rank_in_group
from skmultilinear.recognition._classifier import MultilinearClassifier

# Strangers' samples: those of one call that are scored, and those of them that are kept. Kept ones
# are scored again at every enrolment. Later people keep ever fewer, and none pushes others' out.
MAX_SCORED, MAX_KEPT = 2000, 300
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between 0 and 1


class Strangers(NamedTuple):
    """Samples as the recogniser gets them, after any earlier steps of a Pipeline."""

    samples: Any
    owners: Array  # each one's position among the absent people
    scores: Array

    def select(self, rows: Array) -> "Strangers":
        """Some of the samples."""
        return Strangers(*(take_rows(part, rows) for part in self))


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
        earlier = np.zeros(0, np.intp) if self.strangers is None else self.strangers.owners
        room = MAX_KEPT * len(labels) // len(absent) - np.isin(earlier, owners).sum()
        if room <= 0:
            return replace(self, absent=absent)
        rows = np.sort(_spread_over(np.arange(len(y)), owners, MAX_SCORED))
        samples = transform_through(
            find_step(self.estimator, "score_samples")[0], take_rows(X, rows)
        )
        new = Strangers(samples, owners[rows], _scores(self.estimator, samples))
        new = deepcopy(new.select(_spread_over(new.scores, new.owners, room)))
        if self.strangers is not None:
            new = Strangers(*map(join_rows, self.strangers, new))
        return replace(self, absent=absent, strangers=new)

    def with_known(self, X: Any, y: pd.Series, factors: pd.DataFrame) -> Self:
        """With more samples in the recogniser's gallery, and the strangers scored against them."""
        return self._with_estimator(enroll(twin(self.estimator), X, y, factors))

    def without(self, labels: pd.Index) -> Self:
        """Without some people, be they known to the recogniser or strangers."""
        absent, strangers = dropped(self.absent, labels), self.strangers
        if strangers is not None:
            owners = positions(absent, self.absent)[strangers.owners]
            rows = np.flatnonzero(owners >= 0)
            strangers = strangers._replace(owners=owners).select(rows) if len(rows) else None
        rest = replace(self, absent=absent, strangers=strangers)
        known = dropped(labels, self.absent)
        return rest._with_estimator(forget(twin(self.estimator), known)) if len(known) else rest

    def like(self, estimator: Any) -> Self:
        """A crowd exactly if that estimator's gallery is one. Sketches score a little lower."""
        own, other = (fitted_steps(one)[-1] for one in (self.estimator, estimator))
        if not all(isinstance(one, MultilinearClassifier) for one in (own, other)):
            return self
        if (own._model.crowd is None) == (other._model.crowd is None):
            return self
        changed = twin(self.estimator)
        fitted_steps(changed)[-1]._model = own._model.in_form(other._model.crowd is not None)
        return self._with_estimator(changed)

    def _with_estimator(self, estimator: Any) -> Self:
        if (strangers := self.strangers) is not None:
            strangers = strangers._replace(scores=_scores(estimator, strangers.samples))
        return replace(self, estimator=estimator, strangers=strangers)


def twin(estimator: Any) -> Any:
    """A copy of an estimator to enrol, adapt or forget with. It shares what those cannot change."""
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
