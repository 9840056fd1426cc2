"""The regularised inverse of a Gram matrix."""

import numpy as np
from scipy.linalg import lapack

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, rounding_level

# NumPy and SciPy each run their own BLAS threads, and changing over costs more than small
# inverses do.
SMALL_ORDER = 600


def ridge_inverse(gram: Array, alpha: float) -> Array:
    """Invert ``gram + alpha * mean eigenvalue * I``, for one matrix or a stack of them.

    At ``alpha=0`` this is the pseudo-inverse, less the eigenvalues that are rounding error.
    """
    order, dtype = gram.shape[-1], gram.dtype
    floor = rounding_level(order, dtype)
    gram, diagonal = gram.astype(np.float64), np.arange(order)
    penalty = alpha * gram[..., diagonal, diagonal].mean(axis=-1, keepdims=True)
    if alpha > 10 * floor * order and penalty.all():
        gram[..., diagonal, diagonal] += penalty
        return inverse_definite(gram).astype(dtype, copy=False)
    values, vectors = np.linalg.eigh(gram)
    weights = divide(values > floor * values[..., -1:], values + penalty)
    return ((vectors * weights[..., None, :]) @ vectors.mT).astype(dtype, copy=False)


def inverse_definite(matrix: Array) -> Array:
    """Invert positive definite float64 matrices, which may be overwritten."""
    if matrix.ndim > 2 or len(matrix) <= SMALL_ORDER:
        return np.linalg.inv(matrix)
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    inverse = upper + upper.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse
