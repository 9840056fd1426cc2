"""Choosing the strengths, by leaving out levels of the training factors."""

from collections.abc import Iterator, Sequence

import numpy as np

from skmultilinear._backend import take
from skmultilinear._typing import Array
from skmultilinear.algebra._calibration import fit_temperature
from skmultilinear.recognition._ensemble import Choice, candidate_scores
from skmultilinear.recognition._features import Expert

# A held-out level is twice as far from its neighbours as most probes are.
SHARPENING = 1.18
DEFAULT_WEIGHT = 20.0
MAX_SAMPLES, MIN_CLASSES, MAX_PER_CLASS = 600, 12, 400
# The second expert's shares to try, and the log loss by which a whole share must pay for itself.
SHARES, SHARE_COST = (0, 0.25, 0.5, 0.75), 0.05


def choose(experts: Sequence[Expert], codes: Array, places: Array) -> list[Choice]:
    """The strengths and the weights with the least log loss on held-out conditions."""
    rows = _subsample(places[:, 0])
    codes, places = take(codes, rows), places[rows]
    places[:, 0] = np.unique(places[:, 0], return_inverse=True)[1]
    cheap = len(experts) == 1 and len(rows) * codes.shape[1] < 2e5
    splits = list(_splits(places, [1, 3, 2, 0, 4] if cheap else [1, 3]))
    if not splits or not places[:, 0].any():
        return [Choice(experts[0], experts[0].candidates[0], DEFAULT_WEIGHT)]
    truth = np.concatenate([places[test, 0] for _, test in splits])

    choices, calibrated = [], []
    for expert in experts:
        folds = [
            candidate_scores(expert, take(codes, a), places[a], take(codes, b)) for a, b in splits
        ]
        scores = np.concatenate(folds, axis=1)
        best, weight = _least_loss(scores, truth)
        choices.append(Choice(expert, expert.candidates[best], weight))
        calibrated.append(weight * scores[best])
    shares = np.array([(1 - share, share) for share in SHARES] if len(experts) > 1 else [(1.0,)])
    best, weight = _least_loss(
        np.tensordot(shares, calibrated, 1), truth, SHARE_COST * shares[:, -1]
    )
    weights = (SHARPENING * weight * shares[best]).tolist()
    return [c._replace(weight=c.weight * w) for c, w in zip(choices, weights, strict=True)]


def _least_loss(scores: Array, truth: Array, costs: Array | float = 0) -> tuple[int, float]:
    """The best of several tables of scores, and the weight that calibrates it."""
    temperatures, losses = np.transpose([fit_temperature(own, truth) for own in scores])
    best = int(np.round(losses + costs, 4).argmin())
    return best, float(1 / temperatures[best])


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
                yield np.flatnonzero(~test), np.flatnonzero(test)
