"""View manifolds, and the recognisers of Tian, Fan and Gao (2008)."""

from skmultilinear.manifold._manifolds import (
    ConceptManifold,
    DataManifold,
    HybridManifold,
    ViewManifold,
)
from skmultilinear.manifold._nonlinear import NonlinearTensorFaceClassifier
from skmultilinear.manifold._order import order_views
from skmultilinear.manifold._rbf import RBFMapping
from skmultilinear.manifold._view_pca import ViewBasedPCAClassifier

__all__ = [
    "ConceptManifold",
    "DataManifold",
    "HybridManifold",
    "NonlinearTensorFaceClassifier",
    "RBFMapping",
    "ViewBasedPCAClassifier",
    "ViewManifold",
    "order_views",
]
