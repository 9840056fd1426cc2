"""Telling a factor that is a measurement from one whose numbers are names."""

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, take, to_host
from skmultilinear._labels import Grid, binned, is_measured
from skmultilinear._linalg import Groups, evenly_spaced, renumbered
from skmultilinear.recognition._conditions import explains

N_SAMPLES, N_VALUES, N_STRETCHES = 1000, 256, 8  # samples, values of each, and runs of levels
MIN_F_RATIO = 2  # twice what chance gives, as a sample's values move together and so vary more


def with_measurements(grid: Grid, X: Array) -> Grid:
    """The grid with its measured factors in bins."""
    modes = [mode for mode in range(1, len(grid.names)) if is_measured(grid, mode)]
    modes = [m for m in modes if not _may_be_names(grid.levels[m]) or _is_smooth(grid, m, X)]
    return binned(grid, modes) if modes else grid


def _may_be_names(numbers: pd.Index) -> bool:
    """Speakers and sittings are given whole numbers, and -1 if they are unknown."""
    return bool(np.all(numbers % 1 == 0) and numbers[0] >= -1)


def _is_smooth(grid: Grid, mode: int, X: Array) -> bool:
    """Whether a person's samples change alike under levels that are close in number."""
    rows = np.flatnonzero(grid.codes[:, mode] >= 0)
    rows = rows[np.lexsort(grid.codes[rows].T[::-1])][evenly_spaced(len(rows), N_SAMPLES)]
    values = take(take(X, rows), evenly_spaced(X.shape[1], N_VALUES), axis=1)
    owners, levels = (renumbered(grid.codes[rows, own]) for own in (0, mode))
    means = Groups(levels).means(Groups(owners).deviations(to_host(values).astype(float)))
    stretches = np.arange(len(means)) * N_STRETCHES // len(means)
    return len(means) > N_STRETCHES and explains(
        means - means.mean(axis=0), stretches, 1, MIN_F_RATIO
    )
