"""Predicting a person under the conditions in which they were not seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls

from skmultilinear._backend import Array, cast_like, namespace, take, to_host, zeros
from skmultilinear._linalg import Groups, divide, squared_distances, to_half

MAX_DONORS = 100  # bounds the cost of a prediction
MIN_COVERAGE = 0.3  # of the best; people who were seen less than this are mostly guesswork
FULL_SUPPORT = 0.25  # the mean of a condition with a smaller share of the people is uncertain
N_PASSES = 3  # each links people through one more shared condition
RIDGE = 0.3  # of the mixture, in mean eigenvalues; much less overfits, and twice as much blurs
CONTEXT = 0.02  # the weight of all features in each part's mixture, which steadies blank parts
LEFT_BY_MIXTURE = 0.7  # of the correlations; the mixture has explained the rest already


@dataclass(frozen=True)
class Population:
    """How people look under each condition: the means, and how some *donors* deviate from them.

    Each part of a person is a mixture of the donors plus a residual. The mixture carries over to
    every condition. The residual carries over as far as the conditions correlate.
    """

    means: Array  # (n_conditions, size)
    support: Array  # (n_conditions,), on the host: the weight of each condition, at most one
    frequencies: Array  # (n_conditions,), on the host: its share of the samples
    correlations: Array  # (n_conditions, n_conditions), on the host
    parts: Array  # (n_parts, n_runs), on the host: each equal run of values' share in each part
    donors: Array  # their entries in the gallery
    deviations: Array  # (n_donors, n_conditions, size)
    grams: Array  # (n_parts, n_conditions, n_donors, n_donors), on the host

    @classmethod
    def learn(cls, features: Array, owners: Array, conditions: Array, parts: Array) -> Self:
        """From samples whose owners and conditions count from zero, and all occur."""
        means, seen = _condition_means(features, owners, conditions)
        support = np.minimum(seen.sum(axis=0) / (FULL_SUPPORT * seen.sum(axis=0).max()), 1)
        coverage = seen @ support
        best = np.argsort(-coverage.round(6), kind="stable")[:MAX_DONORS]
        donors = np.sort(best[coverage[best] >= MIN_COVERAGE * coverage.max()])
        rows = np.flatnonzero(np.isin(owners, donors))
        observed, seen = _cells(
            take(features, rows), np.searchsorted(donors, owners[rows]), conditions[rows], means
        )
        correlations = _correlations(means, observed, seen)
        # Donors with holes are first filled from their own cells, and then from each other.
        filled = observed if seen.all() else _carried(correlations, seen, observed)
        frequencies = np.bincount(conditions) / len(conditions)
        population = cls(
            means, support, frequencies, correlations, parts, donors, filled, _grams(filled, parts)
        )
        for _ in range(0 if seen.all() else N_PASSES):
            filled = population._deviations(observed, seen, donors)
            population = replace(population, deviations=filled, grams=_grams(filled, parts))
        return population

    def coarsened(self) -> Self:
        """With the donors in half precision, and their products in single."""
        grams = self.grams.astype(np.float32).astype(float)
        return replace(self, deviations=to_half(self.deviations), grams=grams)

    def predict(self, features: Array, owners: Array, conditions: Array, entries: Array) -> Array:
        """Every cell's deviation from its condition's mean, (n_people, n_conditions, size).

        Owner i is the gallery's ``entries[i]``.
        """
        observed, seen = _cells(features, owners, conditions, self.means)
        return observed if seen.all() else self._deviations(observed, seen, entries)

    def _deviations(self, observed: Array, seen: Array, entries: Array) -> Array:
        """Every cell's deviation, (n_people, n_conditions, size), from those that were seen."""
        xp, n_runs = namespace(observed), self.parts.shape[1]
        mixtures = np.tensordot(self.parts.T, self._mixtures(observed, seen, entries), 1)
        mixed = cast_like(mixtures, observed) @ _by_run(self.deviations, n_runs)
        mixed = xp.reshape(xp.permute_dims(mixed, (2, 0, 1, 3)), observed.shape)
        return mixed + _carried(self.correlations, seen, observed - mixed)

    def _mixtures(self, observed: Array, seen: Array, entries: Array) -> Array:
        """The ridge regression of each part on the donors, (n_parts, n_people, n_donors)."""
        (n_parts, n_runs), n_donors = self.parts.shape, len(self.donors)
        cells, donors = _by_run(observed, n_runs), _by_run(self.deviations, n_runs)
        products = np.zeros((n_parts, len(seen), n_donors))
        for condition in np.flatnonzero(seen.any(axis=0)).tolist():
            people = np.flatnonzero(seen[:, condition])
            own = take(cells[condition, ...], people, axis=1)
            products[:, people] += _by_part(own @ donors[condition, ...].mT, self.parts)
        others = entries[:, None] != self.donors  # nobody is a donor to themselves
        mixtures = []
        for part, by_condition in zip(products, self.grams, strict=True):
            grams = np.tensordot(seen, by_condition, 1) * (others[:, :, None] & others[:, None, :])
            ridges = RIDGE * np.trace(grams, axis1=1, axis2=2) / n_donors + 1e-12
            grams += ridges[:, None, None] * np.eye(n_donors)
            mixtures.append(np.linalg.solve(grams, (part * others)[:, :, None])[:, :, 0])
        return np.array(mixtures)


