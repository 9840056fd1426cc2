"""Reading y and factors, in whatever form they come, as columns of labels."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from skmultilinear._backend import Array, to_host
from skmultilinear._labels._values import as_numbers, factorize, objects

TARGET = "target"


def read_target(
    y: Any, n_samples: int | None, *, classes: bool = False, gaps: bool = False
) -> pd.Series:
    """Y as a column. With `classes`, it must be of a kind that scikit-learn can score.

    With `gaps`, labels may be missing.
    """
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. "
            "Call fit(X, y, factors=...), where y says who or what each sample shows."
        )
    if hasattr(y, "columns") and len(y.columns) == 1:
        column_or_1d(np.zeros((1, 1)), warn=True)  # scikit-learn's own warning
        y = _named_columns(y)[0][1]
    if not isinstance(y := read_column(y), pd.Series):
        values = _as_values(y)
        if values.ndim == 0:
            raise ValueError(f"y should be a 1d array. Give each sample a label: [{y!r}] * len(X).")
        if values.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"y should be a 1d array with one label a sample, but its shape is {values.shape}. "
                "Pass the other columns as factors: "
                "fit(X, table['person'], factors=table[['view', 'illumination']])."
            )
        y = _as_series(column_or_1d(values, warn=True) if values.ndim == 2 else values)
    y = _check_column(y, "y", n_samples, gaps)
    if classes and y.dtype.kind == "f" and (y % 1 != 0).any():
        raise ValueError(
            "Unknown label type: y is continuous, and scikit-learn's metrics would refuse it. "
            "If its values are classes, pass y.astype(str)."
        )
    return y


def read_factors(factors: Any, n_samples: int | None = None) -> pd.DataFrame:
    """The factors as a table with string column names and a fresh index. Labels may be missing."""
    columns = factor_columns(factors, n_samples)
    return pd.DataFrame(columns) if columns else pd.DataFrame(index=range(n_samples or 0))


def factor_columns(factors: Any, n_samples: int | None) -> dict[str, pd.Series]:
    """The columns of that table, by name."""
    if factors is None:
        return {}
    if isinstance(factors, Mapping) and n_samples and all(map(np.isscalar, factors.values())):
        factors = pd.DataFrame(dict(factors), index=range(n_samples))  # one condition for all
    if isinstance(factors, Mapping):
        raise ValueError(
            "factors cannot be a dict of columns, because cross-validation would not slice it. "
            "Pass factors=pandas.DataFrame(factors)."
        )
    if isinstance(factors, str):
        raise ValueError(
            f"factors must hold the labels, not a name. Pass factors=table[[{factors!r}]]."
        )
    columns = _named_columns(factors)
    names = [name for name, _ in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of factors need distinct names; got {names}.")
    return {name: _check_column(c, f"Factor {name!r}", n_samples, True) for name, c in columns}


def read_column(labels: Any) -> Any:
    """A pandas Index or array, or a Polars or Arrow column, as a Series; anything else as it is."""
    if isinstance(labels, pd.Index):
        return pd.Series(labels.to_flat_index())
    if isinstance(labels, pd.api.extensions.ExtensionArray):
        return pd.Series(labels)
    if isinstance(labels, pd.Series) or not nw.dependencies.is_into_series(labels):
        return labels
    column = nw.from_native(labels, series_only=True)
    is_wide = column.dtype in (nw.Int128, nw.UInt128, nw.Decimal)
    if column.dtype in (nw.Datetime, nw.Duration):  # as Python's objects, they would lose digits
        series = pd.Series(column.to_numpy())
        if zone := getattr(column.dtype, "time_zone", None):
            series = pd.to_datetime(series, utc=True).dt.tz_convert(zone)
    elif column.dtype.is_numeric() and not is_wide and not column.null_count():
        series = pd.Series(column.to_numpy())
    else:
        series = _as_series(objects(column.to_list()))
    if nw.is_ordered_categorical(column):
        series = series.astype(pd.CategoricalDtype(column.cat.get_categories().to_list(), True))
    return series.rename(column.name or None)


def encode(column: pd.Series | pd.Index, *, by_value: bool = False) -> tuple[Array, pd.Index]:
    """Codes, and the levels that occur, sorted.

    Unless `by_value`, ordered categories keep their order, and text that spells numbers has theirs.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":  # the quick, usual case
        values, codes = np.unique(column.to_numpy(), return_inverse=True)
        return codes, pd.Index(values, name=column.name)
    codes, levels = factorize(column)
    keys = np.asarray(levels)
    if not by_value and getattr(levels.dtype, "ordered", False):
        keys = levels.codes
    elif not by_value and keys.dtype == object and (numbers := as_numbers(levels)) is not None:
        keys = numbers
    try:
        order = np.argsort(keys, kind="stable")  # which is quick on a gallery's sorted labels
    except TypeError:
        kinds = sorted({type(level).__name__ for level in levels})
        raise ValueError(
            f"The labels of {column.name or 'y'!r} mix types that cannot be sorted: {kinds}. "
            "Convert them to one type, for example with astype(str)."
        ) from None
    return np.argsort(order)[codes], levels[order]


