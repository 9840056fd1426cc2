"""The contract that every estimator keeps."""

import pickle
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import clone, config_context
from threadpoolctl import threadpool_limits

from skmultilinear import MultilinearProjectionCP, OpenSetClassifier
from tests.estimators import ESTIMATORS, TRUNCATED, each
from tests.helpers import METHODS, assert_close, real

DEFAULTS = [*ESTIMATORS, OpenSetClassifier(MultilinearProjectionCP(), false_accept_rate=0.5)]
ALL = DEFAULTS + TRUNCATED


def output(model, X):
    """The model's most detailed answer."""
    if isinstance(model, OpenSetClassifier):
        return np.c_[model.score_samples(X), np.full(len(X), model.threshold_)]
    return model.decision_function(X) if hasattr(model, "predict") else model.transform(X)


@pytest.fixture(params=["complete", "holed"])
def data(request, faces):
    """Training samples, their labels, and probes from an unseen view."""
    unseen = (faces.factors.view == 15).to_numpy()
    kept = np.random.default_rng(0).random(90) > (0.15 if request.param == "holed" else -1)
    train = ~unseen & kept
    return faces.images[train], faces.target[train], faces.factors[train], faces.images[unseen]


@each(ALL)
def test_runs_batches_row_order_and_pixel_units_change_nothing(estimator, data):
    X, y, factors, probes = data
    expected = output(estimator.fit(X, y, factors), probes)
    assert_array_equal(output(clone(estimator).fit(X, y, factors), probes), expected)
    assert_close(np.vstack([output(estimator, [probe]) for probe in probes[:4]]), expected[:4])
    with config_context(working_memory=0.01), threadpool_limits(2):
        assert_close(output(estimator, probes), expected)
    rows = np.random.default_rng(0).permutation(len(X))
    assert_close(output(estimator.fit(X[rows], y.iloc[rows], factors.iloc[rows]), probes), expected)
    for unit in (255, 1e-9):
        assert_close(output(estimator.fit(unit * X, y, factors), unit * probes), expected)


@each(ALL)
def test_factor_order_changes_nothing(estimator, data):
    X, y, factors, probes = data
    a, b = estimator.fit(X, y, factors), clone(estimator).fit(X, y, factors.iloc[:, ::-1])
    if hasattr(a, "predict"):
        assert_close(output(a, probes), output(b, probes))
        pd.testing.assert_frame_equal(
            a.predict_factors(probes), b.predict_factors(probes), check_like=True
        )
    else:
        assert_close(a.basis_, b.basis_.swapaxes(1, 2))


@each(ALL)
def test_tables_are_read_by_position_in_any_dtype(estimator, data):
    X, y, factors, probes = data
    expected = output(estimator.fit(X, y, factors), probes)
    lights = pd.CategoricalDtype([99, 30, 0, -30])
    factors = factors.astype({"view": "Int64", "illumination": lights}).set_axis(y.index[::-1])
    assert_close(output(estimator.fit(X, y.astype("category"), factors), probes), expected)


@each(ALL)
def test_any_storage_of_x_gives_one_result_and_is_left_alone(estimator, data, tmp_path):
    X, y, factors, probes = data
    X, probes = (255 * X).astype(np.uint8), (255 * probes).astype(np.uint8)
    expected = output(estimator.fit(X.astype(float), y, factors), probes.astype(float))
    np.save(tmp_path / "X.npy", X.astype(float))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for form in (
        X,
        list(X),
        mapped,
        X.astype(np.longdouble),
        np.asfortranarray(X),
        X.repeat(2, axis=2)[:, :, ::2],
    ):
        assert_close(output(estimator.fit(form, y, factors), probes), expected)
        assert_array_equal(form, X)


@each(ALL)
def test_float32_with_a_large_offset(estimator, data):
    X, y, factors, probes = data
    X, probes = (np.float32(1e6 + np.round(255 * images)) for images in (X, probes))
    expected = output(estimator.fit(X.astype(float), y, factors), probes.astype(float))
    assert_close(output(estimator.fit(X, y, factors), probes), expected, 0.02)


DEGENERATE = {
    "black": lambda X, y, f: (0 * X, y, f),
    "constant": lambda X, y, f: (0 * X + 0.1, y, f),
    "one black image": lambda X, y, f: (np.r_[0 * X[:1], X[1:]], y, f),
    "duplicates": lambda X, y, f: (X[np.arange(len(X)) % 2], y, f),
    "rank 1": lambda X, y, f: (X.mean(axis=(1, 2), keepdims=True) * X[0], y, f),
    "one person": lambda X, y, f: (X[y == 0], y[y == 0], f[y == 0]),
    "one view": lambda X, y, f: (X[f.view == 0], y[f.view == 0], f[f.view == 0]),
    "one image": lambda X, y, f: (X[:1], y[:1], f[:1]),
    "more cells than features": lambda X, y, f: (X[:, 10:12, 8:10], y, f),
}


@each(ALL)
@pytest.mark.filterwarnings(
    "ignore:n_components was lowered", "ignore:X is flat", "ignore:.*own samples are rejected"
)
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_finite_answers(estimator, data, case):
    X, y, factors = DEGENERATE[case](*data[:3])
    probes = np.r_[X[:2], 0 * X[:1], X[:1] + 1]
    if X[0].size < 480 and hasattr(estimator, "image_shape"):
        estimator.set_params(image_shape=None)
    estimator.fit(X, y, factors)
    for method in ("transform", "decision_function", "predict_proba", "score_samples"):
        if hasattr(estimator, method):
            assert np.isfinite(getattr(estimator, method)(probes)).all()
    if hasattr(estimator, "predict"):
        assert_array_equal(estimator.predict_factors(probes).target, estimator.predict(probes))


