"""Handing labels to whichever parts of an estimator use them."""

from typing import Any

from sklearn import config_context
from sklearn.utils.metadata_routing import get_routing_for_object


def fit_with(estimator: Any, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit with the metadata that the estimator requests, whether or not routing is on."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    with config_context(enable_metadata_routing=True):
        try:
            wanted = get_routing_for_object(estimator).consumes("fit", list(metadata))
        except NotImplementedError:  # a meta-estimator that routes nothing
            wanted = set()
        if wanted:
            return estimator.fit(X, y, **{name: metadata[name] for name in wanted})
    return estimator.fit(X, y)
