import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skmultilinear import MultilinearPCA, MultilinearProjectionCP, TensorFacesClassifier, enroll
from tests.estimators import ESTIMATORS, each
from tests.helpers import cosine, planted, real, standardize

ENROLLING = [e for e in ESTIMATORS if hasattr(e, "enroll")]


def fit_without(estimator, faces, person, y=None):
    known, y = faces.target != person, faces.target if y is None else y
    return estimator.fit(faces.images[known], y[known], faces.factors[known])


@each(ENROLLING)
def test_a_new_person_joins_the_sorted_classes(estimator, faces):
    fit_without(estimator, faces, 2)
    new, transform = faces.images[faces.target == 2], getattr(estimator, "transform", np.asarray)
    before, strangeness = transform(faces.images), estimator.score_samples(new).mean()
    assert strangeness < estimator.score_samples(faces.images[faces.target != 2]).mean()
    assert estimator.enroll(new[::2], [2] * 8) is estimator
    assert list(estimator.classes_) == [0, 1, 2, 3, 4, 5]
    assert_array_equal(transform(faces.images), before)
    assert estimator.score_samples(new).mean() > strangeness
    copy = pickle.loads(pickle.dumps(estimator))
    assert_array_equal(copy.predict_factors(new).target, estimator.predict(new))
    assert estimator.score(new, [2] * 15) > 0.5
    assert 2 not in fit_without(estimator, faces, 2).classes_


@each(ENROLLING)
def test_one_call_or_several_give_one_gallery(estimator, faces):
    rows = [31, 3, 40, 35]
    X, y, factors = faces.images[rows], faces.target[rows], faces.factors.iloc[rows]
    together = fit_without(clone(estimator), faces, 2).enroll(X, y, factors)
    fit_without(estimator, faces, 2)
    for i in reversed(range(4)):
        estimator.enroll(X[[i]], y.iloc[[i]], factors.iloc[[i]])
    assert_allclose(*(m.decision_function(faces.images) for m in (estimator, together)), atol=1e-7)


@each(ENROLLING)
def test_a_bad_enrolment_changes_nothing(estimator, faces):
    expected = fit_without(estimator, faces, 2).decision_function(faces.images)
    X = faces.images[30:32]
    for message, arguments in [
        ("NaN", (X * np.nan, [2, 2])),
        ("shape", (X[:, 1:], [2, 2])),
        ("type of the known", (X, ["new", "new"])),
        ("missing labels", (X, [2, None])),
        ("1 labels for 2", (X, [2])),
        ("not a factor", (X, [2, 2], pd.DataFrame({"pose": [0, 0]}))),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.enroll(*arguments)
        assert_array_equal(estimator.decision_function(faces.images), expected)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_longer_name_is_kept_whole(faces, dtype):
    model = fit_without(MultilinearProjectionCP(), faces, 2, faces.target.map(str).astype(dtype))
    model.enroll(faces.images[30:45], ["newcomer"] * 15)
    assert model.classes_[-1] == "newcomer"
    assert model.predict_factors(faces.images[30:45]).target.mode().item() == "newcomer"


@pytest.mark.parametrize("kind", [MultilinearProjectionCP, TensorFacesClassifier])
def test_a_planted_stranger_is_synthesised_under_every_condition(kind):
    X, y, factors, _ = planted()
    model = kind(basis=MultilinearPCA(center=False), alpha=0).fit(X[:100], y[:100], factors[:100])
    model.enroll(X[[101, 112]], [5, 5])
    assert_allclose(model.synthesize(factors.assign(person=y)), X, atol=1e-6)


def test_several_images_follow_the_joint_rule():
    X, y, factors, _ = planted(shape=(6, 5), ranks=(4, 3), noise=0.3)
    model = MultilinearProjectionCP({"target": 4, "view": 3}, alpha=0, tol=1e-20)
    model.fit(X[:25], y[:25], factors[:25]).enroll(X[25:28], [5] * 3, factors[25:28])
    signature = model._model.signatures[-1]
    responses = model.basis_.transform(X[25:28]).reshape(3, 4, 3)
    ys = signature @ responses
    lengths = np.linalg.norm(model.basis_.mode_matrices_["view"][:3], axis=1)
    y_all = (ys * (lengths / np.linalg.norm(ys, axis=1))[:, None]).ravel()
    assert_allclose(abs(cosine(signature, np.hstack(responses) @ y_all)), 1)
    assert_allclose(abs(signature), abs(np.hstack(responses) @ y_all / (y_all @ y_all)), rtol=1e-6)


def test_enroll_reaches_through_a_search_and_a_pipeline(faces):
    X = faces.data[:75]
    y = faces.target[:75]
    params = {"multilinearprojectioncp__factors": faces.factors[:75]}
    pipeline = make_pipeline(StandardScaler(), MultilinearProjectionCP())
    search = enroll(GridSearchCV(pipeline, {}, cv=2).fit(X, y, **params), faces.data[75:], [5] * 15)
    pipeline.fit(X, y, **params)[1].enroll(pipeline[0].transform(faces.data[75:]), [5] * 15)
    assert_array_equal(search.decision_function(faces.data), pipeline.decision_function(faces.data))
    with pytest.raises(ValueError, match="come from SVC"):
        enroll(make_pipeline(MultilinearProjectionCP(), SVC()).fit(X, y), X, y)


@pytest.mark.parametrize(
    "name, training, ranks",
    [
        ("yale_b", "person <= 26", None),
        ("heads_lit", "person < 55 & abs(view) in [5, 20, 35]", {"view": 3, "illumination": 1}),
    ],
)
def test_three_images_beat_one_and_the_trained_people_keep_their_own(name, training, ranks):
    images, t = real(name)
    images, train = standardize(images), t.query(training)
    others = t[t.person > train.person.max()].sample(frac=1, random_state=0)
    model = MultilinearProjectionCP(ranks)
    model.fit(images[train.index], train.person, train.filter(["view", "illumination"]))
    known = t[t.person <= train.person.max()][::9]
    before, scores = model.score(images[known.index], known.person), []
    turn = others.groupby("person").cumcount()
    for batch in (others[turn < 1], others[turn.isin([1, 2])]):
        model.enroll(images[batch.index], batch.person)
        scores.append(model.score(images[others.index[turn > 2]], others.person[turn > 2]))
    assert scores[1] > scores[0]
    assert model.score(images[known.index], known.person) > before - 0.08
