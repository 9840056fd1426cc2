"""Trying the scorers on held-out samples, to learn how far to trust each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import (
    Array,
    Block,
    as_float,
    batches,
    map_blocks,
    namespace,
    take,
    to_host,
)
from skmultilinear._labels import Grid
from skmultilinear._linalg import divide, evenly_spaced, renumbered
from skmultilinear.recognition._conditions import Conditions, canonical_order
from skmultilinear.recognition._folds import held_out, trial_rows
from skmultilinear.recognition._fusion import Calibration, Fold, learn_shares, spreads
from skmultilinear.recognition._maps import MapExtractor
from skmultilinear.recognition._matcher import Matcher
from skmultilinear.recognition._sources import Extracted, Source

# The samples in a trial. Plain features are cheaper to match, and their scorers closer in merit.
MAX_MAP_SAMPLES, MAX_FLAT_SAMPLES = 480, 1500
# Each picture may show a condition of its own, but features need several to tell one from noise.
FEATURE_GROUP_SIZE = 8
MAX_TRIED_FEATURES = 2**14  # bounds the memory of trying large pictures as plain features
SIGNIFICANCE = 2  # standard errors


class Weight(NamedTuple):
    """A scorer's share of the sum, and the factor that gives its scores a spread of one."""

    share: float
    scale: float


class Selection(NamedTuple):
    """What a trial found of each scorer, which is named with its source."""

    names: list[tuple[str, str]]
    shares: Array
    scales: Array  # which give each scorer's scores a spread of one
    hits: Array  # (n_scorers + 1, n_probes): whether each was right, and then their sum
    calibration: Calibration

    @property
    def weights(self) -> dict[tuple[str, str], Weight]:
        """The weight of each scorer that counts."""
        rows = zip(self.names, self.shares.tolist(), self.scales.tolist(), strict=True)
        return {name: Weight(share, scale) for name, share, scale in rows if share}

    def report(self) -> pd.DataFrame:
        """Each scorer's share, and its accuracy alone."""
        index = pd.MultiIndex.from_tuples(self.names, names=["source", "scorer"])
        accuracy = pd.DataFrame(self.hits[:-1], index).mean(axis=1)
        return pd.DataFrame({"weight": self.shares, "accuracy": accuracy}, index)


