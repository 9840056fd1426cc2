from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.stats import norm
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from skmultilinear import (
    ImageRecognizer,
    MultilinearClassifier,
    MultilinearProjectionCP,
    OpenSetClassifier,
    enroll,
    predict_factors,
)
from skmultilinear.datasets import load_images, make_faces
from skmultilinear.preprocessing import ImageStandardizer
from skmultilinear.recognition._rehearsal import Rehearsal, Strangers
from skmultilinear.recognition._threshold import threshold
from tests.helpers import real


@pytest.fixture(scope="module")
def crowd():
    return make_faces(
        80, views=[-15, 0, 15], illuminations=[-30, 30], image_shape=(24, 20), random_state=0
    )


@pytest.mark.parametrize(
    "inner, n_splits",
    [
        (MultilinearClassifier(), 5),
        (make_pipeline(ImageStandardizer(), MultilinearProjectionCP()), 20),
    ],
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
    assert model.score(crowd.images[known], crowd.target[known]) > 0.8
    assert_array_equal(predict_factors(model, crowd.images).target, model.predict(crowd.images))


def test_text_labels_and_enrolment(crowd):
    names = np.array([f"p{person}" for person in crowd.target])
    model = OpenSetClassifier().fit(crowd.images[:90], names[:90], crowd.factors[:90])
    stranger = crowd.images[90:96]
    assert np.mean(model.predict(stranger) == "unknown") > 0.5
    with pytest.raises(ValueError, match="unknown_label"):
        model.enroll(stranger, ["unknown"] * 6)
    assert set(enroll(model, stranger, names[90:96]).predict(stranger)) == {"p15"}
    assert model.predict(crowd.images[:1]).dtype.kind == "U"


@pytest.mark.parametrize(
    "params",
    [
        {"false_accept_rate": 5},
        {"unknown_label": 0},
        {"n_splits": 1},
        {"estimator": SVC()},
        {"estimator": FrozenEstimator(MultilinearProjectionCP())},
        {"estimator": make_pipeline(FrozenEstimator(MultilinearProjectionCP()))},
    ],
)
def test_bad_parameters(faces, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        OpenSetClassifier(**params).fit(faces.images, faces.target)


def test_a_gallery_too_small_to_tell_rejects_until_it_has_grown(crowd):
    X, y = crowd.images, crowd.target
    with pytest.warns(UserWarning, match="100% of the known people's own samples are rejected"):
        model = OpenSetClassifier().fit(X[:12], y[:12], crowd.factors[:12])
    assert set(model.predict(X)) == {-1}
    for rows in slice(12, 60), slice(60, 180):
        model.enroll(X[rows], y[rows])
    assert model.score(X[:180], y[:180]) > 0.95
    assert np.mean(model.predict(X[180:]) != -1) < 0.1


@pytest.mark.parametrize("n_people", [3, 5, 30])
def test_the_threshold_holds_on_average_when_people_differ(n_people):
    """The oracle is a Gaussian with a person effect, whose share above a threshold is known."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(300):
        scores = 0.8 * rng.normal(size=(n_people, 1)) + 0.6 * rng.normal(size=(n_people, 20))
        rehearsals = [
            Rehearsal(None, [0], Strangers(None, np.zeros(20, int), own)) for own in scores
        ]
        rates.append(norm.sf(threshold(rehearsals, 10**6, 0.05)))
    assert 0.05 * (1 - 2.5 / n_people) < np.mean(rates) < 0.06  # with few, it errs low


def test_a_subclass_cannot_disagree_with_itself(faces):
    class Contrary(MultilinearProjectionCP):
        def score_samples(self, X):
            return 100 + super().score_samples(X)

        def predict(self, X):
            return self.classes_[np.zeros(len(X), int)]

    model = OpenSetClassifier(Contrary(), false_accept_rate=0.5)
    model.fit(faces.images[:75], faces.target[:75], faces.factors[:75])
    accepted = model.score_samples(faces.images) > model.threshold_
    assert 0 < accepted.mean() < 1
    assert_array_equal(model.predict(faces.images), np.where(accepted, 0, -1))


def test_file_names_and_aliased_factors(faces, tmp_path, routing):
    files = [str(tmp_path / f"{row}.png") for row in range(90)]
    for file, image in zip(files, faces.images, strict=True):
        Image.fromarray(np.uint8(255 * image)).save(file)
    with config_context(enable_metadata_routing=True):
        last = MultilinearProjectionCP().set_fit_request(factors="shots")
    model = OpenSetClassifier(
        make_pipeline(FunctionTransformer(load_images), last), false_accept_rate=0.5
    )
    for name in "factors", "shots" if routing else "multilinearprojectioncp__factors":
        model.fit(files[:75], faces.target[:75], **{name: faces.factors[:75]})
        assert model.factor_names_ == ["target", "view", "illumination"]
    for file in files[:75]:  # what it needs of them, it has kept
        Path(file).unlink()
    assert 5 in model.enroll(files[75:], [5] * 15).predict(files[75:])


def test_other_fit_parameters_go_along_with_the_factors(faces, routing):
    X, y, weights = faces.data, faces.target, np.arange(90) % 2
    with config_context(enable_metadata_routing=True):
        first = StandardScaler().set_fit_request(sample_weight=True)
        aliased = MultilinearProjectionCP().set_fit_request(factors="shots")
    model = OpenSetClassifier(
        make_pipeline(first, MultilinearProjectionCP()), false_accept_rate=0.5
    )
    model.fit(
        X, y, faces.factors, **{"standardscaler__" * (not routing) + "sample_weight": weights}
    )
    assert (model.estimator_[0].n_samples_seen_, len(model.factor_names_)) == (45, 3)
    with pytest.raises((TypeError, ValueError), match="misspelt"):
        model.fit(X, y, faces.factors, misspelt=weights)
    model.set_params(estimator=aliased).fit(
        X, y, **{"shots" if routing else "factors": faces.factors}
    )
    assert len(model.factor_names_) == 3


@pytest.mark.filterwarnings("ignore:.*own samples are rejected")
def test_the_default_and_the_methods_that_it_passes_on(faces):
    X, model = faces.images, OpenSetClassifier(n_splits=2)
    for name in [
        "predict",
        "predict_factors",
        "predict_proba",
        "decision_function",
        "score_samples",
    ]:
        with pytest.raises(NotFittedError):
            getattr(model, name)(X)
    with pytest.raises(NotFittedError):
        model.enroll(X, faces.target)
    assert type(model.fit(faces.data, faces.target).estimator_) is MultilinearClassifier
    assert type(model.fit(X, faces.target).estimator_) is ImageRecognizer
    assert_array_equal(model.predict_proba(X), model.estimator_.predict_proba(X))
    assert_array_equal(model.decision_function(X), model.estimator_.decision_function(X))
    assert not hasattr(OpenSetClassifier(MultilinearProjectionCP()), "predict_proba")
    model.set_params(estimator=MultilinearClassifier(priors=[1] * 6)).fit(faces.data, faces.target)


def test_half_enrolled_on_real_faces_and_objects_are_no_people():
    images, t = real("umist")
    objects = [Image.fromarray(own).resize(images.shape[:0:-1]) for own in real("coil20")[0][::9]]
    images, seen, rates = images.astype(np.float32), t.frame % 2 == 0, []
    for seed in range(4):
        y = np.random.default_rng(seed).permutation(20)[t.person.factorize()[0]]
        old, new, probes = seen & (y < 5), seen & (y >= 5) & (y < 10), ~seen & (y < 10)
        model = OpenSetClassifier().fit(images[old], y[old], t.frame[old])
        assert model.enroll(images[new], y[new]).score(images[probes], y[probes]) >= 0.95
        rates.append(
            [np.mean(model.predict(X) != -1) for X in (images[y >= 10], np.array(objects))]
        )
    strangers, things = np.mean(rates, axis=0)
    assert 0.01 <= strangers <= 0.11  # with ten strangers a gallery, chance moves it by 3 points
    assert things < 0.02


def test_the_false_accept_rate_on_the_turning_heads():
    images, t = real("heads_turning", "view % 30 == 0")
    images, rates = images.astype(np.float32), []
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
    with pytest.warns(UserWarning, match="own samples are rejected"):
        OpenSetClassifier().fit(X, np.arange(40) // 4)


@pytest.mark.parametrize(
    "inner", [None, make_pipeline(ImageStandardizer(), MultilinearProjectionCP())]
)
def test_answers_follow_the_threshold_and_score_takes_any_unknown_label(inner, faces):
    known = faces.target < 5
    model = OpenSetClassifier(inner, false_accept_rate=0.5, unknown_label="stranger")
    model.fit(faces.images[known], faces.target[known], faces.factors[known])
    accepted = model.score_samples(faces.images) > model.threshold_
    answers = model.predict(faces.images)
    assert 0 < accepted.mean() < 1
    assert list(answers == "stranger") == list(~accepted)
    assert list(answers[accepted]) == list(model.estimator_.predict(faces.images)[accepted])
    table = model.predict_factors(faces.images)
    assert list(table.pop("target")) == list(answers)
    assert table.equals(predict_factors(model.estimator_, faces.images).iloc[:, 1:])
    truth = faces.target.astype(object).where(known, "stranger")
    assert model.score(faces.images, truth) == np.mean(answers == truth)
