"""Handing labels to whichever parts of an estimator use them."""

from collections.abc import Mapping
from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import get_routing_for_object

from skmultilinear._backend import on_device, take
from skmultilinear._typing import Array


def requested(consumer: Any, method: str, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the metadata that an estimator or a scorer asks for."""
    try:
        names = get_routing_for_object(consumer).consumes(method, list(metadata))
    except NotImplementedError:  # a meta-estimator that routes nothing
        return {}
    return {name: metadata[name] for name in names}


def fit_with(estimator: Any, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit with the metadata that the estimator requests, whether or not routing is on."""
    with config_context(enable_metadata_routing=True):
        if wanted := requested(estimator, "fit", metadata):
            return estimator.fit(X, y, **wanted)
    return estimator.fit(X, y)


def count_rows(values: Any) -> int:
    """The length of an array, a list or a table. The array API has no ``len``."""
    return values.shape[0] if hasattr(values, "shape") else len(values)


def take_rows(values: Any, rows: Array) -> Any:
    """Rows by position, of an array, a list or a table."""
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if on_device(values):
        return take(values, rows)
    return getattr(values, "iloc", values)[rows]
