"""scikit-learn estimators for data formed by several causes at once."""

from skmultilinear import algebra, datasets, manifold, model_selection
from skmultilinear._composite import enroll, predict_factors
from skmultilinear.decomposition import MultilinearICA, MultilinearPCA
from skmultilinear.manifold import NonlinearTensorFaceClassifier, ViewBasedPCAClassifier
from skmultilinear.projection import (
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)

__version__ = "0.1.0"

__all__ = [
    "MultilinearICA",
    "MultilinearPCA",
    "MultilinearProjectionCP",
    "MultilinearProjectionMPCA",
    "NonlinearTensorFaceClassifier",
    "TensorFacesClassifier",
    "ViewBasedPCAClassifier",
    "algebra",
    "datasets",
    "enroll",
    "manifold",
    "model_selection",
    "predict_factors",
]
