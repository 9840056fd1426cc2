import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skmultilinear import MultilinearProjectionCP, OpenSetClassifier, enroll, predict_factors
from skmultilinear.datasets import make_faces
from skmultilinear.preprocessing import ImageStandardizer
from tests.helpers import real


@pytest.fixture(scope="module")
def crowd():
    return make_faces(
        80, views=[-15, 0, 15], illuminations=[-30, 30], image_shape=(24, 20), random_state=0
    )


@pytest.mark.parametrize(
    "inner, n_splits",
    [(None, 5), (make_pipeline(ImageStandardizer(), MultilinearProjectionCP()), 20)],
)
def test_the_false_accept_rate_is_near_the_requested_one(crowd, inner, n_splits):
    # A few look-alikes decide the rate of any one gallery, so average over several.
    rates = []
    for turn in range(4):
        known = (crowd.target // 10 + turn) % 4 < 2
        model = OpenSetClassifier(inner, false_accept_rate=0.1, n_splits=n_splits)
        model.fit(crowd.images[known], crowd.target[known], crowd.factors[known])
        rates.append(np.mean(model.predict(crowd.images[~known]) != -1))
    assert 0.05 <= np.mean(rates) <= 0.2
    assert model.score(crowd.images[known], crowd.target[known]) > 0.85
    assert_array_equal(predict_factors(model, crowd.images).target, model.predict(crowd.images))


def test_text_labels_and_enrolment(crowd):
    names = np.array([f"p{person}" for person in crowd.target])
    model = OpenSetClassifier().fit(crowd.images[:90], names[:90], crowd.factors[:90])
    stranger, threshold = crowd.images[90:96], model.threshold_
    assert np.mean(model.predict(stranger) == "unknown") > 0.5
    with pytest.raises(ValueError, match="unknown_label"):
        model.enroll(stranger, ["unknown"] * 6)
    assert set(enroll(model, stranger, names[90:96]).predict(stranger)) == {"p15"}
    assert model.threshold_ > threshold


@pytest.mark.parametrize(
    "params",
    [{"false_accept_rate": 5}, {"unknown_label": 0}, {"n_splits": 1}, {"estimator": SVC()}],
)
def test_bad_parameters(faces, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        OpenSetClassifier(**params).fit(faces.images, faces.target)


def test_too_few_people_are_reported(faces):
    with pytest.warns(UserWarning, match="every probe will be accepted"):
        OpenSetClassifier().fit(faces.images[:45], faces.target[:45])


def test_the_false_accept_rate_on_the_turning_heads():
    images, t = real("heads_turning", "view % 30 == 0")
    rates = []
    for turn in range(3):
        known = t.person % 3 != turn
        model = OpenSetClassifier().fit(images[known], t.person[known], t.view[known])
        rates.append(np.mean(model.predict(images[~known]) != -1))
    assert 0.025 <= np.mean(rates) <= 0.1


def test_names_and_categories_survive(crowd):
    y = crowd.target[:90].map(str).astype("category")
    model = OpenSetClassifier(MultilinearProjectionCP({"person": 15}), false_accept_rate=0.3)
    found = model.fit(crowd.images[:90], y, crowd.factors[:90]).predict_factors(crowd.images).target
    assert list(found.cat.categories) == [*y.cat.categories, "unknown"]


def test_rejecting_the_training_samples_is_reported():
    X = np.tile(np.random.default_rng(0).normal(size=(4, 6)), (10, 1))  # everyone looks the same
    with pytest.warns(UserWarning, match="training samples are rejected"):
        OpenSetClassifier().fit(X, np.arange(40) // 4)


@pytest.mark.parametrize(
    "inner", [None, make_pipeline(ImageStandardizer(), MultilinearProjectionCP())]
)
def test_answers_follow_the_threshold_and_score_takes_any_unknown_label(inner, faces):
    known = faces.target < 5
    model = OpenSetClassifier(inner, false_accept_rate=0.5, unknown_label="stranger")
    model.fit(faces.images[known], faces.target[known], faces.factors[known])
    accepted, answers = (
        model.score_samples(faces.images) > model.threshold_,
        model.predict(faces.images),
    )
    assert 0 < accepted.mean() < 1
    assert list(answers == "stranger") == list(~accepted)
    assert list(answers[accepted]) == list(model.estimator_.predict(faces.images)[accepted])
    table = model.predict_factors(faces.images)
    assert list(table.pop("target")) == list(answers)
    assert table.equals(predict_factors(model.estimator_, faces.images).iloc[:, 1:])
    truth = faces.target.astype(object).where(known, "stranger")
    assert model.score(faces.images, truth) == np.mean(answers == truth)
