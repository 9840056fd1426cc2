"""Answering "unknown" for strangers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, to_host, warn
from skmultilinear._core import (
    KnownFactorsMixin,
    NobodyLeft,
    VersionedMixin,
    adapt,
    ask,
    atomic,
    check_number,
    copy_attributes,
    count_rows,
    enroll,
    find_step,
    fitted_steps,
    forget,
    given,
    is_picture,
    labels_to_forget,
    on_snapshot,
    predict_candidates,
    predict_factors,
    route_to_fit,
    sliceable,
    take_rows,
    transform_through,
)
from skmultilinear._labels import (
    TARGET,
    accuracy,
    as_index,
    check_kind,
    dropped,
    encode,
    join,
    kind,
    positions,
    read_factors,
    read_target,
)
from skmultilinear._linalg import evenly_spaced
from skmultilinear.recognition._classifier import MultilinearClassifier
from skmultilinear.recognition._image import ImageRecognizer
from skmultilinear.recognition._refitting import check_recognizer, fitted, fitted_on
from skmultilinear.recognition._rehearsal import Rehearsal, twin
from skmultilinear.recognition._threshold import MIN_PEOPLE, threshold

N_CHECKED = 200  # training samples, enough to tell whether most are rejected


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: self.estimator is None or hasattr(self.estimator, method))


def _can_adapt(estimator: Any) -> bool:
    if estimator is None:
        return True
    last = fitted_steps(estimator)[-1]
    return _can_adapt(last.estimator) if hasattr(last, "cv") else hasattr(last, "adapt")


class OpenSetClassifier(
    VersionedMixin, KnownFactorsMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator
):
    """Wrap a recogniser so that it answers `unknown_label` for strangers.

    A probe is accepted if its ``score_samples`` is above a threshold. To set that, copies of the
    recogniser each lack some of the people, who then stand in for strangers. ``enroll`` and
    ``forget`` keep the copies up to date, so the threshold follows the gallery. The fewer the
    people, the more it errs towards rejecting.

    Parameters
    ----------
    estimator : estimator, optional
        A recogniser, or a Pipeline that ends in one. By default, ``ImageRecognizer()`` for images
        and ``MultilinearClassifier()`` otherwise.
    false_accept_rate : float, default=0.05
        The share of strangers' samples that may be taken for someone known.
    unknown_label : object, optional
        The answer for a stranger. By default ``"unknown"`` among text labels, and among numbers
        -1, or one less than the lowest if that is taken.
    n_splits : int, default=5
        The number of copies, each of which lacks its share of the people.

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
        The ``score_samples`` above which a probe is accepted. Fewer than three people cannot set
        one: it is then infinite, with a warning, until more are enrolled.

    References
    ----------
    P. J. Phillips, P. Grother and R. Micheals (2011). Evaluation methods in face recognition.
    Handbook of Face Recognition, 2nd edition.

    J. Pickands (1975). Statistical inference using extreme order statistics. Annals of Statistics
    3(1).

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

    __metadata_request__fit = {"factors": True}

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
    def fit(self, X: Any, y: Any, factors: Any = None, **params: Any) -> Self:
        """Fit the recogniser, and set the threshold on held-out people.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Feature vectors, images, or whatever else the estimator takes.
        y : array-like of shape (n_samples,)
            The target factor, such as the person.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            The other factors, matched to X by position.
        **params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_number(self.n_splits, "n_splits", low=2, integer=True)
        check_number(self.false_accept_rate, "false_accept_rate", above=True)
        if self.false_accept_rate >= 1:
            raise ValueError(f"false_accept_rate must be below 1; got {self.false_accept_rate}.")
        X = sliceable(X)
        template, metadata = self._template(X), params
        if factors is not None:
            metadata = {"factors": read_factors(factors, count_rows(X)), **params}
        self.estimator_ = fitted(template, X, y, metadata)
        check_recognizer(self.estimator_)
        y = read_target(y, count_rows(X), classes=True)
        people, levels = encode(y, by_value=True)
        self._set_classes(levels)
        copy_attributes(self.estimator_, self, ["n_features_in_", "feature_names_in_"])
        copy_attributes(fitted_steps(self.estimator_)[-1], self, ["factor_names_", "sample_shape_"])

        rehearsals = []
        for turn in range(self.n_splits):
            absent = people % self.n_splits == turn
            if absent.all() or not absent.any():  # it waits for newcomers
                rehearsals.append(Rehearsal(self.estimator_, levels[:0]))
                continue
            estimator = fitted_on(np.flatnonzero(~absent), template, X, y, metadata)
            strangers = (take_rows(own, np.flatnonzero(absent)) for own in (X, y))
            rehearsals.append(Rehearsal(estimator, levels[:0]).with_strangers(*strangers))
        self._rate = self.false_accept_rate
        self._set_rehearsals(rehearsals)
        self._set_threshold(X)
        return self

    @on_snapshot
    def predict(self, X: Any, factors: Any = None) -> Array:
        """Name the target of each sample, or answer ``unknown_label_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        accepted = to_host(self.score_samples(X, factors)) > self.threshold_
        labels = to_host(ask(self.estimator_, "predict", sliceable(X), factors))
        if accepted.all():
            return labels
        answers = self._answers(as_index(labels), accepted)
        is_text = labels.dtype.kind == "U" and isinstance(self.unknown_label_, str)
        return np.asarray(answers, dtype=str if is_text else None)

    @on_snapshot
    def predict_factors(self, X: Any, factors: Any = None) -> pd.DataFrame:
        """Estimate every factor, with ``unknown_label_`` as the target of strangers.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        DataFrame of shape (n_samples, n_factors)
            The target, then the other factors.
        """
        accepted = to_host(self.score_samples(X, factors)) > self.threshold_
        table = predict_factors(self.estimator_, sliceable(X), factors)
        table[TARGET] = self._answers(as_index(table[TARGET]), accepted)
        return table

    @on_snapshot
    def predict_candidates(self, X: Any, k: int = 5, factors: Any = None) -> pd.DataFrame:
        """List the likeliest known targets of each sample, and say whether it is a stranger.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        k : int, default=5
            How many for each probe.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        DataFrame of shape (n_samples * k, n_columns)
            The recogniser's candidates, and ``accepted``, which is False in all rows of a probe
            that ``predict`` takes for a stranger.
        """
        accepted = to_host(self.score_samples(X, factors)) > self.threshold_
        table = predict_candidates(self.estimator_, sliceable(X), k, factors)
        return table.assign(accepted=accepted.repeat(len(table) // len(accepted)))

    @_estimator_has("decision_function")
    @on_snapshot
    def decision_function(self, X: Any, factors: Any = None) -> Array:
        """Score each sample against each known class, whether or not it is a stranger.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The recogniser's scores. With two classes, of shape (n_samples,).
        """
        check_is_fitted(self)
        return ask(self.estimator_, "decision_function", sliceable(X), factors)

    @_estimator_has("predict_proba")
    @on_snapshot
    def predict_proba(self, X: Any, factors: Any = None) -> Array:
        """Compute the probability of each class, given that the sample is no stranger.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The recogniser's probabilities, in the order of ``classes_``.
        """
        check_is_fitted(self)
        return ask(self.estimator_, "predict_proba", sliceable(X), factors)

    @on_snapshot
    def score_samples(self, X: Any, factors: Any = None) -> Array:
        """Score how much each sample looks like someone known.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        ndarray of shape (n_samples,)
            The recogniser's scores, to compare with ``threshold_``.
        """
        check_is_fitted(self)
        earlier, recognizer = find_step(self.estimator_, "score_samples")
        return recognizer.score_samples(transform_through(earlier, sliceable(X)), **given(factors))

    @on_snapshot
    def score(self, X: Any, y: Any, sample_weight: Any = None, factors: Any = None) -> float:
        """Compute the share of samples that get the right answer.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.
        y : array-like of shape (n_samples,)
            Their true labels, with ``unknown_label_`` for strangers.
        sample_weight : array-like of shape (n_samples,), optional
            A weight for each probe.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Any of the probes' conditions that are known.

        Returns
        -------
        float
            The accuracy.
        """
        guesses = self.predict(X, factors)
        truth = read_target(y, len(guesses))
        is_named = positions(self._unknown, truth) < 0
        check_kind(truth[is_named].infer_objects(), self._levels, "The labels in y", loosely=True)
        return accuracy(truth, guesses, sample_weight)

    @atomic
    def enroll(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Add people to the recogniser, and set the threshold anew for the larger gallery.

        If a newcomer's label is the default ``unknown_label_``, that moves to the next number down.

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
        check_is_fitted(self)
        X = sliceable(X)
        self.estimator_ = enroll(twin(self.estimator_), X, y, factors)
        y, factors = read_target(y, count_rows(X)), read_factors(factors, count_rows(X))
        # The copies are never adapted, and know only the trained factors.
        factors = factors.filter(getattr(self, "factor_names_", factors.columns))
        known, (people, labels) = self._levels, encode(y, by_value=True)
        newcomers = np.flatnonzero(positions(known, labels) < 0)
        self._set_classes(encode(join(known, labels), by_value=True)[1])

        # Each newcomer is a stranger to one of the copies, in turn.
        turns = np.full(len(labels), -1)
        turns[newcomers] = (len(known) + np.arange(len(newcomers))) % len(self._rehearsals)
        rehearsals = []
        for turn, rehearsal in enumerate(self._rehearsals):
            absent = (turns[people] == turn) | (positions(rehearsal.absent, y) >= 0)
            if len(rows := np.flatnonzero(~absent)):
                rehearsal = rehearsal.with_known(*(take_rows(own, rows) for own in (X, y, factors)))
            if len(rows := np.flatnonzero(absent)):
                rehearsal = rehearsal.with_strangers(take_rows(X, rows), take_rows(y, rows))
            rehearsals.append(rehearsal)
        self._set_rehearsals(rehearsals)
        self._set_threshold(X)
        return self

    @atomic
    def forget(self, labels: Any) -> Self:
        """Remove people from the recogniser and from its copies, and set the threshold anew.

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
        if not len(labels := labels_to_forget(labels, self._levels)):
            return self
        self.estimator_ = forget(twin(self.estimator_), labels)
        self._set_classes(levels := dropped(self._levels, labels))
        rehearsals = []
        for rehearsal in self._rehearsals:
            try:
                rehearsals.append(rehearsal.without(labels))
            except NobodyLeft:  # it waits for newcomers
                rehearsals.append(Rehearsal(self.estimator_, levels[:0]))
        self._set_rehearsals(rehearsals)
        found = threshold(self._rehearsals, len(levels), self._rate)
        if len(levels) < MIN_PEOPLE:
            warn(
                f"Under {MIN_PEOPLE} people cannot set a threshold, so everyone is rejected until "
                "more are enrolled."
            )
        # If too few stand-ins for strangers are left, the larger gallery's threshold still holds.
        if np.isfinite(found) or len(levels) < MIN_PEOPLE:
            self.threshold_ = found
        return self

    @available_if(lambda self: _can_adapt(getattr(self, "estimator_", self.estimator)))
    @atomic
    def adapt(self, X: Any, y: Any = None, factors: Any = None) -> Self:
        """Teach the recogniser new conditions. The samples may include strangers.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        y : array-like of shape (n_samples,), optional
            Their labels, where known. Samples that are labelled ``unknown_label_`` are left out,
            unless that is -1, which stands for no label.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            Their conditions, as in :meth:`MultilinearClassifier.adapt`.

        Returns
        -------
        self : object
            The estimator.
        """
        check_is_fitted(self)
        X = sliceable(X)
        if y is not None and self.unknown_label_ != -1:
            y = read_target(y, count_rows(X), gaps=True)
            factors = read_factors(factors, count_rows(X))
            rows = np.flatnonzero(
                [label is pd.NA or label != self.unknown_label_ for label in y.tolist()]
            )
            if not len(rows):
                return self
            X, y, factors = (take_rows(own, rows) for own in (X, y, factors))
        self.estimator_ = adapt(twin(self.estimator_), X, y, factors)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Ask for ``factors``, and for whatever else the estimator's ``fit`` does.

        Returns
        -------
        MetadataRouter
            The routing.
        """
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if self.estimator is not None:
            route_to_fit(router, self.estimator)
        return router

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _template(self, X: Any) -> Any:
        """The estimator to clone."""
        if self.estimator is None:
            shape = (
                np.shape(X[0]) if isinstance(X, list | tuple) and X else getattr(X, "shape", ())[1:]
            )
            return ImageRecognizer() if is_picture(shape) else MultilinearClassifier()
        check_recognizer(self.estimator)
        return self.estimator

    def _set_classes(self, levels: pd.Index) -> None:
        label = self.unknown_label
        if label is None:
            label = "unknown"
            if kind(levels) == "number":
                label = -1 if -1 not in levels.tolist() else min(levels.tolist()) - 1
        if (
            pd.api.types.is_list_like(label) and not isinstance(label, tuple)
        ) or label in levels.tolist():
            raise ValueError(f"unknown_label must be one value that is not a class; got {label!r}.")
        self._levels, self._unknown = levels, pd.Index([label], tupleize_cols=False)
        self.classes_, self.unknown_label_ = self.estimator_.classes_, label

    def _set_rehearsals(self, rehearsals: list[Rehearsal]) -> None:
        self._rehearsals = tuple(own.like(self.estimator_) for own in rehearsals)

    def _set_threshold(self, X: Any) -> None:
        """Set it from the rehearsals, and warn if it rejects most of X, which is in the gallery."""
        self.threshold_ = threshold(self._rehearsals, len(self._levels), self._rate)
        checked = take_rows(X, evenly_spaced(count_rows(X), N_CHECKED))
        rejected = np.mean(to_host(self.score_samples(checked)) <= self.threshold_)
        if rejected > 0.5:
            warn(
                f"{rejected:.0%} of the known people's own samples are rejected: in a gallery of "
                f"{len(self._levels)}, the recogniser cannot tell them from strangers at this "
                "false_accept_rate. Enrol more people or fit again on all, or raise the rate."
            )

    def _answers(self, labels: pd.Index, accepted: Array) -> pd.Index:
        """The labels where accepted, in a type that also holds the label of strangers."""
        return join(labels, self._unknown)[np.where(accepted, np.arange(len(labels)), -1)]
