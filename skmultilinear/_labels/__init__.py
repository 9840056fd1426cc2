"""Label tables as levels and cells, and rank specifications."""

from skmultilinear._labels._grid import FactorDict, Grid, allowed_cells, least_contradicted, locate
from skmultilinear._labels._measurements import MAX_LEVELS, binned, bins, is_measured
from skmultilinear._labels._ranks import (
    RANK_PREFIX,
    Ranks,
    RanksMixin,
    for_recognition,
    resolve_ranks,
    silent_ranks,
    warn_lowered,
)
from skmultilinear._labels._table import (
    TARGET,
    encode,
    encode_with_gaps,
    is_ordered,
    present,
    read_factors,
    read_target,
)
from skmultilinear._labels._values import (
    accuracy,
    as_index,
    as_numbers,
    check_kind,
    dropped,
    join,
    kind,
    objects,
    plain,
    positions,
    replaced,
)
