"""The recognisers of Vasilescu (2011)."""

from skmultilinear.projection._multilinear import MultilinearProjectionCP, MultilinearProjectionMPCA
from skmultilinear.projection._tensorfaces import TensorFacesClassifier

__all__ = ["MultilinearProjectionCP", "MultilinearProjectionMPCA", "TensorFacesClassifier"]
