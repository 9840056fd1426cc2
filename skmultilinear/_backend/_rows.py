"""Functions of the samples, applied in blocks of rows to any kind of array."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import ceil, prod
from threading import Lock

from array_api_compat import device

from skmultilinear._backend._arrays import namespace, on_device, working_dtype
from skmultilinear._backend._blocks import (
    CACHE_BYTES,
    add_up,
    check_size,
    for_blocks,
    map_blocks,
    thread_count,
    working_memory,
)
from skmultilinear._backend._dask import is_dask, lazy_rows, sum_blocks, whole_rows
from skmultilinear._typing import Array

# With fewer rows, a product spends its time on reading the other matrix.
PRODUCT_ROWS = 512


def map_rows(
    function: Callable[[Array], Array],
    X: Array,
    values: int,
    *,
    budget: int = CACHE_BYTES,
    at_least: int = PRODUCT_ROWS,
    lazy: bool = False,
    limited: bool = False,
) -> Array:
    """Apply a function that treats each row on its own, and holds `values` numbers for each.

    A block takes about `budget` bytes, or `at_least` rows if the working memory allows. The result
    for a Dask array is computed, unless it is to stay `lazy`. A result that goes to the user is
    `limited` in size.
    """
    if is_dask(X):
        local = partial(map_rows, function, values=values, budget=budget, at_least=at_least)
        result = lazy_rows(local, X)
        if limited and not lazy:
            check_output(result.shape, result)
        return result if lazy else result.compute()
    parts = row_slices(X, values, budget, at_least)
    if len(parts) == 1:
        return function(X)
    out: list[Array] = []
    lock = Lock()

    def write(rows: slice) -> None:
        result = function(X[rows, ...])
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


def check_output(shape: tuple[int, ...], example: Array) -> None:
    """Refuse a result of this shape, in the example's precision, if it is past the size limit."""
    what, itemsize = f"The output, of shape {shape},", working_dtype(example).itemsize
    check_size(prod(shape), what, "Ask for it in batches of fewer rows.", itemsize)


def sum_rows(
    function: Callable[[Array], Sequence[Array]], X: Array, at_least: int = PRODUCT_ROWS
) -> list[Array]:
    """Add up the arrays that a function gives for each block of rows."""
    if is_dask(X):
        return sum_blocks(partial(sum_rows, function, at_least=at_least), [whole_rows(X)])
    parts = row_slices(X, X.shape[1], CACHE_BYTES, at_least)
    return add_up(map_blocks(lambda rows: function(X[rows, ...]), parts, on=X))


def row_slices(X: Array, values: int, budget: int, at_least: int) -> list[slice]:
    """Blocks of equal size, as many for each thread."""
    n, row_bytes = X.shape[0], working_dtype(X).itemsize * max(values, 1)
    size = n if on_device(X) else max(at_least, budget // row_bytes, 1)
    fitting = working_memory() // (2 * row_bytes)  # half is left for blocks within a block
    if n <= min(size, max(1, fitting)):
        return [slice(0, n)]
    n_threads = 1 if on_device(X) else thread_count()
    size = min(size, max(1, fitting // n_threads))
    count = min(n, n_threads * ceil(n / size / n_threads))
    return [slice(*ends) for ends in pairwise(n * i // count for i in range(count + 1))]
