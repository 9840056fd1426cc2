"""The samples that conditions are learnt from: joining them, and keeping them few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array, check_size
from skmultilinear._linalg import evenly_spaced, squared_norms
from skmultilinear.recognition._conditions import canonical_order, nearest
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_SAMPLES = 4000  # that are learnt from together; images cost their square


class Batch(NamedTuple):
    """Samples of one or more conditions, on the host."""

    values: Array  # the features of all sources, side by side
    conditions: Array
    labels: Array  # entries of the gallery; -1 where there is no label
    scores: Array  # the trained recogniser's log-likelihoods; all zero if they tell nothing new

    def select(self, rows: Array) -> "Batch":
        """Some of the samples."""
        return Batch(*(part[rows] for part in self))

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        """All the samples of several batches."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def gallery_batch(exemplars: Exemplars, known: Array, condition: int, limit: int) -> list[Batch]:
    """The gallery's samples under some known levels, if it has any."""
    if not np.any(known >= 0) or not len(rows := drawn(exemplars.matching(known), limit)):
        return []
    scores = np.zeros((len(rows), len(exemplars.people)))  # it has been trained on them
    return [
        Batch(exemplars.values(rows), np.full(len(rows), condition), exemplars.owners[rows], scores)
    ]


def unscored(values: Array, exemplars: Exemplars) -> Array:
    size = len(values) * len(exemplars.people)
    check_size(size, f"The scores of {len(values):,} samples", "Adapt to fewer samples.")
    return np.full((len(values), len(exemplars.people)), np.nan, values.dtype)


def merged(earlier: Batch, new: Batch) -> Batch:
    """Both batches. A sample that comes again counts once, and keeps its label unless given one."""
    twins = nearest(earlier.values, new.values)
    rounding = np.finfo(new.values.dtype).eps * squared_norms(earlier.values)
    again = squared_norms(earlier.values - new.values[twins]) <= rounding
    again &= earlier.conditions == new.conditions[twins]
    labels = np.full(len(new.labels), -1)
    np.maximum.at(labels, twins[again], earlier.labels[again])
    new = new._replace(labels=np.where(new.labels < 0, labels, new.labels))
    return Batch.join([earlier.select(~again), new])


def packed(batch: Batch, together: bool) -> list[Batch]:
    """A batch for each condition or, `together`, for as many as fit. Labels are thinned last."""
    order = canonical_order(batch.values, batch.conditions, batch.labels < 0)
    packs: list[Array] = []
    for rows in np.split(order, np.flatnonzero(np.diff(batch.conditions[order])) + 1):
        labelled, others = rows[batch.labels[rows] >= 0], rows[batch.labels[rows] < 0]
        labelled = labelled[evenly_spaced(len(labelled), MAX_SAMPLES)]
        rows = np.r_[labelled, others[evenly_spaced(len(others), MAX_SAMPLES - len(labelled))]]
        if together and packs and len(packs[-1]) + len(rows) <= MAX_SAMPLES:
            rows = np.r_[packs.pop(), rows]
        packs.append(rows)
    return [batch.select(rows) for rows in packs]
