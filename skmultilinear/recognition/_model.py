"""The model of our recogniser: several scorers, whose scores add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import (
    Array,
    Block,
    cast_like,
    map_blocks,
    map_rows,
    namespace,
    remembered,
    take,
    to_device,
    to_host,
    working_dtype,
)
from skmultilinear._core import Gallery, Record, RecordedBatch, recorded
from skmultilinear._labels import FactorDict, Grid, as_index, objects
from skmultilinear._linalg import dots, evenly_spaced, unit
from skmultilinear.recognition._adaptation import (
    TRAINED,
    Adaptation,
    Trained,
    conditioned,
    new_batch,
)
from skmultilinear.recognition._conditions import canonical_order
from skmultilinear.recognition._exemplars import GIVEN, LEVELS, Exemplars
from skmultilinear.recognition._fusion import Calibration
from skmultilinear.recognition._levels import estimate_levels
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._membership import MembershipModel
from skmultilinear.recognition._priors import log_priors
from skmultilinear.recognition._search import NOBODY, CrowdSearch, FullSearch, Search
from skmultilinear.recognition._shortlists import NAMING_COHORT, STRANGERS_COHORT
from skmultilinear.recognition._sources import Extracted, Source, stored
from skmultilinear.recognition._templates import Table
from skmultilinear.recognition._trial import Selection, Trial, Weight


class Probes(NamedTuple):
    """Each source's features, less any drift; and the adapted condition of each, or TRAINED."""

    features: dict[str, Array]
    conditions: Array


