"""Naming a probe's other factors, whether or not its person is known."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, remembered
from skmultilinear._labels import Grid
from skmultilinear._linalg import (
    Groups,
    divide,
    parabola_offsets,
    renumbered,
    ridge_solve,
    squared_distances,
)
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
        weights = ridge_solve(gram, RIDGE * min(narrowing, 1), targets - offsets)
        return cls(mean, spread, landmarks, weights.astype(features.dtype), offsets)

    def __call__(self, features: Array) -> Array:
        vectors = lifted(divide(features - self.mean, self.spread))
        return np.exp(vectors @ self.landmarks.T) @ self.weights + self.offsets


class Factor(NamedTuple):
    """One factor of the samples that are learnt from."""

    seen: Array  # the codes that occur
    levels: Array  # each sample's position among those
    costs: Array  # (n_seen, n_seen): of answering one level when another is true

    @classmethod
    def of(cls, deviations: Array, codes: Array) -> Self:
        """An answer costs the distance between its level's mean and the true level's.

        So a doubtful probe gets a level in between, be levels numbers, names or on a circle.
        """
        seen, levels = np.unique(codes, return_inverse=True)
        means = Groups(levels).means(deviations)
        distances = squared_distances(means, means).astype(float) ** POWER
        # Levels with equal means may still differ, so every mistake costs a little more.
        distances = divide(distances, float(distances.max())) + 0.01
        return cls(seen, levels, distances * (1 - np.eye(len(seen))))

    @property
    def targets(self) -> Array:
        """The cost of each answer for each sample."""
        return self.costs[self.levels]

    def mirrored(self, expected: Array) -> Array:
        """The targets of the samples' mirror images, given the costs that are expected of them.

        Two levels are taken to mirror each other if each one's images look most like the other.
        Under any other level, the targets are what is expected anyway, which teaches nothing.
        """
        partners = Groups(self.levels).means(expected).argmin(axis=1)
        is_mutual = partners[partners] == np.arange(len(partners))
        return np.where(is_mutual[self.levels, None], self.costs[partners[self.levels]], expected)


@dataclass(frozen=True)
class LevelEstimator:
    """For some factors, a regression from one source's features to the cost of each answer."""

    answers: dict[int, Array]  # by factor, the codes that it can give
    columns: slice
    regression: KernelRidge

    def __call__(self, values: Array) -> list[Array]:
        """Each factor's expected costs, of shape (n, n_levels)."""
        ends = np.cumsum(list(map(len, self.answers.values())))
        return np.split(self.regression(values[:, self.columns]), ends[:-1], axis=1)


def estimate_levels(exemplars: Exemplars, grid: Grid, values: Array, entries: Array) -> Array:
    """Each factor's code, (n, n_factors), for probes that show these entries.

    That of a measured factor may lie between two bins. It is -1 if no sample has that factor.
    """
    found = np.tile(exemplars.levels.max(axis=0).astype(float), (len(values), 1))
    for estimator in _estimators(exemplars, grid):
        for (factor, codes), costs in zip(
            estimator.answers.items(), estimator(values), strict=True
        ):
            best = _lowest(costs) if factor + 1 in grid.reaches else costs.argmin(axis=1)
            found[:, factor] = np.interp(best, np.arange(len(codes)), codes)
    for factor in grid.personal:
        if found[0, factor] >= 0:
            found[:, factor] = _personal_levels(exemplars, factor, values, entries)
    return found


@remembered
def _estimators(exemplars: Exemplars, grid: Grid) -> list[LevelEstimator]:
    """Learnt on first use, as most models are never asked. Like gaps share the work."""
    by_gaps = defaultdict(list)
    for factor, codes in enumerate(exemplars.levels.T):
        if len(np.unique(codes[codes >= 0])) > 1 and factor not in grid.personal:
            by_gaps[(codes < 0).tobytes()].append(factor)
    return [own for factors in by_gaps.values() for own in _learn(exemplars, factors)]


def _learn(exemplars: Exemplars, numbers: list[int]) -> Iterator[LevelEstimator]:
    """From the samples that have these factors. Each takes the source and kernel that suit it."""
    rows = np.flatnonzero(exemplars.levels[:, numbers[0]] >= 0)
    firsts = [np.unique(exemplars.levels[rows, own], return_index=True)[1] for own in numbers]
    rare = drawn(rows[np.concatenate(firsts)], MAX_SAMPLES // 2)  # a sample of every level
    rows = np.union1d(drawn(rows, MAX_SAMPLES), rare)
    values, owners = exemplars.values(rows), renumbered(exemplars.owners[rows])
    deviations = Groups(owners).deviations(values) if len(rows) > 2 * owners.max() else values
    factors = [Factor.of(deviations, exemplars.levels[rows, number]) for number in numbers]
    best = _best_choices(values, owners, factors, exemplars)
    for source, narrowing in sorted(set(best)):
        chosen = {
            numbers[i]: factors[i] for i, own in enumerate(best) if own == (source, narrowing)
        }
        columns = exemplars.columns[source]
        targets = np.hstack([f.targets for f in chosen.values()])
        features, answers = values[:, columns], {n: factor.seen for n, factor in chosen.items()}
        estimator = LevelEstimator(
            answers, columns, KernelRidge.learn(features, targets, narrowing)
        )
        if (mirror := exemplars.sources[source].mirror) is not None:
            flipped = values.copy()
            flipped[:, columns] = features[:, mirror]
            mirrored = np.hstack(list(map(Factor.mirrored, chosen.values(), estimator(flipped))))
            both = np.vstack([features, features[:, mirror]]), np.vstack([targets, mirrored])
            estimator = replace(estimator, regression=KernelRidge.learn(*both, narrowing))
        yield estimator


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
    halves = (rows[sides == 0], rows[sides == 1])
    choices = list(product(range(len(columns)), NARROWINGS))
    targets = np.hstack([factor.targets for factor in factors])
    errors = np.zeros((len(choices), len(factors)))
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
    offsets = parabola_offsets(*np.take_along_axis(costs, around, axis=1).T)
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
