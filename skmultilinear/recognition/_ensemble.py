"""The models of all parts, fused by a weighted sum of their log residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import add
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import map_blocks, namespace, to_host
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import dots, unit
from skmultilinear.recognition._features import Expert
from skmultilinear.recognition._model import Part, PartModel, Strengths
from skmultilinear.recognition._noise import Noise, neighbour_pairs


class Choice(NamedTuple):
    """An expert, its strengths, and the weight that makes its scores log-probabilities."""

    expert: Expert
    strengths: Strengths
    weight: float


class _Member(NamedTuple):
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
            [model] = _models(expert, part, [strengths], codes, owners, pairs)
            return _Member(model, weight / len(expert.parts))

        tasks = [
            (part, choice) for choice in choices if choice.weight for part in choice.expert.parts
        ]
        return cls(list(map_blocks(fit_part, tasks, on=codes)))

    def with_classes(self, entries: Array, samples: Sequence[Array]) -> "Ensemble":
        """A copy in which these entries are learnt anew, each from an array of codes."""
        codes = namespace(samples[0]).concat(samples)
        owners = np.repeat(np.arange(len(samples)), [own.shape[0] for own in samples])
        return Ensemble(
            [m._replace(model=m.model.with_classes(entries, codes, owners)) for m in self.members]
        )

    def scores(self, codes: Array) -> Array:
        """The fused scores, of shape (n, n_classes)."""
        own = (m.weight * m.model.scores(codes) for m in self.members)
        return reduce(add, own)[0, ...]

    def similarity(self, a: Array, b: Array) -> Array:
        """For pairs of codes, the parts' mean cosine, once whitened and centred."""

        def cosines(member: _Member) -> Array:
            model = member.model
            return dots(*(unit(model.embed(codes) - model.center) for codes in (a, b)))

        return reduce(add, map(cosines, self.members)) / len(self.members)


def candidate_scores(expert: Expert, codes: Array, places: Array, probes: Array) -> Array:
    """The scores, of shape (n_candidates, n_probes, n_classes), that each candidate would give."""
    owners, pairs = places[:, 0], neighbour_pairs(places)

    def score_part(part: Part) -> Array:
        models = _models(expert, part, expert.candidates, codes, owners, pairs)
        return np.concatenate([to_host(model.scores(probes)) for model in models])

    return reduce(add, map_blocks(score_part, expert.parts, on=codes)) / len(expert.parts)


def _models(
    expert: Expert,
    part: Part,
    settings: Sequence[Strengths],
    codes: Array,
    owners: Array,
    pairs: Array,
) -> Iterator[PartModel]:
    """One model for each run of settings that whiten alike."""
    noise = Noise(part(codes, False)[:, 0, :], owners, pairs)
    for (scale_free, shrinkage), run in groupby(settings, lambda s: (s.scale_free, s.shrinkage)):
        origin = expert.origin if scale_free else None
        yield PartModel(part, codes, owners, noise.whitener(shrinkage), origin, list(run))
