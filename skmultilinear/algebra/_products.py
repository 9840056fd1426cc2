"""Unfoldings, and products along modes."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear._backend import as_array, as_float, is_real, namespace, to_device, widen
from skmultilinear._typing import Array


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
    tensor = as_real(tensor)
    matrix = to_device(as_real(matrix), tensor)
    mode = np.lib.array_utils.normalize_axis_index(mode, tensor.ndim)
    before, size, after = tensor.shape[:mode], tensor.shape[mode], tensor.shape[mode + 1 :]
    if matrix.ndim != 2 or matrix.shape[1] != size:
        raise ValueError(
            f"Mode {mode} of the tensor has size {size}, so the matrix needs {size} columns; "
            f"its shape is {matrix.shape}."
        )
    # A stack of matrix products reads the tensor in place, where an unfolding would copy it.
    xp = namespace(tensor)
    if prod(after) == 1:
        product = xp.matmul(xp.reshape(tensor, (-1, size)), matrix.T)
    else:
        product = xp.matmul(matrix, xp.reshape(tensor, (prod(before), size, prod(after))))
    return xp.reshape(product, (*before, matrix.shape[0], *after))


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
    tensor, matrices = as_array(tensor), {mode: as_array(U) for mode, U in pairs}
    for mode in sorted(matrices, key=lambda m: matrices[m].shape[0] / matrices[m].shape[-1]):
        tensor = mode_product(tensor, matrices[mode], mode)
    return tensor


def outer_rows(vectors: Sequence[Array]) -> Array:
    """For each row, the flattened outer product of that row of every (n, I_m) array."""
    product = vectors[0]
    for vector in vectors[1:]:
        shape = vector.shape[0], product.shape[1] * vector.shape[1]
        product = namespace(vector).reshape(product[:, :, None] * vector[:, None, :], shape)
    return product


def mode_gram(tensor: Array, modes: Sequence[int]) -> Array:
    """The float64 Gram matrix of the unfolding whose rows are these modes together."""
    xp, modes, first = namespace(tensor), tuple(modes), min(modes)
    if modes != tuple(range(first, first + len(modes))):
        tensor, first = xp.moveaxis(tensor, modes, tuple(range(len(modes)))), 0
    before, size = prod(tensor.shape[:first]), prod(tensor.shape[first : first + len(modes)])
    stack = xp.reshape(tensor, (before, size, -1))
    if before == 1 or stack.shape[2] < size:  # a stack of Gram matrices would outgrow the tensor
        matrix = unfold(stack, 1)
        return widen(matrix @ matrix.T)
    return xp.sum(widen(stack @ stack.mT), axis=0)


def as_real(values: ArrayLike) -> Array:
    """A user's values as floats of their working precision."""
    if not is_real(values := as_array(values)):
        raise TypeError(f"Tensors must hold real numbers, not {values.dtype}.")
    return as_float(values)
