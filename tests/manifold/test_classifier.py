import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.manifold import LocallyLinearEmbedding

from skmultilinear import NonlinearTensorFaceClassifier as Classifier
from skmultilinear import TensorFacesClassifier, ViewBasedPCAClassifier
from skmultilinear.datasets import make_faces
from skmultilinear.manifold import DataManifold
from skmultilinear.model_selection import compare
from tests.helpers import real, standardize
from tests.oracles import TianFanGao


def heads(views, lights=(0,)):
    faces = make_faces(5, views=views, illuminations=lights, image_shape=(24, 20), random_state=0)
    return faces.data, faces.target, faces.factors


@pytest.mark.parametrize("solver", ["search", "linear"])
@pytest.mark.parametrize("manifold", ["concept", "hybrid"])
@pytest.mark.parametrize("domain", ["image", "coefficient"])
@pytest.mark.parametrize("max_iter", [1, 10])
def test_every_variant_is_the_papers_equations(solver, manifold, domain, max_iter):
    X, y, factors = heads([-50, -30, -5, 10, 30, 45])
    model = Classifier(
        manifold=manifold, domain=domain, max_iter=max_iter, solver=solver, sigma=0.3
    )
    oracle = TianFanGao(X.reshape(5, 6, -1), model.fit(X, y, factors))
    probes = heads([-40, 0, 21])[0]
    posteriors, views, identities = map(np.array, zip(*map(oracle.recognise, probes), strict=True))
    assert_allclose(model.predict_proba(probes), posteriors, atol=1e-6)
    found = model.transform(probes)
    assert_allclose(found[:, :-1] @ model.identities_.T, identities @ oracle.p.T, atol=1e-6)
    assert_allclose(found[:, -1], views, atol=25 / 16 + 1e-9)  # half a step of the curve
    assert_allclose(np.abs(model.identities_), np.abs(oracle.p), atol=1e-6)


def test_synthesis_is_equation_1_and_meets_the_training_images():
    X, y, factors = heads([-50, -30, -5, 10, 30, 45])
    model = Classifier().fit(X, y, factors)
    oracle = TianFanGao(X.reshape(5, 6, -1), model)
    expected = oracle.p[3] @ (oracle.psi(model.manifold_.embed([17.5])[0]) @ oracle.core)
    assert_allclose(
        model.synthesize({"target": 3, "view": 17.5})[0], expected + oracle.mean, atol=1e-9
    )
    assert_allclose(model.synthesize(factors.assign(target=y)), X, atol=1e-9)
    assert_allclose(model.synthesize({"target": 0, "view": 80})[0], X[5], atol=1e-9)


@pytest.mark.parametrize("views", [[-10, 10], [-10, 0, 10], [-30, -25, -10, 10, 14]])
@pytest.mark.parametrize(
    "manifold",
    ["hybrid", "concept", DataManifold(), DataManifold(LocallyLinearEmbedding())],
    ids=str,
)
def test_few_or_uneven_views_are_interpolated(views, manifold):
    model = Classifier(manifold=manifold).fit(*heads(views))
    X, y, factors = heads([-5, 4])
    found = model.predict_factors(X)
    assert np.mean(found.target == y) >= 0.8
    assert np.abs(found.view - factors.view).mean() < 5


def test_a_probe_beyond_the_ends_gets_the_nearest_end():
    model = Classifier().fit(*heads([-20, -10, 0, 10, 20]))
    assert_allclose(model.predict_factors(heads([-26, 26])[0]).view, [-20, 20] * 5)


def test_the_light_is_a_linear_mode():
    X, y, factors = heads([-20, 0, 20], [-40, 0, 40])
    model = Classifier().fit(X, y, factors)
    assert_array_equal(model.predict_factors(X).illumination, factors.illumination)
    blends = 0.7 * X[::3] + 0.3 * X[2::3]
    assert_array_equal(model.predict(blends), y[::3])
    blind = Classifier().fit(X, y, factors.view)
    errors = [-m.score_samples(X).mean() * m.sigma_**2 for m in (model, blind)]
    assert errors[0] < 0.2 * errors[1]


def test_names_without_an_order_are_put_in_one_and_come_back():
    X, y, factors = heads([-30, -15, 0, 15, 30])
    names = factors.view.map({-30: "b", -15: "e", 0: "a", 15: "c", 30: "d"}).rename("pose")
    model = Classifier(view="pose").fit(X, y, names)
    assert list(model.views_) == [*"beacd"]
    assert_array_equal(model.predict_factors(X).pose, names)
    assert_allclose(model.synthesize({"target": 0, "pose": "a"})[0], X[2], atol=1e-9)
    stated = pd.Series(pd.Categorical(names, [*"dcaeb"], ordered=True), name="view")
    assert list(Classifier().fit(X, y, stated).views_) == [*"dcaeb"]


