"""The part of our model that makes templates from people's samples: in full, or sketches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, Block, batches, cast_like, map_blocks, take
from skmultilinear._core import Model, Samples
from skmultilinear.recognition._conditions import Conditions, canonical_order
from skmultilinear.recognition._crowd import N_EXAMPLES, Crowd, Name, is_crowd, packed
from skmultilinear.recognition._exemplars import CONDITION, STATUS, WAITING, source_columns
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._sources import Source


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

    def in_use(self) -> "Table":
        """Without the samples that wait for a condition."""
        rows = np.flatnonzero(self.known[:, STATUS] != WAITING)
        if len(rows) == len(self.owners):
            return self
        return Table(take(self.values, rows), self.known[rows], self.owners[rows], self.entries)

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
    pinned: bool | None  # whether to keep a crowd, unless the gallery decides that

    def extract(self, X: Array) -> dict[str, Array]:
        """The features of flat samples, by source."""
        return {source.name: source.extract(X) for source in self.sources}

    def in_form(self, pinned: bool | None) -> Self:
        """As a crowd or not; or, given None, as the gallery calls for."""
        model = replace(self, pinned=pinned)
        is_right = model._is_crowd == (self.crowd is not None)
        return model if is_right else model._with_templates(self._everyone)

    @property
    def _is_crowd(self) -> bool:
        if self.pinned is None:
            return is_crowd(self.gallery)
        return self.pinned and len(self.gallery.owners) >= N_EXAMPLES

    @property
    def _everyone(self) -> Array:
        return np.arange(len(self.gallery.owners))

    def _kept(self, X: Array) -> dict[str, Array]:
        """The same, as the model keeps them."""
        return {source.name: source.kept(source.extract(X)) for source in self.sources}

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
        model, is_crowded = self, self._is_crowd
        if is_crowded != (self.crowd is not None) or len(entries) == len(self._everyone):
            gallery, entries = replace(self.gallery, templates={}), self._everyone
            model = replace(
                self, gallery=gallery, crowd=self._learn_crowd() if is_crowded else None
            )
        if model.crowd is not None:
            return replace(model, crowd=model._with_sketches(model.crowd, entries))
        matchers = [own.with_glances() for own in self.matchers.values()]
        templates = self._templates_of(table or self._table(entries), matchers)
        return replace(model, gallery=model.gallery.with_templates(entries, templates))

    def _learn_crowd(self) -> Crowd:
        table = self._table(np.arange(N_EXAMPLES)).in_use()
        features = self._split(table.values)
        return Crowd.learn(self.sources, self.matchers, features, table.owners, table.conditions)

    def _with_sketches(self, crowd: Crowd, entries: Array) -> Crowd:
        """The crowd with new keys and sketches of some entries, made a block at a time."""
        matchers = [
            replace(self.matchers[name], scorers=own) for name, own in crowd.scorers.items()
        ]
        means = self.conditions.means
        person_bytes = 8 * means.shape[0] * sum(source.extractor.size for source in self.sources)
        blocks = [entries[own] for own in batches(len(entries), person_bytes, Block.COPIES)]

        def sketch(some: Array) -> tuple[Array, dict[Name, Array]]:
            return packed(matchers, self._templates_of(self._table(some), matchers))

        for some, made in zip(blocks, map_blocks(sketch, blocks, on=means), strict=True):
            crowd = crowd.with_people(some, *made)
        return crowd

    def _templates_of(self, table: Table, matchers: Sequence[Matcher]) -> dict[str, Array]:
        table, templates = table.in_use(), dict[str, Array]()
        features, known = self._split(table.values), (table.owners, table.conditions, table.entries)
        for own in matchers:
            templates |= own.templates(features[own.name], *known)
        return templates

    def _split(self, values: Array) -> dict[str, Array]:
        """Gallery samples as features, by source."""
        columns = source_columns(self.sources)
        return {s.name: values[:, own] for s, own in zip(self.sources, columns, strict=True)}

    def _guide(self, values: Array) -> Array:
        return values[:, : self.sources[0].extractor.size]