@dataclass(frozen=True, eq=False)
class FusedModel(MembershipModel):
    """How the scorers' scores add up, and what adaptation and the priors add to them."""

    weights: Mapping[tuple[str, str], Weight]  # by source and scorer
    calibration: Calibration
    priors: Mapping[Any, float]  # as logs, by label
    adaptation: Adaptation | None = None

    @classmethod
    def learn(
        cls,
        extracted: Sequence[Extracted],
        trial: Trial,
        selection: Selection,
        priors: Mapping[Any, float],
        grid: Grid,
        y: Any,
    ) -> Self:
        """Learn the selected scorers from all samples, and then each person's template."""
        conditions, assigned = trial.conditions, trial.assigned
        weights = selection.weights
        order = canonical_order(extracted[0][1], grid.codes[:, 0], assigned)
        labels, assigned = grid.codes[order], assigned[order]
        owners, sources, parts = labels[:, 0], list[Source](), []
        for source, features in extracted:
            scorers = tuple(scorer for name, scorer in weights if name == source.name)
            if scorers or not sources:
                sources.append(
                    replace(source, scorers=scorers).coarsened(features, grid.codes[:, 0])
                )
                parts.append(sources[-1].kept(take(features, order)))

        def matcher(pair: Extracted) -> Matcher:
            found = Matcher.learn(*pair, owners, assigned, labelled=conditions.labelled is not None)
            # A crowd's keys build on the weightiest scorer, so that comes first.
            ranked = sorted(found.scorers, key=lambda name: -weights[found.name, name].share)
            return replace(found, scorers={name: found.scorers[name] for name in ranked})

        pairs = list(zip(sources, parts, strict=True))[::-1]  # the descriptors take longest
        matchers = {own.name: own for own in map_blocks(matcher, pairs, on=parts[0])}
        status, since = np.full(len(labels), GIVEN), np.zeros(len(labels), np.intp)
        known = np.c_[assigned, status, since, labels[:, 1:]]
        table = Table(
            namespace(parts[0]).concat(parts, axis=1), known, owners, np.arange(grid.shape[0])
        )
        gallery = Gallery.of(grid.levels[0], y, table.people(stored(sources, parts)))
        # Only the gallery holds the names, so that a forgotten one is gone.
        grid = grid.with_factor(0, pd.RangeIndex(grid.shape[0]), grid.codes[:, 0])
        model = cls(
            grid=grid,
            gallery=gallery,
            sources=tuple(sources),
            conditions=conditions,
            matchers=matchers,
            crowd=None,
            pinned=None,
            weights=weights,
            calibration=selection.calibration,
            priors=priors,
        )
        return model._with_templates(table.entries, table)

    def known(self, factors: pd.DataFrame) -> Array:
        """With the factors and levels that adaptation has added."""
        return self._vocabulary.known_codes(factors)

    def scores(self, X: Array, known: Array | None = None) -> Array:
        """The log of each entry's probability, up to a constant for each probe."""
        return self._log_posteriors(self._probes(X, known), known)

    def best_classes(self, X: Array, known: Array | None = None) -> Array:
        """Only the probes that a glance leaves in doubt are scored."""
        if known is not None or self.adaptation is not None or self.priors:
            return super().best_classes(X, known)
        search = self._search(self.extract(X))
        best = self.gallery.owners[leaders := search.leaders()]
        if len(rows := np.flatnonzero(leaders == NOBODY)):
            scores = (search if len(rows) == len(best) else search.select(rows)).fused()
            best[rows] = self.gallery.best(to_host(scores)).argmax(axis=1)
        return to_device(best, X)

    def estimate(self, X: Array, known: Array | None = None) -> Array:
        """The likeliest entry, and the other factors. A measured one's code may be a fraction."""
        probes = self._probes(X, known)
        entries = to_host(namespace(X).argmax(self._log_posteriors(probes, known), axis=1))
        levels = estimate_levels(
            self._exemplars, self.grid, _side_by_side(probes.features), entries
        )
        if self.adaptation is not None:
            rows = np.flatnonzero(probes.conditions != TRAINED)
            added = self.adaptation.levels[probes.conditions[rows], : levels.shape[1]]
            levels[rows] = np.where(added >= 0, added, levels[rows])
        return np.c_[entries, levels]

    def labels(self, estimates: Array) -> FactorDict:
        """With measured factors as numbers, which may lie between their bins' centres."""
        labels = [self.gallery.levels.take(self.gallery.owners[estimates[:, 0].astype(int)])]
        grid = self._vocabulary
        for mode, codes in enumerate(estimates.T[1:], start=1):
            levels = grid.levels[mode]
            if np.any(codes < 0):
                known = objects([*levels.tolist(), None])
                labels.append(as_index(known[np.round(codes).astype(np.intp)]))
            elif mode in self.grid.reaches:
                labels.append(pd.Index(np.interp(codes, np.arange(len(levels)), levels)))
            else:
                labels.append(levels.take(codes.astype(np.intp)))
        return self.grid.by_name(labels)

    def values_per_probe(self, n_features: int) -> int:
        """The probes are reduced to their features in smaller blocks."""
        return super().values_per_probe(sum(source.extractor.size for source in self.sources))

    def familiarity(self, X: Array, known: Array | None = None) -> Array:
        """How far the best person stands out from the others. Experts would flatter strangers."""
        shares = [
            weight.share * self.matchers[source].scorers[scorer].stranger_weight
            for (source, scorer), weight in self.weights.items()
        ]
        terms = self._search(self._probes(X, known).features, STRANGERS_COHORT).terms()
        return self.calibration.prominence(terms, [s / sum(shares) for s in shares])

    def similarity(self, X: Array, Y: Array) -> Array:
        """The scorers' mean cosine, for pairs of flat samples."""
        first, second = self.extract(X), self.extract(Y)

        def cosines(source: str, name: str) -> Array:
            scorer, size = self.matchers[source].scorers[name], first[source].shape[1]

            def compare(pairs: Array) -> Array:
                return dots(
                    unit(scorer.embed(pairs[:, :size])), unit(scorer.embed(pairs[:, size:]))
                )

            pairs = namespace(first[source]).concat([first[source], second[source]], axis=1)
            return map_rows(compare, pairs, scorer.values_per_sample, Block.CACHE)

        return reduce(add, (cosines(*name) for name in self.weights)) / len(self.weights)

    def adapted(self, X: Array, entries: Array, factors: pd.DataFrame) -> Self:
        """The model that knows these samples' conditions. An entry of -1 is no label."""
        adaptation, values = self.adaptation, _side_by_side(self._kept(X))
        adaptation = adaptation or Adaptation.of(self.grid, self._exemplars)
        return replace(
            self, adaptation=adaptation.with_samples(values, entries, factors, self._trained)
        )

    def enrolled(self, X: Array, y: pd.Series, factors: pd.DataFrame) -> Self:
        """The model with more samples, which it also expects under the adapted conditions."""
        features, known = self._kept(X), self.known(factors)
        if (adaptation := self.adaptation) is None:
            return self._with_samples(features, y, known)
        # Samples that name an adapted condition also show how the newcomers look under it.
        values, is_new = _side_by_side(features), adaptation.vocabulary.is_new(known).any(axis=1)
        conditions = np.where(
            is_new, adaptation.conditions(values, known, self._exemplars), TRAINED
        )
        model = self._with_samples(self._corrected(features, conditions), y, known)
        batch = new_batch(values, conditions, model.gallery.first_entries(y), model._exemplars)
        return replace(
            model,
            adaptation=adaptation.relearnt(batch.select(conditions != TRAINED), model._trained),
        )

    def forgotten(self, labels: pd.Index) -> Self:
        """The model less some people, under the adapted conditions too."""
        model = self._without(labels)
        if self.adaptation is None:
            return model
        stays = self.gallery.stays(labels)
        return replace(model, adaptation=self.adaptation.without(stays, model._trained))

    def record(self, sample_shape: tuple[int, ...]) -> Record:
        """Everyone's features, and the samples of the adapted conditions."""
        grid, owners = self._vocabulary, np.r_[self.gallery.owners, -1]
        batches = recorded(self.gallery, lambda known: known[:, LEVELS:], len(grid.names))
        if self.adaptation is not None:
            for values, conditions, labels, _ in (own.batch for own in self.adaptation.groups):
                codes = np.c_[owners[labels], self.adaptation.levels[conditions]]
                batches.append(RecordedBatch(values, codes, conditions))
        parts = {source.name: source.extractor.shape for source in self.sources}
        return Record(grid.by_name([self.gallery.levels, *grid.levels[1:]]), parts, batches)

    @property
    def _trained(self) -> Trained:
        def score(values: Array) -> Array:
            features = self._split(to_device(values, self.conditions.means))
            return to_host(self._log_likelihoods(features))

        values = self.values_per_probe(0)
        return Trained(self._exemplars, partial(map_rows, score, values=values), self._log_priors)

    @property
    def _exemplars(self) -> Exemplars:
        shared, dtype = tuple(self.conditions.shared), working_dtype(self.conditions.means)
        return _exemplars_of(self.gallery, shared, self.sources, dtype)

    @property
    def _vocabulary(self) -> Grid:
        return self.grid if self.adaptation is None else self.adaptation.vocabulary.grid

    @property
    @remembered
    def _log_priors(self) -> Array:
        return log_priors(self.priors, self.gallery.levels[self.gallery.owners])

    def _log_likelihoods(self, features: Mapping[str, Array]) -> Array:
        """By the scorers alone, which take no account of a probe's condition."""
        return self.calibration.log_probabilities(self._search(features).with_leaders_first())

    def _probes(self, X: Array, known: Array | None) -> Probes:
        features = self.extract(X)
        if self.adaptation is None:
            return Probes(features, np.full(X.shape[0], TRAINED))
        conditions = self.adaptation.conditions(_side_by_side(features), known, self._exemplars)
        return Probes(self._corrected(features, conditions), conditions)

    def _corrected(self, features: dict[str, Array], conditions: Array) -> dict[str, Array]:
        """With each adapted condition's drift taken off."""
        if self.adaptation is None or self._exemplars.are_maps:
            return features
        values = self.adaptation.corrected(_side_by_side(features), conditions)
        return self._split(to_device(values, self.conditions.means))

    def _log_posteriors(self, probes: Probes, known: Array | None) -> Array:
        scores = self._log_likelihoods(probes.features)
        if known is not None or self.adaptation is not None:
            values = _side_by_side(probes.features)
            groups = () if self.adaptation is None else self.adaptation.groups
            found = conditioned(
                to_host(scores), values, probes.conditions, known, groups, self._exemplars
            )
            scores = cast_like(found, scores)
        return scores + cast_like(self._log_priors, scores) if self.priors else scores

    def _search(self, features: Mapping[str, Array], n_cohort: int = NAMING_COHORT) -> Search:
        given = features, self.weights, self.matchers
        if self.crowd is None:
            return FullSearch(*given, self.gallery.templates)
        shares = dict.fromkeys(features, 0.0)
        for (source, _), weight in self.weights.items():
            shares[source] += weight.share
        people = self.gallery.oldest_entries  # by label, however they were enrolled
        cohort = people[evenly_spaced(len(people), min(n_cohort, len(people) // 2))]
        shortlists = self.crowd.shortlists(features, shares, cohort)
        return CrowdSearch(*given, self.crowd, shortlists)


def _side_by_side(features: Mapping[str, Array]) -> Array:
    """All sources' features, on the host."""
    return np.hstack([to_host(own) for own in features.values()])


@remembered
def _exemplars_of(
    gallery: Gallery, shared: tuple[int, ...], sources: tuple[Source, ...], dtype: np.dtype
) -> Exemplars:
    """Kept beside the gallery, so that what is learnt from it outlasts calls to ``adapt``."""
    return Exemplars.of(gallery, list(shared), sources, dtype)
