"""The values that JSON lacks. Each kind is a name, and a list of simpler values.

The names, and what their lists hold, are part of the format: add to them, and change none.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from skmultilinear._backend import Array
from skmultilinear._core import Samples
from skmultilinear._labels import FactorDict, objects
from skmultilinear._linalg import RecognitionFraction


class Kind(NamedTuple):
    """How to tell a kind of value, take it apart, and put it together."""

    holds: Callable[[Any], bool]
    parts: Callable[[Any], Any]
    build: Callable[..., Any]


def _exactly(kind: type) -> Callable[[Any], bool]:
    """A subclass, such as a user's own named tuple, would lose its type."""
    return lambda value: type(value) is kind


def _any(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _fields(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _as_text(kind: type) -> Kind:
    return Kind(_exactly(kind), lambda value: [str(value)], kind)


def _collection(kind: type) -> Kind:
    return Kind(_exactly(kind), list, lambda *items: kind(items))


def _on_a_clock(kind: type, *day: str) -> Kind:
    parts = _fields("fold", *day, "hour", "minute", "second", "microsecond", "tzinfo")
    return Kind(_exactly(kind), parts, lambda fold, *fields: kind(*fields, fold=fold))


def _tried(kind: Kind) -> Kind:
    """For a kind that goes by a name, which not every value has. That must show in saving."""

    def parts(value: Any) -> Any:
        try:
            kind.build(*(found := kind.parts(value)))
        except (ValueError, TypeError, LookupError) as error:
            raise ValueError(
                f"Labels of the type {getattr(value, 'dtype', value)!r} cannot be saved ({error}). "
                "Convert them to text, or give times a zone such as 'Europe/Paris'."
            ) from error
        return found

    return kind._replace(parts=parts)


def _values(labels: pd.Index | pd.Series) -> Any:
    return labels.to_numpy() if isinstance(labels.dtype, np.dtype) else labels.array


def _by_factor(items: dict[str, Any], aliases: frozenset[str]) -> FactorDict:
    named = FactorDict(items)
    named.aliases = aliases
    return named


def _table_parts(table: Any) -> list[Any]:
    """Columns of one type make one array. Another library's table comes back as pandas's."""
    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(
            nw.from_native(table).to_numpy(), columns=nw.from_native(table).columns
        )
    if len(dtypes := set(table.dtypes)) == 1 and isinstance(dtypes.pop(), np.dtype):
        return [table.index, table.columns, table.to_numpy()]
    return [table.index, table.columns, [_values(column) for _, column in table.items()]]


def _table(index: pd.Index, columns: pd.Index, values: Array | list[Any]) -> pd.DataFrame:
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values, index, columns, values.dtype)
    series = {i: pd.Series(own, index, own.dtype) for i, own in enumerate(values)}
    return pd.DataFrame(series, index).set_axis(columns, axis=1)


def _are_people(value: Any) -> bool:
    return type(value) is tuple and {type(own) for own in value} - {type(None)} == {Samples}


def _people_parts(people: tuple[Samples | None, ...]) -> list[Array]:
    """A gallery's samples as one table, and how many each entry has."""
    counts = np.array([0 if own is None else len(own.conditions) for own in people])
    return [*Samples.join([own for own in people if own is not None]), counts]


def _people(values: Array, conditions: Array, counts: Array) -> tuple[Samples | None, ...]:
    """Copies, so that one person's samples can leave the memory without the others'."""
    ends = pairwise([0, *np.cumsum(counts).tolist()])
    return tuple(
        Samples(values[a:b].copy(), conditions[a:b].copy()) if b > a else None for a, b in ends
    )


# The first that holds a value is taken.
KINDS = {
    "people": Kind(_are_people, _people_parts, _people),
    # Python
    "tuple": _collection(tuple),
    "set": _collection(set),
    "frozenset": _collection(frozenset),
    "dict": Kind(_exactly(dict), lambda own: map(list, own.items()), lambda *items: dict(items)),
    "slice": Kind(_exactly(slice), _fields("start", "stop", "step"), slice),
    "range": Kind(_exactly(range), _fields("start", "stop", "step"), range),
    "bytes": Kind(_exactly(bytes), lambda own: [own.hex()], bytes.fromhex),
    "float": _as_text(float),  # NaN and the infinities
    "complex": _as_text(complex),
    "decimal": _as_text(Decimal),
    "fraction": _as_text(Fraction),
    "uuid": _as_text(UUID),
    "date": Kind(_exactly(dt.date), _fields("year", "month", "day"), dt.date),
    "time": _on_a_clock(dt.time),
    "datetime": _on_a_clock(dt.datetime, "year", "month", "day"),
    "duration": Kind(
        _exactly(dt.timedelta), _fields("days", "seconds", "microseconds"), dt.timedelta
    ),
    "offset": Kind(_exactly(dt.timezone), lambda own: [own.utcoffset(None)], dt.timezone),
    "zone": _tried(Kind(_any(dt.tzinfo), lambda own: [str(own)], ZoneInfo)),
    # NumPy
    "dtype": Kind(_any(np.dtype), _fields("str"), np.dtype),
    "scalar": Kind(
        _any(np.generic),
        lambda own: [own.dtype, str(own) if isinstance(own, np.longdouble) else own.item()],
        lambda dtype, item: np.array(item, dtype)[()],
    ),
    "masked": Kind(
        _any(np.ma.MaskedArray), lambda own: [own.data, np.ma.getmaskarray(own)], np.ma.MaskedArray
    ),
    "objects": Kind(
        lambda own: isinstance(own, np.ndarray) and own.dtype == object,
        lambda own: [list(own.shape), list(own.flat)],
        lambda shape, items: objects(items).reshape(shape),
    ),
    # pandas
    "missing": Kind(lambda own: own is pd.NA, lambda _: [], lambda: pd.NA),
    "no time": Kind(lambda own: own is pd.NaT, lambda _: [], lambda: pd.NaT),
    "timestamp": Kind(
        _exactly(pd.Timestamp),
        _fields("asm8", "tz"),
        lambda utc, zone: pd.Timestamp(utc, tz="UTC").tz_convert(zone),
    ),
    "timedelta": Kind(_exactly(pd.Timedelta), _fields("asm8"), pd.Timedelta),
    "period": Kind(
        _exactly(pd.Period),
        _fields("ordinal", "freqstr"),
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "interval": Kind(_exactly(pd.Interval), _fields("left", "right", "closed"), pd.Interval),
    "categorical": Kind(
        _any(pd.Categorical), _fields("codes", "categories", "ordered"), pd.Categorical.from_codes
    ),
    "column": _tried(Kind(_any(ExtensionArray), lambda own: [list(own), str(own.dtype)], pd.array)),
    "multi-index": Kind(
        _any(pd.MultiIndex),
        lambda own: [list(own), list(own.names)],
        lambda rows, names: pd.MultiIndex.from_tuples(rows, names=names),
    ),
    "index": Kind(
        _any(pd.Index),
        lambda own: [_values(own), own.name],
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    ),
    "series": Kind(
        _any(pd.Series),
        lambda own: [_values(own), own.index, own.name],
        lambda values, index, name: pd.Series(values, index, values.dtype, name),
    ),
    "table": Kind(nw.dependencies.is_into_dataframe, _table_parts, _table),
    # Ours
    "by factor": Kind(_exactly(FactorDict), lambda own: [dict(own), own.aliases], _by_factor),
    "variance share": Kind(
        _exactly(RecognitionFraction), lambda own: [float(own)], RecognitionFraction
    ),
}
