"""Unfoldings and mode products, with section 3.1 of Vasilescu (2011)."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from skmultilinear._backend import as_array, as_float, namespace, widen
from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_size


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
    tensor, matrix = as_real(tensor), as_real(matrix)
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


def multi_mode_product(tensor: ArrayLike, matrices: Mapping[int, Array]) -> Array:
    """Apply :func:`mode_product` along several modes, those that shrink most first.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor.
    matrices : mapping of int to ndarray of shape (J_mode, I_mode)
        A matrix for each mode to multiply.

    Returns
    -------
    ndarray
        The product, of size J_mode along the given modes.

    Examples
    --------
    >>> multi_mode_product(np.ones((2, 3, 4)), {0: np.ones((1, 2)), 2: np.ones((2, 4))}).shape
    (1, 3, 2)
    """
    tensor, matrices = as_array(tensor), {m: as_array(U) for m, U in matrices.items()}
    for mode in sorted(matrices, key=lambda m: matrices[m].shape[0] / matrices[m].shape[-1]):
        tensor = mode_product(tensor, matrices[mode], mode)
    return tensor


def generalized_mode_product(
    a: ArrayLike, b: ArrayLike, mode: int, *, transpose_a: bool = False, transpose_b: bool = False
) -> Array:
    """Take one of the four mode-m products of two tensors (Definition 3.1).

    ====  ===========  ===========  =======================  ================================
    case  transpose_a  transpose_b  matrix form              shape of C
    ====  ===========  ===========  =======================  ================================
    1     False        False        ``C[m] = B[m] A[m]``     A's, with J_m at m
    2     False        True         ``C[m] = B[m]' A[m]``    A's, with B's other sizes at m
    3     True         False        ``C = A[m] B[m]'``       the matrix (I_m, J_m)
    4     True         True         ``C[m] = A[m] B[m]``     B's, with I_m at m
    ====  ===========  ===========  =======================  ================================

    In case 3 the paper writes ``C[m]`` for a result that has only two modes; it is the matrix
    itself, whatever m is.

    Parameters
    ----------
    a : array-like of shape (I_0, ..., I_M)
        The tensor A.
    b : array-like of shape (J_0, ..., J_M)
        The tensor B.
    mode : int
        The mode m.
    transpose_a, transpose_b : bool, default=False
        Whether the product sign carries a T on the side of A, and on the side of B.

    Returns
    -------
    ndarray
        The product C.

    Examples
    --------
    >>> a, b = np.ones((2, 3, 4)), np.ones((2, 5, 4))
    >>> generalized_mode_product(a, b, 1, transpose_a=True).shape
    (3, 5)
    """
    a, b = as_real(a), as_real(b)
    if not transpose_a:
        matrix = unfold(b, mode)
        return mode_product(a, matrix.T if transpose_b else matrix, mode)
    if transpose_b:
        return mode_product(b, unfold(a, mode), mode)
    return mode_product(unfold(a, mode), unfold(b, mode), 1)


def identity_tensor(shape: Sequence[int], mode: int) -> Array:
    """Build the mode-m identity for tensors of a shape (Definition 3.2).

    Its mode-m unfolding is an identity matrix, so ``generalized_mode_product(I, A, m)`` is A,
    and ``mode_product(I, unfold(A, m), m)`` folds A again (equation 4). The paper prints the
    size of mode m as ``J_m = I_m = ...``; by the matrix form it is the product of the other
    sizes, whatever I_m is.

    Parameters
    ----------
    shape : sequence of int
        The shape of A.
    mode : int
        The mode m.

    Returns
    -------
    ndarray
        A's shape, with the product of the other sizes at m.

    Examples
    --------
    >>> identity_tensor((2, 3, 4), 1).shape
    (2, 8, 4)
    """
    sizes = list(shape)
    sizes[mode] = 1
    sizes[mode] = prod(sizes)
    check_size(sizes[mode] ** 2, "The identity tensor", "Use fold, which has the same effect.")
    return fold(np.eye(sizes[mode]), mode, sizes)


def pseudo_inverse_tensor(tensor: ArrayLike, mode: int) -> Array:
    """Compute the mode-m pseudo-inverse P, for which ``P[m] = pinv(A[m])'`` (Definition 3.3).

    The outer product of the paper's second condition is printed as case 3 of
    :func:`generalized_mode_product`, whose sizes do not fit there. By the matrix form it is the
    ordinary :func:`mode_product` of P with the matrix in parentheses.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor A.
    mode : int
        The mode m.

    Returns
    -------
    ndarray of shape (I_0, ..., I_M)
        The pseudo-inverse tensor.

    Examples
    --------
    >>> a = np.random.default_rng(0).normal(size=(7, 2, 3))
    >>> product = generalized_mode_product(pseudo_inverse_tensor(a, 0), a, 0, transpose_b=True)
    >>> np.allclose(product, identity_tensor(a.shape, 0))
    True
    """
    tensor = as_real(np.asarray(tensor))
    return fold(linalg.pinv(unfold(tensor, mode)).T, mode, tensor.shape)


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
    xp = namespace(values := as_array(values))
    if values.dtype in (xp.complex64, xp.complex128):
        raise TypeError("Complex tensors are not supported. Take the real part, or the modulus.")
    return as_float(values)
