"""What `adapt` promises, on planted random effects and on rendered faces."""

import pickle
from copy import copy
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skmultilinear import (
    ImageRecognizer,
    MultilinearClassifier,
    MultilinearProjectionCP,
    OpenSetClassifier,
    adapt,
    predict_factors,
)
from skmultilinear.datasets import make_faces
from tests.helpers import real, subjects

X, Y, FACTORS = subjects()
SUBJECT, TAKE = FACTORS.subject.to_numpy(), np.arange(len(Y)) % 12
OLD, NEW = SUBJECT < 6, SUBJECT >= 6


@pytest.fixture(scope="module")
def trained():
    rows = OLD & (TAKE < 8)
    return MultilinearClassifier().fit(X[rows], Y[rows], FACTORS[rows])


@pytest.fixture
def model(trained):
    return copy(trained)


@pytest.fixture(scope="module")
def heads():
    faces = make_faces(
        20, views=[-10, 0, 10, 45, 60, 75], illuminations=[-30, 0, 30], random_state=1
    )
    X, y, factors = faces.images, faces.target, faces.factors
    near = factors.view.abs() <= 10
    return ImageRecognizer().fit(X[near], y[near], factors[near]), X, y, factors


def score(model, rows, *, told=True):
    return model.score(X[rows], Y[rows], factors=FACTORS[rows] if told else None)


def test_several_new_subjects_in_one_call_and_probes_that_it_never_saw(model):
    seen, later = NEW & (TAKE < 6), NEW & (TAKE >= 6)
    assert score(model, later) < 0.8
    assert model.adapt(X[seen], factors=FACTORS[seen]) is model
    assert min(score(model, seen), score(model, later), score(model, later, told=False)) > 0.97
    assert_array_equal(model.predict_factors(X[later]).subject, SUBJECT[later])


def test_no_condition_is_forgotten(model, trained):
    old, first = OLD & (TAKE >= 8), SUBJECT == 6
    expected = model.adapt(X[first], factors=FACTORS[first]).decision_function(X[first])
    model.adapt(X[SUBJECT > 6], factors=FACTORS[SUBJECT > 6])
    assert_array_equal(model.decision_function(X[first], FACTORS[first]), expected)
    for factors in None, FACTORS[old]:
        assert_array_equal(*(own.decision_function(X[old], factors) for own in (model, trained)))


def test_further_calls_add_up_to_one(model, trained):
    rows = SUBJECT == 7
    for part in rows & (TAKE < 1), rows & (TAKE < 5), rows & (TAKE >= 3):  # which overlap
        model.adapt(X[part], factors=FACTORS[part])
    whole = copy(trained).adapt(X[rows], factors=FACTORS[rows])
    assert_allclose(*(own.decision_function(X, FACTORS) for own in (model, whole)), atol=1e-6)


def test_new_subjects_teach_each_other_when_few_were_trained():
    features, y, factors = subjects(13, repeats=3, n_features=60, seed=1)
    features += 0.4 * np.random.default_rng(0).normal(size=features.shape)
    old, new = factors.subject < 1, factors.subject >= 1
    model, hits = MultilinearClassifier().fit(features[old], y[old]), []
    for _, rows in factors[new].groupby("subject").groups.items():
        hits += list(copy(model).adapt(features[rows]).predict(features[rows]) == y[rows])
    model.adapt(features[new], factors=factors[new])
    assert 1 - model.score(features[new], y[new]) < (1 - np.mean(hits)) / 2


def test_unnamed_batches_join_the_condition_that_they_look_like(model):
    for rows in (SUBJECT == 6) & (TAKE < 6), SUBJECT == 7, (SUBJECT == 6) & (TAKE >= 6):
        model.adapt(X[rows])
    assert [len(group.guesses) for group in model._model.adaptation.groups] == [96, 96]
    assert score(model, np.isin(SUBJECT, [6, 7]), told=False) > 0.97


@pytest.mark.parametrize("blank", [None, np.nan, -1, pd.NA])
def test_labels_overrule_looks(model, blank):
    rows = SUBJECT == 6
    swapped = np.array([1, 0, 2, 3, 4, 5, 6, 7])[Y[rows]]
    labels = [label if take < 4 else blank for label, take in zip(swapped, TAKE, strict=False)]
    model.adapt(X[rows], factors=FACTORS[rows]).adapt(X[rows], labels, FACTORS[rows])
    assert model.score(X[rows], swapped, factors=FACTORS[rows]) > 0.9


