"""The best rank-1 fit of many small tensors at once (Algorithm 3.1, steps 3 to 5)."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear._backend import contiguous, namespace, take, to_host, zeros
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, dots, fix_signs, squared_norms, unit
from skmultilinear.algebra._products import as_real, outer_rows

# Added to lengths near one, so that those of a zero tensor can be divided by.
TINY = 1e-30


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
    tensors = contiguous(as_real(tensors))
    if init not in ("norms", "svd"):
        raise ValueError(f"init must be 'norms' or 'svd'; got {init!r}.")
    if tensors.ndim < 2:
        raise ValueError(f"Expected a stack of tensors, but the shape is {tensors.shape}.")
    xp, (n, *shape) = namespace(tensors), tensors.shape
    # A mode of size one has nothing to fit.
    modes = [mode for mode, size in enumerate(shape) if size > 1] or [0]
    tensors = xp.reshape(tensors, (n, *(shape[mode] for mode in modes)))
    start = _start_from_norms if init == "norms" else _start_from_svd
    fitted = [start(_unfold_each(tensors, mode)) for mode in range(len(modes))]
    scales = dots(contract_others(tensors, fitted, 0), fitted[0])
    if len(modes) > 1 and max_iter and n:
        scales, fitted = _alternate(tensors, scales, fitted[1:], max_iter, tol)
    fitted[0] = fitted[0] * xp.sign(scales)[:, None]
    vectors = dict(zip(modes, fitted, strict=True))
    return xp.abs(scales), [
        vectors[mode] if mode in vectors else zeros((n, 1), tensors) + 1
        for mode in range(len(shape))
    ]


def contract_others(tensors: Array, vectors: Sequence[Array], mode: int) -> Array:
    """Multiply each tensor by its own vectors along every mode but one: ``R[m] y_m``."""
    xp, n, size = namespace(tensors), tensors.shape[0], tensors.shape[mode + 1]
    if before := vectors[:mode]:
        left = outer_rows(before)
        tensors = left[:, None, :] @ xp.reshape(tensors, (n, left.shape[1], -1))
    if after := vectors[mode + 1 :]:
        tensors = xp.reshape(tensors, (n, size, -1)) @ outer_rows(after)[:, :, None]
    return xp.reshape(tensors, (n, size))


def _alternate(
    tensors: Array, scales: Array, others: list[Array], max_iter: int, tol: float
) -> tuple[Array, list[Array]]:
    """The scales and all vectors, from the starts of the scales and of the later modes."""
    xp, matrices = namespace(tensors), _unfold_each(tensors, 0)
    norms = squared_norms(xp.reshape(matrices, (matrices.shape[0], -1))) ** 0.5
    # The other modes only need R' r_0, which is R'R y up to scale. So r_0 waits until the end,
    # and a long first mode can be folded into R'R once.
    tall = matrices.shape[1] > 2 * matrices.shape[2]
    operators = matrices.mT @ matrices if tall else matrices
    operators = divide(operators, (norms**2 if tall else norms)[:, None, None])
    shares = divide(scales, norms) ** 2

    rows, going = np.arange(norms.shape[0]), np.ones(norms.shape[0], dtype=bool)
    stopped_rows, results = [], []
    for sweeps_left in reversed(range(max_iter)):
        y, previous = outer_rows(others), shares
        shares, others = _sweep(operators, y, others, tall=tall)
        stops = going & ~to_host((1 - tol) * shares > previous) if sweeps_left else going
        if not stops.any():
            continue
        stopped = np.flatnonzero(stops)
        stopped_rows.append(rows[stopped])
        results.append([take(part, stopped) for part in (shares, y, *others)])
        going = going ^ stops
        kept = np.flatnonzero(going)
        if not len(kept):
            break
        if 3 * len(kept) <= 2 * len(going):  # until then, copying costs more than idle rows do
            operators, shares, *others = (take(a, kept) for a in (operators, shares, *others))
            rows, going = rows[kept], going[kept]
    order = np.argsort(np.concatenate(stopped_rows))
    shares, y, *others = (take(xp.concat(parts), order) for parts in zip(*results, strict=True))
    return norms * shares**0.5, [unit((matrices @ y[:, :, None])[:, :, 0]), *others]


def _sweep(
    operators: Array, y: Array, vectors: list[Array], *, tall: bool
) -> tuple[Array, list[Array]]:
    """Update the later modes; return the share of each squared norm that is now explained."""
    xp, vectors = namespace(y), list(vectors)
    reduced = operators @ y[:, :, None]
    reduced = reduced[:, :, 0] if tall else (reduced.mT @ operators)[:, 0, :]
    stack = xp.reshape(reduced, (-1, *(vector.shape[1] for vector in vectors)))
    for mode in range(len(vectors)):
        update = contract_others(stack, vectors, mode) if len(vectors) > 1 else reduced
        squares = xp.vecdot(update, update)
        vectors[mode] = update / (xp.sqrt(squares) + TINY)[:, None]
    return squares / (xp.abs(xp.vecdot(reduced, y)) + TINY), vectors


def _unfold_each(tensors: Array, mode: int) -> Array:
    xp, size = namespace(tensors), tensors.shape[mode + 1]
    others = (axis for axis in range(1, tensors.ndim) if axis != mode + 1)
    moved = xp.permute_dims(tensors, (0, mode + 1, *others))
    return xp.reshape(moved, (-1, size, prod(tensors.shape[1:]) // size))


def _start_from_norms(matrices: Array) -> Array:
    xp = namespace(matrices)
    norms = squared_norms(matrices.mT) ** 0.5
    start = (matrices @ unit(norms)[:, :, None])[:, :, 0]
    # Columns of opposite signs can cancel, and the iteration never leaves zero.
    lost = squared_norms(start) <= 1e-12 * squared_norms(norms)
    if xp.any(lost):
        longest = xp.argmax(norms, axis=1)[:, None, None]
        longest = xp.broadcast_to(longest, (*start.shape, 1))
        columns = xp.take_along_axis(matrices, longest, axis=2)[:, :, 0]
        start = xp.where(lost[:, None], columns, start)
    return unit(start)


def _start_from_svd(matrices: Array) -> Array:
    if matrices.shape[1] > matrices.shape[2]:
        leading = unit((matrices @ _start_from_svd(matrices.mT)[:, :, None])[:, :, 0])
    else:
        leading = namespace(matrices).linalg.eigh(matrices @ matrices.mT)[1][:, :, -1]
    return contiguous(fix_signs(leading.T).T)
