"""Naming a probe's other factors, whether or not its person is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skmultilinear._backend import Array, remembered
from skmultilinear._labels import Grid
from skmultilinear._linalg import Groups, divide, renumbered, squared_distances
from skmultilinear.recognition._conditions import nearest
from skmultilinear.recognition._exemplars import Exemplars, drawn
from skmultilinear.recognition._scorers import kernel_exponents, lifted

MAX_SAMPLES = 2000  # learning costs their cube, and a probe costs in proportion
# Of squared distances. A chord is shorter than its arc, so a half would make far levels too cheap.
POWER = 0.8
MAX_TRIED = 800  # samples on which the sources and the kernels are compared
NARROWINGS = 0.25, 1, 4  # of the kernel: from nearly linear to nearly a nearest neighbour
RIDGE = 0.05  # a fifth or five times as much moves errors by a few per cent


@dataclass(frozen=True)
class KernelRidge:
    """Regression under a Gaussian kernel whose width is relative to the samples' spread."""

    mean: Array
    spread: float
    landmarks: Array
    weights: Array
    offsets: Array

    @classmethod
    def learn(cls, features: Array, targets: Array, narrowing: float) -> Self:
        """From a row of targets for each sample."""
        mean, offsets = features.mean(axis=0), targets.mean(axis=0)
        spread = float(np.sqrt(features.var(axis=0).sum() / narrowing))
        vectors = divide(features - mean, spread)
        landmarks = kernel_exponents(vectors)
        gram = np.exp(lifted(vectors) @ landmarks.T)
        gram.flat[:: len(gram) + 1] += RIDGE * min(narrowing, 1)
        weights = cho_solve(cho_factor(gram.T, overwrite_a=True), targets - offsets)
        return cls(mean, spread, landmarks, weights.astype(features.dtype), offsets)

    def __call__(self, features: Array) -> Array:
        vectors = lifted(divide(features - self.mean, self.spread))
        return np.exp(vectors @ self.landmarks.T) @ self.weights + self.offsets


class Factor(NamedTuple):
    """One factor of the samples that are learnt from."""

    codes: Array
    costs: Array  # (n_levels, n_levels): of answering one level when another is true

    @classmethod
    def of(cls, features: Array, owners: Array, codes: Array, n_levels: int) -> Self:
        """An answer costs the distance between its level's mean and the true level's.

        So a doubtful probe gets a level in between, be levels numbers, names or on a circle.
        """
        rows = np.flatnonzero(codes >= 0)
        seen, levels = np.unique(codes[rows], return_inverse=True)
        means = Groups(levels, rows).means(Groups(renumbered(owners)).deviations(features))
        distances = squared_distances(means, means).astype(float) ** POWER
        # Levels with equal means may still differ, so every mistake costs a little more.
        distances = divide(distances, float(distances.max())) + 0.01
        costs = np.full((n_levels, n_levels), 2.0)
        costs[np.ix_(seen, seen)] = distances * (1 - np.eye(len(seen)))
        return cls(codes, costs)

    @property
    def targets(self) -> Array:
        """The cost of each answer for each sample. If its level is missing, the usual cost."""
        given = self.codes[:, None] >= 0
        return np.where(given, self.costs[self.codes], self.costs[self.codes[given[:, 0]]].mean(0))

    def mirrored(self, expected: Array) -> Array:
        """The targets of the samples' mirror images, given the costs that are expected of them.

        Two levels are taken to mirror each other if each one's images look most like the other.
        Under any other level, the targets are what is expected anyway, which teaches nothing.
        """
        rows, partners = np.flatnonzero(self.codes >= 0), np.arange(len(self.costs))
        seen, levels = np.unique(self.codes[rows], return_inverse=True)
        partners[seen] = Groups(levels, rows).means(expected).argmin(axis=1)
        mutual = (partners[partners] == np.arange(len(partners)))[self.codes] & (self.codes >= 0)
        return np.where(mutual[:, None], self.costs[partners[self.codes]], expected)


@dataclass(frozen=True)
class LevelEstimator:
    """For some factors, a regression from one source's features to the cost of each answer."""

    factors: list[int]
    columns: slice
    regression: KernelRidge
    ends: Array  # of each factor's levels, among the targets

    def __call__(self, values: Array) -> list[Array]:
        """Each factor's expected costs, of shape (n, n_levels)."""
        return np.split(self.regression(values[:, self.columns]), self.ends[:-1], axis=1)


