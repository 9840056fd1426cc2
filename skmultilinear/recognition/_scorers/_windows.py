"""Short descriptions of the square windows of a map, and the places at which they are matched.

Arrays here end in the axis of the samples, so that each step runs along long rows.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    cast_like,
    column_dots,
    contiguous,
    namespace,
    take,
    to_host,
    working_dtype,
)
from skmultilinear._linalg import evenly_spaced, leading
from skmultilinear.recognition._scorers._embedding import scatter, whitener

SIDE = 0.32  # of the map's; smaller windows tell less, and larger ones withstand less
MIN_LENGTH, MAX_LENGTH = 32, 40  # of a description; matching costs in proportion to its square
N_PAIRS = 100  # of samples to learn from, each with dozens of windows
SHRINKAGE = 0.1  # in mean variances; a fifth or five times as much costs about a point
BLANK = 0.03  # of the image's usual contrast; much more would blank out deep shadows


@dataclass(frozen=True)
class Windows:
    """Describes each window by its direction, once it is centred, whitened and cut short."""

    shape: tuple[int, int, int]  # of the map: channels, height, width
    side: int
    projection: Array

    @classmethod
    def learn(cls, features: Array, owners: Array, shape: tuple[int, int, int]) -> Self:
        """Whiten how a person's windows change from row to row, and keep the leading axes."""
        _, height, width = shape
        side = min(max(round(SIDE * (height * width) ** 0.5), 4), height, width)
        pairs = np.flatnonzero(owners[1:] == owners[:-1])
        rows = (
            pairs[evenly_spaced(len(pairs), N_PAIRS)]
            if len(pairs)
            else evenly_spaced(len(owners), N_PAIRS)
        )
        first, second = (
            _examples(to_host(take(features, own)), shape, side)
            for own in (rows, rows + 1 if len(pairs) else np.roll(rows, 1))
        )
        matrix = whitener(scatter(first - second), SHRINKAGE)
        length = int(np.clip(first.shape[1] // 2, MIN_LENGTH, MAX_LENGTH))
        total = matrix.T @ scatter(first - first.mean(axis=0)) @ matrix
        matrix = matrix @ leading(total, length - 1, working_dtype(features))
        return cls(shape, side, cast_like((matrix - matrix.mean(axis=0)).T, features))

    @property
    def grid(self) -> tuple[int, int]:
        """How many positions a window has, down and across."""
        return self.shape[1] - self.side + 1, self.shape[2] - self.side + 1

    @property
    def places(self) -> Array:
        """Positions half a window apart, of shape (n_places, 2)."""
        step = max(self.side // 2, 1)
        return np.array(
            list(product(*(evenly_spaced(n, round((n - 1) / step) + 1) for n in self.grid)))
        )

    def index(self, shifts: Array) -> Array:
        """The flat positions, (n_places, n_shifts), of the places when shifted within the map."""
        moved = np.moveaxis(self.places[:, None] + shifts, 2, 0)
        return np.asarray(np.ravel_multi_index(tuple(moved), self.grid, mode="clip"))

    def project(self, features: Array) -> tuple[Array, Array, Array]:
        """Every window, (rows, columns, d, n); its squared length; and each image's blank level."""
        xp, (rows, columns), side = namespace(features), self.grid, self.side
        maps = contiguous(xp.permute_dims(xp.reshape(features, (-1, *self.shape)), (2, 3, 1, 0)))
        strips = xp.stack([maps[i : i + rows, ...] for i in range(side)], axis=2)
        shape = rows, self.projection.shape[1], -1
        windows = xp.stack(
            [
                self.projection @ xp.reshape(strips[:, j : j + side, ...], shape)
                for j in range(columns)
            ],
            axis=1,
        )
        energies = column_dots(windows, windows)
        blank = BLANK**2 * xp.mean(energies, axis=(0, 1)) + 1e-20
        return windows, energies + blank, blank


def directions(windows: Array, blank: Array) -> Array:
    """Projected windows, (..., d, n), as unit vectors with one more coordinate, for blank ones."""
    xp, energies = namespace(windows), column_dots(windows, windows)[..., None, :]
    vectors = xp.concat([windows, xp.broadcast_to(xp.sqrt(blank), energies.shape)], axis=-2)
    vectors *= 1 / xp.sqrt(energies + blank)
    return vectors


def _examples(features: Array, shape: tuple[int, int, int], side: int) -> Array:
    """Every other window as a centred row of length one, ordered by column, row and channel."""
    maps = features.reshape(-1, *shape)
    windows = np.lib.stride_tricks.sliding_window_view(maps, (side, side), axis=(2, 3))
    rows = windows[:, :, ::2, ::2].transpose(0, 2, 3, 5, 4, 1).reshape(-1, side**2 * shape[0])
    rows = rows - rows.mean(axis=1, keepdims=True)
    energies = np.sum(rows**2, axis=1, keepdims=True)
    return rows / np.sqrt(energies + BLANK**2 * energies.mean() + 1e-20)
