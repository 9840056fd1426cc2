"""Arrays of other libraries give NumPy's results, and stay on their device."""

import pickle
from functools import partial

import array_api_strict
import numpy as np
import pandas as pd
import pytest
from array_api_compat import device
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context

import skmultilinear as ml
from skmultilinear import algebra, plotting
from skmultilinear._backend import to_host
from skmultilinear.model_selection import (
    LeaveOneViewOut,
    RankSearchCV,
    compare,
    cross_val_predict_factors,
    rank_grid,
)
from skmultilinear.recognition import _flat
from tests.estimators import each
from tests.helpers import METHODS, assert_close, planted

ON_DEVICES = [
    ml.MultilinearPCA({"target": 4, "view": 3, "illumination": 2}),
    ml.MultilinearICA(2, center=False),
    ml.MultilinearProjectionCP(),
    ml.MultilinearProjectionCP({"target": 1, "illumination": 1}, alpha=0),
    ml.MultilinearProjectionMPCA({"target": 5, "view": 3, "illumination": 1}),
    ml.TensorFacesClassifier(),
    ml.TensorFacesClassifier({"view": 2, "illumination": 1}, alpha=0.3),
    ml.MultilinearClassifier(),
    ml.MultilinearClassifier(image_shape=(24, 20)),
]
ON_THE_HOST = [
    ml.ImageRecognizer(),
    ml.NonlinearTensorFaceClassifier(),
    ml.ViewBasedPCAClassifier(),
    ml.OpenSetClassifier(ml.MultilinearProjectionCP(), false_accept_rate=0.5),
]
ROWS = {
    "complete": np.arange(90),
    "holes and repeats": np.random.default_rng(0).integers(90, size=130),
    "mostly holes": np.random.default_rng(0).permutation(90)[:42],
}


@pytest.fixture(params=["strict", "torch cpu", "torch cuda", "cupy"])
def send(request):
    """Puts an array on a device. NumPy cannot read array-api-strict's device1, as with a GPU."""
    library, _, name = request.param.partition(" ")
    if library == "strict":
        asarray = partial(array_api_strict.asarray, device=array_api_strict.Device("device1"))
    else:
        module = pytest.importorskip(library)
        if name == "cuda" and not module.cuda.is_available():
            pytest.skip("needs a GPU")
        asarray = partial(module.asarray, device=name) if name else module.asarray
    with config_context(array_api_dispatch=True):
        yield lambda values: asarray(np.array(values))


def assert_same_answers(model, expected, probes, send, tolerance=1e-6):
    sent = send(probes)
    for method in filter(partial(hasattr, model), METHODS):
        found, wanted = getattr(model, method)(sent), getattr(expected, method)(probes)
        assert type(found) is type(sent) and device(found) == device(sent)
        assert to_host(found).dtype == wanted.dtype
        assert_close(to_host(found), wanted, tolerance)
    if hasattr(model, "predict_factors"):
        pd.testing.assert_frame_equal(model.predict_factors(sent), expected.predict_factors(probes))
    assert_array_equal(to_host(sent), probes)


@pytest.mark.parametrize("n_people", [70, 270], ids=["at a glance", "a crowd"])
@pytest.mark.parametrize("image_shape", [None, (8, 8)])
def test_a_large_gallery_matches_numpy(n_people, image_shape, send):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_people, 1, 64)) + 0.6 * rng.normal(size=(n_people, 3, 64))
    samples, y = X[:, :2].reshape(-1, 64), np.arange(n_people).repeat(2)
    model, expected = (
        ml.MultilinearClassifier(image_shape=image_shape)
        .fit(put(samples[:40]), y[:40])
        .enroll(put(samples[40:]), y[40:])
        .forget(50)
        for put in (send, np.asarray)
    )
    assert_same_answers(model, expected, X[::30, 2], send, 1e-4)


