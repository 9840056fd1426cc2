"""Choosing the strengths, by leaving out levels of the training factors."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._calibration import fit_temperature
from skmultilinear.algebra._numerics import squared_norms
from skmultilinear.recognition._ensemble import Features, candidate_scores
from skmultilinear.recognition._model import Strengths

# The first candidate serves where nothing can be left out.
FOR_IMAGES = [Strengths(True, s, r, 0) for s, r in product((3.0, 0.7), (1.0, 0.3))]
FOR_VECTORS = [
    Strengths(scale_free, shrinkage, ridge, locality)
    for scale_free, shrinkage in product((False, True), (1.0, 0.01, 0.15, 6.0))
    for ridge, locality in [
        *product((0.3, 0.05, 2.0), (0, 0.5)),
        (np.inf, 0.5),
        (np.inf, 1),
        (np.inf, 0),
    ]
    if not (scale_free and ridge == np.inf and locality < 1)
]
# A held-out level is twice as far from its neighbours as most probes are.
SHARPENING = 0.85
DEFAULT_TEMPERATURE = 0.05
MAX_SAMPLES, MIN_CLASSES, MAX_PER_CLASS = 600, 12, 400


def choose(features: Features, codes: Array, places: Array) -> tuple[Strengths, float]:
    """The strengths and the temperature with the least log loss on held-out conditions."""
    candidates, folds = FOR_IMAGES, [1, 3]
    if features.origin is not None:
        # Seen from a far origin all samples point one way, and their differences drown.
        near = squared_norms(features.origin) < 1e3 * squared_norms(codes).mean()
        candidates = [s for s in FOR_VECTORS if near or not s.scale_free]
        folds = [1, 3, 2, 0, 4] if codes.size < 2e5 else folds
    rows = _subsample(places[:, 0])
    codes, places = codes[rows], places[rows]
    places[:, 0] = np.unique(places[:, 0], return_inverse=True)[1]

    scores, truth = [], []
    for train, test in _splits(places, folds):
        scores.append(
            candidate_scores(features, codes[train], places[train], codes[test], candidates)
        )
        truth.append(places[test, 0])
    if not scores or not places[:, 0].any():
        return candidates[0], DEFAULT_TEMPERATURE
    fits = [fit_temperature(own, np.concatenate(truth)) for own in np.concatenate(scores, axis=1)]
    best = int(np.argmin([round(fit.loss, 4) for fit in fits]))
    return candidates[best], SHARPENING * fits[best].temperature


def _subsample(owners: Array) -> Array:
    """The rows of enough classes to choose by, so that choosing costs the same at any size."""
    counts = np.bincount(owners)
    n_classes = max(MIN_CLASSES, int(MAX_SAMPLES / counts.mean()))
    chosen = np.unique(np.linspace(0, len(counts) - 1, n_classes).round().astype(int))
    rng = np.random.default_rng(0)
    rows = [rng.permutation(np.flatnonzero(owners == owner))[:MAX_PER_CLASS] for owner in chosen]
    return np.sort(np.concatenate(rows))


def _splits(places: Array, folds: list[int]) -> Iterator[tuple[Array, Array]]:
    """Hold out every fifth level of one factor a fold; with no factors, every fifth sample."""
    owners = places[:, 0]
    columns = sorted((c for c in places.T[1:] if np.ptp(c)), key=lambda c: -np.ptp(c))
    # A factor with two levels loses half the data, so it only serves if there is no other.
    columns = [c for c in columns if np.ptp(c) > 1] or columns
    columns = columns or [np.arange(len(owners)) - np.searchsorted(owners, owners)]
    seen = set()
    for turn, fold in enumerate(folds):
        column = columns[turn % len(columns)]
        period = min(5, column.max() + 1)
        if (key := (turn % len(columns), fold % period)) not in seen:
            seen.add(key)
            test = column % period == fold % period
            test &= np.isin(owners, owners[~test])  # a class keeps its only samples
            if test.any():
                yield ~test, test
