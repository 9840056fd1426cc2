"""Dask arrays and joblib's Dask backend, on two workers, against the local result."""

import tracemalloc
from functools import partial

import dask
import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.pipeline import make_pipeline

import skmultilinear as ml
from skmultilinear._backend import map_rows, working_memory
from skmultilinear.model_selection import LeaveOneViewOut, RankSearchCV, compare, rank_grid
from skmultilinear.plotting import ProjectionDisplay
from skmultilinear.preprocessing import LocalContrast
from skmultilinear.recognition import _flat
from tests.estimators import ESTIMATORS, TRUNCATED, each
from tests.helpers import METHODS, assert_close, planted


@pytest.fixture(scope="module")
def cluster():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **settings) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def assert_same_model(estimator, X, y, factors, chunks):
    expected, lazy = clone(estimator).fit(X, y, factors), da.from_array(X, chunks)
    estimator.fit(lazy, y, factors)
    lazy = da.from_array(X := (0.7 * X + 0.3 * X[::-1]).astype(X.dtype), chunks)
    for method in filter(partial(hasattr, estimator), METHODS):
        found = getattr(estimator, method)(lazy)
        assert isinstance(found, da.Array if method in ("transform", "residual") else np.ndarray)
        assert_close(np.asarray(found), getattr(expected, method)(X))
    if hasattr(estimator, "predict_factors"):
        pd.testing.assert_frame_equal(estimator.predict_factors(lazy), expected.predict_factors(X))
        if hasattr(estimator, "adapt") and not hasattr(estimator, "estimator"):
            estimator.adapt(lazy[:40]), expected.adapt(X[:40])
        assert_close(estimator.score_samples(lazy, factors), expected.score_samples(X, factors))
        assert_array_equal(estimator.predict(lazy, factors), expected.predict(X, factors))


@each([*ESTIMATORS, TRUNCATED[1], ml.OpenSetClassifier(TRUNCATED[1], false_accept_rate=0.5)])
@pytest.mark.filterwarnings("ignore:Sending large graph", "ignore:.*own samples are rejected")
def test_on_a_cluster(estimator, faces, client):
    rows = np.random.default_rng(0).integers(90, size=150)  # with holes and repeats
    X, y, factors = faces.images[rows], faces.target.iloc[rows], faces.factors.iloc[rows]
    assert_same_model(estimator, X, y, factors, (60, 24, 20))


@pytest.mark.parametrize("chunks", [(25, -1, -1), (-1, 5, -1), (40, 7, 9), ((50, 0, 40), -1, -1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_any_chunks_on_the_local_scheduler(chunks, dtype, faces):
    X = (255 * faces.images).astype(dtype)
    with config_context(working_memory=0.03):
        assert_same_model(clone(TRUNCATED[1]), X, faces.target, faces.factors, chunks)


@pytest.mark.parametrize(("n_people", "exact"), [(4, 3000), (12, 3000), (12, 0)])
def test_each_route_to_the_principal_components(n_people, exact, monkeypatch):
    monkeypatch.setattr(_flat, "MAX_FEATURES", 20)
    monkeypatch.setattr(_flat, "N_COMPONENTS", 20)
    monkeypatch.setattr(_flat, "MAX_EXACT", exact)
    X, y, factors, _ = planted((n_people, 4, 2), (3, 3, 2), 60, noise=1)
    assert_same_model(ml.MultilinearClassifier(), X, y, factors, (20, 25))


@pytest.mark.parametrize("scheduler", ["cluster", "synchronous"])
def test_the_array_is_never_gathered(scheduler, client):
    _, y, factors, _ = planted((20, 5, 4))
    X = da.random.default_rng(0).random((400, 20_000), chunks=(40, -1))
    model = ml.MultilinearProjectionCP({"target": 3, "view": 2, "light": 1})
    model.set_params(basis__max_iter=0)
    with dask.config.set({} if scheduler == "cluster" else {"scheduler": scheduler}):
        tracemalloc.start()
        with config_context(working_memory=16):
            labels = model.fit(X, y, factors).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_array_equal(labels, clone(model).fit(X.compute(), y, factors).predict(X.compute()))


def test_a_pipeline_stays_lazy_and_a_later_fit_changes_nothing(faces):
    X, y, labels = faces.images, faces.target, {"multilinearpca__factors": faces.factors}
    pipeline = make_pipeline(LocalContrast(), ml.MultilinearPCA(2))
    expected = clone(pipeline).fit_transform(X, y, **labels)
    lazy = pipeline.fit_transform(da.from_array(X, 30), da.from_array(y.to_numpy()), **labels)
    pipeline.fit(X[::-1], y, **labels)
    assert_close(lazy.compute(), expected)


def test_tasks_get_the_working_memory():
    with config_context(working_memory=3):
        found = map_rows(lambda rows: rows[:, 0] * working_memory(), da.ones((4, 2), chunks=2), 1)
    assert_array_equal(found, 3 * 2**20)


def test_probes_can_be_plotted(faces):
    model = ml.MultilinearProjectionCP().fit(faces.images, faces.target, faces.factors)
    forms = faces.images[:3], da.from_array(faces.images[:3])
    assert_allclose(*(ProjectionDisplay.from_estimator(model, X).images for X in forms))


def test_bad_dask_input(faces, client):
    X, model = da.from_array(faces.data, 30), ml.MultilinearProjectionCP()
    for message, bad in [
        ("compute_chunk_sizes", X[X[:, 0] > -1]),
        ("NaN", da.where(X > 0.5, np.nan, X)),
        ("real numbers", 1j * X),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(bad, faces.target, faces.factors)


@pytest.mark.parametrize("form", [np.asarray, partial(da.from_array, chunks=(45, -1, -1))])
def test_searches_on_joblibs_dask_backend(form, faces, client):
    y, factors, model = faces.target, faces.factors, ml.MultilinearProjectionCP()
    cv, grid = LeaveOneViewOut(inner=True), rank_grid(target=[2, 5], view=[2])

    def run(X):
        search = RankSearchCV(model, grid, cv=cv, n_jobs=2, error_score="raise")
        search.fit(X, y, factors=factors, groups=factors.view)
        table = compare([model, ml.TensorFacesClassifier()], X, y, factors, inner=True, n_jobs=2)
        return search.cv_results_["mean_test_score"], table

    with joblib.parallel_config("sequential"):
        expected = run(faces.images)
    with joblib.parallel_config("dask"), get_task_stream(client) as stream:
        found = run(form(faces.images))
    assert len({task["worker"] for task in stream.data}) == 2
    assert_allclose(found[0], expected[0])
    pd.testing.assert_frame_equal(found[1], expected[1])
