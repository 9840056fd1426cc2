"""Floors on rendered faces, for near, far and uneven galleries. They need no data sets."""

import numpy as np
import pytest
from sklearn import clone

from skmultilinear import ImageRecognizer, MultilinearClassifier
from skmultilinear.datasets import make_faces
from tests.estimators import each

BOTH = [ImageRecognizer(), MultilinearClassifier()]


@pytest.fixture(scope="module")
def data():
    faces = make_faces(24, views=range(-45, 46, 15), illuminations=[-50, -15, 15], random_state=1)
    return faces.images, faces.target, faces.factors


def fit(estimator, data, rows, *, factors=True):
    X, y, table = data
    return clone(estimator).fit(X[rows], y[rows], table[rows] if factors else None)


def score(model, data, rows, spoil=np.asarray):
    return model.score(spoil(data[0][rows]), data[1][rows])


def covered(images):
    images[:, 12:26] = 0
    return images


@each(BOTH)
def test_near(estimator, data):
    seen = data[2].view % 30 != 0
    assert score(fit(estimator, data, seen), data, ~seen) >= 0.95


@each(BOTH)
def test_far(estimator, data):
    view, light = data[2].view.abs(), data[2].illumination
    model = fit(estimator, data, seen := (view <= 15) & (light > -50))
    assert score(model, data, (view == 30) & (light > -50)) >= 0.9
    assert score(model, data, (view <= 15) & (light == -50)) >= 0.9
    assert score(model, data, seen, covered) >= 0.9
    assert score(model, data, seen, lambda X: np.roll(X, (3, -3), axis=(1, 2))) >= 0.9


@each(BOTH)
@pytest.mark.parametrize("factors", [True, False])
def test_uneven_and_the_same_through_fit_and_enroll(estimator, data, factors):
    X, y, table = data
    seen, few = table.view.abs() <= 15, y >= 16
    single = few & (table.view == 0) & (table.illumination == 15)
    fitted = fit(estimator, data, (seen & ~few) | single, factors=factors)
    enrolled = fit(estimator, data, seen & ~few, factors=factors).enroll(X[single], y[single])
    scores = [score(model, data, few & seen & ~single) for model in (fitted, enrolled)]
    assert min(scores) >= 0.9
    assert abs(scores[0] - scores[1]) <= 0.1
    assert score(enrolled, data, ~few & (table.view.abs() == 30)) >= 0.9


@each(BOTH)
def test_wider_coverage_helps_one_person_and_leaves_the_others_alone(estimator, data):
    X, y, table = data
    seen = table.illumination > -50
    more, probes = ~seen & (y == 2), ~seen & (y != 2)
    model = fit(estimator, data, seen)
    before = score(model, data, probes)
    for widened in (model.enroll(X[more], y[more]), fit(estimator, data, seen | more)):
        assert score(widened, data, probes) >= before - 0.05
        assert score(widened, data, more) == 1
