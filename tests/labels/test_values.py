"""No label is changed or merged, in whatever type or table it comes."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import skmultilinear as ml
from skmultilinear._labels import as_index, encode, join, read_target
from skmultilinear.model_selection import LeaveOneViewOut, compare, factor_scorer

PEOPLE, VIEWS = np.indices((8, 4)).reshape(2, -1)
RNG, COUNT = np.random.default_rng(0), np.arange(8)
X = 5 * RNG.normal(size=(8, 30))[PEOPLE] + RNG.normal(size=(4, 30))[VIEWS]
X += 0.3 * RNG.normal(size=X.shape)
VIEW = pd.Series(VIEWS, name="view")
LABELS = {
    "unsigned": np.uint64(2**63) + COUNT.astype(np.uint64),
    "either side of int64": [2**63 + i if i % 2 else -5 - i for i in range(8)],
    "huge": [10**30 + i for i in range(8)],
    "large beside a float": [2**53 + i if i else 1.0 for i in range(8)],
    "big-endian": COUNT.astype(">i4"),
    "half precision": COUNT.astype(np.float16),
    "bytes": np.array([b"a%d" % i for i in range(8)]),
    "null characters": ["a" + "\0" * i for i in range(8)],
    "nanoseconds": np.datetime64("2020-01-01", "ns") + COUNT,
    "dates": [date(2020, 1, 1 + i) for i in range(8)],
    "zoned": pd.date_range("2020", periods=8, tz="Europe/Paris"),
    "tuples": [("a", i) for i in range(8)],
    "categories": pd.CategoricalIndex(np.uint64(2**63) + COUNT.astype(np.uint64)),
    "Polars": pl.Series(COUNT.astype(str)),
    "Polars, 128 bits": pl.Series([2**70 + i for i in range(8)], dtype=pl.Int128),
}


def some(labels, people):
    return [labels[i] for i in people] if isinstance(labels, list) else labels[people]


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.parametrize("kind", [ml.MultilinearProjectionCP, ml.NonlinearTensorFaceClassifier])
def test_labels_come_back_from_fit_and_enroll_and_score(name, kind):
    y, old = some(LABELS[name], PEOPLE), PEOPLE < 7
    model = kind().fit(X[old], some(LABELS[name], PEOPLE[old]), VIEW[old])
    model.enroll(X[~old], some(LABELS[name], PEOPLE[~old]))
    assert len(model.classes_) == 8
    assert list(model.predict(X)) == list(model.predict_factors(X).target) == list(y)
    assert model.score(X, y) == factor_scorer("target")(model, X, y) == 1
    assert model.score(X[::-1], y) == 0


@pytest.mark.parametrize("name", LABELS)
def test_labels_of_any_type_can_be_forgotten(name):
    guard = ml.OpenSetClassifier(ml.TensorFacesClassifier(), false_accept_rate=0.4, n_splits=2)
    first, *others = guard.fit(X, some(LABELS[name], PEOPLE), VIEW).classes_
    assert list(guard.forget(first).classes_) == others


@pytest.mark.parametrize("name", LABELS)
def test_a_rejection_changes_no_label(name):
    y = some(LABELS[name], PEOPLE[:28])
    model = ml.OpenSetClassifier(ml.TensorFacesClassifier(), false_accept_rate=0.2, n_splits=3)
    model.fit(X[:28], y, VIEW[:28])
    probes, expected = np.r_[X[:28], 9 * X[28:]], [*y, *[model.unknown_label_] * 4]
    assert list(model.predict(probes)) == list(model.predict_factors(probes).target) == expected
    assert model.score(probes, model.predict(probes)) == 1


WHOLE = st.lists(st.integers(-(2**65), 2**65) | st.integers(-3, 3).map(float), min_size=1)


@given(WHOLE, WHOLE)
def test_joining_numbers_is_exact(known, new):
    joined = join(as_index(read_target(known, len(known))), read_target(new, len(new)))
    assert joined.tolist() == known + new
    assert encode(joined)[1].tolist() == sorted({*known, *new})


def test_labels_of_another_type_are_an_error_and_not_a_score_of_zero():
    for model in ml.MultilinearProjectionCP(), ml.OpenSetClassifier(n_splits=2):
        model.fit(X, PEOPLE, VIEW)
        assert model.score(X, PEOPLE.astype(float)) == model.score(X, PEOPLE) > 0.9
        for call in (
            lambda m: m.score(X, PEOPLE.astype(str)),
            lambda m: factor_scorer("view")(m, X, PEOPLE, VIEW.astype(str)),
            lambda m: m.enroll(X, PEOPLE, VIEW.astype(str)),
        ):
            with pytest.raises(ValueError, match="'0', are not of the type"):
                call(model)


ORDER = ["left", "front", "right", "back"]
NAMES, ORDERED = np.array(ORDER)[VIEWS], pd.Categorical.from_codes(VIEWS, ORDER, ordered=True)
TABLES = {
    "Polars": pl.DataFrame({"view": pl.Series(NAMES, dtype=pl.Enum(ORDER)), "day": 0 * VIEWS}),
    "Polars column": pl.Series("view", NAMES, dtype=pl.Enum(ORDER)),
    "Arrow": pa.table({"view": pa.array(ORDERED), "day": 0 * VIEWS}),
    "MultiIndex": pd.MultiIndex.from_arrays([ORDERED, 0 * VIEWS], names=["view", "day"]),
}


@pytest.mark.parametrize("name", TABLES)
def test_other_tables_keep_their_declared_order(name):
    model = ml.NonlinearTensorFaceClassifier().fit(X, PEOPLE, TABLES[name])
    assert list(model.views_) == ORDER
    assert_array_equal(model.predict_factors(X).view, NAMES)
    assert list(compare([model], X, PEOPLE, TABLES[name], inner=True).index) == ORDER[1:3]
    tests = [test for _, test in LeaveOneViewOut().split(X, groups=TABLES[name])]
    assert [NAMES[test[0]] for test in tests] == ORDER


def test_views_that_spell_numbers_are_ordered_and_spaced_as_numbers():
    numbers = VIEW.map({0: -10, 1: 5, 2: 20, 3: 100})
    text, plain = (
        ml.NonlinearTensorFaceClassifier().fit(X, PEOPLE, own)
        for own in (numbers.map("{:+}".format), numbers)
    )
    assert list(text.views_) == ["-10", "+5", "+20", "+100"]
    assert_allclose(*(m.synthesize({"target": 1, "view": 50}) for m in (text, plain)))
    assert_array_equal(text.predict_factors(X).view, numbers.map("{:+}".format))
    assert list(compare([text], X, PEOPLE, numbers.astype(str), inner=True).index) == ["5", "20"]


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_other_tables_keep_nanoseconds(zone):
    times = pd.Series(LABELS["nanoseconds"]).dt.tz_localize(zone)
    for column in pl.Series(times), pa.chunked_array([pa.array(times)]):
        assert read_target(column, 8).tolist() == times.tolist()


def test_the_parts_of_a_tuple_must_match_too():
    model = ml.TensorFacesClassifier().fit(X, [("a", int(person)) for person in PEOPLE])
    with pytest.raises(ValueError, match="not of the type"):
        model.score(X, [("a", str(person)) for person in PEOPLE])


def test_masked_labels_are_missing():
    for y, factors in (np.ma.masked_equal(PEOPLE, 0), VIEW), (PEOPLE, np.ma.masked_equal(VIEWS, 0)):
        with pytest.raises(ValueError, match="missing labels"):
            ml.MultilinearPCA().fit(X, y, factors)
