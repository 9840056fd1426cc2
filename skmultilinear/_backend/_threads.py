"""Running blocks of work on threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from sklearn import get_config, set_config
from threadpoolctl import ThreadpoolController

from skmultilinear._backend._arrays import Array, on_device

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS_IN_USE = Lock()
_n_threads = ContextVar("n_threads", default=0)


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
    # BLAS's thread count may be global: only one caller at a time may change and restore it.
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
        if n_threads == 1:  # another caller has just taken them
            yield from map(function, blocks)
            return
        config["working_memory"] /= n_threads
        with ThreadPoolExecutor(
            n_threads, initializer=_start_worker, initargs=(config,)
        ) as executor:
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


def keep_blas_on_this_thread() -> None:
    """For a worker under :func:`block_threads`: MKL and OpenMP have a limit for each thread."""
    _blas().limit(limits=1)


def _start_worker(config: dict[str, Any]) -> None:
    set_config(**config)
    keep_blas_on_this_thread()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
