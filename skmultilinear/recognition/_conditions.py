"""The conditions that everyone's template covers: the labelled ones, or groups of like samples."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from scipy.cluster import hierarchy

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    map_rows,
    namespace,
    take,
    to_host,
    working_dtype,
)
from skmultilinear._labels import Grid
from skmultilinear._linalg import (
    Groups,
    divide,
    evenly_spaced,
    renumbered,
    shortest_path,
    squared_distances,
    squared_norms,
)

MAX_CONDITIONS = 128  # bounds the cost of predicting cells; similar ones beyond it are merged
MAX_GROUPS = 32  # of samples without labels; twice as many gained nothing
MAX_ADDED = 64  # by enrolment; bounds how often it must remake every template
MAX_CLUSTERED = 1000  # clustering costs their square; the rest join the nearest group
MIN_STRAY_LIMIT = 2.0  # for training samples too few or too alike to show the usual range
MIN_F_RATIO = 1.5  # labels that explain less than this many times what chance does are no help


@dataclass(frozen=True)
class Conditions:
    """The mean feature vector under each condition, and the conditions that labels stand for."""

    means: Array
    labelled: Array | None  # the condition of each of the grid's; None if the labels are no help
    stray_limit: float  # of `_strayness`, past which a sample is under none of them
    n_trained: int  # those that enrolment has added come after these

    @classmethod
    def learn(cls, features: Array, grid: Grid, group_size: int = 1) -> tuple[Self, Array]:
        """The conditions, and that of each training sample.

        Without helpful labels, a condition holds about `group_size` of the largest class's samples.
        """
        means, labelled, conditions = cls._find(features, grid, group_size)
        strayness = _strayness(features, grid.codes[:, 0], means, means.shape[0])
        limit = max(float(np.quantile(strayness, 0.99)), MIN_STRAY_LIMIT)
        return cls(means, labelled, limit, means.shape[0]), conditions

    def widened(self, features: Array, owners: Array, free: Array) -> tuple[Self, Array, Array]:
        """With new conditions for the *strays* among the `free` rows; those rows; and their own.

        A stray lies much further from every condition than its owner's other samples do.
        """
        n_conditions = self.means.shape[0]
        strayness = _strayness(features, owners, self.means, self.n_trained)
        rows = np.flatnonzero(free & (strayness > self.stray_limit))
        n_groups = min(MAX_GROUPS, self.n_trained + MAX_ADDED - n_conditions)
        if not len(rows) or not n_groups:
            return self, rows[:0], rows[:0]
        groups = cluster(take(features, rows), n_groups)
        means = namespace(features).concat([self.means, Groups(groups).means(take(features, rows))])
        return replace(self, means=means), rows, n_conditions + groups

    @staticmethod
    def _find(features: Array, grid: Grid, group_size: int) -> tuple[Array, Array | None, Array]:
        owners, modes = grid.codes[:, 0], [mode for mode in grid.order if mode]
        deviations = Groups(owners).deviations(features)
        # Numbered so that the order of the factors' columns does not matter.
        keys = np.c_[np.zeros_like(owners), grid.codes[:, modes]]
        conditions = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        if _explains(deviations, conditions, grid.shape[0]):
            if conditions.max() >= MAX_CONDITIONS:
                means = Groups(conditions).means(deviations)
                conditions = cluster(means, MAX_CONDITIONS)[conditions]
            conditions = _along_a_path(deviations, conditions)
            first = np.unique(grid.codes[:, 1:], axis=0, return_index=True)[1]
            return Groups(conditions).means(features), conditions[first], conditions

        counts = np.bincount(owners)
        order = canonical_order(features, owners, 0 * owners)
        # A single sample shows no variation, and duplicates show only rounding error.
        variation, size = (
            np.bincount(owners, to_host(squared_norms(a))) for a in (deviations, features)
        )
        varies = (variation > np.finfo(working_dtype(features)).eps * size)[owners]
        rows = order[varies[order]]
        if not len(rows):
            return namespace(features).mean(features, axis=0, keepdims=True), None, 0 * owners
        count = min(MAX_GROUPS, ceil(counts.max() / group_size))
        conditions = np.zeros_like(owners)
        deviations = take(deviations, rows)
        conditions[rows] = _along_a_path(deviations, cluster(deviations, count))
        means = Groups(conditions[rows]).means(take(features, rows))
        if len(single := np.flatnonzero(~varies)):
            conditions[single] = nearest(take(features, single), means)
        return means, None, conditions

    def assign(self, features: Array, levels: Array, grid: Grid) -> Array:
        """The nearest condition among those that contradict each sample's known levels least."""
        parts = batches(len(levels), 8 * (self.means.shape[0] + grid.conditions.size), Block.COPIES)
        return np.concatenate(
            [self._assign(features[rows, :], levels[rows], grid) for rows in parts]
        )

    def _assign(self, features: Array, levels: Array, grid: Grid) -> Array:
        distances = to_host(squared_distances(features, self.means))
        if self.labelled is None:
            return distances.argmin(axis=1)
        added = np.arange(self.n_trained, self.means.shape[0])
        unknown = np.any(levels < 0, axis=1, keepdims=True).repeat(len(added), axis=1)
        allowed, choices = (
            np.c_[grid.allowed_conditions(levels), unknown],
            np.r_[self.labelled, added],
        )
        return choices[np.where(allowed, distances[:, choices], np.inf).argmin(axis=1)]


