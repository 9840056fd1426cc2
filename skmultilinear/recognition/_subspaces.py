"""Learning the leading axes of many classes at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import (
    CACHE_BYTES,
    batches,
    contiguous,
    floored,
    namespace,
    take,
    zeros,
)
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups
from skmultilinear.algebra._numerics import unit

MAX_RANK = 36


class Subspaces(NamedTuple):
    """For each class: its mean, its leading axes, and the variance for each sample along them."""

    means: Array
    axes: Array
    variances: Array

    @classmethod
    def learn(
        cls, read: Callable[[Array], Array], owners: Array, *, center: bool, rank: int = MAX_RANK
    ) -> "Subspaces":
        """`read` gives the samples of some rows, as (n, copies, d); copy 0 is the sample itself.

        The copies take several times the room, so only a few classes are read at a time.
        """
        groups, example = Groups(owners), read(np.arange(1))
        xp, (_, n_copies, size) = namespace(example), example.shape
        rank = min(rank, size, int(groups.counts.max()) * n_copies)

        def learn_stack(stack: Array) -> Iterator[Subspaces]:
            class_bytes = 8 * stack.shape[1] * n_copies * size
            for classes in batches(len(stack), class_bytes, budget=CACHE_BYTES, on=example):
                samples = read(stack[classes].ravel())
                yield _learn(
                    xp.reshape(samples, (-1, stack.shape[1], n_copies, size)), center, rank
                )

        stacks = groups.stacks(groups.sort(np.arange(len(owners))))
        learnt = [part for stack in stacks for part in learn_stack(stack)]
        return cls(*map(groups.join, zip(*learnt, strict=True)))

    def updated(self, entries: Array, new: "Subspaces") -> "Subspaces":
        """A copy in which new class i replaces, or is appended as, ``entries[i]``."""
        xp, n_old = namespace(self.means), self.means.shape[0]
        rank = max(self.axes.shape[1], new.axes.shape[1])
        index = np.arange(max(n_old, entries.max() + 1))
        index[entries] = n_old + np.arange(len(entries))
        pairs = zip(_padded(self, rank), _padded(new, rank), strict=True)
        return Subspaces(*(take(xp.concat(pair), index) for pair in pairs))


def _learn(stack: Array, center: bool, rank: int) -> Subspaces:
    """Classes of one size, from samples of shape (n_classes, count, copies, d)."""
    xp, (n_classes, count, _, size) = namespace(stack), stack.shape
    rows, means = xp.reshape(stack, (n_classes, -1, size)), zeros((n_classes, size), stack)
    if center:
        means = xp.mean(stack[:, :, 0, :], axis=1)
        rows = rows - means[:, None, :]
    if not rank:
        return Subspaces(means, zeros((n_classes, 0, size), rows), zeros((n_classes, 0), rows))
    wide, kept = rows.shape[1] < size, min(rank, rows.shape[1])
    values, vectors = xp.linalg.eigh(rows @ rows.mT if wide else rows.mT @ rows)
    axes = contiguous(vectors.mT[:, -kept:, :])
    variances = floored(values[:, -kept:], 0) / count
    return _padded(Subspaces(means, unit(axes @ rows) if wide else axes, variances), rank)


def _padded(classes: Subspaces, rank: int) -> Subspaces:
    """With axes of no variance added."""
    means, axes, variances = classes
    if axes.shape[1] == rank:
        return classes
    xp, extra = namespace(axes), zeros((axes.shape[0], rank - axes.shape[1], axes.shape[2]), axes)
    return Subspaces(
        means, xp.concat([axes, extra], axis=1), xp.concat([variances, extra[:, :, 0]], axis=1)
    )
