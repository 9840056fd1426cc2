"""The half of our model that keeps the gallery: people's samples, and the templates made of them.

A sample is a *founder* if the populations are learnt from it. Those are the trained samples, and
all that were there when enrolment last added a condition. So what people share follows from the
gallery alone, and forgetting a newcomer takes back whatever their enrolment changed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, Block, batches, cast_like, map_blocks, take
from skmultilinear._core import Model, Pages, Samples
from skmultilinear._linalg import Groups, renumbered
from skmultilinear.recognition._conditions import Conditions, canonical_order
from skmultilinear.recognition._crowd import Crowd, Name, is_crowd, packed, stand_ins
from skmultilinear.recognition._exemplars import CONDITION, FREE, SINCE, source_columns
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._sources import Source, stored

N_EXAMPLES = 100  # the first people, who show what a crowd's sketches have in common


class Table(NamedTuple):
    """The samples of some entries, sorted by owner and condition. Owner i is ``entries[i]``."""

    values: Array
    known: Array
    owners: Array
    entries: Array

    @property
    def conditions(self) -> Array:
        """The condition of each sample."""
        return self.known[:, CONDITION]

    def people(self, values: Array) -> list[Samples]:
        """Each entry's samples, given the values as the gallery stores them."""
        ends = pairwise(np.searchsorted(self.owners, np.arange(len(self.entries) + 1)).tolist())
        return [Samples(values[a:b, :], self.known[a:b]) for a, b in ends]