def test_two_labelled_samples_a_class_are_enough(model):
    few = NEW & (TAKE < 2)
    assert score(model.adapt(X[few], Y[few], FACTORS[few]), NEW & ~few) > 0.97


@pytest.mark.parametrize(
    "batch",
    [Y < 2, Y == 5, (TAKE == 0) & (Y % 3 == 0), TAKE < 12 * 0.7**Y],
    ids=["a quarter of the classes", "one class", "tiny", "uneven"],
)
def test_a_poor_batch_does_no_harm(model, trained, batch):
    model.adapt(X[NEW & batch], factors=FACTORS[NEW & batch])
    for rows in NEW & batch, NEW:
        assert score(model, rows) >= score(trained, rows) - 0.03


def test_strangers_in_the_batch_do_no_harm_and_are_no_more_accepted():
    known = Y < 6
    guard = OpenSetClassifier(false_accept_rate=0.3)
    guard.fit(X[OLD & known], Y[OLD & known], FACTORS[OLD & known])
    before = copy(guard)
    guard.adapt(X[NEW], np.where(known | (TAKE > 2), None, -1)[NEW], FACTORS[NEW])
    assert score(guard.estimator_, NEW & known) > score(before.estimator_, NEW & known)
    assert score(guard, NEW & known) >= score(before, NEW & known)
    accepted = [np.mean(own.predict(X[NEW & ~known]) >= 0) for own in (guard, before)]
    assert accepted[0] <= accepted[1] + 0.05


def test_a_drift_far_beyond_the_trained_offsets_is_taken_off(model):
    rows = SUBJECT == 6
    drifted = X[rows] + 10 * np.random.default_rng(0).normal(size=20)
    assert model.score(drifted, Y[rows]) < 0.4
    assert model.adapt(drifted).score(drifted, Y[rows]) > 0.95


@pytest.mark.parametrize("gain", [1, 0.4])
def test_an_offset_that_pushes_a_whole_batch_into_a_few_classes(gain):
    rng, (subject, y, _) = np.random.default_rng(0), np.indices((14, 5, 20)).reshape(3, -1)
    plain = rng.normal(size=(5, 6))[y] + 0.4 * rng.normal(size=(len(y), 6))
    old, features = subject < 6, plain + 2 * rng.normal(size=(14, 6))[subject]
    model = MultilinearClassifier().fit(features[old], y[old], subject[old])
    new = gain * features[~old]
    assert model.score(new, y[~old]) < 0.7
    assert model.adapt(new, factors=subject[~old]).score(new, y[~old], factors=subject[~old]) > 0.9


def test_a_feature_in_another_unit(model):
    probes = (X[SUBJECT == 6] + 3) * np.r_[100, np.ones(19)] - 3
    assert model.adapt(probes).score(probes, Y[SUBJECT == 6]) > 0.95


def test_glitches_copies_and_file_names_change_nothing(model, trained):
    rows = SUBJECT == 6
    expected = copy(trained).adapt(X[rows], factors={"subject": 6}).decision_function(X, FACTORS)
    messy = np.vstack([X[rows], X[rows][:30], np.full((1, 20), 1000)])
    model.adapt(messy, factors=pd.DataFrame({"subject": 6, "file": list(map(str, range(127)))}))
    assert_allclose(model.decision_function(X, FACTORS), expected, atol=1e-6)


@pytest.mark.parametrize("subject, size", [(0, 10), (6, 10), (6, 3)])
def test_a_day_that_has_drifted_leaves_the_other_days_alone(model, subject, size):
    rows = subject == SUBJECT
    drifted = X[rows] + size * np.random.default_rng(0).normal(size=20)
    model.adapt(X[SUBJECT == 6], Y[SUBJECT == 6], {"subject": 6}).adapt(
        drifted, factors=FACTORS[rows]
    )
    assert min(score(model, rows), model.score(drifted, Y[rows], factors=FACTORS[rows])) > 0.95


