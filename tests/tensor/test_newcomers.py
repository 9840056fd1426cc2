"""A newcomer's synthesised images, against the plain alternatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skmultilinear as ml
from skmultilinear._tensor._newcomers import RIDGE, _mixtures
from skmultilinear.datasets import make_faces
from tests.estimators import ESTIMATORS, each
from tests.helpers import real

SYNTHESISING = [e for e in ESTIMATORS if hasattr(e, "enroll") and hasattr(e, "synthesize")]


def errors(estimator, images, person, levels, enrolled, n_trained):
    """RMS errors of ours, the average face, the enrolled image and the ratio image."""
    order = np.lexsort([levels, person])
    cube = images[order].reshape(person.nunique(), levels.nunique(), -1).astype(float)
    names, old = np.unique(levels), order[: n_trained * levels.nunique()]
    newcomers, at = np.unique(person)[n_trained:], names == enrolled
    average, given, truth = cube[:n_trained].mean(axis=0), cube[n_trained:, at], cube[n_trained:]
    estimator.fit(cube[:n_trained].reshape(len(old), -1), person[old], levels[old].rename("view"))
    estimator.enroll(given[:, 0], newcomers)
    ours = np.array([estimator.synthesize({"target": p, "view": names}) for p in newcomers])
    guesses = ours, average, given, average * given / (average[at] + 1e-3 * average.mean())
    return [np.sqrt(np.mean((guess - truth)[:, ~at] ** 2)) for guess in guesses]


@each(SYNTHESISING)
@pytest.mark.parametrize("factor", ["view", "illumination"])
def test_rendered_newcomers_beat_the_plain_alternatives(estimator, factor):
    design = {"views": [0], "illuminations": [0], f"{factor}s": [-40, -20, 0, 20, 40]}
    faces = make_faces(20, **design, image_shape=(24, 20), random_state=0)
    ours, *others = errors(estimator, faces.images, faces.target, faces.factors[factor], 0, 15)
    assert ours < min(others)


@each([ml.MultilinearProjectionCP(), ml.NonlinearTensorFaceClassifier()])
@pytest.mark.parametrize(
    ("name", "query", "factor", "enrolled", "n_trained"),
    [
        ("yale_b", "azimuth in [-70, -50, 0, 25, 50] & elevation == 0", "azimuth", 0, 30),
        ("umist", None, "frame", 9, 15),
        ("pointing04", "tilt == 0 & series == 1", "view", 0, 11),
    ],
)
def test_real_newcomers_beat_them_too(estimator, name, query, factor, enrolled, n_trained):
    images, t = real(name, query)
    ours, *others = errors(estimator, images, t.person, t[factor], enrolled, n_trained)
    assert ours < min(others)


@each(SYNTHESISING)
@pytest.mark.parametrize("n_trained", [1, 2, 5])
def test_an_enrolled_image_comes_back_and_the_trained_stay(estimator, faces, n_trained):
    old, rows = faces.target < n_trained, [77, 85]
    table = faces.factors.assign(target=faces.target)
    before = estimator.fit(faces.images[old], faces.target[old], table[old]).synthesize(table[old])
    estimator.enroll(faces.images[rows], [5, 5], faces.factors.iloc[rows])
    assert_allclose(estimator.synthesize(table.iloc[rows]), faces.images[rows], atol=0.01)
    assert_allclose(estimator.synthesize(table[old]), before)


def test_each_donors_mixture_is_the_ridge_fit_on_the_others():
    people = np.random.default_rng(0).normal(size=(7, 20))
    people -= people[:-1].mean(axis=0)
    mixtures, ridge = _mixtures(people @ people.T), RIDGE * np.mean(np.sum(people[:-1] ** 2, 1))
    for person, mixture in enumerate(mixtures):
        others = np.setdiff1d(range(6), person)
        gram, ones = people[others] @ people[others].T, np.ones(len(others))
        system = np.block([[gram + ridge * np.diag(ones), ones[:, None]], [ones, np.zeros(1)]])
        expected = np.linalg.solve(system, [*people[others] @ people[person], 1])[:-1]
        assert_allclose(mixture[others], expected, atol=1e-9)
