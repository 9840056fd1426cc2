"""`factors=` at prediction, for every recogniser."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skmultilinear as ml
from tests.estimators import ESTIMATORS, TRUNCATED, each
from tests.helpers import assert_close, cosine, planted, subjects

RECOGNIZERS = [own for own in ESTIMATORS + TRUNCATED if hasattr(own, "predict")]
SCORING = "decision_function", "score_samples", "predict_proba"


def blurred(faces):
    return (2 * faces.images + faces.images[::-1]) / 3


@each(RECOGNIZERS)
def test_known_levels_are_held_and_others_count_as_unknown(estimator, faces):
    estimator.fit(faces.images, faces.target, faces.factors)
    probes, wrong = blurred(faces), faces.factors.sample(frac=1, random_state=0, ignore_index=True)
    gaps = wrong.astype(object).where(np.arange(180).reshape(90, 2) % 5 > 1, None)
    gaps.loc[gaps.view.isna() & (gaps.index % 2 == 0), "illumination"] = None
    found, free = estimator.predict_factors(probes, gaps), estimator.predict_factors(probes)
    assert_array_equal(found.dtypes, free.dtypes)
    assert np.all((found.iloc[:, 1:] == wrong) | gaps.isna())
    assert_array_equal(found.target, estimator.predict(probes, gaps))
    unseen = pd.DataFrame({"view": np.nan, "illumination": [77] * 90})
    for method in (getattr(estimator, name) for name in SCORING if hasattr(estimator, name)):
        assert_array_equal(method(probes, unseen), method(probes))
        scores = method(probes, gaps)
        assert np.isfinite(scores).all()
        assert_close(
            np.concatenate([method(probes[[i]], gaps[i : i + 1]) for i in range(9)]), scores[:9]
        )
        with config_context(working_memory=0.05):
            assert_close(method(probes, gaps), scores)
    with pytest.raises(ValueError, match="'veiw' is not a factor"):
        estimator.predict(probes, wrong.rename(columns={"view": "veiw"}))
    with pytest.raises(ValueError, match="inconsistent"):
        estimator.predict(probes, wrong[1:])


@each(RECOGNIZERS)
def test_the_targets_own_column_is_ignored(estimator, faces):
    estimator.fit(faces.images, faces.target, faces.factors)
    table = faces.factors.assign(person=0, target=0)
    assert_array_equal(*(estimator.predict(blurred(faces), own) for own in (table, faces.factors)))


@each([own for own in ESTIMATORS if hasattr(own, "predict")][:-1])
def test_the_condition_tells_apart_what_nothing_else_can(estimator):
    # Under the second view, each target looks as the next one does under the first.
    rng, (y, view, _) = np.random.default_rng(0), np.indices((4, 3, 10)).reshape(3, -1)
    X = rng.normal(size=(6, 40))[y + view] + 0.02 * rng.normal(size=(120, 40))
    views = pd.Series(view, name="view")
    if "alpha" in estimator.get_params():
        estimator.set_params(alpha=1e-3)
    estimator.fit(X[::2], y[::2], views[::2])
    assert estimator.score(X[1::2], y[1::2]) < 0.8
    assert estimator.score(X[1::2], y[1::2], factors=views[1::2]) == 1


def test_a_projection_contracts_its_response_with_the_known_signatures():
    X, y, factors, _ = planted()
    model = ml.MultilinearProjectionCP(alpha=0).fit(X, y, factors)
    probes = X + np.random.default_rng(0).normal(size=X.shape)
    people, views, lights = (own.to_numpy() for own in model.basis_.mode_matrices_.values())
    basis = model.basis_.basis_.reshape(-1, 80)
    responses = ((probes - model.basis_.mean_) @ np.linalg.pinv(basis, rtol=1e-9)).reshape(
        120, people.shape[1], views.shape[1], -1
    )
    vectors = np.einsum("npvl,nv,nl->np", responses, views[factors.view], lights[factors.light])
    expected = cosine(vectors[:, None], people)
    assert_allclose(model.decision_function(probes, factors), expected, atol=1e-6)


def test_the_view_manifold_compares_with_the_images_under_the_known_levels(faces):
    model = ml.NonlinearTensorFaceClassifier().fit(faces.images, faces.target, faces.factors)
    known = {"view": 7.5, "illumination": 30}
    images, probes = model.synthesize({"target": range(6), **known}), blurred(faces)
    errors = np.sum((probes[:, None] - images) ** 2, axis=(2, 3))
    variance = np.sum((faces.images - model.mean_) ** 2) / 90
    scores = model.decision_function(probes, pd.DataFrame([known] * 90))
    assert_close(scores, -errors / (2 * model.sigma_**2 * variance), 1e-5)


def test_a_factor_that_explains_nothing_changes_little():
    X, y, factors = subjects()
    factors["coin"] = np.arange(len(y)) // 2 % 2
    model = ml.MultilinearClassifier().fit(X[::2], y[::2], factors[::2])
    told, untold = (model.predict_proba(X[1::2], own) for own in (factors[["coin"]][1::2], None))
    assert_allclose(told, untold, atol=0.02)


@each(
    [
        ml.TensorFacesClassifier(),
        ml.OpenSetClassifier(ml.TensorFacesClassifier(), false_accept_rate=0.9),
    ]
)
@pytest.mark.filterwarnings("ignore:.*own samples are rejected")
def test_routing_hands_over_the_test_folds_factors_only_on_request(estimator, faces):
    X, y, factors = faces.images, faces.target, faces.factors
    train = np.arange(90) % 7 > 1
    X = np.where(train[:, None, None], X, blurred(faces))
    cv = [tuple(map(np.flatnonzero, (train, ~train)))]
    wrong = factors.where(pd.Series(train), -factors, axis=0)
    model = clone(estimator).fit(X[train], y[train], factors[train])
    expected = [model.score(X[~train], y[~train], factors=own) for own in (None, wrong[~train])]
    assert expected[0] != expected[1]
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FunctionTransformer(), estimator)
        assert cross_val_score(pipeline, X, y, cv=cv, params={"factors": wrong}) == expected[0]
        estimator.set_score_request(factors=True)
        assert cross_val_score(pipeline, X, y, cv=cv, params={"factors": wrong}) == expected[1]
