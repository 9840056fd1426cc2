"""Conventions that every numerical routine shares: precision, signs and size limits."""

from numbers import Integral

import numpy as np
from numpy.typing import DTypeLike

from skmultilinear._typing import Array, Rank

MAX_BYTES = 4 * 2**30
FRACTION = float | np.floating


def working_dtype(dtype: DTypeLike) -> np.dtype:
    """The type in which to compute: float32 stays, everything else becomes float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


def check_size(n_values: int, what: str, remedy: str, itemsize: int = 8) -> None:
    """Refuse an array past the size limit, before it is allocated."""
    if n_values * itemsize > MAX_BYTES:
        raise ValueError(
            f"{what} would take {n_values * itemsize / 2**30:,.1f} GiB, and the limit for one "
            f"array is {MAX_BYTES // 2**30} GiB. {remedy}"
        )


def check_finite(result: Array) -> Array:
    """Check X through a sum or product of it, which saves a pass over X."""
    if not np.isfinite(result).all():
        raise ValueError(
            f"X contains NaN, infinity or values too large for {result.dtype}. Drop those "
            "samples, or impute the values, for example with sklearn.impute.SimpleImputer."
        )
    return result


def rounding_level(size: int, dtype: DTypeLike) -> float:
    """The relative size under which a Gram matrix's eigenvalue is rounding error.

    The products are taken in `dtype`, and summed and diagonalised in float64.
    """
    return float(4 * max(np.finfo(working_dtype(dtype)).eps, size * np.finfo(np.float64).eps))


def fix_signs(vectors: Array) -> Array:
    """Make the largest entry of each column positive."""
    size = np.abs(vectors)
    # Symmetric designs tie for the largest entry, and rounding must not break the tie.
    largest = np.argmax(size >= (1 - 1e-3) * size.max(axis=0), axis=0)
    return np.where(vectors[largest, np.arange(vectors.shape[1])] < 0, -vectors, vectors)


def spectrum(gram: Array, dtype: DTypeLike = np.float64) -> tuple[Array, Array]:
    """Eigenvalues, largest first and zero below the rounding level, and eigenvectors."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64, copy=False))
    values, vectors = values[::-1], vectors[:, ::-1]
    floor = rounding_level(len(gram), dtype) * max(values[0], 0)
    return np.where(values > floor, values, 0), fix_signs(vectors)


def divide(numerator: Array | float, denominator: Array | float) -> Array:
    """Divide, giving zero where the denominator is zero."""
    return numerator / np.where(denominator == 0, np.inf, denominator)


def squared_norms(vectors: Array) -> Array:
    """Squared lengths along the last axis."""
    return np.einsum("...i,...i->...", vectors, vectors)


def unit(vectors: Array) -> Array:
    """Scale to length one along the last axis; zero vectors stay zero."""
    return divide(vectors, np.sqrt(squared_norms(vectors))[..., None])


def count_components(variances: Array, rank: Rank) -> int:
    """How many of the descending variances a rank keeps: at least one, and no zeros."""
    supported = max(1, int(np.count_nonzero(variances)))
    if isinstance(rank, FRACTION) and rank < 1:
        return min(supported, int(np.searchsorted(variances.cumsum(), rank * variances.sum())) + 1)
    return min(supported, int(rank)) if isinstance(rank, Integral) else supported
