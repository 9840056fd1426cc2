"""Each class's slice of the data tensor as a Gaussian, for one part of the features."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import (
    batches,
    floored,
    like,
    map_rows,
    namespace,
    take,
    zeros,
)
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups
from skmultilinear.algebra._numerics import divide, squared_distances, squared_norms, unit
from skmultilinear.recognition._subspaces import MAX_RANK, Subspaces

# Maps codes (n, size), and whether to add shifted copies, to an array of shape (n, copies, d).
Part = Callable[[Array, bool], Array]


class Strengths(NamedTuple):
    """What ``fit`` chooses; see :class:`MultilinearClassifier`."""

    scale_free: bool
    shrinkage: float
    ridge: float
    locality: float


class PartModel:
    """Whitened class subspaces. It takes codes, and cuts its own part out of them.

    Given an `origin`, the model is scale-free: samples are directions from it, and subspaces pass
    through it. Otherwise subspaces pass through the class means. It scores under several
    `settings` at once, which differ only in their ridge and their locality.
    """

    def __init__(
        self,
        part: Part,
        codes: Array,
        owners: Array,
        whitener: Array,
        origin: Array | None,
        settings: Sequence[Strengths],
    ) -> None:
        self.part, self.whitener, self.origin = part, whitener, origin
        xp, white = namespace(codes), self.embed(codes)
        self.size, self.floor = white.shape[1], 1e-3
        mean_count = len(owners) / (int(owners.max()) + 1)
        self.ridges = np.array([s.ridge for s in settings]) / mean_count
        self.localities = np.array([s.locality for s in settings])
        if origin is None:
            total = float(xp.mean(squared_norms(white)))
            within = float(xp.mean(squared_norms(Groups(owners).deviations(white))))
            scale = max(within, 1e-3 * total) ** 0.5
            self.whitener, white = divide(whitener, scale), divide(white, scale)
            self.floor, self.ridges = 1 / self.size, self.ridges * max(1, mean_count / self.size)
        self.center = xp.mean(white, axis=0)
        self._set(self._learn(codes, owners), white, owners)

    def embed(self, codes: Array) -> Array:
        """The whitened part, of shape (n, d)."""
        return self._whiten(self.part(codes, False)[:, 0, :])

    def with_classes(self, entries: Array, codes: Array, owners: Array) -> "PartModel":
        """A copy in which class i of these codes replaces, or is appended as, ``entries[i]``."""
        model, classes = copy(self), self.classes.updated(entries, self._learn(codes, owners))
        white, owners = self.embed(codes), entries[owners]
        if self.localities.any():
            kept = np.flatnonzero(~np.isin(self.owners, entries))
            white = namespace(white).concat([take(self.members, kept), white])
            owners = np.concatenate([self.owners[kept], owners])
        model._set(classes, white, owners)
        return model

    def scores(self, codes: Array) -> Array:
        """Log-likelihoods up to scale, of shape (n_settings, n, n_classes)."""
        xp, white = namespace(codes), self.embed(codes)
        if self.origin is None:
            distances = squared_distances(self.classes.means, white)[:, None, :]
        else:
            distances = squared_norms(white)
        scores = -xp.log(floored(distances - self._explained(white), 0) + self.floor)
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
        if not (rank := axes.shape[1]):
            return zeros((*self.gains.shape[:2], n), white)
        parts = []
        for classes in batches(axes.shape[0], 8 * rank * n, budget=2**21, on=white):
            along = xp.reshape(axes[classes, ...], (-1, self.size)) @ white.T
            along = xp.reshape(along, (-1, rank, n))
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

    def _whiten(self, samples: Array) -> Array:
        if self.origin is None:
            return samples @ self.whitener
        return unit((samples - self.origin) @ self.whitener)

    def _learn(self, codes: Array, owners: Array) -> Subspaces:
        def read(rows: Array) -> Array:
            xp, copies = namespace(codes), self.part(take(codes, rows), True)
            return xp.reshape(self._whiten(xp.reshape(copies, (-1, self.size))), copies.shape)

        rank = 0 if np.isinf(self.ridges).all() else MAX_RANK  # the axes would count for nothing
        return Subspaces.learn(read, owners, center=self.origin is None, rank=rank)

    def _set(self, classes: Subspaces, white: Array, owners: Array) -> None:
        """Do the work that all probes share. Only a local model keeps its samples."""
        xp, self.classes = namespace(white), classes
        ratios = classes.variances[:, None, :] / like(self.ridges, white)[:, None]
        self.gains = ratios / (1 + ratios)
        self.volumes = xp.sum(xp.log1p(ratios), axis=2, keepdims=True) / self.size
        self.offsets = classes.axes @ classes.means[:, :, None]
        if self.localities.any():
            self.groups = Groups(owners)
            self.members, self.owners = self.groups.sort(white), self.groups.sort(owners)
