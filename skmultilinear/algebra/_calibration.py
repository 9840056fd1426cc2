"""Turning scores into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from skmultilinear._typing import Array


def fit_temperature(scores: Array, truth: Array) -> float:
    """The T for which ``softmax(scores / T)`` has the least log loss on held-out samples."""
    scores = (scores - scores.mean(axis=1, keepdims=True)).astype(np.float64)
    spread = float(np.sqrt(np.mean(scores**2)))
    if not spread:
        return 1.0
    # As in Platt scaling, half an error is assumed, so that no errors do not mean certainty.
    rows, doubt = np.arange(len(truth)), 0.5 / (len(truth) + 1)
    rivals = np.where(np.arange(scores.shape[1]) == truth[:, None], -np.inf, scores).argmax(axis=1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(scores / (spread * np.exp(log_temperature)), axis=1)
        return -np.mean((1 - doubt) * logs[rows, truth] + doubt * logs[rows, rivals])

    # Rounded, so that the last digits of the scores do not show in the result.
    best = minimize_scalar(loss, bounds=(-10, 2), options={"xatol": 1e-4}).x
    return spread * float(np.exp(np.round(best, 1)))
