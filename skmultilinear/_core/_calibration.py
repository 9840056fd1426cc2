"""Turning scores into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from skmultilinear._backend import Array

OUTLIERS = 0.05  # the share of samples that may be spoiled or mislabelled


def fit_temperature(scores: Array, truth: Array) -> float:
    """The T for which ``softmax(scores / T)`` has the least log loss on held-out samples."""
    scores = (scores - scores.mean(axis=1, keepdims=True)).astype(np.float64)
    spread = float(np.sqrt(np.mean(scores**2)))
    if not spread:
        return 1.0
    # As in Platt scaling, half an error is assumed, so that no errors do not mean certainty.
    rows, doubt = np.arange(len(truth)), 0.5 / (len(truth) + 1)
    rivals = np.where(np.arange(scores.shape[1]) == truth[:, None], -np.inf, scores).argmax(axis=1)
    scores = (scores - scores.max(axis=1, keepdims=True)) / spread
    own, rival, work = scores[rows, truth], scores[rows, rivals], np.empty_like(scores)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        # The floor changes no sum, and spares exp its slow path for results that underflow.
        np.maximum(np.multiply(scores, sharpness, out=work), -50, out=work)
        totals = np.log(np.exp(work, out=work).sum(axis=1))
        # A spoiled or mislabelled sample can be wrong by any margin, and must not set T alone.
        right = np.logaddexp(own * sharpness - totals, np.log(OUTLIERS / scores.shape[1]))
        return -np.mean((1 - doubt) * right + doubt * np.maximum(rival * sharpness - totals, -30))

    start = min(range(-7, 2), key=loss)
    best = minimize_scalar(loss, bounds=(start - 1, start + 1), options={"xatol": 0.02})
    # Rounded, so that the last digits of the scores do not show in the result.
    return spread * float(np.exp(np.round(best.x, 1)))
