"""Products along the modes of a tensor, without the checks that `algebra` adds for users."""

from collections.abc import Mapping, Sequence
from math import prod

from skmultilinear._backend import Array, as_widest, namespace, to_device


def mode_product(tensor: Array, matrix: Array, mode: int) -> Array:
    """Multiply every mode-m vector of a tensor by a matrix: ``C[m] = B A[m]``."""
    xp, matrix = namespace(tensor), to_device(matrix, tensor)
    before, size, after = tensor.shape[:mode], tensor.shape[mode], tensor.shape[mode + 1 :]
    # A stack of matrix products reads the tensor in place, where an unfolding would copy it.
    if prod(after) == 1:
        product = xp.matmul(xp.reshape(tensor, (-1, size)), matrix.T)
    else:
        product = xp.matmul(matrix, xp.reshape(tensor, (prod(before), size, prod(after))))
    return xp.reshape(product, (*before, matrix.shape[0], *after))


def multi_mode_product(tensor: Array, matrices: Mapping[int, Array]) -> Array:
    """Multiply along several modes, those that shrink most first."""
    for mode in sorted(matrices, key=lambda m: matrices[m].shape[0] / matrices[m].shape[1]):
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
        matrix = xp.reshape(xp.moveaxis(stack, 1, 0), (size, -1))
        return as_widest(matrix @ matrix.T)
    return xp.sum(as_widest(stack @ stack.mT), axis=0)


def contract_others(tensors: Array, vectors: Sequence[Array], mode: int) -> Array:
    """Multiply each tensor by its own vectors along every mode but one: ``R[m] y_m``."""
    xp, n, size = namespace(tensors), tensors.shape[0], tensors.shape[mode + 1]
    if before := vectors[:mode]:
        left = outer_rows(before)
        tensors = left[:, None, :] @ xp.reshape(tensors, (n, left.shape[1], -1))
    if after := vectors[mode + 1 :]:
        tensors = xp.reshape(tensors, (n, size, -1)) @ outer_rows(after)[:, :, None]
    return xp.reshape(tensors, (n, size))
