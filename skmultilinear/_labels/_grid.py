"""The grid that the labels span: its factors, their levels, and each sample's cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skmultilinear._backend import Array, remembered
from skmultilinear._labels._table import (
    TARGET,
    encode,
    encode_with_gaps,
    factor_columns,
    is_missing,
    present,
    read_factors,
    read_target,
    refuse_missing,
)
from skmultilinear._labels._values import check_kind, dropped, plain, positions
from skmultilinear._linalg import distinct_rows

MIN_OCCUPANCY = 0.1
TAKE_ANY_TABLE = "MultilinearClassifier or ImageRecognizer, which need no grid"


class FactorDict(dict[str, Any]):
    """A dict by factor name, in which y's own name also finds the target."""

    aliases: frozenset[str] = frozenset()

    def __missing__(self, key: str) -> Any:
        if key in self.aliases:
            return self[TARGET]
        raise KeyError(f"{key!r} is not a factor. The factors are {list(self)}.")

    def mode(self, name: object) -> int:
        """The position of a factor."""
        if str(name) in self.aliases:
            return 0
        if str(name) not in self:
            raise ValueError(
                f"{name!r} is not a factor. The factors are {list(self)}; those besides the "
                "target are the columns passed as fit(X, y, factors=...)."
            )
        return list(self).index(str(name))


