import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skmultilinear as ml
from tests.estimators import ESTIMATORS, each

GUARD = ml.OpenSetClassifier(false_accept_rate=0.3, n_splits=2)


@each([*(own for own in ESTIMATORS if hasattr(own, "predict")), GUARD])
def test_candidates_are_the_highest_scores_in_order(estimator, faces):
    X, factors = faces.images[::7], faces.factors[::7]
    estimator.fit(faces.images, [f"p{i}" for i in faces.target], faces.factors)
    with config_context(working_memory=0.05):
        table = estimator.predict_candidates(X, 3, factors)
    assert list(table)[:4] == ["probe", "rank", "target", "score"]
    assert_array_equal(table[["probe", "rank"]], [(i, r) for i in range(13) for r in (1, 2, 3)])
    cells = table.probe, np.searchsorted(estimator.classes_, table.target)
    scores = estimator.decision_function(X, factors)
    assert_allclose(table.score, -np.sort(-scores)[:, :3].ravel(), atol=1e-6)
    assert_allclose(table.score, scores[cells], atol=1e-6)
    assert ("probability" in table) == hasattr(estimator, "predict_proba")
    if "probability" in table:
        assert_allclose(table.probability, estimator.predict_proba(X, factors)[cells], atol=1e-9)


def test_two_classes_have_a_score_each_and_ties_go_as_in_predict():
    model = ml.MultilinearClassifier().fit(np.ones((4, 3)), ["b", "a"] * 2)
    table = model.predict_candidates(np.ones((1, 3)))
    assert table.target.tolist() == [*model.predict(np.ones((1, 3))), "b"]
    assert table.probability.tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="k must be an integer of at least 1"):
        model.predict_candidates(np.ones((1, 3)), 0)


def test_a_guard_says_which_probes_it_accepts(faces):
    known = faces.target < 5
    guard = ml.OpenSetClassifier(false_accept_rate=0.2).fit(
        faces.images[known], faces.target[known]
    )
    best = guard.predict_candidates(faces.images, k=2).query("rank == 1")
    assert_array_equal(best.target.where(best.accepted, -1), guard.predict(faces.images))
    assert 0 < best.accepted.mean() < 1


def test_probes_keep_a_tables_index_through_a_pipeline(faces):
    X = pd.DataFrame(faces.data).rename(index="photo {}".format)
    model = make_pipeline(StandardScaler(), ml.TensorFacesClassifier()).fit(X, faces.target)
    assert ml.predict_candidates(model, X[3:5], 2).probe.tolist() == 2 * ["photo 3"] + 2 * [
        "photo 4"
    ]