@dataclass(frozen=True, eq=False)
class TemplateModel(Model):
    """Sources of features, a matcher for each, and the conditions that every template covers.

    The first source is the *guide*: it also tells the conditions. A sample in the gallery is all
    its features, side by side.
    """

    sources: tuple[Source, ...]
    conditions: Conditions
    matchers: Mapping[str, Matcher]
    crowd: Crowd | None  # if the gallery is one. It then has no templates of its own.

    def extract(self, X: Array) -> dict[str, Array]:
        """The features of flat samples, by source."""
        return {source.name: source.extract(X) for source in self.sources}

    def _kept(self, X: Array) -> dict[str, Array]:
        """The same, as the model keeps them."""
        return {source.name: source.kept(source.extract(X)) for source in self.sources}

    def _with_samples(self, extracted: Mapping[str, Array], y: pd.Series, known: Array) -> Self:
        """Their templates are made just as the trained people's were."""
        features, sizes = list(extracted.values()), self.grid.shape[1:]
        levels = known[:, : len(sizes)]
        levels = np.where(levels < sizes, levels, -1)
        assigned = self.conditions.assign(features[0], levels)
        free = self.conditions.is_guessed(levels)
        since = np.full(len(levels), self.conditions.means.shape[0])
        new = Samples(stored(self.sources, features), np.c_[assigned, free, since, levels])
        gallery, changed = self.gallery.with_samples(y, new)
        model = replace(self, gallery=gallery)
        if is_crowd(gallery):  # in which nobody is alone under a condition
            return model._with_templates(changed)
        table = model._table(changed)
        guide, free = self._guide(table.values), table.known[:, FREE] == 1
        conditions, strays, own = self.conditions.widened(guide, table.owners, free)
        if not len(strays):
            return model._with_templates(changed)
        # Whoever alone covered a condition would attract every probe there, so all must cover it.
        table.known[strays, CONDITION], table.known[strays, FREE] = own, 0
        return model._relearnt(conditions, table)

    def _without(self, labels: pd.Index) -> Self:
        """Without these people's samples, their templates, and their cells as donors."""
        stays, n_conditions = self.gallery.stays(labels), self.conditions.means.shape[0]
        first = min(
            own.conditions[:, SINCE].min()
            for own in self.gallery.samples_of(np.flatnonzero(~stays))
        )
        model = replace(self, gallery=self.gallery.without(labels))
        if first < n_conditions:
            return model._refounded(lost_trained=first < self.conditions.n_trained)
        entries, kept = np.cumsum(stays) - 1, np.flatnonzero(stays)
        return replace(
            model,
            matchers={name: own.renumbered(entries) for name, own in self.matchers.items()},
            crowd=self.crowd and self.crowd.only(kept),
        )._with_templates(kept[:0])

    def _refounded(self, *, lost_trained: bool) -> Self:
        """Once founders have gone. If most trained people have, all who stay count as trained."""
        table, n_trained = (
            self._table(np.arange(len(self.gallery.owners))),
            self.conditions.n_trained,
        )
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
        model = replace(self, matchers=matchers)
        return model._relearnt(self.conditions.narrowed(kept, means), table)

    def _relearnt(self, conditions: Conditions, changed: Table) -> Self:
        """With other conditions and some changed samples, and so new populations and templates."""
        values = stored(self.sources, [changed.values])
        people = dict(zip(changed.entries.tolist(), changed.people(values), strict=True))
        samples = tuple(people.get(entry, own) for entry, own in enumerate(self.gallery.samples))
        model = replace(self, conditions=conditions, gallery=replace(self.gallery, samples=samples))
        table = model._table(np.arange(len(samples)))
        rows = np.flatnonzero(table.known[:, SINCE] < conditions.means.shape[0])
        matchers = {
            name: self.matchers[name].with_donors(
                take(features, rows), table.owners[rows], table.conditions[rows]
            )
            for name, features in self._split(table.values).items()
        }
        return replace(model, matchers=matchers)._with_templates(table.entries, table)

    def _table(self, entries: Array) -> Table:
        people = self.gallery.samples_of(entries)
        owners = np.repeat(np.arange(len(people)), [len(own.conditions) for own in people])
        values, known = Samples.join(people)
        samples = Samples(cast_like(values, self.conditions.means), known)
        guide, conditions = self._guide(samples.values), samples.conditions[:, CONDITION]
        values, known = samples.select(canonical_order(guide, owners, conditions))
        return Table(values, known, owners, entries)

    def _with_templates(self, entries: Array, table: Table | None = None) -> Self:
        """With new ones for some entries, or for all if the gallery has become or left a crowd.

        Their `table` is made unless it is given.
        """
        everyone, crowded, model = np.arange(len(self.gallery.owners)), is_crowd(self.gallery), self
        if crowded != (self.crowd is not None) or len(entries) == len(everyone):
            model, entries = replace(self, gallery=replace(self.gallery, templates={})), everyone
            model = replace(model, crowd=model._empty_crowd() if crowded else None)
        if model.crowd is not None:
            return replace(model, crowd=model._sketched(model.crowd, entries))
        if not len(entries):
            return model
        matchers = [own.with_glances() for own in self.matchers.values()]
        templates = model._made(matchers, table or model._table(entries))
        return replace(model, gallery=model.gallery.with_templates(entries, templates))

    def _empty_crowd(self) -> Crowd:
        table, scorers = self._table(np.arange(N_EXAMPLES)), {}
        for source, features in zip(self.sources, self._split(table.values).values(), strict=True):
            if (matcher := self.matchers[source.name]).scorers:
                examples = matcher.examples(features, table.owners, table.conditions, table.entries)
                scorers[source.name] = stand_ins(matcher, source, *examples)
        return Crowd(scorers, Pages(), {})

    def _sketched(self, crowd: Crowd, entries: Array) -> Crowd:
        """The crowd with new keys and sketches of some entries, made a block at a time."""
        matchers = [
            replace(self.matchers[name], scorers=own) for name, own in crowd.scorers.items()
        ]
        n_conditions, size = (
            self.conditions.means.shape[0],
            sum(s.extractor.size for s in self.sources),
        )
        blocks = [
            entries[own] for own in batches(len(entries), 8 * n_conditions * size, Block.COPIES)
        ]

        def sketch(some: Array) -> tuple[Array, dict[Name, Array]]:
            return packed(matchers, self._made(matchers, self._table(some)))

        for some, made in zip(
            blocks, map_blocks(sketch, blocks, on=self.conditions.means), strict=True
        ):
            crowd = crowd.with_people(some, *made)
        return crowd

    def _made(self, matchers: Sequence[Matcher], table: Table) -> dict[str, Array]:
        features, templates = self._split(table.values), dict[str, Array]()
        for own in matchers:
            templates |= own.templates(
                features[own.name], table.owners, table.conditions, table.entries
            )
        return templates

    def _split(self, values: Array) -> dict[str, Array]:
        """Gallery samples as features, by source."""
        columns = source_columns(self.sources)
        return {s.name: values[:, own] for s, own in zip(self.sources, columns, strict=True)}

    def _guide(self, values: Array) -> Array:
        return values[:, : self.sources[0].extractor.size]
