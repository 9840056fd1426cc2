"""Factors that are measurements, such as an exact angle for every sample, and their bins."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from skmultilinear._backend import Array
from skmultilinear._labels._grid import Grid
from skmultilinear._linalg import evenly_spaced, numbered, renumbered

MAX_LEVELS = 16  # so few values cost little as levels, and bins could only blur them
MAX_BINS = 32  # unless the values fall in clear groups, of which there may be three times as many
MAX_CLUSTERED = 1000  # clustering costs their square
CLEAR_GAP = 4  # between groups, in their deviations. Evenly spread values give 3.5 at most.
MIN_GROUP = 3  # distinct values in the average group; fewer would show gaps by chance


def is_measured(grid: Grid, mode: int) -> bool:
    """Whether a factor has many numbers for levels, which targets seldom share.

    Either no target was seen at half of them, or they scatter about a few that were aimed at.
    """
    levels, codes = grid.levels[mode], grid.codes[grid.codes[:, mode] >= 0]
    if levels.dtype.kind not in "iuf" or len(levels) <= MAX_LEVELS:
        return False
    pairs = np.unique(codes[:, 0] * len(levels) + codes[:, mode])
    if 2 * np.bincount(pairs // len(levels)).max() <= len(levels):
        return True
    is_full = len(pairs) > 0.9 * len(levels) * grid.shape[0]
    return not is_full and _clear_count(*_tree(levels.to_numpy(float)[codes[:, mode]])) > 0


def binned(grid: Grid, modes: Sequence[int], period: float | None = None) -> Grid:
    """The grid in which these factors' levels are the centres of bins.

    Unless the values fall in clear groups, a bin holds about one sample of a well-covered target.
    """
    crossed = [
        m for m in range(1, len(grid.names)) if m not in modes and m - 1 not in grid.personal
    ]
    cells = np.bincount(numbered(grid.codes[:, [0, *crossed]]))
    for mode in modes:
        given, codes = grid.codes[:, mode] >= 0, np.full(len(grid.codes), -1)
        values = grid.levels[mode].to_numpy(float)[grid.codes[given, mode]]
        values = values if period is None else _unwrapped(values, period)
        usual = ~_is_sentinel(values)
        whole = np.ptp(values[usual])
        widest = pd.Series(values[usual]).groupby(grid.codes[given, 0][usual]).agg(np.ptp).max()
        count = cells.max() ** (1 / len(modes)) * whole / (widest or whole)
        centres, codes[given], reach = bins(values, round(count))
        grid = replace(
            grid.with_factor(mode, centres, codes), reaches={**grid.reaches, mode: reach}
        )
    return grid


def bins(values: Array, count: int) -> tuple[pd.Index, Array, float]:
    """Ward's clusters of numbers: their centres, each value's bin, and how far a bin reaches."""
    some, tree = _tree(values)
    count = int(np.clip(count, 2, MAX_BINS))
    # Far fewer groups than the samples can fill are more likely a gap in the coverage.
    count = _clear_count(some, tree, ceil(count / 8)) or count
    centres = np.union1d(_means(some, _cut(tree, count)), values[_is_sentinel(values)])
    codes = renumbered(np.searchsorted((centres[:-1] + centres[1:]) / 2, values))
    centres = _means(values, codes)
    reach = max(np.median(np.diff(centres)) / 2, np.abs(values - centres[codes]).max())
    return pd.Index(centres), codes, float(reach)


def _is_sentinel(values: Array) -> Array:
    """An end value that lies further off than the others spread, such as -999, gets its own bin."""
    distinct = np.unique(values)
    spread = distinct[-2] - distinct[1]
    return (values < distinct[1] - spread) | (values > distinct[-2] + spread)


def _tree(values: Array) -> tuple[Array, Array]:
    values = values[~_is_sentinel(values)]
    some = np.sort(values)[evenly_spaced(len(values), MAX_CLUSTERED)]
    return some, hierarchy.ward(some[:, None])


def _cut(tree: Array, count: int) -> Array:
    return renumbered(hierarchy.fcluster(tree, count, "maxclust"))


def _clear_count(values: Array, tree: Array, least: int = 2) -> int:
    """The number of groups that stand furthest apart for their spread; 0 if none clearly do."""
    gaps = {0: float(CLEAR_GAP)}
    for count in range(max(least, 2), min(3 * MAX_BINS, len(set(values)) // MIN_GROUP) + 1):
        centres = _means(values, groups := _cut(tree, count))
        if len(centres) > 1:
            gaps[count] = np.diff(np.sort(centres)).min() / np.std(values - centres[groups])
    return max(gaps, key=gaps.__getitem__)


def _means(values: Array, groups: Array) -> Array:
    return np.bincount(groups, values) / np.bincount(groups)


def _unwrapped(values: Array, period: float) -> Array:
    """Within one turn that starts after the widest gap, so that no group is cut in two."""
    turn = np.unique(values.min() + (values - values.min()) % period)
    gaps = np.diff(turn, prepend=turn[-1] - period)
    widest = int(gaps.argmax()) if gaps[0] < gaps.max() / 2 else 0
    start = turn[widest] - gaps[widest] / 2
    return start + (values - start) % period
