"""The regularised inverse of a Gram matrix."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, get_lapack_funcs

from skmultilinear._backend import (
    Array,
    as_widest,
    cast,
    cast_like,
    identity,
    namespace,
    on_host,
    working_dtype,
)
from skmultilinear._linalg._numerics import divide
from skmultilinear._linalg._spectrum import SMALL_ORDER, rounding_level


def ridge_inverse(gram: Array, alpha: float) -> Array:
    """Invert ``gram + alpha * mean eigenvalue * I``, for one matrix or a stack of them.

    At ``alpha=0`` this is the pseudo-inverse, less the eigenvalues that are rounding error.
    """
    xp, order, dtype = namespace(gram), gram.shape[-1], working_dtype(gram)
    floor = rounding_level(order, dtype)
    penalty = alpha * xp.mean(xp.linalg.diagonal(gram), axis=-1, keepdims=True)
    if alpha > 10 * floor * order and xp.all(penalty > 0):
        return inverse_definite(gram + penalty[..., None] * identity(order, gram))
    values, vectors = xp.linalg.eigh(as_widest(gram))
    weights = divide(
        cast_like(values > floor * values[..., -1:], values), values + as_widest(penalty)
    )
    return cast((vectors * weights[..., None, :]) @ vectors.mT, dtype)


def inverse_definite(matrix: Array) -> Array:
    """Invert positive definite matrices, which may be overwritten."""
    if not on_host(matrix) or matrix.ndim > 2 or len(matrix) <= SMALL_ORDER:
        return namespace(matrix).linalg.inv(matrix)
    factorize, invert = get_lapack_funcs(["potrf", "potri"], [matrix])
    factor, failed = factorize(matrix.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    upper, _ = invert(factor, overwrite_c=True)
    inverse = upper + upper.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


def ridge_solve(gram: Array, ridge: float, sides: Array) -> Array:
    """Solve ``(gram + ridge * I) x = sides`` on the host. The Gram matrix is overwritten."""
    gram.flat[:: len(gram) + 1] += ridge
    return cho_solve(cho_factor(gram.T, overwrite_a=True), sides)
