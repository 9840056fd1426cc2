"""All that a fitted recogniser knows, as one value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import add, mul
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import batches, map_blocks, map_rows, namespace, take
from skmultilinear._gallery import Gallery, Samples
from skmultilinear._labels import Grid
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import dots, unit
from skmultilinear.recognition._conditions import Conditions, canonical_order
from skmultilinear.recognition._fusion import Calibration
from skmultilinear.recognition._levels import LevelEstimator
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._population import Population
from skmultilinear.recognition._sources import Coded, Source
from skmultilinear.recognition._trial import Selection, Weight

# The columns of the gallery's `Samples.conditions`: the sample's condition, and whether that was
# only guessed. Each factor's level follows, or -1 where it is unknown.
CONDITION, FREE = 0, 1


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

    def people(self) -> list[Samples]:
        """Each entry's samples."""
        ends = pairwise(np.searchsorted(self.owners, np.arange(len(self.entries) + 1)).tolist())
        return [Samples(self.values[a:b, :], self.known[a:b]) for a, b in ends]


@dataclass(frozen=True)
class Model:
    """Sources of codes, a matcher for each, how their scores add up, and the gallery.

    The first source is the *guide*: it also tells the conditions and the other factors. A sample
    in the gallery is all its codes, side by side.
    """

    sources: tuple[Source, ...]
    conditions: Conditions
    matchers: Mapping[str, Matcher]
    weights: Mapping[tuple[str, str], Weight]  # by source and scorer
    calibration: Calibration
    factors: tuple[LevelEstimator, ...]
    gallery: Gallery

    @classmethod
    def learn(
        cls,
        coded: Sequence[Coded],
        conditions: Conditions,
        assigned: Array,
        selection: Selection,
        grid: Grid,
        y: Any,
    ) -> Self:
        """Learn the selected scorers from all samples, and then each person's template."""
        weights, order = selection.weights, canonical_order(coded[0][1], grid.codes[:, 0], assigned)
        labels, assigned = grid.codes[order], assigned[order]
        owners, sources, parts = labels[:, 0], list[Source](), []
        for source, codes in coded:
            scorers = tuple(scorer for name, scorer in weights if name == source.name)
            if scorers or not sources:
                sources.append(replace(source, scorers=scorers))
                parts.append(take(codes, order))

        matchers = {
            source.name: Matcher.learn(
                source, codes, owners, assigned, labelled=conditions.labelled is not None
            )
            for source, codes in zip(sources, parts, strict=True)
        }
        factors = tuple(
            map_blocks(
                lambda levels: LevelEstimator.learn(parts[0], owners, assigned, levels),
                list(labels.T[1:]),
                on=parts[0],
            )
        )
        known = np.c_[assigned, np.zeros_like(assigned), labels[:, 1:]]
        table = Table(
            namespace(parts[0]).concat(parts, axis=1), known, owners, np.arange(grid.shape[0])
        )
        gallery = Gallery.of(grid.levels[0], y, table.people())
        return cls(
            tuple(sources), conditions, matchers, weights, selection.calibration, factors, gallery
        )._with_templates(table)

    def encode(self, X: Array) -> dict[str, Array]:
        """The codes of flat samples, by source."""
        return {source.name: source.encode(X) for source in self.sources}

    def scores(self, codes: Mapping[str, Array]) -> Array:
        """The weighted sum of the scorers, of shape (n, n_entries)."""
        shares = (weight.share for weight in self.weights.values())
        return reduce(add, map(mul, shares, self._terms(codes)))

    def familiarity(self, codes: Mapping[str, Array]) -> Array:
        """How much each probe looks like someone in the gallery."""
        shares = [
            weight.share * self.matchers[source].scorers[scorer].vigilance
            for (source, scorer), weight in self.weights.items()
        ]
        return self.calibration.prominence(
            list(self._terms(codes)), [s / sum(shares) for s in shares]
        )

    def levels(self, codes: Mapping[str, Array], entries: Array) -> Array:
        """Each factor's level, (n, n_factors), for probes that show these entries."""
        name, n_conditions = self.sources[0].name, self.conditions.n_trained
        found, people = np.empty((len(entries), len(self.factors)), np.intp), np.unique(entries)
        person_bytes = 64 * n_conditions * self.sources[0].encoder.size
        for some in batches(len(people) if self.factors else 0, person_bytes, budget=2**25):
            table = self._table(people[some])
            deviations = self.matchers[name].population.predict(
                self._guide(table.values), table.owners, table.conditions, table.entries
            )
            for owner, entry in enumerate(table.entries):
                rows = np.flatnonzero(entries == entry)
                probes, own = take(codes[name], rows), deviations[owner, :n_conditions, :]
                found[rows] = np.transpose([estimate(probes, own) for estimate in self.factors])
        return found

    def similarity(self, X: Array, Y: Array) -> Array:
        """The scorers' mean cosine, for pairs of flat samples."""
        first, second = self.encode(X), self.encode(Y)

        def cosines(source: str, name: str) -> Array:
            scorer, size = self.matchers[source].scorers[name], first[source].shape[1]

            def compare(pairs: Array) -> Array:
                return dots(
                    unit(scorer.embed(pairs[:, :size])), unit(scorer.embed(pairs[:, size:]))
                )

            pairs = namespace(first[source]).concat([first[source], second[source]], axis=1)
            return map_rows(compare, pairs, scorer.values_per_sample, at_least=1)

        return reduce(add, (cosines(*name) for name in self.weights)) / len(self.weights)

    def enrolled(self, X: Array, y: pd.Series, levels: Array, grid: Grid) -> Self:
        """The model with more samples, whose templates are made just as in :meth:`learn`."""
        codes = list(self.encode(X).values())
        assigned = self.conditions.assign(codes[0], levels, grid)
        free = np.any(levels < 0, axis=1) | (self.conditions.labelled is None)
        new = Samples(namespace(codes[0]).concat(codes, axis=1), np.c_[assigned, free, levels])
        gallery, changed = self.gallery.with_samples(y, new)
        model = replace(self, gallery=gallery)
        table = model._table(changed)
        guide, free = self._guide(table.values), table.known[:, FREE] == 1
        conditions, strays, own = self.conditions.widened(guide, table.owners, free)
        if not len(strays):
            return model._with_templates(table)
        # Whoever alone covered a condition would attract every probe there, so all must cover it.
        table.known[strays, CONDITION], table.known[strays, FREE] = own, 0
        people = dict(zip(changed.tolist(), table.people(), strict=True))
        samples = tuple(people.get(entry, own) for entry, own in enumerate(gallery.samples))
        return replace(
            self, conditions=conditions, gallery=replace(gallery, samples=samples)
        )._relearnt()

    def _terms(self, codes: Mapping[str, Array]) -> Iterator[Array]:
        """Each scorer's scores, with a usual spread of one."""
        for (source, scorer), weight in self.weights.items():
            matcher = self.matchers[source]
            yield weight.scale * matcher.scores(scorer, codes[source], self.gallery.templates)

    def _relearnt(self) -> Self:
        """With the populations and all templates made anew from the gallery's samples."""
        table, matchers = self._table(np.arange(len(self.gallery.owners))), {}
        for name, codes in self._split(table.values).items():
            parts = self.matchers[name].population.parts
            population = Population.learn(codes, table.owners, table.conditions, parts)
            matchers[name] = replace(self.matchers[name], population=population)
        return replace(self, matchers=matchers)._with_templates(table)

    def _table(self, entries: Array) -> Table:
        people = self.gallery.samples_of(entries)
        owners = np.repeat(np.arange(len(people)), [len(own.conditions) for own in people])
        samples = Samples.join(people)
        guide, conditions = self._guide(samples.values), samples.conditions[:, CONDITION]
        values, known = samples.select(canonical_order(guide, owners, conditions))
        return Table(values, known, owners, entries)

    def _with_templates(self, table: Table) -> Self:
        templates: dict[str, Array] = {}
        for name, codes in self._split(table.values).items():
            own = codes, table.owners, table.conditions, table.entries
            templates.update(self.matchers[name].templates(*own))
        return replace(self, gallery=self.gallery.with_templates(table.entries, templates))

    def _split(self, values: Array) -> dict[str, Array]:
        """Gallery samples as codes, by source."""
        ends = pairwise(accumulate((source.encoder.size for source in self.sources), initial=0))
        return {s.name: values[:, a:b] for s, (a, b) in zip(self.sources, ends, strict=True)}

    def _guide(self, values: Array) -> Array:
        return values[:, : self.sources[0].encoder.size]
