"""A short path through a set of points."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from skmultilinear._backend import Array

N_STARTS = 16


def shortest_path(points: Array, *, closed: bool) -> Array:
    """A short path through all points: the best of several greedy tours, each untangled."""
    if len(points) < 3:
        return np.arange(len(points))
    distances = squareform(pdist(points))
    if not closed:  # an open path is a tour through one more point that is next to all
        distances = np.pad(distances, (1, 0))
    starts = np.unique(np.linspace(0, len(distances) - 1, N_STARTS).astype(int))
    tours = [_untangle(_greedy_tour(distances, start), distances) for start in starts]
    tour = min(tours, key=lambda tour: distances[tour, np.roll(tour, 1)].sum())
    rest = np.roll(tour, -tour.argmin())[1:]
    rest = rest if rest[0] < rest[-1] else rest[::-1]
    return np.r_[0, rest] if closed else rest - 1


def _greedy_tour(distances: Array, start: int) -> Array:
    tour, free = [start], np.ones(len(distances), dtype=bool)
    for _ in range(len(distances) - 1):
        free[tour[-1]] = False
        tour.append(int(np.where(free, distances[tour[-1]], np.inf).argmin()))
    return np.array(tour)


def _untangle(tour: Array, distances: Array) -> Array:
    """2-opt: reverse the stretch that shortens the tour most, until none does."""
    while True:
        following = np.roll(tour, -1)
        steps = distances[tour, following]
        swapped = distances[np.ix_(tour, tour)] + distances[np.ix_(following, following)]
        gains = np.triu(steps[:, None] + steps - swapped, 2)
        first, last = np.unravel_index(gains.argmax(), gains.shape)
        if gains[first, last] <= 1e-12 * steps.sum():
            return tour
        tour[first + 1 : last + 1] = tour[last:first:-1].copy()
