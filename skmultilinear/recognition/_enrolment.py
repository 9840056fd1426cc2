"""Predicting a new person under every trained condition, from a few of their samples."""

import numpy as np
from scipy.spatial.distance import cdist

from skmultilinear._typing import Array
from skmultilinear.algebra._ridge import ridge_inverse

RIDGE = 0.3
RESIDUAL_KEPT = 0.4


def predict_cells(cells: Array, samples: Array, allowed: Array) -> Array:
    """A new person's (conditions, size) codes, given the trained (people, conditions, size).

    Each sample is a mixture of the trained people in its condition, plus a residual. The mixture
    carries over to the other conditions; part of the residual is the person's own, and is added
    to them all.
    `allowed`, of shape (n, conditions), says which conditions each sample may be in.
    """
    means = cells.mean(axis=0)
    conditions = np.where(allowed, cdist(samples, means), np.inf).argmin(axis=1)
    deviations = cells[:, conditions] - means[conditions]
    own = samples - means[conditions]
    flat = deviations.reshape(len(cells), -1)
    mixture = ridge_inverse(flat @ flat.T, RIDGE / len(samples)) @ (flat @ own.ravel())
    residual = np.mean(own - np.tensordot(mixture, deviations, 1), axis=0)
    predicted = np.tensordot(mixture, cells, 1) + (1 - mixture.sum()) * means
    return predicted + RESIDUAL_KEPT * residual


def borrow_variation(members: list[Array], samples: Array) -> Array:
    """With no conditions: the nearest class's samples, moved so that they meet the new ones."""
    distances = [cdist(samples, own) for own in members]
    best = int(np.argmin([d.min(axis=1).mean() for d in distances]))
    return members[best] + np.mean(samples - members[best][distances[best].argmin(axis=1)], axis=0)
