"""The models of all parts, fused by a weighted sum of their log residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._blocks import batches, map_blocks
from skmultilinear.algebra._numerics import unit
from skmultilinear.recognition._features import Expert, Part
from skmultilinear.recognition._model import PartModel, Strengths
from skmultilinear.recognition._noise import Noise, neighbour_pairs


class Choice(NamedTuple):
    """An expert, its strengths, and the weight that makes its scores log-probabilities."""

    expert: Expert
    strengths: Strengths
    weight: float


class _Member(NamedTuple):
    part: Part
    model: PartModel
    strengths: Strengths
    weight: float
    center: Array


@dataclass(frozen=True)
class Ensemble:
    """One fitted model for each part of each expert."""

    members: list[_Member]

    @classmethod
    def fit(cls, choices: Sequence[Choice], codes: Array, places: Array) -> "Ensemble":
        """Learn every class. Column 0 of `places` is the class, and the rest its conditions."""
        owners, pairs = places[:, 0], neighbour_pairs(places)

        def fit_part(task: tuple[Part, Choice]) -> _Member:
            part, (expert, strengths, weight) = task
            samples = part(codes, True)
            model = _model(expert, samples, owners, Noise(samples[:, 0], owners, pairs), strengths)
            center = np.concatenate(model.classes.samples).mean(axis=0)
            return _Member(part, model, strengths, weight / len(expert.parts), center)

        tasks = [
            (part, choice) for choice in choices if choice.weight for part in choice.expert.parts
        ]
        return cls(list(map_blocks(fit_part, tasks)))

    def with_classes(self, entries: Array, samples: Sequence[Array]) -> "Ensemble":
        """A copy in which these entries are learnt anew, each from an array of codes."""
        codes = np.concatenate(samples)
        owners = np.repeat(np.arange(len(samples)), [len(own) for own in samples])
        return Ensemble(
            [
                m._replace(model=m.model.with_classes(entries, m.part(codes, True), owners))
                for m in self.members
            ]
        )

    def scores(self, codes: Array) -> Array:
        """The fused scores, of shape (n, n_classes)."""
        first = self.members[0]
        values = first.model.classes.variances.size
        if first.strengths.locality:
            values += 3 * sum(map(len, first.model.classes.samples))

        def block(rows: slice) -> Array:
            own = (
                m.weight * m.model.scores(m.part(codes[rows], False)[:, 0], [m.strengths])[0]
                for m in self.members
            )
            return np.asarray(sum(own))

        return np.concatenate(
            list(map_blocks(block, batches(len(codes), 8 * values, budget=2**23)))
        )

    def embed(self, codes: Array) -> Array:
        """Vectors whose inner product is the parts' mean cosine, once whitened and centred."""
        vectors = [unit(m.model.embed(m.part(codes, False)[:, 0]) - m.center) for m in self.members]
        return np.hstack(vectors) / len(vectors) ** 0.5


def candidate_scores(expert: Expert, codes: Array, places: Array, probes: Array) -> Array:
    """The scores, of shape (n_candidates, n_probes, n_classes), that each candidate would give."""
    owners, pairs = places[:, 0], neighbour_pairs(places)

    def score_part(part: Part) -> Array:
        samples, held_out, scores = part(codes, True), part(probes, False)[:, 0], []
        noise = Noise(samples[:, 0], owners, pairs)
        for _, group in groupby(expert.candidates, key=lambda s: (s.scale_free, s.shrinkage)):
            settings = list(group)
            scores.append(
                _model(expert, samples, owners, noise, settings[0]).scores(held_out, settings)
            )
        return np.concatenate(scores) / len(expert.parts)

    return np.asarray(sum(map_blocks(score_part, expert.parts)))


def _model(
    expert: Expert, samples: Array, owners: Array, noise: Noise, strengths: Strengths
) -> PartModel:
    origin = expert.origin if strengths.scale_free else None
    return PartModel(samples, owners, noise.whitener(strengths.shrinkage), origin)
