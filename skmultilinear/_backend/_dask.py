"""Running a function of NumPy arrays on the blocks of a Dask array.

Dask is optional, so it is imported only once one of its arrays has come in.
"""

from collections.abc import Callable, Sequence
from math import prod
from operator import call
from typing import Any

import numpy as np
from array_api_compat import is_dask_array as is_dask

from skmultilinear._backend._blocks import add_up, batches
from skmultilinear._typing import Array

__all__ = ["column_blocks", "compute_blocks", "is_dask", "lazy_rows", "row_blocks", "sum_blocks"]

FAN_IN = 4

# Delayed blocks, in rounds. A round is computed before the next one starts.
Rounds = list[list[Any]]


def row_blocks(X: Any) -> Rounds:
    """The array as blocks of whole rows."""
    return [list(_regroup(X, whole=1).to_delayed().flat)]


def column_blocks(X: Any) -> Rounds:
    """The array as blocks of whole columns, for several passes."""
    import dask

    # Turning rows into columns needs all rows at once. A cluster has room, or spills to disk.
    if dask.config.get("scheduler", None) == "dask.distributed":
        return [list(_regroup(X, whole=0).persist().to_delayed().flat)]
    rounds = batches(X.shape[1], len(X) * X.dtype.itemsize, budget=2**30)
    if X.numblocks[0] == 1:
        rounds = [slice(None)]
    return [list(_regroup(X[:, columns], whole=0).to_delayed().flat) for columns in rounds]


def compute_blocks(function: Callable[[Array], Any], rounds: Rounds) -> list[Any]:
    """The function's result for each block."""
    import dask

    shared = _share(function)
    return [result for blocks in rounds for result in dask.compute(*map(shared, blocks))]


def sum_blocks(function: Callable[[Array], Sequence[Array]], rounds: Rounds) -> list[Array]:
    """The function's results, added up where the blocks are."""
    import dask

    def total(parts: list[Any]) -> list[Array]:
        while len(parts) > 1:
            starts = range(0, len(parts), FAN_IN)
            parts = [dask.delayed(add_up)(parts[i : i + FAN_IN]) for i in starts]
        return parts[0].compute()

    shared = _share(function)
    return add_up(total(list(map(shared, blocks))) for blocks in rounds)


def lazy_rows(function: Callable[[Array], Array], X: Any) -> Any:
    """The Dask array of a function that treats each row on its own."""
    import dask.array

    example, X = function(np.zeros((1, X.shape[1]), X.dtype)), _regroup(X, whole=1)
    shared, shape = _share(function), example.shape[1:]
    return dask.array.concatenate(
        [
            dask.array.from_delayed(shared(block), (n_rows, *shape), meta=example[:0])
            for block, n_rows in zip(X.to_delayed().flat, X.chunks[0], strict=True)
        ]
    )


def _regroup(X: Any, whole: int) -> Any:
    """Make one axis a single chunk, in blocks as large as they were and none of them empty."""
    other = tuple(filter(None, X.chunks[1 - whole]))
    size = max(1, prod(X.chunksize) // X.shape[whole])
    return X.rechunk({whole: -1, 1 - whole: other if X.numblocks[whole] == 1 else size})


def _share(function: Callable[[Array], Any]) -> Callable[[Any], Any]:
    """Delay a function so that what it holds, such as a model, travels once to each worker."""
    import dask

    held = dask.delayed((function,), traverse=False)[0]
    return lambda block: dask.delayed(call)(held, block)
