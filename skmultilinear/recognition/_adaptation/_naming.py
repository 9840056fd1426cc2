"""The levels that name conditions, and which conditions a probe's known levels allow."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import MAX_LEVELS, TARGET, Grid, bins, encode, join, positions, present
from skmultilinear._linalg import distinct_rows
from skmultilinear.recognition._conditions import nearest
from skmultilinear.recognition._exemplars import Exemplars

MIN_UNIQUE = 8  # rows, from which a column of mostly distinct values is taken for names of samples


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The trained factors and levels, and after them those that adaptation has added."""

    trained: Grid
    grid: Grid  # with the additions. It only reads labels.
    shared: list[int]  # the trained columns that make a condition

    def is_new(self, known: Array) -> Array:
        """Which known codes stand for added levels."""
        sizes = np.zeros(known.shape[-1], np.intp)
        sizes[: len(self.trained.shape) - 1] = self.trained.shape[1:]
        return known >= sizes

    def telling(self, known: Array) -> Array:
        """Without the trained levels that make no condition. A person's own would name them."""
        is_shared = np.isin(np.arange(known.shape[1]), self.shared)
        return np.where(is_shared | self.is_new(known), known, -1)

    def with_levels(self, factors: pd.DataFrame, labels: Array, bin_size: int | None) -> Self:
        """With a batch's new factors and levels. New measurements get bins of about this size."""
        grid = self.grid
        names, levels, reaches = list(grid.names), list(grid.levels), dict(grid.reaches)
        for name, column in factors.items():
            if name in grid.aliases or name == TARGET:
                continue
            rows, given = present(column)
            if name not in names:
                names.append(name)
                levels.append(pd.Index([]))
            if (mode := names.index(name)) < len(grid.names):
                unseen = grid.known_codes(given.to_frame(name))[:, mode - 1] < 0
                rows, given = rows[unseen], given[unseen]
            if not len(rows) or mode - 1 in self.trained.personal:
                continue
            codes, new = encode(given)
            if mode in reaches:
                new = _further_bins(new, levels[mode], 2 * reaches[mode])
            elif bin_size and _are_measurements(codes, new):
                new, _, reaches[mode] = bins(given.to_numpy(float), len(rows) // bin_size)
            elif not len(levels[mode]) and _name_samples(codes, labels[rows]):
                continue
            levels[mode] = join(levels[mode], new) if len(levels[mode]) else new
        codes = np.empty((0, len(names)), np.intp)
        return replace(self, grid=Grid(names, levels, codes, grid.aliases, reaches))

    def allowed(self, levels: Array, known: Array, exemplars: Exemplars) -> Array:
        """Which conditions a probe may be under: one for each row of `levels`, then TRAINED."""
        both = (levels >= 0) & (known >= 0)
        agreeing = np.all(~both | (levels == known), axis=1)
        if (counts := np.sum((levels == known) & self.is_new(known), axis=1)).any():
            # An adapted subject in a session that was not adapted is still that subject.
            closest = counts == counts.max()
            return np.r_[closest & agreeing if np.any(closest & agreeing) else closest, False]
        varying = [column for column in self.shared if self.trained.shape[column + 1] > 1]
        if varying and np.all(known[varying] >= 0) and len(exemplars.matching(known)):
            agreeing &= both[:, varying].any(axis=1)  # a trained condition, named in full
        return np.r_[agreeing, True]


def completed(known: Array, values: Array) -> Array:
    """Known levels in which a gap is filled from the most similar sample that has none there."""
    patterns, which = distinct_rows(known)
    filled, n_given = known.copy(), np.sum(known >= 0, axis=1)
    for number in np.flatnonzero(np.sum(patterns >= 0, axis=1) < n_given.max()):
        rows, pattern = np.flatnonzero(which == number), patterns[number]
        agreeing = np.all((known == pattern) | (pattern < 0), axis=1)
        fullest = np.flatnonzero(agreeing & (n_given == n_given[agreeing].max()))
        filled[rows] = known[fullest[nearest(values[rows], values[fullest])]]
    return filled


def _further_bins(values: pd.Index, centres: pd.Index, width: float) -> pd.Index:
    """The centres of more bins of this width, for values that the others do not reach."""
    steps = np.round((values.to_numpy(float) - centres[0]) / width)
    new = pd.Index(centres[0] + width * np.unique(steps))
    return new[positions(centres, new) < 0]


def _are_measurements(codes: Array, levels: pd.Index) -> bool:
    is_fractional = levels.dtype.kind == "f" and bool(np.any(levels % 1 != 0))
    return is_fractional and len(levels) > max(MAX_LEVELS, len(codes) / 2)


def _name_samples(codes: Array, labels: Array) -> bool:
    """Whether levels are each sample's own, such as file names and times, or each class's own."""
    if len(codes) >= MIN_UNIQUE and codes.max() >= len(codes) / 2:
        return True
    pairs = distinct_rows(np.c_[codes, labels][labels >= 0])[0]
    return len(set(pairs[:, 1])) > 1 and len(set(pairs[:, 0])) == len(pairs)
