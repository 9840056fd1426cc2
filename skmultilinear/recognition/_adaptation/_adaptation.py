"""The conditions that ``adapt`` has added: their samples, and an expert for each group of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import Grid
from skmultilinear._linalg import evenly_spaced, renumbered, squared_norms
from skmultilinear.recognition._adaptation._base import Batch, Expert
from skmultilinear.recognition._adaptation._experts import (
    MAX_SAMPLES,
    gallery_batch,
    learner_for,
    learns_together,
    trained_expert,
)
from skmultilinear.recognition._adaptation._gate import TRAINED, Gate
from skmultilinear.recognition._adaptation._labelling import learn_expert
from skmultilinear.recognition._adaptation._naming import allowed_conditions, completed, widened
from skmultilinear.recognition._conditions import canonical_order, nearest
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_CONTEXT = 1000  # samples from earlier calls and from the gallery that help to label a group
SAME_CONDITION = 0.5  # a batch without names joins an earlier one that claims this share of it


class Group(NamedTuple):
    """Conditions that were learnt together."""

    conditions: Array  # their numbers, ascending; the expert counts them from zero
    batch: Batch
    guesses: Array  # the likeliest entry of each sample
    expert: Expert


@dataclass(frozen=True, eq=False)
class Adaptation:
    """Each condition's levels, and the groups. A call changes only the groups that it names."""

    grid: Grid  # the trained one, with the factors and levels that have been added
    levels: Array  # (n_conditions, n_factors); -1 where a condition has no name
    groups: tuple[Group, ...]
    gate: Gate

    @classmethod
    def of(cls, grid: Grid, exemplars: Exemplars) -> Self:
        """With no conditions yet."""
        return cls(grid, np.empty((0, len(grid.names) - 1), np.intp), (), Gate.of(exemplars))

    def with_samples(
        self, batch: Batch, factors: pd.DataFrame, exemplars: Exemplars, log_priors: Array
    ) -> Self:
        """Learn the conditions that `factors` names, from these samples and any earlier ones."""
        grid = widened(self.grid, factors, len(exemplars.people))
        known = completed(_shared(grid.known_codes(factors), exemplars), batch.values)
        added = known.shape[1] - self.levels.shape[1]
        levels = np.pad(self.levels, [(0, 0), (0, added)], constant_values=-1)
        levels, conditions = self._numbered(levels, known, batch.values)
        batch = batch._replace(conditions=conditions)
        touched = [np.isin(group.conditions, conditions).any() for group in self.groups]
        kept = tuple(group for group, own in zip(self.groups, touched, strict=True) if not own)
        earlier = [group.batch for group, own in zip(self.groups, touched, strict=True) if own]
        if earlier:
            batch = _merged(Batch.join(earlier), batch)
        grown = replace(self, grid=grid, levels=levels, groups=kept)
        return grown._learnt(_packed(batch, learns_together(exemplars)), exemplars, log_priors)

    def rescored(
        self, score: Callable[[Array], Array], exemplars: Exemplars, log_priors: Array
    ) -> Self:
        """Learnt anew for a gallery that has changed."""
        batches = [own.batch._replace(scores=score(own.batch.values)) for own in self.groups]
        emptied = replace(self, groups=(), gate=Gate.of(exemplars))
        return emptied._learnt(batches, exemplars, log_priors)

    def conditions(self, values: Array, known: Array | None, exemplars: Exemplars) -> Array:
        """The added condition that each probe is under, or TRAINED."""
        if known is None:
            return self.gate(values, np.ones((len(values), len(self.levels) + 1), bool))
        patterns, which = np.unique(_shared(known, exemplars), axis=0, return_inverse=True)
        allowed, n_trained = (
            np.zeros((len(patterns), len(self.levels) + 1), bool),
            exemplars.levels.shape[1],
        )
        for row, pattern in enumerate(patterns):
            allowed[row, :-1], is_named = allowed_conditions(self.levels, pattern)
            is_trained = np.all(pattern[n_trained:] < 0) and len(exemplars.matching(pattern))
            allowed[row, TRAINED] = not allowed[row].any() or (is_trained and not is_named)
        allowed = allowed[which.ravel()]
        found = np.where(allowed[:, TRAINED], TRAINED, allowed.argmax(axis=1))
        if len(open_ := np.flatnonzero(allowed.sum(axis=1) > 1)):
            found[open_] = self.gate(values[open_], allowed[open_])
        return found

    def _numbered(self, levels: Array, known: Array, values: Array) -> tuple[Array, Array]:
        """The conditions' levels with any new ones added, and each sample's condition."""
        unnamed = np.all(levels < 0, axis=1)
        if np.all(known < 0):  # users who name nothing may mean the same subject, or the next
            allowed = np.tile(np.r_[unnamed, True], (len(values), 1))
            votes = np.bincount(self.gate(values, allowed) + 1, minlength=len(levels) + 1)[1:]
            if votes.max(initial=0) >= SAME_CONDITION * len(values):
                return levels, np.full(len(values), votes.argmax())
            return np.vstack([levels, known[:1]]), np.full(len(values), len(levels))
        patterns, which = np.unique(known, axis=0, return_inverse=True)
        numbers = {tuple(own): number for number, own in enumerate(levels.tolist())}
        new = np.array([tuple(own) not in numbers for own in patterns.tolist()])
        found = np.array([numbers.get(tuple(own), -1) for own in patterns.tolist()])
        found[new] = len(levels) + np.arange(new.sum())
        return np.vstack([levels, patterns[new]]), found[which.ravel()]

    def _learnt(self, batches: Sequence[Batch], exemplars: Exemplars, log_priors: Array) -> Self:
        """With a group for each batch."""
        groups, learner = self.groups, learner_for(exemplars, batches)
        for batch in batches:
            conditions, numbers = np.unique(batch.conditions, return_inverse=True)
            parts = [batch._replace(conditions=numbers)]
            for number, known in enumerate(self.levels[conditions]):
                if np.all(known[exemplars.levels.shape[1] :] < 0):
                    parts += gallery_batch(
                        exemplars, known, number, ceil(MAX_CONTEXT / len(conditions))
                    )
            if groups and learns_together(exemplars):
                parts.append(_context(groups, len(conditions)))
            expert, beliefs = learn_expert(learner(Batch.join(parts)), log_priors)
            groups += (Group(conditions, batch, beliefs[: len(numbers)].argmax(axis=1), expert),)
        gate = self.gate.with_batches([group.batch for group in groups])
        return replace(self, groups=groups, gate=gate)


