"""The random effects model of plain features: how much conditions move the classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from scipy.linalg import eigh

from skmultilinear._backend import Array, remembered
from skmultilinear._linalg import Groups, distinct_rows, divide, evenly_spaced, renumbered
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._exemplars import Exemplars, drawn
from skmultilinear.recognition._scorers import scatter, shrinkage_share

MAX_ANALYSED = 8000  # enough for covariances of a few hundred dimensions
RIDGE = 0.05  # in mean variances, besides the estimated shrinkage: new conditions vary in new ways
MIN_NOISE = 0.01  # of all the variance. Repeats that differ by less are copies.
MIN_INTERACTION = 0.05  # the least share of an interaction's variance that is not put down to noise
# A batch of n varies by chance up to (1 + sqrt(size / n)) ** 2 times as much along some axis.
MARGIN = 1.3
FEATURE_MARGIN = 3  # subjects' own gains seldom change a feature's variance by more
GUESSED = 0.35  # the share of two classes' scatter that guesses explain, if a fifth are wrong


@dataclass(frozen=True)
class RandomEffects:
    """A sample is its class's mean + its condition's offset + their interaction + noise.

    The last three are Gaussian. In the coordinates that `basis` gives, the noise is white and the
    interactions are independent. The offsets are taken to be so too.
    """

    basis: Array  # (size, size)
    means: Array  # (n_classes, size), in those coordinates, as are the following
    offsets: Array  # (size,): variances
    interactions: Array
    total: Array  # (size, size): the covariance of the samples
    variances: Array  # of the features themselves
    doubts: Array  # (n_classes, 1): how much more of an offset a class's mean may hold than others'
    has_repeats: bool

    def fit(self, values: Array, labels: Array) -> float:
        """The mean log-likelihood of a condition's labels, at the best offset and scale.

        The cells may not move, so that labels which only group the samples well do not count.
        """
        residuals = values[:, : len(self.basis)] @ self.basis - self.means[labels]
        variance = np.mean(residuals.var(axis=0) / (1 + self.interactions)) + 1e-9
        shares = np.bincount(labels)[labels] / len(labels)
        return float(np.mean(np.log(shares)) - len(self.basis) / 2 * np.log(variance))

    def whitened(self, noise: Array) -> Self:
        """For noise of another covariance, in the coordinates that turn least from these."""
        if np.array_equal(noise, np.eye(len(noise))):
            return self
        variances, axes = eigh(noise)
        matrix = axes / np.sqrt(variances) @ axes.T
        total = matrix @ self.total @ matrix
        return replace(self, basis=self.basis @ matrix, means=self.means @ matrix, total=total)

    def widened(self, batches: Sequence[Batch]) -> Self:
        """With more noise wherever these conditions vary more than all the training samples do."""
        size, n = len(self.basis), sum(len(batch.values) for batch in batches)
        total, between = np.sum([_scatters(batch, size) for batch in batches], axis=0) / n
        # First single features, such as one that was nearly constant. Whitening would mix them.
        excess = np.maximum(np.diag(total) - FEATURE_MARGIN * self.variances, 0)
        effects = self.whitened(np.eye(size) + self.basis.T * excess @ self.basis)
        # Then any axis, unless the classes may account for it.
        spread = effects.basis.T @ (total - between / GUESSED) @ effects.basis
        usual = effects.total + np.eye(size) / 2  # the noise covers axes that training left empty
        edge = MARGIN * (1 + np.sqrt(size / n)) ** 2
        ratios, axes = eigh(spread, usual, subset_by_value=(edge, np.inf))
        return effects.whitened(np.eye(size) + (usual @ axes * (ratios - edge)) @ (usual @ axes).T)

    def under(self, batch: Batch) -> Self:
        """With the noise of one condition, as far as its labelled samples show it."""
        size, rows = len(self.basis), np.flatnonzero(batch.labels >= 0)
        if not (freedom := len(rows) - len(np.unique(batch.labels[rows]))):
            return self
        noise = Groups(renumbered(batch.labels[rows])).deviations(batch.values[rows, :size])
        # The usual noise counts for as many samples as there are features.
        return self.whitened((scatter(noise @ self.basis) + size * np.eye(size)) / (freedom + size))


@remembered
def random_effects(exemplars: Exemplars) -> RandomEffects:
    """Those of the gallery."""
    return analysed(exemplars)


def analysed(exemplars: Exemplars, usual_variances: Array | None = None) -> RandomEffects:
    """Estimate the effects from the first source's features, by the analysis of variance.

    Features that vary more than is usual are first scaled down, or shrinkage would spread their
    variance over all the others.
    """
    rows, columns = np.flatnonzero(exemplars.conditions >= 0), exemplars.columns[0]
    conditions, has_repeats = renumbered(exemplars.conditions[rows]), exemplars.has_repeats
    # Whole conditions are left out before samples are, which would leave no repeats.
    count = max(ceil((conditions.max() + 1) * MAX_ANALYSED / len(rows)), 32)
    kept = np.isin(conditions, evenly_spaced(conditions.max() + 1, count))
    kept = drawn(np.flatnonzero(kept), MAX_ANALYSED)
    features = exemplars.values(rows[kept])[:, columns].astype(float)
    spreads, gains = features.var(axis=0), np.ones(features.shape[1])
    if usual_variances is not None:
        usual = np.maximum(usual_variances, 1e-3 * usual_variances.mean())
        gains = divide(usual, np.maximum(spreads, usual)) ** 0.5
    features *= gains
    owners, conditions = renumbered(exemplars.owners[rows[kept]]), renumbered(conditions[kept])

    n_conditions = int(conditions.max()) + 1
    pairs, cells = np.unique(owners * n_conditions + conditions, return_inverse=True)
    by_cell, by_class, by_condition = map(Groups, (cells, *np.divmod(pairs, n_conditions)))
    effects = by_class.deviations(by_cell.means(features))
    noise, interactions = by_cell.deviations(features), by_condition.deviations(effects)
    noise_freedom = len(features) - len(pairs)
    freedom = len(pairs) - len(by_class.counts) - n_conditions + 1

    # What the samples cannot tell apart is taken to be half noise and half interaction.
    within = _covariance(noise, noise_freedom)
    if not has_repeats:
        within = _covariance(np.vstack([noise, interactions]), noise_freedom + freedom) / 2
    least = MIN_NOISE * features.var(axis=0).mean() or 1
    within += RIDGE * max(np.mean(np.diag(within)), least) * np.eye(len(within))
    basis, variances = np.linalg.inv(np.linalg.cholesky(within)).T, np.ones(len(within))
    if has_repeats and freedom > 0:
        covariance = _covariance(interactions @ basis, freedom)
        # Shrinkage leaves many axes tied. The offsets settle those, or else rounding would.
        moves = scatter(by_condition.means(effects) @ basis)
        axes = eigh(covariance + 1e-3 * divide(np.trace(covariance), np.trace(moves)) * moves)[1]
        variances = np.sum(axes * (covariance @ axes), axis=0)
        from_noise = np.mean(1 / by_cell.counts)
        basis = basis @ axes
        variances = np.maximum(variances - from_noise, MIN_INTERACTION * variances)
    variances = np.maximum(variances, 1e-6) * (1 + 1 / n_conditions)  # the means are estimates too
    offsets = np.ones(len(within))
    if n_conditions > 1:
        relative = by_condition.means(effects) @ basis / np.sqrt(variances)
        offsets = np.diag(_covariance(relative, n_conditions - 1))

    total = scatter((features - features.mean(axis=0)) @ basis) / len(features)
    # A newcomer's samples may all be of one condition, whose offset is then in their mean.
    pairs = distinct_rows(np.c_[exemplars.owners, exemplars.conditions])[0]
    doubts = 1 / np.bincount(pairs[:, 0])[:, None]
    basis, doubts = gains[:, None] * basis, doubts - doubts.min()
    means, offsets = exemplars.means @ basis, offsets * variances
    return RandomEffects(basis, means, offsets, variances, total, spreads, doubts, has_repeats)


def _scatters(batch: Batch, size: int) -> tuple[Array, Array]:
    """The scatter of a batch: in all, and between the guessed classes."""
    centred = batch.values[:, :size] - batch.values[:, :size].mean(axis=0)
    guesses = np.where(batch.labels < 0, batch.scores.argmax(axis=1), batch.labels)
    groups = Groups(renumbered(guesses))
    between = scatter(np.sqrt(groups.counts)[:, None] * groups.means(centred))
    return scatter(centred), between


def _covariance(deviations: Array, freedom: int) -> Array:
    """With oracle approximating shrinkage towards a sphere."""
    covariance = scatter(deviations) / max(freedom, 1)
    share = shrinkage_share(covariance, freedom)
    return (1 - share) * covariance + share * np.mean(np.diag(covariance)) * np.eye(len(covariance))
