"""Reaching the recogniser inside a Pipeline or a search."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skmultilinear._core._base import index_like, probe_names


def predict_factors(estimator: Any, X: Any, factors: Any = None) -> pd.DataFrame:
    """Estimate every factor, through any Pipelines and searches around the recogniser.

    Parameters
    ----------
    estimator : estimator
        A fitted recogniser, or a Pipeline or search that holds one.
    X : array-like of shape (n_samples, ...)
        The probes. The Pipeline's steps before the recogniser are applied to them.
    factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
        Any of the probes' conditions that are known.

    Returns
    -------
    DataFrame of shape (n_samples, n_factors)
        The target, then the other factors.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> model = make_pipeline(StandardScaler(), MultilinearProjectionCP())
    >>> _ = model.fit(faces.data, faces.target, multilinearprojectioncp__factors=faces.factors)
    >>> predict_factors(model, faces.data[:1])
       target  view  illumination
    0       0   -60           -50
    """
    earlier, recognizer = find_step(estimator, "predict_factors")
    return index_like(
        recognizer.predict_factors(transform_through(earlier, X), **given(factors)), X
    )


def predict_candidates(estimator: Any, X: Any, k: int = 5, factors: Any = None) -> pd.DataFrame:
    """List each probe's likeliest targets, through any Pipelines and searches.

    Parameters
    ----------
    estimator : estimator
        A fitted recogniser, or a Pipeline or search that holds one.
    X : array-like of shape (n_samples, ...)
        The probes. The Pipeline's steps before the recogniser are applied to them.
    k : int, default=5
        How many for each probe.
    factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
        Any of the probes' conditions that are known.

    Returns
    -------
    DataFrame of shape (n_samples * k, n_columns)
        As from :meth:`MultilinearClassifier.predict_candidates`.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skmultilinear import MultilinearClassifier
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, views=[-15, 0, 15], random_state=0)
    >>> model = make_pipeline(MultilinearClassifier()).fit(faces.images, faces.target)
    >>> predict_candidates(model, faces.images[[0, -1]], k=1)[["probe", "rank", "target"]]
       probe  rank  target
    0      0     1       0
    1      1     1       3
    """
    earlier, recognizer = find_step(estimator, "predict_candidates")
    table = recognizer.predict_candidates(transform_through(earlier, X), k, **given(factors))
    return table.assign(probe=probe_names(np.cumsum(table["rank"].to_numpy() == 1) - 1, X))


def enroll(estimator: Any, X: Any, y: Any, factors: Any = None) -> Any:
    """Add people to the recogniser inside any Pipelines and searches, without refitting.

    Parameters
    ----------
    estimator : estimator
        A fitted recogniser, or a Pipeline or search that ends in one.
    X : array-like of shape (n_samples, ...)
        The new samples. The Pipeline's steps before the recogniser are applied to them.
    y : array-like of shape (n_samples,)
        Their labels.
    factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
        Any of the other factors that are known.

    Returns
    -------
    estimator
        The same estimator, changed in place.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> X, y, factors = faces.data[:108], faces.target[:108], faces.factors[:108]
    >>> model = make_pipeline(StandardScaler(), MultilinearProjectionCP())
    >>> _ = model.fit(X, y, multilinearprojectioncp__factors=factors)
    >>> enroll(model, faces.data[-2:], [3, 3]).classes_
    array([0, 1, 2, 3])
    """
    earlier, recognizer = _last_step(estimator, "enroll", "learn new classes")
    recognizer.enroll(transform_through(earlier, X), y, factors=factors)
    return estimator


def forget(estimator: Any, labels: Any) -> Any:
    """Remove people from the recogniser inside any Pipelines and searches.

    Parameters
    ----------
    estimator : estimator
        A fitted recogniser, or a Pipeline or search that ends in one. Earlier steps keep whatever
        they have learnt.
    labels : label or array-like of labels
        The people, trained or enrolled.

    Returns
    -------
    estimator
        The same estimator, changed in place.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skmultilinear import MultilinearClassifier
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, views=[-15, 0, 15], random_state=0)
    >>> model = make_pipeline(MultilinearClassifier()).fit(faces.images, faces.target)
    >>> forget(model, [2]).classes_
    array([0, 1, 3])
    """
    _last_step(estimator, "forget", "forget classes")[1].forget(labels)
    return estimator


def adapt(estimator: Any, X: Any, y: Any = None, factors: Any = None) -> Any:
    """Teach new conditions to the recogniser inside any Pipelines and searches, without refitting.

    Parameters
    ----------
    estimator : estimator
        A fitted ``MultilinearClassifier``, ``ImageRecognizer`` or ``OpenSetClassifier``, or a
        Pipeline or search that ends in one.
    X : array-like of shape (n_samples, ...)
        The new samples. The Pipeline's steps before the recogniser are applied to them.
    y : array-like of shape (n_samples,), optional
        Their labels, where known.
    factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
        Their conditions, as in :meth:`MultilinearClassifier.adapt`.

    Returns
    -------
    estimator
        The same estimator, changed in place.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import FunctionTransformer
    >>> from skmultilinear import ImageRecognizer
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> X, y, near = faces.images, faces.target, faces.factors["view"].abs() <= 15
    >>> model = make_pipeline(FunctionTransformer(abs), ImageRecognizer()).fit(X[near], y[near])
    >>> far = faces.factors["view"] == 45
    >>> adapt(model, X[far]).score(X[far], y[far])
    1.0
    """
    earlier, recognizer = _last_step(estimator, "adapt", "learn new conditions")
    recognizer.adapt(transform_through(earlier, X), y, factors=factors)
    return estimator


def _last_step(estimator: Any, method: str, what: str) -> tuple[list[Any], Any]:
    """As :func:`find_step`, for a step that must also be the one that predicts."""
    earlier, recognizer = find_step(estimator, method)
    if recognizer is not (last := fitted_steps(estimator)[-1]):
        raise ValueError(
            f"The Pipeline's predictions come from {type(last).__name__}, which cannot "
            f"{what}. End the Pipeline with the recogniser, or fit it again."
        )
    return earlier, recognizer


def given(factors: Any) -> dict[str, Any]:
    """``factors`` as a keyword, if there are any: a recogniser of the user's may not take it."""
    return {} if factors is None else {"factors": factors}


def find_step(
    estimator: Any, method: str, wanted: str = "a recogniser that has it"
) -> tuple[list[Any], Any]:
    """The transformers before the last step that has a method, and that step."""
    check_is_fitted(estimator)
    chain = fitted_steps(estimator)
    for position in reversed(range(len(chain))):
        if hasattr(chain[position], method):
            return chain[:position], chain[position]
    raise ValueError(
        f"{type(estimator).__name__} neither has {method} nor holds a step that has. Pass "
        f"{wanted}, alone, in a Pipeline, or in a search that was fitted with refit."
    )


def fitted_steps(estimator: Any) -> list[Any]:
    """The fitted estimators that samples pass through, in order."""
    if hasattr(estimator, "best_estimator_"):
        return fitted_steps(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in fitted_steps(step)]
    return [] if estimator in (None, "passthrough") else [estimator]


def ask(estimator: Any, method: str, X: Any, factors: Any) -> Any:
    """Call a method of a recogniser, Pipeline or search. The last two would not pass factors on."""
    if factors is None:
        return getattr(estimator, method)(X)
    *earlier, last = fitted_steps(estimator)
    return getattr(last, method)(transform_through(earlier, X), factors=factors)


def transform_through(transformers: list[Any], X: Any) -> Any:
    """Pass samples through fitted transformers."""
    for transformer in transformers:
        X = transformer.transform(X)
    return X
