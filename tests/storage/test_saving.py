"""What is saved comes back, to the last digit."""

import datetime as dt
import json
import os
import pickle
import sys
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io  # noqa: F401  (importing it needs pickle, which the tests take away)
from dateutil import tz
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import skmultilinear as ml
import skmultilinear._cli
from skmultilinear._linalg import to_half
from skmultilinear.manifold import HybridManifold, ViewManifold
from skmultilinear.model_selection import LeaveOneViewOut, RankSearchCV, factor_scorer, rank_grid
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast
from skmultilinear.storage._document import Reader, Writer, classes
from tests.estimators import ESTIMATORS, TRUNCATED, each
from tests.helpers import METHODS, subjects
from tests.labels.test_values import LABELS, PEOPLE, VIEW, X, some

GUARD = ml.OpenSetClassifier(false_accept_rate=0.3, n_splits=2)
MORE_LABELS = {
    "nullable": pd.array(range(8), dtype="Int32"),
    "text": pd.array(list("abcdefgh"), dtype="string"),
    "accents": [f"Zoë \N{CAMERA} {i}" for i in range(8)],
    "periods": pd.period_range("2020-01", periods=8, freq="M"),
    "intervals": pd.CategoricalIndex(pd.cut(np.arange(8), 8)),
    "durations": pd.to_timedelta(range(8), "s"),
    "decimals": [Decimal(i) / 4 for i in range(8)],
    "identifiers": [UUID(int=i) for i in range(8)],
}


@pytest.fixture
def reloaded(tmp_path, monkeypatch):
    for name in "load", "loads", "dump", "dumps":
        monkeypatch.setattr(pickle, name, None)

    def round_trip(model, **options):
        ml.save(model, tmp_path / "model.skml")
        return ml.load(tmp_path / "model.skml", **options)

    return round_trip


def assert_identical(copy, model, X):
    assert type(copy) is type(model) and copy is not model
    for method in (name for name in METHODS if hasattr(model, name)):
        assert_array_equal(getattr(copy, method)(X), getattr(model, method)(X), strict=True)
    if hasattr(model, "predict_factors"):
        assert_frame_equal(copy.predict_factors(X), model.predict_factors(X), check_exact=True)


@each([*ESTIMATORS, *TRUNCATED, GUARD])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.filterwarnings("ignore:.*own samples are rejected")
def test_every_estimator_comes_back_and_carries_on(estimator, dtype, faces, reloaded):
    X, y, known = (255 * faces.images).astype(dtype), faces.target, faces.target < 5
    estimator.fit(X[known], y[known], faces.factors[known])
    if hasattr(estimator, "enroll"):
        estimator.enroll(X[-5:], y[-5:])
    if hasattr(estimator, "adapt"):
        estimator.adapt(X[::4, :, ::-1], factors={"camera": "mirror"})
    copy = reloaded(estimator)
    assert repr(copy) == repr(estimator) and vars(copy).keys() == vars(estimator).keys()
    assert_identical(copy, estimator, X[::3])
    if hasattr(estimator, "enroll"):
        for model in copy, estimator:
            model.enroll(X[-9:], [6] * 9).forget([0, 5])
        assert_identical(reloaded(copy), estimator, X[::3])


def test_adapted_features_come_back(reloaded):
    X, y, factors = subjects()
    known = factors.subject < 8
    model = ml.MultilinearClassifier(priors=dict.fromkeys(range(8), 1)).fit(
        X[known], y[known], factors[known]
    )
    copy = reloaded(model.adapt(X[~known] + 9, factors=factors[~known]))
    assert_identical(copy, model, X + 9)
    assert_array_equal(copy.predict_proba(X, factors), model.predict_proba(X, factors))
    assert_frame_equal(copy.strengths_, model.strengths_)


@pytest.mark.parametrize("name", [*LABELS, *MORE_LABELS])
def test_labels_keep_their_types(name, reloaded):
    labels = (LABELS | MORE_LABELS)[name]
    views = pd.Series(some(labels, VIEW.to_numpy()), name="view") if name in MORE_LABELS else VIEW
    model = ml.TensorFacesClassifier().fit(X, some(labels, PEOPLE), views)
    copy = reloaded(model)
    assert_identical(copy, model, X)
    assert list(map(type, copy.classes_)) == list(map(type, model.classes_))


