"""Label tables that form no grid, and the factors of strangers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.kernel_ridge import KernelRidge

from skmultilinear import ImageRecognizer, MultilinearClassifier, NonlinearTensorFaceClassifier
from skmultilinear._labels import bins
from skmultilinear.datasets import make_faces
from skmultilinear.recognition import _levels
from tests.estimators import ESTIMATORS, each
from tests.helpers import assert_close, real, subjects

BOTH = [ImageRecognizer(), MultilinearClassifier()]


def measured(faces):
    return faces.factors.view + np.random.default_rng(0).normal(size=90)


def with_gaps(faces):
    return faces.factors.mask(np.random.default_rng(0).random((90, 2)) < 0.1)


def sittings(faces):
    return faces.target.astype(str) + np.where(faces.factors.illumination > 0, "a", "b")


@each([*BOTH, NonlinearTensorFaceClassifier()])
@pytest.mark.parametrize("digits", [0, 6])
def test_measured_angles_do_as_the_levels_that_they_scatter_about(estimator, faces, digits):
    angles = measured(faces).round(digits)
    clean = clone(estimator).fit(faces.images, faces.target, faces.factors)
    estimator.fit(faces.images, faces.target, faces.factors.assign(view=angles))
    assert_allclose(estimator.levels_["view"], angles.groupby(faces.factors.view).mean())
    probes = (faces.images + np.roll(faces.images, 3, axis=0)) / 2
    assert_array_equal(estimator.predict(probes), clean.predict(probes))
    assert np.abs(estimator.predict_factors(faces.images).view - angles).mean() < 2
    assert_array_equal(estimator.predict_factors(faces.images, angles).view, angles)


def test_measured_views_round_a_circle_are_not_cut_at_its_seam(faces):
    views = (measured(faces) + 30) % 75
    model = NonlinearTensorFaceClassifier(period=75).fit(faces.images, faces.target, views)
    assert_allclose(np.sort((model.views_ + 5) % 75), [5, 20, 35, 50, 65], atol=1)


@each([*BOTH, NonlinearTensorFaceClassifier()])
def test_angles_that_were_aimed_at_nothing(estimator):
    faces = make_faces(
        6, views=np.arange(-40, 40, 0.5), illuminations=[0], image_shape=(24, 20), random_state=0
    )
    seen = np.random.default_rng(0).random(960) < 0.1
    estimator.fit(faces.images[seen], faces.target[seen], faces.factors[seen])
    found = estimator.predict_factors(faces.images[~seen])
    assert np.mean(found.target.to_numpy() == faces.target[~seen]) > 0.9
    assert np.abs(found.view.to_numpy() - faces.factors.view[~seen]).mean() < 4


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(2, 20), st.integers(2, 16))
def test_clear_groups_are_found_whatever_count_is_asked_for(seed, n_groups, count):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(10, 40, n_groups))
    centres, codes, reach = bins(values := 10 * groups + rng.uniform(-1, 1, len(groups)), count)
    assert_array_equal(codes, groups)
    assert np.abs(values - centres[codes]).max() <= reach < 6


@each(BOTH)
def test_a_persons_own_sittings_and_sex_change_no_score(estimator, faces):
    table = faces.factors.assign(sitting=sittings(faces), sex=faces.target % 2 == 0, row=range(90))
    table["row"] = np.random.default_rng(0).permutation(90)
    clean = clone(estimator).fit(faces.images, faces.target, faces.factors)
    estimator.fit(faces.images, faces.target, table)
    assert_close(estimator.decision_function(faces.images), clean.decision_function(faces.images))
    assert_array_equal(estimator.predict_factors(faces.images).iloc[:, 3:], table.iloc[:, 2:])
    # A sitting would give the person away.
    told = estimator.decision_function(faces.images, table[["sitting"]][::-1])
    assert_array_equal(told, estimator.decision_function(faces.images))


def test_sittings_within_subjects_and_numbers_that_are_names():
    X, y, factors = subjects(40, repeats=4)
    factors["sitting"] = 2 * factors.subject + np.arange(len(y)) % 2
    rows = (y + factors.subject) % 8 < 3  # each subject shows few classes
    model = MultilinearClassifier().fit(X[rows], y[rows], factors[rows])
    assert list(model.levels_["subject"]) == list(range(40))
    assert model.score(X[rows], y[rows], factors=factors[rows]) == 1
    assert (
        np.mean(model.predict_factors(X[rows]).subject.to_numpy() == factors.subject[rows]) > 0.95
    )


@each(BOTH)
def test_missing_labels_are_inferred(estimator, faces):
    table = with_gaps(faces).astype({"view": "Int64"})
    clean = clone(estimator).fit(faces.images, faces.target, faces.factors)
    estimator.fit(faces.images, faces.target, table)
    found = estimator.predict_factors(faces.images)
    assert found.view.dtype == "Int64"
    assert np.mean(found.iloc[:, 1:].to_numpy() == faces.factors.to_numpy()) > 0.97
    probes = (2 * faces.images + faces.images[::-1]) / 3
    assert np.mean(estimator.predict(probes) == clean.predict(probes)) > 0.95
    estimator.fit(faces.images, faces.target, faces.factors.assign(note=None))
    assert_close(estimator.decision_function(probes), clean.decision_function(probes))
    assert estimator.predict_factors(probes, table.assign(note="a")).note.isna().all()


@each([own for own in ESTIMATORS if not hasattr(own, "adapt")])
def test_estimators_that_need_a_grid_say_so(estimator, faces):
    for message, table in [
        ("missing labels.*ImageRecognizer", with_gaps(faces)),
        ("no grid.*ImageRecognizer", faces.factors.assign(sitting=sittings(faces))),
        ("no grid", faces.factors.assign(illumination=measured(faces))),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(faces.images, faces.target, table)


@each(BOTH)
def test_a_column_that_is_mostly_missing_is_learnt_from_the_rest(estimator, faces):
    table = faces.factors.assign(
        view=faces.factors.view.where(np.arange(90) % 3 == faces.target % 3)
    )
    estimator.fit(faces.images, faces.target, table)
    assert np.abs(estimator.predict_factors(faces.images).view - faces.factors.view).mean() < 3


def test_a_sentinel_gets_a_bin_of_its_own(faces):
    angles = measured(faces).mask(np.arange(90) == 7, -999)
    model = MultilinearClassifier().fit(faces.images, faces.target, angles)
    assert_allclose(model.levels_["view"], [-999, -30, -15, 0, 15, 30], atol=1)


def test_the_regression_is_kernel_ridge():
    X, targets, probes = np.random.default_rng(0).normal(size=(3, 30, 5))
    oracle = KernelRidge(_levels.RIDGE, kernel="rbf", gamma=2 / X.var(axis=0).sum())
    expected = oracle.fit(X, targets - targets.mean(axis=0)).predict(probes) + targets.mean(axis=0)
    assert_allclose(_levels.KernelRidge.learn(X, targets, 4)(probes), expected, atol=1e-9)


def test_mirrored_features_are_those_of_the_mirror_image(faces):
    model = ImageRecognizer().fit(faces.images, faces.target, faces.factors)._model
    assert len(model.sources) == 3
    for source in model.sources:
        flipped = source.extract(faces.images[:, :, ::-1].reshape(90, -1))
        assert_close(source.extract(faces.data)[:, source.mirror], flipped, 1e-4)


@each(BOTH)
@pytest.mark.parametrize("views", [range(-45, 46, 15), range(0, 61, 15)], ids=["both sides", "one"])
def test_the_view_and_light_of_strangers(estimator, views):
    faces = make_faces(12, views=views, illuminations=[-40, 0, 40], random_state=0)
    known = faces.target < 8
    estimator.fit(faces.images[known], faces.target[known], faces.factors[known])
    found = estimator.predict_factors(faces.images[~known]).iloc[:, 1:]
    assert np.all(np.abs(found.to_numpy() - faces.factors[~known].to_numpy()).mean(axis=0) < 2)


def test_the_pose_of_real_strangers():
    images, t = real("pointing04", "series == 1 and abs(tilt) <= 30")
    known, angles = t.person <= 10, t[["view", "tilt"]]
    model = ImageRecognizer().fit(images[known], t.person[known], angles[known])
    found = model.predict_factors(images[~known]).set_axis(t.index[~known])
    assert all(pd.Series.abs(found[name] - angles[~known][name]).mean() < 7 for name in angles)
