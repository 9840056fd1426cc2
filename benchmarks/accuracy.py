"""Measure the recognisers at their defaults, beside scikit-learn's classifiers."""

import argparse
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from skimage.feature import hog
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from splits import SUITES

import skmultilinear as ml
from skmultilinear.preprocessing import ImageStandardizer, LocalContrast

OURS = {
    "ImageRecognizer": ml.ImageRecognizer,
    "MultilinearClassifier": ml.MultilinearClassifier,
    "MultilinearClassifier, flat": ml.MultilinearClassifier,
    "CP projection": ml.MultilinearProjectionCP,
}
# MultilinearClassifier with one ingredient taken out, by patching its module's constants.
WITHOUT = {
    "without shifted copies": {"_features.SHIFTS": [(0, 0)]},
    "without the whole thumbnail": {"_selection.SHARES": [0]},
    "without parts": {"_features.MIN_PART_SIZE": 10**9},
    "without whitening": {"_noise.Noise.whitener": lambda self, _: self.axes.astype(self.dtype)},
}


def ours(name, X, y, factors, probes):
    if name.endswith("flat"):
        X, probes = X.reshape(len(X), -1), probes.reshape(len(probes), -1)
    with ExitStack() as stack:
        for path, value in WITHOUT.get(name, {}).items():
            stack.enter_context(patch(f"skmultilinear.recognition.{path}", value))
        return OURS.get(name, ml.MultilinearClassifier)().fit(X, y, factors).predict(probes)


def peers(X, y, probes):
    """Each peer's guesses, on at most 1,000 principal components."""
    pca = KernelPCA(min(len(X) - 1, X.shape[1], 1000), eigen_solver="dense")
    X, probes = pca.fit_transform(X), pca.transform(probes)
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3).fit(X, y)
    cosine = KNeighborsClassifier(1, metric="cosine").fit(lda.transform(X), y)
    return {
        "shrunk LDA": cosine.predict(lda.transform(probes)),
        "RBF SVC": SVC(C=100).fit(X, y).predict(probes),
        "1-NN": KNeighborsClassifier(1).fit(X, y).predict(probes),
    }


def measure(split, folder, ingredients):
    images, y, factors, folds = split.load(folder)
    pixels = ImageStandardizer().fit_transform(images)
    cell = (max(images.shape[1:]) // 8,) * 2
    gradients = [hog(image, pixels_per_cell=cell, cells_per_block=(2, 2)) for image in images]
    features = np.hstack([normalize(gradients), normalize(LocalContrast().fit_transform(images))])
    images, hits = pixels.reshape(images.shape), []
    for train, test in folds:
        names = ["MultilinearClassifier", *WITHOUT] if ingredients else OURS
        data = images[train], y[train], factors[train], images[test]
        guesses = {name: ours(name, *data) for name in names}
        for suffix, X in [] if ingredients else [("", pixels), (", HOG and contrast", features)]:
            guesses |= {k + suffix: v for k, v in peers(X[train], y[train], X[test]).items()}
        hits.append(pd.DataFrame(guesses).eq(y[test].to_numpy(), axis=0))
    return 100 * pd.concat(hits).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    parser.add_argument("--suite", choices=SUITES, default="near")
    parser.add_argument("--ingredients", action="store_true", help="take out one at a time")
    arguments = parser.parse_args()
    splits = SUITES[arguments.suite]
    jobs = (delayed(measure)(s, arguments.folder, arguments.ingredients) for s in splits.values())
    table = pd.DataFrame(dict(zip(splits, Parallel(-1)(jobs), strict=True)))
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())
