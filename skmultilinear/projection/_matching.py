"""Labelling coefficient vectors by their signatures (equations 19 and 20)."""

from collections.abc import Sequence

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, squared_norms, unit
from skmultilinear.algebra._products import outer_rows
from skmultilinear.algebra._span import Span


def cosines(vectors: Array, signatures: Array) -> Array:
    """The cosine of each vector with each signature."""
    return unit(vectors) @ unit(signatures).T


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
    return signs


def like_signature(vectors: Array, signatures: Array, codes: Array) -> Array:
    """Give each vector the sign and length of its level's signature; code -1 takes the closest."""
    similarity = cosines(vectors, signatures)
    lengths = np.sqrt(squared_norms(signatures))
    signs = np.where(_preference(similarity) < 0, -1, 1)
    sizes = signs * lengths[(signs[:, None] * similarity).argmax(axis=1)]
    if signatures.shape[1] == 1:  # every level is equally close
        sizes = signs * lengths.mean()
    given = np.copysign(lengths[codes], similarity[np.arange(len(codes)), codes])
    return unit(vectors) * np.where(codes < 0, sizes, given).astype(vectors.dtype)[:, None]


def scalar_gains(
    span: Span, inner: Array, signatures: Sequence[Array], similarities: Sequence[Array]
) -> Array:
    """Score the levels of the rank-1 factors, whose cosines are all 1 or -1, by the residual.

    With the other factors at their best signatures, the model's sample is one vector times the
    product of these factors' scalars. Returns how much each combination of their levels lowers
    the squared residual, of shape (n, n_levels of each rank-1 factor).
    """
    scalars, directions = np.ones((), span.dtype), [np.ones((len(inner), 1), span.dtype)]
    for signature, similarity in zip(signatures, similarities, strict=True):
        if signature.shape[1] == 1:
            scalars = np.multiply.outer(scalars, signature[:, 0])
        else:
            directions.append(signature[similarity.argmax(axis=1)])
    direction = outer_rows(directions)
    overlap, energy = np.einsum("ij,ij->i", inner, direction), span.energy(direction)
    return np.multiply.outer(2 * overlap, scalars) - np.multiply.outer(energy, scalars**2)


def relative(gains: Array, squared_distances: Array) -> Array:
    """Gains as a share of each probe's squared distance from the mean."""
    return divide(gains, squared_distances[:, None])


def _preference(similarity: Array) -> Array:
    """The log of how much better each vector matches than its negative does."""
    tiny = np.finfo(np.float32).tiny
    kept, flipped = np.maximum([similarity.max(axis=1), -similarity.min(axis=1)], tiny)
    # Rounding must not decide between signatures that mirror each other.
    return np.round(np.log(kept) - np.log(flipped), 5)
