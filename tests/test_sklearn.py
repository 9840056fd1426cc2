"""scikit-learn's own checks, and its meta-estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks as checks

from skmultilinear import MultilinearProjectionCP, OpenSetClassifier, predict_factors
from skmultilinear.model_selection import LeaveOneViewOut, rank_grid
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast
from tests.estimators import ESTIMATORS, each

# scikit-learn's checks pass a few flat samples, and no factors.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*own samples are rejected", "ignore:factors is missing", "ignore:X is flat"
)
PUBLIC = [
    *ESTIMATORS,
    OpenSetClassifier(),
    ImageStandardizer(),
    LocalContrast(),
    GradientHistograms(),
]
TRANSFORMERS = [e for e in PUBLIC if hasattr(e, "transform")]


def expected_failures(estimator):
    names = "check_classifiers_classes", "check_classifiers_one_label", "check_classifiers_train"
    reason = "it may reject a sample, where the check allows only the trained classes"
    return dict.fromkeys(names, reason) if isinstance(estimator, OpenSetClassifier) else {}


@checks.parametrize_with_checks(PUBLIC, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@each(PUBLIC)
def test_the_docstring_has_references(estimator):
    assert "References\n" in type(estimator).__doc__


def test_a_warning_points_at_the_users_line(faces):
    with pytest.warns(UserWarning, match="lowered") as caught:
        MultilinearProjectionCP(99).fit(faces.images, faces.target, faces.factors)
    assert caught[0].filename == __file__


@each(PUBLIC)
def test_column_names(estimator):
    checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@each(TRANSFORMERS)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
    ],
)
def test_output_names(estimator, check):
    check(type(estimator).__name__, estimator)


@each(ESTIMATORS)
@pytest.mark.parametrize("first", [StandardScaler(), PCA(40, random_state=0)], ids=str)
def test_in_a_pipeline(estimator, first, faces, routing):
    last = [("svc", SVC())] if hasattr(estimator, "transform") else []
    pipeline = Pipeline([("first", clone(first)), ("model", estimator), *last])
    pipeline.set_output(transform="pandas")
    pipeline.fit(
        faces.data, faces.target, **{"factors" if routing else "model__factors": faces.factors}
    )
    assert pipeline["model"].factor_names_ == ["target", "view", "illumination"]
    assert pipeline.score(faces.data, faces.target) > 0.5
    if is_classifier(estimator):
        expected = pipeline["model"].predict_factors(pipeline["first"].transform(faces.data))
        assert predict_factors(pipeline, faces.data).equals(expected)


@each([e for e in ESTIMATORS if is_classifier(e)])
def test_nested_cross_validation(estimator, faces, routing):
    X, y, factors = faces.images, faces.target, faces.factors
    inner = LeaveOneViewOut(inner=True) if routing else 2
    search = GridSearchCV(estimator, {}, cv=inner, error_score="raise")
    groups = {} if routing else {"groups": factors.view}
    outer = LeaveOneViewOut(inner=True)
    scores = cross_val_score(search, X, y, cv=outer, params={"factors": factors}, **groups)
    seen = factors.view != 0
    assert scores[1] == estimator.fit(X[seen], y[seen], factors[seen]).score(X[~seen], y[~seen])


def test_a_rank_sweep_has_a_column_for_each_factor(faces, routing):
    grid = rank_grid(target=[3, 6], view=[2, 3])
    search = GridSearchCV(MultilinearProjectionCP(), grid, cv=LeaveOneViewOut())
    search.fit(faces.images, faces.target, factors=faces.factors, groups=faces.factors.view)
    assert list(search.cv_results_["param_n_components__view"]) == [2, 3, 2, 3]
    assert search.best_estimator_.n_components_["target"] == 6
    assert_allclose(predict_factors(search, faces.images).target, search.predict(faces.images))


def test_the_basis_has_nested_parameters(faces):
    model = MultilinearProjectionCP().set_params(basis__center=False, basis__n_components__view=2)
    model.fit(faces.images, faces.target, faces.factors)
    assert model.n_components_["view"] == 2
    assert not np.any(model.basis_.mean_)


def test_predict_factors_needs_a_recogniser(faces):
    with pytest.raises(ValueError, match="neither has predict_factors"):
        predict_factors(SVC().fit(faces.data, faces.target), faces.data)
