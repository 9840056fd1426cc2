"""Time MultilinearClassifier and ImageRecognizer beside PCA and LDA, at the paper's size."""

import numpy as np
from common import TRAINED_ANGLES, UNSEEN_ANGLES, paper_faces, report, seconds
from skimage.feature import hog
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skmultilinear import ImageRecognizer, MultilinearClassifier


def lda(*earlier):
    classifier = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)
    return make_pipeline(*earlier, PCA(1000, random_state=0), classifier)


def describe(images):
    return np.array(
        [hog(image, pixels_per_cell=(13, 13), cells_per_block=(2, 2)) for image in images]
    )


def timings(model, form, **labels):
    fit = seconds(lambda: model.fit(faces[form], faces.target, **labels), 1)
    return fit, seconds(lambda: model.predict(probes[form]), 3)


if __name__ == "__main__":
    faces, probes = paper_faces(TRAINED_ANGLES), paper_faces(UNSEEN_ANGLES)
    peers = {"PCA and LDA": timings(lda(), "data")}
    peers["HOG, PCA and LDA"] = timings(lda(FunctionTransformer(describe)), "images")
    for model, form, peer in [
        (MultilinearClassifier(), "images", "PCA and LDA"),
        (MultilinearClassifier(), "data", "PCA and LDA"),
        (ImageRecognizer(), "images", "HOG, PCA and LDA"),
    ]:
        ours = timings(model, form, factors=faces.factors)
        for method, mine, theirs in zip(["fit", "predict"], ours, peers[peer], strict=True):
            report(f"{type(model).__name__}.{method} on faces.{form}", mine, {peer: theirs})
