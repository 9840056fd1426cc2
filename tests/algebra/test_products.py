import numpy as np
import pytest
import tensorly as tl
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skmultilinear.algebra import (
    fold,
    identity_tensor,
    mode_product,
    multi_mode_product,
    pseudo_inverse_tensor,
    unfold,
)
from skmultilinear.algebra import generalized_mode_product as product

rng = np.random.default_rng(0)


@st.composite
def tensors(draw):
    shape = draw(st.lists(st.integers(1, 4), min_size=2, max_size=4))
    tensor = np.random.default_rng(draw(st.integers(0, 99))).normal(size=shape)
    return tensor, draw(st.integers(0, len(shape) - 1))


@given(tensors())
def test_unfold_fold_and_mode_product_match_tensorly(case):
    a, mode = case
    assert_array_equal(unfold(a, mode), tl.unfold(a, mode))
    assert_array_equal(fold(unfold(a, mode), mode, a.shape), a)
    matrix = np.random.default_rng(1).normal(size=(3, a.shape[mode]))
    assert_allclose(mode_product(a, matrix, mode), tl.tenalg.mode_dot(a, matrix, mode))


def test_multi_mode_product_is_the_kronecker_form():
    a, u, v, w = (rng.normal(size=s) for s in [(2, 3, 4), (5, 2), (2, 3), (3, 4)])
    result = multi_mode_product(a, {0: u, 1: v, 2: w})
    assert_allclose(unfold(result, 1), v @ unfold(a, 1) @ np.kron(u, w).T)


def test_the_four_generalized_products_by_their_sums():
    b = rng.normal(size=(2, 5, 3))
    a = rng.normal(size=(4, 6, 7))
    assert_allclose(product(a, b, 1), np.einsum("ipqk,pjq->ijk", a.reshape(4, 2, 3, 7), b))
    a = rng.normal(size=(4, 5, 7))
    expected = np.einsum("ijk,pjq->ipqk", a, b).reshape(4, 6, 7)
    assert_allclose(product(a, b, 1, transpose_b=True), expected)
    a = rng.normal(size=(2, 4, 3))
    assert_allclose(product(a, b, 1, transpose_a=True), np.einsum("piq,pjq->ij", a, b))
    b = rng.normal(size=(5, 6, 7))
    expected = np.einsum("piq,jpqk->jik", a, b.reshape(5, 2, 3, 7))
    assert_allclose(product(a, b, 1, transpose_a=True, transpose_b=True), expected)


@given(tensors())
def test_identity_tensor_meets_definition_3_2_and_equation_4(case):
    a, mode = case
    identity = identity_tensor(a.shape, mode)
    assert_allclose(product(identity, a, mode), a)
    assert_allclose(mode_product(identity, unfold(a, mode), mode), a)


@given(tensors(), st.booleans())
def test_pseudo_inverse_tensor_meets_definition_3_3(case, deficient):
    a, mode = case
    if deficient:
        a = np.concatenate([a, a], axis=mode)
    inverse = pseudo_inverse_tensor(a, mode)
    assert_allclose(product(product(a, inverse, mode, transpose_b=True), a, mode), a, atol=1e-9)
    matrix = product(inverse, a, mode, transpose_a=True)
    assert_allclose(mode_product(inverse, matrix, mode), inverse, atol=1e-9)


def test_integers_do_not_overflow():
    a = np.full((2, 3), 255, np.uint8)
    assert_array_equal(mode_product(a, a, 1), np.full((2, 2), 3 * 255**2))


def test_sizes_that_do_not_fit_are_named():
    with pytest.raises(ValueError, match="needs 3 columns"):
        mode_product(np.ones((2, 3)), np.ones((2, 2)), 1)
    with pytest.raises(ValueError, match="limit"):
        identity_tensor((2, 1000, 1000), 0)


@pytest.mark.parametrize("dtype", [complex, ">c16", str])
def test_only_real_tensors_are_multiplied(dtype):
    with pytest.raises(TypeError, match="real numbers"):
        mode_product(np.ones((2, 3)).astype(dtype), np.ones((1, 3)), 1)