@each(ON_DEVICES)
@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_every_method_matches_numpy(estimator, rows, faces, send, tmp_path):
    X, y, factors = faces.data[rows], faces.target.iloc[rows], faces.factors.iloc[rows]
    probes = faces.data[::7] + 0.05 * np.random.default_rng(0).normal(size=(13, 480))
    expected = clone(estimator).fit(X, y, factors)
    estimator.fit(send(X), send(y), factors)
    assert_same_answers(estimator, expected, probes, send)
    if hasattr(estimator, "inverse_transform"):
        codes = expected.transform(probes)
        found = estimator.inverse_transform(send(codes))
        assert_close(to_host(found), expected.inverse_transform(codes))
    if hasattr(estimator, "synthesize"):
        table = factors.assign(target=y)
        assert_close(to_host(estimator.synthesize(table)), expected.synthesize(table))
    if hasattr(estimator, "similarity"):
        found = estimator.similarity(send(probes), send(X[:13]))
        assert_close(to_host(found), expected.similarity(probes, X[:13]))
    if hasattr(estimator, "predict"):
        known = faces.factors[::7].mask(np.eye(13, 2, dtype=bool))
        found = estimator.decision_function(send(probes), known)
        assert_close(to_host(found), expected.decision_function(probes, known))
    if hasattr(estimator, "adapt"):
        estimator.adapt(send(probes[::2] ** 2), send([0, -1, -1, 2, -1, -1, -1]))
        expected.adapt(probes[::2] ** 2, [0, -1, -1, 2, -1, -1, -1])
        assert_same_answers(estimator, expected, probes**2, send)
    if hasattr(estimator, "enroll"):
        for part, labels in [(slice(3), [9, 9, 2]), (slice(3, 5), [9, -1])]:
            estimator.enroll(send(probes[part]), send(labels))
            expected.enroll(probes[part], labels)
        with config_context(working_memory=0.02):
            assert_same_answers(pickle.loads(pickle.dumps(estimator)), expected, probes, send)
        assert_same_answers(estimator.forget(send([1, 9])), expected.forget([1, 9]), probes, send)
        found = estimator.predict_candidates(send(probes), 2)
        pd.testing.assert_frame_equal(found, expected.predict_candidates(probes, 2), atol=1e-5)
    ml.save(estimator, tmp_path / "model.skml")
    assert_same_answers(ml.load(tmp_path / "model.skml"), expected, probes, np.asarray)


@each([ON_DEVICES[0], ON_DEVICES[4], ON_DEVICES[5], ON_DEVICES[7]])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_other_dtypes_in_small_blocks(estimator, dtype, faces, send):
    X = (255 * faces.images).astype(dtype)
    X = X if hasattr(estimator, "basis") else X.reshape(90, -1)
    labels = (faces.target, faces.factors)
    expected = clone(estimator).fit(X, *labels)
    with config_context(working_memory=0.05):
        estimator.fit(send(X), *labels)
    probes = X[::7] // 2 + X[1::7] // 2
    assert_same_answers(estimator, expected, probes, send, 1e-6 if dtype == np.uint8 else 0.02)


@pytest.mark.parametrize(("n_people", "exact"), [(4, 3000), (12, 3000), (12, 0)])
def test_each_route_to_the_principal_components(n_people, exact, send, monkeypatch):
    monkeypatch.setattr(_flat, "MAX_FEATURES", 20)
    monkeypatch.setattr(_flat, "N_COMPONENTS", 20)
    monkeypatch.setattr(_flat, "MAX_EXACT", exact)
    X, y, _, _ = planted((n_people, 4, 2), (3, 3, 2), 60, noise=1)
    model, expected = (ml.MultilinearClassifier().fit(a, y) for a in (send(X), X))
    assert_same_answers(
        model.enroll(send(X[:2]), [-1, -1]), expected.enroll(X[:2], [-1, -1]), X, send
    )


@each(ON_THE_HOST)
def test_the_other_estimators_work_on_the_host(estimator, faces, send):
    X, labels = faces.images, (faces.target, faces.factors)
    expected = clone(estimator).fit(X, *labels).score_samples(X)
    assert_array_equal(estimator.fit(send(X), *labels).score_samples(send(X)), expected)