SCALARS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary()),
    *(st.dates(), st.times(), st.timedeltas(), st.decimals(allow_nan=False), st.fractions()),
    st.datetimes(timezones=st.sampled_from([None, dt.UTC, dt.timezone(dt.timedelta(hours=-3))])),
    numpy_strategies.scalar_dtypes().flatmap(numpy_strategies.from_dtype),
    st.sampled_from([pd.NA, pd.NaT, slice(1, None), range(4), Fraction(1, 3), np.longdouble(0.1)]),
)


def through_json(value):
    writer = Writer()
    node = json.loads(json.dumps(writer(value), allow_nan=False))
    return Reader(writer.arrays.members.__getitem__, ())(node)


@given(
    st.recursive(
        SCALARS,
        lambda own: st.lists(own) | st.tuples(own, own) | st.dictionaries(st.integers(), own),
    )
)
def test_plain_values_come_back(value):
    assert repr(through_json([value])) == repr([value])


@given(
    numpy_strategies.arrays(numpy_strategies.scalar_dtypes(), (3, 2, 4)), st.permutations(range(3))
)
def test_arrays_keep_their_bytes_and_their_order_in_memory(array, axes):
    copy = through_json(array := array.transpose(axes))
    assert (copy.tobytes(), copy.dtype, copy.strides) == (
        array.tobytes(),
        array.dtype,
        array.strides,
    )


@given(st.lists(st.floats(-6e4, 6e4, width=32), min_size=1), st.sampled_from([np.float32, float]))
def test_rounded_values_take_two_bytes(values, dtype):
    values, writer = np.array(values, dtype), Writer()
    writer([rounded := to_half(values), rounded.copy()])
    assert [own.dtype for own in writer.arrays.members.values()] == [np.float16]
    assert np.all(np.abs(rounded - values) <= np.spacing(np.abs(rounded).astype(np.float16)))


@given(st.floats(2**-14, 1024, width=16))
def test_the_last_bit_of_a_sum_does_not_decide_a_tie(low):
    halfway = low + float(np.spacing(np.float16(low))) / 2
    assert len(set(to_half(np.nextafter(halfway, [0, halfway, np.inf])))) == 1


def test_people_who_barely_differ_are_not_rounded_together(faces):
    X = np.random.default_rng(0).random(faces.images.shape[1:]) + 1e-4 * faces.images
    model = ml.MultilinearClassifier().fit(X[::2], faces.target[::2], faces.factors[::2])
    assert not any(source.is_coarse for source in model._model.sources)
    assert model.score(X[1::2], faces.target[1::2]) > 0.9


@each(
    [
        LocalContrast(side=12),
        make_pipeline(GradientHistograms(4), "passthrough", ml.MultilinearClassifier()),
        make_pipeline(ImageStandardizer(), PCA(20), ml.TensorFacesClassifier()),
        make_pipeline(make_union(LocalContrast(), GradientHistograms(4)), SVC()),
        GridSearchCV(
            ml.TensorFacesClassifier(),
            {"alpha": [0, 1]},
            cv=StratifiedKFold(2),
            scoring=make_scorer(f1_score, average="macro"),
        ),
        ml.ImageRecognizer(["default", make_pipeline(ImageStandardizer(), PCA(9))]),
        ml.OpenSetClassifier(
            make_pipeline(ImageStandardizer(), StandardScaler(), ml.MultilinearClassifier()),
            false_accept_rate=0.3,
            n_splits=2,
        ),
    ]
)
def test_compositions_need_no_trust(estimator, faces, reloaded):
    assert_identical(reloaded(estimator.fit(faces.images, faces.target)), estimator, faces.images)


def test_our_search_keeps_its_results(faces, reloaded):
    scoring = {"who": "accuracy", "view": factor_scorer("view")}
    search = RankSearchCV(
        ml.MultilinearProjectionCP(),
        rank_grid(view=[2, 0.9]),
        scoring=scoring,
        refit="who",
        cv=LeaveOneViewOut(),
    )
    search.fit(faces.images, faces.target, factors=faces.factors, groups=faces.factors)
    assert_identical(copy := reloaded(search), search, faces.images)
    assert_frame_equal(pd.DataFrame(copy.cv_results_), pd.DataFrame(search.cv_results_))


def test_requests_and_output_settings_are_kept(faces, reloaded):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        last = ml.MultilinearProjectionCP().set_fit_request(factors="conditions")
        model = make_pipeline(scaler, last).set_output(transform="pandas")
        model.fit(faces.data, faces.target, conditions=faces.factors)
    assert_frame_equal((copy := reloaded(model)).transform(faces.data), model.transform(faces.data))
    assert repr(copy.get_metadata_routing()) == repr(model.get_metadata_routing())


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_guard_keeps_strangers_that_came_in_tables(table, reloaded):
    frame = table({f"x{i}": column for i, column in enumerate(X.T)})
    guard = ml.OpenSetClassifier(false_accept_rate=0.3).fit(frame[:28], PEOPLE[:28])
    copy = reloaded(guard).enroll(frame[28:], PEOPLE[28:])
    assert copy.threshold_ == pytest.approx(guard.enroll(frame[28:], PEOPLE[28:]).threshold_)


