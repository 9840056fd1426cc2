"""Every memory budget: the size limit, the sizes of blocks, and what may be kept."""

from enum import Enum
from itertools import pairwise
from math import ceil, prod
from mmap import mmap

import numpy as np
from sklearn import get_config

from skmultilinear._backend._arrays import Array, on_device, on_host, working_dtype
from skmultilinear._backend._threads import thread_count

MB = 2**20
MAX_BYTES = 4096 * MB  # for one array
MIN_RUN_BYTES = 1024  # of each row in a block of columns: memory is slow to read in short runs
IN_FLIGHT_BYTES = 256 * MB  # for all threads' blocks, so that memory does not grow with cores


class Block(Enum):
    """The kinds of work that run in blocks, each with the megabytes and the rows that suit it."""

    FILES = 0, 16  # enough to be worth handing to a thread, whatever their size
    ELEMENTWISE = 1, 1  # many cheap passes, which should stay in one core's cache
    THIN = 4, 1  # products with a short side, which wait for memory
    CACHE = 8, 1  # the cache that the cores share
    DESCRIPTOR = 8, 32  # a network wants a batch
    ITERATION = 8, 96  # each step has a fixed cost
    PRODUCT = 8, 512  # with fewer rows, a product spends its time on reading the other matrix
    SCATTER = 8, 2048  # adding up the blocks' results must cost less than making them
    COPIES = 16, 1  # the budget only bounds temporary copies
    FILTERS = 32, 1  # a few images, and a dozen arrays as large for each
    LARGE = 64, 1  # every block reads a large matrix, so they must be few
    DASK_ROUND = 1024, 1  # every round reads the source again

    def __init__(self, megabytes: int, min_rows: int) -> None:
        self.n_bytes, self.min_rows = megabytes * MB, min_rows


def check_size(n_values: int, what: str, remedy: str, itemsize: int = 8) -> None:
    """Refuse an array past the size limit, before it is allocated."""
    if n_values * itemsize > MAX_BYTES:
        raise ValueError(
            f"{what} would take {n_values * itemsize / 2**30:,.1f} GiB, and the limit for one "
            f"array is {MAX_BYTES // 2**30} GiB. {remedy}"
        )


def working_memory() -> int:
    """The bytes that scikit-learn's ``working_memory`` allows for temporary arrays."""
    return int(get_config()["working_memory"] * MB)


def check_output(shape: tuple[int, ...], example: Array) -> None:
    """Refuse a result of this shape, in the example's precision, if it is past the size limit."""
    what, itemsize = f"The output, of shape {shape},", working_dtype(example).itemsize
    check_size(prod(shape), what, "Ask for it in batches of fewer rows.", itemsize)


def batches(
    n: int, item_bytes: int, block: Block, *, at_least: int = 1, on: object = None
) -> list[slice]:
    """Slices of ``range(n)`` that each fit both the block and the working memory.

    Blocks suit the processor's caches. For an array `on` a device, larger is always better.
    """
    budget = working_memory() if on_device(on) else min(block.n_bytes, working_memory())
    size = max(at_least, block.min_rows, budget // max(item_bytes, 1))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def row_slices(X: Array, values: int, block: Block) -> list[slice]:
    """Blocks of equal size, as many for each thread, for work that holds `values` for each row."""
    n, row_bytes = X.shape[0], working_dtype(X).itemsize * max(values, 1)
    size = n if on_device(X) else max(block.min_rows, block.n_bytes // row_bytes)
    fitting = working_memory() // (2 * row_bytes)  # half is left for blocks within a block
    if n <= min(size, max(1, fitting)):
        return [slice(0, n)]
    n_threads = 1 if on_device(X) else thread_count()
    size = min(size, max(1, fitting // n_threads))
    count = min(n, n_threads * ceil(n / size / n_threads))
    return [slice(*ends) for ends in pairwise(n * i // count for i in range(count + 1))]


def column_slices(X: Array, height: int, result_size: int) -> list[slice]:
    """Blocks of columns, for work on `height` rows that adds up results of `result_size` values."""
    itemsize = working_dtype(X).itemsize
    widest = min(Block.LARGE.n_bytes, working_memory()) // (height * itemsize)
    # A block smaller than its result would spend its time on adding that up.
    width = max(min(MIN_RUN_BYTES // itemsize, widest), result_size // height, 1)
    return batches(X.shape[1], height * itemsize, Block.CACHE, at_least=width, on=X)


def threads_for(block_bytes: int) -> int:
    """The most threads that may each work on a block of this size, and a copy of it."""
    return max(IN_FLIGHT_BYTES // (2 * block_bytes), 2)


def may_keep(n_bytes: int, X: Array) -> bool:
    """Whether a fit may keep this much between its passes: about as much as X itself holds."""
    return n_bytes <= min(max(1.15 * _resident_bytes(X), Block.COPIES.n_bytes), working_memory())


def may_share(n_bytes: int) -> bool:
    """Whether a search may keep this much for its candidates: 4 GiB by default."""
    return n_bytes <= 4 * working_memory()


def _resident_bytes(X: Array) -> int:
    """The memory that X holds. A memory map holds none."""
    if not on_host(X):
        return prod(X.shape) * working_dtype(X).itemsize
    owner: object = X
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return 0 if isinstance(owner, mmap) else X.nbytes
