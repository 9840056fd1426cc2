"""The models of all parts, fused by the mean of their log residuals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._blocks import batches, map_blocks
from skmultilinear.algebra._numerics import unit
from skmultilinear.recognition._features import FlatFeatures, ImageFeatures, Part
from skmultilinear.recognition._model import PartModel, Strengths
from skmultilinear.recognition._noise import Noise, neighbour_pairs

Features = FlatFeatures | ImageFeatures


@dataclass(frozen=True)
class Ensemble:
    """One model for each part, and the mean of its whitened training samples."""

    parts: list[Part]
    models: list[PartModel]
    strengths: Strengths
    centers: list[Array]

    @classmethod
    def fit(
        cls, features: Features, codes: Array, places: Array, strengths: Strengths
    ) -> "Ensemble":
        """Learn every class. Column 0 of `places` is the class, and the rest its conditions."""
        pairs = neighbour_pairs(places)

        def fit_part(part: Part) -> PartModel:
            samples = part(codes, True)
            noise = Noise(samples[:, 0], places[:, 0], pairs)
            return _part_model(features, samples, places[:, 0], noise, strengths)

        models = list(map_blocks(fit_part, features.parts))
        centers = [np.concatenate(model.classes.samples).mean(axis=0) for model in models]
        return cls(features.parts, models, strengths, centers)

    def with_classes(self, entries: Array, members: Sequence[Array]) -> "Ensemble":
        """A copy in which these entries are learnt anew, each from an array of codes."""
        codes = np.concatenate(members)
        owners = np.repeat(np.arange(len(members)), [len(own) for own in members])
        pairs = zip(self.parts, self.models, strict=True)
        models = [model.with_classes(entries, part(codes, True), owners) for part, model in pairs]
        return replace(self, models=models)

    def scores(self, codes: Array) -> Array:
        """The fused scores, of shape (n, n_classes)."""
        pairs, classes = list(zip(self.parts, self.models, strict=True)), self.models[0].classes
        values = classes.variances.size
        if self.strengths.locality:
            values += 3 * sum(map(len, classes.samples))

        def block(rows: slice) -> Array:
            own = (m.scores(part(codes[rows], False)[:, 0], [self.strengths]) for part, m in pairs)
            return np.mean(list(own), axis=(0, 1))

        return np.concatenate(
            list(map_blocks(block, batches(len(codes), 8 * values, budget=2**23)))
        )

    def embed(self, codes: Array) -> Array:
        """Vectors whose inner product is the parts' mean cosine, once whitened and centred."""
        triples = zip(self.parts, self.models, self.centers, strict=True)
        vectors = [unit(m.embed(part(codes, False)[:, 0]) - center) for part, m, center in triples]
        return np.hstack(vectors) / len(vectors) ** 0.5


def candidate_scores(
    features: Features, codes: Array, places: Array, probes: Array, candidates: Sequence[Strengths]
) -> Array:
    """The scores, of shape (n_candidates, n_probes, n_classes), that each candidate would give."""
    pairs = neighbour_pairs(places)

    def score_part(part: Part) -> Array:
        samples, held_out, scores = part(codes, True), part(probes, False)[:, 0], []
        noise = Noise(samples[:, 0], places[:, 0], pairs)
        for _, group in groupby(candidates, key=lambda s: (s.scale_free, s.shrinkage)):
            settings = list(group)
            model = _part_model(features, samples, places[:, 0], noise, settings[0])
            scores.append(model.scores(held_out, settings))
        return np.concatenate(scores) / len(features.parts)

    return np.asarray(sum(map_blocks(score_part, features.parts)))


def _part_model(
    features: Features, samples: Array, owners: Array, noise: Noise, strengths: Strengths
) -> PartModel:
    origin = np.zeros((), samples.dtype) if features.origin is None else features.origin
    whitener = noise.whitener(strengths.shrinkage)
    return PartModel(samples, owners, whitener, origin if strengths.scale_free else None)