def canonical_order(features: Array, owners: Array, conditions: Array) -> Array:
    """By owner, condition and content, so that nothing depends on how the rows came."""
    direction = cast_like(np.random.default_rng(0).normal(size=features.shape[1:]), features)
    return np.lexsort([to_host(features @ direction), conditions, owners])


def cluster(points: Array, count: int) -> Array:
    """At most `count` groups by Ward's method, which needs no random start."""
    some = take(points, evenly_spaced(points.shape[0], MAX_CLUSTERED))
    if some.shape[0] == 1:
        return np.zeros(1, np.intp)
    distances = to_host(squared_distances(some, some))[np.triu_indices(some.shape[0], 1)]
    groups = hierarchy.fcluster(hierarchy.ward(np.sqrt(distances)), count, "maxclust")
    return renumbered(nearest(points, Groups(renumbered(groups)).means(some)))


def nearest(points: Array, means: Array) -> Array:
    """The index of each point's nearest mean."""

    def find(rows: Array) -> Array:
        return namespace(rows).argmin(squared_distances(rows, means), axis=1)

    return to_host(map_rows(find, points, means.shape[0]))


def _strayness(features: Array, owners: Array, means: Array, n_trained: int) -> Array:
    """The squared distance to the nearest condition, over the owner's least to a trained one."""

    def distances(means: Array) -> Array:
        return to_host(squared_norms(features - take(means, nearest(features, means))))

    trained, least = distances(means[:n_trained, :]), np.full(owners.max() + 1, np.inf)
    np.minimum.at(least, owners, trained)
    return divide(trained if n_trained == means.shape[0] else distances(means), least[owners])


def _along_a_path(deviations: Array, conditions: Array) -> Array:
    """Renumber the conditions so that neighbours in number are neighbours in looks."""
    path = shortest_path(to_host(Groups(conditions).means(deviations)), closed=False)
    return np.argsort(path)[conditions]


def _explains(deviations: Array, conditions: Array, n_people: int) -> bool:
    """Whether the labelled conditions account for how a person's samples vary (an F ratio)."""
    groups, n_conditions = Groups(conditions), int(conditions.max()) + 1
    spare = len(conditions) - n_people - (n_conditions - 1)
    if n_conditions == 1 or spare <= 0:  # too few samples to doubt the labels
        return n_conditions > 1
    explained = groups.counts @ to_host(squared_norms(groups.means(deviations)))
    rest = to_host(squared_norms(deviations)).sum() - explained
    return bool(explained * spare >= MIN_F_RATIO * rest * (n_conditions - 1))
