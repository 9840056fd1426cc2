from unittest.mock import patch

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skmultilinear import (
    MultilinearICA,
    MultilinearPCA,
    MultilinearProjectionCP,
    TensorFacesClassifier,
    predict_factors,
)
from skmultilinear._tensor._data_tensor import DataTensor
from skmultilinear.model_selection import (
    LeaveOneViewOut,
    RankSearchCV,
    _search,
    factor_scorer,
    rank_grid,
)

pytestmark = pytest.mark.filterwarnings("ignore:n_components was lowered")
GRID = rank_grid(target=[1, 4], view=[2, 5], illumination=[1, 2])


@pytest.fixture(autouse=True, scope="module")
def _threads_for_few_samples():
    with patch.object(_search, "MIN_THREADED_SAMPLES", 0):
        yield


# Sensitive to any difference between two models.
MARGIN = make_scorer(
    lambda _, scores: scores.max(axis=1).mean(), response_method="decision_function"
)


def covering(model, X, y):
    X[:, :300] = 0
    return model.score(X, y)


def fussy(model, X, y):
    return 1 / (model.n_components_["view"] - 2)


def two_scores(model, X, y):
    return {"a": model.score(X, y), "b": X.mean()}


SCORINGS = [
    (None, True),
    (None, False),
    ("f1_macro", "any name"),
    (MARGIN, lambda results: sum(key.startswith("mean_test") for key in results)),
    ("accuracy", np.True_),
    (covering, True),
    (two_scores, "a"),
    (two_scores, False),
    (["accuracy", "f1_macro"], False),
    ({"a": "accuracy", "m": MARGIN}, "m"),
    ({"a": covering, "b": "accuracy"}, "b"),
    ({"a": "accuracy", "b": fussy}, "a"),
]


