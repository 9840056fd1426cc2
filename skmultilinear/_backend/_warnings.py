"""Keeping the warning filters whole while threads run.

NumPy, pandas and scikit-learn all use ``warnings.catch_warnings``. If two threads overlap in it,
the one that leaves last puts back the other's temporary filters, for good.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class _Keeper:
    def __init__(self) -> None:
        self.lock, self.n_callers = Lock(), 0
        self.filters: Any = []
        self.content: list[Any] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Once the last of any overlapping callers has left, undo what such a race has done."""
        with self.lock:
            if not self.n_callers:
                self.filters, self.content = warnings.filters, list(warnings.filters)
            self.n_callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.n_callers -= 1
                # A race swaps the list. A filter that the user adds meanwhile does not, and stays.
                if not self.n_callers and warnings.filters is not self.filters:
                    self.filters[:] = self.content
                    warnings.filters = self.filters


filters_kept = _Keeper()
