"""Forgetting people: against fits that never saw them, and against the model before they came."""

from copy import deepcopy

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import skmultilinear as ml
from skmultilinear.datasets import make_faces
from tests.estimators import ESTIMATORS, TRUNCATED, each
from tests.helpers import arrays_in, assert_close, subjects

ENROLLING = [own for own in [*ESTIMATORS, *TRUNCATED] if hasattr(own, "enroll")]
OURS = [own for own in ENROLLING if hasattr(own, "adapt")]
GUARD = ml.OpenSetClassifier(ml.MultilinearClassifier(), false_accept_rate=0.3, n_splits=2)
WIDE = make_faces(7, illuminations=[-10, 10], image_shape=(24, 20), random_state=0)


@pytest.fixture(scope="module")
def narrow():
    return fit_on(
        ml.MultilinearClassifier(), WIDE, (WIDE.target < 4) & (WIDE.factors.view.abs() < 20)
    )


def fit_on(estimator, faces, rows):
    return estimator.fit(faces.images[rows], faces.target[rows], factors=faces.factors[rows])


def assert_same(model, other, X):
    assert_array_equal(model.classes_, other.classes_, strict=True)
    assert_close(model.decision_function(X), other.decision_function(X), 1e-9)
    assert_close(model.score_samples(X), other.score_samples(X), 1e-9)
    assert_frame_equal(model.predict_factors(X), other.predict_factors(X))


@each([*ENROLLING, GUARD])
@pytest.mark.filterwarnings("ignore:n_components was lowered")
def test_forgetting_a_newcomer_undoes_the_enrolment(estimator, faces):
    X, y = faces.images, faces.target
    fit_on(estimator, faces, (y != 2) & (y != 4)).enroll(X[y == 4][::2], [4] * 8)
    before = deepcopy(estimator)
    assert estimator.enroll(X[y == 2], y[y == 2]).forget([2]) is estimator
    assert_same(estimator, before, X)
    assert getattr(estimator, "threshold_", 0) == pytest.approx(getattr(before, "threshold_", 0))


@each([*ENROLLING, GUARD])
def test_the_others_are_still_named_and_a_trained_person_can_come_back(estimator, faces):
    X, y = faces.images, faces.target
    fit_on(estimator, faces, y != 4).enroll(X[y == 4], y[y == 4], faces.factors[y == 4])
    before = estimator.score(X[y != 1], y[y != 1])
    estimator.forget(1)
    assert estimator.classes_.tolist() == [0, 2, 3, 4, 5]
    assert 1 not in estimator.predict(X)
    assert estimator.score(X[y != 1], y[y != 1]) >= before - 0.1
    assert getattr(estimator, "estimator_", estimator).levels_["target"].tolist() == [0, 2, 3, 5]
    assert 1 in estimator.enroll(X[y == 1], y[y == 1]).classes_


@each([ml.MultilinearProjectionCP(), ml.TensorFacesClassifier()])
def test_at_full_rank_a_basis_is_as_if_it_had_never_seen_the_person(estimator, faces):
    X, y = faces.images, faces.target
    never = fit_on(clone(estimator), faces, ~np.isin(y, [1, 4])).enroll(X[y == 4], y[y == 4])
    fit_on(estimator, faces, y != 4).enroll(X[y == 4], y[y == 4]).forget([1])
    assert_close(estimator.decision_function(X), never.decision_function(X))
    assert_close(estimator.basis_.mean_, never.basis_.mean_)
    assert estimator.n_components_ == never.n_components_
    assert estimator.get_params()["n_components"] is estimator.basis_.n_components is None


def test_the_manifold_keeps_the_others_images_about_their_own_mean(faces):
    model, rest = ml.NonlinearTensorFaceClassifier(), faces.target != 1
    fit_on(model, faces, faces.target >= 0).forget([1])
    table = faces.factors.assign(target=faces.target)
    assert_close(model.synthesize(table[rest]), faces.images[rest], 1e-5)
    assert_close(model.mean_, faces.images[rest].mean(axis=0), 1e-5)
    assert model.identities_.shape == (5, 5) and len(model.core_) == 5
    assert list(model.get_feature_names_out())[-2:] == ["target4", "view"]
    with pytest.raises(ValueError, match="not a known level"):
        model.synthesize(table)


