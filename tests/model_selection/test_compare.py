import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skmultilinear import (
    ImageRecognizer,
    MultilinearClassifier,
    MultilinearProjectionCP,
    OpenSetClassifier,
)
from skmultilinear.model_selection import LeaveOneViewOut, compare, factor_scorer, rank_grid
from skmultilinear.preprocessing import ImageStandardizer
from tests.helpers import subjects


def test_the_table_holds_each_folds_score(faces, routing):
    models = {"cp": MultilinearProjectionCP({"view": 3}), "nn": KNeighborsClassifier(1)}
    table = compare(models, faces.images, faces.target, faces.factors, inner=True)
    assert list(table.index) == [-15, 0, 15]
    X, y, seen = faces.data, faces.target, faces.factors.view != 15
    models["cp"].fit(X[seen], y[seen], faces.factors[seen])
    models["nn"].fit(X[seen], y[seen])
    assert_allclose(table.loc[15], [m.score(X[~seen], y[~seen]) for m in models.values()])


def test_factors_reach_into_pipelines_and_searches(faces, routing):
    pipeline = make_pipeline(PCA(20, random_state=0), MultilinearProjectionCP({"view": 2}))
    grid = rank_grid("multilinearprojectioncp", illumination=[3])
    search = GridSearchCV(pipeline, grid, cv=LeaveOneViewOut())
    models = [pipeline, search, AdaBoostClassifier(n_estimators=2)]
    table = compare(models, faces.images, faces.target, faces.factors, inner=True)
    assert list(table) == ["MultilinearProjectionCP", "GridSearchCV", "AdaBoostClassifier"]
    assert_allclose(table.GridSearchCV, table.MultilinearProjectionCP)


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
def test_every_backend_gives_the_same_table(faces, backend):
    arguments = [MultilinearProjectionCP(2)], faces.images, faces.target, faces.factors
    with joblib.parallel_config(backend):
        table = compare(*arguments, n_jobs=2)
    assert table.equals(compare(*arguments))


@pytest.mark.filterwarnings("ignore:.*own samples are rejected")
def test_wrappers_get_the_shape_that_their_parts_take(faces):
    flat = OpenSetClassifier(make_pipeline(PCA(20), MultilinearProjectionCP()))
    voting = VotingClassifier([("only", ImageRecognizer())])
    table = compare(
        [flat, voting], faces.images, faces.target, faces.factors, view="illumination", inner=True
    )
    assert table.VotingClassifier.item() == 1


def test_adaptation_gets_a_column_of_its_own():
    X, y, factors = subjects(4)
    models = {"ours": make_pipeline(PCA(), MultilinearClassifier()), "nn": KNeighborsClassifier(1)}
    table = compare(models, X, y, factors, view="subject", adapt=True)
    assert list(table) == ["ours", "ours, adapted", "nn"]
    assert table[["ours", "nn"]].equals(compare(models, X, y, factors, view="subject"))
    assert table["ours, adapted"].mean() > table.ours.mean() + 0.15


@pytest.mark.parametrize("name", ["person", "target"])
def test_the_target_is_left_out_by_its_name(faces, name):
    arguments = [MultilinearProjectionCP()], faces.images, faces.target, faces.factors
    table = compare(*arguments, view=name, scoring=factor_scorer("view", "error"))
    seen, model = faces.target != 2, MultilinearProjectionCP()
    model.fit(faces.images[seen], faces.target[seen], faces.factors[seen])
    errors = model.predict_factors(faces.images[~seen]).view.to_numpy() - faces.factors.view[~seen]
    assert list(table.index) == list(range(6)) and table.loc[2].item() == -errors.abs().mean()
    with pytest.raises(ValueError, match=r"is the target.*factor_scorer"):
        compare(*arguments, view=name)


def test_a_frozen_model_is_not_adapted():
    X, y, factors = subjects(4)
    model = MultilinearClassifier().fit(X[:96], y[:96])
    expected = model.decision_function(X)
    compare(FrozenEstimator(model), X, y, factors, view="subject", adapt=True)
    assert_allclose(model.decision_function(X), expected)


def test_samples_whose_view_is_missing_are_neither_trained_nor_tested(faces):
    factors = faces.factors.assign(view=faces.factors.view.mask(faces.factors.index % 7 == 0))
    given = factors.view.notna()
    expected = compare(
        MultilinearClassifier(), faces.images[given], faces.target[given], factors[given]
    )
    assert compare(MultilinearClassifier(), faces.images, faces.target, factors).equals(expected)


def test_the_folds_share_descriptions_and_score_as_if_they_did_not(faces):
    counts = []

    def profiles(images):
        counts.append(len(images))
        return images.mean(axis=1)

    rows = faces.factors["view"].abs() <= 15
    X, y, factors = faces.images[rows], faces.target[rows], faces.factors[rows]
    learning = make_pipeline(ImageStandardizer(), PCA(5))
    model = ImageRecognizer(["default", FunctionTransformer(profiles), learning])
    found = compare([model], X, y, factors, scoring="neg_log_loss")
    assert sum(counts) < 2.5 * len(X)  # to fit, to test, and a few to check the descriptor
    given = {"groups": factors["view"], "params": {"factors": factors}, "scoring": "neg_log_loss"}
    expected = cross_val_score(model, X, y, cv=LeaveOneViewOut(), **given)
    np.testing.assert_allclose(found.iloc[:, 0], expected, rtol=1e-6)
