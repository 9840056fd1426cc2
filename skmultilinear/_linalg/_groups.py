"""Treating groups of rows at once, with no scattered writes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from skmultilinear._backend import Array, namespace, take


class Groups:
    """The rows that share a label. Labels count from zero, and each must occur.

    Groups of one size make one stack. `rows` says which row each label is for; by default, its own.
    """

    def __init__(self, labels: Array, rows: Array | None = None) -> None:
        self.labels, self.counts = labels, np.bincount(labels)
        order = np.lexsort([labels, self.counts[labels]])
        self._order = _unless_in_order(order if rows is None else rows[order])
        self._label_order = _unless_in_order(np.argsort(np.argsort(self.counts, kind="stable")))
        self._stacks = np.transpose(np.unique(self.counts, return_counts=True)).tolist()

    def sort(self, rows: Array) -> Array:
        """The rows in the order that :meth:`stacks` needs."""
        return rows if self._order is None else take(rows, self._order)

    def stacks(self, rows: Array) -> Iterator[Array]:
        """From sorted rows, an array of shape (n_groups, size, ...) for each size of group."""
        xp, start = namespace(rows), 0
        for size, count in self._stacks:
            own = rows[start : start + size * count, ...]
            yield xp.reshape(own, (count, size, *rows.shape[1:]))
            start += size * count

    def join(self, results: Sequence[Array]) -> Array:
        """One row for each group, in the order of the labels, from results in stack order."""
        joined = namespace(results[0]).concat(results) if len(results) > 1 else results[0]
        return joined if self._label_order is None else take(joined, self._label_order)

    def reduce(self, reduction: Callable[..., Array], rows: Array) -> Array:
        """Reduce each group of sorted rows to one, by a function such as ``xp.mean``."""
        return self.join(
            [s[:, 0, ...] if s.shape[1] == 1 else reduction(s, axis=1) for s in self.stacks(rows)]
        )

    def means(self, rows: Array) -> Array:
        """The mean of each group."""
        return self.reduce(namespace(rows).mean, self.sort(rows))

    def deviations(self, rows: Array) -> Array:
        """Each row less the mean of its group."""
        return rows - take(self.means(rows), self.labels)


def _unless_in_order(index: Array) -> Array | None:
    return None if np.array_equal(index, np.arange(len(index))) else index


def evenly_spaced(n: int, count: int) -> Array:
    """At most `count` of the numbers below n, evenly spaced from the first to the last."""
    return np.linspace(0, n - 1, min(n, count)).round().astype(np.intp)


def thinned(labels: Array, count: int) -> Array:
    """The rows that remain if each run of the sorted labels keeps at most `count`, evenly."""
    sizes, ranks = np.bincount(labels)[labels], rank_in_group(labels)
    return np.flatnonzero((ranks + 1) * count // sizes > ranks * count // sizes)


def renumbered(labels: Array) -> Array:
    """The labels, counting from zero with no gaps."""
    return np.unique(labels, return_inverse=True)[1]


def rank_in_group(labels: Array) -> Array:
    """For sorted labels: how many equal ones come before each."""
    return np.arange(len(labels)) - np.searchsorted(labels, labels)


def soft_bands(length: int, count: int) -> Array:
    """Each position's share in each of some overlapping stretches, of shape (count, length)."""
    positions = count * (np.arange(length) + 0.5) / length - 0.5
    shares = np.exp(-2 * (positions - np.arange(count)[:, None]) ** 2)
    return shares / shares.sum(axis=0)


def numbered(codes: Array) -> Array:
    """A number for each row of codes, in their sorted order, counting from zero with no gaps."""
    numbers = np.zeros(len(codes), np.intp)
    for column in codes.T:  # many times faster than sorting whole rows
        numbers = renumbered(numbers * (column.max(initial=0) + 2) + column)
    return numbers


def distinct_rows(codes: Array) -> tuple[Array, Array]:
    """The rows of codes that occur, and which of them each row is."""
    numbers = numbered(codes)
    return codes[np.unique(numbers, return_index=True)[1]], numbers


def highest(values: Array, count: int) -> Array:
    """The positions of the `count` highest of some values, in order. Of equal ones, the first."""
    count = min(count, len(values))
    found = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return found[np.argsort(-values[found], kind="stable")[:count]]
