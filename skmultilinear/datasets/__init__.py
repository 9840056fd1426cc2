"""Data sets with several factors."""

from skmultilinear.datasets._faces import make_faces

__all__ = ["make_faces"]
