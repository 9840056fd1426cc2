import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from tensorly.decomposition import partial_tucker

from skmultilinear import MultilinearPCA
from skmultilinear.algebra import multi_mode_product, unfold
from tests.helpers import planted, real

X, y, factors, _ = planted(noise=0.5)
RANKS = {"target": 3, "view": 2, "light": 2}


def test_the_attributes_follow_equation_2(faces):
    pca = MultilinearPCA({"view": 3}).fit(faces.images, faces.target, faces.factors)
    assert pca.basis_.shape == (6, 3, 3, 24, 20)
    assert_allclose(pca.mean_, faces.images.mean(axis=0))
    p, v, light = pca.mode_matrices_.values()
    expected = np.einsum("abcxy,a,b,c", pca.basis_, p.loc[2], v.loc[15], light.loc[-30]) + pca.mean_
    assert_allclose(pca.synthesize({"person": 2, "view": 15, "illumination": -30}), [expected])


def test_variance_ratios_are_those_of_the_unfoldings():
    ratios = MultilinearPCA().fit(X, y, factors).explained_variance_ratio_
    tensor = (X - X.mean(axis=0)).reshape(6, 5, 4, -1)
    for mode, ratio in enumerate(ratios.values()):
        squares = np.linalg.svd(unfold(tensor, mode), compute_uv=False) ** 2
        assert_allclose(ratio, squares / squares.sum())


@pytest.mark.parametrize("ranks", [RANKS, None], ids=["few vectors", "more vectors than features"])
def test_transform_is_the_pseudo_inverse(ranks):
    pca = MultilinearPCA(ranks).fit(X, y, factors)
    basis, probes = pca.basis_.reshape(-1, 80), np.random.default_rng(1).normal(size=(7, 80))
    responses = (probes - pca.mean_) @ np.linalg.pinv(basis)
    assert_allclose(pca.transform(probes), responses, atol=1e-9)
    assert_allclose(pca.inverse_transform(responses), responses @ basis + pca.mean_)


def test_the_tucker_model_projects_and_solves_with_a_ridge():
    pca = MultilinearPCA(RANKS).fit(X, y, factors)
    basis = pca.basis_.reshape(-1, 80)
    products, gram = (X - pca.mean_) @ basis.T, basis @ basis.T
    ridged = gram + 0.5 * np.linalg.eigvalsh(gram).mean() * np.eye(12)
    assert_allclose(pca.tucker_.project(X), products, atol=1e-9)
    assert_allclose(pca.tucker_.solve(X, 0.5), np.linalg.solve(ridged, products.T).T, atol=1e-9)


def test_repeated_cells_are_averaged():
    noise = np.random.default_rng(0).normal(size=(10, 80))
    rows = np.r_[:120, :10]
    repeated = np.vstack([X[:10] + noise, X[10:], X[:10] - noise])
    pca = MultilinearPCA(RANKS).fit(repeated, y[rows], factors.iloc[rows])
    assert_allclose(pca.basis_, MultilinearPCA(RANKS).fit(X, y, factors).basis_, atol=1e-9)


@pytest.mark.parametrize("ranks", [None, {"view": 4}])
@pytest.mark.parametrize("center", [True, False])
def test_missing_cells_are_filled_at_any_rank(faces, ranks, center):
    seen = np.random.default_rng(0).random(90) > 0.2
    pca = MultilinearPCA(ranks, center=center)
    pca.fit(faces.images[seen], faces.target[seen], faces.factors[seen])
    error = pca.synthesize(faces.factors.assign(target=faces.target)[~seen]) - faces.images[~seen]
    assert np.linalg.norm(error) < 0.4 * np.linalg.norm(faces.images[~seen] - faces.images.mean(0))


def test_blocks_give_the_result_of_the_whole(faces):
    data = faces.images[3:], faces.target[3:], faces.factors[3:]
    whole = MultilinearPCA(2).fit(*data)
    with config_context(working_memory=0.01):
        assert_allclose(MultilinearPCA(2).fit(*data).basis_, whole.basis_, atol=1e-10)


def test_fit_allocates_at_most_one_and_a_half_times_x():
    X, y, factors, _ = planted((75, 6, 6), (5, 3, 2), 4000, noise=1)
    tracemalloc.start()
    MultilinearPCA({"target": 74, "view": 3, "light": 1}).fit(X, y, factors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 1.5 * X.nbytes


def test_synthesize_names_what_is_wrong():
    pca = MultilinearPCA().fit(X, y, factors)
    with pytest.raises(ValueError, match="7 is not a known level of 'view': 0, 1, 2, 3, 4"):
        pca.synthesize({"target": 0, "view": 7, "light": 0})
    with pytest.raises(ValueError, match="none for 'light'"):
        pca.synthesize(pd.DataFrame({"target": [0], "view": [0]}))


@pytest.mark.parametrize("ranks", [(10, 5, 3, 1), (14, 3, 2, 2), (4, 8, 5, 2)])
def test_error_on_pointing04_is_tensorlys(ranks):
    images, t = real("pointing04", "abs(tilt) < 90")
    t = t.sort_values(["person", "view", "tilt", "series"])
    X = images[t.index, ::2, ::2].reshape(len(t), -1)
    tensor = (X - X.mean(axis=0)).reshape(15, 13, 7, 2, -1)
    (core, matrices), _ = partial_tucker(tensor, list(ranks), modes=[0, 1, 2, 3])
    theirs = np.linalg.norm(tensor - multi_mode_product(core, dict(enumerate(matrices))))
    pca = MultilinearPCA(dict(zip(["person", "view", "tilt", "series"], ranks, strict=True)))
    pca.fit(X, t.person, t[["view", "tilt", "series"]])
    assert np.linalg.norm(pca.synthesize(t) - X) == pytest.approx(theirs, rel=1e-3)