@dataclass(frozen=True)
class Trial:
    """The training samples and their conditions; then some of the rows, and their folds."""

    X: Array
    y: Array
    conditions: Conditions
    assigned: Array  # the condition of each sample
    rows: Array
    owners: Array  # of those rows, counting from zero
    tests: list[Array]  # for each fold, a mask of those rows

    @classmethod
    def of(cls, X: Array, y: Array, grid: Grid, source: Source, features: Array) -> Self:
        """Find the conditions, the rows and the folds, by the features of one source."""
        is_map = isinstance(source.extractor, MapExtractor)
        conditions, assigned = Conditions.learn(features, grid, 1 if is_map else FEATURE_GROUP_SIZE)
        order = canonical_order(features, grid.codes[:, 0], assigned)
        limit = MAX_MAP_SAMPLES if is_map else MAX_FLAT_SAMPLES
        rows = order[trial_rows(grid.codes[order, 0], limit)]
        owners = renumbered(grid.codes[rows, 0])
        tests = held_out(take(features, rows), owners, assigned[rows]) if owners.any() else []
        return cls(X, y, conditions, assigned, rows, owners, tests)

    def select(self, extracted: Sequence[Extracted]) -> Selection:
        """Weigh the scorers of some sources, given their features of X."""
        return self._select(
            [(s, take(features, self.rows)) for s, features in extracted if s.scorers != ()]
        )

    def favours_features(self, geometric: Selection) -> bool:
        """Whether the samples are clearly better matched as plain features than as pictures."""
        if np.sum(~geometric.hits[-1]) <= SIGNIFICANCE**2:  # too few errors for a clear gain
            return False
        columns = evenly_spaced(self.X.shape[1], MAX_TRIED_FEATURES)
        parts = batches(len(self.rows), 8 * self.X.shape[1], Block.COPIES)
        some = [take(take(self.X, self.rows[part]), columns, axis=1) for part in parts]
        source, features = Source.of_features(namespace(some[0]).concat(some))
        source = replace(source, scorers=("linear", "discriminant, rescaled"))
        gains = self._select([(source, features)]).hits[-1].astype(int) - geometric.hits[-1]
        return bool(gains.sum() > SIGNIFICANCE * np.sqrt(np.count_nonzero(gains)))  # McNemar's test

    def _select(self, extracted: Sequence[Extracted]) -> Selection:
        names, folds = self._folds(extracted)
        scales = divide(1, spreads(folds)) if self.owners.any() else np.ones(len(names))
        if not self.tests:
            hits = np.empty((len(names) + 1, 0), bool)
            return Selection(names, _equal_shares(names, *folds), scales, hits, Calibration())
        folds = [Fold(fold.scores * scales[:, None, None], fold.truth) for fold in folds]
        shares = learn_shares(folds)
        mixes = np.vstack([np.eye(len(names)), shares])
        hits = np.hstack(
            [np.tensordot(mixes, own, 1).argmax(axis=2) == truth for own, truth in folds]
        )
        return Selection(names, shares, scales, hits, Calibration.learn(folds, shares))

    def _folds(self, extracted: Sequence[Extracted]) -> tuple[list[tuple[str, str]], list[Fold]]:
        # With nothing to hold out, spoiled copies of the samples stand in for probes.
        everything = np.ones(len(self.rows), bool)
        splits = [(~test, test) for test in self.tests] or [(everything, everything)]
        # A descriptor that has seen the labels of the test rows would pass any test.
        refit = [bool(self.tests) and source.uses_labels(self.X, self.y) for source, _ in extracted]
        tasks = [
            (*pair, *split, own)
            for split in splits
            for pair, own in zip(extracted, refit, strict=True)
        ]
        results = list(map_blocks(lambda task: self._scores(*task), tasks, on=extracted[0][1]))
        folds = []
        for i, (_, test) in enumerate(splits):
            by_source = results[i * len(extracted) : (i + 1) * len(extracted)]
            scores = {name: own for found in by_source for name, own in found.items()}
            folds.append(Fold(np.array(list(scores.values()), float), self.owners[test]))
        return list(scores), folds

    def _scores(
        self, source: Source, features: Array, train: Array, test: Array, refit: bool
    ) -> dict[tuple[str, str], Array]:
        """Each scorer's scores of the test rows, when it has learnt from the training rows."""
        if refit:
            source = source.without(self.rows[test], self.X, self.y)
            features = source.extract(take(self.X, self.rows))
        samples, probes = (take(features, np.flatnonzero(mask)) for mask in (train, test))
        if not self.tests:
            probes = source.extract(_spoiled(take(self.X, self.rows)))
        known = samples, self.owners[train], renumbered(self.assigned[self.rows[train]])
        matcher = Matcher.learn(source, *known, labelled=self.conditions.labelled is not None)
        templates = matcher.templates(*known, np.arange(self.owners.max() + 1))
        return {
            (source.name, name): to_host(matcher.scores(name, probes, templates))
            for name in matcher.scorers
        }


def _spoiled(X: Array) -> Array:
    """Each sample with a quarter of the next one mixed in, in the same dtype."""
    xp, following = namespace(X), take(X, np.roll(np.arange(X.shape[0]), -1))
    return xp.astype(0.75 * as_float(X) + 0.25 * as_float(following), X.dtype)


def _equal_shares(names: Sequence[tuple[str, str]], fold: Fold) -> Array:
    """As much for each source. Spoiled copies can tell no more than which scorers are useless."""
    accuracy = np.mean(fold.scores.argmax(axis=2) == fold.truth, axis=1)
    useful, sources = accuracy >= 0.75 * accuracy.max(), renumbered(np.array(names)[:, 0])
    shares = divide(useful, np.bincount(sources, useful)[sources])
    return shares / shares.sum()
