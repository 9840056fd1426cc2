"""The command that compares the recognisers, one view left out at a time."""

import argparse
from collections.abc import Sequence
from typing import Any

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skmultilinear import (
    ImageRecognizer,
    MultilinearClassifier,
    MultilinearProjectionCP,
    NonlinearTensorFaceClassifier,
    TensorFacesClassifier,
    ViewBasedPCAClassifier,
)
from skmultilinear.datasets import make_faces
from skmultilinear.model_selection import compare


def contenders() -> dict[str, Any]:
    """The recognisers at their defaults, then two scikit-learn baselines."""
    return {
        "ImageRecognizer": ImageRecognizer(),
        "Multilinear": MultilinearClassifier(),
        "view manifold": NonlinearTensorFaceClassifier(),
        "CP projection": MultilinearProjectionCP(),
        "TensorFaces": TensorFacesClassifier(),
        "view PCA": ViewBasedPCAClassifier(),
        "PCA + LDA": make_pipeline(
            PCA(svd_solver="full"), LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)
        ),
        "1-NN": KNeighborsClassifier(1),
    }


def main(argv: Sequence[str] | None = None) -> None:
    """Print each classifier's accuracy on each left-out view."""
    argparse.ArgumentParser(
        prog="python -m skmultilinear",
        description="Compare the recognisers on rendered faces, leaving out one view at a time.",
    ).parse_args(argv)
    faces = make_faces(12, illuminations=[-40, 0, 40], random_state=0)
    print(f"{len(faces.images)} images of {faces.target.nunique()} people.")
    print("Per cent correct on each view, left out in turn:\n", flush=True)
    table = 100 * compare(contenders(), faces.images, faces.target, faces.factors, n_jobs=-1)
    table.loc["mean"] = table.mean()
    print(table.reset_index().to_string(index=False, float_format="{:.1f}".format))
