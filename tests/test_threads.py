"""Estimators under several threads."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import skmultilinear as ml
from skmultilinear._backend import add_up, filters_kept, map_blocks
from skmultilinear.preprocessing import ImageStandardizer
from tests.estimators import ESTIMATORS, each

ENROLLING = [
    *(e for e in ESTIMATORS if hasattr(e, "enroll")),
    ml.OpenSetClassifier(ml.TensorFacesClassifier(), false_accept_rate=0.5, n_splits=2),
]


@pytest.fixture(autouse=True)
def _switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@each(ENROLLING)
@pytest.mark.filterwarnings("ignore:.*own samples are rejected")
def test_a_prediction_is_the_old_one_or_the_new_one(estimator, faces):
    """Each newcomer sorts first, and so moves every other class."""
    X, y, done = faces.images, -faces.target, Event()
    estimator.fit(X[:45], y[:45], faces.factors[:45])
    answers = [list(estimator.predict(X[::5]))]

    def read():
        seen = [list(estimator.predict(X[::5]))]
        while not done.is_set():
            seen.append(list(estimator.predict(X[::5])))
        return seen

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            for person in (-3, -4, -5):
                estimator.enroll(X[y == person], y[y == person])
                answers.append(list(estimator.predict(X[::5])))
        finally:
            done.set()
    assert all(answer in answers for answer in reader.result())


@each(ENROLLING)
def test_concurrent_enrolments_all_last(estimator, faces):
    estimator.fit(faces.images[:45], faces.target[:45], faces.factors[:45])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: estimator.enroll(faces.images[[row]], [row]), range(45, 90, 12)))
    assert list(estimator.classes_) == [0, 1, 2, 45, 57, 69, 81]


def test_overlapping_calls_leave_the_filters_and_the_thread_limit(faces):
    models = [
        ml.MultilinearICA(2),
        ml.MultilinearProjectionCP(),
        ml.NonlinearTensorFaceClassifier(manifold=ml.manifold.DataManifold()),
        ml.ImageRecognizer([make_pipeline(ImageStandardizer(), PCA(5))], image_shape=(24, 20)),
    ]

    def use(model):
        model = clone(model).fit(table := pd.DataFrame(faces.data), faces.target, faces.factors)
        for _ in range(5):
            (getattr(model, "predict_factors", None) or model.transform)(table[:9])

    with threadpool_limits(2):
        before = list(warnings.filters), threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(use, 2 * models))
        assert (warnings.filters, threadpool_info()) == before


def test_a_race_is_undone_but_a_users_own_filter_stays():
    before, first, second = list(warnings.filters), *(warnings.catch_warnings() for _ in "12")

    def overlap():
        with filters_kept():
            second.__enter__()

    with filters_kept(), ThreadPoolExecutor() as pool:
        first.__enter__()
        warnings.simplefilter("ignore")
        pool.submit(overlap).result()
        first.__exit__()
        second.__exit__()
    assert warnings.filters == before
    with filters_kept():
        warnings.filterwarnings("ignore", "mine")
    assert warnings.filters[1:] == before


def test_a_call_may_outlast_a_users_own_block():
    before, call = list(warnings.filters), filters_kept()
    with warnings.catch_warnings(action="ignore"):
        call.__enter__()
    call.__exit__(None, None, None)
    assert warnings.filters == before


def test_a_search_gives_the_threads_back_whether_or_not_it_fails(faces):
    search = ml.model_selection.RankSearchCV(
        ml.MultilinearProjectionCP(), {}, n_jobs=2, refit=False
    )
    with threadpool_limits(2):
        before = list(warnings.filters), threadpool_info()
        search.fit(faces.data, faces.target)
        with pytest.raises(ValueError, match="alpha"):
            search.set_params(param_grid={"alpha": [-1]}).fit(faces.data, faces.target)
        assert (warnings.filters, threadpool_info()) == before


def test_a_failure_in_adding_up_gives_the_threads_back():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ValueError, match="broadcast") as failure:
            add_up(map_blocks(lambda n: [np.ones(n)], range(2, 20)))
        assert failure.tb is not None
        assert threadpool_info() == before
