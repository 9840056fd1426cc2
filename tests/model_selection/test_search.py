import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skmultilinear import (
    MultilinearICA,
    MultilinearPCA,
    MultilinearProjectionCP,
    TensorFacesClassifier,
    predict_factors,
)
from skmultilinear.algebra._data_tensor import DataTensor
from skmultilinear.model_selection import LeaveOneViewOut, RankSearchCV, factor_scorer, rank_grid

pytestmark = pytest.mark.filterwarnings("ignore:n_components was lowered")
GRID = rank_grid(target=[1, 4], view=[2, 5], illumination=[1, 2])


def margin(model, X, y):
    """Sensitive to any difference between two models."""
    return model.decision_function(X).max(axis=1).mean()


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
    assert ours.best_params_ == theirs.best_params_
    assert_allclose(ours.predict(X), theirs.predict(X))
    return ours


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
    options = {"scoring": {"a": "accuracy", "m": margin}, "refit": "m", "return_train_score": True}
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


def test_parallel_folds_and_the_ranks_really_used(faces, routing):
    labels = {"factors": faces.factors, "groups": faces.factors.view}
    X, y = faces.images, faces.target
    search = assert_same_search(MultilinearProjectionCP(), GRID, X, y, labels, n_jobs=2)
    assert set(search.cv_results_["used_n_components__view"]) == {2, 4}
    assert search.score(X, y) == np.mean(predict_factors(search, X).target == y)


def test_candidates_do_not_touch_the_features(faces, monkeypatch):
    monkeypatch.delattr(DataTensor, "span")
    search = RankSearchCV(MultilinearProjectionCP(), rank_grid(view=[2, 3]), refit=False)
    search.fit(faces.images, faces.target, factors=faces.factors)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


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
    with pytest.warns(FitFailedWarning, match="2 of 4 fits failed.*alpha"):
        search.fit(faces.images, faces.target)
    assert list(search.cv_results_["rank_test_score"]) == [2, 1]
    assert not capsys.readouterr().err
    with pytest.raises(ValueError, match="2 of 2 fits failed"):
        search.set_params(param_grid={"alpha": [-1]}, verbose=1).fit(faces.images, faces.target)
    assert search.best_params_ == {"alpha": 1}
    assert "2/2" in capsys.readouterr().err
