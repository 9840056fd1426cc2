"""Comparing classifiers on views that they have not seen."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import reduce
from operator import or_
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from skmultilinear._backend import Array, as_array, is_dask, namespace, on_device, on_host
from skmultilinear._core import Descriptions, adapt, fit_with, fitted_steps, requested, take_rows
from skmultilinear._labels import TARGET, read_factors, read_target
from skmultilinear.model_selection._split import LeaveOneViewOut, select_column
from skmultilinear.recognition import MultilinearClassifier, OpenSetClassifier


def compare(
    estimators: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any,
    factors: Any,
    *,
    view: str = "view",
    inner: bool = False,
    adapt: bool = False,
    scoring: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Score classifiers on each view, left out in turn.

    Each estimator gets the factors if it, or any part of it, uses them. Images are flattened for
    those that take only two dimensions. Within one process, all fits of an ``ImageRecognizer``
    share the output of its built-in descriptors, and of any ``FunctionTransformer`` or frozen one.

    Parameters
    ----------
    estimators : dict or list of estimators
        Any scikit-learn classifiers, Pipelines and searches included. A dict names the columns.
    X : array-like of shape (n_samples, ...)
        Feature vectors or images.
    y : array-like of shape (n_samples,)
        The target.
    factors : DataFrame or array-like of shape (n_samples, n_factors)
        The other factors.
    view : str, default="view"
        The factor whose levels are left out. It may be the target, as ``"target"`` or by y's own
        name: a :func:`factor_scorer` then measures how well the factors of strangers are told.
    inner : bool, default=False
        Whether to skip the two end views.
    adapt : bool, default=False
        Whether the estimators that can :func:`~skmultilinear.adapt` first see the left-out samples,
        with their factors and without their labels. Each then has a second column, whose name ends
        in ``", adapted"``.
    scoring : str or callable, optional
        A scikit-learn scorer, or a :func:`factor_scorer`. By default, the accuracy.
    n_jobs : int, optional
        The number of parallel fits.

    Returns
    -------
    DataFrame of shape (n_views, n_estimators)
        One row a left-out view, and one column an estimator.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(5, random_state=0)
    >>> models = {"CP": MultilinearProjectionCP(), "1-NN": KNeighborsClassifier(1)}
    >>> compare(models, faces.images, faces.target, faces.factors, inner=True).shape
    (7, 2)
    """
    if not isinstance(estimators, Mapping):
        estimators = _name(
            list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        )
    X = X if isinstance(X, pd.DataFrame) or is_dask(X) else as_array(X)
    y, factors = read_target(y, X.shape[0]), read_factors(factors, X.shape[0])
    is_target = view not in factors and view in (TARGET, y.name)
    views = y if is_target else select_column(factors, view)
    if views.astype(object).equals(y.astype(object)):
        _check_scores_factors(view, scoring)
    splits = list(LeaveOneViewOut(view, inner).split(X, groups=views))
    fits = [(*named, split) for split in splits for named in estimators.items()]
    shared = {name: Descriptions(X if on_host(X) else None) for name in estimators}
    # The bar counts the fits as they start, since not every backend can report them as they end.
    scores = Parallel(n_jobs=n_jobs)(
        delayed(_scores)(
            name, clone(estimator), shared[name], X, y, factors, views, scoring, adapt, *split
        )
        for name, estimator, split in tqdm(fits, unit="fit", disable=None, leave=False)
    )
    rows = [
        reduce(or_, scores[i : i + len(estimators)]) for i in range(0, len(fits), len(estimators))
    ]
    return pd.DataFrame(rows, pd.Index(views.iloc[[test[0] for _, test in splits]], name=view))


def _check_scores_factors(view: str, scoring: Any) -> None:
    if scoring is None or isinstance(scoring, str):
        raise ValueError(
            f"{view!r} is the target, and one that is left out can never be named. Score another "
            "factor, as in scoring=factor_scorer('view'), or leave out another."
        )


def _scores(
    name: str,
    estimator: Any,
    descriptions: Descriptions,
    X: Any,
    y: pd.Series,
    factors: pd.DataFrame,
    views: pd.Series,
    scoring: Any,
    adapts: bool,
    train: Array,
    test: Array,
) -> dict[str, float]:
    """One estimator's score on one split, and its score once adapted."""
    if X.ndim > 2 and not _takes_images(estimator):
        X = namespace(X).reshape(X, (X.shape[0], -1))
    if isinstance(estimator, MultilinearClassifier):
        estimator._describe = descriptions.of(train)
    metadata = {"factors": factors.iloc[train], "groups": views.iloc[train]}
    fit_with(estimator, take_rows(X, train), y.iloc[train], **metadata)
    scorer, probes = check_scoring(estimator, scoring), take_rows(X, test)
    labels = requested(scorer, "score", {"factors": factors.iloc[test]})
    # scikit-learn's metrics can move an array to the device of the predictions, but not a Series.
    truth = y.to_numpy()[test] if on_device(X) else y.iloc[test]
    scores = {name: scorer(estimator, probes, truth, **labels)}
    if adapts and hasattr(fitted_steps(estimator)[-1], "adapt"):
        estimator = deepcopy(estimator)  # a frozen one is still the user's own
        # The scorer must not be handed back the very labels that it is to check.
        told = None if labels else factors.iloc[test]
        scores[f"{name}, adapted"] = scorer(
            adapt(estimator, probes, factors=told), probes, truth, **labels
        )
    return scores


def _takes_images(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        used = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        return _takes_images(next(used))
    if isinstance(estimator, VotingClassifier):
        return all(_takes_images(voter) for _, voter in estimator.estimators if voter != "drop")
    passes_on = hasattr(estimator, "cv") or isinstance(estimator, OpenSetClassifier)
    if passes_on and getattr(estimator, "estimator", None) is not None:
        return _takes_images(estimator.estimator)
    # A step that does no validation, such as FunctionTransformer, takes what the user passed.
    tags = get_tags(estimator)
    return tags.input_tags.three_d_array or tags.no_validation


def _name(estimators: list[Any]) -> dict[str, Any]:
    kinds = [type(e[-1] if isinstance(e, Pipeline) else e).__name__ for e in estimators]
    names = [
        f"{kind}-{kinds[: i + 1].count(kind)}" if kinds.count(kind) > 1 else kind
        for i, kind in enumerate(kinds)
    ]
    return dict(zip(names, estimators, strict=True))
