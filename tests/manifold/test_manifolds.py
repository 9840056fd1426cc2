import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import pdist

from skmultilinear._linalg._paths import shortest_path
from skmultilinear.manifold import ConceptManifold, HybridManifold, RBFMapping, order_views
from tests.helpers import real

IMAGES = np.random.default_rng(0).normal(size=(3, 6, 20))
VIEWS = [0, 50, 120, 180, 240, 300]


def test_the_mapping_is_scipys_rbf_with_a_linear_part():
    centers, points = np.split(np.random.default_rng(0).normal(size=(10, 2)), [6])
    theirs = RBFInterpolator(
        centers, IMAGES[0], kernel="gaussian", epsilon=0.5**0.5 / 0.8, degree=1
    )
    assert_allclose(RBFMapping(centers, 0.8).weights(points) @ IMAGES[0], theirs(points))


def test_the_hybrid_manifold_meets_the_scaled_view_coefficients():
    manifold = HybridManifold().fit(VIEWS, IMAGES @ IMAGES.mT, n_dimensions=99)
    rows = IMAGES.swapaxes(0, 1).reshape(6, -1)
    U, s, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    assert_allclose(pdist(manifold.embed(VIEWS)), pdist((U * s)[:, :4]) / np.linalg.norm(s))


@pytest.mark.parametrize("manifold", [ConceptManifold(), HybridManifold()], ids=str)
def test_a_closed_manifold_is_smooth_where_it_joins(manifold):
    before, at, after = manifold.fit(VIEWS, IMAGES @ IMAGES.mT, period=360).embed([359.99, 0, 0.01])
    assert_allclose(at - before, after - at, atol=1e-6)


@given(st.integers(3, 72), st.booleans(), st.integers(0, 99))
def test_shuffled_points_of_a_curve_are_put_back_in_order(n, closed, seed):
    places = np.random.default_rng(seed).permutation(n)
    angles = places / n * (2 if closed else 1.2) * np.pi
    steps = np.diff(places[shortest_path(np.c_[np.cos(angles), np.sin(angles)], closed=closed)])
    assert set(steps % n if closed else steps) in ({1}, {-1}, {n - 1})


@pytest.mark.parametrize("name, step, closed", [("coil20", 5, True), ("heads_turning", 10, False)])
def test_the_order_of_real_views_is_recovered(name, step, closed):
    images, t = real(name)
    angles = np.random.default_rng(0).permutation(t.view.unique())
    names = t.view.map({angle: f"camera {i}" for i, angle in enumerate(angles)})
    order = order_views(images, t.iloc[:, 0], names, closed=closed)
    found = angles[[int(label.split()[1]) for label in order]]
    assert set(np.diff(found) % 360) in ({step}, {360 - step})
