"""Multilinear decompositions of labelled samples."""

from skmultilinear.decomposition._ica import MultilinearICA
from skmultilinear.decomposition._pca import MultilinearPCA

__all__ = ["MultilinearICA", "MultilinearPCA"]