def test_a_subjects_labelled_session_counts_in_the_next():
    table = FACTORS.assign(session=TAKE // 4, site="here")
    model = MultilinearClassifier().fit(X[OLD], Y[OLD], table[OLD])
    first, second, third = ((SUBJECT == 6) & (table.session == number) for number in range(3))
    swapped = np.array([1, 0, 2, 3, 4, 5, 6, 7])[Y]
    model.adapt(X[first], swapped[first], table[first]).adapt(X[second], factors=table[second])
    for rows, columns in product([second, third], [list(table), ["site"]]):
        assert model.score(X[rows], swapped[rows], factors=table[rows][columns]) > 0.85


def test_an_unnamed_batch_still_counts_when_other_factors_are_given():
    table, rows = FACTORS.assign(session=TAKE // 6), SUBJECT == 6
    model = MultilinearClassifier().fit(X[OLD], Y[OLD], table[OLD]).adapt(X[rows & (TAKE < 6)])
    assert model.score(X[rows], Y[rows], factors=table[rows]) > 0.95


@pytest.mark.parametrize("told", [True, False])
def test_a_class_that_is_enrolled_under_an_adapted_condition(told):
    known, mine = Y < 7, SUBJECT == 6
    model = MultilinearClassifier().fit(X[OLD & known], Y[OLD & known], FACTORS[OLD & known])
    model.adapt(X[mine & known], Y[mine & known], FACTORS[mine & known])
    few = mine & ~known & (TAKE < 6)
    model.enroll(X[few], Y[few], FACTORS[few] if told else None)
    assert min(score(model, mine & ~few & own) for own in (known, ~known)) > 0.95


def test_a_feature_that_turns_noisy_is_ignored():
    rng = np.random.default_rng(0)
    wider = np.c_[X, np.where(NEW, 1, 1e-2)[:, None] * rng.normal(size=(len(X), 2))]
    model = MultilinearClassifier().fit(wider[OLD], Y[OLD], FACTORS[OLD])
    assert model.adapt(wider[NEW], factors=FACTORS[NEW]).score(wider[NEW], Y[NEW]) > 0.9


def test_priors_say_what_an_even_batch_is():
    model = MultilinearClassifier(priors=[0, 6, 1, 1, 1, 1, 1, 1]).fit(X[OLD], Y[OLD], FACTORS[OLD])
    rows = NEW & ((Y == 1) | ((Y > 1) & (TAKE < 2)))
    assert score(model.adapt(X[rows], factors=FACTORS[rows]), rows) > 0.95
    assert 0 not in model.predict(X)


def test_a_factor_that_fit_never_had_and_gaps_in_it():
    model = MultilinearClassifier().fit(X[OLD], Y[OLD])
    names = FACTORS.subject.map("s{}".format).mask(TAKE == 3)[NEW]
    model.adapt(X[NEW], factors=names)
    assert len(model._model.adaptation.levels) == 4
    assert model.score(X[NEW], Y[NEW], factors=names) > 0.97
    assert list(model.predict_factors(X[NEW], names)) == ["target"]


def test_a_newcomer_is_known_under_the_adapted_conditions():
    rows = OLD & (Y < 7)
    model = MultilinearClassifier().fit(X[rows], Y[rows], FACTORS[rows])
    model.adapt(X[NEW], factors=FACTORS[NEW]).enroll(X[OLD & ~rows], Y[OLD & ~rows])
    assert score(pickle.loads(pickle.dumps(model)), NEW & (Y == 7)) > 0.9
    assert score(model.fit(X[OLD], Y[OLD], FACTORS[OLD]), NEW) < 0.8  # fit starts afresh


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 200))
def test_neither_the_order_nor_the_other_probes_matter(trained, seed, n):
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(NEW))[:n]
    first, second = (
        copy(trained).adapt(X[own], factors=FACTORS.iloc[own]) for own in (rows, np.sort(rows))
    )
    expected = first.predict_proba(X[::20])
    assert_allclose(second.predict_proba(X[::20]), expected, atol=1e-6)
    assert_allclose(first.predict_proba(X[[-20]]), expected[[-1]], atol=1e-6)


def test_bad_input_changes_nothing(model):
    expected, some = model.decision_function(X), X[-2:]
    for message, arguments in [
        ("NaN", (some * np.nan,)),
        ("features", (some[:, 1:],)),
        ("not a known class.*Enrol", (some, [0, 99])),
        ("type of the known", (some, ["a", "b"])),
        ("inconsistent", (some, [0])),
        ("inconsistent", (some, None, FACTORS)),
        ("type of the known", (some, None, pd.DataFrame({"subject": ["a", "b"]}))),
    ]:
        with pytest.raises(ValueError, match=message):
            model.adapt(*arguments)
    assert_array_equal(model.decision_function(X), expected)
    with pytest.raises(NotFittedError):
        MultilinearClassifier().adapt(some)


