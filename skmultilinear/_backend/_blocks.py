"""Splitting work into blocks, and running the blocks on threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from threading import Lock
from typing import Any, TypeVar

from sklearn import get_config, set_config
from threadpoolctl import ThreadpoolController

from skmultilinear._backend._arrays import on_device
from skmultilinear._typing import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

CACHE_BYTES, MAX_BYTES = 2**23, 4 * 2**30
_THREADS_IN_USE = Lock()
_n_threads = ContextVar("n_threads", default=0)


def check_size(n_values: int, what: str, remedy: str, itemsize: int = 8) -> None:
    """Refuse an array past the size limit, before it is allocated."""
    if n_values * itemsize > MAX_BYTES:
        raise ValueError(
            f"{what} would take {n_values * itemsize / 2**30:,.1f} GiB, and the limit for one "
            f"array is {MAX_BYTES // 2**30} GiB. {remedy}"
        )


def working_memory() -> int:
    """The bytes that scikit-learn's ``working_memory`` allows for temporary arrays."""
    return int(get_config()["working_memory"] * 2**20)


def batches(
    n: int, item_bytes: int, *, budget: int = 2**28, at_least: int = 1, on: object = None
) -> list[slice]:
    """Slices of ``range(n)`` that each fit both the budget and the working memory.

    A budget suits the processor's caches. For an array `on` a device, larger is always better.
    """
    room = working_memory() if on_device(on) else min(budget, working_memory())
    size = max(at_least, room // max(item_bytes, 1))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def thread_count() -> int:
    """The number of threads on which :func:`map_blocks` would run now."""
    if _n_threads.get() or _THREADS_IN_USE.locked():
        return _n_threads.get() or 1
    return min((pool.num_threads for pool in _blas().lib_controllers), default=1)


@contextmanager
def block_threads() -> Iterator[int]:
    """Take BLAS's threads for :func:`map_blocks`, and yield their number.

    BLAS cannot spread thin matrix products over cores, so each core takes whole blocks instead.
    Its idle threads spin, so hold this across passes that have only small products in between.
    """
    count = thread_count()
    if _n_threads.get() or count == 1:
        yield count
    # BLAS's thread count is global: only one caller at a time may change and restore it.
    elif _THREADS_IN_USE.acquire(blocking=False):
        token = _n_threads.set(count)
        try:
            with _blas().limit(limits=1):
                yield count
        finally:
            _n_threads.reset(token)
            _THREADS_IN_USE.release()
    else:
        yield 1


def map_blocks(
    function: Callable[[Item], Result],
    blocks: Sequence[Item],
    *,
    on: object = None,
    at_most: int = 1024,
) -> Generator[Result, None, None]:
    """Yield ``function(block)`` in order, on as many threads as BLAS may use, or `at_most`.

    The threads share the working memory. Work on an array `on` a device is parallel already.
    """
    if len(blocks) < 2 or on_device(on) or min(thread_count(), at_most) <= 1:
        yield from map(function, blocks)
        return
    with block_threads() as available:
        config, n_threads = get_config(), min(available, at_most)
        config["working_memory"] /= n_threads
        with ThreadPoolExecutor(n_threads, initializer=partial(set_config, **config)) as executor:
            pending: deque[Future[Result]] = deque()
            for block in blocks:
                pending.append(executor.submit(function, block))
                if len(pending) > 2 * n_threads:  # results must not pile up
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


def for_blocks(function: Callable[[Item], object], blocks: Sequence[Item], **options: Any) -> None:
    """Run :func:`map_blocks` for its effects."""
    deque(map_blocks(function, blocks, **options), maxlen=0)


def add_up(parts: Iterable[Sequence[Array]]) -> list[Array]:
    """The sum of each position over lists of arrays."""
    totals: list[Array] = []
    # An interrupted `map_blocks` would hold BLAS's threads for as long as its traceback lives.
    with closing(parts) if isinstance(parts, Generator) else nullcontext():
        for part in parts:
            totals = [a + b for a, b in zip(totals, part, strict=True)] if totals else list(part)
    return totals


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
