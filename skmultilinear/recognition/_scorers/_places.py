"""Matching a map place by place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    contiguous,
    identity,
    namespace,
    rotations,
    take,
    zeros,
)
from skmultilinear._linalg import evenly_spaced
from skmultilinear.recognition._scorers._alignment import Alignment
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._windows import Windows, directions

N_ALIGNMENT_SAMPLES = 200  # enough for a Gaussian of a few dozen dimensions
RIDGE = 0.04  # in mean variances; a quarter or twice as much moves accuracy by about a point
# A template holds each window as aligned, and also where it lies and one cell to each side.
SHIFTS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
SHARES = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])


@dataclass(frozen=True)
class PlaceGaussians(Scorer):
    """Scores a sum, over places, of likelihood ratios: this person against anyone.

    At each place, the direction x of a person's window follows an angular Gaussian, whose density
    is a power of ``x' C^-1 x`` once their covariance C has a determinant of one. A person who was
    seen under more conditions has a broader Gaussian, and so a lower peak. Each place is as likely
    to show anyone as this person, so that shadows and covered places cannot count against them.
    """

    windows: Windows
    alignment: Alignment

    fields = coarse_fields = ("precisions",)
    max_samples = 256
    stranger_weight = (
        2  # it alone is a ratio against anyone; this turns away an eighth fewer known people
    )

    @classmethod
    def learn(cls, features: Array, owners: Array, shape: tuple[int, int, int]) -> Self:
        """From flat maps of a (channels, height, width) shape."""
        xp, windows = namespace(features), Windows.learn(features, owners, shape)
        projected, _, blank = windows.project(
            take(features, evenly_spaced(len(owners), N_ALIGNMENT_SAMPLES))
        )
        copies = directions(_shifted(windows, projected), blank)
        *_, d, n = copies.shape
        moments = xp.mean(copies @ copies.mT, axis=1) * (d / n)
        return cls(windows, Alignment.learn(windows, moments, RIDGE))

    @property
    def values_per_sample(self) -> int:
        return 4 * int(np.prod(self.windows.grid)) * self.windows.projection.shape[0]

    def embed(self, features: Array) -> Array:
        return (
            namespace(features)
            .reshape(self._describe(features)[:, :-1, :], (-1, features.shape[0]))
            .T
        )

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp, (n_people, count, size) = namespace(samples), samples.shape
        projected, energies, blank = self.windows.project(xp.reshape(samples, (-1, size)))
        aligned = self.alignment(projected, energies)[:, None, ...]
        copies = directions(xp.concat([aligned, _shifted(self.windows, projected)], axis=1), blank)
        n_places, _, d, _ = copies.shape
        shares = xp.reshape(weights / xp.sum(weights, axis=1, keepdims=True), (-1,))
        copies *= (d * cast_like(SHARES[:, None, None], shares) * shares) ** 0.5
        copies = xp.permute_dims(
            xp.reshape(copies, (*copies.shape[:3], -1, count)), (3, 0, 2, 1, 4)
        )
        copies = xp.reshape(contiguous(copies), (n_people, n_places, d, -1))
        covariances = copies @ copies.mT + RIDGE * identity(d, copies)
        volumes = xp.exp(
            2 * xp.mean(xp.log(xp.linalg.diagonal(xp.linalg.cholesky(covariances))), axis=2)
        )
        precisions = xp.reshape(xp.linalg.inv(covariances), (n_people, n_places, -1))
        # Each pair of coordinates once, so that all people's x' C^-1 x are one matrix product.
        shift, i = np.indices((d // 2 + 1, d)).reshape(2, -1)
        precisions = take(precisions, i * d + (i + shift) % d, axis=2)
        return (
            precisions * cast_like(np.where(2 * shift % d, 2, 1), volumes) * volumes[:, :, None],
        )

    def scores(self, features: Array, templates: Sequence[Array]) -> Array:
        xp, x = namespace(features), self._describe(features)
        precisions = xp.permute_dims(templates[0], (1, 0, 2))
        (n_places, n_people, size), n = precisions.shape, features.shape[0]
        rolled, total = rotations(x, size // x.shape[1]), zeros((n_people, n), x)
        for places in batches(
            n_places, 8 * (size + 3 * n_people) * n, Block.ELEMENTWISE, on=features
        ):
            products = xp.reshape(rolled[places, ...] * x[places, None, ...], (-1, size, n))
            # The power -6, as if a window held 12 independent values. From 6 to 24 do alike.
            densities = 1 / (precisions[places, ...] @ products)
            densities *= densities
            densities *= densities * densities
            # Anyone is one of the gallery, or a person whose windows point anywhere.
            densities *= (n_people + 1) / (xp.sum(densities, axis=1, keepdims=True) + 1)
            total += xp.sum(xp.log(1 + densities), axis=0)
        return total.T / n_places

    def _describe(self, features: Array) -> Array:
        """The direction of the aligned window at each place, of shape (n_places, d, n)."""
        projected, energies, blank = self.windows.project(features)
        return directions(self.alignment(projected, energies), blank)


def _shifted(windows: Windows, projected: Array) -> Array:
    """The windows at and beside each place, of shape (n_places, n_shifts, d, n)."""
    xp, index = namespace(projected), windows.index(SHIFTS)
    flat = xp.reshape(projected, (-1, *projected.shape[2:]))
    return xp.reshape(take(flat, index.ravel()), (*index.shape, *projected.shape[2:]))
