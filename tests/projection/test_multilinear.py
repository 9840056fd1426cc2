from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skmultilinear import (
    MultilinearICA,
    MultilinearPCA,
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)
from skmultilinear.projection._matching import best_signs
from tests.helpers import cosine, planted, real, standardize
from tests.oracles import algorithm_3_1

PROJECTIONS = [MultilinearProjectionCP, MultilinearProjectionMPCA]
UNCENTRED = MultilinearPCA(center=False)


@pytest.mark.parametrize("projection", PROJECTIONS)
@pytest.mark.parametrize("basis", [UNCENTRED, MultilinearICA(center=False)], ids=str)
@given(st.integers(2, 4), st.integers(0, 99))
def test_planted_coefficients_are_recovered(projection, basis, n_factors, seed):
    X, y, factors, _ = planted((6, 5, 4, 3)[:n_factors], (4, 3, 2, 2)[:n_factors], seed=seed)
    model = projection(basis=basis, alpha=0).set_output(transform="pandas").fit(X, y, factors)
    coefficients, labels = model.transform(X), factors.assign(target=y)
    for name, matrix in model.basis_.mode_matrices_.items():
        found = coefficients[matrix.columns].to_numpy()
        assert_allclose(cosine(found, matrix.loc[labels[name]].to_numpy()), 1)
    assert_array_equal(model.predict_factors(X), labels[model.factor_names_])
    assert_allclose(model.inverse_transform(coefficients), X, atol=1e-7)


def test_alpha_zero_is_algorithm_3_1_and_equation_20():
    X, y, factors, _ = planted(noise=1)
    probes = planted(noise=3)[0][::5]
    ranks = {"target": 4, "view": 3, "light": 2}
    model = MultilinearProjectionCP(ranks, alpha=0, max_iter=4, tol=0).fit(X, y, factors)
    basis, mean = model.basis_.basis_.reshape(24, -1), model.basis_.mean_
    modes = [U.to_numpy() for U in model.basis_.mode_matrices_.values()]
    ours = zip(model.transform(probes), model.predict_factors(probes).to_numpy(), strict=True)
    for probe, (coefficients, labels) in zip(probes, ours, strict=True):
        response = ((probe - mean) @ np.linalg.pinv(basis)).reshape(4, 3, 2)
        vectors = np.split(coefficients, [4, 7])
        for vector, expected in zip(vectors[1:], algorithm_3_1(response, 4)[1:], strict=True):
            assert_allclose(abs(cosine(vector, expected)), 1)
        y_target = reduce(np.kron, vectors[1:])
        assert_allclose(vectors[0], response.reshape(4, -1) @ y_target)
        assert list(labels) == [cosine(U, r).argmax() for U, r in zip(modes, vectors, strict=True)]


@given(st.integers(1, 5), st.integers(0, 99))
def test_signs_are_the_best_of_all_even_patterns(n_modes, seed):
    similarities = np.random.default_rng(seed).uniform(-1, 1, size=(n_modes, 1, 30))
    even = [s for s in product([1, -1], repeat=n_modes) if np.prod(s) > 0]
    best = max(even, key=lambda s: (similarities[:, 0].T * s).max(axis=0).prod())
    assert tuple(best_signs(list(similarities), list(range(n_modes)))[:, 0]) == best


@pytest.mark.parametrize("ranks", [(4, 3, 1), (1, 3, 2), (4, 1, 1)])
def test_rank_one_factors_are_labelled_by_the_residual(ranks):
    X, y, factors, _ = planted(ranks=ranks)
    model = MultilinearProjectionCP(basis=UNCENTRED, alpha=0).fit(X, y, factors)
    assert_array_equal(model.predict_factors(X), np.c_[y, factors])
    assert_array_equal(model.predict(X), y)


def test_the_default_on_yale_b_side_light():
    images, t = real("yale_b")
    images = standardize(images)
    angle = np.degrees(np.arccos(np.cos(np.radians(t.azimuth)) * np.cos(np.radians(t.elevation))))
    train, test = angle <= 25.5, (angle > 25.5) & (angle <= 78)
    model = MultilinearProjectionCP().fit(images[train], t.person[train], t.illumination[train])
    assert model.score(images[test], t.person[test]) >= 0.9


def test_table_1_on_the_lit_heads():
    images, t = real("heads_lit")
    images, seen = standardize(images), t.view.isin([-35, -20, -5, 5, 20, 35])
    cp, multiple_linear = (
        kind({"target": 74, "view": 3, "illumination": 1})
        .fit(images[seen], t.person[seen], t[seen])
        .score(images[~seen], t.person[~seen])
        for kind in (MultilinearProjectionCP, TensorFacesClassifier)
    )
    assert cp >= max(0.65, multiple_linear + 0.041)


def test_the_residual_is_the_part_outside_the_model():
    X, y, factors, _ = planted()
    model = MultilinearProjectionCP(basis=UNCENTRED, alpha=0).fit(X, y, factors)
    noise = np.random.default_rng(0).normal(size=X.shape)
    outside = noise - noise @ np.linalg.pinv(X) @ X
    assert_allclose(model.residual(X + outside), outside, atol=1e-7)
