"""Splitters, rank sweeps and comparisons for data with several factors."""

from skmultilinear.model_selection._compare import compare
from skmultilinear.model_selection._rank_grid import rank_grid
from skmultilinear.model_selection._split import LeaveOneViewOut

__all__ = ["LeaveOneViewOut", "compare", "rank_grid"]
