"""The noise covariance: how one target's samples differ between neighbouring conditions."""

import numpy as np

from skmultilinear._backend import (
    CACHE_BYTES,
    add_up,
    batches,
    cast,
    floored,
    namespace,
    take,
    to_host,
    widen,
    working_dtype,
)
from skmultilinear._labels import Grid, is_ordered
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups
from skmultilinear.algebra._numerics import divide, squared_norms
from skmultilinear.algebra._paths import shortest_path

MAX_ORDERED = 150


def level_places(codes: Array, grid: Grid) -> Array:
    """The grid's codes, renumbered so that neighbouring levels have neighbouring numbers."""
    places = grid.codes.copy()
    for mode, levels in enumerate(grid.levels):
        if mode and not is_ordered(levels) and len(levels) <= MAX_ORDERED:
            path = shortest_path(to_host(Groups(places[:, mode]).means(codes)), closed=False)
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
        xp, self.dtype = namespace(samples), working_dtype(samples)

        def scatter(noise: Array) -> list[Array]:
            return [widen(noise.T @ noise)]

        if pairs.size:
            blocks = batches(pairs.shape[1], 8 * samples.shape[1], budget=CACHE_BYTES, on=samples)
            noises = (
                take(samples, pairs[0, rows]) - take(samples, pairs[1, rows]) for rows in blocks
            )
            [covariance] = add_up(map(scatter, noises))
        else:
            [covariance] = scatter(Groups(owners).deviations(samples))
        # Duplicates leave only rounding error, which must not be mistaken for noise.
        rounding = float(np.finfo(self.dtype).eps) * float(xp.sum(squared_norms(samples)))
        real = float(xp.linalg.trace(covariance)) > rounding
        variances, self.axes = xp.linalg.eigh(covariance * float(real))
        self.variances = divide(floored(variances, 0), xp.mean(variances))

    def whitener(self, shrinkage: float) -> Array:
        """The matrix that whitens rows, with `shrinkage` mean variances added to each."""
        return cast(self.axes / (self.variances + shrinkage) ** 0.5, self.dtype)
