"""Glances, which spare ``predict`` the scorers; and crowds, which keep sketches."""

import pickle
from copy import copy

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import skmultilinear as ml
from skmultilinear.datasets import make_faces
from skmultilinear.recognition import _crowd, _search
from skmultilinear.recognition._scorers import PlaceGaussians

N = 300  # enrolled people


@pytest.fixture(scope="module")
def people():
    """Three images of each to enrol, and a probe from another view."""
    faces = make_faces(
        N, views=[-15, 0, 15, 8], illuminations=[10], image_shape=(24, 20), random_state=1
    )
    return faces.images.reshape(N, 4, 24, 20)


def enrolled(model, people, who):
    """From one, two or three images each."""
    person, view = np.nonzero(np.arange(3) <= who[:, None] % 3)
    return copy(model).enroll(people[who[person], view], 100 + who[person])


@pytest.fixture(scope="module")
def trained():
    faces = make_faces(
        20, views=[-20, -5, 5, 20], illuminations=[10], image_shape=(24, 20), random_state=0
    )
    return ml.ImageRecognizer().fit(faces.images, faces.target, faces.factors)


@pytest.fixture(scope="module")
def hundred(trained, people):
    return enrolled(trained, people, np.arange(100))


@pytest.fixture(scope="module")
def crowd(hundred, people):
    return enrolled(hundred, people, np.arange(100, N))


def test_a_glance_spares_most_probes_the_scorers_and_changes_no_answer(
    hundred, people, monkeypatch
):
    probes, describe, described = people[:100, 3], PlaceGaussians.describe, []
    monkeypatch.setattr(
        PlaceGaussians, "describe", lambda *a: described.append(len(a[1])) or describe(*a)
    )
    quick = hundred.predict(probes)
    assert 0 < max(described) < 50
    monkeypatch.setattr(_search, "CLEAR_LEAD", np.inf)
    assert_array_equal(quick, hundred.predict(probes))
    assert max(described) == 100


@pytest.mark.parametrize("name", ["hundred", "crowd"])
def test_all_methods_agree_even_where_a_glance_misleads(name, people, request, monkeypatch):
    model, strangers = request.getfixturevalue(name), np.flip(people[:40, 3], axis=1)
    careful = model.predict(strangers)
    monkeypatch.setattr(_search, "CLEAR_LEAD", 0)
    hasty = model.predict(strangers)
    assert np.any(hasty != careful)
    assert_array_equal(hasty, model.classes_[model.predict_proba(strangers).argmax(axis=1)])
    assert_array_equal(hasty, model.predict_candidates(strangers, 1).target)
    assert_array_equal(hasty, model.predict_factors(strangers).target)


def test_a_crowd_names_as_many_as_full_templates_do(crowd, hundred, people, monkeypatch):
    probes, y = people[:, 3], 100 + np.arange(N)
    shortlisted = crowd.score(probes, y)
    monkeypatch.setattr(_crowd, "shortlist_lengths", lambda n, _, own: [n] * len(own))
    assert shortlisted >= crowd.score(probes, y) - 0.005
    monkeypatch.setattr(_crowd, "MAX_EXACT", np.inf)
    exact = enrolled(hundred, people, np.arange(100, N))
    assert exact._model.crowd is None is not crowd._model.crowd
    assert shortlisted >= exact.score(probes, y) - 0.01 > 0.9


def test_a_person_in_a_crowd_takes_under_25_kb(crowd, people, tmp_path):
    more = copy(crowd).enroll(people[:20, :3, ::-1].reshape(60, 24, 20), np.arange(60) // 3 + 1000)
    sizes = []
    for model in (more, crowd):
        ml.save(model, tmp_path / "model")
        sizes.append([len(pickle.dumps(model)), (tmp_path / "model").stat().st_size])
    assert np.all(np.subtract(*sizes) < 20 * 25_000)
    probes = people[:9, 3]
    assert_array_equal(
        ml.load(tmp_path / "model").predict_proba(probes), crowd.predict_proba(probes)
    )


def test_a_probe_gets_the_same_scores_in_any_batch(crowd, people):
    probes = people[:12, 3]
    for method in (crowd.decision_function, crowd.score_samples):
        alone = np.concatenate([method(probe[None]) for probe in probes])
        assert_allclose(method(probes), alone, atol=1e-9)
        assert_allclose(method(da.from_array(probes, 5)), alone, atol=1e-9)


def test_forgetting_undoes_an_enrolment_into_a_crowd_or_of_one(crowd, hundred, people):
    probes = people[::20, 3]
    grown = copy(crowd).enroll(probes[:2, ::-1], [-5, 999])
    assert_array_equal(grown.predict(probes[:2, ::-1]), [-5, 999])
    assert_array_equal(grown.forget([-5, 999]).predict_proba(probes), crowd.predict_proba(probes))
    shrunk = copy(crowd).forget(np.arange(200, 100 + N))
    assert_allclose(shrunk.decision_function(probes), hundred.decision_function(probes), atol=1e-3)


def test_the_others_are_named_after_forgetting_or_adding_images(crowd, people):
    model = (
        copy(crowd).forget([3, *range(100, 400, 10)]).enroll(people[1::10, 3], range(101, 400, 10))
    )
    stays = np.flatnonzero(np.arange(N) % 10)
    assert model._model.crowd is not None
    assert model.score(people[stays, 3], 100 + stays) > 0.9
    assert model.score(people[1::10, 3], np.arange(101, 400, 10)) == 1


def test_a_crowd_tells_strangers_and_adapts(crowd, people):
    others = make_faces(30, views=[8], illuminations=[10], image_shape=(24, 20), random_state=2)
    known, strangers = map(crowd.score_samples, (people[:30, 3], others.images))
    assert np.mean(known[:, None] > strangers) > 0.85
    dark, y, camera = people[:100, 3] ** 1.5, np.arange(100, 200), {"camera": "dark"}
    adapted = copy(crowd).adapt(dark, factors=camera)
    assert adapted.score(dark, y, factors=camera) > crowd.score(dark, y) + 0.1


def test_a_covered_probe_gets_a_longer_shortlist(crowd, people):
    probes = people[:20, 3].copy()
    probes[10:, :12, :10] = np.random.default_rng(0).random((12, 10))
    search = crowd._model._search(crowd._model.extract(probes.reshape(20, -1)))
    usual, covered = np.median(
        np.reshape(list(map(len, search.shortlists.entries)), (2, 10)), axis=1
    )
    assert usual < 50 and covered == len(crowd.classes_)


@pytest.mark.parametrize("size", [3, 40])
def test_plain_features_can_be_fitted_as_a_crowd(size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1, size)) + size / 200 * rng.normal(size=(400, 3, size))
    model = ml.MultilinearClassifier().fit(X[:, :2].reshape(-1, size), np.arange(400).repeat(2))
    nearest = np.linalg.norm(X[:, 2, None] - X[:, :2].mean(axis=1), axis=2).argmin(axis=1)
    assert model._model.crowd is not None
    assert model.score(X[:, 2], np.arange(400)) >= np.mean(nearest == np.arange(400)) - 0.02


