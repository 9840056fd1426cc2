"""Taking off a condition's offset, where that is beyond what the recogniser has learnt to bear."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from skmultilinear._backend import Array, remembered
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._exemplars import Exemplars
from skmultilinear.recognition._scorers import scatter

FEWEST_CLASSES = 0.25  # a batch's mean may stray as far as that of this share of the classes
VARIANCES = np.r_[0, np.geomspace(0.01, 1e4, 25)]  # of the drift, in the features' own
MIN_EVIDENCE = 3  # in log-likelihood: odds of 20 to 1


@dataclass(frozen=True)
class Drift:
    """How far the mean of a condition's samples usually lies from that of their classes.

    Any more is put down to a drift, which moves each feature on its own, as a sensor's zero does.
    """

    means: Array  # (n_classes, size)
    axes: Array
    usual: Array  # the variance along each axis: by the offset, and by which classes there are
    noise: Array  # that of one sample

    def __call__(self, batch: Batch) -> Array:
        """The posterior mean of a batch's drift, at the likeliest variance."""
        means = np.vstack([self.means, self.means.mean(axis=0)])  # the last is for no label
        values = batch.values[:, : len(self.axes)]
        stray = np.mean(values - means[batch.labels], axis=0) @ self.axes
        variances = VARIANCES[:, None] + self.usual + self.noise / len(values)
        likelihoods = -np.sum(stray**2 / variances + np.log(variances), axis=1) / 2
        likelihoods[0] += MIN_EVIDENCE
        best = likelihoods.argmax()
        return self.axes @ (VARIANCES[best] / variances[best] * stray)


@remembered
def usual_drift(exemplars: Exemplars) -> Drift:
    """From the random effects, in the coordinates of the features."""
    effects = random_effects(exemplars)
    inverse, n_classes = np.linalg.inv(effects.basis), len(effects.means)
    means, offsets = exemplars.means, inverse.T * effects.offsets @ inverse
    between = scatter(means - means.mean(axis=0)) / n_classes
    usual, axes = eigh(offsets + between / max(FEWEST_CLASSES * n_classes, 1))
    noise = np.sum((inverse @ axes) ** 2 * (1 + effects.interactions[:, None]), axis=0)
    return Drift(means, axes, np.maximum(usual, 0), noise)


def drifts(batch: Batch, exemplars: Exemplars) -> Array:
    """One for each of a batch's conditions, which count from zero. Images have none."""
    found = np.zeros((batch.conditions.max() + 1, batch.values.shape[1]), batch.values.dtype)
    if not exemplars.are_maps:
        for number, drift in enumerate(found):
            drift[exemplars.columns[0]] = usual_drift(exemplars)(
                batch.select(batch.conditions == number)
            )
    return found
