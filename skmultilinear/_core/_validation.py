"""The checks of samples and parameters that all estimators share."""

from collections.abc import Collection
from math import inf, isnan, prod
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from skmultilinear._backend import (
    Array,
    as_array,
    is_dask,
    is_real,
    location,
    namespace,
    on_device,
    on_host,
    refuse_masked,
    to_host,
    zeros,
)


def check_samples(estimator: Any, X: Any, method: str) -> Array:
    """X as (n_samples, n_features), in its own dtype and, where possible, its own memory.

    The `method` ``"fit"`` records the features, ``sample_shape_`` and the device; for the others
    they must match, and so must the pixels' ``_unit`` if the estimator has one.
    Finiteness is left to the first product with X (see ``check_finite``).
    """
    reset = method == "fit"
    if not reset and not hasattr(estimator, "sample_shape_"):
        check_is_fitted(estimator)
    if not hasattr(X, "columns") and not sparse.issparse(X):
        X = _as_array(estimator, X)
    shape = tuple(X.shape[1:])
    if not reset and shape != estimator.sample_shape_:
        _refuse_shape(estimator, tuple(X.shape))
    if len(shape) > 1:
        X = namespace(X).reshape(X, (X.shape[0], prod(shape)))
    ready = _is_real_matrix(X)
    if not ready and (is_dask(X) or on_device(X)):
        _refuse_array(X)
    X = validate_data(
        estimator, X, reset=reset, skip_check_array=ready, dtype="numeric", ensure_all_finite=False
    )
    if not ready and not _is_real_matrix(X):
        _refuse_array(X)
    if reset:
        estimator.sample_shape_, estimator._reference = shape, zeros((0,), X)
    elif location(X) != location(estimator._reference):
        raise ValueError(
            f"X is an array of {location(X)}, but fit was given one of "
            f"{location(estimator._reference)}. {type(estimator).__name__}.{method}() must use the "
            "same namespace and device: move X there, and keep array_api_dispatch on."
        )
    elif (unit := getattr(estimator, "_unit", None)) is not None:
        X = X.map_blocks(unit.check, meta=X._meta) if is_dask(X) else unit.check(X)
    return X


def check_coefficients(X: Any, width: int) -> Array:
    """The argument of ``inverse_transform``."""
    refuse_masked(X)
    X = check_array(as_array(X) if is_dask(X) or on_device(X) else X, dtype="numeric")
    if X.shape[1] != width:
        raise ValueError(f"X has {X.shape[1]} columns, but transform gives {width}.")
    return X


def check_number(
    value: Any, name: str, *, low: float = 0, above: bool = False, integer: bool = False
) -> None:
    """Require a finite number of at least `low`, or `above` it."""
    valid = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if not valid or not low <= value < inf or (above and value == low):
        kind = "an integer" if integer else "a number"
        bound = "above" if above else "of at least"
        raise ValueError(f"{name} must be {kind} {bound} {low}; got {value!r}.")


def check_size_pair(value: Any, name: str) -> None:
    """Require a height and a width."""
    if np.shape(value) != (2,):
        raise ValueError(f"{name} must be (height, width); got {value!r}.")
    for side in value:
        check_number(side, f"Each side in {name}", low=1, integer=True)


def check_auto(value: Any, name: str, auto: float, *, above: bool = False) -> float:
    """A number that is not negative, where ``"auto"`` stands for `auto`."""
    if isinstance(value, str) and value == "auto":
        return auto
    check_number(value, f"{name}, unless it is 'auto',", above=above)
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    """Require one of a few values."""
    if not np.isscalar(value) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")


def _as_array(estimator: Any, X: Any) -> Array:
    if is_dask(X):
        if any(map(isnan, X.shape)):
            raise ValueError("The chunks of X have unknown sizes. Call X.compute_chunk_sizes().")
        if isinstance(X._meta, np.ma.MaskedArray):
            return X.map_blocks(as_array, meta=np.asarray(X._meta))
        return X
    if isinstance(X, list | tuple):
        shapes = {sample.shape for sample in X if isinstance(sample, np.ndarray)}
        if len(shapes) > 1:
            raise ValueError(
                f"The samples in X have different shapes, such as {sorted(shapes)[:3]}. "
                "Resize them to one shape."
            )
    X = as_array(X)
    return X if on_host(X) or get_tags(estimator).array_api_support else to_host(X)


def _is_real_matrix(X: Any) -> bool:
    is_array = on_host(X) or is_dask(X) or on_device(X)
    return is_array and X.ndim == 2 and 0 not in X.shape and is_real(X)


def _refuse_array(X: Array) -> None:
    raise ValueError(
        "X must hold real numbers, and at least one sample of at least one feature; its dtype is "
        f"{X.dtype} and its shape {tuple(X.shape)}."
    )


def _refuse_shape(estimator: Any, shape: tuple[int, ...]) -> None:
    """Explain a mismatch that involves images; scikit-learn explains those of flat samples."""
    expected = estimator.sample_shape_
    if len(expected) > 1 or len(shape) > 2:
        remedy = "Resize or reshape them to match."
        if shape == expected:
            remedy = "For a single sample, pass X[None]."
        raise ValueError(
            f"X has shape {shape}, but {type(estimator).__name__} was fitted on samples of shape "
            f"{expected} and expects (n_samples, {', '.join(map(str, expected))}). {remedy}"
        )
