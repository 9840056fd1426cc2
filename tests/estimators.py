"""Every public estimator that learns from factors, for the checks that all must pass."""

import pytest

from skmultilinear import (
    ImageRecognizer,
    MultilinearClassifier,
    MultilinearICA,
    MultilinearPCA,
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    NonlinearTensorFaceClassifier,
    TensorFacesClassifier,
    ViewBasedPCAClassifier,
)

ESTIMATORS = [
    MultilinearPCA(),
    MultilinearICA(),
    MultilinearProjectionCP(),
    MultilinearProjectionMPCA(),
    TensorFacesClassifier(),
    NonlinearTensorFaceClassifier(),
    ViewBasedPCAClassifier(),
    MultilinearClassifier(),
    ImageRecognizer(),
]
TRUNCATED = [
    MultilinearPCA({"target": 4, "view": 3, "illumination": 2}),
    MultilinearProjectionCP({"target": 5, "view": 3, "illumination": 1}),
    MultilinearProjectionCP(3, basis=MultilinearICA()),
    NonlinearTensorFaceClassifier({"target": 5}, manifold="concept", domain="coefficient"),
    NonlinearTensorFaceClassifier(2, solver="linear"),
    MultilinearClassifier(image_shape=(480, 1)),  # matched as flat features
]


def each(estimators):
    """Run a test on a fresh copy of each estimator."""
    names = ["".join(str(estimator).split()) for estimator in estimators]
    return pytest.mark.parametrize("estimator", estimators, ids=names, indirect=True)
