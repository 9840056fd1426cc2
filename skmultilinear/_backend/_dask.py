"""Running a function of NumPy arrays on the blocks of a Dask array.

Dask is optional, so it is imported only once one of its arrays has come in.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from operator import call
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from sklearn import config_context, get_config

from skmultilinear._backend._arrays import Array
from skmultilinear._backend._budgets import Block, batches
from skmultilinear._backend._threads import add_up

FAN_IN = 4


def is_dask(X: object) -> bool:
    """Whether this is a Dask array."""
    return is_dask_array(X)


def whole_rows(X: Any) -> Any:
    """The array in blocks of whole rows."""
    return _regroup(X, whole=1)


def column_rounds(X: Any) -> list[Any]:
    """The array in blocks of whole columns, cut into rounds that are computed one by one.

    Turning blocks of rows into blocks of columns needs all rows at once. A cluster has room for
    that, or spills to disk; one process must read the rows again for each round.
    """
    if _on_cluster():
        return [_regroup(X, whole=0).persist()]
    if X.numblocks[0] == 1:
        return [_regroup(X, whole=0)]
    # A round exists twice while it is regrouped.
    rounds = batches(X.shape[1], 2 * len(X) * X.dtype.itemsize, Block.DASK_ROUND)
    return [_regroup(X[:, columns], whole=0) for columns in rounds]


def compute_blocks(function: Callable[[Array], Any], rounds: Sequence[Any]) -> list[Any]:
    """The function's result for each block."""
    import dask

    return [result for X in rounds for result in dask.compute(*_delay(function, X))]


def sum_blocks(function: Callable[[Array], Sequence[Array]], rounds: Sequence[Any]) -> list[Array]:
    """The function's results, added up where the blocks are."""
    import dask

    def total(parts: list[Any]) -> list[Array]:
        while len(parts) > 1:
            starts = range(0, len(parts), FAN_IN)
            parts = [dask.delayed(add_up)(parts[i : i + FAN_IN]) for i in starts]
        return parts[0].compute()

    return add_up(total(_delay(function, X)) for X in rounds)


def lazy_rows(function: Callable[..., Array], X: Any, beside: Sequence[Array] = ()) -> Any:
    """The Dask array of a function that treats each row of X, and of matrices beside it, alone."""
    import dask.array

    example = function(np.zeros((1, X.shape[1]), X.dtype), *(own[:1] for own in beside))
    X, others = whole_rows(X), []
    for number, own in enumerate(beside):
        others += [dask.array.from_array(own, (X.chunks[0], -1)), ["i", f"beside {number}"]]
    new_axes = {f"axis {axis}": size for axis, size in enumerate(example.shape[1:])}
    return dask.array.blockwise(
        call,
        ["i", *new_axes],
        _hold(function),
        None,
        X,
        "ij",
        *others,
        new_axes=new_axes,
        concatenate=True,
        meta=example[:0],
    )


def _on_cluster() -> bool:
    import dask

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return hasattr(client, "scheduler_info")


def _regroup(X: Any, whole: int) -> Any:
    """Make one axis a single chunk, in blocks as large as they were and none of them empty."""
    other = tuple(filter(None, X.chunks[1 - whole]))
    size = max(1, prod(X.chunksize) // X.shape[whole])
    chunks = {whole: -1, 1 - whole: other if X.numblocks[whole] == 1 else size}
    return X.rechunk(chunks, method=None if _on_cluster() else "tasks")


def _delay(function: Callable[[Array], Any], X: Any) -> list[Any]:
    """A task for each block."""
    import dask

    held = _hold(function)
    return [dask.delayed(call)(held, block) for block in X.to_delayed().flat]


def _hold(function: Callable[..., Any]) -> Any:
    """The function as a task of its own, so that a model in it travels once to each worker."""
    import dask

    configured = partial(_with_working_memory, get_config()["working_memory"], function)
    return dask.delayed((configured,), traverse=False)[0]


def _with_working_memory(megabytes: float, function: Callable[..., Any], *blocks: Array) -> Any:
    with config_context(working_memory=megabytes):  # settings do not follow into a task
        return function(*blocks)
