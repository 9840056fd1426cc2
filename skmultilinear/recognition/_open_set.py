"""Answering "unknown" for strangers."""

import warnings
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone

from skmultilinear._base import FactorEstimator, index_like
from skmultilinear._composite import apply, enroll, predict_factors, reach, steps
from skmultilinear._labels import TARGET, read_factors, read_target
from skmultilinear._recognizer import Recognizer
from skmultilinear._routing import fit_with, take_rows
from skmultilinear._typing import Array
from skmultilinear._validation import atomic, check_number, check_samples
from skmultilinear.recognition._classifier import MultilinearClassifier

MIN_PEOPLE, N_CHECKED = 5, 500


class OpenSetClassifier(MetaEstimatorMixin, ClassifierMixin, FactorEstimator):
    """Wrap a recogniser so that it answers `unknown_label` for strangers.

    The people are held out in turns. Their ``score_samples``, under a recogniser fitted on the
    others, set the threshold. Enrolment raises it, to allow for the larger gallery.

    Parameters
    ----------
    estimator : estimator, optional
        A recogniser, or a Pipeline that ends in one. By default, ``MultilinearClassifier()``.
    false_accept_rate : float, default=0.05
        The share of strangers' samples that may be taken for someone known.
    unknown_label : object, optional
        The answer for a stranger. By default ``"unknown"`` among text labels, and among numbers
        -1, or one less than the lowest if that is taken.
    n_splits : int, default=5
        The number of turns in which the people are held out.

    Attributes
    ----------
    estimator_ : estimator
        The recogniser, fitted on everyone.
    classes_ : ndarray of shape (n_classes,)
        The known labels.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    unknown_label_ : object
        The answer for a stranger.
    threshold_ : float
        The ``score_samples`` above which a probe is accepted. Fewer than five people cannot set
        one: ``fit`` then warns, and every probe is accepted.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(11, views=[-15, 0, 15], random_state=0)
    >>> known = faces.target < 10
    >>> model = OpenSetClassifier(false_accept_rate=0.01)
    >>> _ = model.fit(faces.images[known], faces.target[known], factors=faces.factors[known])
    >>> model.predict(faces.images[[0, -1]])
    array([ 0, -1])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        false_accept_rate: float = 0.05,
        unknown_label: Any = None,
        n_splits: int = 5,
    ) -> None:
        self.estimator = estimator
        self.false_accept_rate = false_accept_rate
        self.unknown_label = unknown_label
        self.n_splits = n_splits

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Fit the recogniser, and set the threshold on held-out people.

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
        check_number(self.n_splits, "n_splits", low=2, integer=True)
        check_number(self.false_accept_rate, "false_accept_rate", above=True)
        if self.false_accept_rate >= 1:
            raise ValueError(f"false_accept_rate must be below 1; got {self.false_accept_rate}.")
        template = MultilinearClassifier() if self.estimator is None else self.estimator
        if not hasattr(template, "score_samples") or not hasattr(template, "predict"):
            raise ValueError(f"estimator must have predict and score_samples; got {template!r}.")
        rows, grid = self._read(X, y, factors, classes=True)
        X = X if isinstance(X, pd.DataFrame) else self._as_samples(rows)
        self._set_classes(np.asarray(grid.levels[0]))
        table = read_factors(factors, len(X))
        self.estimator_ = fit_with(clone(template), X, y, factors=table)
        y = read_target(y, len(X))

        people, n_people = grid.codes[:, 0], grid.shape[0]
        n_splits, scores = min(self.n_splits, n_people), [np.empty(0)]
        if n_people < MIN_PEOPLE:
            warnings.warn(
                f"{n_people} people are too few to learn what a stranger looks like, so every "
                f"probe will be accepted. Fit on at least {MIN_PEOPLE}.",
                stacklevel=3,
            )
        for fold in range(n_splits if n_people >= MIN_PEOPLE else 0):
            test, train = (
                np.flatnonzero(side)
                for side in (people % n_splits == fold, people % n_splits != fold)
            )
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "n_components was lowered")  # by the fold
                model = fit_with(
                    clone(template),
                    take_rows(X, train),
                    take_rows(y, train),
                    factors=take_rows(table, train),
                )
            scores.append(_familiarity(model, take_rows(X, test)))
        self._strangers = np.concatenate(scores)
        self._rejection, self._n_fitted = 1 - self.false_accept_rate, n_people
        self._calibrate()
        checked = take_rows(X, np.arange(len(X))[:: len(X) // N_CHECKED + 1])
        if (rejected := np.mean(_familiarity(self.estimator_, checked) <= self.threshold_)) > 0.5:
            warnings.warn(
                f"At this false_accept_rate, {rejected:.0%} of the training samples are rejected "
                "too: the recogniser cannot tell strangers from these people. Raise the rate, fit "
                "on more people, or wrap ImageRecognizer.",
                stacklevel=3,
            )
        return self

    def predict(self, X: Any) -> Array:
        """Name the target of each sample, or answer ``unknown_label_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        X, chain = self._checked(X, "predict"), steps(self.estimator_)
        if isinstance(chain[-1], Recognizer):
            labels, familiarity = chain[-1]._predict_and_score(apply(chain[:-1], X))
        else:
            labels, familiarity = self.estimator_.predict(X), _familiarity(self.estimator_, X)
        return self._answer(labels, familiarity > self.threshold_)

    def predict_factors(self, X: Any) -> pd.DataFrame:
        """Estimate every factor, with ``unknown_label_`` as the target of strangers.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        DataFrame of shape (n_samples, n_factors)
            The target, then the other factors.
        """
        X, chain = self._checked(X, "predict_factors"), steps(self.estimator_)
        if isinstance(chain[-1], Recognizer):
            table, familiarity = chain[-1]._predict_factors_and_score(apply(chain[:-1], X))
        else:
            table = predict_factors(self.estimator_, X)
            familiarity = _familiarity(self.estimator_, X)
        table, accepted = index_like(table, X), familiarity > self.threshold_
        target, label = table[TARGET], self.unknown_label_
        if isinstance(target.dtype, pd.CategoricalDtype) and label not in target.cat.categories:
            target = target.cat.add_categories([label])
        try:
            table[TARGET] = target.where(accepted, label)
        except (TypeError, ValueError):  # a label of another type than the column's
            table[TARGET] = target.astype(object).where(accepted, label)
        return table

    def score_samples(self, X: Any) -> Array:
        """Score how much each sample looks like someone known.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The recogniser's scores, to compare with ``threshold_``.
        """
        return _familiarity(self.estimator_, self._checked(X, "score_samples"))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the share of samples that get the right answer.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        y : array-like of shape (n_samples,)
            Their true labels, with ``unknown_label_`` for strangers.
        sample_weight : array-like of shape (n_samples,), optional
            A weight for each probe.

        Returns
        -------
        float
            The accuracy.
        """
        # scikit-learn's own accuracy refuses an unknown_label of another type than the classes.
        guesses = self.predict(X)
        truth = read_target(y, len(guesses)).to_numpy(object)
        return float(np.average(truth == guesses.astype(object), weights=sample_weight))

    @atomic
    def enroll(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Add people to the recogniser, and raise the threshold to suit the larger gallery.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            One or more samples of each person.
        y : array-like of shape (n_samples,)
            Their labels.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the other factors that are known.

        Returns
        -------
        self : object
            The estimator.
        """
        X = self._checked(X, "enroll")
        self.estimator_ = enroll(deepcopy(self.estimator_), X, y, factors)
        self._calibrate()
        return self

    def _checked(self, X: Any, method: str) -> Any:
        """The samples in the form that the recogniser was fitted on."""
        rows = check_samples(self, X, method)
        return X if isinstance(X, pd.DataFrame) else self._as_samples(rows)

    def _set_classes(self, classes: Array) -> None:
        label = self.unknown_label
        if label is None:
            label = "unknown"
            if classes.dtype.kind in "iuf":
                label = -1 if -1 not in classes.tolist() else classes.min().item() - 1
        if not np.isscalar(label) or label in classes.tolist():
            raise ValueError(f"unknown_label must be one value that is not a class; got {label!r}.")
        self.classes_, self.unknown_label_ = classes, label

    def _calibrate(self) -> None:
        """A stranger is rejected only if every known person rejects them."""
        self._set_classes(self.estimator_.classes_)
        level = self._rejection ** (self._n_fitted / len(self.classes_))
        self.threshold_ = (
            float(np.quantile(self._strangers, level)) if len(self._strangers) else -np.inf
        )

    def _answer(self, labels: Array, accepted: Array) -> Array:
        if accepted.all():
            return labels
        unknown = np.asarray(self.unknown_label_)
        kinds = {labels.dtype.kind, unknown.dtype.kind}
        dtype = (
            np.result_type(labels, unknown) if kinds <= set("iuf") or len(kinds) == 1 else object
        )
        return np.where(accepted, labels.astype(dtype), unknown.astype(dtype))


def _familiarity(estimator: Any, X: Any) -> Array:
    earlier, recognizer = reach(estimator, "score_samples")
    return recognizer.score_samples(apply(earlier, X))
