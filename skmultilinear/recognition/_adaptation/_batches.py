"""The samples that conditions are learnt from: joining them, and keeping them few."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array, check_size
from skmultilinear._linalg import evenly_spaced, squared_norms
from skmultilinear.recognition._conditions import canonical_order
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_SAMPLES = 4000  # that are learnt from together; images cost their square
WILD = 4  # times as far from a condition's median as samples usually are from anything


class Batch(NamedTuple):
    """Samples of one or more conditions, on the host."""

    values: Array  # the features of all sources, side by side
    conditions: Array
    labels: Array  # entries of the gallery; -1 where there is no label
    # The trained recogniser's log-likelihoods. A row is NaN until it is computed, and zero for a
    # sample that only lends its label.
    scores: Array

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


def new_batch(values: Array, conditions: Array, labels: Array, exemplars: Exemplars) -> Batch:
    """A batch that has yet to be scored."""
    shape = len(values), len(exemplars.people)
    check_size(prod(shape), f"The scores of {len(values):,} samples", "Adapt to fewer samples.")
    return Batch(values, conditions, labels, np.full(shape, np.nan, values.dtype))


def packed(batch: Batch, exemplars: Exemplars, together: bool) -> list[Batch]:
    """A batch for each condition or, `together`, for as many as fit. Labels are thinned last."""
    batch, packs = _distinct(batch), list[Array]()
    bounds = np.flatnonzero(np.diff(batch.conditions)) + 1
    for rows in np.split(np.arange(len(batch.labels)), bounds):
        if not exemplars.are_maps:  # which all have a length of one
            rows = rows[~_is_wild(batch.values[rows, exemplars.columns[0]], exemplars)]
        labelled, others = rows[batch.labels[rows] >= 0], rows[batch.labels[rows] < 0]
        labelled = labelled[evenly_spaced(len(labelled), MAX_SAMPLES)]
        rows = np.r_[labelled, others[evenly_spaced(len(others), MAX_SAMPLES - len(labelled))]]
        if together and packs and len(packs[-1]) + len(rows) <= MAX_SAMPLES:
            rows = np.r_[packs.pop(), rows]
        packs.append(rows)
    return [batch.select(rows) for rows in packs]


def _distinct(batch: Batch) -> Batch:
    """In order of condition and content. A sample that recurs counts once, with its last label."""
    order = canonical_order(batch.values, batch.conditions, 0 * batch.conditions)
    values, conditions = batch.values[order], batch.conditions[order]
    rounding = np.finfo(values.dtype).eps * squared_norms(values[1:])
    differs = (squared_norms(np.diff(values, axis=0)) > rounding) | (np.diff(conditions) != 0)
    starts = np.flatnonzero(np.r_[True, differs])
    last = np.maximum.reduceat(np.where(batch.labels[order] >= 0, order, -1), starts)
    first = batch.select(np.minimum.reduceat(order, starts))
    return first._replace(labels=np.where(last >= 0, batch.labels[last], -1))


def _is_wild(features: Array, exemplars: Exemplars) -> Array:
    """Which samples are glitches, which would drag a condition's mean along."""
    distances = squared_norms(features - np.median(features, axis=0))
    return distances > WILD**2 * max(np.median(distances), exemplars.variances.sum())
