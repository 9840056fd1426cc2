"""Scoring a block of probes against the gallery, with no more work than the answer needs.

A *glance* is the sum of the scorers' quick likenesses. If it shows a clear leader, that is the
answer, and ``predict`` need not run the scorers themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, take, to_device, to_host
from skmultilinear.recognition._crowd import Crowd, Name
from skmultilinear.recognition._matcher import GLANCE, Matcher, Templates
from skmultilinear.recognition._shortlists import Shortlists
from skmultilinear.recognition._trial import Weight

NOBODY = -1
MIN_GLANCED = 64  # people; fewer are quick to score in full
N_RIVALS = 16  # whose spread a lead is measured in, to within a quarter
# At a lead of two spreads, a glance that differs from the scorers is right as often as they are.
# At three it hardly ever differs, on faces that are lit, turned or covered. See `_is_clear`.
CLEAR_LEAD = 2
MIN_SPREAD = 0.05  # of the usual one, so that scores which all draw together show no leader


@dataclass(frozen=True)
class Search(ABC):
    """Some probes' features, by source; and the scorers that count."""

    features: Mapping[str, Array]
    weights: Mapping[Name, Weight]
    matchers: Mapping[str, Matcher]

    @abstractmethod
    def terms(self) -> list[Array]:
        """Each scorer's scores, (n, n_entries), with a usual spread of one."""

    @abstractmethod
    def fused(self) -> Array:
        """Their weighted sum."""

    @abstractmethod
    def leaders(self) -> Array:
        """Each probe's entry, if it is clear at a glance, or else NOBODY; on the host."""

    def select(self, rows: Array) -> Self:
        """For some of the probes."""
        return replace(
            self, features={name: take(own, rows) for name, own in self.features.items()}
        )

    def scores(self) -> Array:
        """The fused scores, with any clear leader who is not first put just ahead."""
        scores, leaders = self.fused(), self.leaders()
        xp = namespace(scores)
        is_behind = (leaders != NOBODY) & (leaders != to_host(xp.argmax(scores, axis=1)))
        if not is_behind.any():
            return scores
        mask = np.where(is_behind, leaders, NOBODY)[:, None] == np.arange(scores.shape[1])
        return xp.where(
            to_device(mask, scores), xp.max(scores, axis=1, keepdims=True) + 0.01, scores
        )

    @property
    def _glanced(self) -> list[Name]:
        return [(a, b) for a, b in self.weights if self.matchers[a].scorers[b].glance()]

    @property
    def _example(self) -> Array:
        return next(iter(self.features.values()))

    def _sum(self, names: Iterable[Name], terms: Iterable[Array]) -> Array:
        return reduce(
            add, (self.weights[name].share * own for name, own in zip(names, terms, strict=True))
        )


@dataclass(frozen=True)
class FullSearch(Search):
    """Matches each probe to everyone's template."""

    templates: Templates

    def terms(self) -> list[Array]:
        return list(map(self._term, self.weights))

    def fused(self) -> Array:
        return self._sum(self.weights, map(self._term, self.weights))

    def leaders(self) -> Array:
        n_entries = next(iter(self.templates.values())).shape[0]
        if n_entries < MIN_GLANCED or not (names := self._glanced):
            return np.full(self._example.shape[0], NOBODY)
        glances = to_host(self._sum(names, (self._term(own, GLANCE) for own in names)))
        return np.where(_is_clear(glances, n_entries), glances.argmax(axis=1), NOBODY)

    def _term(self, name: Name, suffix: str = "") -> Array:
        source, scorer = name
        matcher = self.matchers[source].with_glances() if suffix else self.matchers[source]
        scores = matcher.scores(scorer + suffix, self.features[source], self.templates)
        return self.weights[name].scale * scores


@dataclass(frozen=True)
class CrowdSearch(Search):
    """Matches each probe to the sketches on its shortlist. Those serve for the glance too."""

    crowd: Crowd
    shortlists: Shortlists
    found: dict[Name, Array] = field(default_factory=dict)  # the terms so far, of listed entries

    def terms(self) -> list[Array]:
        return [self._extended(self._term(name)) for name in self.weights]

    def fused(self) -> Array:
        return self._extended(self._sum(self.weights, map(self._term, self.weights)))

    def leaders(self) -> Array:
        entries = self.shortlists.entries
        if not (names := self._glanced):
            return np.full(len(entries), NOBODY)
        glances = self._sum(names, map(self._term, names))
        best = [listed[own.argmax()] for listed, own in zip(entries, glances, strict=True)]
        tops = np.array([np.sort(own)[-N_RIVALS - 2 :] for own in glances])
        return np.where(_is_clear(tops, self.shortlists.closeness.shape[1]), best, NOBODY)

    def select(self, rows: Array) -> Self:
        shortlists = Shortlists(*(own[rows] for own in self.shortlists))
        found = {name: own[rows] for name, own in self.found.items()}
        return replace(super().select(rows), shortlists=shortlists, found=found)

    def _term(self, name: Name) -> Array:
        if name not in self.found:
            scores = self.crowd.scores(name, self.features[name[0]], self.shortlists.entries)
            self.found[name] = self.weights[name].scale * scores
        return self.found[name]

    def _extended(self, scores: Array) -> Array:
        return cast_like(self.shortlists.extended(scores), self._example)


def _is_clear(scores: Array, n_entries: int) -> Array:
    """Whether each row's highest score leads by far more than the next ones differ.

    A small gallery has less time to save, and asks for up to half as much again.
    """
    top = np.sort(scores, axis=1)[:, -N_RIVALS - 2 :]
    spreads = top[:, 1:-1].mean(axis=1) - top[:, 0] + MIN_SPREAD
    return top[:, -1] - top[:, -2] > CLEAR_LEAD * (1 + MIN_GLANCED / n_entries / 2) * spreads