def test_text_labels_come_back_in_numpy(faces, send):
    X, y = send(faces.images), np.array(list("abcdef"))[faces.target]
    model = ml.MultilinearProjectionCP().fit(X, y, send(faces.factors))
    assert_array_equal(model.predict(X), y)
    assert model.score(X, y) == 1
    assert device(model.basis_.basis_) == device(model.basis_.mean_) == device(X)


def test_searches(faces, send):
    def scores(X):
        model, y, factors = ml.MultilinearProjectionCP(), faces.target, faces.factors
        search = RankSearchCV(
            model, rank_grid(view=[2, 3]), cv=LeaveOneViewOut(), error_score="raise"
        )
        search.fit(X, y, factors=factors, groups=factors.view)
        return [*search.cv_results_["mean_test_score"], *compare([model], X, y, factors).iloc[:, 0]]

    assert_allclose(scores(send(faces.images)), scores(faces.images))


def test_factors_out_of_fold_and_plots(faces, send):
    def results(X):
        model = ml.MultilinearProjectionCP().fit(X, faces.target, faces.factors)
        return [
            cross_val_predict_factors(model, X, faces.target, faces.factors, cv=LeaveOneViewOut()),
            plotting.BasisDisplay.from_estimator(model).images,
            plotting.ProjectionDisplay.from_estimator(model, X[:3, ...]).images,
            plotting.SynthesisDisplay.from_estimator(model).images,
        ]

    for found, expected in zip(results(send(faces.images)), results(faces.images), strict=True):
        assert_allclose(found, expected, atol=1e-8)


@each([ON_DEVICES[2], ON_DEVICES[7], ON_THE_HOST[2]])
def test_a_networks_outputs(estimator, faces):
    torch = pytest.importorskip("torch")
    X, y = torch.asarray(faces.data[1:]).requires_grad_().bfloat16(), faces.target[1:].astype("u2")
    with config_context(array_api_dispatch=True):
        assert_array_equal(estimator.fit(X, y, faces.factors[1:]).predict(X), y)


def test_the_algebra(send):
    tensor = np.random.default_rng(0).normal(size=(6, 5, 4))
    core, matrices = algebra.m_mode_svd(send(tensor), [3, 2])
    rebuilt = algebra.multi_mode_product(core, dict(enumerate(matrices)))
    core, matrices = algebra.m_mode_svd(tensor, [3, 2])
    assert_allclose(to_host(rebuilt), algebra.multi_mode_product(core, dict(enumerate(matrices))))
    assert_allclose(to_host(algebra.rank_one(send(tensor))[0]), algebra.rank_one(tensor)[0])


def test_bad_input_on_a_device(faces, send):
    X, model = faces.data, ml.MultilinearProjectionCP()
    model.fit(send(X), faces.target, faces.factors)
    for message, probes in [
        ("NaN", send(np.where(X > 0.5, np.nan, X))),
        ("real numbers", send(1j * X)),
        ("at least one sample", send(X[:0])),
        ("features", send(X[:, 1:])),
        ("same namespace and device", X),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(probes)


def test_a_device_without_dispatch_names_the_setting(faces):
    X = array_api_strict.asarray(faces.data, device=array_api_strict.Device("device1"))
    with pytest.raises(ValueError, match="array_api_dispatch=True"):
        ml.MultilinearPCA().fit(X, faces.target, faces.factors)


@each([ON_DEVICES[2], ON_DEVICES[5], ON_DEVICES[7]])
def test_a_device_without_float64(estimator, faces):
    X, rows = (255 * faces.data).astype(np.uint8), ROWS["holes and repeats"]
    send = partial(array_api_strict.asarray, device=array_api_strict.Device("no_float64"))
    with config_context(array_api_dispatch=True):
        estimator.fit(send(X[rows]), faces.target.iloc[rows], faces.factors.iloc[rows])
        assert_array_equal(to_host(estimator.predict(send(X[rows]))), faces.target.iloc[rows])
