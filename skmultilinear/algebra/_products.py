"""Unfoldings, and products along modes."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear import _linalg
from skmultilinear._backend import Array, as_array, as_float, check_output, is_real, namespace


def unfold(tensor: ArrayLike, mode: int) -> Array:
    """Lay the mode-m vectors of a tensor side by side: the matrix ``A[m]``.

    The last of the other modes varies fastest along the columns, as in NumPy and TensorLy.
    In the paper the first does, so its Kronecker products run in the reverse order.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor.
    mode : int
        The mode that becomes the rows.

    Returns
    -------
    ndarray of shape (I_mode, product of the other sizes)
        The unfolding.

    Examples
    --------
    >>> unfold(np.zeros((2, 3, 4)), 1).shape
    (3, 8)
    """
    tensor = as_array(tensor)
    xp = namespace(tensor)
    return xp.reshape(xp.moveaxis(tensor, mode, 0), (tensor.shape[mode], -1))


def fold(matrix: ArrayLike, mode: int, shape: Sequence[int]) -> Array:
    """Undo :func:`unfold`.

    Parameters
    ----------
    matrix : array-like of shape (I_mode, product of the other sizes)
        An unfolding.
    mode : int
        The mode of its rows.
    shape : sequence of int
        The shape of the tensor. One entry may be -1.

    Returns
    -------
    ndarray of that shape
        The tensor.

    Examples
    --------
    >>> fold(np.zeros((3, 8)), 1, (2, 3, 4)).shape
    (2, 3, 4)
    """
    others = list(shape)
    rows = others.pop(mode)
    xp = namespace(matrix := as_array(matrix))
    return xp.moveaxis(xp.reshape(matrix, (rows, *others)), 0, mode)


def mode_product(tensor: ArrayLike, matrix: ArrayLike, mode: int) -> Array:
    """Multiply every mode-m vector of a tensor by a matrix: ``C[m] = B A[m]``.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_mode, ..., I_M)
        The tensor A.
    matrix : array-like of shape (J, I_mode)
        The matrix B.
    mode : int
        The mode m.

    Returns
    -------
    ndarray of shape (I_0, ..., J, ..., I_M)
        The product.

    Examples
    --------
    >>> mode_product(np.ones((2, 3, 4)), np.ones((5, 3)), 1).shape
    (2, 5, 4)
    """
    return multi_mode_product(tensor, {mode: as_array(matrix)})


def multi_mode_product(tensor: ArrayLike, matrices: Mapping[int, Array] | Sequence[Array]) -> Array:
    """Apply :func:`mode_product` along several modes, those that shrink most first.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor.
    matrices : list or dict of ndarray of shape (J_mode, I_mode)
        A matrix for each leading mode, as :func:`m_mode_svd` gives them; or a dict by mode.

    Returns
    -------
    ndarray
        The product, of size J_mode along the given modes.

    Examples
    --------
    >>> multi_mode_product(np.ones((2, 3, 4)), {0: np.ones((1, 2)), 2: np.ones((2, 4))}).shape
    (1, 3, 2)
    """
    pairs = matrices.items() if isinstance(matrices, Mapping) else enumerate(matrices)
    tensor, checked = as_real(tensor), {}
    shape = list(tensor.shape)
    for given, matrix in pairs:
        mode = np.lib.array_utils.normalize_axis_index(given, tensor.ndim)
        matrix, size = as_real(matrix), tensor.shape[mode]
        if mode in checked:
            raise ValueError(f"Mode {mode} has two matrices. Pass their product.")
        if matrix.ndim != 2 or matrix.shape[1] != size:
            raise ValueError(
                f"Mode {mode} of the tensor has size {size}, so the matrix needs {size} columns; "
                f"its shape is {matrix.shape}."
            )
        checked[mode], shape[mode] = matrix, matrix.shape[0]
    if prod(shape) > prod(tensor.shape):
        check_output(tuple(shape), tensor)
    return _linalg.multi_mode_product(tensor, checked)


def as_real(values: ArrayLike) -> Array:
    """A user's values as floats of their working precision."""
    if not is_real(values := as_array(values)):
        raise TypeError(f"Tensors must hold real numbers, not {values.dtype}.")
    return as_float(values)