def evidence(
    adaptation: Adaptation | None, values: Array, known: Array | None, exemplars: Exemplars
) -> Array:
    """What each probe's condition adds to its log-likelihoods, of shape (n, n_entries)."""
    found, conditions = (
        np.zeros((len(values), len(exemplars.people))),
        np.full(len(values), TRAINED),
    )
    if adaptation is not None:
        conditions = adaptation.conditions(values, known, exemplars)
        for group in adaptation.groups:
            if len(rows := np.flatnonzero(np.isin(conditions, group.conditions))):
                numbers = np.searchsorted(group.conditions, conditions[rows])
                found[rows] = group.expert(values[rows], numbers)
    if known is not None and len(rows := np.flatnonzero(conditions == TRAINED)):
        known = _shared(known, exemplars)[rows, : exemplars.levels.shape[1]]
        patterns, which = np.unique(known, axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns.tolist()):
            if (expert := trained_expert(exemplars, tuple(pattern))) is not None:
                own = rows[which.ravel() == number]
                found[own] = expert(values[own], np.zeros_like(own))
    return found


def _shared(known: Array, exemplars: Exemplars) -> Array:
    """Without the factors that belong to one person, which would give the answer away."""
    columns = np.arange(known.shape[1])
    is_shared = np.isin(columns, exemplars.shared) | (columns >= exemplars.levels.shape[1])
    return np.where(is_shared, known, -1)


def _merged(earlier: Batch, new: Batch) -> Batch:
    """Both batches. A sample that comes again counts once, and keeps its label unless given one."""
    twins = nearest(earlier.values, new.values)
    rounding = np.finfo(new.values.dtype).eps * squared_norms(earlier.values)
    again = squared_norms(earlier.values - new.values[twins]) <= rounding
    again &= earlier.conditions == new.conditions[twins]
    labels = np.full(len(new.labels), -1)
    np.maximum.at(labels, twins[again], earlier.labels[again])
    new = new._replace(labels=np.where(new.labels < 0, labels, new.labels))
    return Batch.join([earlier.select(~again), new])


def _packed(batch: Batch, together: bool) -> list[Batch]:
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


def _context(groups: Sequence[Group], first_condition: int) -> Batch:
    """Some samples of the latest groups, with their guesses for labels."""
    parts, room = [], MAX_CONTEXT
    for group in groups[::-1]:
        if len(rows := drawn(np.arange(len(group.guesses)), room)):
            parts.append(group.batch._replace(labels=group.guesses).select(rows))
            room -= len(rows)
    batch = Batch.join(parts)
    conditions = first_condition + renumbered(batch.conditions)
    return batch._replace(conditions=conditions, scores=0 * batch.scores)
