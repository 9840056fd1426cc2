"""What a gallery keeps of many people who have few samples each: a key and a *sketch*.

A full template is dozens of times as large as such a person's samples. A sketch is about as large.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skmultilinear._backend import Array, Block, map_rows, namespace, to_host
from skmultilinear._core import Gallery, Pages
from skmultilinear._labels import objects
from skmultilinear.recognition._matcher import Matcher, Templates
from skmultilinear.recognition._scorers import N_POOLED, GatedSubspaces, Key, Scorer
from skmultilinear.recognition._shortlists import Shortlists, key_rows, shortlist_lengths
from skmultilinear.recognition._sources import Source

MAX_EXACT = 256  # people with few samples, whose full templates take about 100 MB
N_EXAMPLES = 100  # the first people, who show what keys and sketches should keep
RECALL = 0.99  # the share of their samples that a shortlist must be long enough for
KEY = "key"
SKETCH_STEPS = (
    126  # of a byte, from 0 to 1. It is even, as a kernel's constant of a half must hold.
)

Name = tuple[str, str]  # of a source, and of one of its scorers


def is_crowd(gallery: Gallery) -> bool:
    """Whether many people, and most, have no more samples than a sketch holds."""
    counts = np.array([len(own.conditions) for own in gallery.samples if own is not None])
    return bool(np.sum(counts <= N_POOLED) > max(MAX_EXACT, len(counts) / 2))


@dataclass(frozen=True, eq=False)
class Crowd:
    """Each source's scorers in their form for a crowd, with its key; and everyone's rows."""

    scorers: Mapping[str, dict[str, Scorer]]
    depth: float  # the share of the people whose keys may come before the right one's
    keys: Pages
    sketches: Mapping[Name, Pages]

    @classmethod
    def learn(
        cls,
        sources: Sequence[Source],
        matchers: Mapping[str, Matcher],
        features: Mapping[str, Array],
        owners: Array,
        conditions: Array,
    ) -> Self:
        """A crowd with no rows as yet, from the samples of the gallery's first people."""
        scorers, closeness = {}, np.zeros((len(owners), N_EXAMPLES))
        for source in (own for own in sources if matchers[own.name].scorers):
            matcher, own = matchers[source.name], features[source.name]
            people = matcher.examples(own, owners, conditions, np.arange(N_EXAMPLES))
            scorers[source.name] = _crowd_scorers(matcher, source, *people)
            key = scorers[source.name][KEY]
            closeness += to_host(key.scores(own, key.templates(*people)))
        # A class of several clusters has samples that are far from its own key.
        ahead = np.mean(closeness > closeness[np.arange(len(owners)), owners, None], axis=1)
        return cls(scorers, float(np.quantile(ahead, RECALL)), Pages(), {})

    def with_people(self, entries: Array, keys: Array, records: Mapping[Name, Array]) -> Self:
        """With what :func:`packed` has made of some entries."""
        sketches = {
            name: self.sketches.get(name, Pages()).with_rows(entries, own)
            for name, own in records.items()
        }
        return replace(self, keys=self.keys.with_rows(entries, keys), sketches=sketches)

    def only(self, entries: Array) -> Self:
        """Without the other people."""
        sketches = {name: own.only(entries) for name, own in self.sketches.items()}
        return replace(self, keys=self.keys.only(entries), sketches=sketches)

    def shortlists(
        self, features: Mapping[str, Array], shares: Mapping[str, float], cohort: Array
    ) -> Shortlists:
        """By the keys' cosines, in which each source has its share."""
        probes = [
            shares[source] * to_host(own[KEY].embed(features[source]))
            for source, own in self.scorers.items()
        ]
        mutings = [
            to_host(scorer.muting(features[source]))
            for source, own in self.scorers.items()
            for scorer in own.values()
            if isinstance(scorer, GatedSubspaces)
        ]
        muting = np.mean(mutings, axis=0) if mutings else np.ones(len(probes[0]))
        lengths = shortlist_lengths(sum(map(len, self.keys.pages)), self.depth, muting)
        return Shortlists.of(np.hstack(probes), lengths, self.keys, cohort)

    def scores(self, name: Name, features: Array, entries: Array) -> Array:
        """One scorer's scores of each probe's own entries, as an array of arrays on the host."""
        scorer, sketches = self.scorers[name[0]][name[1]], self.sketches[name]
        probes = to_host(map_rows(scorer.describe, features, scorer.values_per_sample, Block.CACHE))
        has_bytes = sketches.pages[0].dtype[0].base == np.int8  # which do not need float64
        probes = np.ascontiguousarray(probes, np.float32 if has_bytes else None)
        found = [
            scorer.match(probe[None], _unpacked(sketches.rows(listed)))[0].astype(float)
            for probe, listed in zip(probes, entries, strict=True)
        ]
        return objects(found)


def packed(matchers: Sequence[Matcher], templates: Templates) -> tuple[Array, dict[Name, Array]]:
    """Some people's keys, and each scorer's records of them, from what these matchers have made."""
    records = {
        (own.name, name): _records(own, name, templates)
        for own in matchers
        for name in own.scorers
        if name != KEY
    }
    return key_rows([own.own(KEY, templates)[0] for own in matchers]), records


def _crowd_scorers(
    matcher: Matcher, source: Source, samples: Array, weights: Array
) -> dict[str, Scorer]:
    """The key builds on the first scorer that embeds a whole sample or, failing one, a new one."""
    features = namespace(samples).reshape(samples, (-1, samples.shape[2]))
    owners = np.arange(samples.shape[0]).repeat(samples.shape[1])
    scorers = {name: own.for_crowd(samples, weights) for name, own in matcher.scorers.items()}
    whole: Any = next((own for own in scorers.values() if hasattr(own, "embedding")), None)
    whole = whole or source.extractor.candidates(features, owners)["whole"]()
    return scorers | {KEY: Key.learn(whole.embedding, features, owners)}


def _records(matcher: Matcher, name: str, templates: Templates) -> Array:
    """What bears rounding as bytes, and the rest in float32."""
    scorer, arrays = matcher.scorers[name], list(map(to_host, matcher.own(name, templates)))
    rounded = scorer.coarse_fields if matcher.is_coarse else ()
    fields = dict(zip(scorer.fields, arrays, strict=True))
    layout = [(key, "i1" if key in rounded else "f4", own.shape[1:]) for key, own in fields.items()]
    records = np.zeros(len(arrays[0]), layout)
    for field, rows in fields.items():
        records[field] = np.round(SKETCH_STEPS * rows) if field in rounded else rows
    return records


def _unpacked(records: Array) -> list[Array]:
    stored = [records[field] for field in records.dtype.names or ()]
    arrays = [own.astype(np.float32) for own in stored]
    for own, array in zip(stored, arrays, strict=True):
        if own.dtype == np.int8:
            array *= 1 / SKETCH_STEPS
    return arrays
