import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skmultilinear import MultilinearPCA, MultilinearProjectionCP
from skmultilinear.datasets import make_faces
from tests.helpers import planted

X, y, factors, _ = planted(noise=0.1)


def fit(y=y, factors=factors, **params):
    return MultilinearProjectionCP(**params).fit(X, y, factors=factors)


def test_each_column_keeps_its_type():
    table = pd.DataFrame(
        {
            "target": y.map(lambda p: f"person {p}").astype("category"),
            "view": 22.5 * factors.view - 45,
            "light": pd.Categorical.from_codes(factors.light, [*"dcba", "unused"], ordered=True),
        }
    )
    model = fit(table.target, table[["view", "light"]], alpha=0)
    pd.testing.assert_frame_equal(model.predict_factors(X), table)
    assert fit(np.array([*"abcdef"])[y]).predict(X).dtype == "<U1"
    assert fit(y.astype(np.int16)).predict(X).dtype == np.int16


def test_the_target_answers_to_both_names():
    model = fit(n_components={"person": 2})
    assert model.factor_names_ == ["target", "view", "light"]
    assert model.n_components_["person"] == model.n_components_["target"] == 2
    with pytest.raises(ValueError, match="twice"):
        fit(n_components={"person": 2, "target": 3})


@pytest.mark.parametrize(
    "given, names",
    [
        (None, []),
        (factors.view, ["view"]),
        (factors.view.to_numpy(), ["factor0"]),
        (factors.to_numpy().tolist(), ["factor0", "factor1"]),
        (factors.assign(name=y.map(str)), ["view", "light"]),
    ],
)
def test_forms_of_factors(given, names):
    assert fit(factors=given).factor_names_ == ["target", *names]


def test_a_factor_with_one_level_changes_nothing():
    model = fit(factors=factors.assign(camera="left"))
    assert_array_equal(model.decision_function(X), fit().decision_function(X))
    assert set(model.predict_factors(X).camera) == {"left"}


@pytest.mark.parametrize(
    "labels, message",
    [
        ({"y": factors}, r"factors=table\["),
        ({"factors": dict(factors)}, "pandas.DataFrame"),
        ({"factors": "view"}, "not a name"),
        ({"factors": factors[:-1]}, "119 labels for 120 samples"),
        ({"factors": factors.where(factors != 3)}, "'view' has 24 missing labels"),
        ({"y": ["a", np.nan] * 60}, "y has 60 missing labels"),
        ({"y": ["a", 1] * 60}, "mix types"),
        ({"y": y + 0.5}, "continuous"),
        ({"factors": factors[["view", "view"]]}, "distinct names"),
        ({"factors": factors.rename(columns={"view": "target"})}, "Rename"),
        ({"factors": factors.assign(view=np.arange(120) / 7)}, "120 levels of 'view'.*pandas.cut"),
        ({"factors": factors.assign(sex=y % 2)}, "'target' occurs with only one level of 'sex'"),
        ({"factors": np.random.default_rng(0).integers(9, size=(120, 30))}, "no grid.*factor29"),
    ],
)
def test_bad_labels_name_the_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        fit(**labels)


def test_one_factors_rank_is_a_parameter():
    given = {"light": 1}
    model = clone(MultilinearPCA(given).set_params(n_components__view=2))
    assert model.fit(X, y, factors).n_components_ == {"target": 6, "view": 2, "light": 1}
    assert given == {"light": 1}
    model = MultilinearPCA(3).set_params(n_components__view=2)
    assert model.fit(X, y, factors).n_components_ == {"target": 3, "view": 2, "light": 3}


def test_too_large_a_count_is_lowered_with_a_warning():
    with pytest.warns(UserWarning, match="'view' from 1000000000 to 5"):
        assert fit(n_components={"view": 10**9}).n_components_["view"] == 5


@pytest.mark.parametrize(
    "params, message",
    [
        ({"n_components": {"pose": 2}}, r"'pose' is not a factor.*'view', 'light'"),
        ({"n_components": [2, 2, 2]}, "n_components must"),
        ({"n_components": 2, "basis": MultilinearPCA(2)}, "both"),
        ({"basis": "pca"}, "basis must"),
        ({"alpha": -1}, "alpha"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        fit(**params)


@pytest.mark.parametrize("fraction", [0.3, 0.7])
def test_a_fraction_keeps_both_what_levels_share_and_what_tells_them_apart(fraction):
    faces = make_faces(10, views=[-20, 0, 20], illuminations=[-40, 0, 40], random_state=0)
    model = MultilinearProjectionCP(fraction, basis=MultilinearPCA(max_iter=0))
    model.fit(faces.data, faces.target, faces.factors)
    tensor = (faces.data - faces.data.mean(axis=0)).reshape(10, 3, 3, -1)
    for mode, U in enumerate(model.basis_.mode_matrices_.values()):
        rows = np.moveaxis(tensor, mode, 0).reshape(len(U), -1)
        kept = U.to_numpy() @ U.to_numpy().T @ rows
        assert np.sum(kept.mean(axis=0) ** 2) >= fraction * np.sum(rows.mean(axis=0) ** 2)
        assert kept.var(axis=0).sum() >= fraction * rows.var(axis=0).sum()
    model = MultilinearProjectionCP({"illumination": fraction})
    assert model.fit(faces.data, faces.target, faces.factors).score(faces.data, faces.target) > 0.8
