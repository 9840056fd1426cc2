"""Matching a map place by place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    batches,
    cast_like,
    column_dots,
    contiguous,
    floored,
    identity,
    namespace,
    rotations,
    take,
    to_host,
    zeros,
)
from skmultilinear._linalg import evenly_spaced, leading_of_each, squared_norms
from skmultilinear.recognition._scorers._alignment import Alignment
from skmultilinear.recognition._scorers._base import Scorer
from skmultilinear.recognition._scorers._windows import Windows, directions

N_ALIGNMENT_SAMPLES = 200  # enough for a Gaussian of a few dozen dimensions
RIDGE = 0.04  # in mean variances; a quarter or twice as much moves accuracy by about a point
# A template holds each window as aligned, and also where it lies and one cell to each side.
SHIFTS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
SHARES = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
SKETCH_RANK = 4  # so that a person takes under 25 kB, with three grey images
SKETCH_WEIGHT = 0.5  # places lose more by the cut than wholes do by pooling; this wins a point back
MIN_UNEXPLAINED = 0.005  # of a window, which is about what rounding the axes to bytes leaves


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

    fields: ClassVar[tuple[str, ...]] = ("precisions",)
    coarse_fields = fields
    max_samples = 256
    # It alone is a ratio against anyone. This turns away an eighth fewer known people.
    stranger_weight = 2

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

    def for_glance(self) -> None:
        return None

    def for_crowd(self, samples: Array, weights: Array) -> "PlaceSketches":
        """Against the mean precision, a person stands out by varying more along a few axes."""
        people = (np.s_[i : i + 1, ...] for i in range(samples.shape[0]))
        total = sum(to_host(self._precisions(samples[own], weights[own]))[0] for own in people)
        values, axes = np.linalg.eigh(total)
        values /= np.exp(np.log(values).mean(axis=1, keepdims=True))
        whitening = cast_like(axes * np.sqrt(values)[:, None, :], samples)
        return PlaceSketches(self.windows, self.alignment, whitening)

    @property
    def values_per_sample(self) -> int:
        return 4 * int(np.prod(self.windows.grid)) * self.windows.projection.shape[0]

    def embed(self, features: Array) -> Array:
        windows = self.describe(features)[:, :, :-1]
        return namespace(features).reshape(windows, (features.shape[0], -1))

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp, precisions = namespace(samples), self._precisions(samples, weights)
        n_people, n_places, d, _ = precisions.shape
        # Each pair of coordinates once, so that all people's x' C^-1 x are one matrix product.
        shift, i = np.indices((d // 2 + 1, d)).reshape(2, -1)
        flat = xp.reshape(precisions, (n_people, n_places, -1))
        counts = cast_like(np.where(2 * shift % d, 2, 1), samples)
        return (take(flat, i * d + (i + shift) % d, axis=2) * counts,)

    def describe(self, features: Array) -> Array:
        """The direction of the aligned window at each place, of shape (n, n_places, d)."""
        projected, energies, blank = self.windows.project(features)
        x = directions(self.alignment(projected, energies), blank)
        return namespace(x).permute_dims(x, (2, 0, 1))

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        xp = namespace(probes)
        x, precisions = xp.permute_dims(probes, (1, 2, 0)), xp.permute_dims(templates[0], (1, 0, 2))
        (n_places, n_people, size), n = precisions.shape, probes.shape[0]
        rolled, total = rotations(x, size // x.shape[1]), zeros((n_people, n), x)
        for places in batches(n_places, 8 * (size + 3 * n_people) * n, Block.ELEMENTWISE, on=x):
            products = xp.reshape(rolled[places, ...] * x[places, None, ...], (-1, size, n))
            total += _log_ratios(precisions[places, ...] @ products)
        return total.T / n_places

    def _precisions(self, samples: Array, weights: Array) -> Array:
        """The inverses of the covariances, scaled to a determinant of one."""
        xp, covariances = namespace(samples), self._covariances(samples, weights)
        roots = xp.linalg.diagonal(xp.linalg.cholesky(covariances))
        volumes = xp.exp(2 * xp.mean(xp.log(roots), axis=2))
        return xp.linalg.inv(covariances) * volumes[:, :, None, None]

    def _covariances(self, samples: Array, weights: Array) -> Array:
        """Of each person's directions, (n_people, n_places, d, d)."""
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
        return copies @ copies.mT + RIDGE * identity(d, copies)


@dataclass(frozen=True)
class PlaceSketches(PlaceGaussians):
    """The same with each covariance cut to a few axes and a sphere, as in probabilistic PCA.

    Then ``x' C^-1 x`` is a gain times ``|x|^2 - |A x|^2``, where the rows of A are the axes.
    """

    whitening: Array  # (n_places, d, d), with a determinant of one

    fields = "axes", "gains"
    coarse_fields = ("axes",)

    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        xp, covariances = namespace(samples), self._covariances(samples, weights)
        covariances, d = self.whitening.mT @ covariances @ self.whitening, covariances.shape[-1]
        variances, axes = leading_of_each(covariances, rank := min(SKETCH_RANK, d - 1))
        rest = (xp.linalg.trace(covariances) - xp.sum(variances, axis=-1)) / (d - rank)
        ratios = floored(variances / rest[..., None], 1)
        axes = axes * xp.sqrt(1 - 1 / ratios)[..., None, :]
        return xp.permute_dims(axes, (0, 3, 1, 2)), xp.prod(ratios, axis=-1) ** (1 / d)

    def describe(self, features: Array) -> Array:
        xp = namespace(features)
        x = xp.permute_dims(super().describe(features), (1, 0, 2))
        return xp.permute_dims(x @ self.whitening, (1, 0, 2))

    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        axes, gains = templates  # (n_people, rank, n_places, d) and (n_people, n_places)
        x = probes.transpose(1, 2, 0)
        along = axes.reshape(-1, *axes.shape[2:]).transpose(1, 0, 2) @ x  # one product a place
        along = along.reshape(len(x), *axes.shape[:2], -1)  # (n_places, n_people, rank, n)
        lengths = squared_norms(probes).T[:, None, :]
        rest = np.maximum(lengths - column_dots(along, along), MIN_UNEXPLAINED * lengths)
        return SKETCH_WEIGHT * _log_ratios(gains.T[:, :, None] * rest).T / len(x)


def _log_ratios(distances: Array) -> Array:
    """From each ``x' C^-1 x``, (n_places, n_people, n), the log ratios' sum over the places."""
    xp, n_people = namespace(distances), distances.shape[1]
    # The power -6, as if a window held 12 independent values. From 6 to 24 do alike.
    densities = 1 / distances
    densities *= densities
    densities *= densities * densities
    # Anyone is one of these people, or a person whose windows point anywhere.
    densities *= (n_people + 1) / (xp.sum(densities, axis=1, keepdims=True) + 1)
    return xp.sum(xp.log(1 + densities), axis=0)


def _shifted(windows: Windows, projected: Array) -> Array:
    """The windows at and beside each place, of shape (n_places, n_shifts, d, n)."""
    xp, index = namespace(projected), windows.index(SHIFTS)
    flat = xp.reshape(projected, (-1, *projected.shape[2:]))
    return xp.reshape(take(flat, index.ravel()), (*index.shape, *projected.shape[2:]))
