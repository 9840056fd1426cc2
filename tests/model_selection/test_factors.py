import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import ShuffleSplit, cross_val_predict, cross_val_score

from skmultilinear import MultilinearProjectionCP
from skmultilinear.model_selection import (
    LeaveOneViewOut,
    compare,
    cross_val_predict_factors,
    factor_scorer,
)

MODEL = MultilinearProjectionCP()


def test_the_target_column_is_cross_val_predict(faces, routing):
    X, y, factors = faces.images, faces.target, faces.factors.set_axis(range(90, 0, -1))
    table = cross_val_predict_factors(MODEL, X, y, factors)
    assert table.index.equals(factors.index)
    assert_array_equal(table.target, cross_val_predict(MODEL, X, y, params={"factors": factors}))
    with pytest.raises(ValueError, match="twice"):
        cross_val_predict_factors(MODEL, X, y, factors, cv=ShuffleSplit(20))


def test_scorers_agree_with_the_predicted_factors(faces):
    X, y, factors, cv = faces.images, faces.target, faces.factors, LeaveOneViewOut(inner=True)
    errors = (cross_val_predict_factors(MODEL, X, y, factors, cv=cv).view - factors.view).dropna()
    scorer = factor_scorer("view", "error")
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(MODEL, X, y, cv=cv, scoring=scorer, params={"factors": factors})
    assert -scores.mean() == pytest.approx(errors.abs().mean())
    assert_array_equal(
        compare([MODEL], X, y, factors, inner=True, scoring=scorer).squeeze(), scores
    )


def test_the_error_takes_the_shorter_way_round(faces):
    model = MultilinearProjectionCP().fit(faces.images, faces.target, faces.factors)
    data = model, faces.images, faces.target
    assert factor_scorer("view", period=360)(*data, factors=faces.factors + 350) == -10
    assert factor_scorer("view")(*data, factors=pd.Series([0] * 90, name="view")) == 0.2
    assert factor_scorer("person")(*data) == model.score(*data[1:])
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        factor_scorer("view")(*data)
