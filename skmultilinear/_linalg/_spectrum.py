"""Eigenvectors with a fixed sign, and how many of them a rank keeps."""

from numbers import Integral

import numpy as np
from scipy import linalg

from skmultilinear._backend import Array, as_widest, cast, namespace, on_host, to_host

Rank = int | float | None
FRACTION = float | np.floating


# NumPy and SciPy each run their own BLAS threads, and changing over costs more than factoring a
# matrix of this order does.
SMALL_ORDER = 600


def rounding_level(size: int, dtype: np.dtype) -> float:
    """The relative size under which a Gram matrix's eigenvalue is rounding error.

    The products are taken in `dtype`, and summed in float64.
    """
    return float(4 * max(np.finfo(dtype).eps, size * np.finfo(np.float64).eps))


def fix_signs(vectors: Array) -> Array:
    """Make the largest entry of each column positive."""
    xp = namespace(vectors)
    size = xp.abs(vectors)
    # Symmetric designs tie for the largest entry, and rounding must not break the tie.
    tied = cast(size >= (1 - 1e-3) * xp.max(size, axis=0), np.dtype(np.int8))
    largest = xp.take_along_axis(vectors, xp.argmax(tied, axis=0, keepdims=True), axis=0)
    return vectors * xp.sign(largest)


def spectrum(gram: Array, dtype: np.dtype, rank: Rank = None) -> tuple[Array, Array]:
    """Eigenvalues, largest first and zero below the rounding level, and eigenvectors.

    `dtype` is the precision of the products. If `rank` is a count, the rest may be left out.
    """
    values, vectors = unsigned_spectrum(gram, dtype, rank)
    return values, fix_signs(vectors)


def unsigned_spectrum(gram: Array, dtype: np.dtype, rank: Rank = None) -> tuple[Array, Array]:
    """The same with any signs, which will do within an iteration."""
    xp, order = namespace(gram), gram.shape[0]
    if on_host(gram) and order > SMALL_ORDER:  # NumPy knows neither single precision nor subsets
        options: dict[str, object] = {"driver": "evd"}
        if isinstance(rank, Integral) and 4 * int(rank) < order:
            options = {"subset_by_index": (order - int(rank), order - 1)}
        parts = linalg.eigh(cast(gram, dtype), check_finite=False, **options)
    else:
        parts = xp.linalg.eigh(as_widest(gram))
    values, vectors = (
        as_widest(own[..., ::-1] if on_host(own) else xp.flip(own, axis=-1)) for own in parts
    )
    floor = rounding_level(order, dtype) * max(float(values[0]), 0)
    return xp.where(values > floor, values, 0.0), vectors


def leading(gram: Array, rank: Rank, dtype: np.dtype) -> Array:
    """The eigenvectors that a rank keeps."""
    variances, vectors = spectrum(gram, dtype, rank)
    return vectors[:, : count_components(to_host(variances), rank)]


def count_components(variances: Array, rank: Rank) -> int:
    """How many of the descending variances a rank keeps: at least one, and no zeros."""
    supported = max(1, int(np.count_nonzero(variances)))
    if isinstance(rank, FRACTION) and rank < 1:
        return min(supported, int(np.searchsorted(variances.cumsum(), rank * variances.sum())) + 1)
    return min(supported, int(rank)) if isinstance(rank, Integral) else supported


class RecognitionFraction(float):
    """A fraction of the variance that is to be counted by :func:`count_for_recognition`."""


def count_for_recognition(variances: Array, vectors: Array, rank: Rank) -> int:
    """As :func:`count_components`, but a fraction holds for two parts of the variance apart.

    One is what all of a mode's levels share, in which the other factors show; the rest tells the
    levels apart. Either can be nearly all, and recognition collapses without the other.
    """
    count = count_components(variances, rank)
    if not isinstance(rank, FRACTION) or rank == 1:
        return count
    shared = variances * vectors.sum(axis=0) ** 2 / len(vectors)
    for part in (shared, np.maximum(variances - shared, 0)):
        if part.sum() > 1e-6 * variances.sum():  # more than rounding error
            count = max(count, int(np.searchsorted(part.cumsum(), rank * part.sum())) + 1)
    return count_components(variances, max(count, 2))  # in one dimension, every cosine is 1 or -1


def is_rank(rank: object) -> bool:
    """Whether this is a count, a fraction of the variance, or None."""
    if isinstance(rank, FRACTION):
        return bool(0 < rank <= 1)
    return rank is None or (isinstance(rank, Integral) and rank is not True and int(rank) >= 1)
