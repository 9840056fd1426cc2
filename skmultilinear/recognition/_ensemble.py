"""The models of all parts, fused by a weighted sum of their log residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import add
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import map_blocks, namespace, to_host
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import dots, unit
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
    weight: float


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
            noise = Noise(samples[:, 0, :], owners, pairs)
            model = _model(expert, samples, owners, noise, [strengths])
            return _Member(part, model, weight / len(expert.parts))

        tasks = [
            (part, choice) for choice in choices if choice.weight for part in choice.expert.parts
        ]
        return cls(list(map_blocks(fit_part, tasks, on=codes)))

    def with_classes(self, entries: Array, samples: Sequence[Array]) -> "Ensemble":
        """A copy in which these entries are learnt anew, each from an array of codes."""
        codes = namespace(samples[0]).concat(samples)
        owners = np.repeat(np.arange(len(samples)), [own.shape[0] for own in samples])
        return Ensemble(
            [
                m._replace(model=m.model.with_classes(entries, m.part(codes, True), owners))
                for m in self.members
            ]
        )

    def scores(self, codes: Array) -> Array:
        """The fused scores, of shape (n, n_classes)."""
        own = (m.weight * m.model.scores(m.part(codes, False)[:, 0, :]) for m in self.members)
        return reduce(add, own)[0, ...]

    def similarity(self, a: Array, b: Array) -> Array:
        """For pairs of codes, the parts' mean cosine, once whitened and centred."""

        def cosines(member: _Member) -> Array:
            part, model, _ = member
            return dots(
                *(unit(model.embed(part(c, False)[:, 0, :]) - model.center) for c in (a, b))
            )

        return reduce(add, map(cosines, self.members)) / len(self.members)


def candidate_scores(expert: Expert, codes: Array, places: Array, probes: Array) -> Array:
    """The scores, of shape (n_candidates, n_probes, n_classes), that each candidate would give."""
    owners, pairs = places[:, 0], neighbour_pairs(places)

    def score_part(part: Part) -> Array:
        samples, held_out = part(codes, True), part(probes, False)[:, 0, :]
        noise = Noise(samples[:, 0, :], owners, pairs)
        groups = groupby(expert.candidates, key=lambda s: (s.scale_free, s.shrinkage))
        models = (_model(expert, samples, owners, noise, list(group)) for _, group in groups)
        return np.concatenate([to_host(model.scores(held_out)) for model in models])

    return reduce(add, map_blocks(score_part, expert.parts, on=codes)) / len(expert.parts)


def _model(
    expert: Expert, samples: Array, owners: Array, noise: Noise, settings: Sequence[Strengths]
) -> PartModel:
    origin = expert.origin if settings[0].scale_free else None
    return PartModel(samples, owners, noise.whitener(settings[0].shrinkage), origin, settings)
