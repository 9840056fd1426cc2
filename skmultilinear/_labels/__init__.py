"""Label tables as levels and cells, and rank specifications."""

from skmultilinear._labels._grid import FactorDict, Grid
from skmultilinear._labels._ranks import RanksMixin, resolve_ranks, silent_ranks, warn_lowered
from skmultilinear._labels._table import (
    TARGET,
    encode,
    is_ordered,
    read_factors,
    read_target,
)
from skmultilinear._labels._values import (
    accuracy,
    as_index,
    as_numbers,
    check_kind,
    join,
    kind,
    positions,
)

__all__ = [
    "TARGET",
    "FactorDict",
    "Grid",
    "RanksMixin",
    "accuracy",
    "as_index",
    "as_numbers",
    "check_kind",
    "encode",
    "is_ordered",
    "join",
    "kind",
    "positions",
    "read_factors",
    "read_target",
    "resolve_ranks",
    "silent_ranks",
    "warn_lowered",
]
