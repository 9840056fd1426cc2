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


@each(RECOGNIZERS)
def test_channels_first_is_channels_last(estimator, faces):
    last = faces.images[::2, :, :, None] ** np.array([0.5, 1, 2])
    first, labels = np.moveaxis(last, 3, 1), (faces.target[::2], faces.factors[::2])
    expected = estimator.fit(last, *labels).decision_function(last)
    assert_allclose(estimator.fit(first, *labels).decision_function(first), expected, atol=1e-6)


@each(RECOGNIZERS)
def test_levels_that_were_never_seen_together(estimator, faces):
    hole = ((faces.factors.view == -15) & (faces.factors.illumination == -30)).to_numpy()
    estimator.fit(faces.images[~hole], faces.target[~hole], faces.factors[~hole])
    assert_array_equal(
        estimator.predict_factors(faces.images[hole]).iloc[:, 1:], faces.factors[hole]
    )


def test_matrices_that_are_no_pictures_are_matched_as_features():
    rng, y = np.random.default_rng(0), np.arange(200) % 4
    X = 0.12 * rng.normal(size=(4, 60, 150))[y] + rng.normal(size=(200, 60, 150))
    model = MultilinearClassifier().fit(X[:120], y[:120])
    assert model.strengths_["weight"]["features"].sum() > 0.5
    assert model.score(X[120:], y[120:]) > 0.95


@pytest.mark.parametrize("n_features", [20, 600])
def test_features_in_other_units(n_features):
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    X = 3 * n_features**-0.4 * rng.normal(size=(4, n_features))[y] + rng.normal(
        size=(400, n_features)
    )
    same, mixed = (
        MultilinearClassifier().fit(Z[:200], y[:200]).score(Z[200:], y[200:])
        for Z in (X, X * 10 ** rng.uniform(-4, 4, n_features))
    )
    assert mixed > same - 0.04 > 0.85


def test_classes_are_equally_likely_unless_priors_say_otherwise():
    rng, y = np.random.default_rng(0), np.repeat(["common", "rare"], [950, 50])
    X, probes = rng.normal(size=(1000, 3)), rng.normal(size=(2, 1000, 3))
    X[950:] += 1
    model = MultilinearClassifier().fit(X, y)
    recalls = [model.score(probes[i] + i, [label] * 1000) for i, label in enumerate(model.classes_)]
    assert min(recalls) > 0.7  # Bayes' rule gives 0.81
    bayes = model.predict_proba(probes[0]) * [19, 1]
    for priors in ([0.95, 0.05], {"rare": 1, "common": 19}):
        proba = MultilinearClassifier(priors=priors).fit(X, y).predict_proba(probes[0])
        assert_allclose(proba, bayes / bayes.sum(axis=1, keepdims=True))
    assert set(MultilinearClassifier(priors=[0, 1]).fit(X, y).predict(X)) == {"rare"}


def test_the_priors_of_newcomers(faces):
    X, y = faces.data[:, ::8], faces.target
    plain, weighted = (
        MultilinearClassifier(priors=priors).fit(X[30:60], y[30:60]).enroll(X[[0, 75]], [0, 5])
        for priors in (None, {2: 1, 3: 3, 5: 8})
    )
    gains = weighted.decision_function(X[:1]) - plain.decision_function(X[:1])
    assert_allclose(np.exp(gains), [[1, 1 / 2, 3 / 2, 4]])


@pytest.mark.parametrize("priors", [[1, 1], {0: 1}, [1, 1, -1], [0, 0, 0], [1, 1, np.nan], "abc"])
def test_bad_priors(priors):
    with pytest.raises(ValueError, match="priors"):
        MultilinearClassifier(priors=priors).fit(np.eye(3), [0, 1, 2])


def test_a_new_condition_is_added_once(faces):
    X, y, seen = faces.images, faces.target, faces.factors.illumination == 30
    model, counts = MultilinearClassifier().fit(X[seen], y[seen]), []
    for rows in (seen & (y == 0), ~seen & (y == 1), ~seen & (y == 1)):
        counts.append(len(model.enroll(X[rows], y[rows])._model.conditions.means))
    assert 5 == counts[0] < counts[1] == counts[2]
    assert_array_equal(model.predict_factors(X).target, model.predict(X))


@pytest.mark.parametrize("kind", ["wide", "sparse"])
def test_newcomers_may_differ_where_the_trained_classes_do_not(kind):
    rng, y = np.random.default_rng(0), np.arange(200) % 20
    X = rng.normal(size=(20, 768))[y] + 0.5 * rng.normal(size=(200, 768))
    if kind == "sparse":  # each class has words of its own
        X = rng.poisson(3 * np.eye(20).repeat(5, axis=1)[y])
    old, new = np.flatnonzero(y[:100] < 4), np.flatnonzero(y[:100] >= 4)
    model = MultilinearClassifier().fit(X[old], y[old]).enroll(X[new], y[new])
    assert model.score(X[100:], y[100:]) > 0.95


def test_duplicates_count_as_one_sample(faces):
    single, y = faces.images[7::15], np.arange(6)
    repeated = MultilinearClassifier().fit(single.repeat(3, axis=0), y.repeat(3))
    assert len(repeated._model.conditions.means) == 1
    expected = MultilinearClassifier().fit(single, y).score(faces.images, faces.target)
    assert repeated.score(faces.images, faces.target) >= expected - 0.05


def test_one_persons_many_samples_do_not_swell_every_template():
    rng = np.random.default_rng(0)
    model = MultilinearClassifier().fit(rng.normal(size=(200, 8)), np.arange(200) // 2)
    templates = model.enroll(rng.normal(size=(300, 8)), [0] * 300)._model.gallery.templates
    counts = [array.shape[1] for name, array in templates.items() if name.endswith("inverses")]
    assert 2 < max(counts) <= 2 * 33
