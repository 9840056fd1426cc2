"""Memory follows the job: memory maps are read in blocks, and probes in batches."""

import tracemalloc

import numpy as np
import pytest
from sklearn import clone, config_context
from threadpoolctl import threadpool_limits

import skmultilinear as ml
from skmultilinear.preprocessing import GradientHistograms, LocalContrast
from tests.estimators import ESTIMATORS, each
from tests.helpers import assert_close, planted

RANKS = {"target": 5, "view": 3, "light": 2}


@pytest.fixture(autouse=True)
def _two_threads():
    with threadpool_limits(2):
        yield


def peak(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@each(
    [ml.MultilinearPCA(RANKS), ml.MultilinearProjectionCP(RANKS), ml.TensorFacesClassifier(RANKS)]
)
@pytest.mark.parametrize(("dtype", "kept"), [(np.uint8, 1), (np.float32, 0.9)])
def test_a_memory_map_is_fitted_in_blocks(estimator, dtype, kept, tmp_path):
    small, y, factors, _ = planted((20, 9, 8), (5, 3, 2), 500, noise=0.1)
    rows = np.random.default_rng(0).random(len(y)) < kept
    small, y, factors = (128 + 4 * small[rows]).clip(0, 255).astype(dtype), y[rows], factors[rows]
    copies = 100 // small.itemsize
    np.save(tmp_path / "X.npy", np.tile(small, copies))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    with config_context(working_memory=2):  # to scale: this map is a fifteenth of a gigabyte
        assert peak(estimator.fit, X, y, factors) < X.nbytes / 2
    # Repeating the features changes neither the mode matrices nor the responses.
    method = "transform" if hasattr(estimator, "transform") else "decision_function"
    expected = getattr(clone(estimator).fit(small, y, factors), method)(small[:9])
    assert_close(getattr(estimator, method)(X[:9]), expected, 1e-6 if kept == 1 else 0.02)


@pytest.mark.parametrize("ranks", [None, {"target": 9, "light": 3}])
def test_the_manifold_is_fitted_in_one_copy_of_the_cells(ranks):
    X, y, factors, _ = planted((30, 5, 4), (9, 4, 3), 4000, noise=0.1)
    factors["view"] = np.array(list("caebd"))[factors["view"]]  # which must be put in order
    with config_context(working_memory=1):
        assert peak(ml.NonlinearTensorFaceClassifier(ranks).fit, X, y, factors) < 1.5 * X.nbytes


def test_a_tall_array_is_read_in_narrow_blocks():
    X = np.random.default_rng(0).integers(255, size=(24_000, 800), dtype=np.uint8)
    y, view = np.arange(len(X)) % 20, np.arange(len(X)) // 20 % 6
    with config_context(working_memory=1):
        assert peak(ml.MultilinearPCA(2).fit, X, y, view) < X.nbytes / 2


@each([*ESTIMATORS, LocalContrast(), GradientHistograms()])
def test_prediction_honours_the_working_memory(estimator, faces):
    labels = [faces.factors] * hasattr(estimator, "_read")
    images = (255 * faces.images).astype(np.uint8)
    estimator.fit(images, faces.target, *labels)
    method = getattr(estimator, "predict", None) or estimator.transform
    probes = np.tile(images, (8, 1, 1))
    with config_context(working_memory=1):
        assert peak(method, probes) < 2 * 2**20 + 2 * method(probes).nbytes


@each([e for e in ESTIMATORS if hasattr(e, "predict") and type(e) is not ml.ImageRecognizer])
def test_no_matrix_of_all_samples_by_all_samples(estimator):
    X, y, factors, _ = planted((200, 6, 6), (10, 3, 3), 24, noise=0.1)
    holed = np.random.default_rng(0).random(len(X)) > 0.1

    def use():
        estimator.fit(X[holed], y[holed], factors[holed]).predict_factors(X[:20])
        getattr(estimator, "transform", len)(X[:20])

    assert peak(use) < 8 * len(X) ** 2 / 4
