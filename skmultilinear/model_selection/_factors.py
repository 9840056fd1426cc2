"""Evaluating the estimates of factors other than the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.parallel import Parallel, delayed

from skmultilinear._backend import Array
from skmultilinear._core import (
    check_choice,
    check_number,
    count_rows,
    fit_with,
    fitted_steps,
    predict_factors,
    requested,
    take_rows,
)
from skmultilinear._labels import (
    TARGET,
    accuracy,
    as_numbers,
    check_kind,
    present,
    read_factors,
    read_target,
)
from skmultilinear.model_selection._split import select_column


def cross_val_predict_factors(
    estimator: Any,
    X: Any,
    y: Any,
    factors: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Estimate every factor of each sample, by a model that was fitted without it.

    Parameters
    ----------
    estimator : estimator
        A recogniser, or a Pipeline or search that holds one.
    X : array-like of shape (n_samples, ...)
        Feature vectors or images.
    y : array-like of shape (n_samples,)
        The target.
    factors : DataFrame or array-like of shape (n_samples, n_factors), optional
        The other factors. They reach the estimator and the splitter, with routing on or off.
    groups : array-like of shape (n_samples,), optional
        Labels for a splitter that needs groups.
    cv : int or splitter, optional
        Five stratified folds by default. No sample may be tested twice.
    n_jobs : int, optional
        The number of parallel fits.

    Returns
    -------
    DataFrame of shape (n_tested, n_factors)
        A row for each tested sample, in order. The index is that of `factors` if it has one, and
        otherwise the sample's position.

    Examples
    --------
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> from skmultilinear.model_selection import LeaveOneViewOut
    >>> faces = make_faces(4, random_state=0)
    >>> model, cv = MultilinearProjectionCP(), LeaveOneViewOut()
    >>> found = cross_val_predict_factors(model, faces.data, faces.target, faces.factors, cv=cv)
    >>> int((found["view"] - faces.factors["view"]).abs().median())
    15
    """
    index = factors.index if hasattr(factors, "iloc") else pd.RangeIndex(count_rows(X))
    y, factors = read_target(y, count_rows(X)), read_factors(factors, count_rows(X))
    cv = check_cv(cv, y, classifier=True)
    splits = list(cv.split(X, y, groups, **requested(cv, "split", {"factors": factors})))
    tested = np.concatenate([test for _, test in splits])
    if len(np.unique(tested)) < len(tested):
        raise ValueError("cv tests some samples twice. Use a splitter with disjoint test sets.")
    metadata = {"factors": factors} | ({} if groups is None else {"groups": groups})
    parts = Parallel(n_jobs=n_jobs)(
        delayed(_predict_fold)(clone(estimator), X, y, metadata, *split) for split in splits
    )
    return pd.concat(parts).set_axis(index[tested]).iloc[np.argsort(tested)]


def factor_scorer(factor: str, metric: str | None = None, *, period: float | None = None) -> Any:
    """Make a scorer for one factor's estimates.

    The true labels reach a scorer by metadata routing, so scikit-learn's own searches need
    ``sklearn.set_config(enable_metadata_routing=True)``. :func:`compare` and
    :class:`RankSearchCV` do not. Samples whose true label is missing do not count.

    Parameters
    ----------
    factor : str
        The factor's name.
    metric : {"accuracy", "error"}, optional
        The share of exact labels, or the mean absolute error, negated so that higher is better.
        By default the error if there is a `period`, and otherwise the accuracy.
    period : float, optional
        The full turn, such as 360, for an error that takes the shorter way round.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, factors=...)``.

    Examples
    --------
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> model = MultilinearProjectionCP().fit(faces.images, faces.target, factors=faces.factors)
    >>> factor_scorer("view")(model, faces.images, faces.target, factors=faces.factors)
    1.0
    """
    if period is not None:
        check_number(period, "period", above=True)
    metric = metric or ("accuracy" if period is None else "error")
    check_choice(metric, "metric", ("accuracy", "error") if period is None else ("error",))
    return FactorScorer(factor, metric, period)


@dataclass(frozen=True)
class FactorScorer:
    """What :func:`factor_scorer` makes."""

    factor: str
    metric: str
    period: float | None

    def __call__(self, estimator: Any, X: Any, y: Any, factors: Any = None) -> float:
        if self.factor in (TARGET, getattr(y, "name", None)):
            truth = read_target(y, count_rows(X)).rename(TARGET)
        elif factors is None:
            raise ValueError(
                f"Scoring {self.factor!r} needs its true labels. Call "
                "sklearn.set_config(enable_metadata_routing=True), and pass factors."
            )
        else:
            truth = select_column(read_factors(factors, count_rows(X)), self.factor)
        rows, truth = present(truth)
        if not len(rows):
            return np.nan
        found = select_column(predict_factors(estimator, X), truth.name).iloc[rows]
        if self.metric == "accuracy":
            # Among targets, the label of strangers may be of another type.
            unknown = getattr(fitted_steps(estimator)[-1], "unknown_label_", None)
            given, named = (own[[label != unknown for label in own]] for own in (truth, found))
            check_kind(given, named, f"The labels of {self.factor!r}", loosely=True)
            return accuracy(truth, found)
        numbers = [as_numbers(labels) for labels in (found, truth)]
        if numbers[0] is None or numbers[1] is None:
            raise ValueError(f"The levels of {self.factor!r} are not numbers. Score its accuracy.")
        errors = np.abs(numbers[0] - numbers[1])
        if self.period is not None:
            errors = np.minimum(errors % self.period, -errors % self.period)
        return -float(errors.mean())

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="factor_scorer")
        request.score.add_request(param="factors", alias=True)
        return request


def _predict_fold(
    estimator: Any, X: Any, y: pd.Series, metadata: dict[str, Any], train: Array, test: Array
) -> pd.DataFrame:
    metadata = {name: take_rows(values, train) for name, values in metadata.items()}
    return predict_factors(
        fit_with(estimator, take_rows(X, train), take_rows(y, train), **metadata),
        take_rows(X, test),
    )