def estimate_levels(exemplars: Exemplars, grid: Grid, values: Array, entries: Array) -> Array:
    """Each factor's code, (n, n_factors), for probes that show these entries.

    That of a measured factor may lie between two bins.
    """
    found = np.zeros((len(values), exemplars.levels.shape[1]))
    for estimator in _estimators(exemplars, grid.shape[1:]):
        for factor, costs in zip(estimator.factors, estimator(values), strict=True):
            found[:, factor] = (
                _lowest(costs) if factor + 1 in grid.reaches else costs.argmin(axis=1)
            )
    for factor in np.setdiff1d(np.arange(found.shape[1]), exemplars.shared).tolist():
        found[:, factor] = _personal_levels(exemplars, factor, values, entries)
    return found


@remembered
def _estimators(exemplars: Exemplars, sizes: tuple[int, ...]) -> list[LevelEstimator]:
    """Learnt on first use, as most models are never asked. Each factor takes what suits it."""
    if not (varying := [factor for factor in exemplars.shared if sizes[factor] > 1]):
        return []
    firsts = [np.unique(exemplars.levels[:, factor], return_index=True)[1] for factor in varying]
    rows = drawn(np.arange(len(exemplars.owners)), MAX_SAMPLES)
    rows = np.union1d(rows, drawn(np.concatenate(firsts), MAX_SAMPLES // 2))  # rare levels too
    values, owners = exemplars.values(rows), exemplars.owners[rows]
    factors = [
        Factor.of(values, owners, exemplars.levels[rows, factor], sizes[factor])
        for factor in varying
    ]
    best, estimators = _best_choices(values, owners, factors, exemplars), []
    for source, narrowing in sorted(set(best)):
        chosen = [i for i, own in enumerate(best) if own == (source, narrowing)]
        columns = exemplars.columns[source]
        own, features = [factors[i] for i in chosen], values[:, columns]
        ends = np.cumsum([len(factor.costs) for factor in own])
        targets = np.hstack([factor.targets for factor in own])
        regression = KernelRidge.learn(features, targets, narrowing)
        if (mirror := exemplars.sources[source].mirror) is not None:
            expected = np.split(regression(features[:, mirror]), ends[:-1], axis=1)
            mirrored = np.hstack(list(map(Factor.mirrored, own, expected)))
            regression = KernelRidge.learn(
                np.vstack([features, features[:, mirror]]),
                np.vstack([targets, mirrored]),
                narrowing,
            )
        estimators.append(LevelEstimator([varying[i] for i in chosen], columns, regression, ends))
    return estimators


def _best_choices(
    values: Array, owners: Array, factors: Sequence[Factor], exemplars: Exemplars
) -> list[tuple[int, float]]:
    """For each factor, the source and narrowing under which each half best predicts the other.

    The halves hold other people, unless the samples are plain features: those classes are fixed.
    """
    rows, columns = drawn(np.arange(len(owners)), MAX_TRIED), exemplars.columns
    sides = renumbered(owners[rows]) % 2
    if not exemplars.are_maps or not sides.any():
        sides = np.random.default_rng(0).permutation(len(rows)) % 2
    halves, choices = (
        (rows[sides == 0], rows[sides == 1]),
        list(product(range(len(columns)), NARROWINGS)),
    )
    targets, errors = (
        np.hstack([factor.targets for factor in factors]),
        np.zeros((len(choices), len(factors))),
    )
    starts = np.cumsum([0, *(len(factor.costs) for factor in factors[:-1])])
    for (number, (source, narrowing)), (train, test) in product(
        enumerate(choices), permutations(halves)
    ):
        regression = KernelRidge.learn(values[train, columns[source]], targets[train], narrowing)
        misses = regression(values[test, columns[source]]) - targets[test]
        errors[number] += np.add.reduceat(np.sum(misses**2, axis=0), starts)
    return [choices[number] for number in errors.argmin(axis=0)]


def _lowest(costs: Array) -> Array:
    """Where a parabola through the least cost and its two neighbours is lowest."""
    best = costs.argmin(axis=1)
    around = np.clip(best[:, None] + [-1, 0, 1], 0, costs.shape[1] - 1)
    before, here, after = np.take_along_axis(costs, around, axis=1).T
    offsets = divide(before - after, 2 * (before + after - 2 * here))
    return np.clip(best + offsets, 0, costs.shape[1] - 1)


def _personal_levels(exemplars: Exemplars, factor: int, values: Array, entries: Array) -> Array:
    """The level of the named person's most similar sample or, failing one, of anyone's."""
    labelled, found = np.flatnonzero(exemplars.levels[:, factor] >= 0), np.empty_like(entries)
    for entry in np.unique(entries):
        own = labelled[slice(*np.searchsorted(exemplars.owners[labelled], [entry, entry + 1]))]
        rows, probes = drawn(own if len(own) else labelled, MAX_SAMPLES), entries == entry
        found[probes] = exemplars.levels[
            rows[nearest(values[probes], exemplars.values(rows))], factor
        ]
    return found
