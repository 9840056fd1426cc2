"""The model of our recogniser: several scorers, whose scores add up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import add, mul
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    map_blocks,
    map_rows,
    namespace,
    take,
    to_host,
)
from skmultilinear._core import Gallery, Model, Samples
from skmultilinear._labels import Grid
from skmultilinear._linalg import dots, unit
from skmultilinear.recognition._conditions import Conditions, canonical_order
from skmultilinear.recognition._fusion import Calibration
from skmultilinear.recognition._levels import LevelEstimator
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._population import Population
from skmultilinear.recognition._priors import log_priors
from skmultilinear.recognition._sources import Extracted, Source
from skmultilinear.recognition._trial import Selection, Trial, Weight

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


@dataclass(frozen=True, eq=False)
class FusedModel(Model):
    """Sources of features, a matcher for each, how their scores add up, and the gallery.

    The first source is the *guide*: it also tells the conditions and the other factors. A sample
    in the gallery is all its features, side by side.
    """

    sources: tuple[Source, ...]
    conditions: Conditions
    matchers: Mapping[str, Matcher]
    weights: Mapping[tuple[str, str], Weight]  # by source and scorer
    calibration: Calibration
    factors: tuple[LevelEstimator, ...]
    priors: Mapping[Any, float]  # as logs, by label

    @classmethod
    def learn(
        cls,
        extracted: Sequence[Extracted],
        trial: Trial,
        selection: Selection,
        priors: Mapping[Any, float],
        grid: Grid,
        y: Any,
    ) -> Self:
        """Learn the selected scorers from all samples, and then each person's template."""
        conditions, assigned = trial.conditions, trial.assigned
        weights, order = (
            selection.weights,
            canonical_order(extracted[0][1], grid.codes[:, 0], assigned),
        )
        labels, assigned = grid.codes[order], assigned[order]
        owners, sources, parts = labels[:, 0], list[Source](), []
        for source, features in extracted:
            scorers = tuple(scorer for name, scorer in weights if name == source.name)
            if scorers or not sources:
                sources.append(replace(source, scorers=scorers))
                parts.append(take(features, order))

        matchers = {
            source.name: Matcher.learn(
                source, features, owners, assigned, labelled=conditions.labelled is not None
            )
            for source, features in zip(sources, parts, strict=True)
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
        shared = tuple(sources), conditions, matchers, weights, selection.calibration, factors
        return cls(grid, gallery, *shared, priors)._with_templates(table)

    def extract(self, X: Array) -> dict[str, Array]:
        """The features of flat samples, by source."""
        return {source.name: source.extract(X) for source in self.sources}

    def scores(self, X: Array) -> Array:
        """The log of each entry's probability, up to a constant for each probe."""
        return self._log_posteriors(self.extract(X))

    def estimate(self, X: Array) -> Array:
        """The likeliest entry, and the other factors given that it is right."""
        features = self.extract(X)
        entries = to_host(namespace(X).argmax(self._log_posteriors(features), axis=1))
        return np.c_[entries, self._levels(features, entries)]

    def values_per_probe(self, n_features: int) -> int:
        """The probes are reduced to their features in smaller blocks."""
        return super().values_per_probe(sum(source.extractor.size for source in self.sources))

    def familiarity(self, X: Array) -> Array:
        """How far the best person stands out from the others."""
        shares = [
            weight.share * self.matchers[source].scorers[scorer].stranger_weight
            for (source, scorer), weight in self.weights.items()
        ]
        return self.calibration.prominence(
            list(self._terms(self.extract(X))), [s / sum(shares) for s in shares]
        )

    def similarity(self, X: Array, Y: Array) -> Array:
        """The scorers' mean cosine, for pairs of flat samples."""
        first, second = self.extract(X), self.extract(Y)

        def cosines(source: str, name: str) -> Array:
            scorer, size = self.matchers[source].scorers[name], first[source].shape[1]

            def compare(pairs: Array) -> Array:
                return dots(
                    unit(scorer.embed(pairs[:, :size])), unit(scorer.embed(pairs[:, size:]))
                )

            pairs = namespace(first[source]).concat([first[source], second[source]], axis=1)
            return map_rows(compare, pairs, scorer.values_per_sample, Block.CACHE)

        return reduce(add, (cosines(*name) for name in self.weights)) / len(self.weights)

    def enrolled(self, X: Array, y: pd.Series, factors: pd.DataFrame) -> Self:
        """The model with more samples, whose templates are made just as in :meth:`learn`."""
        features, levels = list(self.extract(X).values()), self.grid.known_codes(factors)
        assigned = self.conditions.assign(features[0], levels, self.grid)
        free = np.any(levels < 0, axis=1) | (self.conditions.labelled is None)
        new = Samples(
            namespace(features[0]).concat(features, axis=1), np.c_[assigned, free, levels]
        )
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

    def _levels(self, features: Mapping[str, Array], entries: Array) -> Array:
        """Each factor's level, (n, n_factors), for probes that show these entries."""
        name, n_conditions = self.sources[0].name, self.conditions.n_trained
        found, people = np.empty((len(entries), len(self.factors)), np.intp), np.unique(entries)
        person_bytes = 128 * n_conditions * self.sources[0].extractor.size
        for some in batches(len(people) if self.factors else 0, person_bytes, Block.LARGE):
            table = self._table(people[some])
            deviations = self.matchers[name].population.predict(
                self._guide(table.values), table.owners, table.conditions, table.entries
            )
            for owner, entry in enumerate(table.entries):
                rows = np.flatnonzero(entries == entry)
                probes, own = take(features[name], rows), deviations[owner, :n_conditions, :]
                found[rows] = np.transpose([estimate(probes, own) for estimate in self.factors])
        return found

    def _log_posteriors(self, features: Mapping[str, Array]) -> Array:
        shares = (weight.share for weight in self.weights.values())
        fused = reduce(add, map(mul, shares, self._terms(features)))
        evidence, gallery = self.calibration.log_probabilities(fused), self.gallery
        if not self.priors:
            return evidence
        return evidence + cast_like(log_priors(self.priors, gallery.levels[gallery.owners]), fused)

    def _terms(self, features: Mapping[str, Array]) -> Iterator[Array]:
        """Each scorer's scores, with a usual spread of one."""
        for (source, scorer), weight in self.weights.items():
            matcher = self.matchers[source]
            yield weight.scale * matcher.scores(scorer, features[source], self.gallery.templates)

    def _relearnt(self) -> Self:
        """With the populations and all templates made anew from the gallery's samples."""
        table, matchers = self._table(np.arange(len(self.gallery.owners))), {}
        for name, features in self._split(table.values).items():
            parts = self.matchers[name].population.parts
            population = Population.learn(features, table.owners, table.conditions, parts)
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
        for name, features in self._split(table.values).items():
            own = features, table.owners, table.conditions, table.entries
            templates.update(self.matchers[name].templates(*own))
        return replace(self, gallery=self.gallery.with_templates(table.entries, templates))

    def _split(self, values: Array) -> dict[str, Array]:
        """Gallery samples as features, by source."""
        ends = pairwise(accumulate((source.extractor.size for source in self.sources), initial=0))
        return {s.name: values[:, a:b] for s, (a, b) in zip(self.sources, ends, strict=True)}

    def _guide(self, values: Array) -> Array:
        return values[:, : self.sources[0].extractor.size]
