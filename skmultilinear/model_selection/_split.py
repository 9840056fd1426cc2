"""Splitters that hold out levels of factors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from skmultilinear._backend import Array
from skmultilinear._labels import encode_with_gaps, is_ordered, locate, read_factors


class _FactorSplitter(BaseCrossValidator):
    __metadata_request__split = {"groups": True, "factors": True}

    def split(
        self, X: Any, y: Any = None, groups: Any = None, factors: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Generate the training and test indices of each split.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        y : ignored
            Accepted as by every splitter.
        groups : array-like or DataFrame of shape (n_samples, ...), optional
            The labels to split by, or the whole table of factors.
        factors : DataFrame of shape (n_samples, n_factors), optional
            Read if there are no groups. Metadata routing passes it here.

        Yields
        ------
        train, test : ndarray of int
            The positions of the samples.
        """
        for train, test in self._masks(self._table(groups, factors)):
            check_consistent_length(X, test)
            yield np.flatnonzero(train), np.flatnonzero(test)

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, factors: Any = None
    ) -> int:
        """Count the splits.

        Parameters
        ----------
        X, y : ignored
            Accepted as by every splitter.
        groups, factors : array-like or DataFrame, optional
            As in :meth:`split`.

        Returns
        -------
        int
            The number of splits.
        """
        return sum(1 for _ in self._masks(self._table(groups, factors)))

    def _masks(self, table: pd.DataFrame) -> Iterator[tuple[Array, Array]]:
        raise NotImplementedError

    def _table(self, groups: Any, factors: Any) -> pd.DataFrame:
        if groups is None and factors is None:
            raise ValueError(
                f"{type(self).__name__} needs labels to split by. Pass groups=factors, or turn "
                "on metadata routing, which also reaches the splitter of a nested search."
            )
        table = read_factors(factors if groups is None else groups)
        if groups is not None and table.shape[1] == 1 and not hasattr(groups, "columns"):
            return table.set_axis(["factor0"], axis=1)  # whatever its name, it is the one to use
        return table


class LeaveOneViewOut(_FactorSplitter):
    """Test on each view in turn, after training on the others.

    A sample whose view is missing may be in the tested one, so it is in neither set.

    Parameters
    ----------
    view : str, default="view"
        The column to split by, when the labels come as a table. It may be any factor.
    inner : bool, default=False
        Whether to skip the first and the last view, which cannot be interpolated. The views must
        then be numbers or an ordered categorical.

    Examples
    --------
    >>> views = [-30, 0, 30, -30, 0, 30]
    >>> [test for _, test in LeaveOneViewOut().split(views, groups=views)]
    [array([0, 3]), array([1, 4]), array([2, 5])]
    >>> LeaveOneViewOut(inner=True).get_n_splits(groups=views)
    1
    """

    def __init__(self, view: str = "view", inner: bool = False) -> None:
        self.view = view
        self.inner = inner

    def _masks(self, table: pd.DataFrame) -> Iterator[tuple[Array, Array]]:
        views = select_column(table, self.view)
        codes, levels = encode_with_gaps(views)
        if self.inner and not is_ordered(levels):
            raise ValueError(
                "inner=True needs views with an order. Pass numbers, or "
                "pandas.Categorical(views, categories=[...], ordered=True)."
            )
        skipped = int(bool(self.inner))
        if len(levels) < 2 + skipped:
            raise ValueError(f"{self!r} needs at least {2 + skipped} views; got {levels.tolist()}.")
        for code in range(skipped, len(levels) - skipped):
            yield (codes != code) & (codes >= 0), codes == code


class HoldOutLevels(_FactorSplitter):
    """Test on samples that are new in several factors at once, as in Vasilescu's Table 1.

    The test set has a held-out level in every named factor, and the training set in none.
    Samples with some but not all are in neither, and nor are those whose level is missing.

    Parameters
    ----------
    levels : dict or list of dict
        The levels to hold out, by factor name. A list gives one split for each dict.

    Examples
    --------
    >>> factors = pd.DataFrame({"view": [0, 0, 30, 30], "light": ["a", "b", "a", "b"]})
    >>> list(HoldOutLevels({"view": [30], "light": ["b"]}).split(factors, groups=factors))
    [(array([0]), array([3]))]
    """

    def __init__(self, levels: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        self.levels = levels

    def _masks(self, table: pd.DataFrame) -> Iterator[tuple[Array, Array]]:
        for split in [self.levels] if isinstance(self.levels, Mapping) else self.levels:
            if not isinstance(split, Mapping) or not split:
                raise ValueError(
                    f"levels must be a dict such as {{'view': [0, 30]}}; got {split!r}."
                )
            if len(split) > table.shape[1]:
                raise ValueError(
                    f"Splitting by {list(split)} needs the whole table: groups=factors."
                )
            held, others = [], []
            for name, labels in split.items():
                codes, levels = encode_with_gaps(select_column(table, name))
                labels = list(labels) if pd.api.types.is_list_like(labels) else [labels]
                held.append(np.isin(codes, locate(levels, pd.Series(labels), name)))
                others.append(~held[-1] & (codes >= 0))
            train, test = np.all(others, axis=0), np.all(held, axis=0)
            if not train.any() or not test.any():
                raise ValueError(f"Holding out {split} leaves no training or no test samples.")
            yield train, test


def select_column(table: pd.DataFrame, name: str) -> pd.Series:
    """The column of that name, or the only column if it came without a name."""
    if list(table) == ["factor0"]:
        return table["factor0"]
    if name not in table:
        raise ValueError(
            f"{name!r} is not a factor. The factors are {list(table)}: name one of those."
        )
    return table[name]
