"""Factors that are measurements, such as an exact angle for every sample, and their bins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from skmultilinear._backend import Array
from skmultilinear._labels._grid import Grid
from skmultilinear._linalg import evenly_spaced, renumbered

MAX_LEVELS = 16  # so few values cost little as levels, and bins could only blur them
MAX_BINS = 32  # unless the values fall in clear groups, of which there may be three times as many
MAX_CLUSTERED = 1000  # clustering costs their square
CLEAR_JUMP = 3.2  # in Ward's merging heights. Evenly spread values give at most 2.8.


def is_measured(grid: Grid, mode: int) -> bool:
    """Whether a factor has many numbers for levels, and no target was seen at half of them."""
    levels, codes = grid.levels[mode], grid.codes[grid.codes[:, mode] >= 0]
    if levels.dtype.kind not in "iuf" or len(levels) <= MAX_LEVELS:
        return False
    pairs = np.unique(codes[:, 0] * len(levels) + codes[:, mode])
    return bool(2 * np.bincount(pairs // len(levels)).max() <= len(levels))


def binned(grid: Grid, modes: Sequence[int], period: float | None = None) -> Grid:
    """The grid in which these factors' levels are the centres of bins.

    Unless the values fall in clear groups, there are as many as one target's samples can fill.
    """
    crossed = [m for m in range(1, len(grid.names)) if m not in modes and not grid.is_personal(m)]
    cells = np.unique(grid.codes[:, [0, *crossed]], axis=0, return_counts=True)[1]
    for mode in modes:
        given, codes = grid.codes[:, mode] >= 0, np.full(len(grid.codes), -1)
        values = grid.levels[mode].to_numpy(float)[grid.codes[given, mode]]
        values = values if period is None else _unwrapped(values, period)
        centres, codes[given], reach = bins(values, round(cells.max() ** (1 / len(modes))))
        grid = replace(
            grid.with_factor(mode, centres, codes), reaches={**grid.reaches, mode: reach}
        )
    return grid


def bins(values: Array, count: int) -> tuple[pd.Index, Array, float]:
    """Ward's clusters of numbers: their centres, each value's bin, and how far a bin reaches."""
    some = np.sort(values)[evenly_spaced(len(values), MAX_CLUSTERED)]
    tree = hierarchy.ward(some[:, None])
    heights = tree[::-1, 2][: min(3 * MAX_BINS + 1, len(some) // 2)]
    jumps = heights[:-1] / np.maximum(heights[1:], 1e-9 * heights[0])
    count = int(np.clip(count, 2, MAX_BINS))
    # Far fewer groups than the samples can fill are more likely a gap in the coverage.
    clear = np.flatnonzero((jumps > CLEAR_JUMP) & (np.arange(len(jumps)) + 2 > count / 8))
    groups = hierarchy.fcluster(tree, clear[-1] + 2 if len(clear) else count, "maxclust")
    centres = np.sort(_means(some, renumbered(groups)))
    codes = renumbered(np.searchsorted((centres[:-1] + centres[1:]) / 2, values))
    centres = _means(values, codes)
    reach = max(np.median(np.diff(centres)) / 2, np.abs(values - centres[codes]).max())
    return pd.Index(centres), codes, float(reach)


def _means(values: Array, groups: Array) -> Array:
    return np.bincount(groups, values) / np.bincount(groups)


def _unwrapped(values: Array, period: float) -> Array:
    """Within one turn that starts after the widest gap, so that no group is cut in two."""
    turn = np.unique(values.min() + (values - values.min()) % period)
    gaps = np.diff(turn, prepend=turn[-1] - period)
    widest = int(gaps.argmax()) if gaps[0] < gaps.max() / 2 else 0
    start = turn[widest] - gaps[widest] / 2
    return start + (values - start) % period