@each([*OURS, GUARD])
@pytest.mark.parametrize("person", [0, 4], ids=["trained", "enrolled"])
def test_no_row_of_the_model_is_a_sample_of_the_person(estimator, faces, person):
    X, y = faces.images, faces.target
    fit_on(estimator, faces, y < 4).enroll(X[[60, 75, 76, 77]], [4, 5, 5, 5])
    model = getattr(estimator, "estimator_", estimator)._model
    own = X[y == 0] if person == 0 else X[[60]]
    traces = [own.reshape(len(own), -1)]
    for name, features in model.extract(traces[0]).items():
        traces.append(features)
        for scorer in model.matchers[name].scorers.values():
            if hasattr(scorer, "embedding"):
                traces.append(scorer.embedding(features))

    def n_found():
        return sum(holds(array, trace) for array in arrays_in(estimator) for trace in traces)

    assert n_found()
    estimator.forget([person])
    assert not n_found()


def holds(array, rows):
    """Whether some row of an array starts with one of these."""
    size = rows.shape[1]
    if array.dtype.kind != "f" or array.ndim < 2 or not array.size:
        return False
    flat = array.reshape(-1, array.shape[-1] if array.shape[-1] >= size else array[0].size)
    if flat.shape[1] < size:
        return False
    return (np.abs(flat[:, None, :size] - rows).max(axis=2) < 2e-3 * np.abs(rows).max()).any()


@settings(max_examples=8)
@given(st.permutations([4, 5, 6]), st.permutations([4, 5, 6]))
def test_newcomers_who_added_conditions_can_go_in_any_order(narrow, coming, going):
    X, y, model = WIDE.images, WIDE.target, deepcopy(narrow)
    for person in coming:
        model.enroll(X[y == person], y[y == person])
    assert len(model._model.conditions.means) > len(narrow._model.conditions.means)
    for person in going:
        model.forget(person)
    assert_same(model, narrow, X[::3])


def test_a_gallery_outlives_all_its_trained_people(narrow):
    X, y, model = WIDE.images, WIDE.target, deepcopy(narrow)
    rows = (y >= 4) & (WIDE.factors.illumination < 0)
    model.enroll(X[rows], y[rows]).forget([0, 1, 2, 3])
    assert model.score(X[y >= 4], y[y >= 4]) == 1
    # No sample is left that has a view or a light.
    assert model.forget([4, 5]).predict_factors(X[:1]).values.tolist() == [[6, None, None]]
    assert model.enroll(X[y == 0], y[y == 0]).score(X[y == 0], y[y == 0]) == 1


def test_a_condition_that_one_person_alone_was_in_goes_with_them():
    X, y, factors = WIDE.images, WIDE.target, WIDE.factors
    model = fit_on(ml.ImageRecognizer(), WIDE, (y == 2) | (factors.view < 60))
    n_conditions = len(model._model.conditions.means)
    assert len(model.forget([2])._model.conditions.means) == n_conditions - 2
    model.enroll(X[y == 2], y[y == 2], factors[y == 2])
    assert model.score(X[factors.view < 60], y[factors.view < 60]) == 1


@pytest.fixture
def adapted():
    """Eight classes, of which the last is unknown; adapted to two subjects, in two calls."""
    X, y, factors = subjects()
    rows = (factors.subject < 8) & (y < 7)
    model = ml.MultilinearClassifier().fit(X[rows], y[rows], factors[rows])
    labelled, unlabelled = (factors.subject == 8) & (y < 2), factors.subject == 9
    model.adapt(X[labelled], y[labelled], factors[labelled])
    return model.adapt(X[unlabelled], factors=factors[unlabelled]), X, y, factors


def test_adapted_conditions_come_back_as_they_were(adapted):
    model, X, y, factors = adapted
    before = deepcopy(model)
    assert_same(model.enroll(X[y == 7], y[y == 7], factors[y == 7]).forget([7]), before, X)


