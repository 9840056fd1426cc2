"""A probabilistic multilinear model that matches in the measurement domain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from skmultilinear._backend import like, map_rows, namespace, take, to_host, zeros
from skmultilinear._gallery import Gallery
from skmultilinear._labels import Grid
from skmultilinear._recognizer import EnrollingRecognizer, ProbabilityMixin
from skmultilinear._typing import Array
from skmultilinear._validation import atomic, check_samples
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._numerics import squared_distances
from skmultilinear.preprocessing._filters import check_image_shape, shrink
from skmultilinear.recognition._enrolment import borrow_variation, predict_cells
from skmultilinear.recognition._ensemble import Ensemble
from skmultilinear.recognition._features import Features, FlatFeatures, ImageFeatures
from skmultilinear.recognition._noise import level_places
from skmultilinear.recognition._selection import choose

MIN_SIDE, MAP_SIDE = 8, 24
PRIOR_CLASSES, PRIOR_SPREAD = 4, 1.5


class MultilinearClassifier(ProbabilityMixin, EnrollingRecognizer):
    r"""Classify by each target's slice of the data tensor, under a learnt noise covariance.

    A probe of person k is a combination of that person's samples :math:`D_k` under the trained
    conditions, with Gaussian weights, plus noise. Its score is minus the log of

    .. math:: \min_a \|x - D_k a\|^2_{\Sigma^{-1}} + \lambda \|a\|^2

    where :math:`\Sigma` is the shrunk covariance of the differences between neighbouring
    conditions. ``fit`` chooses every strength, and calibrates the probabilities, by leaving out
    levels of the factors. With y alone it leaves out samples.

    Images of at least 8 x 8 pixels are reduced to about 24 x 24. They are matched both whole and
    in nine overlapping parts, for which :math:`D_k` also holds slightly shifted copies. Other
    samples are matched whole, on at most 500 principal components.

    Parameters
    ----------
    image_shape : tuple of int, optional
        (height, width) or (height, width, channels), if flat samples are images.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels, enrolled ones included.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    strengths_ : DataFrame
        What ``fit`` chose, with a row for the ``parts`` of images and one for the ``whole``.
        ``shrinkage`` is added to the noise variances, in units of their mean. ``ridge`` is the
        relative lambda. ``scale_free`` tells whether only a sample's direction counts; if not,
        the model is a class mean plus shrunk deviations, which at an infinite ridge is LDA.
        ``locality`` is the share given to the nearest observed samples. ``weight`` turns the
        row's scores into log-probabilities.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> seen = faces.factors["view"] != 30
    >>> model = MultilinearClassifier()
    >>> _ = model.fit(faces.images[seen], faces.target[seen], factors=faces.factors[seen])
    >>> model.score(faces.images[~seen], faces.target[~seen])
    1.0
    """

    _side = MAP_SIDE

    def __init__(self, *, image_shape: Sequence[int] | None = None) -> None:
        self.image_shape = image_shape

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Choose the strengths, then learn the noise and each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Feature vectors or images.
        y : array-like of shape (n_samples,)
            The target factor, such as the person.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            The other factors, matched to X by position.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X, grid = self._read(X, y, factors, classes=True)
        self._features = self._make_features(X)
        codes = self._encode(X)
        places = level_places(codes, grid)[:, [0, *(mode for mode in grid.order if mode)]]
        # A fixed order of the rows, so that the folds do not depend on how they came.
        direction = np.random.default_rng(0).normal(size=codes.shape[1:])
        order = np.lexsort([to_host(codes @ like(direction, codes)), *places.T[::-1]])
        self._cells = _observed_conditions(codes, grid)
        codes, places = take(codes, order), places[order]
        choices = choose(self._features.experts(codes), codes, places)
        self._ensemble = Ensemble.fit(choices, codes, places)
        rows = {c.expert.name: {**c.strengths._asdict(), "weight": c.weight} for c in choices}
        self.strengths_ = pd.DataFrame.from_dict(rows, orient="index")

        self._members = codes, places[:, 0]
        self._enrolled: dict[int, tuple[Array, Array]] = {}
        self._set_gallery(Gallery.of(grid.levels[0], y))
        return self

    def score_samples(self, X: Any) -> Array:
        """Score how much each sample looks like someone known.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples,)
            How far the best class stands out from the others, in their standard deviations.
            With one class, its own score.
        """
        return super().score_samples(X)

    def similarity(self, X: Any, Y: Any) -> Array:
        """Score how likely pairs of samples are to show one person, who need not be known.

        Parameters
        ----------
        X, Y : array-like of shape (n_pairs, ...)
            The two samples of each pair.

        Returns
        -------
        ndarray of shape (n_pairs,)
            From -1 to 1: their cosine, once the variation between conditions is whitened away.
        """
        first, second = check_samples(self, X, "similarity"), check_samples(self, Y, "similarity")
        if first.shape[0] != second.shape[0]:
            raise ValueError(
                f"X and Y must pair up, but hold {first.shape[0]} and {second.shape[0]} samples."
            )
        return self._ensemble.similarity(self._encode(first), self._encode(second))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        return tags

    @staticmethod
    def _describe(stack: Array) -> list[Array]:
        return [shrink(stack, 42 / stack.shape[1] ** 0.5)]

    def _make_features(self, X: Array) -> Features:
        shape = check_image_shape(self.image_shape, self.sample_shape_)
        if shape is None or min(shape[:2]) < MIN_SIDE:
            return FlatFeatures(X)
        return ImageFeatures(X, shape, self._side, self._describe)

    def _encode(self, X: Array) -> Array:
        return map_rows(self._features.encode, X, min(X.shape[1], 2048))

    @property
    def _values_per_sample(self) -> int:
        n_entries, _, size = self._cells.shape
        return 4 * size + 6 * n_entries

    def _scores(self, X: Array) -> Array:
        return self._favour_newcomers(self._ensemble.scores(self._features.encode(X)))

    def _judge(self, X: Array) -> tuple[Array, Array]:
        scores = self._ensemble.scores(self._features.encode(X))
        return self._favour_newcomers(scores), _prominence(scores)

    def _favour_newcomers(self, scores: Array) -> Array:
        """Add to the newcomers' scores one deviation of the trained impostors'.

        Predicted samples explain less of a probe than real ones, so a newcomer would otherwise
        lose to the luckiest impostor.
        """
        xp, n_trained = namespace(scores), self._grid.shape[0]
        if not scores.shape[1] > n_trained > 1:
            return scores
        counts = np.array([len(self._enrolled[e][1]) for e in range(n_trained, scores.shape[1])])
        predicted = np.maximum(1 - counts / len(self._grid.conditions), 0)
        spread = xp.std(xp.sort(scores[:, :n_trained], axis=1)[:, :-1], axis=1, keepdims=True)
        return scores + spread * like(np.pad(predicted, (n_trained, 0)), scores)

    def _estimate(self, X: Array) -> Array:
        return self._estimate_and_judge(X)[0]

    def _estimate_and_judge(self, X: Array) -> tuple[Array, Array]:
        xp, codes = namespace(X), self._features.encode(X)
        scores = self._ensemble.scores(codes)
        entries = to_host(xp.argmax(self._favour_newcomers(scores), axis=1))
        nearest = np.empty_like(entries)
        for entry in np.unique(entries).tolist():
            own = np.flatnonzero(entries == entry)
            distances = squared_distances(take(codes, own), self._cells[entry, ...])
            nearest[own] = to_host(xp.argmin(distances, axis=1))
        return np.column_stack([entries, self._grid.conditions[nearest]]), _prominence(scores)

    def _enroll(self, X: Array, gallery: Gallery, codes: Array) -> None:
        """Keep one entry a label: the trained ones first, then the new ones as they came."""
        xp, samples, n_trained = namespace(X), self._encode(X), self._grid.shape[0]
        owners, new_owners = gallery.owners[: -len(codes)].tolist(), gallery.owners[-len(codes) :]
        owners += np.setdiff1d(new_owners, owners).tolist()
        entries = [owners.index(owner) for owner in np.unique(new_owners)]
        enrolled, members = dict(self._enrolled), []
        room = zeros((len(owners) - self._cells.shape[0], *self._cells.shape[1:]), samples)
        cells, trained = xp.concat([self._cells, room]), self._cells[:n_trained, ...]
        means = xp.mean(trained, axis=0)
        for entry in entries:
            rows = np.flatnonzero(new_owners == owners[entry])
            old_samples, old_codes = enrolled.get(entry, (samples[:0, :], codes[:0]))
            own, known = (
                xp.concat([old_samples, take(samples, rows)]),
                np.r_[old_codes, codes[rows]],
            )
            enrolled[entry] = own, known
            if entry < n_trained:
                others = take(self._members[0], np.flatnonzero(self._members[1] == entry))
            elif len(self._grid.conditions) > 1:
                allowed = self._grid.allowed_conditions(known)
                others = cells[entry, ...] = predict_cells(trained, means, own, allowed)
            else:
                others = borrow_variation(*self._members, own)
            members.append(xp.concat([others, own]))
        self._ensemble = self._ensemble.with_classes(np.array(entries), members)
        self._enrolled, self._cells = enrolled, cells
        self._set_gallery(replace(gallery, owners=np.array(owners)))


def _prominence(scores: Array) -> Array:
    """How far the best class stands out from the others, in their standard deviations."""
    xp, n_others = namespace(scores), scores.shape[1] - 1
    scores = xp.sort(scores, axis=1)
    best, others = scores[:, -1], scores[:, :-1]
    if not n_others:
        return best
    # A few classes say little about the spread, so it starts from a usual one.
    squares = n_others * xp.var(others, axis=1) + PRIOR_CLASSES * PRIOR_SPREAD**2
    return (best - xp.mean(others, axis=1)) / xp.sqrt(squares / (n_others + PRIOR_CLASSES))


def _observed_conditions(codes: Array, grid: Grid) -> Array:
    """Every target's code, filled in where missing, under each condition that occurs."""
    cells, mean = CellMap(codes, grid.cells, grid.shape)(codes)
    cells += mean
    conditions = np.atleast_1d(np.ravel_multi_index((0, *grid.conditions.T), grid.shape))
    cells = namespace(cells).reshape(cells, (grid.shape[0], -1, codes.shape[1]))
    return take(cells, conditions, axis=1)
