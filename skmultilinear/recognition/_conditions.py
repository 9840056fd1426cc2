"""The conditions that everyone's template covers: the labelled ones, or groups of like samples."""

from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, Self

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
from skmultilinear._labels import Grid, least_contradicted
from skmultilinear._linalg import (
    Groups,
    distinct_rows,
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
MIN_LABELLED = 0.1  # of the samples; with fewer, most conditions would be guesswork
MIN_F_RATIO = 1.5  # labels that explain less than this many times what chance does are no help


class Labelled(NamedTuple):
    """The combinations of levels that occur, and the condition of each."""

    levels: Array  # (n_combinations, n_shared)
    conditions: Array


@dataclass(frozen=True)
class Conditions:
    """The mean feature vector under each condition, and the conditions that labels stand for."""

    means: Array
    shared: list[int]  # the columns, among the other factors, that make a condition
    labelled: Labelled | None  # None if the labels are no help
    stray_limit: float  # of `_strayness`, past which a sample is under none of them
    n_trained: int  # those that enrolment has added come after these

    @classmethod
    def learn(cls, features: Array, grid: Grid, group_size: int = 1) -> tuple[Self, Array]:
        """The conditions, and that of each training sample.

        Without helpful labels, a condition holds about `group_size` of the largest class's samples.
        """
        owners, deviations = grid.codes[:, 0], Groups(grid.codes[:, 0]).deviations(features)
        shared = _shared_columns(deviations, grid)
        labelled, conditions = _from_labels(deviations, grid.codes[:, 1:][:, shared], grid.shape[0])
        if labelled is None:
            conditions = _from_looks(features, deviations, owners, group_size)
        rows, others = np.flatnonzero(conditions >= 0), np.flatnonzero(conditions < 0)
        means = Groups(conditions[rows], rows).means(features)
        strayness = _strayness(features, owners, means, means.shape[0])
        limit = max(float(np.quantile(strayness, 0.99)), MIN_STRAY_LIMIT)
        found = cls(means, shared, labelled, limit, means.shape[0])
        if len(others):
            counts = np.zeros((grid.shape[0], means.shape[0]), np.intp)
            np.add.at(counts, (owners[rows], conditions[rows]), 1)
            # An unlabelled sample most likely belongs where its person is short of one.
            vacant = (counts < np.median(counts[counts > 0]))[owners[others]]
            conditions[others] = found.assign(
                take(features, others), grid.codes[others, 1:], vacant
            )
        return found, conditions

    def is_guessed(self, levels: Array) -> Array:
        """Whether each sample's known levels leave its condition open."""
        if self.labelled is None:
            return np.ones(len(levels), bool)
        return np.any(levels[:, self.shared] < 0, axis=1)

    def strays(self, features: Array, owners: Array, is_guessed: Array) -> Array:
        """Those of the guessed rows that call for new conditions, if there is room for any.

        A stray lies much further from every condition than its owner's other samples do.
        """
        if self.means.shape[0] >= self.n_trained + MAX_ADDED:
            return np.zeros(0, np.intp)
        strayness = _strayness(features, owners, self.means, self.n_trained)
        return np.flatnonzero(is_guessed & (strayness > self.stray_limit))

    def widened(self, strays: Array) -> tuple[Self, Array]:
        """With new conditions for some strays' features; and the condition of each."""
        n_conditions = self.means.shape[0]
        groups = cluster(strays, min(MAX_GROUPS, self.n_trained + MAX_ADDED - n_conditions))
        means = namespace(strays).concat([self.means, Groups(groups).means(strays)])
        return replace(self, means=means), n_conditions + groups

    def narrowed(self, kept: Array, means: Array) -> Self:
        """With only some of the conditions, which ascend, and with new means for those."""
        labelled, n_trained = self.labelled, int(np.searchsorted(kept, self.n_trained))
        if labelled is not None:
            stays = np.isin(labelled.conditions, kept)
            numbers = np.searchsorted(kept, labelled.conditions[stays])
            labelled = Labelled(labelled.levels[stays], numbers) if n_trained else None
        return replace(self, means=means, labelled=labelled, n_trained=n_trained or len(kept))

    def assign(self, features: Array, levels: Array, preferred: Array | None = None) -> Array:
        """The nearest condition among those that contradict each sample's known levels least.

        Of those, any that are `preferred`, (n, n_conditions), come first.
        """
        if (labelled := self.labelled) is None:
            return nearest(features, self.means)
        added = np.arange(self.n_trained, self.means.shape[0])
        choices, found = np.r_[labelled.conditions, added], []
        for rows in batches(len(levels), 8 * (len(choices) + labelled.levels.size), Block.COPIES):
            distances = to_host(squared_distances(features[rows, :], self.means))[:, choices]
            allowed = np.c_[
                least_contradicted(labelled.levels, levels[rows, self.shared]),
                self.is_guessed(levels[rows])[:, None].repeat(len(added), axis=1),
            ]
            if preferred is not None:
                distances += (distances.max() + 1) * ~preferred[rows][:, choices]
            found.append(choices[np.where(allowed, distances, np.inf).argmin(axis=1)])
        return np.concatenate(found)


def _shared_columns(deviations: Array, grid: Grid) -> list[int]:
    """The factors that different people are seen under, in an order that ignores the columns'.

    One that is mostly missing leaves few samples with all their levels, so it must earn its place.
    """
    columns = []
    for mode in (mode for mode in grid.order if mode and mode - 1 not in grid.personal):
        rows = np.flatnonzero(grid.codes[:, mode] >= 0)
        share, levels = len(rows) / len(grid.codes), grid.codes[rows, mode]
        if share >= 0.5 or (
            share >= MIN_LABELLED and explains(take(deviations, rows), levels, grid.shape[0])
        ):
            columns.append(mode - 1)
    return columns


def complete_rows(keys: Array) -> Array:
    """The samples that have all their shared levels; none, if they are too few to go by."""
    rows = np.flatnonzero(np.all(keys >= 0, axis=1))
    return rows if len(rows) >= MIN_LABELLED * len(keys) else rows[:0]


def _from_labels(deviations: Array, keys: Array, n_people: int) -> tuple[Labelled | None, Array]:
    """What the shared levels stand for, if they help; and each sample's condition, or -1."""
    found = np.full(len(keys), -1)
    if not len(rows := complete_rows(keys)):
        return None, found
    levels, conditions = distinct_rows(keys[rows])
    first = np.unique(conditions, return_index=True)[1]
    deviations = deviations if len(rows) == len(found) else take(deviations, rows)
    if not explains(deviations, conditions, n_people):
        return None, found
    if conditions.max() >= MAX_CONDITIONS:
        conditions = cluster(Groups(conditions).means(deviations), MAX_CONDITIONS)[conditions]
    found[rows] = _along_a_path(deviations, conditions)
    return Labelled(levels, found[rows[first]]), found


def _from_looks(features: Array, deviations: Array, owners: Array, group_size: int) -> Array:
    """Groups of samples that differ alike from their person's mean; -1 if theirs do not vary."""
    # A single sample shows no variation, and duplicates show only rounding error.
    variation, size = (
        np.bincount(owners, to_host(squared_norms(a))) for a in (deviations, features)
    )
    varies = (variation > np.finfo(working_dtype(features)).eps * size)[owners]
    order = canonical_order(features, owners, 0 * owners)
    if not len(rows := order[varies[order]]):
        return np.zeros_like(owners)
    count = min(MAX_GROUPS, ceil(np.bincount(owners).max() / group_size))
    conditions, deviations = np.full(len(owners), -1), take(deviations, rows)
    conditions[rows] = _along_a_path(deviations, cluster(deviations, count))
    return conditions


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


def explains(
    deviations: Array, conditions: Array, n_people: int, ratio: float = MIN_F_RATIO
) -> bool:
    """Whether the labelled conditions account for how a person's samples vary (an F ratio)."""
    groups, n_conditions = Groups(conditions), int(conditions.max()) + 1
    spare = len(conditions) - n_people - (n_conditions - 1)
    if n_conditions == 1 or spare <= 0:  # too few samples to doubt the labels
        return n_conditions > 1
    explained = groups.counts @ to_host(squared_norms(groups.means(deviations)))
    rest = to_host(squared_norms(deviations)).sum() - explained
    return bool(explained * spare >= ratio * rest * (n_conditions - 1))
