"""The methods that every recogniser derives from its scores."""

from abc import ABC, abstractmethod
from typing import Any, Self

import pandas as pd
from sklearn.base import ClassifierMixin

from skmultilinear._backend import Array, is_real, map_rows, on_device, to_device, to_host
from skmultilinear._core._base import FactorEstimator, index_like
from skmultilinear._core._model import Model
from skmultilinear._core._state import atomic, on_snapshot
from skmultilinear._core._validation import check_samples
from skmultilinear._labels import accuracy, check_kind, read_factors, read_target


class Recognizer(ClassifierMixin, FactorEstimator, ABC):
    """A classifier that scores probes against a gallery, and estimates their other factors.

    A subclass implements `_learn`. Every public method then follows from the `Model` that it gives.
    """

    @abstractmethod
    def _learn(self, X: Any, y: Any, factors: Any) -> Model:
        """Check the parameters, `_read` the data, and build the model."""

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Learn the model, and a gallery of the targets.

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
        self._model = self._learn(X, y, factors)
        return self

    @property
    def classes_(self) -> Array:
        """The sorted target labels, enrolled ones included."""
        return self._model.gallery.classes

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
        best = self._map("predict", X, "best_classes")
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
        scores = self._map("decision_function", X, "class_scores")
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
            Higher is more familiar. In the papers' recognisers it is the best class's score. In
            ours it is how far that stands out from the others, in their standard deviations; with
            one class, its own score.
        """
        return self._map("score_samples", X, "familiarity")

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
        estimates = self._map("predict_factors", X, "estimate")
        return index_like(pd.DataFrame(self._model.labels(estimates)), X)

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
        check_kind(truth, self._model.gallery.levels, "The labels in y", loosely=True)
        return accuracy(truth, guesses, None if sample_weight is None else to_host(sample_weight))

    def _map(self, method: str, X: Any, model_method: str) -> Array:
        """Check the probes of a public method, and hand them to one of the model's in blocks."""
        X = check_samples(self, X, method)
        function = getattr(self._model, model_method)
        values = self._model.values_per_probe(X.shape[1])
        return map_rows(function, X, values, lazy=method == "transform", limited=True)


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
        return self._map("predict_proba", X, "probabilities")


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
        check_kind(y, self._model.gallery.levels, "The labels to enrol")
        X, factors = X if on_device(X) else to_host(X), read_factors(factors, X.shape[0])
        self._model = self._model.enrolled(X, y, factors)
        return self
