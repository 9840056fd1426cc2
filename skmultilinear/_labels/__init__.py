"""Label tables as levels and cells, and rank specifications."""

from skmultilinear._labels._grid import FactorDict, Grid
from skmultilinear._labels._ranks import RanksMixin, resolve_ranks, warn_lowered
from skmultilinear._labels._table import TARGET, encode, is_ordered, read_factors, read_target

__all__ = [
    "TARGET",
    "FactorDict",
    "Grid",
    "RanksMixin",
    "encode",
    "is_ordered",
    "read_factors",
    "read_target",
    "resolve_ranks",
    "warn_lowered",
]
