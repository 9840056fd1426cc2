"""Multilinear decompositions of labelled samples."""

from skmultilinear.decomposition._ica import MultilinearICA
from skmultilinear.decomposition._pca import MultilinearPCA
from skmultilinear.decomposition._tucker import TuckerModel

__all__ = ["MultilinearICA", "MultilinearPCA", "TuckerModel"]
