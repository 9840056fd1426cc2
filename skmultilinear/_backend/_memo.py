"""Costly results that are worked out on first use, and kept outside the fitted state."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import TypeVar
from weakref import WeakKeyDictionary

Result = TypeVar("Result")


def remembered(method: Callable[..., Result], count: int = 1) -> Callable[..., Result]:
    """For a method of a frozen value. Its last `count` results are kept beside it, not in it."""
    memos: WeakKeyDictionary[object, tuple[Lock, dict[object, Result]]] = WeakKeyDictionary()

    @wraps(method)
    def recall(self: object, *args: object) -> Result:
        lock, results = memos.get(self) or memos.setdefault(self, (Lock(), {}))
        with lock:
            if args not in results:
                if len(results) == count:
                    del results[next(iter(results))]
                results[args] = method(self, *args)
            return results[args]

    return recall
