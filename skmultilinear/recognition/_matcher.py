"""The scorers of one kind of features, and the templates that they make of people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    map_blocks,
    map_rows,
    namespace,
    take,
)
from skmultilinear._core import stack_padded
from skmultilinear._linalg import rank_in_group, thinned, to_half
from skmultilinear.recognition._population import Population
from skmultilinear.recognition._scorers import Scorer
from skmultilinear.recognition._sources import Source

MIN_COUNT = 16  # so that enrolment can add to a gallery of single samples
MIN_LUCK = 0.05  # the usual level of significance
GLANCE = " at a glance"  # ends the name of a scorer's quick form

Templates = Mapping[str, Array]  # as in the gallery


@dataclass(frozen=True)
class Matcher:
    """What all people share, for one kind of features."""

    name: str
    population: Population
    scorers: dict[str, Scorer]
    usual_count: float  # of a trained person's samples
    labelled: bool  # whether the conditions are labels, or groups that were found in the samples
    is_coarse: bool

    @classmethod
    def learn(
        cls, source: Source, features: Array, owners: Array, conditions: Array, *, labelled: bool
    ) -> Self:
        """Learn the source's scorers, from samples that are sorted by owner and condition."""
        candidates = source.extractor.candidates(features, owners)
        names = [name for name in candidates if source.scorers is None or name in source.scorers]
        scorers = list(map_blocks(lambda name: candidates[name](), names, on=features))
        population = Population.learn(features, owners, conditions, source.extractor.parts)
        if source.is_coarse:
            scorers, population = [own.coarsened() for own in scorers], population.coarsened()
        named, count = dict(zip(names, scorers, strict=True)), float(np.median(np.bincount(owners)))
        return cls(source.name, population, named, count, labelled, source.is_coarse)

    def with_glances(self) -> Self:
        """With those of the scorers' glances that need templates of their own."""
        glances = {
            name + GLANCE: glance
            for name, own in self.scorers.items()
            if (glance := own.for_glance()) and glance is not own
        }
        return replace(self, scorers=self.scorers | glances)

    def examples(
        self, features: Array, owners: Array, conditions: Array, entries: Array
    ) -> tuple[Array, Array]:
        """A few people's completed samples and their weights, as a scorer's templates get them."""
        features, owners, conditions, cells = self._completed(features, owners, conditions, entries)
        index, weights = self._slots(owners, conditions, cells, max(cells.shape[1], MIN_COUNT))
        samples = namespace(features).reshape(take(features, index.ravel()), (*index.shape, -1))
        return samples, cast_like(weights, features)

    def templates(
        self, features: Array, owners: Array, conditions: Array, entries: Array
    ) -> Templates:
        """Each person's templates, from their samples and what is predicted of the rest.

        The samples are sorted by owner, and owner i is the gallery's ``entries[i]``.
        """
        if not self.scorers:
            return {}
        n_conditions, size = self.population.means.shape
        starts = np.searchsorted(owners, np.arange(len(entries) + 1))
        parts: dict[str, list[tuple[Array, ...]]] = {name: [] for name in self.scorers}
        person_bytes = 8 * (n_conditions * (size + n_conditions) + len(self.population.donors) ** 2)
        for people in batches(len(entries), 2 * person_bytes, Block.LARGE, on=features):
            rows = slice(starts[people.start], starts[people.stop])
            own = features[rows, :], owners[rows] - people.start, conditions[rows]
            completed = self._completed(*own, entries[people])
            for name, scorer in self.scorers.items():
                parts[name] += self._templates(scorer, *completed)
        return {
            self.path(name, field): stack_padded([part[i] for part in parts[name]])
            for name, scorer in self.scorers.items()
            for i, field in enumerate(scorer.fields)
        }

    def confined(self, features: Array, owners: Array) -> Self:
        """With scorers that hold no sample other than these."""
        scorers = {name: own.confined(features, owners) for name, own in self.scorers.items()}
        return replace(self, scorers=scorers)

    def renumbered(self, entries: Array) -> Self:
        """For a gallery in which entry i has become ``entries[i]``."""
        return replace(
            self, population=replace(self.population, donors=entries[self.population.donors])
        )

    def with_donors(self, features: Array, entries: Array, conditions: Array) -> Self:
        """With a population that is learnt anew from these samples of the gallery's entries."""
        people, owners = np.unique(entries, return_inverse=True)
        population = Population.learn(features, owners, conditions, self.population.parts)
        population = population.coarsened() if self.is_coarse else population
        return replace(self, population=replace(population, donors=people[population.donors]))

    def scores(self, name: str, features: Array, templates: Templates) -> Array:
        """One scorer's scores, of shape (n, n_people)."""
        scorer, own = self.scorers[name], self.own(name, templates)
        values = scorer.values_per_sample + 4 * own[0].shape[0]
        return map_rows(lambda rows: scorer.scores(rows, own), features, values)

    def glance(self, name: str, features: Array, templates: Templates) -> Array:
        """The same at a glance."""
        matcher = self.with_glances()
        own = name + GLANCE if name + GLANCE in matcher.scorers else name
        return matcher.scores(own, features, templates)

    def own(self, name: str, templates: Templates) -> list[Array]:
        """One scorer's templates."""
        return [templates[self.path(name, field)] for field in self.scorers[name].fields]

    def path(self, scorer: str, field: str) -> str:
        """The name of one of the templates."""
        return f"{self.name}/{scorer}/{field}"

    def _completed(
        self, features: Array, owners: Array, conditions: Array, entries: Array
    ) -> tuple[Array, Array, Array, Array]:
        """The samples and the missing cells, in order of owner and condition; and their weights."""
        xp, population = namespace(features), self.population
        weights = np.tile(population.support, (len(entries), 1))
        missing = np.ones(weights.shape, bool)
        missing[owners, conditions] = False
        if not self.labelled:
            # The chance of missing the group by luck. If that is low, the class is never there.
            luck = (1 - population.frequencies) ** np.bincount(owners)[:, None]
            weights[missing] *= luck[missing]
            missing &= luck > MIN_LUCK
        if missing.any():
            cells = population.predict(features, owners, conditions, entries) + population.means
            cells = take(xp.reshape(cells, (-1, features.shape[1])), np.flatnonzero(missing))
            owners, conditions = np.hstack([(owners, conditions), np.nonzero(missing)])
            order = np.lexsort([conditions, owners])
            features = take(xp.concat([features, cells]), order)
            owners = owners[order]
            conditions = conditions[order]
        return features, owners, conditions, weights

    def _slots(
        self, owners: Array, conditions: Array, cell_weights: Array, limit: int
    ) -> tuple[Array, Array]:
        """Each person's rows and their weights, (n_people, count). Repeats share their cell's."""
        rows = thinned(owners, limit)
        owners = owners[rows]
        cells = owners * cell_weights.shape[1] + conditions[rows]
        ranks, counts = rank_in_group(owners), np.bincount(owners)
        # Spare slots have no weight, and repeat a sample of their own person.
        index = rows[ranks == 0, None].repeat(counts.max(), axis=1)
        weights = np.zeros(index.shape)
        index[owners, ranks] = rows
        weights[owners, ranks] = cell_weights.flat[cells] / np.bincount(cells)[cells]
        weights *= self.population.support.sum() / weights.sum(axis=1, keepdims=True)
        return index, weights

    def _templates(
        self, scorer: Scorer, features: Array, owners: Array, conditions: Array, cell_weights: Array
    ) -> list[tuple[Array, ...]]:
        """The templates of a few people at a time."""
        xp, limit = namespace(features), scorer.max_samples
        if scorer.keeps_samples:  # everyone's template takes the room of the largest
            limit = min(limit, int(2 * max(self.usual_count, cell_weights.shape[1], MIN_COUNT)))
        index, weights = self._slots(owners, conditions, cell_weights, limit)
        counts = np.minimum(np.bincount(owners), limit)

        def learn(people: slice) -> tuple[Array, ...]:
            own = np.s_[people, : counts[people].max()]
            samples = take(features, index[own].ravel())
            samples = xp.reshape(samples, (*weights[own].shape, -1))
            arrays = scorer.templates(samples, cast_like(weights[own], features))
            return tuple(
                to_half(array) if self.is_coarse and field in scorer.coarse_fields else array
                for field, array in zip(scorer.fields, arrays, strict=True)
            )

        person_bytes = 8 * int(counts.max()) * scorer.values_per_sample
        blocks = batches(len(counts), person_bytes, Block.COPIES, on=features)
        return list(map_blocks(learn, blocks, on=features))
