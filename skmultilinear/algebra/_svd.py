"""The M-mode SVD of a plain array."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear._backend import Array, as_array, as_float, cast_like, contiguous, namespace
from skmultilinear._linalg import Rank, check_finite, fix_signs, is_rank
from skmultilinear._tensor import ArrayTensor, CellMap, DataTensor, GramSource, fit_modes
from skmultilinear.algebra._products import as_real, fold, mode_product, unfold

MIN_BLOCKED = 256  # values in the later modes; fewer would make only one block


def m_mode_svd(
    tensor: ArrayLike, ranks: Sequence[Rank], *, max_iter: int = 50, tol: float = 1e-4
) -> tuple[Array, list[Array]]:
    """Factor the leading modes of a tensor as ``core x_0 U_0 x_1 U_1 ...``.

    Each U starts as the leading left singular vectors of its mode's unfolding. Alternating
    least squares then lowers the error of the truncated model.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor.
    ranks : sequence of int, float or None
        For each leading mode, a count, a fraction of the variance, or None for all. Counts stop
        at the mode's numerical rank. Later modes, such as the pixels, are left as they are.
    max_iter : int, default=50
        The most sweeps of alternating least squares. 0 gives the truncated M-mode SVD.
    tol : float, default=1e-4
        Stop once the squared error falls by less than this fraction of itself.

    Returns
    -------
    core : ndarray of shape (R_0, R_1, ..., sizes of the later modes)
        The core tensor.
    matrices : list of ndarray of shape (I_m, R_m)
        The mode matrices, with orthonormal columns.

    Examples
    --------
    >>> core, (u, v) = m_mode_svd(np.random.default_rng(0).normal(size=(5, 4, 30)), [3, 2])
    >>> core.shape, u.shape, v.shape
    ((3, 2, 30), (5, 3), (4, 2))
    """
    xp = namespace(tensor := as_array(tensor))
    if not 1 <= len(ranks) <= tensor.ndim or not all(map(is_rank, ranks)):
        raise ValueError(
            f"ranks must hold 1 to {tensor.ndim} entries, each a count, a fraction or None; "
            f"got {ranks!r}."
        )
    long = max(range(len(ranks)), key=lambda mode: tensor.shape[mode])
    if tensor.shape[long] ** 2 > prod(tensor.shape) > 0:
        return _with_long_mode(as_real(tensor), ranks, long, max_iter=max_iter, tol=tol)
    shape, rest = tensor.shape[: len(ranks)], tensor.shape[len(ranks) :]
    data: GramSource
    if prod(rest) < MIN_BLOCKED and prod(tensor.shape):
        data = ArrayTensor(contiguous(as_float(as_real(tensor))), len(shape))
    else:
        X = xp.reshape(tensor, (prod(shape), -1))
        data = DataTensor(X, CellMap(X, np.arange(prod(shape)), tuple(shape)), center=False)
    order = sorted(range(len(shape)), key=lambda mode: -shape[mode])
    matrices = fit_modes(data, ranks, order, max_iter=max_iter, tol=tol).matrices
    core = data.span({mode: U.T for mode, U in enumerate(matrices)}).vectors
    core = xp.reshape(core, (*(U.shape[1] for U in matrices), *rest))
    return core, [cast_like(U, core) for U in matrices]


def _with_long_mode(
    tensor: Array, ranks: Sequence[Rank], mode: int, **options: Any
) -> tuple[Array, list[Array]]:
    """Solve within the span of the mode's vectors, which are fewer than they are long."""
    span, short = namespace(tensor).linalg.qr(check_finite(unfold(tensor, mode)))
    shape = *tensor.shape[:mode], -1, *tensor.shape[mode + 1 :]
    core, matrices = m_mode_svd(fold(short, mode, shape), ranks, **options)
    unsigned = span @ matrices[mode]
    matrices[mode] = fix_signs(unsigned)
    return mode_product(core, matrices[mode].T @ unsigned, mode), matrices
