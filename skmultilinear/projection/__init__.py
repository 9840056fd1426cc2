"""The recognisers of Vasilescu (2011)."""

from skmultilinear.projection._multilinear import MultilinearProjectionCP

__all__ = ["MultilinearProjectionCP"]
