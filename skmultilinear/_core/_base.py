"""What every estimator that learns from labelled factors has in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, namespace
from skmultilinear._core._pickles import VersionedMixin
from skmultilinear._core._units import PixelUnit
from skmultilinear._core._validation import check_samples
from skmultilinear._labels import Grid

INPUT_ATTRIBUTES = (
    *("sample_shape_", "n_features_in_", "feature_names_in_", "factor_names_", "levels_"),
    *("_reference", "_unit"),
)


class FactorEstimator(VersionedMixin, BaseEstimator):
    """An estimator with ``fit(X, y, factors=None)``."""

    __metadata_request__fit = {"factors": True}

    sample_shape_: tuple[int, ...]
    n_features_in_: int
    _reference: Array  # empty, and on the device of the training samples
    _unit: PixelUnit | None  # which probes must share

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.target_tags.required = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, y: Any, factors: Any, *, classes: bool = False) -> tuple[Array, Grid]:
        """Check the training data, and record its features and factors."""
        X = check_samples(self, X, "fit")
        grid = self._arrange(Grid.from_labels(y, factors, X.shape[0], classes=classes), X)
        self.factor_names_, self.levels_ = list(grid.names), grid.by_name(grid.levels)
        self._unit = PixelUnit.learn(X, is_image=len(self.sample_shape_) > 1)
        return X, grid

    def _arrange(self, grid: Grid, X: Array) -> Grid:
        """The grid to learn from, given that of the labels as they came."""
        grid.check_crossed()
        return grid

    def _read_as(self, other: "FactorEstimator") -> None:
        """Record the features and factors that an inner estimator has read."""
        copy_attributes(other, self, INPUT_ATTRIBUTES)

    def _as_samples(self, rows: Array) -> Array:
        return namespace(rows).reshape(rows, (rows.shape[0], *self.sample_shape_))


def copy_attributes(source: Any, target: Any, names: Sequence[str]) -> None:
    """Give the target those that the source has, and drop any others from an earlier fit."""
    for name in names:
        target.__dict__.pop(name, None)
        if hasattr(source, name):
            setattr(target, name, getattr(source, name))


def index_like(table: pd.DataFrame, X: Any) -> pd.DataFrame:
    """Give a table of results the index of X, if X has one."""
    return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


def probe_names(rows: Array, X: Any) -> Array | pd.Index:
    """What to call some rows of X: by its index if it has one, or else by their positions."""
    return X.index.to_flat_index()[rows] if isinstance(X, pd.DataFrame) else rows


def component_names(name: str, count: int) -> list[str]:
    """``view0, view1, ...``, with an underscore after a name that ends in a digit."""
    return [f"{name}{'_' * name[-1:].isdigit()}{i}" for i in range(count)]


class NamedTransformerMixin(TransformerMixin):
    """For a transformer whose ``_output_names`` gives the names of its columns."""

    def get_feature_names_out(self: Any, input_features: Sequence[str] | None = None) -> Array:
        """Name the columns of :meth:`transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the names seen in ``fit``.

        Returns
        -------
        ndarray of str objects
            The names.
        """
        check_is_fitted(self)
        if input_features is not None:
            if not np.array_equal(
                getattr(self, "feature_names_in_", input_features), input_features
            ):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to the number of features "
                    f"({self.n_features_in_}); got {len(input_features)}."
                )
        return np.array(self._output_names(), dtype=object)
