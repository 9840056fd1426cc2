"""The products, identities and pseudo-inverses of tensors in section 3.1 of Vasilescu (2011)."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from skmultilinear._backend import Array, check_size
from skmultilinear.algebra._products import as_real, fold, mode_product, unfold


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
