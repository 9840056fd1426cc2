"""The people whom a recogniser knows: those it was trained on, and those enrolled since."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skmultilinear._backend import namespace, to_host
from skmultilinear._labels import TARGET, encode
from skmultilinear._labels._grid import locate
from skmultilinear._typing import Array
from skmultilinear.algebra._groups import Groups


@dataclass(frozen=True, eq=False)
class Gallery:
    """Sorted labels, and the label of each entry (a signature, say). One label may own several."""

    levels: pd.Index
    owners: Array
    text_array: bool = False

    @classmethod
    def of(cls, levels: pd.Index, y: Any) -> "Gallery":
        """One entry for each trained level."""
        text_array = not hasattr(y, "iloc") and to_host(y).dtype.kind == "U"
        return cls(levels, np.arange(len(levels)), text_array)

    @property
    def classes(self) -> Array:
        """The labels, in the type that y had."""
        return np.asarray(self.levels, dtype=str if self.text_array else None)

    def extended(self, labels: pd.Series | pd.Index) -> "Gallery":
        """The gallery with one more entry for each label."""
        known, new = self.levels[self.owners], pd.Index(labels)
        if _kind(known) != _kind(new):
            raise ValueError(
                f"The labels to enrol, such as {new.tolist()[0]!r}, are not of the type of the "
                f"known ones, such as {known.tolist()[0]!r}. Convert y to that type."
            )
        if isinstance(known, pd.CategoricalIndex):
            known = known.add_categories(new.astype(object).difference(known.categories).tolist())
            new = new.astype(known.dtype)
        owners, levels = encode(pd.Series(known.append(new)), by_value=True)
        return Gallery(levels, owners, self.text_array)

    def first_entries(self, labels: pd.Series) -> Array:
        """The oldest entry of each label: its trained one, if it has one."""
        return np.unique(self.owners, return_index=True)[1][locate(self.levels, labels, TARGET)]

    def best(self, scores: Array) -> Array:
        """From a score for each entry, (n, n_entries), each label's highest, (n, n_labels)."""
        return self._groups.reduce(namespace(scores).max, self._groups.sort(scores.T)).T

    @cached_property
    def _groups(self) -> Groups:
        return Groups(self.owners)


def _kind(labels: pd.Index) -> str:
    kind = pd.api.types.infer_dtype(np.asarray(labels))
    return "integer" if kind == "floating" else kind
