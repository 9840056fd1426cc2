"""The noise covariance: how one target's samples differ between neighbouring conditions."""

import numpy as np

from skmultilinear._labels import Grid, is_ordered
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide
from skmultilinear.algebra._paths import shortest_path
from skmultilinear.algebra._products import group_means

MAX_ORDERED = 150


def level_places(codes: Array, grid: Grid) -> Array:
    """The grid's codes, renumbered so that neighbouring levels have neighbouring numbers."""
    places = grid.codes.copy()
    for mode, levels in enumerate(grid.levels):
        if mode and not is_ordered(levels) and len(levels) <= MAX_ORDERED:
            path = shortest_path(group_means(codes, places[:, mode]), closed=False)
            places[:, mode] = np.argsort(path)[places[:, mode]]
    return places


def neighbour_pairs(places: Array) -> Array:
    """The rows, of shape (2, n_pairs), that are adjacent in one factor and alike in the rest."""
    pairs = [np.empty((2, 0), dtype=np.intp)]
    for mode in range(1, places.shape[1]):
        if np.ptp(places[:, mode]):
            others = np.delete(places, mode, axis=1)
            order = np.lexsort([places[:, mode], *others.T])
            alike = (others[order[1:]] == others[order[:-1]]).all(axis=1)
            pairs.append(np.stack([order[1:][alike], order[:-1][alike]]))
    return np.hstack(pairs)


class Noise:
    """The covariance of the pairs' differences or, with no pairs, within the classes."""

    def __init__(self, samples: Array, owners: Array, pairs: Array) -> None:
        if pairs.size:
            noise = samples[pairs[0]] - samples[pairs[1]]
        else:
            noise = samples - group_means(samples, owners)[owners]
        covariance = (noise.T @ noise).astype(np.float64)
        # Duplicates leave only rounding error, which must not be mistaken for noise.
        real = np.trace(covariance) > np.finfo(samples.dtype).eps * np.sum(samples**2)
        variances, self.axes = np.linalg.eigh(covariance * real)
        self.variances, self.dtype = divide(variances.clip(0), variances.mean()), samples.dtype

    def whitener(self, shrinkage: float) -> Array:
        """The matrix that whitens rows, with `shrinkage` mean variances added to each."""
        return (self.axes / np.sqrt(self.variances + shrinkage)).astype(self.dtype)