@dataclass(frozen=True, eq=False)
class Grid:
    """The factors' names and levels (the target first), and one row of codes a sample.

    A code is -1 where the label is missing. The levels of a *measured* factor are the centres of
    bins, and `reaches` says, by mode, how far from its centre a value may lie.
    """

    names: list[str]
    levels: list[pd.Index]
    codes: Array
    aliases: frozenset[str]
    reaches: Mapping[int, float] = field(default_factory=dict)

    @classmethod
    def from_labels(cls, y: Any, factors: Any, n_samples: int, *, classes: bool = False) -> "Grid":
        """Read the labels. Nothing of the grid's own size is allocated."""
        y = read_target(y, n_samples, classes=classes)
        people, names = encode(y, by_value=True)
        columns = {TARGET: (people, plain(names))}
        aliases = set() if y.name is None else {str(y.name)}
        for name, column in factor_columns(factors, n_samples).items():
            encoded = encode_with_gaps(column)
            if _repeats(encoded, columns[TARGET]):
                aliases.add(name)
            elif name == TARGET:
                raise ValueError(f"The name {TARGET!r} stands for y. Rename that factor.")
            else:
                columns[name] = encoded
        codes, levels = map(list, zip(*columns.values(), strict=True))
        return cls(
            list(columns), levels, np.stack(codes, axis=1), frozenset(aliases - set(columns))
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of levels of each factor."""
        return tuple(len(levels) for levels in self.levels)

    @property
    def cells(self) -> Array:
        """Each sample's flat index into `shape`."""
        return np.asarray(np.ravel_multi_index(tuple(self.codes.T), self.shape))

    @property
    @remembered
    def conditions(self) -> Array:
        """The combinations of the other factors' codes that occur, (n_conditions, n_others)."""
        n_conditions = prod(self.shape[1:])
        seen = np.unique(self.cells % n_conditions)
        return np.column_stack(np.unravel_index(seen, self.shape))[:, 1:]

    @property
    def order(self) -> list[int]:
        """The modes, largest first, in an order that ignores how the columns were arranged."""
        keys = [
            (
                -len(levels),
                mode > 0,
                [*map(str, levels[:1]), *map(str, levels[-1:])],
                self.names[mode],
            )
            for mode, levels in enumerate(self.levels)
        ]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def mode(self, name: object) -> int:
        """The position of a factor."""
        return self.by_name(self.levels).mode(name)

    def view_mode(self, name: object) -> int:
        """The position of the view: the factor of that name, or the only one if it has none."""
        if self.names[1:] == ["factor0"]:
            return 1
        if str(name) not in self.names[1:]:
            raise ValueError(
                f"view={name!r} is not among the factors {self.names[1:]}. Set view to the name "
                "of the column that holds the views."
            )
        return self.mode(name)

    def by_name(self, values: Iterable[Any]) -> FactorDict:
        """Name one value for each factor."""
        named = FactorDict(zip(self.names, values, strict=True))
        named.aliases = self.aliases
        return named

    def read_table(self, table: Any) -> list[pd.Series]:
        """One column for each factor, from a table or dict whose scalars are repeated."""
        if isinstance(table, dict):
            table = pd.DataFrame(table if any(map(is_list_like, table.values())) else [table])
        columns = {self.mode(name): column for name, column in read_factors(table).items()}
        for mode, column in columns.items():
            refuse_missing(is_missing(column), f"Factor {self.names[mode]!r}")
        n_rows = len(next(iter(columns.values()), ()))
        for mode, levels in enumerate(self.levels):
            if mode not in columns and len(levels) > 1:
                raise ValueError(
                    f"The table needs a column for each of {self.names}, and has none for "
                    f"{self.names[mode]!r}."
                )
            columns.setdefault(mode, pd.Series(levels[:1].repeat(n_rows)))
        return [columns[mode] for mode in range(len(self.names))]

    def locate(self, mode: int, labels: pd.Series) -> Array:
        """The codes of labels that must be among a factor's levels."""
        return locate(self.levels[mode], labels, self.names[mode])

    def known_codes(self, factors: pd.DataFrame) -> Array:
        """The other factors' codes for new samples; -1 for absent, missing and unseen levels."""
        codes = np.full((len(factors), len(self.names)), -1)
        for name, column in factors.items():
            if (mode := self.mode(name)) and len(self.levels[mode]):
                (rows, labels), levels = present(column), self.levels[mode]
                check_kind(labels, levels, f"The levels of {name!r}", loosely=True)
                if mode in self.reaches:
                    codes[rows, mode] = _nearest(labels, levels, self.reaches[mode])
                else:
                    codes[rows, mode] = positions(levels, labels)
        return codes[:, 1:]

    def allowed_conditions(self, known_codes: Array) -> Array:
        """For each row of known codes, which of the `conditions` contradict it least."""
        return least_contradicted(self.conditions, known_codes)

    def with_factor(self, mode: int, levels: pd.Index, codes: Array) -> "Grid":
        """The grid in which one factor has other levels and codes."""
        all_levels, all_codes = list(self.levels), self.codes.copy()
        all_levels[mode], all_codes[:, mode] = levels, codes
        return replace(self, levels=all_levels, codes=all_codes)

    def without_targets(self, labels: pd.Index) -> "Grid":
        """The grid in which some targets, and the rows of their samples, are gone."""
        levels = dropped(self.levels[0], labels)
        codes = positions(levels, self.levels[0])[self.codes[:, 0]]
        grid = self.with_factor(0, levels, codes)
        return replace(grid, codes=grid.codes[codes >= 0])

    @property
    @remembered
    def personal(self) -> list[int]:
        """The columns, among the other factors, that belong to single people."""
        return [mode - 1 for mode in range(1, len(self.names)) if self._is_personal(mode)]

    def _is_personal(self, mode: int) -> bool:
        """Whether a factor is nested in the target (a sitting), or the target in it (a sex)."""
        own, targets = self.codes[self.codes[:, mode] >= 0][:, [mode, 0]].T
        if len(self.levels[mode]) < 2 or len(self.levels[0]) < 2:
            return False
        return _determines(own, targets) or _determines(targets, own)

    def check_crossed(self) -> None:
        """Refuse labels that cannot be arranged as a tensor."""
        for name, codes in zip(self.names, self.codes.T, strict=True):
            refuse_missing(codes < 0, f"Factor {name!r}", f" Or use {TAKE_ANY_TABLE}.")
        varying = [mode for mode, size in enumerate(self.shape) if size > 1]
        for fine, coarse in permutations(varying, 2):
            if _determines(self.codes[:, fine], self.codes[:, coarse]):
                a, b = self.names[fine], self.names[coarse]
                raise ValueError(
                    f"The labels form no grid: each of the {self.shape[fine]} levels of {a!r} "
                    f"occurs with only one level of {b!r}. If one is nested in the other, leave "
                    f"it out of factors. If a factor is a measurement, such as an exact angle, "
                    "round it to a few levels, for example with pandas.cut. "
                    f"Or use {TAKE_ANY_TABLE}."
                )
        n_cells = prod(self.shape)
        n_observed = len(self.codes)
        if n_observed >= MIN_OCCUPANCY * n_cells:
            n_observed = len(np.unique(self.cells))
        if n_observed < MIN_OCCUPANCY * n_cells:
            raise ValueError(
                f"The labels form no grid: the levels {dict(self.by_name(self.shape))} make "
                f"{n_cells:,} cells, at most {n_observed:,} have a sample, and "
                f"{MIN_OCCUPANCY:.0%} must. Round measurements to fewer levels, or leave a "
                f"column out of factors. Or use {TAKE_ANY_TABLE}."
            )


def locate(levels: pd.Index, labels: pd.Series, name: str) -> Array:
    """The codes of labels that must be among the levels."""
    codes = positions(levels, labels)
    if (codes < 0).any():
        shown = ", ".join(map(repr, levels[:12].tolist())) + (", ..." if len(levels) > 12 else "")
        raise ValueError(
            f"{labels[codes < 0].tolist()[0]!r} is not a known level of {name!r}: {shown}."
        )
    return codes


def least_contradicted(conditions: Array, known_codes: Array) -> Array:
    """For each row of known codes, a mask of the rows of `conditions` that differ least from it."""
    patterns, which = distinct_rows(known_codes)
    known = patterns[:, None]
    mismatches = np.sum((conditions != known) & (known >= 0), axis=2)
    return (mismatches == mismatches.min(axis=1, keepdims=True))[which]


def allowed_cells(known_codes: Array, shape: Sequence[int]) -> Array:
    """For each row of known codes, a flat mask of the cells of a whole grid that agree with it."""
    return least_contradicted(np.indices(shape).reshape(len(shape), prod(shape)).T, known_codes)


def _nearest(values: pd.Series, centres: pd.Index, reach: float) -> Array:
    """The bin of each value, or -1 if it is out of reach of all."""
    distances = np.abs(values.to_numpy(float)[:, None] - centres.to_numpy(float))
    return np.where(distances.min(axis=1) <= reach, distances.argmin(axis=1), -1)


def _determines(fine: Array, coarse: Array) -> bool:
    one_partner = np.empty(fine.max() + 1, dtype=coarse.dtype)
    one_partner[fine] = coarse
    return np.array_equal(one_partner[fine], coarse)


def _repeats(column: tuple[Array, pd.Index], target: tuple[Array, pd.Index]) -> bool:
    """Whether a column is y again. Meta-estimators re-encode y, so the values may differ."""
    (codes, levels), (target_codes, target_levels) = column, target
    if len(target_levels) == 1 or len(levels) != len(target_levels):
        return levels.tolist() == target_levels.tolist()
    given = codes >= 0
    pairs = np.unique(codes[given] * len(target_levels) + target_codes[given])
    return len(levels) == len(pairs) == len(set(pairs % len(target_levels)))
