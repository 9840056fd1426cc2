"""The best rank-1 fit of many small tensors at once (Algorithm 3.1, steps 3 to 5)."""

from functools import partial
from math import prod

from numpy.typing import ArrayLike

from skmultilinear._backend import Array, contiguous, iterate, namespace, zeros
from skmultilinear._linalg import (
    contract_others,
    divide,
    dots,
    fix_signs,
    outer_rows,
    squared_norms,
    unit,
)
from skmultilinear.algebra._products import as_real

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
    >>> scales, (a, b) = rank_one([[[3, 0, 0], [4, 0, 0]]])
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
    if len(modes) > 1 and max_iter and n:
        scales, fitted = _alternate(_unfold_each(tensors, 0), fitted, max_iter, tol)
    else:
        scales = dots(contract_others(tensors, fitted, 0), fitted[0])
    fitted[0] = fitted[0] * xp.sign(scales)[:, None]
    vectors = dict(zip(modes, fitted, strict=True))
    one = zeros((n, 1), tensors) + 1
    return xp.abs(scales), [vectors.get(mode, one) for mode in range(len(shape))]


def _sweep(
    data: list[Array], state: list[Array], *, as_gram: bool, tol: float
) -> tuple[list[Array], Array]:
    """Step 5: ``r_m = R[m] y_m`` for each mode in turn (equation 14).

    Each vector is then scaled to length one, so the ``|y_m|^2`` of equation 16 is always one.
    R is the unfolding ``R[0]``, of shape (n, I_0, J) and norm one. The later modes need r_0 only
    in ``r_0' R = y_0' R' R``. So r holds just those, and for a long mode 0 R comes `as_gram`.
    """
    [R], (previous, _, *r), xp = data, state, namespace(data[0])
    y = outer_rows(r)  # (n, J): y_0 of equations 12 and 13
    product = R @ y[:, :, None]  # r_0, of shape (n, I_0, 1); or R' r_0 at once
    rest = product[:, :, 0] if as_gram else (product.mT @ R)[:, 0, :]  # (n, J): r_0' R
    tensors = xp.reshape(rest, (-1, *(vector.shape[1] for vector in r)))  # (n, I_1, ..., I_M)
    for m in range(len(r)):
        update = contract_others(tensors, r, m) if len(r) > 1 else rest  # (n, I_m): R[m] y_m
        squares = xp.vecdot(update, update)
        r[m] = update / (xp.sqrt(squares) + TINY)[:, None]
    explained = squares / (xp.abs(xp.vecdot(rest, y)) + TINY)  # (n,): the paper's Z, squared
    return [explained, y, *r], (1 - tol) * explained <= previous


def _alternate(R: Array, r: list[Array], max_iter: int, tol: float) -> tuple[Array, list[Array]]:
    """The scales and the vectors, from the unfoldings ``R[0]`` and the vectors of step 4."""
    xp, as_gram, y = namespace(R), R.shape[1] > 2 * R.shape[2], outer_rows(r[1:])
    norms = squared_norms(xp.reshape(R, (R.shape[0], -1))) ** 0.5
    scaled = divide(R.mT @ R if as_gram else R, (norms**2 if as_gram else norms)[:, None, None])
    explained = divide(dots((R @ y[:, :, None])[:, :, 0], r[0]), norms) ** 2
    step = partial(_sweep, as_gram=as_gram, tol=tol)
    explained, y, *later = iterate(step, [scaled], [explained, y, *r[1:]], max_iter)
    return norms * explained**0.5, [unit((R @ y[:, :, None])[:, :, 0]), *later]


def _unfold_each(tensors: Array, mode: int) -> Array:
    xp, size = namespace(tensors), tensors.shape[mode + 1]
    others = (axis for axis in range(1, tensors.ndim) if axis != mode + 1)
    moved = xp.permute_dims(tensors, (0, mode + 1, *others))
    return xp.reshape(moved, (-1, size, prod(tensors.shape[1:]) // size))


def _start_from_norms(matrices: Array) -> Array:
    """Steps 3 and 4: ``r_m = R[m] y_m``, where y_m holds the norms of the columns."""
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
    """The start of MP-MPCA: the leading left singular vector of each ``R[m]``."""
    if matrices.shape[1] > matrices.shape[2]:
        leading = unit((matrices @ _start_from_svd(matrices.mT)[:, :, None])[:, :, 0])
    else:
        leading = namespace(matrices).linalg.eigh(matrices @ matrices.mT)[1][:, :, -1]
    return contiguous(fix_signs(leading.T).T)