@pytest.mark.parametrize("kind", [Classifier, ViewBasedPCAClassifier])
def test_the_view_must_be_found(kind):
    X, y, factors = heads([-10, 10])
    with pytest.warns(UserWarning, match="factors is missing"):
        kind().fit(X, y)
    with pytest.raises(ValueError, match="Set view to"):
        kind().fit(X, y, factors.rename(columns={"view": "pose"}))
    assert list(kind().fit(X, y, factors.view.to_numpy()).predict_factors(X)) == [
        "target",
        "factor0",
    ]


def test_one_view_under_two_labels_is_refused():
    with pytest.raises(ValueError, match="% 180"):
        Classifier(period=180).fit(*heads([-90, 0, 90]))


@pytest.mark.parametrize(
    "name, query, lead", [("heads_turning", None, 0.182), ("pointing04", "tilt == 0", 0)]
)
def test_it_leads_the_papers_baselines(name, query, lead):
    images, t = real(name, query)
    models = [Classifier(), TensorFacesClassifier(), ViewBasedPCAClassifier()]
    table = compare(models, np.float32(standardize(images)), t.person, t, inner=True)
    assert table.mean().iloc[0] > table.mean().iloc[1:].max() + lead


def test_views_in_between_on_the_turning_heads():
    images, t = real("heads_turning")
    seen = t.view % 20 != 0
    model = Classifier().fit(images[seen], t.person[seen], t.view[seen])
    assert np.abs(model.predict_factors(images[~seen]).view - t.view[~seen].to_numpy()).mean() <= 5


def test_a_closed_turn_has_no_seam_on_coil20():
    images, t = real("coil20")
    seen = t.view % 20 == 0
    found = []
    for shift in (0, 180):
        model = Classifier(period=360).fit(
            images[seen], t.object[seen], (t.view[seen] + shift) % 360
        )
        found.append((model.predict_factors(images[t.view == 350]).view - shift) % 360)
    assert_allclose(*found, atol=1e-5)
    assert np.median(np.abs(found[0] - 350)) < 3


@pytest.mark.parametrize("params", [{"solver": "linear"}, {"domain": "coefficient"}])
def test_more_cells_than_features_give_the_same_model(faces, params):
    X, labels = faces.data[:, ::8], (faces.target, faces.factors)
    probes = 0.7 * X + 0.3 * np.roll(X, 3, axis=0)
    few, padded = (
        Classifier(**params)
        .fit(np.pad(X, ((0, 0), (0, extra))), *labels)
        .transform(np.pad(probes, ((0, 0), (0, extra))))
        for extra in (0, 100)
    )
    assert_allclose(few, padded, atol=1e-6)


@pytest.mark.parametrize("ranks", [None, {"target": 3}])
def test_the_core_gives_equation_1(ranks):
    model = Classifier(ranks).fit(*heads([-30, -5, 10, 30], [-20, 20]))
    psi = model.mapping_.features(model.manifold_.embed([17.5]))[0]
    vectors = model.identities_.loc[3], psi, model.terms_[1]
    expected = model.mean_ + np.einsum("pvlf,p,v,l->f", model.core_, *vectors)
    table = {"target": 3, "view": 17.5, "illumination": 20}
    assert_allclose(model.synthesize(table)[0], expected, atol=1e-9)


@pytest.mark.parametrize("solver", ["search", "linear"])
@pytest.mark.parametrize("domain", ["image", "coefficient"])
def test_a_newcomer_is_named_and_turned_to_any_view(solver, domain):
    X, y, factors = heads([-30, -15, 0, 15, 30])
    model = Classifier(solver=solver, domain=domain).fit(X[:20], y[:20], factors[:20])
    model.enroll(X[20::2], y[20::2])
    assert list(model.identities_.index) == list(model.classes_) == [0, 1, 2, 3, 4]
    assert_array_equal(model.predict(X[:20]), y[:20])
    found = model.predict_factors(model.synthesize({"target": 4, "view": [-22, 7]}))
    assert list(found.target) == [4, 4]
    assert_allclose(found.view, [-22, 7], atol=4)


def test_an_enrolled_view_may_lie_between_the_trained_ones():
    X, y, factors = heads([-30, -15, 0, 15, 30])
    trained = (y < 4) & (factors.view % 30 == 0)
    errors = []
    for view in (15, 30):
        model = Classifier().fit(X[trained], y[trained], factors[trained])
        model.enroll(X[[23]], [4], pd.DataFrame({"view": [view]}))
        errors.append(np.linalg.norm(model.synthesize({"target": 4, "view": 30}) - X[24]))
    assert errors[0] < errors[1]
