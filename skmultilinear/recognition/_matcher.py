"""The scorers of one kind of code, and the templates that they make of people."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import batches, like, map_blocks, map_rows, namespace, take
from skmultilinear._gallery import stack_padded
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import thinned, turn_in_run
from skmultilinear.recognition._population import Population
from skmultilinear.recognition._scorers import Scorer
from skmultilinear.recognition._sources import Source

Templates = Mapping[str, Array]  # as in the gallery


@dataclass(frozen=True)
class Matcher:
    """What all people share, for one kind of code."""

    name: str
    population: Population
    scorers: dict[str, Scorer]

    @classmethod
    def learn(
        cls,
        source: Source,
        codes: Array,
        owners: Array,
        conditions: Array,
    ) -> Self:
        """Learn the source's scorers, from samples that are sorted by owner and condition."""
        candidates = source.encoder.candidates(codes, owners)
        names = [name for name in candidates if source.scorers is None or name in source.scorers]
        scorers = list(map_blocks(lambda name: candidates[name](), names, on=codes))
        population = Population.learn(codes, owners, conditions, source.encoder.parts)
        return cls(source.name, population, dict(zip(names, scorers, strict=True)))

    def templates(
        self, codes: Array, owners: Array, conditions: Array, entries: Array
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
        for people in batches(len(entries), 4 * person_bytes, budget=2**27, on=codes):
            rows = slice(starts[people.start], starts[people.stop])
            own = codes[rows, :], owners[rows] - people.start, conditions[rows]
            completed = self._completed(*own, entries[people])
            for name, scorer in self.scorers.items():
                parts[name] += self._templates(scorer, *completed)
        return {
            self._key(name, field): stack_padded([part[i] for part in parts[name]])
            for name, scorer in self.scorers.items()
            for i, field in enumerate(scorer.fields)
        }

    def scores(self, name: str, codes: Array, templates: Templates) -> Array:
        """One scorer's scores, of shape (n, n_people)."""
        scorer = self.scorers[name]
        own = [templates[self._key(name, field)] for field in scorer.fields]
        values = scorer.values_per_sample + 4 * own[0].shape[0]
        return map_rows(lambda rows: scorer.scores(rows, own), codes, values)

    def _key(self, scorer: str, field: str) -> str:
        return f"{self.name}/{scorer}/{field}"

    def _completed(
        self, codes: Array, owners: Array, conditions: Array, entries: Array
    ) -> tuple[Array, Array, Array]:
        """The samples with the missing cells among them, in order of owner and condition."""
        n_conditions = len(self.population.support)
        if len(np.unique(owners * n_conditions + conditions)) == len(entries) * n_conditions:
            return codes, owners, conditions
        xp = namespace(codes)
        deviations, seen = self.population.predict(codes, owners, conditions, entries)
        cells = xp.reshape(deviations + self.population.means, (-1, codes.shape[1]))
        owners, conditions = np.hstack([(owners, conditions), np.nonzero(~seen)])
        order = np.lexsort([conditions, owners])
        codes = take(xp.concat([codes, take(cells, np.flatnonzero(~seen))]), order)
        return codes, owners[order], conditions[order]

    def _templates(
        self, scorer: Scorer, codes: Array, owners: Array, conditions: Array
    ) -> list[tuple[Array, ...]]:
        """The templates of a few people at a time. Repeats share their condition's weight."""
        xp, support = namespace(codes), self.population.support
        rows = thinned(owners, scorer.max_samples)
        owners, conditions = owners[rows], conditions[rows]
        cells = owners * len(support) + conditions
        turns, counts = turn_in_run(owners), np.bincount(owners)
        index, weights = np.zeros((2, len(counts), counts.max()))
        index[owners, turns] = rows
        weights[owners, turns] = support[conditions] / np.bincount(cells)[cells]

        def learn(people: slice) -> tuple[Array, ...]:
            own = np.s_[people, : counts[people].max()]
            samples = take(codes, index[own].astype(np.intp).ravel())
            samples = xp.reshape(samples, (*weights[own].shape, -1))
            return scorer.templates(samples, like(weights[own], codes))

        person_bytes = 8 * int(counts.max()) * scorer.values_per_sample
        blocks = batches(len(counts), person_bytes, budget=2**24, on=codes)
        return list(map_blocks(learn, blocks, on=codes))
