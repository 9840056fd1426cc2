"""Splitters, rank sweeps and comparisons for data with several factors."""

from skmultilinear.model_selection._compare import compare
from skmultilinear.model_selection._factors import cross_val_predict_factors, factor_scorer
from skmultilinear.model_selection._rank_grid import rank_grid
from skmultilinear.model_selection._search import RankSearchCV
from skmultilinear.model_selection._split import HoldOutLevels, LeaveOneViewOut

__all__ = [
    "HoldOutLevels",
    "LeaveOneViewOut",
    "RankSearchCV",
    "compare",
    "cross_val_predict_factors",
    "factor_scorer",
    "rank_grid",
]