def profiles(images):
    return images.mean(axis=1)


class Line(ViewManifold):
    def place(self, grams, n_dimensions):
        return self.views_[:, None] / 10


@pytest.mark.parametrize(
    "own, estimator",
    [
        (profiles, ml.ImageRecognizer([FunctionTransformer(profiles)])),
        (Line, ml.NonlinearTensorFaceClassifier(manifold=Line())),
    ],
    indirect=["estimator"],
)
def test_the_users_own_code_must_be_trusted(own, estimator, faces, reloaded):
    estimator.fit(faces.images, faces.target, faces.factors)
    with pytest.raises(ValueError, match=rf"pass trusted=\['\S+{own.__name__}'\]"):
        reloaded(estimator)
    assert_identical(reloaded(estimator, trusted=[own]), estimator, faces.images)


def test_a_function_is_not_called_or_trusted_for_being_in_a_file(reloaded):
    with pytest.raises(ValueError, match="getcwd"):
        reloaded(FunctionTransformer(os.getcwd))


@pytest.mark.parametrize(
    "model, error, message",
    [
        (FunctionTransformer(lambda X: X), ValueError, "not as lambdas"),
        (ml.ImageRecognizer(), NotFittedError, "not fitted"),
        ("lab.skml", TypeError, "save.model, path."),
        (
            ml.TensorFacesClassifier().fit(X, pd.to_datetime(PEOPLE).tz_localize(tz.tzutc())),
            ValueError,
            "give times a zone",
        ),
    ],
)
def test_what_would_not_open_is_not_saved(model, error, message, tmp_path):
    with pytest.raises(error, match=message):
        ml.save(model, tmp_path / "model.skml")
    assert not os.listdir(tmp_path)


def test_each_name_in_a_file_means_one_class():
    modules = [own for name, own in list(sys.modules.items()) if name.startswith("skmultilinear.")]
    kinds = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    names = Counter(kind.__name__ for kind in kinds if kind.__module__.startswith("skmultilinear"))
    assert names.most_common(1)[0][1] == 1, names.most_common(3)
    assert classes()["HybridManifold"] is HybridManifold


@pytest.mark.parametrize("form", [list, pd.Categorical])
def test_a_forgotten_persons_name_and_images_leave_the_file(faces, tmp_path, form):
    names = form([f"person {i}" for i in faces.target])
    for model in (
        ml.ImageRecognizer(),
        ml.MultilinearProjectionCP(),
        ml.NonlinearTensorFaceClassifier(),
        ml.OpenSetClassifier(false_accept_rate=0.3, n_splits=2),
    ):
        model.fit(faces.images[:75], names[:75], faces.factors[:75]).enroll(
            faces.images[75:], names[75:]
        )
        for name in "person 1", "person 5":
            ml.save(model, path := tmp_path / "model.skml")
            before = path.read_bytes()
            ml.save(model.forget(name), path)
            assert name.encode() in before and len(after := path.read_bytes()) < len(before)
            assert name.encode() not in after and name.encode("utf-32-le") not in after


@each([ml.ImageRecognizer(), ml.NonlinearTensorFaceClassifier(), ml.TensorFacesClassifier()])
def test_the_gallery_can_be_read_without_the_library(estimator, faces, tmp_path):
    X, y, factors = faces.images, faces.target, faces.factors[["illumination", "view"]]
    estimator.fit(X[:75], y[:75], factors[:75]).enroll(X[[77]], [9], factors[77:78])
    ml.save(estimator, tmp_path / "model.skml")
    with np.load(tmp_path / "model.skml") as file:
        gallery = json.loads(file["model.json"])["objects"][-1]["gallery"]
        samples, codes = (
            file[gallery["batches"][0][name]["array"]["file"]] for name in ("samples", "codes")
        )
    last = {
        name: levels[code]
        for (name, levels), code in zip(gallery["levels"], codes[-1], strict=True)
    }
    assert last == {"target": 9, **factors.iloc[77]}
    assert samples.shape[1] == sum(np.prod(shape) for _, shape in gallery["parts"])
    assert np.corrcoef(samples[-1, :480], X[77].ravel())[0, 1] > 0.9999
