"""What every estimator that learns from labelled factors has in common."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skmultilinear._labels import Grid
from skmultilinear._typing import Array
from skmultilinear._validation import check_samples
from skmultilinear.algebra._blocks import batches


class FactorEstimator(BaseEstimator):
    """An estimator with ``fit(X, y, factors=None)``."""

    __metadata_request__fit = {"factors": True}

    sample_shape_: tuple[int, ...]
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.required = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, y: Any, factors: Any, *, classes: bool = False) -> tuple[Array, Grid]:
        """Check the training data, and record its features and factors."""
        X = check_samples(self, X, reset=True)
        self._set_grid(Grid.from_labels(y, factors, len(X), classes=classes))
        return X, self._grid

    def _set_grid(self, grid: Grid) -> None:
        self._grid = grid
        self.factor_names_ = list(grid.names)

    def _as_samples(self, rows: Array) -> Array:
        return rows.reshape(len(rows), *self.sample_shape_)


def in_batches(function: Callable[[Array], Array], X: Array, values_per_sample: int) -> Array:
    """Apply a function of samples within the working memory."""
    parts = batches(len(X), 8 * values_per_sample)
    return function(X) if len(parts) == 1 else np.concatenate([function(X[rows]) for rows in parts])


def index_like(table: pd.DataFrame, X: Any) -> pd.DataFrame:
    """Give a table of results the index of X, if X has one."""
    return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


def component_names(name: str, count: int) -> list[str]:
    """``view0, view1, ...``, with an underscore after a name that ends in a digit."""
    return [f"{name}{'_' * name[-1:].isdigit()}{i}" for i in range(count)]


def check_input_features(estimator: Any, input_features: Sequence[str] | None) -> None:
    """Check the argument of ``get_feature_names_out``."""
    check_is_fitted(estimator)
    if input_features is None:
        return
    if not np.array_equal(getattr(estimator, "feature_names_in_", input_features), input_features):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(input_features) != estimator.n_features_in_:
        raise ValueError(
            f"input_features should have length equal to the number of features "
            f"({estimator.n_features_in_}); got {len(input_features)}."
        )
