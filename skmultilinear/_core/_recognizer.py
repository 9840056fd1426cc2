"""The methods that every recogniser derives from its scores."""

from abc import ABC, abstractmethod
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, is_real, map_rows, on_device, to_device, to_host
from skmultilinear._core._base import FactorEstimator, index_like, probe_names
from skmultilinear._core._gallery import labels_to_forget
from skmultilinear._core._model import Model
from skmultilinear._core._record import Record
from skmultilinear._core._state import atomic, on_snapshot
from skmultilinear._core._validation import check_number, check_samples
from skmultilinear._labels import (
    TARGET,
    accuracy,
    check_kind,
    dropped,
    read_factors,
    read_target,
    replaced,
)


class KnownFactorsMixin:
    """For a classifier that can be told the probes' conditions, but does not ask for them.

    Otherwise cross-validation would hand it those of the test fold, and measure something else.
    """

    __metadata_request__predict = {"factors": False}
    __metadata_request__predict_proba = {"factors": False}
    __metadata_request__decision_function = {"factors": False}
    __metadata_request__score = {"factors": False}


class Recognizer(KnownFactorsMixin, ClassifierMixin, FactorEstimator, ABC):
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
        return self._model.gallery.classes.copy()

    @on_snapshot
    def predict(self, X: Any, factors: Any = None) -> Array:
        """Name the target of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        best = self._map("predict", X, "best_classes", factors)
        labels = self._model.gallery.classes[to_host(best)]
        return to_device(labels, best) if is_real(labels) else labels

    @on_snapshot
    def decision_function(self, X: Any, factors: Any = None) -> Array:
        """Score each sample against each class; higher is closer.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The scores. With two classes, the second's less the first's, of shape (n_samples,).
        """
        scores = self._map("decision_function", X, "class_scores", factors)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @on_snapshot
    def score_samples(self, X: Any, factors: Any = None) -> Array:
        """Score how much each sample looks like someone known.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher is more familiar. In the papers' recognisers it is the best class's score. In
            ours it is how far that stands out from the others, in their standard deviations; with
            one class, its own score.
        """
        return self._map("score_samples", X, "familiarity", factors)

    @on_snapshot
    def predict_factors(self, X: Any, factors: Any = None) -> pd.DataFrame:
        """Estimate every factor of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        DataFrame of shape (n_samples, n_factors)
            The columns are ``factor_names_``, each in the type that its labels had. Known
            levels come back as they were given.
        """
        estimates = self._map("predict_factors", X, "estimate", factors)
        labels = self._model.labels(estimates)
        if factors is not None:
            given = read_factors(factors, len(estimates))
            for name, codes in zip(list(labels)[1:], self._model.known(given).T, strict=False):
                if name in given:
                    labels[name] = replaced(labels[name], codes >= 0, given[name])
        return index_like(pd.DataFrame(labels), X)

    @on_snapshot
    def predict_candidates(self, X: Any, k: int = 5, factors: Any = None) -> pd.DataFrame:
        """List the likeliest targets of each sample, best first.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        k : int, default=5
            How many for each probe; all the classes, if they are fewer.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        DataFrame of shape (n_samples * k, 4) or (n_samples * k, 5)
            ``probe``, which is the position in X, or the index of a DataFrame; ``rank``, from 1;
            ``target``; its ``score``; and its ``probability``, if there is ``predict_proba``.
        """
        check_number(k, "k", low=1, integer=True)
        found = self._map("predict_candidates", X, "candidates", factors, k=k)
        probes, ranks = np.indices(found.shape[:2]).reshape(2, -1)
        best, scores, probabilities = found.reshape(-1, 3).T
        table = pd.DataFrame(
            {
                "probe": probe_names(probes, X),
                "rank": ranks + 1,
                TARGET: self._model.gallery.levels.take(best.astype(np.intp)),
                "score": scores,
            }
        )
        return table.assign(probability=probabilities) if hasattr(self, "predict_proba") else table

    @on_snapshot
    def score(self, X: Any, y: Any, sample_weight: Any = None, factors: Any = None) -> float:
        """Compute the share of samples whose target is named correctly.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        y : array-like of shape (n_samples,)
            Their true labels, which need not be on the device of X.
        sample_weight : array-like of shape (n_samples,), optional
            A weight for each probe.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        float
            The accuracy.
        """
        guesses = to_host(self.predict(X, factors))
        truth = read_target(y, len(guesses))
        check_kind(truth, self._model.gallery.levels, "The labels in y", loosely=True)
        return accuracy(truth, guesses, None if sample_weight is None else to_host(sample_weight))

    def _map(
        self, method: str, X: Any, model_method: str, factors: Any = None, **options: Any
    ) -> Array:
        """Check the probes of a public method, and hand them to one of the model's in blocks."""
        X = check_samples(self, X, method)
        function = partial(getattr(self._model, model_method), **options)
        values = self._model.values_per_probe(X.shape[1])
        known = [] if factors is None else [self._model.known(read_factors(factors, X.shape[0]))]
        known = [own for own in known if np.any(own >= 0)]
        return map_rows(function, X, values, beside=known, lazy=method == "transform", limited=True)


class ProbabilityMixin:
    """For a classifier whose ``decision_function`` gives log-likelihoods."""

    @on_snapshot
    def predict_proba(self: Any, X: Any, factors: Any = None) -> Array:
        """Compute the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions. Missing values and levels never seen count as unknown.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._map("predict_proba", X, "probabilities", factors)


class EnrollingRecognizer(Recognizer):
    """A recogniser whose gallery can grow and shrink after ``fit``."""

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
            Any of the other factors. Missing ones, and levels unseen in ``fit``, are estimated.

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

    @atomic
    def forget(self, labels: Any) -> Self:
        """Remove people, trained or enrolled, with their samples and templates.

        Forgetting a newcomer undoes their enrolment. Of a trained person, only their part in
        statistics that all people share remains; the manual lists those.

        Parameters
        ----------
        labels : label or array-like of labels
            Some of ``classes_``, but not all.

        Returns
        -------
        self : object
            The estimator.
        """
        check_is_fitted(self)
        if len(labels := labels_to_forget(labels, self._model.gallery.levels)):
            self._model, self.levels_ = self._unlearn(labels), copy(self.levels_)
            self.levels_[TARGET] = dropped(self.levels_[TARGET], labels)
        return self

    def _unlearn(self, labels: pd.Index) -> Model:
        """Build the model that lacks these people, and update any attributes that show them."""
        return self._model.forgotten(labels)


def record_of(recognizer: Recognizer) -> Record:
    """The labels and samples that a fitted recogniser keeps."""
    return recognizer._model.record(recognizer.sample_shape_)