def _carried(correlations: Array, seen: Array, residuals: Array) -> Array:
    """The conditional mean of the residual in every cell, given those that were seen."""
    both = seen[:, :, None] & seen[:, None, :]
    inverses = np.linalg.inv(np.where(both, correlations, np.eye(len(correlations)))) * both
    return cast_like(correlations @ inverses, residuals) @ residuals


def _correlations(means: Array, deviations: Array, seen: Array) -> Array:
    """How a person's deviations correlate, as a function of how alike two conditions look.

    The fit is a sum of positive definite kernels, so it also covers pairs that nobody was seen in.
    """
    distances = to_host(squared_distances(means, means)).astype(float)
    distances = divide(distances, float(distances.mean()))
    kernels = np.exp(-np.multiply.outer(distances, [0, 1, 4, 16]))
    products = to_host(deviations @ deviations.mT).astype(float)
    variance = np.trace(products, axis1=1, axis2=2).sum() / seen.sum()
    counts = seen.T.astype(float) @ seen
    pairs = np.triu(counts > 0, 1)
    shares = np.array([0.3, 0, 0, 0])  # about the usual, where no pair tells
    if pairs.any() and variance:
        roots = np.sqrt(counts[pairs])
        shares = nnls(
            roots[:, None] * kernels[pairs], products.sum(axis=0)[pairs] / variance / roots
        )[0]
    shares *= LEFT_BY_MIXTURE / max(shares.sum(), 1)
    return kernels @ shares + (1 - shares.sum()) * np.eye(len(distances))


def _cells(features: Array, owners: Array, conditions: Array, means: Array) -> tuple[Array, Array]:
    """Each cell's deviation from its condition's mean, or zero; and which cells were seen."""
    xp, shape = namespace(features), (int(owners.max()) + 1, means.shape[0])
    cells, groups = np.unique(owners * shape[1] + conditions, return_inverse=True)
    deviations = Groups(groups).means(features) - take(means, cells % shape[1])
    index = np.full(shape, len(cells))
    index.flat[cells] = np.arange(len(cells))
    padded = xp.concat([deviations, zeros((1, features.shape[1]), features)])
    return xp.reshape(take(padded, index.ravel()), (*shape, -1)), index < len(cells)


def _condition_means(features: Array, owners: Array, conditions: Array) -> tuple[Array, Array]:
    """Fit a sample as its condition's mean plus its person's effect; and which cells were seen.

    A plain mean would confuse a condition with the people who happen to be seen in it.
    """
    counts = np.zeros((owners.max() + 1, conditions.max() + 1))
    np.add.at(counts, (owners, conditions), 1)
    n_own, n_in = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)[:, None]
    shrunk = counts / (n_own + 1)  # a person's effect is shrunk by one sample's worth
    sums = cast_like(n_in, features) * Groups(conditions).means(features)
    sums -= cast_like((shrunk * n_own).T, features) @ Groups(owners).means(features)
    inverse = np.linalg.inv(np.diag(n_in[:, 0]) - counts.T @ shrunk)
    return cast_like(inverse, features) @ sums, counts > 0


def _grams(deviations: Array, parts: Array) -> Array:
    """The donors' inner products, in each part and condition."""
    donors = _by_run(deviations, parts.shape[1])
    conditions = (
        donors[i, ...] for i in range(donors.shape[0])
    )  # one at a time stays in the cache
    return np.stack([_by_part(own @ own.mT, parts) for own in conditions], axis=1)


def _by_run(cells: Array, n_runs: int) -> Array:
    """A view of people's cells, of shape (n_conditions, n_runs, n_people, run's length)."""
    xp = namespace(cells)
    return xp.permute_dims(xp.reshape(cells, (*cells.shape[:2], n_runs, -1)), (1, 2, 0, 3))


def _by_part(products: Array, parts: Array) -> Array:
    """From inner products in each run, those in each part, on the host."""
    flat = namespace(products).reshape(products, (parts.shape[1], -1))
    return (
        to_host(cast_like(parts + CONTEXT, flat) @ flat)
        .reshape(-1, *products.shape[1:])
        .astype(float)
    )
