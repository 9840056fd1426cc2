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
from skmultilinear.recognition._shortlists import Shortlists, key_rows
from skmultilinear.recognition._sources import Source

MAX_EXACT = 256  # people with few samples, whose full templates take about 100 MB
KEY = "key"
STEPS = 126  # of a byte, for values from -1 to 1. It is even, so that a half is exact.

Name = tuple[str, str]  # of a source, and of one of its scorers


def is_crowd(gallery: Gallery) -> bool:
    """Whether many people, and most, have no more samples than a sketch holds."""
    counts = np.array([len(own.conditions) for own in gallery.samples if own is not None])
    return bool(np.sum(counts <= N_POOLED) > max(MAX_EXACT, len(counts) / 2))


def stand_ins(
    matcher: Matcher, source: Source, samples: Array, weights: Array
) -> dict[str, Scorer]:
    """The scorers that make keys and sketches, learnt from some people's completed samples."""
    features = namespace(samples).reshape(samples, (-1, samples.shape[2]))
    owners = np.arange(samples.shape[0]).repeat(samples.shape[1])
    scorers = {name: own.sketcher(samples, weights) for name, own in matcher.scorers.items()}
    # The key builds on the weightiest scorer that embeds a whole sample. They come in that order.
    whole: Any = next((own for own in scorers.values() if hasattr(own, "embedding")), None)
    whole = whole or source.extractor.candidates(features, owners)["whole"]()
    return scorers | {KEY: Key.learn(whole.embedding, features, owners)}


@dataclass(frozen=True, eq=False)
class Crowd:
    """The stand-ins of each source's scorers, and everyone's rows on the host."""

    scorers: Mapping[str, dict[str, Scorer]]
    keys: Pages
    sketches: Mapping[Name, Pages]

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
        self, features: Mapping[str, Array], shares: Mapping[str, float], order: Array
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
        return Shortlists.of(np.hstack(probes), muting, self.keys, order)

    def scores(self, name: Name, features: Array, entries: Array) -> Array:
        """One scorer's scores of each probe's own entries, as an array of arrays on the host."""
        scorer, sketches = self.scorers[name[0]][name[1]], self.sketches[name]
        probes = to_host(map_rows(scorer.describe, features, scorer.values_per_sample, Block.CACHE))
        is_coarse = sketches.pages[0].dtype[0].base == np.int8  # so that more digits are wasted
        probes = np.ascontiguousarray(probes, np.float32 if is_coarse else None)
        found = [
            scorer.match(probe[None], _unpacked(sketches.rows(listed)))[0].astype(float)
            for probe, listed in zip(probes, entries, strict=True)
        ]
        return objects(found)


def packed(matchers: Sequence[Matcher], templates: Templates) -> tuple[Array, dict[Name, Array]]:
    """Some people's keys, and each scorer's records of them, from what the stand-ins have made."""
    records = {
        (own.name, name): _records(own, name, templates)
        for own in matchers
        for name in own.scorers
        if name != KEY
    }
    return key_rows([own.own(KEY, templates)[0] for own in matchers]), records


def _records(matcher: Matcher, name: str, templates: Templates) -> Array:
    """What bears rounding as bytes, and the rest in float32."""
    scorer, arrays = matcher.scorers[name], list(map(to_host, matcher.own(name, templates)))
    rounded = scorer.coarse_fields if matcher.is_coarse else ()
    fields = dict(zip(scorer.fields, arrays, strict=True))
    layout = [(key, "i1" if key in rounded else "f4", own.shape[1:]) for key, own in fields.items()]
    records = np.zeros(len(arrays[0]), layout)
    for field, rows in fields.items():
        records[field] = np.round(STEPS * rows) if field in rounded else rows
    return records


def _unpacked(records: Array) -> list[Array]:
    stored = [records[field] for field in records.dtype.names or ()]
    arrays = [own.astype(np.float32) for own in stored]
    for own, array in zip(stored, arrays, strict=True):
        if own.dtype == np.int8:
            array *= 1 / STEPS
    return arrays
