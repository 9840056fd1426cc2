"""The gallery's samples as one table, from which known conditions and factors are learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from skmultilinear._backend import Array, remembered, take, to_host
from skmultilinear._core import Gallery
from skmultilinear._linalg import numbered
from skmultilinear.recognition._conditions import complete_rows
from skmultilinear.recognition._maps import MapExtractor
from skmultilinear.recognition._sources import Source

# The columns of the gallery's `Samples.conditions`: the sample's condition; its status; how many
# conditions there were when it came, which is 0 for a trained sample; and from there on each
# factor's level, or -1 where it is unknown.
CONDITION, STATUS, SINCE, LEVELS = 0, 1, 2, 3
# A condition was given or guessed; or else the sample fits none, and is in no template for now.
GIVEN, GUESSED, WAITING = 0, 1, 2
N_MEASURED = 2000  # samples, which give a variance to within a few per cent
MIN_REPEATS = 1 / 3  # of the samples; with fewer, noise cannot be told from interaction


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Each sample's entry and levels. Its features stay in the gallery until they are asked for."""

    people: tuple[Array, ...]  # each entry's features, by source side by side
    owners: Array
    levels: Array  # (n_samples, n_factors), for the factors other than the target
    shared: list[int]  # the columns of `levels` that make a condition
    sources: tuple[Source, ...]
    dtype: np.dtype  # to compute in

    @classmethod
    def of(
        cls, gallery: Gallery, shared: list[int], sources: tuple[Source, ...], dtype: np.dtype
    ) -> Self:
        """Index a gallery."""
        values, known = zip(*gallery.samples_of(np.arange(len(gallery.owners))), strict=True)
        owners = np.repeat(np.arange(len(known)), list(map(len, known)))
        return cls(values, owners, np.concatenate(known)[:, LEVELS:], shared, sources, dtype)

    @property
    def columns(self) -> list[slice]:
        """Where each source's features lie."""
        return source_columns(self.sources)

    @property
    def are_maps(self) -> bool:
        """Whether the first source takes the samples as images, and not as plain features."""
        return isinstance(self.sources[0].extractor, MapExtractor)

    @property
    @remembered
    def means(self) -> Array:
        """Each entry's mean in the first source's features, on the host."""
        guides = (to_host(own[:, self.columns[0]]) for own in self.people)
        return np.array([own.mean(axis=0, dtype=float) for own in guides])

    @property
    @remembered
    def variances(self) -> Array:
        """Of each of the first source's features, on the host."""
        some = self.values(drawn(np.arange(len(self.owners)), N_MEASURED))
        return some[:, self.columns[0]].var(axis=0, dtype=float)

    @property
    @remembered
    def conditions(self) -> Array:
        """A number for each sample's shared levels, or -1 if any is missing."""
        keys, numbers = self.levels[:, self.shared], np.full(len(self.owners), -1)
        if not len(rows := complete_rows(keys)):
            return numbers + 1
        numbers[rows] = numbered(keys[rows])
        return numbers

    @property
    @remembered
    def has_repeats(self) -> bool:
        """Whether people usually have several samples under one condition."""
        cells = numbered(np.c_[self.owners, self.conditions][self.conditions >= 0])
        return bool(len(cells) - cells.max() - 1 >= MIN_REPEATS * len(cells))

    def values(self, rows: Array) -> Array:
        """The features of some rows, which ascend, on the host."""
        people, starts = np.unique(self.owners[rows], return_index=True)
        within = np.split(rows - np.searchsorted(self.owners, self.owners[rows]), starts[1:])
        parts = (take(self.people[i], own) for i, own in zip(people, within, strict=True))
        return np.concatenate(list(map(to_host, parts)), dtype=self.dtype)

    def joined(self, values: Array, owners: Array, conditions: Array) -> Self:
        """With more samples under further conditions. The only factor is then the condition."""
        values = np.vstack([self.values(np.arange(len(self.owners))), values])
        conditions = np.r_[self.conditions, self.conditions.max() + 1 + conditions]
        owners = np.r_[self.owners, owners]
        order = np.argsort(owners, kind="stable")
        people = tuple(np.split(values[order], np.cumsum(np.bincount(owners))[:-1]))
        return replace(
            self, people=people, owners=owners[order], levels=conditions[order, None], shared=[0]
        )

    def matching(self, known: Array) -> Array:
        """The rows that have all of these levels, where -1 stands for any."""
        given = np.flatnonzero(known >= 0)
        if np.any(given >= self.levels.shape[1]):  # a factor that adaptation added
            return given[:0]
        return np.flatnonzero(np.all(self.levels[:, given] == known[given], axis=1))


def source_columns(sources: Sequence[Source]) -> list[slice]:
    """Where each source's features lie, when they are side by side."""
    ends = accumulate((source.extractor.size for source in sources), initial=0)
    return [slice(*pair) for pair in pairwise(ends)]


def drawn(rows: Array, limit: int) -> Array:
    """At most `limit` of the rows, in order. Even steps could fall in with the grid's own."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:limit])
