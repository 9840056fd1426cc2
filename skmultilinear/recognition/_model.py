"""Each class's slice of the data tensor as a Gaussian, for one part of the features."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import (
    at_least,
    batches,
    contiguous,
    like,
    map_rows,
    namespace,
    take,
    zeros,
)
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups
from skmultilinear.algebra._numerics import divide, squared_distances, squared_norms, unit

MAX_RANK = 36


class Strengths(NamedTuple):
    """What ``fit`` chooses; see :class:`MultilinearClassifier`."""

    scale_free: bool
    shrinkage: float
    ridge: float
    locality: float


class Classes(NamedTuple):
    """For each class: its mean, its leading axes, and their variances."""

    means: Array
    axes: Array
    variances: Array


class PartModel:
    """Whitened class subspaces. Samples have shape (n, copies, d); copy 0 is the unshifted one.

    Given an `origin`, the model is scale-free: samples are directions from it, and subspaces pass
    through it. Otherwise subspaces pass through the class means. It scores under several
    `settings` at once, which differ only in their ridge and their locality.
    """

    def __init__(
        self,
        samples: Array,
        owners: Array,
        whitener: Array,
        origin: Array | None,
        settings: Sequence[Strengths],
    ) -> None:
        xp, size = namespace(samples), samples.shape[2]
        self.whitener, self.origin, self.size = whitener, origin, size
        self.mean_count = len(owners) / (int(owners.max()) + 1)
        self.floor, ridge_unit = 1e-3, 1.0
        if origin is None:
            white = samples[:, 0, :] @ whitener
            total = float(xp.mean(squared_norms(white)))
            within = float(
                xp.mean(squared_norms(white - take(Groups(owners).means(white), owners)))
            )
            self.whitener = divide(whitener, max(within, 1e-3 * total) ** 0.5)
            self.floor, ridge_unit = 1 / size, max(1, self.mean_count / size)
        self.ridges = np.array([s.ridge * ridge_unit for s in settings])
        self.localities = np.array([s.locality for s in settings])
        self.rank = self._rank_for(samples, owners)
        classes, white = self._learn(samples, owners)
        self.center = xp.mean(white, axis=0)
        self._set(classes, white, owners)

    def embed(self, samples: Array) -> Array:
        """Whiten samples of shape (n, d)."""
        if self.origin is None:
            return samples @ self.whitener
        return unit((samples - self.origin) @ self.whitener)

    def with_classes(self, entries: Array, samples: Array, owners: Array) -> "PartModel":
        """A copy in which class i of these samples replaces, or is appended as, ``entries[i]``."""
        xp, model, n_old = namespace(samples), copy(self), self.classes.means.shape[0]
        model.rank = max(self.rank, self._rank_for(samples, owners))
        new, white = model._learn(samples, owners)
        means, axes, variances = self.classes
        old = means, _padded(axes, model.rank), _padded(variances, model.rank)
        index = np.arange(max(n_old, entries.max() + 1))
        index[entries] = n_old + np.arange(len(entries))
        classes = Classes(*(take(xp.concat(pair), index) for pair in zip(old, new, strict=True)))
        owners = entries[owners]
        if self.localities.any():
            kept = np.flatnonzero(~np.isin(self.owners, entries))
            white = xp.concat([take(self.members, kept), white])
            owners = np.concatenate([self.owners[kept], owners])
        model._set(classes, white, owners)
        return model

    def scores(self, samples: Array) -> Array:
        """Log-likelihoods up to scale, of shape (n_settings, n, n_classes), for (n, d) samples."""
        xp, white = namespace(samples), self.embed(samples)
        if self.origin is None:
            distances = squared_distances(self.classes.means, white)[:, None, :]
        else:
            distances = squared_norms(white)
        scores = -xp.log(at_least(distances - self._explained(white), 0) + self.floor)
        if self.origin is None:
            scores -= self.volumes
        scores = xp.permute_dims(scores, (1, 2, 0))
        if not self.localities.any():
            return scores
        nearness = map_rows(self._nearness, white, 3 * len(self.owners), at_least=64)
        return scores + like(self.localities, white)[:, None, None] * (nearness - scores)

    def _explained(self, white: Array) -> Array:
        """What each class's axes take off the distance, of shape (n_classes, n_settings, n)."""
        xp, axes, n = namespace(white), self.classes.axes, white.shape[0]
        if not self.rank:
            return zeros((*self.gains.shape[:2], n), white)
        parts = []
        for classes in batches(axes.shape[0], 8 * self.rank * n, budget=2**21, on=white):
            along = xp.reshape(axes[classes, ...], (-1, self.size)) @ white.T
            along = xp.reshape(along, (-1, self.rank, n))
            if self.origin is None:
                along -= self.offsets[classes, ...]
            along *= along
            parts.append(self.gains[classes, ...] @ along)
        return xp.concat(parts)

    def _nearness(self, white: Array) -> Array:
        """A soft minimum of the distances to each class's own samples, on the same log scale."""
        xp, distances = namespace(white), squared_distances(self.members, white)
        distances += self.floor
        least = xp.min(distances, axis=0)
        means = self.groups.reduce(xp.mean, xp.square(xp.square(least / distances)))
        return (xp.log(means + 1e-30) / 4 - xp.log(least)).T

    def _rank_for(self, samples: Array, owners: Array) -> int:
        if np.isinf(self.ridges).all():  # the axes would count for nothing
            return 0
        return min(MAX_RANK, self.size, int(np.bincount(owners).max()) * samples.shape[1])

    def _set(self, classes: Classes, white: Array, owners: Array) -> None:
        """Do the work that all probes share. Only a local model keeps its samples."""
        xp, self.classes = namespace(white), classes
        ratios = classes.variances[:, None, :] / like(self.ridges, white)[:, None]
        self.gains = ratios / (1 + ratios)
        self.volumes = xp.sum(xp.log1p(ratios), axis=2, keepdims=True) / self.size
        self.offsets = classes.axes @ classes.means[:, :, None]
        if self.localities.any():
            self.groups = Groups(owners)
            self.members, self.owners = self.groups.sort(white), self.groups.sort(owners)

    def _learn(self, samples: Array, owners: Array) -> tuple[Classes, Array]:
        """The classes, and the whitened unshifted samples."""
        xp, groups = namespace(samples), Groups(owners)
        white = xp.reshape(self.embed(xp.reshape(samples, (-1, self.size))), samples.shape)
        learnt = map(self._learn_stack, groups.stacks(groups.sort(white)))
        return Classes(*map(groups.join, zip(*learnt, strict=True))), white[:, 0, :]

    def _learn_stack(self, stack: Array) -> Classes:
        """Classes of one size, from samples of shape (n_classes, count, copies, d)."""
        xp, (n_classes, count, *_) = namespace(stack), stack.shape
        rows, means = (
            xp.reshape(stack, (n_classes, -1, self.size)),
            zeros((n_classes, self.size), stack),
        )
        if self.origin is None:
            means = xp.mean(stack[:, :, 0, :], axis=1)
            rows = rows - means[:, None, :]
        variances, axes = _leading_axes(rows, self.rank)
        variances = variances * (self.mean_count / count)
        return Classes(means, _padded(axes, self.rank), _padded(variances, self.rank))


def _leading_axes(rows: Array, rank: int) -> tuple[Array, Array]:
    """For a stack of matrices, the squares of the leading singular values, and their axes."""
    if not rank:
        return rows[:, :0, 0], rows[:, :0, :]
    wide, rank = rows.shape[1] < rows.shape[2], min(rank, *rows.shape[1:])
    values, vectors = namespace(rows).linalg.eigh(rows @ rows.mT if wide else rows.mT @ rows)
    vectors = contiguous(vectors.mT[:, -rank:, :])
    return at_least(values[:, -rank:], 0), unit(vectors @ rows) if wide else vectors


def _padded(stack: Array, size: int) -> Array:
    """With zeros added along axis 1."""
    extra = zeros((stack.shape[0], size - stack.shape[1], *stack.shape[2:]), stack)
    return namespace(stack).concat([stack, extra], axis=1)