@each([e for e in ALL if hasattr(e, "transform")])
def test_fit_transform_is_fit_then_transform(estimator, data):
    X, y, factors, _ = data
    expected = clone(estimator).fit(X, y, factors).transform(X)
    assert_close(estimator.fit_transform(X, y, factors=factors), expected)


@each(DEFAULTS)
def test_bad_input_names_the_cause_and_leaves_the_model_as_it_was(estimator, data):
    X, y, factors, probes = data
    expected = output(estimator.fit(X, y, factors), probes)
    spoiled = X[:, 1:].copy()
    spoiled[5, 0, 0] = np.nan
    for message, call in [
        ("NaN", lambda: estimator.fit(spoiled, y, factors)),
        ("NaN", lambda: output(estimator, np.where(probes > 0.5, np.inf, probes))),
        ("missing labels", lambda: estimator.fit(X[:, 1:], y.where(y > 0), factors)),
        ("different shapes", lambda: estimator.fit([X[0], X[1].T], [0, 1])),
        (r"expects \(n_samples, 24, 20\)", lambda: output(estimator, probes.mT)),
        (r"X\[None\]", lambda: output(estimator, probes[0])),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert_array_equal(output(estimator, probes), expected)


@each(ESTIMATORS)
def test_a_bad_parameter_leaves_the_model_as_it_was(estimator, data):
    X, y, factors, probes = data
    expected = output(estimator.fit(X, y, factors), probes)
    for name, value in estimator.get_params(deep=False).items():
        with pytest.raises(ValueError, match=name):
            estimator.set_params(**{name: "nonsense"}).fit(X[:, 1:], y, factors)
        assert_array_equal(output(estimator.set_params(**{name: value}), probes), expected)


@each(DEFAULTS)
def test_fitted_models_survive_pickle_and_joblib(estimator, data, tmp_path):
    X, y, factors, probes = data
    estimator.fit(X, y, factors)
    joblib.dump(estimator, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(estimator)), joblib.load(tmp_path / "model", "r")):
        assert_close(output(copy, probes), output(estimator, probes), 1e-12)


@each(ALL)
def test_using_a_model_leaves_its_state_as_it_was(estimator, data):
    X, y, factors, probes = data
    before = joblib.hash(estimator.fit(X, y, factors))
    for method in filter(partial(hasattr, estimator), METHODS):
        getattr(estimator, method)(probes)
    assert joblib.hash(estimator) == before


@each([e for e in ESTIMATORS if hasattr(e, "predict")])
def test_real_holes_are_not_black_images(estimator):
    images, t = real("cmu_faces")
    X, seen = images[:, ::3, ::3], (t.expression != "sad").to_numpy()
    kept = seen & (np.random.default_rng(0).random(len(t)) > 0.3)
    full, holed = (
        estimator.fit(X[rows], t.person[rows], t[rows]).score(X[~seen], t.person[~seen])
        for rows in (seen, kept)
    )
    assert holed > max(full - 0.08, 0.85)


@each([e for e in ESTIMATORS if hasattr(e, "predict")])
def test_float32_names_the_same_people_on_real_images(estimator):
    images, t = real("pointing04", "tilt == 0")
    seen, X = (t.view % 30 == 0).to_numpy(), images[:, ::2, ::2]
    double, single = (
        estimator.fit(X[seen].astype(dtype), t.person[seen], t[["view", "series"]][seen]).predict(
            X[~seen].astype(dtype)
        )
        for dtype in (np.float64, np.float32)
    )
    assert_array_equal(single, double)


@each(DEFAULTS)
def test_masked_values_are_refused_as_nan_is(estimator, faces):
    X, y, factors = faces.images, faces.target, faces.factors
    expected = output(estimator.fit(X, y, factors), X[:3])
    assert_array_equal(output(estimator, np.ma.masked_array(X[:3])), expected)
    masked = np.ma.masked_greater(X, 0.5)
    for call in (lambda: estimator.fit(masked, y), lambda: output(estimator, list(masked))):
        with pytest.raises(ValueError, match="masked"):
            call()


@each(ALL)
def test_probes_in_another_unit_are_refused_unless_it_makes_no_difference(estimator, faces):
    whole = np.round(255 * faces.images).astype(np.uint8)
    resampled = 1.1 * whole / whole.max() - 0.03
    for X, other in (whole, resampled), (resampled, whole), (whole / 255, 255 * faces.images):
        expected = output(estimator.fit(X, faces.target, faces.factors), X)
        if getattr(estimator, "image_shape", "") is None:
            assert_close(output(estimator, other), expected, 0.05)
        else:
            with pytest.raises(ValueError, match="usually by 255"):
                output(estimator, other)
        for dark in X / 50, (X / 200).astype(X.dtype), 0 * X:
            assert np.isfinite(output(estimator, dark)).all()


def test_sixteen_bits_are_not_eight_and_a_table_is_no_image(faces):
    narrow, y = np.uint8(255 * faces.images), faces.target
    wide = narrow * np.uint16(257)
    for X, other in (narrow, wide), (wide, narrow):
        model = MultilinearProjectionCP().fit(X, y)
        with pytest.raises(ValueError, match="usually by 257"):
            model.predict(other)
        assert len(model.predict(X // 100)) == 90
    table = np.c_[200 * np.ones((90, 40)) * y.to_numpy()[:, None] / 5, faces.data[:, :90]]
    assert model.fit(table, y).predict(table[:1]).shape == (1,)