def test_many_people_with_many_samples_are_no_crowd():
    X = np.random.default_rng(0).normal(size=(300 * 9, 4))
    assert ml.MultilinearClassifier().fit(X, np.arange(300).repeat(9))._model.crowd is None


def points(n_people, count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_people, 1, 24)) + 0.5 * rng.normal(size=(n_people, count + 1, 24))
    return X[:, 1:].reshape(-1, 24), np.arange(n_people).repeat(count), X[:, 0]


def test_classes_of_several_clusters_get_longer_shortlists():
    rng = np.random.default_rng(0)
    clusters, y = rng.normal(size=(270 * 8, 24)), np.arange(270).repeat(8)
    X, probes = clusters + 0.15 * rng.normal(size=(2, *clusters.shape))
    assert ml.MultilinearClassifier().fit(X, y).score(probes[::7], y[::7]) > 0.95


@pytest.mark.parametrize("contrast", [0, 1])
def test_a_crowd_of_blank_or_striped_images_has_probabilities(contrast):
    images = contrast * np.random.default_rng(0).random((270, 1, 10), np.float32).repeat(12, axis=1)
    model = ml.MultilinearClassifier().fit(images, np.arange(270))
    assert_allclose(model.predict_proba(images[:20] + np.eye(12, 10)).sum(axis=1), 1, rtol=1e-5)


def test_one_of_the_first_newcomers_leaves_no_trace_in_a_crowd():
    X, y, probes = points(300, 1)
    model, others = ml.MultilinearClassifier().fit(X[:30], y[:30]), np.r_[30:50, 51:300]
    found = copy(model).enroll(X[30:], y[30:]).forget(50).decision_function(probes[:9])
    assert_allclose(
        found, model.enroll(X[others], y[others]).decision_function(probes[:9]), atol=1e-4
    )


def test_strays_wait_until_many_in_a_crowd_share_their_condition():
    X, y, probes = points(300, 2)
    model, offset = ml.MultilinearClassifier().fit(X, y), np.full(24, 3)
    before, n_conditions = model.score(probes + offset, y[::2]), len(model._model.conditions.means)
    near, names, _ = points(60, 2, seed=1)
    near[1::2] += offset
    model.enroll(near[:2], 1000 + names[:2])
    assert len(model._model.conditions.means) == n_conditions
    assert model.score(probes + offset, y[::2]) >= before - 0.01
    model.enroll(near[2:], 1000 + names[2:])
    assert len(model._model.conditions.means) > n_conditions
    assert model.score(probes + offset, y[::2]) > before + 0.1
    assert_array_equal(model.predict(near[1::2]), 1000 + names[1::2])


def test_a_guard_keeps_its_rate_as_its_gallery_becomes_a_crowd():
    X, y, probes = points(1500, 3)
    guard = ml.OpenSetClassifier(n_splits=3).fit(X[y < 250], y[y < 250])
    guard.enroll(X[y // 10 == 25], y[y // 10 == 25])
    assert all(own.estimator._model.crowd for own in guard._rehearsals)
    assert 0.025 < np.mean(guard.predict(probes[500:]) != -1) < 0.08
    assert guard.score(probes[:260], np.arange(260)) > 0.93
    assert not any(own.estimator._model.crowd for own in guard.forget(range(9))._rehearsals)


def test_forgetting_most_trained_people_of_a_crowd_remakes_no_sketch():
    images = np.random.default_rng(0).random((300, 8, 8))
    model = ml.MultilinearClassifier().fit(images, np.arange(300))
    scorers = model._model.crowd.scorers
    assert model.forget(250)._model.crowd.scorers is scorers
    assert model.forget(5)._model.crowd.scorers is not scorers
    assert model.score(images[260:], np.arange(260, 300)) == 1
