"""Multilinear algebra on plain arrays. Modes count from zero."""

from skmultilinear.algebra._generalized import (
    generalized_mode_product,
    identity_tensor,
    pseudo_inverse_tensor,
)
from skmultilinear.algebra._products import fold, mode_product, multi_mode_product, unfold
from skmultilinear.algebra._rank_one import rank_one
from skmultilinear.algebra._svd import m_mode_svd

__all__ = [
    "fold",
    "generalized_mode_product",
    "identity_tensor",
    "m_mode_svd",
    "mode_product",
    "multi_mode_product",
    "pseudo_inverse_tensor",
    "rank_one",
    "unfold",
]
