"""Each class's slice of the data tensor as a Gaussian, for one part of the features."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import divide, squared_norms, unit
from skmultilinear.algebra._products import group_means

MAX_RANK = 36


class Strengths(NamedTuple):
    """What ``fit`` chooses; see :class:`MultilinearClassifier`."""

    scale_free: bool
    shrinkage: float
    ridge: float
    locality: float


class Classes(NamedTuple):
    """For each class: its mean, its leading axes, their variances, and its samples."""

    means: Array
    axes: Array
    variances: Array
    samples: list[Array]


class PartModel:
    """Whitened class subspaces. Samples have shape (n, copies, d); copy 0 is the unshifted one.

    Given an `origin`, the model is scale-free: samples are directions from it, and subspaces pass
    through it. Otherwise subspaces pass through the class means.
    """

    def __init__(
        self, samples: Array, owners: Array, whitener: Array, origin: Array | None
    ) -> None:
        self.whitener, self.origin = whitener, origin
        self.size = size = samples.shape[2]
        self.mean_count = len(owners) / (owners.max() + 1)
        self.floor, self.ridge_unit = 1e-3, 1.0
        if origin is None:
            white = samples[:, 0] @ whitener
            total = squared_norms(white).mean()
            within = squared_norms(white - group_means(white, owners)[owners]).mean()
            self.whitener = divide(whitener, np.sqrt(max(within, 1e-3 * total)))
            self.floor, self.ridge_unit = 1 / size, max(1, self.mean_count / size)
        self.rank = min(MAX_RANK, size, np.bincount(owners).max() * samples.shape[1])
        self.classes = self._learn(samples, owners)

    def embed(self, samples: Array) -> Array:
        """Whiten samples of shape (n, d)."""
        if self.origin is None:
            return samples @ self.whitener
        return unit((samples - self.origin) @ self.whitener)

    def with_classes(self, entries: Array, samples: Array, owners: Array) -> "PartModel":
        """A copy in which class i of these samples replaces, or is appended as, ``entries[i]``."""
        model, n_old = copy(self), len(self.classes.means)
        model.rank = min(
            MAX_RANK, self.size, max(self.rank, np.bincount(owners).max() * samples.shape[1])
        )
        new, extra = model._learn(samples, owners), (0, model.rank - self.rank)
        index = np.arange(max(n_old, entries.max() + 1))
        index[entries] = n_old + np.arange(len(entries))
        means, axes, variances, members = self.classes
        model.classes = Classes(
            np.concatenate([means, new.means])[index],
            np.concatenate([np.pad(axes, ((0, 0), extra, (0, 0))), new.axes])[index],
            np.concatenate([np.pad(variances, ((0, 0), extra)), new.variances])[index],
            [(members + new.samples)[i] for i in index],
        )
        return model

    def scores(self, samples: Array, settings: Sequence[Strengths]) -> Array:
        """Log-likelihoods up to scale, of shape (n_settings, n, n_classes), for (n, d) samples."""
        white, (means, axes, variances, _) = self.embed(samples), self.classes
        distances = np.tile(squared_norms(white), (len(means), 1))
        along = (axes.reshape(-1, self.size) @ white.T).reshape(*variances.shape, -1)
        if self.origin is None:
            distances += squared_norms(means)[:, None] - 2 * means @ white.T
            along -= axes @ means[:, :, None]
        ratios = variances[:, None] / np.array(
            [[s.ridge * self.ridge_unit] for s in settings], white.dtype
        )
        explained = (ratios / (1 + ratios)) @ np.square(along, out=along)
        scores = -np.log(np.maximum(distances[:, None] - explained, 0) + self.floor)
        if self.origin is None:
            scores -= np.log1p(ratios).sum(axis=2, keepdims=True) / self.size
        scores = scores.transpose(1, 2, 0)
        localities = np.array([s.locality for s in settings], white.dtype)[:, None, None]
        return (
            scores + localities * (self._nearness(white) - scores) if localities.any() else scores
        )

    def _nearness(self, white: Array) -> Array:
        """A soft minimum of the distances to each class's own samples, on the same log scale."""
        members = np.concatenate(self.classes.samples)
        counts = np.array([len(own) for own in self.classes.samples])
        distances = squared_norms(members)[:, None] - 2 * members @ white.T + squared_norms(white)
        distances = np.maximum(distances, 0) + self.floor
        least = distances.min(axis=0)
        sums = np.add.reduceat(np.square(np.square(least / distances)), counts.cumsum() - counts)
        return (np.log(sums / counts[:, None].astype(sums.dtype) + 1e-30) / 4 - np.log(least)).T

    def _learn(self, samples: Array, owners: Array) -> Classes:
        white = self.embed(samples.reshape(-1, self.size)).reshape(samples.shape)
        counts, order = np.bincount(owners), np.argsort(owners, kind="stable")
        starts = counts.cumsum() - counts
        means = group_means(white[:, 0], owners) * (self.origin is None)
        axes = np.zeros((len(counts), self.rank, self.size), white.dtype)
        variances = np.zeros(axes.shape[:2], white.dtype)
        for count in np.unique(counts):  # classes of one size make one stack
            same = np.flatnonzero(counts == count)
            rows = white[order[starts[same, None] + np.arange(count)]].reshape(
                len(same), -1, self.size
            )
            rows -= means[same, None]
            values, vectors = _leading_axes(rows, self.rank)
            axes[same, : values.shape[1]] = vectors
            variances[same, : values.shape[1]] = values * (self.mean_count / count)
        return Classes(means, axes, variances, np.split(white[order, 0], starts[1:]))


def _leading_axes(rows: Array, rank: int) -> tuple[Array, Array]:
    """For a stack of matrices, the squares of the leading singular values, and their axes."""
    wide = rows.shape[1] < rows.shape[2]
    values, vectors = np.linalg.eigh(rows @ rows.mT if wide else rows.mT @ rows)
    values, vectors = values[:, -rank:].clip(0), np.ascontiguousarray(vectors.mT[:, -rank:])
    return values, unit(vectors @ rows) if wide else vectors