def test_a_persons_samples_leave_the_adapted_conditions(adapted):
    model, X, y, factors = adapted
    own = model._model.extract(X[(y < 2) & (factors.subject >= 8)])["features"]
    assert any(holds(array, own) for array in arrays_in(model))
    assert not any(holds(array, own) for array in arrays_in(model.forget([0, 1])))
    assert len(model._model.adaptation.levels) == 1
    rows = (y >= 2) & (y < 7) & (factors.subject >= 8)
    trained, new = (y >= 2) & (y < 7) & (factors.subject < 8), (y >= 2) & (factors.subject == 9)
    never = (
        clone(model).fit(X[trained], y[trained], factors[trained]).adapt(X[new], None, factors[new])
    )
    scores = [own.score(X[rows], y[rows], factors=factors[rows]) for own in (model, never)]
    assert scores[0] == pytest.approx(scores[1], abs=0.04)
    assert set(model.forget([2, 3, 4, 5]).predict(X, factors)) == {6}


def test_a_guard_follows_a_shrinking_gallery():
    X, y, factors = subjects(n_classes=12)
    guard = ml.OpenSetClassifier(false_accept_rate=0.3, n_splits=2).fit(X, y, factors)
    thresholds = [guard.threshold_, guard.forget([0, 1]).threshold_]
    assert np.isfinite(thresholds).all() and thresholds[0] != thresholds[1]
    # All who stay were absent from one copy, so none can stand in for a stranger.
    assert guard.forget([2, 4, 6, 8, 10]).threshold_ == thresholds[1]
    assert np.isfinite(guard.enroll(X[y < 3], y[y < 3]).threshold_)
    with pytest.warns(UserWarning, match="everyone is rejected"):
        guard.forget(guard.classes_[2:])
    assert set(guard.predict(X)) == {-1}


@each([ml.MultilinearProjectionCP(), ml.NonlinearTensorFaceClassifier(), OURS[0], GUARD])
def test_a_mistake_changes_nothing(estimator, faces):
    with pytest.raises(NotFittedError):
        estimator.forget([0])
    before = joblib.hash(fit_on(estimator, faces, faces.target >= 0))
    for labels, message in [([0, 9], "9 is not a known"), (["0"], "type"), (range(6), "everyone")]:
        with pytest.raises(ValueError, match=message):
            estimator.forget(labels)
    assert joblib.hash(estimator.forget([])) == before


@each([ml.TensorFacesClassifier(), ml.NonlinearTensorFaceClassifier()])
def test_the_papers_models_need_one_trained_person(estimator, faces):
    X, y = faces.images, faces.target
    fit_on(estimator, faces, y < 5).enroll(X[y == 5], y[y == 5])
    with pytest.raises(ValueError, match="every trained person"):
        estimator.forget(range(5))
    assert set(estimator.forget(range(4)).predict(X)) <= {4, 5}


@pytest.mark.parametrize("form", [list, set, np.array, pd.Series, pd.Categorical, tuple, "".join])
def test_labels_come_in_any_form(form, faces):
    y = pd.Categorical([f"name {i}" for i in faces.target])
    model = ml.TensorFacesClassifier().fit(faces.images, y, faces.factors).forget(form(["name 3"]))
    assert "name 3" not in model.predict_factors(faces.images).target.cat.categories
    assert len(model.classes_) == 5


def test_forget_reaches_through_a_search_and_a_pipeline(faces):
    pipeline = make_pipeline(StandardScaler(), ml.TensorFacesClassifier())
    search = GridSearchCV(pipeline, {}, cv=2).fit(faces.data, faces.target)
    assert ml.forget(search, [3]).classes_.tolist() == [0, 1, 2, 4, 5]
    pipeline = make_pipeline(ml.MultilinearProjectionCP(), SVC()).fit(faces.data, faces.target)
    with pytest.raises(ValueError, match="SVC, which cannot forget"):
        ml.forget(pipeline, [3])
