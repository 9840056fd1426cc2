"""Functions of the samples, applied in blocks of rows to any kind of array."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

from array_api_compat import device

from skmultilinear._backend._arrays import Array, namespace
from skmultilinear._backend._budgets import Block, check_output, row_slices
from skmultilinear._backend._dask import is_dask, lazy_rows, sum_blocks, whole_rows
from skmultilinear._backend._threads import add_up, for_blocks, map_blocks


def map_rows(
    function: Callable[..., Array],
    X: Array,
    values: int,
    block: Block = Block.PRODUCT,
    *,
    beside: Sequence[Array] = (),
    lazy: bool = False,
    limited: bool = False,
) -> Array:
    """Apply a function that treats each row on its own, and holds `values` numbers for each.

    It also gets the same rows of the NumPy arrays `beside` X. The result for a Dask array is
    computed, unless it is to stay `lazy`. A result that goes to the user is `limited` in size.
    """
    if is_dask(X):
        result = lazy_rows(partial(_map_chunk, function, values, block), X, beside)
        if limited and not lazy:
            check_output(result.shape, result)
        return result if lazy else result.compute()
    parts = row_slices(X, values, block)
    if len(parts) == 1:
        return function(X, *beside)
    out: list[Array] = []
    lock = Lock()

    def write(rows: slice) -> None:
        result = function(X[rows, ...], *(own[rows] for own in beside))
        with lock:  # the first result tells the shape
            if not out:
                shape = X.shape[0], *result.shape[1:]
                if limited:
                    check_output(shape, result)
                out.append(
                    namespace(result).empty(shape, dtype=result.dtype, device=device(result))
                )
        out[0][rows, ...] = result

    for_blocks(write, parts, on=X)
    return out[0]


def _map_chunk(
    function: Callable[..., Array], values: int, block: Block, X: Array, *beside: Array
) -> Array:
    return map_rows(function, X, values, block, beside=beside)


def sum_rows(
    function: Callable[[Array], Sequence[Array]], X: Array, block: Block = Block.PRODUCT
) -> list[Array]:
    """Add up the arrays that a function gives for each block of rows."""
    if is_dask(X):
        return sum_blocks(partial(sum_rows, function, block=block), [whole_rows(X)])
    parts = row_slices(X, X.shape[1], block)
    return add_up(map_blocks(lambda rows: function(X[rows, ...]), parts, on=X))
