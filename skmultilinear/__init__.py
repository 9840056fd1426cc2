"""scikit-learn estimators for data formed by several causes at once."""

from skmultilinear import algebra, datasets, manifold, model_selection, preprocessing
from skmultilinear._core import adapt, enroll, forget, predict_candidates, predict_factors
from skmultilinear.decomposition import MultilinearICA, MultilinearPCA
from skmultilinear.manifold import NonlinearTensorFaceClassifier, ViewBasedPCAClassifier
from skmultilinear.projection import (
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)
from skmultilinear.recognition import ImageRecognizer, MultilinearClassifier, OpenSetClassifier

__version__ = "0.2.0"

__all__ = [
    "ImageRecognizer",
    "MultilinearClassifier",
    "MultilinearICA",
    "MultilinearPCA",
    "MultilinearProjectionCP",
    "MultilinearProjectionMPCA",
    "NonlinearTensorFaceClassifier",
    "OpenSetClassifier",
    "TensorFacesClassifier",
    "ViewBasedPCAClassifier",
    "adapt",
    "algebra",
    "datasets",
    "enroll",
    "forget",
    "manifold",
    "model_selection",
    "predict_candidates",
    "predict_factors",
    "preprocessing",
]
