"""Warnings that point at the user's line, and filters that stay whole while threads run.

NumPy, pandas and scikit-learn all use ``warnings.catch_warnings``. If two threads overlap in it,
the one that leaves last puts back the other's temporary filters, for good.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, get_ident
from typing import Any


def warn(message: str) -> None:
    """Warn at the first line of the call stack that is outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("skmultilinear."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


class _Keeper:
    def __init__(self) -> None:
        self.lock, self.n_callers = Lock(), 0
        self.threads: set[int] = set()
        self.filters: Any = []
        self.content: list[Any] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Once the last of any overlapping callers has left, undo what such a race has done."""
        with self.lock:
            if not self.n_callers:
                self.filters, self.content = warnings.filters, list(warnings.filters)
                self.threads.clear()
            self.n_callers += 1
            self.threads.add(get_ident())
        try:
            yield
        finally:
            with self.lock:
                self.n_callers -= 1
                if not self.n_callers and self._has_raced():
                    self.filters[:] = self.content
                    warnings.filters = self.filters

    def _has_raced(self) -> bool:
        """A race takes two threads, and leaves another list with a filter too many.

        A user who adds a filter keeps the list, and one who leaves a block of their own adds none.
        """
        is_swapped = len(self.threads) > 1 and warnings.filters is not self.filters
        return is_swapped and any(own not in self.content for own in warnings.filters)


filters_kept = _Keeper()
