"""Taking off a condition's offset, where that is beyond what the recogniser has learnt to bear."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from skmultilinear._backend import Array, remembered
from skmultilinear._linalg import divide, squared_norms
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._exemplars import Exemplars
from skmultilinear.recognition._scorers import scatter

FEWEST_CLASSES = 0.25  # a batch's mean may stray as far as that of this share of the classes
VARIANCES = np.r_[0, np.geomspace(0.01, 1e4, 25)]  # of the drift, in the features' own
MIN_EVIDENCE = 3  # in log-likelihood: odds of 20 to 1
MIN_SAMPLES = 3  # fewer may all be glitches
# A feature that strays by this many of its trained deviations, or spreads so many times as far, has
# another zero or unit. Taking it for a drift would spread the blame over all features.
BROKEN = 4


class Correction(NamedTuple):
    """For each of some conditions: features times `gains`, less `offsets`, are as in training."""

    gains: Array  # (n_conditions, size)
    offsets: Array

    def __call__(self, values: Array, conditions: Array) -> Array:
        return values * self.gains[conditions] - self.offsets[conditions]

    @property
    def is_needed(self) -> bool:
        """Whether it changes anything."""
        return bool(self.offsets.any())


@dataclass(frozen=True)
class Drift:
    """How far the mean of a condition's samples usually lies from that of their classes.

    Any more is put down to a drift, which moves each feature on its own, as a sensor's zero does.
    """

    means: Array  # (n_classes + 1, size): the last is for samples without a label
    axes: Array
    usual: Array  # the variance along each axis: by the offset, and by which classes there are
    noise: Array  # that of one sample
    spreads: Array  # of each feature, among all the classes under one condition

    def stray(self, features: Array, labels: Array) -> Array:
        """The mean of some samples, less that of their classes."""
        return np.mean(features - self.means[labels], axis=0)

    def within(self, stray: Array, n_samples: int) -> Array:
        """The posterior mean of the drift in a stray, at the likeliest variance."""
        along = stray @ self.axes
        variances = VARIANCES[:, None] + self.usual + self.noise / n_samples
        likelihoods = -np.sum(along**2 / variances + np.log(variances), axis=1) / 2
        likelihoods[0] += MIN_EVIDENCE
        best = likelihoods.argmax()
        return self.axes @ (VARIANCES[best] / variances[best] * along)


@remembered
def usual_drift(exemplars: Exemplars) -> Drift:
    """From the random effects, in the coordinates of the features."""
    effects, means = random_effects(exemplars), exemplars.means
    inverse, centre = np.linalg.inv(effects.basis), means.mean(axis=0)
    offsets, between = inverse.T * effects.offsets @ inverse, scatter(means - centre) / len(means)
    usual, axes = eigh(offsets + between / max(FEWEST_CLASSES * len(means), 1))
    noise = np.sum((inverse @ axes) ** 2 * (1 + effects.interactions[:, None]), axis=0)
    variances = np.diag(between) + (1 + effects.interactions) @ inverse**2
    spreads = np.sqrt(np.minimum(variances, exemplars.variances))
    return Drift(np.vstack([means, centre]), axes, np.maximum(usual, 0), noise, spreads)


def correction(batch: Batch, exemplars: Exemplars, *, standardizing: bool = False) -> Correction:
    """For a batch's conditions, which count from zero. `standardizing` goes all the way."""
    shape, columns = (batch.conditions.max() + 1, batch.values.shape[1]), exemplars.columns[0]
    gains, offsets = np.ones(shape, batch.values.dtype), np.zeros(shape, batch.values.dtype)
    for number in range(0 if exemplars.are_maps else shape[0]):
        rows = np.flatnonzero(batch.conditions == number)
        if len(rows) < MIN_SAMPLES:
            continue
        features, drift = batch.values[rows, columns], usual_drift(exemplars)
        usual, spreads = np.sqrt(exemplars.variances), features.std(axis=0)
        rescaled = (spreads > BROKEN * usual) & (usual > 0)
        own = np.ones_like(usual)
        if standardizing:
            own = np.clip(divide(drift.spreads, spreads), 1 / BROKEN, BROKEN)
        gains[number, columns] = own = np.where(rescaled, divide(usual, spreads), own)
        stray = drift.stray(features * own, batch.labels[rows])
        whole = standardizing | rescaled | (np.abs(stray) > BROKEN * usual)
        offsets[number, columns] = np.where(whole, stray, drift.within(stray * ~whole, len(rows)))
    return Correction(gains, offsets)


def have_drifted_apart(first: Batch, second: Batch, exemplars: Exemplars) -> bool:
    """Whether two batches lie much further apart than holding other classes could put them."""
    n_samples = min(len(first.labels), len(second.labels))
    if exemplars.are_maps or n_samples < MIN_SAMPLES:
        return False
    drift, columns = usual_drift(exemplars), exemplars.columns[0]
    strays = [drift.stray(own.values[:, columns], own.labels) for own in (first, second)]
    stray, spread = strays[0] - strays[1], exemplars.variances.sum()
    by_classes = 4 * squared_norms(drift.means - drift.means[-1]).max()
    is_far = squared_norms(stray) > by_classes + spread / 2
    return bool(is_far or squared_norms(drift.within(stray, n_samples)) > spread)
