"""Handing labels to whichever parts of an estimator use them."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skmultilinear._backend import Array, as_array, namespace, on_device, take, to_host
from skmultilinear._core._base import FactorEstimator


def requested(consumer: Any, method: str, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the metadata that an estimator or a scorer asks for."""
    try:
        names = get_routing_for_object(consumer).consumes(method, list(metadata))
    except NotImplementedError:  # a meta-estimator that routes nothing
        return {}
    return {name: metadata[name] for name in names}


def fit_with(estimator: Any, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit with the metadata that the estimator requests, whether or not routing is on."""
    if "factors" in metadata:
        metadata = dict.fromkeys(aliases_of_factors(estimator), metadata["factors"]) | metadata
    with config_context(enable_metadata_routing=True):
        if wanted := requested(estimator, "fit", metadata):
            router = route_to_fit(MetadataRouter(owner="fit_with"), estimator)  # it undoes aliases
            return estimator.fit(
                X, y, **router.route_params(caller="fit", params=wanted).estimator.fit
            )
    return estimator.fit(X, y)


def route_to_fit(router: MetadataRouter, estimator: Any) -> MetadataRouter:
    """The router, with its ``fit`` passing metadata on to an estimator's."""
    return router.add(
        estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
    )


def names_of_factors(estimator: Any) -> list[str]:
    """With routing off, the keywords by which ``factors`` reaches the steps that take it."""
    if isinstance(estimator, Pipeline):
        return [
            f"{name}__{own}" for name, step in estimator.steps for own in names_of_factors(step)
        ]
    if hasattr(estimator, "cv") and hasattr(estimator, "estimator"):
        return names_of_factors(estimator.estimator)
    return ["factors"] if has_fit_parameter(estimator, "factors") else []


def aliases_of_factors(estimator: Any) -> list[str]:
    """The names under which an estimator's parts ask for their ``factors``."""
    parts = estimator, *estimator.get_params(deep=True).values()
    ours = (part for part in parts if isinstance(part, FactorEstimator))
    aliases = (part.get_metadata_routing().fit.requests.get("factors") for part in ours)
    return [alias for alias in aliases if isinstance(alias, str)]


def count_rows(values: Any) -> int:
    """The length of an array, a list or a table. The array API has no ``len``."""
    return values.shape[0] if hasattr(values, "shape") else len(values)


def sliceable(X: Any) -> Any:
    """X as it is if rows can be taken from it on the host, or else as an array."""
    if sparse.issparse(X):
        return X.tocsr()
    if on_device(X):
        return to_host(as_array(X))
    return X if isinstance(X, list | tuple) or hasattr(X, "shape") else np.asarray(X)


def take_metadata(metadata: Mapping[str, Any], rows: Array, n_samples: int) -> dict[str, Any]:
    """Some rows of each value that has one for each sample, and the other values as they are."""

    def per_sample(value: Any) -> bool:
        sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return sized and count_rows(value) == n_samples

    return {name: take_rows(v, rows) if per_sample(v) else v for name, v in metadata.items()}


def join_rows(first: Any, second: Any) -> Any:
    """The rows of two tables, or else of two arrays."""
    if hasattr(first, "columns"):
        return pd.DataFrame(
            np.concatenate([first, second]), columns=list(nw.from_native(first).columns)
        )
    first, second = as_array(first), as_array(second)
    return namespace(first).concat([first, second])


def take_rows(values: Any, rows: Array) -> Any:
    """Rows by position, of an array, a list or a table."""
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if on_device(values):
        return take(values, rows)
    if not hasattr(values, "iloc") and (
        nw.dependencies.is_into_dataframe(values) or nw.dependencies.is_into_series(values)
    ):
        return nw.from_native(values, allow_series=True)[rows].to_native()
    return getattr(values, "iloc", values)[rows]
