"""The best rank-1 fit of many small tensors at once (Algorithm 3.1, steps 3 to 5)."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import (
    divide,
    fix_signs,
    squared_norms,
    unit,
    working_dtype,
)
from skmultilinear.algebra._products import outer_rows


def rank_one(
    tensors: ArrayLike, *, init: str = "norms", max_iter: int = 100, tol: float = 1e-6
) -> tuple[Array, list[Array]]:
    """Fit ``scale * r_0 o r_1 o ...`` to each tensor of a stack, by alternating least squares.

    Each tensor stops on its own, so its result does not depend on the rest of the stack.

    Parameters
    ----------
    tensors : array-like of shape (n, I_0, ..., I_M)
        The tensors.
    init : {"norms", "svd"}, default="norms"
        The start. ``"norms"`` weighs the columns of each unfolding by their norms, as in
        Algorithm 3.1 of Vasilescu (2011). ``"svd"`` takes its leading left singular vector.
    max_iter : int, default=100
        The most sweeps over the modes.
    tol : float, default=1e-6
        Stop once a sweep raises the squared scale by less than this fraction of itself.

    Returns
    -------
    scales : ndarray of shape (n,)
        The norm of each fit.
    vectors : list of ndarray of shape (n, I_m)
        The unit vectors of each mode. Those of a zero tensor are zero.

    Examples
    --------
    >>> scales, (a, b) = rank_one([np.outer([3, 4], [1, 0, 0])])
    >>> scales, a, b
    (array([5.]), array([[0.6, 0.8]]), array([[1., 0., 0.]]))
    """
    tensors = np.asarray(tensors)
    tensors = np.ascontiguousarray(tensors, working_dtype(tensors.dtype))
    if init not in ("norms", "svd"):
        raise ValueError(f"init must be 'norms' or 'svd'; got {init!r}.")
    if tensors.ndim < 2:
        raise ValueError(f"Expected a stack of tensors, but the shape is {tensors.shape}.")
    # A mode of size one has nothing to fit.
    vectors = [np.ones((len(tensors), 1), tensors.dtype) for _ in tensors.shape[1:]]
    modes = [mode for mode, size in enumerate(tensors.shape[1:]) if size > 1] or [0]
    tensors = tensors.reshape(len(tensors), *(tensors.shape[mode + 1] for mode in modes))
    start = _start_from_norms if init == "norms" else _start_from_svd
    fitted = [start(_unfold_each(tensors, mode)) for mode in range(len(modes))]
    scales = _alternate(tensors, fitted, max_iter, tol)
    fitted[0] *= np.sign(scales)[:, None]
    for mode, vector in zip(modes, fitted, strict=True):
        vectors[mode] = vector
    return np.abs(scales), vectors


def contract_others(tensors: Array, vectors: Sequence[Array], mode: int) -> Array:
    """Multiply each tensor by its own vectors along every mode but one: ``R[m] y_m``."""
    n, size = len(tensors), tensors.shape[mode + 1]
    if before := vectors[:mode]:
        left = outer_rows(before)
        tensors = left[:, None, :] @ tensors.reshape(n, left.shape[1], -1)
    if after := vectors[mode + 1 :]:
        tensors = tensors.reshape(n, size, -1) @ outer_rows(after)[:, :, None]
    return tensors.reshape(n, size)


def _alternate(tensors: Array, vectors: list[Array], max_iter: int, tol: float) -> Array:
    """Refine the vectors in place, and return the signed scales."""
    scales = np.einsum("ij,ij->i", contract_others(tensors, vectors, 0), vectors[0])
    if len(vectors) == 1 or not max_iter:
        return scales
    # The other modes only need R' r_0, which is R'R y up to scale. So r_0 waits until the end,
    # and a long first mode can be folded into R'R once.
    matrices, rest = _unfold_each(tensors, 0), tensors.shape[2:]
    tall = matrices.shape[1] > 4 * matrices.shape[2]
    operators = matrices.mT @ matrices if tall else matrices
    active, current, last_y = np.arange(len(tensors)), vectors[1:], outer_rows(vectors[1:]).copy()
    for _ in range(max_iter):
        y = last_y[active] = outer_rows(current)
        reduced = operators @ y[:, :, None]
        reduced = (reduced if tall else reduced.mT @ operators).reshape(y.shape)
        reduced = divide(reduced, np.sqrt(np.abs(np.einsum("ij,ij->i", reduced, y)))[:, None])
        for mode in range(len(rest)):
            update = contract_others(reduced.reshape(-1, *rest), current, mode)
            length = np.sqrt(squared_norms(update))
            current[mode] = vectors[mode + 1][active] = divide(update, length[:, None])
        moving = length**2 - scales[active] ** 2 > tol * length**2
        scales[active] = length
        if not moving.any():
            break
        if not moving.all():
            active, operators = active[moving], operators[moving]
            current = [vector[moving] for vector in current]
    vectors[0] = unit((matrices @ last_y[:, :, None])[:, :, 0])
    return scales


def _unfold_each(tensors: Array, mode: int) -> Array:
    size = tensors.shape[mode + 1]
    return np.moveaxis(tensors, mode + 1, 1).reshape(-1, size, prod(tensors.shape[1:]) // size)


def _start_from_norms(matrices: Array) -> Array:
    norms = np.sqrt(np.einsum("nij,nij->nj", matrices, matrices))
    start = (matrices @ unit(norms)[:, :, None])[:, :, 0]
    # Columns of opposite signs can cancel, and the iteration never leaves zero.
    lost = np.flatnonzero(squared_norms(start) <= 1e-12 * squared_norms(norms))
    start[lost] = matrices[lost, :, norms[lost].argmax(axis=1)]
    return unit(start)


def _start_from_svd(matrices: Array) -> Array:
    if matrices.shape[1] > matrices.shape[2]:
        leading = unit((matrices @ _start_from_svd(matrices.mT)[:, :, None])[:, :, 0])
    else:
        leading = np.linalg.eigh(matrices @ matrices.mT).eigenvectors[:, :, -1]
    return np.ascontiguousarray(fix_signs(leading.T).T)
