"""What a recogniser has learnt, as one value."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, namespace, to_host
from skmultilinear._core._gallery import Gallery
from skmultilinear._core._record import Record, recorded
from skmultilinear._labels import FactorDict, Grid
from skmultilinear._linalg import highest, softmax


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """The labels, the gallery, and in a subclass whatever arrays it needs to match probes.

    A model never changes. Its methods get a block of flat probes, of shape (n, n_features), in the
    user's dtype. They refuse NaN by passing their first product with it through `check_finite`.
    If the user gave any of the probes' factors, they also get those rows of :meth:`known`.
    """

    grid: Grid
    gallery: Gallery

    @abstractmethod
    def scores(self, X: Array, known: Array | None = None) -> Array:
        """A score for each entry of the gallery, of shape (n, n_entries); higher is closer."""

    @abstractmethod
    def estimate(self, X: Array, known: Array | None = None) -> Array:
        """The best entry, then the code of each other factor, (n, n_factors), on the host."""

    def known(self, factors: pd.DataFrame) -> Array:
        """The code of each other factor, (n, n_factors - 1), on the host; -1 where unknown."""
        return self.grid.known_codes(factors)

    def enrolled(self, X: Array, y: pd.Series, factors: pd.DataFrame) -> Self:
        """The model with more samples. Only an `EnrollingRecognizer` needs it."""
        raise NotImplementedError

    def forgotten(self, labels: pd.Index) -> Self:
        """The model less some people. A subclass that keeps more of them must drop that too."""
        return replace(self, gallery=self.gallery.without(labels))

    def record(self, sample_shape: tuple[int, ...]) -> Record:
        """By default the gallery's samples are whole, and their `conditions` are known codes."""
        levels = self.grid.by_name([self.gallery.levels, *self.grid.levels[1:]])
        batches = recorded(self.gallery, np.asarray, len(levels))
        return Record(levels, {"sample": sample_shape}, batches)

    def values_per_probe(self, n_features: int) -> int:
        """About how many numbers the temporary arrays hold, which sets the size of the blocks."""
        return 2 * n_features + 6 * len(self.gallery.owners)

    def class_scores(self, X: Array, known: Array | None = None) -> Array:
        """Each label's best score, of shape (n, n_classes)."""
        return self.gallery.best(self.scores(X, known))

    def best_classes(self, X: Array, known: Array | None = None) -> Array:
        """The position of each probe's label among the classes."""
        return namespace(X).argmax(self.class_scores(X, known), axis=1)

    def probabilities(self, X: Array, known: Array | None = None) -> Array:
        """Of each class, if the scores are log-likelihoods."""
        return softmax(self.class_scores(X, known), axis=1)

    def candidates(self, X: Array, known: Array | None = None, *, k: int) -> Array:
        """The k best classes, (n, k, 3), on the host: the position, score and softmax of each."""
        scores = to_host(self.class_scores(X, known))
        best = np.array([highest(row, k) for row in scores])  # ties go as in `best_classes`
        columns = (np.take_along_axis(own, best, axis=1) for own in (scores, softmax(scores, 1)))
        return np.dstack([best, *columns])

    def familiarity(self, X: Array, known: Array | None = None) -> Array:
        """How much each probe looks like someone in the gallery."""
        return namespace(X).max(self.scores(X, known), axis=1)

    def labels(self, estimates: Array) -> FactorDict:
        """The labels that the columns of :meth:`estimate` stand for, by factor name."""
        entries, *codes = estimates.astype(np.intp).T
        others = (levels.take(own) for levels, own in zip(self.grid.levels[1:], codes, strict=True))
        return self.grid.by_name([self.gallery.levels.take(self.gallery.owners[entries]), *others])