def assert_same_search(estimator, grid, X, y, fit_params, **options):
    options = {"cv": LeaveOneViewOut(inner=True), **options}
    with threadpool_limits(2):  # so that candidates run side by side
        ours = RankSearchCV(estimator, grid, **options).fit(X, y, **fit_params)
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params)
    assert {key for key in ours.cv_results_ if "used" not in key} == set(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith(("split", "mean_t", "std_t")):
            assert_allclose(ours.cv_results_[key], expected, atol=1e-7)
        elif key.startswith("param_"):
            assert ours.cv_results_[key].tolist() == expected.tolist()
    assert ours.get_params(deep=False) == theirs.get_params(deep=False)
    assert {key for key in vars(ours) if key.endswith("_")} == {
        key for key in vars(theirs) if key.endswith("_")
    }
    assert (ours.multimetric_, type(ours.scorer_)) == (theirs.multimetric_, type(theirs.scorer_))
    assert getattr(ours, "best_params_", None) == getattr(theirs, "best_params_", None)
    if theirs.refit:
        assert_allclose(ours.predict(X), theirs.predict(X))
    return ours


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:One or more of the")
@pytest.mark.parametrize(("scoring", "refit"), SCORINGS)
@settings(max_examples=4)
@given(
    kind=st.sampled_from([MultilinearProjectionCP, TensorFacesClassifier]),
    ranks=st.lists(st.sampled_from([1, 3, 0.9, None]), min_size=1, max_size=2, unique=True),
    center=st.booleans(),
    dropped=st.sets(st.integers(0, 89), max_size=8),
    n_features=st.sampled_from([40, 480]),
    train=st.booleans(),
)
def test_any_search_is_a_grid_search(
    faces, scoring, refit, kind, ranks, center, dropped, n_features, train
):
    rows = np.setdiff1d(np.arange(90), list(dropped))
    X, factors = faces.data[rows][:, :: 480 // n_features], faces.factors.iloc[rows]
    model = kind(basis=MultilinearPCA(center=center))
    options = {"scoring": scoring, "refit": refit, "return_train_score": train}
    grid = rank_grid(target=ranks, view=[2, 3])
    labels = {"factors": factors, "groups": factors.view}
    assert_same_search(model, grid, X, faces.target[rows], labels, **options)


@pytest.mark.parametrize(
    "rows", [np.r_[:90], np.r_[4:90, 10:20]], ids=["full", "holes and repeats"]
)
@pytest.mark.parametrize(
    "estimator",
    [
        MultilinearProjectionCP(),
        MultilinearProjectionCP(basis=MultilinearPCA(center=False)),
        MultilinearProjectionCP(basis=MultilinearICA()),
        TensorFacesClassifier(),
    ],
)
def test_the_results_are_those_of_grid_search(faces, estimator, rows):
    labels = {"factors": faces.factors.iloc[rows], "groups": faces.factors.view[rows]}
    options = {"scoring": {"a": "accuracy", "m": MARGIN}, "refit": "m", "return_train_score": True}
    assert_same_search(estimator, GRID, faces.images[rows], faces.target[rows], labels, **options)


@pytest.mark.parametrize("last", [[], [("svc", SVC())]])
def test_pipelines_whose_earlier_steps_vary_too(faces, routing, last):
    pipeline = Pipeline([("first", StandardScaler()), ("model", MultilinearProjectionCP()), *last])
    grid = rank_grid("model", view=[2, 3])
    grids = [grid | {"first__with_std": [True, False]}, grid | {"first": [PCA(9, random_state=0)]}]
    labels = {
        "factors" if routing else "model__factors": faces.factors,
        "groups": faces.factors.view,
    }
    assert_same_search(pipeline, grids, faces.data, faces.target, labels)


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_each_backend_and_the_ranks_really_used(faces, backend):
    labels = {"factors": faces.factors, "groups": faces.factors.view}
    X, y = faces.images, faces.target
    with joblib.parallel_config(backend):
        search = assert_same_search(MultilinearProjectionCP(), GRID, X, y, labels, n_jobs=2)
    assert set(search.cv_results_["used_n_components__view"]) == {2, 4}
    assert search.score(X, y) == np.mean(predict_factors(search, X).target == y)


def test_candidates_do_not_touch_the_features(faces, monkeypatch):
    monkeypatch.delattr(DataTensor, "span")
    search = RankSearchCV(MultilinearProjectionCP(), rank_grid(view=[2, 3]), refit=False)
    search.fit(faces.images, faces.target, factors=faces.factors)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_the_head_is_fitted_once_a_fold_and_may_feed_a_decomposition(faces):
    sizes = []
    head = FunctionTransformer(lambda X: sizes.append(len(X)) or X**2)
    pipeline = Pipeline([("head", head), ("model", MultilinearPCA()), ("svc", SVC())])
    grid = rank_grid("model", view=[2, 3], illumination=[2, 3])
    labels = {"model__factors": faces.factors, "groups": faces.factors.view}
    search = RankSearchCV(pipeline, grid, cv=LeaveOneViewOut(), refit=False)
    search.fit(faces.data, faces.target, **labels)
    assert sizes == [72, 18] * 5
    assert_same_search(pipeline, grid, faces.data, faces.target, labels)


def test_a_decomposition_keeps_its_alias_and_its_output(faces):
    with config_context(enable_metadata_routing=True):
        pca = MultilinearPCA().set_fit_request(factors="design").set_output(transform="pandas")
        some = FunctionTransformer(lambda table: table.filter(like="view0"))
        pipeline = Pipeline([("model", pca), ("some", some), ("svc", SVC())])
        labels = {"design": faces.factors, "groups": faces.factors.view}
        assert_same_search(
            pipeline, rank_grid("model", view=[2, 3]), faces.data, faces.target, labels
        )


def test_a_head_is_not_shared_where_that_would_show(faces):
    class Shifting(StandardScaler):
        def fit_transform(self, X, y=None):
            return self.fit(X).transform(X) + 1

    model, rows = ("model", MultilinearProjectionCP()), np.arange(90)
    heads = {"steps": [[("head", head), model] for head in (Shifting(), PCA(2, random_state=0))]}
    for cv in 2, [(rows, rows[::2])]:
        pipeline = Pipeline(heads["steps"][0])
        assert_same_search(pipeline, heads, faces.data, faces.target, {}, cv=cv, scoring=MARGIN)


def test_a_test_fold_in_another_unit_is_refused(faces):
    X, cv = faces.images.copy(), [(np.arange(1, 90, 2), np.arange(0, 90, 2))]
    X[::2] = np.round(255 * X[::2])
    with pytest.raises(ValueError, match="usually by 255"):
        RankSearchCV(MultilinearProjectionCP(), {}, cv=cv, error_score="raise").fit(X, faces.target)


def test_a_wild_sample_spoils_no_other(faces):
    X, cv = faces.data.copy(), [(np.arange(1, 90, 2), np.arange(0, 90, 2))]
    X[0, 7] = 1e12
    assert_same_search(TensorFacesClassifier(), {}, X, faces.target, {}, cv=cv, refit=False)


def test_a_failed_fit_has_no_rank(faces):
    search = RankSearchCV(MultilinearProjectionCP(3), {"alpha": [-1, 1]}, cv=2, error_score=-1)
    with pytest.warns(FitFailedWarning):
        search.fit(faces.images, faces.target)
    assert list(search.cv_results_["used_n_components__target"]) == [0, 3]


def test_folds_past_the_memory_budget_are_fitted_on_their_own(faces):
    labels = {"factors": faces.factors, "groups": faces.factors.view}
    with config_context(working_memory=0.07):  # room for the kernel and three folds
        options = {"scoring": MARGIN, "cv": LeaveOneViewOut()}
        assert_same_search(
            TensorFacesClassifier(), GRID, faces.data, faces.target, labels, **options
        )


def test_a_splitter_sees_the_samples_and_the_grid_may_replace_the_model(faces):
    class ByBrightness(KFold):
        def split(self, X, y=None, groups=None):
            order = np.argsort(X.mean(axis=1))
            return [(order[::2], order[1::2]), (order[1::2], order[::2])]

    pipeline = Pipeline([("model", MultilinearProjectionCP())])
    grid = [rank_grid("model", target=[3]), {"model": [SVC()]}]
    search = assert_same_search(pipeline, grid, faces.data, faces.target, {}, cv=ByBrightness(2))
    assert list(search.cv_results_["used_n_components__target"]) == [3, 0]


def test_weights_reach_the_scorer(faces, routing):
    model, scoring, labels = SVC(), "accuracy", {}
    if routing:
        model, labels = MultilinearProjectionCP(2), {"factors": faces.factors}
        scoring = make_scorer(accuracy_score).set_score_request(sample_weight=True)
    labels |= {"sample_weight": 1.0 + np.arange(90) % 7, "groups": faces.factors.view}
    assert_same_search(model, {}, faces.data, faces.target, labels, scoring=scoring)


def test_callbacks_follow_the_same_tasks(faces):
    class Recorder:
        def __init__(self):
            self.tasks = []

        def on_fit_task_end(self, estimator, context):
            self.tasks.append(context.task_name)

        setup = teardown = on_fit_task_begin = lambda self, estimator, context: None

    recorders = {kind: Recorder() for kind in (RankSearchCV, GridSearchCV)}
    for kind, recorder in recorders.items():
        search = kind(MultilinearProjectionCP(), rank_grid(target=[2, 3]), cv=2)
        search.set_callbacks(recorder).fit(faces.data, faces.target)
    assert recorders[RankSearchCV].tasks == recorders[GridSearchCV].tasks != []


@pytest.mark.parametrize(
    "name", ["n_jobs", "cv", "scoring", "verbose", "error_score", "return_train_score"]
)
def test_bad_parameters_are_named(faces, name):
    with pytest.raises(ValueError, match=name):
        RankSearchCV(MultilinearProjectionCP(), {}, **{name: "nonsense"}).fit(
            faces.data, faces.target
        )


def test_a_scorer_may_look_at_the_images(faces):
    def fidelity(model, X, y):
        return -np.abs(model.inverse_transform(model.transform(X)) - X).mean()

    labels = {"factors": faces.factors, "groups": faces.factors.view}
    X, y = faces.images, faces.target
    assert_same_search(MultilinearProjectionCP(), GRID, X, y, labels, scoring=fidelity)


def test_a_factor_scorer_needs_no_routing(faces, routing):
    search = RankSearchCV(
        MultilinearProjectionCP(),
        {},
        scoring=factor_scorer("view"),
        cv=KFold(5, shuffle=True, random_state=0),
    )
    assert search.fit(faces.images, faces.target, factors=faces.factors).best_score_ > 0.5


def test_failures_and_progress(faces, capsys):
    search = RankSearchCV(MultilinearProjectionCP(), {"alpha": [-1, 1]}, cv=2)
    with pytest.warns() as caught:
        search.fit(faces.images, faces.target)
    assert [own.category for own in caught] == [FitFailedWarning, UserWarning]
    assert "alpha" in str(caught[0].message)
    assert list(search.cv_results_["rank_test_score"]) == [2, 1]
    assert not capsys.readouterr().err
    with pytest.raises(ValueError, match="All the 2 fits failed"):
        search.set_params(param_grid={"alpha": [-1]}, verbose=1).fit(faces.images, faces.target)
    assert search.best_params_ == {"alpha": 1}
    assert "2/2" in capsys.readouterr().err
