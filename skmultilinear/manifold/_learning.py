"""The steps of learning the nonlinear tensor decomposition (section 2.1)."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from skmultilinear._backend import Array, Block, add_up, batches, cast_like
from skmultilinear._core import fit_temperature
from skmultilinear._linalg import (
    Rank,
    count_for_recognition,
    divide,
    mode_gram,
    mode_product,
    spectrum,
    squared_norms,
)
from skmultilinear.manifold._rbf import RBFMapping

MAX_HELD_OUT = 1500


def view_grams(cells: Array) -> Array:
    """Each person's inner products between views, of shape (people, views, views)."""
    rows = cells.reshape(*cells.shape[:2], -1)
    return rows @ rows.mT


def condition_terms(
    cells: Array, sizes: Sequence[int], ranks: Sequence[Rank]
) -> tuple[Array, list[int]]:
    """The further factors' linear mode, of shape (conditions, terms), and their ranks.

    Column 0 is constant. The others are orthonormal, and span the rest of the products of the
    factors' components.
    """
    tensor = cells.reshape(-1, *sizes, cells.shape[-1])
    matrices = [
        _mode_matrix(mode_gram(tensor, [m + 1]), cells.dtype, r) for m, r in enumerate(ranks)
    ]
    one: Array = np.ones((1, 1))
    products = reduce(np.kron, matrices, one)
    products = products - products.mean(axis=0)
    # The direction nearest to the constant is the mean's, which column 0 stands for.
    axes = np.linalg.svd(products, full_matrices=False).U[:, : products.shape[1] - 1]
    return np.column_stack([np.ones(len(axes)), axes]), [U.shape[1] for U in matrices]


def term_images(cells: Array, terms: Array) -> Array:
    """The cells as (people, views, terms, features). They take the cells' place in memory."""
    inverse = np.linalg.pinv(terms).astype(cells.dtype)
    shape = (*cells.shape[:2], -1, cells.shape[3])
    if 2 * len(inverse) <= len(terms):  # or else the model would keep far more than it uses
        return mode_product(cells, inverse, 2)
    images = cells.reshape(-1)[: cells.size // len(terms) * len(inverse)].reshape(shape)
    for person, own in enumerate(cells):
        images[person] = inverse @ own
    return images


def identity_signatures(images: Array, mapping: RBFMapping, rank: Rank) -> Array:
    """The second decomposition: the person mode of the stacked mapping matrices B."""
    # The triangular factor has the solution's inner products, in fewer rows.
    root = cast_like(np.linalg.qr(mapping.solution).R, images)
    views = images.reshape(*images.shape[:2], -1)
    coefficients = (root @ views[:, :, part] for part in _slabs(views))
    gram = add_up([mode_gram(own, [0])] for own in coefficients)[0]
    return _mode_matrix(gram, images.dtype, rank).astype(images.dtype)


def confine(images: Array, signatures: Array) -> None:
    """Project the images on the identity components, in place."""
    people = images.reshape(len(images), -1)
    for part in _slabs(people):
        people[:, part] = signatures @ (signatures.T @ people[:, part])


def _slabs(tensor: Array) -> list[slice]:
    """Slices of the last axis, so that nothing as large as X is made."""
    return batches(tensor.shape[-1], tensor[..., 0].nbytes, Block.COPIES, at_least=256)


def _mode_matrix(gram: Array, dtype: np.dtype, rank: Rank) -> Array:
    variances, vectors = spectrum(gram, dtype, rank)
    return vectors[:, : count_for_recognition(variances, vectors, rank)]


def held_out_sigma(cells: Array, observed: Array, closed: bool) -> float:
    """The relative sigma that best predicts who is at each view, from its two neighbours."""
    n_people, n_views = cells.shape[:2]
    views = np.arange(n_views) if closed or n_views < 3 else np.arange(1, n_views - 1)
    people = np.unique(np.linspace(0, n_people - 1, MAX_HELD_OUT // len(views) + 1).astype(int))
    scores, truth = [], []
    for view in views:
        before, after = (view - 1) % n_views, (view + 1) % n_views
        for condition, real in enumerate(observed[people, view].T):
            own = cells[:, :, condition]
            guesses = (own[:, before] + own[:, after]) / 2
            scores.append(own[people[real], view] @ guesses.T - squared_norms(guesses) / 2)
            truth.append(people[real])
    relative = divide(np.concatenate(scores), squared_norms(cells).mean())
    return fit_temperature(relative, np.concatenate(truth)) ** 0.5
