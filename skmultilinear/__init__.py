"""scikit-learn estimators for data formed by several causes at once."""

from skmultilinear import algebra, datasets, model_selection
from skmultilinear._composite import predict_factors
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection import MultilinearProjectionCP

__version__ = "0.1.0"

__all__ = [
    "MultilinearPCA",
    "MultilinearProjectionCP",
    "algebra",
    "datasets",
    "model_selection",
    "predict_factors",
]
