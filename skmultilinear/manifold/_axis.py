"""The line or circle on which the views lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._labels import as_numbers, is_ordered, kind, locate
from skmultilinear._linalg import shortest_path


@dataclass(frozen=True, eq=False)
class ViewAxis:
    """The trained views in order: their labels, their codes in the grid, and their positions.

    Numbers, and text that spells them, are their own positions. Other labels stand at 0, 1, 2 and
    so on.
    """

    name: str
    levels: pd.Index
    codes: Array
    positions: Array
    period: float | None
    numeric: bool

    @classmethod
    def of(cls, name: str, levels: pd.Index, points: Array, period: float | None) -> "ViewAxis":
        """Arrange a grid's levels; `points` say how near they are, if they have no order."""
        is_declared = getattr(levels.dtype, "ordered", False) and kind(levels) == "string"
        numbers = None if is_declared else as_numbers(levels)
        numeric = numbers is not None
        codes, positions = np.arange(len(levels)), np.arange(len(levels), dtype=float)
        if numbers is not None:
            positions = numbers
            if period is not None:
                positions = positions.min() + (positions - positions.min()) % period
                if len(np.unique(positions)) < len(positions):
                    raise ValueError(
                        f"With period={period}, two levels of {name!r} are the same view. Give "
                        f"them one label: factors[{name!r}] % {period}."
                    )
            codes = positions.argsort()
            positions = positions[codes]
        elif not is_ordered(levels):
            codes = shortest_path(points, closed=period is not None)
        if period is not None and not numeric:
            period = len(levels)
        return cls(
            name, levels[codes], codes, positions, period if len(codes) > 1 else None, numeric
        )

    def closed(self, marks: Array) -> Array:
        """Ascending positions and, on a circle, the first again after a full turn."""
        return marks if self.period is None else np.append(marks, marks[0] + self.period)

    def subdivide(self, steps: int) -> Array:
        """The positions, with `steps` equal steps from each to the next."""
        ends = self.closed(self.positions)
        fine = np.interp(np.arange((len(ends) - 1) * steps + 1) / steps, np.arange(len(ends)), ends)
        return fine if self.period is None else fine[:-1]

    def confine(self, positions: Array) -> Array:
        """Wrap positions round a circle, or stop them at the ends of a line."""
        first, last = self.positions[[0, -1]]
        if self.period is None:
            return np.clip(positions, first, last)
        return first + (positions - first) % self.period

    def read(self, labels: pd.Series) -> Array:
        """The positions of labels: any numbers, or else trained levels."""
        if not self.numeric:
            return self.positions[locate(self.levels, labels, self.name)]
        if (numbers := as_numbers(labels)) is None:
            raise ValueError(f"{self.name!r} must be numbers; got {labels.tolist()[0]!r}.")
        return self.confine(numbers)

    def label(self, positions: Array) -> Array | pd.Index:
        """The positions themselves if the views were numbers, or else the nearest levels."""
        if self.numeric and kind(self.levels) == "number":
            return positions
        return self.levels.take(self.nearest(positions, self.positions))

    def nearest(self, positions: Array, marks: Array) -> Array:
        """For each position, the index of the nearest of some marks that ascend."""
        ends = self.closed(marks)
        return np.interp(positions, ends, np.arange(len(ends))).round().astype(np.intp) % len(marks)
