from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tensorly import cp_to_tensor
from tensorly.decomposition import parafac

from skmultilinear.algebra import rank_one
from tests.oracles import algorithm_3_1


def fits(tensors, **params):
    scales, vectors = rank_one(tensors, **params)
    return np.array(
        [s * reduce(np.multiply.outer, v) for s, *v in zip(scales, *vectors, strict=True)]
    )


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.sampled_from(["norms", "svd"]))
def test_rank_one_tensors_are_recovered(shape, init):
    rng = np.random.default_rng(0)
    tensors = [reduce(np.multiply.outer, [rng.normal(size=n) for n in shape]) for _ in range(4)]
    assert_allclose(fits(tensors, init=init), tensors, atol=1e-10)


@pytest.mark.parametrize("sweeps", [1, 3])
def test_each_sweep_is_algorithm_3_1(sweeps):
    tensors = np.random.default_rng(0).normal(size=(5, 4, 3, 2))
    expected = [reduce(np.multiply.outer, algorithm_3_1(t, sweeps)) for t in tensors]
    assert_allclose(fits(tensors, max_iter=sweeps, tol=0), expected)


def test_the_svd_start_matches_tensorly():
    tensors = np.random.default_rng(0).normal(size=(5, 6, 3, 2))
    expected = [cp_to_tensor(parafac(t, 1, tol=1e-15, n_iter_max=999)) for t in tensors]
    assert_allclose(fits(tensors, init="svd", tol=1e-15, max_iter=999), expected, atol=1e-5)


def test_each_tensor_stops_on_its_own():
    tensors = np.random.default_rng(0).normal(size=(20, 4, 3, 2))
    alone = [fits([tensor], tol=1e-2)[0] for tensor in tensors]
    assert_allclose(fits(tensors, tol=1e-2), alone, atol=1e-12)


def test_zero_tensors_and_starts_that_cancel():
    tensors = np.array([[[0, 0], [0, 0]], [[1, -1], [-1, 1]]])
    assert_allclose(fits(tensors), tensors, atol=1e-12)
