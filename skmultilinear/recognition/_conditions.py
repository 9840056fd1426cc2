"""The conditions that everyone's template covers: the labelled ones, or groups of like samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster import hierarchy

from skmultilinear._backend import like, map_rows, namespace, take, to_host
from skmultilinear._labels import Grid
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups, evenly, renumbered
from skmultilinear.algebra._numerics import divide, squared_distances, squared_norms
from skmultilinear.algebra._paths import shortest_path

MAX_CONDITIONS = 128  # bounds the cost of predicting cells; similar ones beyond it are merged
MAX_GROUPS = 32  # of samples without labels; twice as many gained nothing
MAX_CLUSTERED = 1000  # clustering costs their square; the rest join the nearest group
MIN_STRAY_LIMIT = 2.0  # for training samples too few or too alike to show the usual range
MIN_F_RATIO = 1.5  # labels that explain less than this many times what chance does are no help


@dataclass(frozen=True)
class Conditions:
    """The mean code under each condition, and the conditions that labels stand for."""

    means: Array
    labelled: Array | None  # the condition of each of the grid's; None if the labels are no help
    stray_limit: float  # of `_strayness`, past which a sample is under none of them

    @classmethod
    def learn(cls, codes: Array, grid: Grid) -> tuple[Self, Array]:
        """The conditions, and that of each training sample."""
        means, labelled, conditions = cls._find(codes, grid)
        limit = np.quantile(_strayness(codes, grid.codes[:, 0], means), 0.99)
        return cls(means, labelled, max(float(limit), MIN_STRAY_LIMIT)), conditions

    def strays(self, codes: Array, owners: Array) -> Array:
        """Which samples lie much further from every condition than their owner's others do."""
        return _strayness(codes, owners, self.means) > self.stray_limit

    @staticmethod
    def _find(codes: Array, grid: Grid) -> tuple[Array, Array | None, Array]:
        owners, modes = grid.codes[:, 0], [mode for mode in grid.order if mode]
        deviations = Groups(owners).deviations(codes)
        # Numbered so that the order of the factors' columns does not matter.
        keys = np.c_[np.zeros_like(owners), grid.codes[:, modes]]
        conditions = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        if _explains(deviations, conditions, grid.shape[0]):
            if conditions.max() >= MAX_CONDITIONS:
                means = Groups(conditions).means(deviations)
                conditions = cluster(means, MAX_CONDITIONS)[conditions]
            conditions = _along_a_path(deviations, conditions)
            first = np.unique(grid.codes[:, 1:], axis=0, return_index=True)[1]
            return Groups(conditions).means(codes), conditions[first], conditions

        counts = np.bincount(owners)
        order = canonical_order(codes, owners, 0 * owners)
        rows = order[counts[owners[order]] > 1]
        if not len(rows):
            return namespace(codes).mean(codes, axis=0, keepdims=True), None, 0 * owners
        # As many groups as the best covered person has samples.
        count = min(MAX_GROUPS, int(counts.max()))
        conditions = np.zeros_like(owners)
        deviations = take(deviations, rows)
        conditions[rows] = _along_a_path(deviations, cluster(deviations, count))
        means = Groups(conditions[rows]).means(take(codes, rows))
        if len(single := np.flatnonzero(counts[owners] == 1)):
            conditions[single] = nearest(take(codes, single), means)
        return means, None, conditions

    def assign(self, codes: Array, levels: Array, grid: Grid) -> Array:
        """The nearest condition among those that contradict each sample's known levels least."""
        distances = to_host(squared_distances(codes, self.means))
        if self.labelled is None:
            return distances.argmin(axis=1)
        allowed = grid.allowed_conditions(levels)
        return self.labelled[np.where(allowed, distances[:, self.labelled], np.inf).argmin(axis=1)]


def canonical_order(codes: Array, owners: Array, conditions: Array) -> Array:
    """By owner, condition and content, so that nothing depends on how the rows came."""
    direction = like(np.random.default_rng(0).normal(size=codes.shape[1:]), codes)
    return np.lexsort([to_host(codes @ direction), conditions, owners])


def cluster(points: Array, count: int) -> Array:
    """At most `count` groups by Ward's method, which needs no random start."""
    some = take(points, evenly(points.shape[0], MAX_CLUSTERED))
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


def _strayness(codes: Array, owners: Array, means: Array) -> Array:
    """The squared distance to the nearest condition, over the least among the owner's samples."""
    distances = to_host(squared_norms(codes - take(means, nearest(codes, means))))
    least = np.full(owners.max() + 1, np.inf)
    np.minimum.at(least, owners, distances)
    return divide(distances, least[owners])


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
