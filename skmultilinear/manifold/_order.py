"""Putting views in order from the data (section 2.2.2)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from skmultilinear._typing import Array
from skmultilinear.decomposition import MultilinearPCA

N_STARTS = 16


def order_views(
    X: Any, y: Any, factors: Any, *, view: str = "view", closed: bool = False
) -> pd.Index:
    """Order the views by the shortest path through their coefficients.

    The coefficients are the rows of the view's mode matrix, scaled by the singular values;
    unscaled, they would all be equally far apart.

    Parameters
    ----------
    X : array-like of shape (n_samples, ...)
        Feature vectors or images.
    y : array-like of shape (n_samples,)
        The target, such as the person.
    factors : DataFrame, Series or array of shape (n_samples, n_factors)
        The other factors, the view among them.
    view : str, default="view"
        The view's name.
    closed : bool, default=False
        Whether the views make a full turn.

    Returns
    -------
    pandas.Index of shape (n_views,)
        The view labels in order. The data cannot tell the direction, nor where a turn starts.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, views=[-40, -20, 0, 20], random_state=0)
    >>> names = faces.factors["view"].map({-40: "b", -20: "d", 0: "a", 20: "c"})
    >>> order_views(faces.images, faces.target, names).tolist()
    ['b', 'd', 'a', 'c']
    """
    pca = MultilinearPCA(max_iter=0).fit(X, y, factors)
    name = pca.factor_names_[pca._grid.view_mode(view)]
    coefficients = pca.mode_matrices_[name] * np.sqrt(pca.explained_variance_ratio_[name])
    return coefficients.index[shortest_path(coefficients.to_numpy(), closed=closed)]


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
