"""scikit-learn estimators for data formed by several causes at once."""

from skmultilinear import algebra, datasets, manifold, model_selection, preprocessing, storage
from skmultilinear._core import adapt, enroll, forget, predict_candidates, predict_factors
from skmultilinear.decomposition import MultilinearICA, MultilinearPCA
from skmultilinear.manifold import NonlinearTensorFaceClassifier, ViewBasedPCAClassifier
from skmultilinear.projection import (
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)
from skmultilinear.recognition import ImageRecognizer, MultilinearClassifier, OpenSetClassifier
from skmultilinear.storage import load, save

__version__ = "0.3.0"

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
    "load",
    "manifold",
    "model_selection",
    "predict_candidates",
    "predict_factors",
    "preprocessing",
    "save",
    "storage",
]
