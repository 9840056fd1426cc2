"""Reaching the recogniser inside a Pipeline or a search."""

from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skmultilinear._base import index_like


def predict_factors(estimator: Any, X: Any) -> pd.DataFrame:
    """Estimate every factor, through any Pipelines and searches around the recogniser.

    Parameters
    ----------
    estimator : estimator
        A fitted recogniser, or a Pipeline or search that holds one.
    X : array-like of shape (n_samples, ...)
        The probes. The Pipeline's steps before the recogniser are applied to them.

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
    earlier, recognizer = reach(estimator, "predict_factors")
    return index_like(recognizer.predict_factors(apply(earlier, X)), X)


def reach(estimator: Any, method: str) -> tuple[list[Any], Any]:
    """The transformers before the last step that has a method, and that step."""
    check_is_fitted(estimator)
    chain = steps(estimator)
    for position in reversed(range(len(chain))):
        if hasattr(chain[position], method):
            return chain[:position], chain[position]
    raise ValueError(
        f"{type(estimator).__name__} neither has {method} nor holds a step that has. Pass a "
        "recogniser, a Pipeline with one, or a search over one that was fitted with refit."
    )


def steps(estimator: Any) -> list[Any]:
    """The fitted estimators that samples pass through, in order."""
    if hasattr(estimator, "best_estimator_"):
        return steps(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in steps(step)]
    return [] if estimator in (None, "passthrough") else [estimator]


def apply(transformers: list[Any], X: Any) -> Any:
    """Pass samples through fitted transformers."""
    for transformer in transformers:
        X = transformer.transform(X)
    return X
