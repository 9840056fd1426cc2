"""Reading y and factors, in whatever form they come, as columns of labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from skmultilinear._backend import is_dask, on_device, to_host
from skmultilinear._typing import Array

TARGET = "target"


def read_target(y: Any, n_samples: int, *, classes: bool = False) -> pd.Series:
    """Y as a column. With `classes`, it must be of a kind that scikit-learn can score."""
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None. "
            "Call fit(X, y, factors=...), where y says who or what each sample shows."
        )
    if not isinstance(y, pd.Series):
        # As objects, the entries of a list keep their types, and NaN does not become "nan".
        values = np.asarray(y, dtype=object) if isinstance(y, list | tuple) else to_host(y)
        if values.ndim == 0:
            raise ValueError(f"y should be a 1d array. Give each sample a label: [{y!r}] * len(X).")
        if values.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"y should be a 1d array with one label a sample, but its shape is {values.shape}. "
                "Pass the other columns as factors: "
                "fit(X, table['person'], factors=table[['view', 'illumination']])."
            )
        if values.ndim == 2:
            values = column_or_1d(values, warn=True)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else pd.Series(values)
    y = _check_column(y, "y", n_samples)
    if classes and y.dtype.kind == "f" and (y % 1 != 0).any():
        raise ValueError(
            "Unknown label type: y is continuous, and scikit-learn's metrics would refuse it. "
            "If its values are classes, pass y.astype(str)."
        )
    return y


def read_factors(factors: Any, n_samples: int | None = None) -> pd.DataFrame:
    """The factors as a table with string column names and a fresh index."""
    if factors is None:
        return pd.DataFrame(index=range(n_samples or 0))
    if isinstance(factors, Mapping):
        raise ValueError(
            "factors cannot be a dict, because cross-validation would not slice it. "
            "Pass factors=pandas.DataFrame(factors)."
        )
    if isinstance(factors, str):
        raise ValueError(
            f"factors must hold the labels, not a name. Pass factors=table[[{factors!r}]]."
        )
    columns = _named_columns(
        to_host(factors) if on_device(factors) or is_dask(factors) else factors
    )
    names = [name for name, _ in columns]
    if len(set(names)) < len(names):
        raise ValueError(f"The columns of factors need distinct names; got {names}.")
    checked = {name: _check_column(c, f"Factor {name!r}", n_samples) for name, c in columns}
    return pd.DataFrame(checked) if checked else read_factors(None, n_samples)


def encode(column: pd.Series, *, by_value: bool = False) -> tuple[Array, pd.Index]:
    """Codes, and the levels that occur, sorted. Ordered categories sort so unless `by_value`."""
    codes, levels = pd.factorize(column)
    by_value = by_value or not getattr(levels.dtype, "ordered", False)
    try:
        order = np.argsort(np.asarray(levels)) if by_value else levels.argsort()
    except TypeError:
        kinds = sorted({type(level).__name__ for level in levels})
        raise ValueError(
            f"The labels of {column.name or 'y'!r} mix types that cannot be sorted: {kinds}. "
            "Convert them to one type, for example with astype(str)."
        ) from None
    return np.argsort(order)[codes], levels[order]


def is_ordered(labels: pd.Series | pd.Index) -> bool:
    """Whether sorting the labels means something: numbers do, and so do ordered categories."""
    return getattr(labels.dtype, "ordered", False) or np.asarray(labels).dtype.kind in "iuf"


def _named_columns(factors: Any) -> list[tuple[str, pd.Series]]:
    if isinstance(factors, pd.DataFrame):
        return [(str(name), column) for name, column in factors.items()]
    if hasattr(factors, "columns"):
        return [(str(name), pd.Series(np.asarray(factors[name]))) for name in factors.columns]
    if np.ndim(factors) not in (1, 2):
        raise ValueError(
            f"factors must have one row a sample and one column a factor; its shape is "
            f"{np.shape(factors)}."
        )
    table = pd.DataFrame(factors)
    return [(n if isinstance(n, str) else f"factor{n}", column) for n, column in table.items()]


def _check_column(column: pd.Series, what: str, n_samples: int | None) -> pd.Series:
    if n_samples is not None and len(column) != n_samples:
        raise ValueError(
            f"{what} has {len(column)} labels for {n_samples} samples: inconsistent numbers of "
            "samples. Labels are matched to the rows of X by position."
        )
    column = column.reset_index(drop=True).infer_objects()
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} must hold labels.")
    missing = column.isna().to_numpy()
    if column.dtype.kind == "f":
        missing = ~np.isfinite(column.to_numpy(float, na_value=np.nan))
    if missing.any():
        raise ValueError(
            f"{what} has {missing.sum()} missing labels (NaN, None or infinity), the first at "
            f"position {missing.argmax()}. Drop those samples, or give them a label."
        )
    return column
