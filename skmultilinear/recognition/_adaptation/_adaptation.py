"""The conditions that ``adapt`` has added: their samples, and an expert for each group of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import Grid
from skmultilinear._linalg import distinct_rows
from skmultilinear.recognition._adaptation._batches import Batch, new_batch, packed
from skmultilinear.recognition._adaptation._drift import have_drifted_apart
from skmultilinear.recognition._adaptation._experts import learns_together, trained_expert
from skmultilinear.recognition._adaptation._gate import TRAINED, Gate
from skmultilinear.recognition._adaptation._naming import Vocabulary, completed
from skmultilinear.recognition._adaptation._teaching import Group, Teacher, Trained
from skmultilinear.recognition._exemplars import Exemplars

SAME_CONDITION = 0.5  # a batch without names joins an earlier one that claims this share of it


@dataclass(frozen=True, eq=False)
class Adaptation:
    """Each condition's levels, and the groups. A call changes only the groups that it names."""

    vocabulary: Vocabulary
    levels: Array  # (n_conditions, n_factors); -1 where a condition has no name
    groups: tuple[Group, ...]
    gate: Gate
    n_known: int = 0  # the gallery's first entries, who were there at the last call to `adapt`
    # While everyone who was there then still is: the gallery's number of samples then, and, once
    # enrolment has changed the groups, what that call had learnt. Forgetting can come back to it.
    n_samples: int | None = None
    taught: "Adaptation | None" = None

    @classmethod
    def of(cls, grid: Grid, exemplars: Exemplars) -> Self:
        """With no conditions yet."""
        vocabulary = Vocabulary(grid, grid, exemplars.shared)
        return cls(vocabulary, np.empty((0, len(grid.names) - 1), np.intp), (), Gate.of(exemplars))

    def with_samples(
        self, values: Array, labels: Array, factors: pd.DataFrame, trained: Trained
    ) -> Self:
        """Learn the conditions that `factors` names, from these samples and any earlier ones."""
        exemplars = trained.exemplars
        bin_size = len(exemplars.people) if learns_together(exemplars) else None
        vocabulary = self.vocabulary.with_levels(factors, labels, bin_size)
        known = completed(vocabulary.telling(vocabulary.grid.known_codes(factors)), values)
        added = known.shape[1] - self.levels.shape[1]
        levels = np.pad(self.levels, [(0, 0), (0, added)], constant_values=-1)
        sizes = len(exemplars.people), len(exemplars.owners)
        grown = type(self)(vocabulary, levels, self.groups, self.gate, *sizes)
        patterns, which = distinct_rows(known)
        batch = new_batch(values, which, labels, exemplars)
        parts = (batch.select(which == i) for i in range(len(patterns)))
        numbers = np.array(list(map(partial(grown._joined, exemplars), patterns, parts)))
        is_new = numbers < 0
        numbers[is_new] = len(levels) + np.arange(is_new.sum())
        touched = [np.isin(group.conditions, numbers).any() for group in self.groups]
        kept = tuple(group for group, own in zip(self.groups, touched, strict=True) if not own)
        earlier = [group.batch for group in compress(self.groups, touched)]
        grown = replace(grown, levels=np.vstack([levels, patterns[is_new]]), groups=kept)
        return grown._learnt([*earlier, batch._replace(conditions=numbers[which])], trained)

    def relearnt(self, more: Batch, trained: Trained) -> Self:
        """Learnt anew for a gallery that has changed, with some more samples."""
        batches = [new_batch(*group.batch[:3], trained.exemplars) for group in self.groups]
        taught = None if self.n_samples is None else self.taught or self
        emptied = replace(self, groups=(), gate=Gate.of(trained.exemplars), taught=taught)
        return emptied._learnt([*batches, more], trained)

    def without(self, stays: Array, trained: Trained) -> "Adaptation":
        """For a gallery in which only a mask of the entries `stays`.

        The others' labelled samples go, and so do those that ``adapt`` took for theirs.
        """
        exemplars, known = trained.exemplars, stays[: self.n_known]
        if known.all() and self.taught is not None and len(exemplars.owners) == self.n_samples:
            return self.taught
        entries, parts = np.r_[np.cumsum(stays) - 1, -1], []
        for group in self.groups:
            values, conditions, labels, _ = group.batch
            rows = stays[group.guesses] | ((labels < 0) & (group.guesses >= self.n_known))
            parts.append(
                new_batch(values[rows], conditions[rows], entries[labels[rows]], exemplars)
            )
        rest = replace(self, groups=(), gate=Gate.of(exemplars))
        if not known.all():
            rest = replace(rest, n_known=int(known.sum()), n_samples=None, taught=None)
        if not parts:
            return rest
        batch = Batch.join(parts)
        kept, conditions = np.unique(batch.conditions, return_inverse=True)
        rest = replace(rest, levels=self.levels[kept])
        return rest._learnt([batch._replace(conditions=conditions)], trained)

    def conditions(self, values: Array, known: Array | None, exemplars: Exemplars) -> Array:
        """The added condition that each probe is under, or TRAINED."""
        if known is None:
            return self.gate(values, np.ones((len(values), len(self.levels) + 1), bool))
        patterns, which = distinct_rows(self.vocabulary.telling(known))
        masks = [self.vocabulary.allowed(self.levels, own, exemplars) for own in patterns]
        allowed = np.array(masks)[which]
        found = np.r_[: len(self.levels), TRAINED][allowed.argmax(axis=1)]
        if len(open_ := np.flatnonzero(allowed.sum(axis=1) > 1)):
            found[open_] = self.gate(values[open_], allowed[open_])
        return found

    def corrected(self, values: Array, conditions: Array) -> Array:
        """The probes' features, with their conditions' drifts taken off."""
        values = values.copy()
        for group, rows, numbers in _by_group(self.groups, conditions):
            values[rows] = group.correction(values[rows], numbers)
        return values

    def _joined(self, exemplars: Exemplars, pattern: Array, batch: Batch) -> int:
        """The earlier condition that a batch with these levels adds to, or -1 for a new one."""
        same = np.all(self.levels == pattern, axis=1)
        if np.all(pattern < 0):  # users who name nothing may mean the same subject, or the next
            return self.gate.claimant(batch.values, same, SAME_CONDITION)
        for group, _, numbers in _by_group(self.groups, np.flatnonzero(same)):
            for condition in group.conditions[numbers].tolist():
                earlier = group.batch.select(group.batch.conditions == condition)
                if not have_drifted_apart(earlier, batch, exemplars):
                    return condition
        return -1

    def _learnt(self, parts: Sequence[Batch], trained: Trained) -> Self:
        if not any(len(part.labels) for part in parts):
            return self
        batches = packed(Batch.join(parts), trained.exemplars, learns_together(trained.exemplars))
        new = Teacher(trained, self.levels, self.gate).groups(batches, self.groups)
        gate = self.gate.with_batches([own.batch._replace(labels=own.guesses) for own in new])
        return replace(self, groups=(*self.groups, *new), gate=gate)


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
    for group, rows, numbers in _by_group(groups, conditions):
        found[rows] = group.reliance * found[rows] + group.expert(values[rows], numbers)
    if known is not None and len(rows := np.flatnonzero(conditions == TRAINED)):
        is_shared = np.isin(np.arange(exemplars.levels.shape[1]), exemplars.shared)
        patterns, which = distinct_rows(np.where(is_shared, known[rows, : len(is_shared)], -1))
        for number, pattern in enumerate(patterns.tolist()):
            if (expert := trained_expert(exemplars, tuple(pattern))) is not None:
                own = rows[which == number]
                found[own] += expert(values[own], np.zeros_like(own))
    return found


def _by_group(groups: Sequence[Group], conditions: Array) -> Iterator[tuple[Group, Array, Array]]:
    """Each group that has any of these conditions, their rows, and their numbers within it."""
    wanted = set(conditions.tolist())
    for group in groups:
        if not wanted.isdisjoint(group.conditions.tolist()):
            rows = np.flatnonzero(np.isin(conditions, group.conditions))
            yield group, rows, np.searchsorted(group.conditions, conditions[rows])
