"""Adding people's samples to our model and removing them, and remaking what depends on those.

A sample is a *founder* if the populations are learnt from it. Those are the trained samples, and
all that were there when enrolment last added a condition. So what people share follows from the
gallery alone, and forgetting a newcomer takes back whatever their enrolment changed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, take
from skmultilinear._core import Samples
from skmultilinear._linalg import Groups, renumbered
from skmultilinear.recognition._crowd import N_EXAMPLES
from skmultilinear.recognition._exemplars import CONDITION, GIVEN, GUESSED, SINCE, STATUS, WAITING
from skmultilinear.recognition._maps import MapExtractor
from skmultilinear.recognition._sources import stored
from skmultilinear.recognition._templates import Table, TemplateModel

# A crowd adds conditions once this share of its people wait for them. That remakes everyone's
# sketch, and so costs each of those people's enrolments at most ten times as much.
MIN_WAITING = 0.1


@dataclass(frozen=True, eq=False)
class MembershipModel(TemplateModel):
    """A model whose gallery can grow and shrink."""

    def _with_samples(self, extracted: Mapping[str, Array], y: pd.Series, known: Array) -> Self:
        """Their templates are made just as the trained people's were."""
        features, sizes = list(extracted.values()), self.grid.shape[1:]
        levels = known[:, : len(sizes)]
        levels = np.where(levels < sizes, levels, -1)
        assigned = self.conditions.assign(features[0], levels)
        status = np.where(self.conditions.is_guessed(levels), GUESSED, GIVEN)
        since = np.full(len(levels), self.conditions.means.shape[0])
        new = Samples(stored(self.sources, features), np.c_[assigned, status, since, levels])
        gallery, changed = self.gallery.with_samples(y, new)
        model = replace(self, gallery=gallery)
        table = model._table(changed)
        is_guessed = table.known[:, STATUS] != GIVEN
        strays = self.conditions.strays(self._guide(table.values), table.owners, is_guessed)
        if not len(strays):
            return model._with_templates(changed)
        # Whoever alone covered a condition would attract every probe there, so all must cover it.
        table.known[strays, STATUS] = WAITING
        model = model._with_table(table)
        people = model.gallery.samples_of(model._everyone)
        waiting = np.flatnonzero([WAITING in own.conditions[:, STATUS] for own in people])
        if model._is_crowd and len(waiting) < MIN_WAITING * len(people):
            return model._with_templates(changed)
        return model._widened(waiting)

    def _widened(self, entries: Array) -> Self:
        """With new conditions for these entries' waiting samples."""
        table = self._table(entries)
        rows = np.flatnonzero(table.known[:, STATUS] == WAITING)
        conditions, own = self.conditions.widened(take(self._guide(table.values), rows))
        table.known[rows, CONDITION], table.known[rows, STATUS] = own, GIVEN
        return replace(self, conditions=conditions)._with_table(table)._relearnt()

    def _without(self, labels: pd.Index) -> Self:
        """Without these people's samples, their templates, and their cells as donors."""
        stays, n_conditions = self.gallery.stays(labels), self.conditions.means.shape[0]
        leaving = np.flatnonzero(~stays)
        first = min(own.conditions[:, SINCE].min() for own in self.gallery.samples_of(leaving))
        model = replace(self, gallery=self.gallery.without(labels))
        if first < n_conditions and not (
            self.crowd and model._is_crowd and model._can_spare(leaving)
        ):
            return model._refounded(lost_trained=first < self.conditions.n_trained)
        entries = np.cumsum(stays) - 1
        matchers = {name: own.renumbered(entries) for name, own in self.matchers.items()}
        model = replace(model, matchers=matchers)
        if self.crowd is None:
            return model.in_form(model.pinned)
        if leaving[0] < N_EXAMPLES:
            return model._with_templates(model._everyone)
        return replace(model, crowd=self.crowd.only(np.flatnonzero(stays))).in_form(model.pinned)

    def _can_spare(self, founders: Array) -> bool:
        """Whether these former entries count only in means, which is not worth remaking a crowd."""
        if not all(isinstance(source.extractor, MapExtractor) for source in self.sources):
            return False  # a kernel discriminant holds samples
        if any(np.isin(founders, own.population.donors).any() for own in self.matchers.values()):
            return False
        known = np.concatenate([own.conditions for own in self.gallery.samples_of(self._everyone)])
        started = known[known[:, SINCE] <= known[:, CONDITION], CONDITION]
        return len(np.unique(started)) == self.conditions.means.shape[0]

    def _refounded(self, *, lost_trained: bool) -> Self:
        """Once founders have gone. If most trained people have, all who stay count as trained."""
        table, n_trained = self._table(self._everyone), self.conditions.n_trained
        since = table.known[:, SINCE]
        n_people = len(np.unique(table.owners[since < n_trained]))
        if lost_trained and 2 * n_people < self.grid.shape[0]:
            since = np.zeros_like(since)
        kept, conditions = np.unique(table.conditions, return_inverse=True)
        trained, since = np.flatnonzero(since < n_trained), np.searchsorted(kept, since)
        # A condition's mean is of the samples that started it or, if those are gone, of its others.
        is_orphan = ~np.isin(conditions, conditions[since <= conditions])
        since[is_orphan] = conditions[is_orphan]
        table.known[:, CONDITION], table.known[:, SINCE] = conditions, since
        rows = np.flatnonzero(since <= conditions)
        means = Groups(conditions[rows]).means(take(self._guide(table.values), rows))
        matchers = dict(self.matchers)
        if lost_trained:
            for name, features in self._split(table.values).items():
                matchers[name] = matchers[name].confined(
                    take(features, trained), renumbered(table.owners[trained])
                )
        else:
            means[:n_trained, :] = self.conditions.means[:n_trained, :]
        model = replace(self, matchers=matchers, conditions=self.conditions.narrowed(kept, means))
        return model._with_table(table)._relearnt()

    def _with_table(self, table: Table) -> Self:
        """With these entries' samples as the table has them."""
        values = stored(self.sources, [table.values])
        people = dict(zip(table.entries.tolist(), table.people(values), strict=True))
        samples = tuple(people.get(entry, own) for entry, own in enumerate(self.gallery.samples))
        return replace(self, gallery=replace(self.gallery, samples=samples))

    def _relearnt(self) -> Self:
        """With new populations and templates, once the conditions or the founders have changed."""
        table = self._table(self._everyone)
        rows = np.flatnonzero(table.known[:, SINCE] < self.conditions.means.shape[0])
        matchers = {
            name: self.matchers[name].with_donors(
                take(features, rows), table.owners[rows], table.conditions[rows]
            )
            for name, features in self._split(table.values).items()
        }
        return replace(self, matchers=matchers)._with_templates(table.entries, table)
