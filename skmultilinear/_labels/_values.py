"""Joining and comparing labels, so that none is changed or merged on the way."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skmultilinear._backend import Array

Labels: TypeAlias = pd.Series | pd.Index | Array
NUMBERS = "integer", "floating", "mixed-integer-float", "decimal"


def as_index(labels: Labels) -> pd.Index:
    """The labels as an Index, in which a tuple stays one label."""
    if labels.dtype == object:
        return pd.Index(np.asarray(labels), dtype=object, tupleize_cols=False)
    return pd.Index(labels)


def plain(labels: pd.Index) -> pd.Index:
    """Categories as their values. A categorical type also lists labels that do not occur."""
    return labels.categories[labels.codes] if isinstance(labels, pd.CategoricalIndex) else labels


def kind(labels: Labels) -> str:
    """What the labels are, such as numbers or text, however they are stored."""
    values = np.asarray(labels)
    found = pd.api.types.infer_dtype(values)
    if found.startswith("datetime"):
        return "zoned time" if getattr(values[0], "tzinfo", None) else "time"
    if found == "period":
        return f"period of {values[0].freqstr}"
    return "number" if found in NUMBERS else found.removesuffix("64")


def check_kind(labels: Labels, known: Labels, what: str, *, loosely: bool = False) -> None:
    """Refuse labels that could never equal the known ones. `loosely`, True counts as 1."""
    if not len(labels) or not len(known):
        return
    given, usual = (as_index(own)[:1].tolist()[0] for own in (labels, known))
    pairs = [{kind(labels), kind(known)}]
    if isinstance(given, tuple) and isinstance(usual, tuple):
        parts = zip(given, usual, strict=False)
        pairs += [{kind(objects([part])) for part in pair} for pair in parts if None not in pair]
    if any(len(kinds) > 1 and not (loosely and kinds == {"boolean", "number"}) for kinds in pairs):
        raise ValueError(
            f"{what}, such as {given!r}, are not of the type of the known ones, such as "
            f"{usual!r}. Convert them to that type."
        )


def join(known: pd.Index, new: Labels) -> pd.Index:
    """Both in one Index: of the known labels' type if that holds the new ones, or else wider."""
    new = as_index(new)
    if not len(new):
        return known
    if isinstance(known, pd.CategoricalIndex):
        categories = join(known.categories, np.asarray(new))
        codes, categories = factorize(categories)
        codes = np.r_[known.codes, codes[len(known.categories) :]]
        return pd.CategoricalIndex(pd.Categorical.from_codes(codes, categories, known.ordered))
    new = plain(new)
    if not len(known):
        return new
    if known.dtype == new.dtype and known.dtype != object:
        return known.append(new)
    values = objects([*known.tolist(), *new.tolist()])
    if kind(known) != kind(new):
        return as_index(values)
    if kind(known) != "number":
        return as_index(values if known.dtype == object else known.append(new))
    # NumPy would promote int64 with uint64, or with a float, to floats that merge large labels.
    for dtype in (known.dtype, np.int64, np.uint64):
        if (exact := _exactly(values, dtype)) is not None:
            return exact
    return as_index(values)


def dropped(levels: pd.Index, labels: Labels) -> pd.Index:
    """The levels less some labels, of which no trace stays in their type."""
    kept = levels[positions(factorize(as_index(labels))[1], levels) < 0]
    if isinstance(kept, pd.CategoricalIndex):
        return kept.set_categories(dropped(kept.categories, labels))
    return kept.infer_objects() if len(kept) and kind(kept) == "number" else kept


def replaced(labels: Labels, mask: Array, others: pd.Series) -> pd.Index:
    """The labels, with those of `others` where the mask is set."""
    rows = np.where(mask, len(labels) + np.cumsum(mask) - 1, np.arange(len(labels)))
    return join(as_index(labels), others[mask])[rows]


def factorize(labels: pd.Series | pd.Index) -> tuple[Array, pd.Index]:
    """Codes, and the labels that occur, in the order in which they first do."""
    index = as_index(labels)
    if index.dtype == object or kind(index[:1]) == "string":
        seen: dict[Any, int] = {}  # pandas's own table ends a text at its first null character
        codes = np.array([seen.setdefault(label, len(seen)) for label in index.tolist()], np.intp)
    else:
        codes = pd.factorize(index)[0]
    return codes, index[np.unique(codes, return_index=True)[1]]


def positions(levels: pd.Index, labels: Labels) -> Array:
    """Where each label is among the distinct levels, or -1."""
    codes = factorize(join(levels, labels))[0][len(levels) :]
    return np.where(codes < len(levels), codes, -1)


def accuracy(truth: Labels, guesses: Labels, weights: Any = None) -> float:
    """The share of equal pairs. Unlike scikit-learn's, it takes labels of any type."""
    if weights is not None and np.shape(weights) != (len(truth),):
        raise ValueError(f"sample_weight needs one number for each of the {len(truth)} samples.")
    codes, levels = factorize(as_index(guesses))
    return float(np.average(positions(levels, truth) == codes, weights=weights))


def objects(values: list[Any] | tuple[Any, ...]) -> Array:
    """A 1-D array of the values as they are."""
    return np.fromiter(values, object, len(values))


def as_numbers(labels: Labels) -> Array | None:
    """The labels as floats, if they are numbers or spell them. Two texts may not spell one."""
    values: Array = np.asarray(labels)
    if values.dtype.kind in "iuf":
        return values.astype(float)
    if kind(values) != "string":
        return None
    numbers = np.asarray(pd.to_numeric(values.astype(object), errors="coerce"), dtype=float)
    is_faithful = np.isfinite(numbers).all() and len(set(numbers)) == len(set(values))
    return numbers if is_faithful else None


def _exactly(values: Array, dtype: Any) -> pd.Index | None:
    try:
        index = pd.Index(values.tolist(), dtype=dtype)
    except (OverflowError, ValueError, TypeError):
        return None
    return index if index.tolist() == values.tolist() else None