def encode_with_gaps(column: pd.Series) -> tuple[Array, pd.Index]:
    """As :func:`encode`, with a code of -1 where the label is missing."""
    (rows, labels), codes = present(column), np.full(len(column), -1)
    codes[rows], levels = encode(labels) if len(rows) else (-1, pd.Index([], dtype=object))
    return codes, levels


def is_missing(column: pd.Series) -> Array:
    """Which labels are NaN, None or infinite."""
    if column.dtype.kind == "f":
        return ~np.isfinite(column.to_numpy(float, na_value=np.nan))
    return pd.isna(column.array)


def refuse_missing(missing: Array, what: str, remedy: str = "") -> None:
    """For the labels that every sample needs, given a mask of those that it lacks."""
    if missing.any():
        raise ValueError(
            f"{what} has {missing.sum()} missing labels (NaN, None, masked or infinity), the first "
            f"at position {missing.argmax()}. Drop those samples, or give them a label.{remedy}"
        )


def present(column: pd.Series) -> tuple[Array, pd.Series]:
    """The rows that have a label, and their labels."""
    rows = np.flatnonzero(~is_missing(column))
    return rows, column if len(rows) == len(column) else _inferred(column.iloc[rows])


def is_ordered(labels: pd.Series | pd.Index) -> bool:
    """Whether sorting the labels means something: for numbers, times and ordered categories."""
    is_declared = getattr(labels.dtype, "ordered", False)
    return is_declared or labels.dtype.kind in "mM" or as_numbers(labels) is not None


def _as_values(labels: Any) -> Array:
    """An array in which each label keeps its type, and masked ones are missing."""
    if isinstance(labels, np.ma.MaskedArray) and np.ma.is_masked(labels):
        return np.array(labels.tolist(), dtype=object)
    if not isinstance(labels, list | tuple):
        return to_host(labels)
    if all(isinstance(label, tuple) for label in labels) and set(map(len, labels)) != {1}:
        return objects(labels)
    return np.asarray(labels, dtype=object)  # so that NaN does not become "nan"


def _as_series(values: Array) -> pd.Series:
    return (
        pd.Series(values.astype(object), dtype=object)
        if values.dtype.kind in "OS"
        else pd.Series(values)
    )


def _named_columns(factors: Any) -> list[tuple[str, pd.Series]]:
    if isinstance(factors, pd.DataFrame):
        return [(str(name), column) for name, column in factors.items()]
    if isinstance(factors, pd.MultiIndex):
        columns = [pd.Series(factors.get_level_values(i)) for i in range(factors.nlevels)]
    elif nw.dependencies.is_into_dataframe(factors):
        table = nw.from_native(factors, eager_only=True)
        columns = [read_column(table[name].to_native()).rename(name) for name in table.columns]
    elif isinstance(column := read_column(factors), pd.Series):
        columns = [column]
    elif hasattr(factors, "columns"):
        raise ValueError(
            f"factors cannot be a {type(factors).__name__}. Pass a whole table, in memory."
        )
    else:
        columns = _unnamed_columns(factors)
    return [(c.name if isinstance(c.name, str) else f"factor{i}", c) for i, c in enumerate(columns)]


def _unnamed_columns(factors: Any) -> list[pd.Series]:
    values = (
        np.asarray(factors, object) if isinstance(factors, list | tuple) else _as_values(factors)
    )
    if values.ndim not in (1, 2):
        raise ValueError(
            f"factors must have one row a sample and one column a factor; its shape is "
            f"{values.shape}."
        )
    if names := values.dtype.names:
        return [_as_series(values[name]).rename(name) for name in names]
    return [_as_series(column) for column in np.atleast_2d(values.T)]


def _inferred(column: pd.Series) -> pd.Series:
    """With the dtype that suits its objects, unless that is a float which rounds an integer."""
    if column.dtype.kind == "S":
        return column.astype(object)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        # An Index takes neither half precision nor another machine's byte order.
        native = column.dtype.newbyteorder("=")
        dtype = np.float32 if native == np.float16 else native
        return column if dtype == column.dtype else column.astype(dtype)
    inferred = column.infer_objects()
    # A missing label never equals itself, so whole numbers with gaps stay as they are, too.
    is_rounded = column.dtype == object and inferred.dtype.kind == "f"
    return column if is_rounded and inferred.tolist() != column.tolist() else inferred


def _check_column(column: pd.Series, what: str, n_samples: int | None, gaps: bool) -> pd.Series:
    if n_samples is not None and len(column) != n_samples:
        raise ValueError(
            f"{what} has {len(column)} labels for {n_samples} samples: inconsistent numbers of "
            "samples. Labels are matched to the rows of X by position."
        )
    column = _inferred(column.reset_index(drop=True))
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} must hold labels.")
    if not gaps:
        refuse_missing(is_missing(column), what)
    return column
