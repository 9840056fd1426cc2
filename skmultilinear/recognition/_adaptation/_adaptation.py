"""The conditions that ``adapt`` has added: their samples, and an expert for each group of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import Grid
from skmultilinear._linalg import distinct_rows
from skmultilinear.recognition._adaptation._batches import Batch, merged, packed, unscored
from skmultilinear.recognition._adaptation._experts import learns_together, trained_expert
from skmultilinear.recognition._adaptation._gate import TRAINED, Gate
from skmultilinear.recognition._adaptation._naming import allowed_conditions, completed, widened
from skmultilinear.recognition._adaptation._teaching import Group, Teacher, Trained
from skmultilinear.recognition._exemplars import Exemplars

SAME_CONDITION = 0.5  # a batch without names joins an earlier one that claims this share of it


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
        self, values: Array, labels: Array, factors: pd.DataFrame, trained: Trained
    ) -> Self:
        """Learn the conditions that `factors` names, from these samples and any earlier ones."""
        exemplars = trained.exemplars
        grid = widened(self.grid, factors, len(exemplars.people))
        known = completed(_shared(grid.known_codes(factors), exemplars), values)
        added = known.shape[1] - self.levels.shape[1]
        levels = np.pad(self.levels, [(0, 0), (0, added)], constant_values=-1)
        levels, conditions = self._numbered(levels, known, values)
        batch = Batch(values, conditions, labels, unscored(values, exemplars))
        touched = [np.isin(group.conditions, conditions).any() for group in self.groups]
        kept = tuple(group for group, own in zip(self.groups, touched, strict=True) if not own)
        earlier = [group.batch for group, own in zip(self.groups, touched, strict=True) if own]
        if earlier:
            batch = merged(Batch.join(earlier), batch)
        grown = replace(self, grid=grid, levels=levels, groups=kept)
        return grown._learnt(packed(batch, learns_together(exemplars)), trained)

    def rescored(self, trained: Trained) -> Self:
        """Learnt anew for a gallery that has changed."""
        batches = [group.batch for group in self.groups]
        batches = [own._replace(scores=unscored(own.values, trained.exemplars)) for own in batches]
        return replace(self, groups=(), gate=Gate.of(trained.exemplars))._learnt(batches, trained)

    def drifts(self, conditions: Array) -> Array:
        """What to take off the features of probes under these conditions."""
        first = self.groups[0].drifts
        table = np.zeros((len(self.levels) + 1, first.shape[1]), first.dtype)
        for group in self.groups:
            table[group.conditions] = group.drifts
        return table[conditions]

    def conditions(self, values: Array, known: Array | None, exemplars: Exemplars) -> Array:
        """The added condition that each probe is under, or TRAINED."""
        if known is None:
            return self._choose(values, np.ones((len(values), len(self.levels) + 1), bool))
        patterns, which = distinct_rows(_shared(known, exemplars))
        allowed = np.zeros((len(patterns), len(self.levels) + 1), bool)
        for row, pattern in zip(allowed, patterns, strict=True):
            row[:-1], is_named = allowed_conditions(self.levels, pattern)
            row[TRAINED] = not row.any() or (not is_named and len(exemplars.matching(pattern)) > 0)
        allowed = allowed[which]
        found = np.where(allowed[:, TRAINED], TRAINED, allowed.argmax(axis=1))
        if len(open_ := np.flatnonzero(allowed.sum(axis=1) > 1)):
            found[open_] = self._choose(values[open_], allowed[open_])
        return found

    def _choose(self, values: Array, allowed: Array) -> Array:
        return self.gate(values, allowed, [group.points for group in self.groups])

    def _numbered(self, levels: Array, known: Array, values: Array) -> tuple[Array, Array]:
        """The conditions' levels with any new ones added, and each sample's condition."""
        unnamed = np.all(levels < 0, axis=1)
        if np.all(known < 0):  # users who name nothing may mean the same subject, or the next
            allowed = np.tile(np.r_[unnamed, True], (len(values), 1))
            votes = np.bincount(self._choose(values, allowed) + 1, minlength=len(levels) + 1)[1:]
            if votes.max(initial=0) >= SAME_CONDITION * len(values):
                return levels, np.full(len(values), votes.argmax())
            return np.vstack([levels, known[:1]]), np.full(len(values), len(levels))
        patterns, which = distinct_rows(known)
        numbers = {tuple(own): number for number, own in enumerate(levels.tolist())}
        new = np.array([tuple(own) not in numbers for own in patterns.tolist()])
        found = np.array([numbers.get(tuple(own), -1) for own in patterns.tolist()])
        found[new] = len(levels) + np.arange(new.sum())
        return np.vstack([levels, patterns[new]]), found[which]

    def _learnt(self, batches: Sequence[Batch], trained: Trained) -> Self:
        teacher = Teacher(trained, self.levels, self.gate)
        return replace(self, groups=(*self.groups, *teacher.groups(batches, self.groups)))


def conditioned(
    scores: Array,
    values: Array,
    conditions: Array,
    known: Array | None,
    groups: Sequence[Group],
    exemplars: Exemplars,
) -> Array:
    """The probes' log-likelihoods, with what their adapted or known conditions add."""
    found = scores.astype(float)
    for group in groups:
        if len(rows := np.flatnonzero(np.isin(conditions, group.conditions))):
            numbers = np.searchsorted(group.conditions, conditions[rows])
            found[rows] = group.reliance * found[rows] + group.expert(values[rows], numbers)
    if known is not None and len(rows := np.flatnonzero(conditions == TRAINED)):
        known = _shared(known, exemplars)[rows, : exemplars.levels.shape[1]]
        patterns, which = distinct_rows(known)
        for number, pattern in enumerate(patterns.tolist()):
            if (expert := trained_expert(exemplars, tuple(pattern))) is not None:
                own = rows[which == number]
                found[own] += expert(values[own], np.zeros_like(own))
    return found


def _shared(known: Array, exemplars: Exemplars) -> Array:
    """Without the factors that belong to one person, which would give the answer away."""
    columns = np.arange(known.shape[1])
    is_shared = np.isin(columns, exemplars.shared) | (columns >= exemplars.levels.shape[1])
    return np.where(is_shared, known, -1)
