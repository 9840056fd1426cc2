"""Predicting a new person under every trained condition, from a few of their samples."""

import numpy as np

from skmultilinear._backend import namespace, take, to_host
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups
from skmultilinear.algebra._numerics import squared_distances
from skmultilinear.algebra._products import mode_product
from skmultilinear.algebra._span import Span

RIDGE = 0.3
RESIDUAL_KEPT = 0.4


def predict_cells(cells: Array, means: Array, samples: Array, allowed: Array) -> Array:
    """A new person's (conditions, size) codes, given the trained (people, conditions, size).

    Each sample is a mixture of the trained people in its condition, plus a residual. The mixture
    carries over to the other conditions; part of the residual is the person's own, and is added
    to them all. `means` are those of the conditions, and `allowed`, of shape (n, conditions), says
    which conditions each sample may be in.
    """
    xp, distances = namespace(cells), to_host(squared_distances(samples, means))
    conditions = np.where(allowed, distances, np.inf).argmin(axis=1)
    centers = take(means, conditions)
    deviations = xp.reshape(take(cells, conditions, axis=1) - centers, (cells.shape[0], -1))
    people = Span(deviations, xp.reshape(centers, (-1,)))
    # The ridge counts in the people's mean eigenvalue, whichever side it is solved on.
    ridge = RIDGE / len(conditions) * min(1, people.n_features / people.size)
    mixture = people.solve(xp.reshape(samples, (1, -1)), ridge)
    residual = xp.mean(samples - xp.reshape(people.combine(mixture), samples.shape), axis=0)
    predicted = mode_product(cells, mixture, 0)[0, ...] + (1 - xp.sum(mixture)) * means
    return predicted + RESIDUAL_KEPT * residual


def borrow_variation(members: Array, owners: Array, samples: Array) -> Array:
    """With no conditions: the nearest class's members, moved so that they meet the new samples."""
    xp, groups = namespace(members), Groups(owners)
    distances = to_host(squared_distances(members, samples)) ** 0.5
    own = np.flatnonzero(
        owners == groups.reduce(np.min, groups.sort(distances)).mean(axis=1).argmin()
    )
    nearest = take(members, own[distances[own].argmin(axis=0)])
    return take(members, own) + xp.mean(samples - nearest, axis=0)
