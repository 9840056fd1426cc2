"""A table that can be changed without copying all of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import Array, remembered

PAGE_SIZE = 256  # rows: quick to copy, and enough for a matrix product


@dataclass(frozen=True, eq=False)
class Pages:
    """Rows on the host, in pages of equal size. A change copies only the pages that it touches."""

    pages: tuple[Array, ...] = ()

    def rows(self, numbers: Array) -> Array:
        """Some rows, as one array that cannot be written to."""
        pages, (which, within) = self._bytes, np.divmod(numbers, PAGE_SIZE)
        # Joining bytes is many times faster than stacking records.
        data = b"".join([pages[i][j] for i, j in zip(which.tolist(), within.tolist(), strict=True)])
        return np.frombuffer(data, self.pages[0].dtype).reshape(-1, *self.pages[0].shape[1:])

    def with_rows(self, numbers: Array, rows: Array) -> Self:
        """With row ``numbers[i]`` set to ``rows[i]``. They ascend, and leave no gap at the end."""
        pages = dict(enumerate(self.pages))
        for page in np.unique(numbers // PAGE_SIZE).tolist():
            own = slice(*np.searchsorted(numbers // PAGE_SIZE, [page, page + 1]))
            old, within = pages.get(page, rows[:0]), numbers[own] % PAGE_SIZE
            pages[page] = np.empty((max(len(old), within[-1] + 1), *rows.shape[1:]), rows.dtype)
            pages[page][: len(old)], pages[page][within] = old, rows[own]
        return type(self)(tuple(pages.values()))

    def only(self, numbers: Array) -> Self:
        """The table of just these rows."""
        starts = range(0, len(numbers), PAGE_SIZE)
        return type(self)(tuple(self.rows(numbers[i : i + PAGE_SIZE]) for i in starts))

    @property
    @remembered
    def _bytes(self) -> list[Array]:
        return [page.view(np.uint8).reshape(len(page), -1) for page in self.pages]