def test_through_a_search_a_pipeline_and_a_guard():
    pipeline = make_pipeline(StandardScaler(), MultilinearClassifier())
    search = GridSearchCV(pipeline, {"standardscaler__with_mean": [True]}, cv=2)
    search.fit(X[OLD], Y[OLD], multilinearclassifier__factors=FACTORS[OLD])
    guard = OpenSetClassifier(pipeline, false_accept_rate=0.9).fit(X[OLD], Y[OLD], FACTORS[OLD])
    camera = FACTORS.rename(columns={"subject": "camera"})[NEW]
    for outer in search, guard:
        assert adapt(outer, X[NEW], factors=camera) is outer
        found = predict_factors(outer, X[NEW], camera).target
        assert np.mean(found >= 0) > 0.8 and np.mean((found == Y[NEW])[found >= 0]) > 0.97
    assert np.mean(search.best_estimator_.predict(X[NEW], factors=camera) == Y[NEW]) > 0.97
    assert_allclose(guard.predict_proba(X[NEW], camera), search.predict_proba(X[NEW]), atol=1e-6)
    assert 8 in guard.enroll(X[-3:] + 9, [8] * 3, camera[-3:]).classes_


def test_what_cannot_adapt_says_so():
    for other in (
        SVC(),
        MultilinearProjectionCP(),
        OpenSetClassifier(MultilinearProjectionCP(), false_accept_rate=0.9),
    ):
        with pytest.raises(ValueError, match="neither has adapt"):
            adapt(other.fit(X[OLD], Y[OLD]), X[NEW])
        assert not hasattr(other, "adapt")


def test_far_views_of_faces_in_one_call_or_one_by_one(heads):
    model, images, y, factors = heads
    far, near = factors.view > 10, factors.view <= 10
    assert model.score(images[far], y[far]) < 0.7
    together, in_turn = copy(model).adapt(images[far], factors=factors[far]), copy(model)
    for view in 45, 60, 75:
        in_turn.adapt(images[factors.view == view], factors=factors[factors.view == view])
    for adapted in together, in_turn:
        assert adapted.score(images[far], y[far]) > 0.95
        assert_array_equal(*(own.decision_function(images[near]) for own in (adapted, model)))


def test_images_through_a_guard_change_no_acceptance(heads):
    _, images, y, factors = heads
    old, far = (factors.view == 0) & (y < 15), factors.view == 60
    guard = OpenSetClassifier(n_splits=2).fit(images[old], y[old], factors[old])
    before, known = copy(guard), far & (y < 15)
    guard.adapt(images[far], factors=factors[far])
    assert_array_equal(*(own.score_samples(images[far]) for own in (guard, before)))
    after, first = (own.estimator_.score(images[known], y[known]) for own in (guard, before))
    assert after > first


def test_one_labelled_face_each_teaches_a_view(heads):
    model, images, y, factors = heads
    few = (factors.view == 75) & (factors.illumination == 0)
    rest, view = (factors.view == 75) & ~few, factors[["view"]]
    adapted = copy(model).adapt(images[few], y[few], view[few])
    assert (
        adapted.score(images[rest], y[rest], factors=view[rest])
        > 0.7
        > 2 * model.score(images[rest], y[rest])
    )


def test_faces_with_a_measured_angle_each_or_of_few_people(heads):
    model, images, y, factors = heads
    far = factors.view > 10
    measured = (factors.view + np.random.default_rng(0).normal(size=len(y))).rename("yaw")[far]
    adapted = copy(model).adapt(images[far], factors=measured)
    assert len(adapted._model.adaptation.levels) == 3
    assert adapted.score(images[far], y[far], factors=measured + 0.5) > 0.95
    adapted = copy(model).adapt(images[far & (y < 5)], factors=factors[far & (y < 5)])
    assert adapted.score(images[far], y[far]) >= model.score(images[far], y[far]) - 0.05


@pytest.mark.parametrize(
    "name, target, query, floor",
    [("vowel", "vowel", None, 0.8), ("spoken_digits", "digit", "digit in (2, 3)", 0.9)],
)
def test_new_speakers(name, target, query, floor):
    features, t = real(name, query)
    new, speakers = t.speaker > t.speaker.median(), t[["speaker"]]
    model = MultilinearClassifier().fit(features[~new], t[target][~new], speakers[~new])
    assert (
        model.adapt(features[new], factors=speakers[new]).score(features[new], t[target][new])
        > floor
    )
