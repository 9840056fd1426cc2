"""Moving each place to where a sample looks most as people usually do there."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from skmultilinear._backend import (
    Array,
    cast_like,
    column_dots,
    namespace,
    take,
    to_device,
    to_host,
)
from skmultilinear.recognition._scorers._windows import Windows

MAX_SHIFT = 1 / 8  # of the map's side: under half a window, so that places stay apart
N_AXES = 8  # of each Gaussian; more cost time, and align no better
PENALTY = 0.08  # of the largest shift. Less suits turning heads, and more suits aligned ones.


@dataclass(frozen=True)
class Alignment:
    """The Gaussian of everyone's windows at each place, and the positions that it may move to.

    It knows nothing of who is who, so one search serves all people, and favours none.
    """

    axes: Array  # (n_places, n_axes, d), each scaled by the share that it explains
    regions: Array  # (n_places, 4): the first and the end of the rows, and of the columns
    positions: Array  # (n_places, n_shifts): flat positions in the whole map
    within: Array  # the same positions, counted through the regions
    smoothing: Array  # (n_places, n_places)
    penalties: Array  # (n_shifts, 1)

    @classmethod
    def learn(cls, windows: Windows, covariances: Array, ridge: float) -> Self:
        """From the second moments of the windows' directions, (n_places, d + 1, d + 1)."""
        radius = max(1, round(MAX_SHIFT * np.sqrt(windows.shape[1] * windows.shape[2])))
        shifts = np.array(list(product(range(-radius, radius + 1), repeat=2)))
        places, positions = windows.places, windows.index(shifts)
        corners = np.maximum(places - radius, 0), np.minimum(places + radius + 1, windows.grid)
        sizes = np.prod(corners[1] - corners[0], axis=1)
        within = [np.unique(own, return_inverse=True)[1] for own in positions]

        variances, axes = np.linalg.eigh(to_host(covariances)[:, :-1, :-1].astype(float))
        variances = np.maximum(variances, 0)
        unexplained = variances[:, [-min(N_AXES + 1, variances.shape[1])]] + ridge
        shares = np.maximum(1 - unexplained / (variances + ridge), 0)
        axes = (axes * np.sqrt(shares)[:, None, :])[:, :, -N_AXES:].mT
        # Neighbouring places move alike, so each listens to those that it overlaps.
        smoothing = np.exp(-2 * cdist(places, places, "sqeuclidean") / windows.side**2)
        penalties = PENALTY * np.sum(shifts**2, axis=1, keepdims=True) / radius**2
        return cls(
            cast_like(np.ascontiguousarray(axes), covariances),
            np.stack(corners, axis=2).reshape(-1, 4),
            positions,
            np.array(within) + (np.cumsum(sizes) - sizes)[:, None],
            cast_like(smoothing / smoothing.sum(axis=1, keepdims=True), covariances),
            cast_like(penalties, covariances),
        )

    def __call__(self, windows: Array, energies: Array) -> Array:
        """Of all projected windows, (rows, columns, d, n), one for each place: (n_places, d, n)."""
        xp, (_, _, size, n) = namespace(windows), windows.shape
        shares = []
        for place, (top, bottom, left, right) in enumerate(self.regions.tolist()):
            along = self.axes[place, ...] @ windows[top:bottom, left:right, ...]
            share = column_dots(along, along) / energies[top:bottom, left:right, :]
            shares.append(xp.reshape(share, (-1, n)))
        misfits = take(xp.log(1 - xp.concat(shares)), self.within.ravel())
        misfits = self.smoothing @ xp.reshape(misfits, (len(self.regions), -1))
        best = xp.argmin(xp.reshape(misfits, (*self.within.shape, n)) + self.penalties, axis=1)
        positions = xp.take_along_axis(to_device(self.positions, best), best, axis=1)
        return xp.take_along_axis(xp.reshape(windows, (-1, size, n)), positions[:, None, :], axis=0)
