"""Functions of the samples, applied in blocks of rows to any kind of array."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, pairwise
from math import ceil

from array_api_compat import device

from skmultilinear._backend._arrays import namespace, on_device
from skmultilinear._backend._blocks import (
    CACHE_BYTES,
    add_up,
    map_blocks,
    thread_count,
    working_memory,
)
from skmultilinear._backend._dask import is_dask, lazy_rows, row_blocks, sum_blocks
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
) -> Array:
    """Apply a function that treats each row on its own, and holds `values` numbers for each.

    A block takes about `budget` bytes, or `at_least` rows if the working memory allows. The result
    for a Dask array is computed, unless it is to stay `lazy`.
    """
    if is_dask(X):
        local = partial(map_rows, function, values=values, budget=budget, at_least=at_least)
        result = lazy_rows(local, X)
        return result if lazy else result.compute()
    parts = row_slices(X, values, budget, at_least)
    if len(parts) == 1:
        return function(X)
    results = map_blocks(lambda rows: function(X[rows, ...]), parts, on=X)
    first = next(results)
    shape = (X.shape[0], *first.shape[1:])
    out = namespace(first).empty(shape, dtype=first.dtype, device=device(first))
    for result, rows in zip(chain([first], results), parts, strict=True):
        out[rows, ...] = result
    return out


def sum_rows(
    function: Callable[[Array], Sequence[Array]], X: Array, at_least: int = PRODUCT_ROWS
) -> list[Array]:
    """Add up the arrays that a function gives for each block of rows."""
    if is_dask(X):
        return sum_blocks(partial(sum_rows, function, at_least=at_least), row_blocks(X))
    parts = row_slices(X, X.shape[1], CACHE_BYTES, at_least)
    return add_up(map_blocks(lambda rows: function(X[rows, ...]), parts, on=X))


def row_slices(X: Array, values: int, budget: int, at_least: int) -> list[slice]:
    """Blocks of equal size, as many for each thread."""
    n, row_bytes = X.shape[0], 8 * max(values, 1)
    size = n if on_device(X) else max(at_least, budget // row_bytes, 1)
    if n <= min(size, max(1, working_memory() // row_bytes)):
        return [slice(0, n)]
    n_threads = 1 if on_device(X) else thread_count()
    size = min(size, max(1, working_memory() // (n_threads * row_bytes)))
    count = min(n, n_threads * ceil(n / size / n_threads))
    return [slice(*ends) for ends in pairwise(n * i // count for i in range(count + 1))]
