"""The methods that every recogniser derives from its scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from skmultilinear._backend import is_real, map_rows, namespace, on_device, to_device, to_host
from skmultilinear._base import FactorEstimator, index_like
from skmultilinear._gallery import Gallery
from skmultilinear._labels import accuracy, check_kind, read_factors, read_target
from skmultilinear._state import atomic, on_snapshot
from skmultilinear._typing import Array
from skmultilinear._validation import check_samples
from skmultilinear.algebra._numerics import softmax


class Recognizer(ClassifierMixin, FactorEstimator, ABC):
    """A classifier that scores probes against a gallery, and estimates their other factors."""

    _gallery: Gallery

    @property
    def classes_(self) -> Array:
        """The sorted target labels, enrolled ones included."""
        return self._gallery.classes

    @on_snapshot
    def predict(self, X: Any) -> Array:
        """Name the target of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        best = self._map(self._best_classes, X, "predict")
        labels = self.classes_[to_host(best)]
        return to_device(labels, best) if is_real(labels) else labels

    @on_snapshot
    def decision_function(self, X: Any) -> Array:
        """Score each sample against each class; higher is closer.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The scores. With two classes, the second's less the first's, of shape (n_samples,).
        """
        scores = self._map(self._class_scores, X, "decision_function")
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @on_snapshot
    def score_samples(self, X: Any) -> Array:
        """Score how much each sample looks like someone known.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The score of the best class; higher is more familiar.
        """
        return self._map(self._familiarity, X, "score_samples")

    @on_snapshot
    def predict_factors(self, X: Any) -> pd.DataFrame:
        """Estimate every factor of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        DataFrame of shape (n_samples, n_factors)
            The columns are ``factor_names_``, each in the type that its labels had.
        """
        return index_like(self._table(self._map(self._estimate, X, "predict_factors")), X)

    @on_snapshot
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the share of samples whose target is named correctly.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        y : array-like of shape (n_samples,)
            Their true labels, which need not be on the device of X.
        sample_weight : array-like of shape (n_samples,), optional
            A weight for each probe.

        Returns
        -------
        float
            The accuracy.
        """
        guesses = to_host(self.predict(X))
        truth = read_target(y, len(guesses))
        check_kind(truth, self._gallery.levels, "The labels in y", loosely=True)
        return accuracy(truth, guesses, None if sample_weight is None else to_host(sample_weight))

    @abstractmethod
    def _scores(self, X: Array) -> Array:
        """A score for each entry of the gallery, of shape (n, n_entries)."""

    @abstractmethod
    def _estimate(self, X: Array) -> Array:
        """The best entry, then the code of each other factor, (n, n_factors), on the host."""

    @property
    @abstractmethod
    def _values_per_sample(self) -> int:
        """About how many numbers the temporary arrays hold for each probe."""

    def _labels(self, mode: int, estimates: Array) -> Any:
        """The labels that one column of :meth:`_estimate` stands for."""
        codes = estimates.astype(np.intp)
        if mode == 0:
            return self._gallery.levels.take(self._gallery.owners[codes])
        return self._grid.levels[mode].take(codes)

    def _table(self, estimates: Array) -> pd.DataFrame:
        columns = (self._labels(mode, column) for mode, column in enumerate(estimates.T))
        return pd.DataFrame(self._grid.by_name(columns))

    def _class_scores(self, X: Array) -> Array:
        return self._gallery.best(self._scores(X))

    def _best_classes(self, X: Array) -> Array:
        return namespace(X).argmax(self._class_scores(X), axis=1)

    def _familiarity(self, X: Array) -> Array:
        return namespace(X).max(self._scores(X), axis=1)

    def _map(self, function: Callable[[Array], Array], X: Any, method: str) -> Array:
        X = check_samples(self, X, method)
        return map_rows(function, X, self._values_per_sample, limited=True)


class ProbabilityMixin:
    """For a classifier whose ``decision_function`` gives log-likelihoods."""

    @on_snapshot
    def predict_proba(self: Any, X: Any) -> Array:
        """Compute the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._map(lambda rows: softmax(self._class_scores(rows), axis=1), X, "predict_proba")


class EnrollingRecognizer(Recognizer):
    """A recogniser whose gallery can grow after ``fit``."""

    @atomic
    def enroll(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Add people, or more images of known people, without refitting.

        Images of one person count together, whether they come in one call or in several.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            One or more samples of each person.
        y : array-like of shape (n_samples,)
            Their labels.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the other factors. Those left out, and levels unseen in ``fit``, are estimated.

        Returns
        -------
        self : object
            The estimator.
        """
        X = check_samples(self, X, "enroll")
        y = read_target(y, X.shape[0], classes=True)
        check_kind(y, self._gallery.levels, "The labels to enrol")
        codes = self._known_codes(read_factors(factors, X.shape[0]))
        self._enroll(X if on_device(X) else to_host(X), y, codes)
        return self

    def _known_codes(self, factors: pd.DataFrame) -> Array:
        return self._grid.known_codes(factors)

    @abstractmethod
    def _enroll(self, X: Array, y: pd.Series, codes: Array) -> None:
        """Take in samples, in one assignment. `codes` holds their known levels, or -1."""
