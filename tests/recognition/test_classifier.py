import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from skmultilinear import ImageRecognizer, MultilinearClassifier
from skmultilinear.datasets import make_faces
from skmultilinear.model_selection import LeaveOneViewOut
from tests.estimators import each
from tests.helpers import planted, real

RECOGNIZERS = [MultilinearClassifier(), ImageRecognizer()]


def test_with_y_alone():
    digits = load_digits()
    for X in (digits.data, digits.images):
        assert cross_val_score(MultilinearClassifier(), X, digits.target, cv=3).mean() > 0.95
    X, y = make_circles(300, noise=0.1, factor=0.4, random_state=0)
    assert cross_val_score(MultilinearClassifier(), X, y, cv=3).mean() > 0.95


def test_flat_images_with_a_shape_and_colour_images(faces):
    a = ImageRecognizer().fit(faces.images, faces.target, faces.factors)
    b = ImageRecognizer(image_shape=(24, 20)).fit(faces.data, faces.target, faces.factors)
    assert_array_equal(a.predict_proba(faces.images), b.predict_proba(faces.data))
    assert_array_equal(a.predict_factors(faces.images), np.c_[faces.target, faces.factors])
    tinted = faces.images[:15, :, :, None] * np.eye(3)[:, None, None, None]  # alike in grey
    tinted, y = tinted.reshape(-1, 24, 20, 3), np.arange(45) // 15
    assert ImageRecognizer().fit(tinted[::2], y[::2]).score(tinted[1::2], y[1::2]) == 1


def test_long_flat_samples_are_reduced():
    X, y, factors, _ = planted(n_features=700, noise=0.5)
    seen = factors.view != 2
    assert (
        MultilinearClassifier().fit(X[seen], y[seen], factors[seen]).score(X[~seen], y[~seen]) > 0.9
    )


@each(RECOGNIZERS)
def test_similarity_of_people_never_seen(estimator):
    faces = make_faces(20, views=[-15, 0, 15], illuminations=[-30, 0, 30], random_state=0)
    estimator.fit(faces.images[:108], faces.target[:108], faces.factors[:108])
    a, b = np.triu_indices(72, 1) + np.array(108)
    X, same = faces.images, a // 9 == b // 9
    plain = -np.linalg.norm(faces.data[a] - faces.data[b], axis=1)
    assert roc_auc_score(same, estimator.similarity(X[a], X[b])) > roc_auc_score(same, plain) + 0.1
    assert_allclose(estimator.similarity(X[:3], X[:3]), 1)
    with pytest.raises(ValueError, match="pair up"):
        estimator.similarity(X[:3], X[:2])


def test_enrolment_with_y_alone():
    X, y = load_digits(return_X_y=True)
    model = MultilinearClassifier().fit(X[y > 0], y[y > 0]).enroll(X[y == 0][:3], [0] * 3)
    assert model.score(X[y == 0], y[y == 0]) > 0.8


def test_vowels_of_unseen_speakers():
    X, t = real("vowel")
    train, test = t[~t.is_test], t[t.is_test]
    ours = MultilinearClassifier().fit(X[train.index], train.vowel, train[["speaker", "frame"]])
    peers = [
        m.fit(X[train.index], train.vowel)
        for m in (LinearDiscriminantAnalysis(), KNeighborsClassifier(1))
    ]
    scores = [model.score(X[test.index], test.vowel) for model in (ours, *peers)]
    assert scores[0] == max(scores)


def test_enrolling_from_one_frontal_image_on_yale_b():
    images, t = real("yale_b")
    known, frontal = t.person <= 26, (t.azimuth == 0) & (t.elevation == 0)
    model = ImageRecognizer().fit(images[known], t.person[known], t.illumination[known])
    model.enroll(images[~known & frontal], t.person[~known & frontal])
    assert len(model.classes_) == 38
    assert model.score(images[~known & ~frontal], t.person[~known & ~frontal]) >= 0.9


def test_accuracy_and_calibration_on_unseen_views():
    images, t = real("pointing04", "tilt == 0")
    labels = {"groups": t.view, "params": {"factors": t[["view", "series"]]}}
    proba = cross_val_predict(
        MultilinearClassifier(),
        images,
        t.person,
        cv=LeaveOneViewOut(),
        method="predict_proba",
        **labels,
    )
    hits, confidence = proba.argmax(axis=1) + 1 == t.person, proba.max(axis=1)
    assert hits.mean() > 0.95
    assert np.abs(np.bincount((10 * confidence).astype(int), hits - confidence)).sum() < 0.1 * len(
        t
    )
