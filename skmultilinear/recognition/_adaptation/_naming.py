"""The levels that name conditions, and which conditions a probe's known levels allow."""

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import MAX_LEVELS, TARGET, Grid, bins, encode, join, positions, present
from skmultilinear._linalg import distinct_rows
from skmultilinear.recognition._conditions import nearest


def widened(grid: Grid, factors: pd.DataFrame, n_classes: int) -> Grid:
    """The grid with any new factors and levels, which come after the old, so that codes stay."""
    names, levels, reaches = list(grid.names), list(grid.levels), dict(grid.reaches)
    for name, column in factors.items():
        if name in grid.aliases or name == TARGET:
            continue
        labels = present(column)[1]
        if name not in names:
            names.append(name)
            levels.append(encode(labels)[1][:0])
        mode = names.index(name)
        if mode < len(grid.names):
            labels = labels[grid.known_codes(labels.to_frame(name))[:, mode - 1] < 0]
        if not len(labels):
            continue
        new = encode(labels)[1]
        if mode in reaches:  # bins as wide as the old ones
            width = 2 * reaches[mode]
            steps = np.round((new.to_numpy(float) - levels[mode][0]) / width)
            new = pd.Index(levels[mode][0] + width * np.unique(steps))
            new = new[positions(levels[mode], new) < 0]
        elif not len(levels[mode]) and _are_measurements(labels, new):
            new, _, reaches[mode] = bins(labels.to_numpy(float), len(labels) // n_classes)
        levels[mode] = join(levels[mode], new)
    # The conditions keep their own codes, and the grid only reads labels.
    return Grid(names, levels, np.empty((0, len(names)), np.intp), grid.aliases, reaches)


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


def allowed_conditions(levels: Array, known: Array) -> tuple[Array, bool]:
    """Which of some conditions a probe with these known levels may be under; and if surely one.

    `levels` has a row for each condition. One that shares none of the known levels is ruled out.
    """
    if not np.any(known >= 0):
        return np.ones(len(levels), bool), False
    both = (levels >= 0) & (known >= 0)
    allowed = np.all(~both | (levels == known), axis=1) & both.any(axis=1)
    named = allowed & np.all(both == (levels >= 0), axis=1)
    if not named.any():
        return allowed, False
    return named & (both.sum(axis=1) == both[named].sum(axis=1).max()), True


def _are_measurements(labels: pd.Series, levels: pd.Index) -> bool:
    is_fractional = levels.dtype.kind == "f" and bool(np.any(levels % 1 != 0))
    return is_fractional and len(levels) > max(MAX_LEVELS, len(labels) / 2)
