"""What the speed benchmark times: each public operation, with its peer and its products."""

import tempfile
from copy import copy
from dataclasses import dataclass, field
from functools import cache, partial
from math import prod
from pathlib import Path

import numpy as np
import peers
import skimage.io
import tensorly
from common import Scaled
from PIL import Image
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.preprocessing import scale
from tensorly.decomposition import partial_tucker

import skmultilinear as ml
from skmultilinear import algebra, datasets, model_selection, preprocessing

BATCH_METHODS = [
    *("predict", "predict_factors", "predict_proba", "decision_function", "score_samples"),
    *("predict_candidates", "transform", "residual"),
]
N_SCALED, N_SINGLE = 200, 50


@dataclass
class Case:
    """A call. Each peer prepares one, and `products` lists the (m, k, n) that it cannot avoid."""

    name: str
    call: object
    peers: dict = field(default_factory=dict)
    products: list = field(default_factory=list)


def estimator_cases(name, model, w, form=np.asarray, fit=None, predict=None, products=None):
    """Fit, then every method. `products` maps the fitted model to each probe's (k, n) pairs."""
    X, probes = form(w.images), form(w.probes)
    yield Case(f"{name}.fit", partial(model.fit, X, w.y, w.factors), fit or {})
    if not hasattr(model, "factor_names_"):
        model.fit(X, w.y, w.factors)
    shapes = [(len(probes), *pair) for pair in products(model)]
    methods = [method for method in BATCH_METHODS if hasattr(model, method)]
    for method in methods:
        call = partial(getattr(model, method), probes)
        rivals = predict if method == methods[0] and predict else {}
        yield Case(f"{name}.{method}", call, rivals, shapes * (1 + (method == "residual")))
    singles = probes[:: max(1, len(probes) // N_SINGLE), None]  # some are harder than others
    one = Scaled(lambda: list(map(getattr(model, methods[0]), singles)), 1 / len(singles))
    describe, peer = (peers.hogs, "HOG, ") if name == "ImageRecognizer" else (peers.flat, "")
    yield Case(f"{name}, one probe", one, {f"{peer}PCA and LDA": partial(_lda_singly, w, describe)})
    if hasattr(model, "inverse_transform"):
        codes = model.transform(probes)
        yield Case(f"{name}.inverse_transform", partial(model.inverse_transform, codes), {}, shapes)
    if hasattr(model, "synthesize"):
        table = w.factors.assign(target=w.y)[:1000]
        yield Case(f"{name}.synthesize", partial(model.synthesize, table))
    if hasattr(model, "similarity"):
        yield Case(f"{name}.similarity", partial(model.similarity, probes, probes))
    if hasattr(model, "enroll"):
        yield Case(
            f"{name}.enroll", lambda: copy(model).enroll(probes[:30], -1 - np.arange(30) // 3)
        )


def decomposition(w):
    ranks, tensor = list(w.ranks.values()), cache(lambda: peers.arranged(w.images, w.shape))
    fit = {"pyttb": lambda: partial(peers.hosvd, tensor(), ranks)}
    if w.images.size < 3e7:  # at ten times that it takes minutes
        fit["TensorLy"] = lambda: partial(partial_tucker, tensor().data.copy("C"), ranks, [0, 1, 2])
    yield from estimator_cases(
        "MultilinearPCA", ml.MultilinearPCA(w.ranks), w, fit=fit, products=_basis
    )
    fit = {"pyttb and FastICA": lambda: partial(peers.hosvd_and_ica, tensor(), ranks)}
    model = ml.MultilinearICA(w.ranks)
    yield Case("MultilinearICA.fit", partial(model.fit, w.images, w.y, w.factors), fit)


def projection(w):
    ranks, tensor = list(w.ranks.values()), cache(lambda: peers.arranged(w.images, w.shape))
    fit = {"pyttb": lambda: partial(peers.hosvd_and_inverse, tensor(), ranks)}

    def product_and_parafac():
        basis = cp.basis_.basis_.reshape(prod(ranks), -1)
        inverse = np.linalg.solve(basis @ basis.T + np.eye(len(basis)), basis).T
        some = peers.flat(w.probes[:N_SCALED]) - cp.basis_.mean_.ravel()
        return Scaled(
            lambda: peers.rank_one((some @ inverse).reshape(-1, *ranks)), len(w.probes) / len(some)
        )

    cp, predict = ml.MultilinearProjectionCP(w.ranks), {"TensorLy": product_and_parafac}
    for name, model in [("CP", cp), ("MPCA", ml.MultilinearProjectionMPCA(w.ranks))]:
        yield from estimator_cases(
            f"MultilinearProjection{name}", model, w, fit=fit, predict=predict, products=_basis
        )
    model = ml.TensorFacesClassifier(w.ranks)
    yield from estimator_cases("TensorFacesClassifier", model, w, products=_slices)


def full_rank(w):
    model = ml.MultilinearProjectionCP()
    yield from estimator_cases("MultilinearProjectionCP, full rank", model, w, products=_basis)
    model = ml.TensorFacesClassifier()
    yield from estimator_cases("TensorFacesClassifier, full rank", model, w, products=_slices)


def manifold(w):
    yield from estimator_cases(
        "NonlinearTensorFaceClassifier",
        ml.NonlinearTensorFaceClassifier(),
        w,
        products=lambda model: [(model.n_features_in_, prod(w.shape))],
    )


def view_based(w):
    def products(model):
        size, n_cells = model.n_components_.sum(), prod(w.shape) // w.shape[1]
        return [(model.n_features_in_, size), (size, n_cells)]

    theirs = peers.ViewBasedPCA()
    fit = {"PCA": lambda: partial(theirs.fit, w.images, w.factors["view"])}
    predict = {"PCA": lambda: partial(theirs.predict, w.probes)}
    model = ml.ViewBasedPCAClassifier()
    yield from estimator_cases(
        "ViewBasedPCAClassifier", model, w, fit=fit, predict=predict, products=products
    )


def recognition(w):
    for name, model, form, peer, describe in [
        ("MultilinearClassifier, flat", ml.MultilinearClassifier(), peers.flat, "", peers.flat),
        ("MultilinearClassifier", ml.MultilinearClassifier(), np.asarray, "", peers.flat),
        ("ImageRecognizer", ml.ImageRecognizer(), np.asarray, "HOG, ", peers.hogs),
    ]:
        fit = {f"{peer}PCA and LDA": partial(_lda_fit, w, describe)}
        predict = {f"{peer}PCA and LDA": partial(_lda_predict, w, describe)}
        yield from estimator_cases(name, model, w, form, fit, predict, _scorers)


def open_set(w):
    model = ml.OpenSetClassifier()
    yield from estimator_cases(
        "OpenSetClassifier", model, w, products=lambda model: _scorers(model.estimator_)
    )


def transformers(w):
    some = w.probes[: 5 * N_SCALED]
    for kind, peer, theirs in [
        (preprocessing.ImageStandardizer, "scale", lambda X: scale(peers.flat(X), axis=1)),
        (preprocessing.LocalContrast, "scikit-image", peers.local_contrast),
        (preprocessing.GradientHistograms, "scikit-image", peers.hogs),
    ]:
        rival = partial(Scaled, partial(theirs, some), len(w.probes) / len(some))
        call = partial(kind().fit_transform, w.probes)
        yield Case(f"{kind.__name__}.fit_transform", call, {peer: rival})


def functions(w):
    tensor, ranks = w.images.reshape(*w.shape, -1), list(w.ranks.values())
    theirs = {"pyttb": lambda: partial(peers.hosvd, peers.arranged(w.images, w.shape), ranks)}
    yield Case("m_mode_svd", partial(algebra.m_mode_svd, tensor, ranks), theirs)
    matrix = np.eye(w.shape[1], dtype=np.result_type(tensor, np.float32))[:3]
    theirs = {"TensorLy": lambda: partial(tensorly.tenalg.mode_dot, tensor, matrix, 1)}
    yield Case("mode_product", partial(algebra.mode_product, tensor, matrix, 1), theirs)
    stack = peers.flat(w.probes)[:, -240:].reshape(-1, 20, 4, 3).astype(matrix.dtype)
    some = stack[:N_SCALED]
    theirs = {"TensorLy": lambda: Scaled(partial(peers.rank_one, some), len(stack) / len(some))}
    yield Case("rank_one", partial(algebra.rank_one, stack), theirs)


def searches(w):
    X, y, factors, people = w.images, w.y, w.factors, w.shape[0]
    model, cv = ml.MultilinearProjectionCP(w.ranks), model_selection.LeaveOneViewOut()
    grid = model_selection.rank_grid(
        target=[people // 3, 2 * people // 3, people - 1], view=[2, 3, 4], illumination=[1, 2, 3]
    )
    ours, theirs = (
        partial(kind(model, grid, cv=cv).fit, X, y, factors=factors, groups=factors["view"])
        for kind in (model_selection.RankSearchCV, GridSearchCV)
    )
    yield Case("RankSearchCV.fit", ours, {"GridSearchCV": lambda: theirs})
    given = {"cv": cv, "groups": factors["view"], "params": {"factors": factors}}
    theirs = {"cross_val_score": lambda: partial(cross_val_score, model, X, y, **given)}
    yield Case("compare", partial(model_selection.compare, [model], X, y, factors), theirs)
    recognizer = ml.ImageRecognizer()
    theirs = {"cross_val_score": lambda: partial(cross_val_score, recognizer, X, y, **given)}
    ours = partial(model_selection.compare, [recognizer], X, y, factors)
    yield Case("compare, ImageRecognizer", ours, theirs)
    ours = partial(model_selection.cross_val_predict_factors, model, X, y, factors, cv=cv)
    theirs = {"cross_val_predict": lambda: partial(cross_val_predict, model, X, y, **given)}
    yield Case("cross_val_predict_factors", ours, theirs)


def data(w):
    if w.images.dtype != np.uint8:
        return
    yield Case("make_faces", w.size.render)
    with tempfile.TemporaryDirectory() as folder:
        for row, (image, person) in enumerate(zip(w.images, w.y, strict=True)):
            Image.fromarray(image).save(Path(folder, f"{person}_{row}.png"), compress_level=1)
        pattern = r"(?P<person>\d+)_\d+\.png"
        ours = partial(datasets.load_image_folder, folder, pattern, target="person")
        theirs = partial(skimage.io.imread_collection, f"{folder}/*.png")
        yield Case("load_image_folder", ours, {"scikit-image": lambda: lambda: np.array(theirs())})


FAMILIES = [
    *(decomposition, projection, full_rank, manifold, view_based, recognition, open_set),
    *(transformers, functions, searches, data),
]


def _basis(model):
    return [(model.n_features_in_, prod(model.n_components_.values()))]


def _slices(model):
    """The basis, then for each condition a projection and the distances to the people."""
    n_conditions, rank = len(model._model.grid.conditions), model.n_components_["target"]
    return [*_basis(model), *[(rank, rank), (rank, len(model.classes_))] * n_conditions]


def _scorers(model):
    """The principal components, if any, then each scorer's embedding and its templates."""
    fitted, pairs = model._model, []
    for source in fitted.sources:
        if getattr(source.extractor, "axes", None) is not None:
            pairs.append(source.extractor.axes.shape[::-1])
        for scorer in fitted.matchers[source.name].scorers.values():
            if hasattr(scorer, "windows"):
                length, size = scorer.windows.projection.shape
                pairs.append((size, length * prod(scorer.windows.grid)))
                pairs.append(
                    (length, scorer.alignment.within.size * scorer.alignment.axes.shape[1])
                )
            else:
                pairs.append(scorer.embedding.matrix.shape)
            if hasattr(scorer, "landmarks"):
                pairs += [scorer.landmarks.shape[::-1], scorer.discriminant.matrix.shape]
    templates = (own for name, own in fitted.gallery.templates.items() if "glance" not in name)
    return pairs + [(t.shape[-1], prod(t.shape[:-1])) for t in templates]


def _lda(w, describe):
    """One pipeline for each workload, so that the fit that was timed serves for predicting."""
    return vars(w).setdefault(describe.__name__, peers.lda(w.images, describe))


def _lda_fit(w, describe):
    return partial(_lda(w, describe).fit, w.images, w.y)


def _lda_predict(w, describe):
    model = _lda(w, describe)
    if not hasattr(model, "classes_"):
        model.fit(w.images, w.y)
    return partial(model.predict, w.probes)


def _lda_singly(w, describe):
    singles, predict = w.probes[:N_SINGLE, None], _lda_predict(w, describe).func
    return Scaled(lambda: list(map(predict, singles)), 1 / len(singles))
