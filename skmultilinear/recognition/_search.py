"""Scoring a block of probes against the gallery, with no more work than the answer needs.

A *glance* is the sum of the scorers' quick forms. If it shows a clear leader, that is the
answer, and ``predict`` need not run the scorers themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, take, to_device, to_host
from skmultilinear.recognition._crowd import Crowd, Name
from skmultilinear.recognition._matcher import Matcher, Templates
from skmultilinear.recognition._shortlists import Shortlists
from skmultilinear.recognition._trial import Weight

NOBODY = -1
MIN_GLANCED = 64  # people; fewer are quick to score in full
N_TOP = 18  # the leader, 16 rivals whose spread is then known to within a quarter, and the next
# At a lead of two spreads, a glance that differs from the scorers is right as often as they are.
# At four it hardly ever differs, on faces that are lit, turned or covered. See `_is_clear`.
CLEAR_LEAD = 2
MIN_SPREAD = 0.05  # of the usual one, so that scores which all draw together show no leader
JUST_AHEAD = 0.01  # of the usual spread too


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

    def with_leaders_first(self) -> Array:
        """The fused scores, with any clear leader who is not first put just ahead."""
        scores, leaders = self.fused(), self.leaders()
        xp = namespace(scores)
        is_behind = (leaders != NOBODY) & (leaders != to_host(xp.argmax(scores, axis=1)))
        if not is_behind.any():
            return scores
        mask = np.where(is_behind, leaders, NOBODY)[:, None] == np.arange(scores.shape[1])
        raised = xp.max(scores, axis=1, keepdims=True) + JUST_AHEAD
        return xp.where(to_device(mask, scores), raised, scores)

    @property
    def _glanced(self) -> list[Name]:
        return [(a, b) for a, b in self.weights if self.matchers[a].scorers[b].for_glance()]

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
        glances = to_host(self._sum(names, (self._term(own, Matcher.glance) for own in names)))
        tops = np.sort(glances, axis=1)[:, -N_TOP:]
        return np.where(_is_clear(tops, n_entries), glances.argmax(axis=1), NOBODY)

    def _term(self, name: Name, method: Callable[..., Array] = Matcher.scores) -> Array:
        source, scorer = name
        scores = method(self.matchers[source], scorer, self.features[source], self.templates)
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
        tops = np.array([np.sort(own)[-N_TOP:] for own in glances])
        return np.where(_is_clear(tops, self.shortlists.closeness.shape[1]), best, NOBODY)

    def select(self, rows: Array) -> Self:
        found = {name: own[rows] for name, own in self.found.items()}
        return replace(super().select(rows), shortlists=self.shortlists.select(rows), found=found)

    def _term(self, name: Name) -> Array:
        if name not in self.found:
            scores = self.crowd.scores(name, self.features[name[0]], self.shortlists.entries)
            self.found[name] = self.weights[name].scale * scores
        return self.found[name]

    def _extended(self, scores: Array) -> Array:
        return cast_like(self.shortlists.extended(scores), self._example)


def _is_clear(tops: Array, n_entries: int) -> Array:
    """Whether the last of each ascending row leads by far more than the next ones differ.

    A small gallery has less time to save, and asks for up to twice the lead.
    """
    spreads = tops[:, 1:-1].mean(axis=1) - tops[:, 0] + MIN_SPREAD
    return tops[:, -1] - tops[:, -2] > CLEAR_LEAD * (1 + MIN_GLANCED / n_entries) * spreads
