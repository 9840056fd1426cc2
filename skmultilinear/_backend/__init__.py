"""Where arrays live and how work on them is split: NumPy, devices, threads and Dask."""

from skmultilinear._backend._arrays import (
    Array,
    as_array,
    as_float,
    as_widest,
    cast,
    cast_like,
    column_dots,
    contiguous,
    floored,
    identity,
    is_real,
    location,
    namespace,
    on_device,
    on_host,
    refuse_masked,
    rotations,
    subtract,
    take,
    to_device,
    to_host,
    working_dtype,
    zeros,
)
from skmultilinear._backend._budgets import (
    MAX_BYTES,
    MB,
    Block,
    batches,
    check_output,
    check_size,
    column_slices,
    may_keep,
    may_share,
    row_slices,
    threads_for,
    working_memory,
)
from skmultilinear._backend._dask import column_rounds, compute_blocks, is_dask, sum_blocks
from skmultilinear._backend._iteration import iterate
from skmultilinear._backend._memo import remembered
from skmultilinear._backend._rows import map_rows, sum_rows
from skmultilinear._backend._threads import (
    add_up,
    block_threads,
    for_blocks,
    keep_blas_on_this_thread,
    map_blocks,
)
from skmultilinear._backend._warnings import filters_kept, warn
