"""Measure the recognisers at their defaults, beside scikit-learn's classifiers."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from skimage.feature import hog
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize
from sklearn.svm import SVC
from splits import SUITES, available

import skmultilinear as ml
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast


def noise(images):
    return np.random.default_rng(len(images)).normal(size=(len(images), 64))


OURS = {"ImageRecognizer": ml.ImageRecognizer, "MultilinearClassifier": ml.MultilinearClassifier}
CONTRAST, GRADIENTS = LocalContrast(side=24), GradientHistograms(n_bins=6)
INGREDIENTS = {
    "ImageRecognizer": ml.ImageRecognizer,
    "with no factors given": ml.ImageRecognizer,
    "with a descriptor of noise": partial(
        ml.ImageRecognizer, ["default", FunctionTransformer(noise)]
    ),
    "gradients alone": partial(ml.ImageRecognizer, [GRADIENTS]),
    "contrast alone": partial(ml.ImageRecognizer, [CONTRAST]),
    # A Pipeline that ends in a step with no output_shape_ is matched whole.
    "both, with no places": partial(
        ml.ImageRecognizer, [make_pipeline(d, FunctionTransformer()) for d in (CONTRAST, GRADIENTS)]
    ),
}


def image_peers(X, y, probes):
    """Each peer's guesses, on at most 1,000 principal components."""
    pca = KernelPCA(min(len(X) - 1, X.shape[1], 1000), eigen_solver="dense")
    X, probes = pca.fit_transform(X), pca.transform(probes)
    peers = {
        f"LDA shrunk {shrinkage}": make_pipeline(
            LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage),
            KNeighborsClassifier(1, metric="cosine"),
        )
        for shrinkage in (0.05, 0.3)
    }
    peers |= {"RBF SVC": SVC(C=100), "1-NN": KNeighborsClassifier(1)}
    return {name: peer.fit(X, y).predict(probes) for name, peer in peers.items()}


def feature_peers(X, y, probes):
    peers = {
        "shrunk LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
        "RBF SVC": SVC(C=10),
        "extra trees": ExtraTreesClassifier(random_state=0),
    }
    return {
        name: make_pipeline(StandardScaler(), peer).fit(X, y).predict(probes)
        for name, peer in peers.items()
    }


def peer_inputs(images):
    cell = (max(images.shape[1:]) // 8,) * 2
    gradients = [hog(image, pixels_per_cell=cell, cells_per_block=(2, 2)) for image in images]
    both = np.hstack([normalize(gradients), normalize(LocalContrast().fit_transform(images))])
    return {"": ImageStandardizer().fit_transform(images), ", HOG and contrast": both}


def calibration_error(confidences, hits):
    """The expected calibration error, in ten bins."""
    bins = np.minimum(10 * confidences, 9).astype(int)
    return np.abs(np.bincount(bins, hits - confidences)).sum() / len(hits)


def measure(split, folder, models, with_peers):
    """Each classifier's per cent correct, and our own calibration errors."""
    warnings.filterwarnings("ignore", "Only one sample")  # LDA's, of people with one image
    X, y, factors, folds = split.load(folder)
    inputs, peers = ({"": X}, feature_peers) if X.ndim == 2 else (None, image_peers)
    inputs = (inputs or peer_inputs(X)) if with_peers else {}
    hits, confidences = [], []
    for train, test in folds:
        guesses, sure = {}, {}
        for name, make in models.items():
            if X.ndim > 2 or make is ml.MultilinearClassifier:
                model = make().fit(
                    X[train], y[train], None if "no factors" in name else factors[train]
                )
                proba = model.predict_proba(X[test])
                guesses[name], sure[name] = model.classes_[proba.argmax(axis=1)], proba.max(axis=1)
        for suffix, Z in inputs.items():
            guesses |= {k + suffix: v for k, v in peers(Z[train], y[train], Z[test]).items()}
        hits.append(pd.DataFrame(guesses).eq(y[test].to_numpy(), axis=0))
        confidences.append(pd.DataFrame(sure))
    hits, confidences = pd.concat(hits), pd.concat(confidences)
    errors = {
        k: calibration_error(v.to_numpy(), hits[k].to_numpy()) for k, v in confidences.items()
    }
    return 100 * hits.mean(), pd.Series(errors)


def report(suite, folder, models, *, with_peers, n_jobs=-1):
    splits = available(SUITES[suite], folder)
    if not splits:
        return print(f"\n{suite}: none of its data sets is in {folder}")
    jobs = (delayed(measure)(split, folder, models, with_peers) for split in splits.values())
    results = zip(*Parallel(n_jobs)(jobs), strict=True)
    for title, columns, digits in zip(("% correct", "calibration"), results, (1, 2), strict=True):
        table = pd.DataFrame(dict(zip(splits, columns, strict=True)))
        table = table.assign(mean=table.mean(axis=1)).round(digits)
        print(f"\n{suite}, {title}\n{table.to_string()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--ingredients", action="store_true", help="vary ImageRecognizer instead")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        models = INGREDIENTS if arguments.ingredients else OURS
        report(suite, arguments.folder, models, with_peers=not arguments.ingredients)
