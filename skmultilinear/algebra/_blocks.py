"""Splitting work into blocks, and running the blocks on threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import TypeVar

from sklearn import get_config
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CACHE_BYTES = 2**23
_THREADS_IN_USE = Lock()
_n_threads = ContextVar("n_threads", default=0)


def working_memory() -> int:
    """The bytes that scikit-learn's ``working_memory`` allows for temporary arrays."""
    return int(get_config()["working_memory"] * 2**20)


def batches(n: int, item_bytes: int, *, budget: int = 2**28, at_least: int = 1) -> list[slice]:
    """Slices of ``range(n)`` that each fit both the budget and the working memory."""
    size = max(at_least, min(budget, working_memory()) // max(item_bytes, 1))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


@contextmanager
def block_threads() -> Iterator[int]:
    """Take BLAS's threads for :func:`map_blocks`, and yield their number.

    BLAS cannot spread thin matrix products over cores, so each core takes whole blocks instead.
    Its idle threads spin, so hold this across passes that have only small products in between.
    """
    if _n_threads.get():
        yield _n_threads.get()
    # BLAS's thread count is global: only one caller at a time may change and restore it.
    elif _THREADS_IN_USE.acquire(blocking=False):
        token = _n_threads.set(min((pool["num_threads"] for pool in _blas().info()), default=1))
        try:
            with _blas().limit(limits=1):
                yield _n_threads.get()
        finally:
            _n_threads.reset(token)
            _THREADS_IN_USE.release()
    else:
        yield 1


def map_blocks(function: Callable[[Item], Result], blocks: Sequence[Item]) -> Iterator[Result]:
    """Yield ``function(block)`` in order, on as many threads as BLAS may use."""
    if len(blocks) < 2:
        yield from map(function, blocks)
        return
    with block_threads() as n_threads, ThreadPoolExecutor(n_threads) as executor:
        pending: deque[Future[Result]] = deque()
        for block in blocks:
            pending.append(executor.submit(function, block))
            if len(pending) > 2 * n_threads:  # results must not pile up
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def for_blocks(function: Callable[[Item], object], blocks: Sequence[Item]) -> None:
    """Run :func:`map_blocks` for its effects."""
    deque(map_blocks(function, blocks), maxlen=0)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
