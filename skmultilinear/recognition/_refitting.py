"""Fitting a user's recogniser, Pipeline or search, on all the people or only some."""

from typing import Any

import pandas as pd
from sklearn import clone, get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skmultilinear._backend import Array
from skmultilinear._core import fit_with, names_of_factors, requested, take_metadata, take_rows
from skmultilinear._labels import as_index, plain, silent_ranks


def check_recognizer(estimator: Any) -> None:
    """Check what a Pipeline ends in, or a search holds or has chosen."""
    if isinstance(estimator, FrozenEstimator):
        raise ValueError(
            "estimator is frozen, but setting the threshold means fitting it again without some "
            "of the people. Pass it unfrozen."
        )
    if isinstance(estimator, Pipeline):
        check_recognizer(estimator.steps[-1][1])
    elif hasattr(estimator, "cv") and hasattr(estimator, "estimator"):
        if hasattr(estimator, "best_estimator_"):  # its grid may replace any step
            check_recognizer(estimator.best_estimator_)
    elif not hasattr(estimator, "score_samples") or not hasattr(estimator, "predict"):
        raise ValueError(f"estimator must have predict and score_samples; got {estimator!r}.")


def fitted(template: Any, X: Any, y: Any, metadata: dict[str, Any]) -> Any:
    """A fitted clone. ``factors`` finds its own way to the steps that want it."""
    others = {name: value for name, value in metadata.items() if name != "factors"}
    if get_config()["enable_metadata_routing"]:
        if unknown := others.keys() - requested(template, "fit", others).keys():
            raise TypeError(f"fit got {sorted(unknown)}, which no part of the estimator requests.")
    elif others:
        names = names_of_factors(template) if "factors" in metadata else []
        return clone(template).fit(X, y, **dict.fromkeys(names, metadata.get("factors")) | others)
    return fit_with(clone(template), X, y, **metadata)


def fitted_on(rows: Array, template: Any, X: Any, y: pd.Series, metadata: dict[str, Any]) -> Any:
    """A clone that is fitted on some of the rows."""
    # Priors may count the classes, and play no part in telling strangers.
    priors = [name for name in template.get_params() if name.rpartition("__")[2] == "priors"]
    template = clone(template).set_params(**dict.fromkeys(priors))
    y = pd.Series(plain(as_index(y)), name=y.name)  # so that it holds no absent person's name
    try:
        with silent_ranks():
            own = take_rows(X, rows), take_rows(y, rows), take_metadata(metadata, rows, len(y))
            return fitted(template, *own)
    except ValueError as error:
        raise ValueError(
            f"The threshold is set by fitting the estimator again on {len(rows)} of the {len(y)} "
            f"samples, without some of the people. That failed: {error}"
        ) from error
