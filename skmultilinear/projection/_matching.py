"""Labelling coefficient vectors by their signatures (equations 19 and 20)."""

from collections.abc import Sequence

import numpy as np

from skmultilinear._backend import Array, cast_like, namespace, take, to_host, zeros
from skmultilinear._linalg import RidgeSolver, dots, outer_rows, squared_norms, unit


def best_levels(similarities: Sequence[Array]) -> Array:
    """The most similar level of each factor, of shape (n, n_factors), on the host."""
    return np.column_stack([to_host(namespace(s).argmax(s, axis=1)) for s in similarities])


def best_signs(similarities: Sequence[Array], order: Sequence[int]) -> Array:
    """The signs, of shape (n_modes, n), under which the vectors match their signatures best.

    A rank-1 fit is unchanged by signs whose product is +1 (equations 17 and 18). Of those
    patterns, this is the one with the largest product of each mode's best cosine.
    """
    preference = np.array([_preference(similarity) for similarity in similarities])
    signs = np.where(preference < 0, -1, 1).astype(preference.dtype)
    odd = np.flatnonzero(signs.prod(axis=0) < 0)
    cheapest = np.asarray(order)[np.abs(preference[order][:, odd]).argmin(axis=0)]
    signs[cheapest, odd] *= -1
    return cast_like(signs, similarities[0])


def scale_to_signature(vectors: Array, signatures: Array, codes: Array) -> Array:
    """Give each vector the sign and length of its level's signature; code -1 takes the closest."""
    similarity = to_host(unit(vectors) @ unit(signatures).T)
    lengths = np.sqrt(to_host(squared_norms(signatures)))
    signs = np.where(_preference(similarity) < 0, -1, 1)
    sizes = signs * lengths[(signs[:, None] * similarity).argmax(axis=1)]
    if signatures.shape[1] == 1:  # every level is equally close
        sizes = signs * lengths.mean()
    given = np.copysign(lengths[codes], similarity[np.arange(len(codes)), codes])
    return unit(vectors) * cast_like(np.where(codes < 0, sizes, given), vectors)[:, None]


def scalar_gains(
    solver: RidgeSolver, products: Array, signatures: Sequence[Array], similarities: Sequence[Array]
) -> Array:
    """Score the levels of the rank-1 factors, whose cosines are all 1 or -1, by the residual.

    With the other factors at their best signatures, the model's sample is one vector times the
    product of these factors' scalars. Returns how much each combination of their levels lowers
    the squared residual, of shape (n, n_combinations).
    """
    xp = namespace(products)
    scalars = [zeros((1, 1), products) + 1]
    directions = [zeros((products.shape[0], 1), products) + 1]
    for signature, similarity in zip(signatures, similarities, strict=True):
        if signature.shape[1] == 1:
            scalars.append(signature.T)
        else:
            directions.append(take(signature, xp.argmax(similarity, axis=1)))
    direction, scales = outer_rows(directions), outer_rows(scalars)
    overlap, energy = dots(products, direction)[:, None], solver.energy(direction)[:, None]
    return 2 * overlap * scales - energy * scales**2


def _preference(similarity: Array) -> Array:
    """The log of how much better each vector matches than its negative does."""
    xp, tiny = namespace(similarity), np.finfo(np.float32).tiny
    best = to_host(xp.max(similarity, axis=1)), -to_host(xp.min(similarity, axis=1))
    kept, flipped = np.maximum(best, tiny)
    # Rounding must not decide between signatures that mirror each other.
    return np.round(np.log(kept) - np.log(flipped), 5)
