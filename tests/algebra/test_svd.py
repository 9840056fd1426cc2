import numpy as np
import pytest
import pyttb
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tensorly.decomposition import partial_tucker

from skmultilinear.algebra import m_mode_svd, multi_mode_product, unfold
from tests.helpers import planted


def error(tensor, core, matrices):
    return np.linalg.norm(tensor - multi_mode_product(core, dict(enumerate(matrices))))


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(0, 99))
def test_full_rank_is_exact_and_all_orthogonal(shape, seed):
    tensor = np.random.default_rng(seed).normal(size=(*shape, 6))
    core, matrices = m_mode_svd(tensor, [None] * len(shape))
    assert error(tensor, core, matrices) < 1e-10
    for mode, U in enumerate(matrices):
        assert_allclose(U.T @ U, np.eye(U.shape[1]), atol=1e-12)
        singular = np.linalg.svd(unfold(tensor, mode), compute_uv=False)
        assert_allclose(unfold(core, mode) @ unfold(core, mode).T, np.diag(singular**2), atol=1e-9)


def test_without_sweeps_it_is_pyttbs_truncated_svd():
    tensor = np.random.default_rng(0).normal(size=(20, 6, 5, 30))
    for mode, U in enumerate(m_mode_svd(tensor, [7, 3, 2], max_iter=0)[1]):
        theirs = pyttb.tensor(tensor).nvecs(mode, U.shape[1])
        assert_allclose(np.abs(U.T @ theirs), np.eye(U.shape[1]), atol=1e-8)


@pytest.mark.parametrize("ranks", [(3, 2, 2), (11, 3, 1), (4, 7, 6), (12, 2, 5)])
@pytest.mark.parametrize("shape", [(12, 7, 6), (14, 13, 12)])
def test_least_squares_reaches_tensorlys_error(shape, ranks):
    tensor = planted(shape, (5, 4, 3), 30, noise=4)[0].reshape(*shape, 30)
    theirs = error(tensor, *partial_tucker(tensor, list(ranks), modes=[0, 1, 2], tol=1e-10)[0])
    ours = error(tensor, *m_mode_svd(tensor, ranks))
    assert ours <= 1.001 * theirs
    assert ours <= error(tensor, *m_mode_svd(tensor, ranks, max_iter=0))


def test_ranks_stop_at_the_numerical_rank():
    tensor = planted()[0].reshape(6, 5, 4, -1)
    assert m_mode_svd(tensor, [None, 9, 1.0])[0].shape == (4, 3, 2, 80)
    assert m_mode_svd(np.zeros((3, 2)), [None, None])[0].shape == (1, 1)


def test_a_fraction_keeps_the_fewest_components_that_reach_it():
    tensor = np.diag(np.sqrt([5, 3, 1, 1]))
    assert [len(m_mode_svd(tensor, [f])[0]) for f in (0.4, 0.79, 0.81)] == [1, 2, 3]


@pytest.mark.parametrize("ranks", [[], [0], [1, 1, 1], [1.5], ["2"], [True]])
def test_bad_ranks(ranks):
    with pytest.raises(ValueError, match="ranks must"):
        m_mode_svd(np.ones((2, 2)), ranks)


@pytest.mark.parametrize("max_iter", [0, 50])
def test_a_long_mode_is_solved_on_its_short_side(max_iter):
    tensor = np.random.default_rng(0).normal(size=(4, 5, 24_000))
    core, matrices = m_mode_svd(tensor, [3, 2, 4], max_iter=max_iter, tol=1e-12)
    assert_allclose(
        core, np.einsum("ijk,ia,jb,kc->abc", tensor, *matrices, optimize=True), atol=1e-8
    )
    seen = np.einsum("ijk,ia,jb->abk", tensor, *matrices[:2]) if max_iter else tensor
    expected = np.linalg.svd(seen.reshape(-1, 24_000), full_matrices=False).Vh[:4]
    assert_allclose(np.abs(expected @ matrices[2]), np.eye(4), atol=0.01)


@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 30, 3)])
def test_the_result_multiplies_back(shape):
    tensor = np.random.default_rng(0).normal(size=shape)
    assert_allclose(multi_mode_product(*m_mode_svd(tensor, [None, None])), tensor)
