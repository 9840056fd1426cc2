"""What the two view classifiers share: their training data, arranged by view."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array, on_host, warn
from skmultilinear._labels import Grid
from skmultilinear._tensor import CellMap, read_tensor


class ViewModes(NamedTuple):
    """Which of a grid's modes is the view, if any; the further factors' modes; and their sizes."""

    view: int | None
    further: list[int]
    sizes: list[int]

    def views(self, known: Array) -> Array:
        """The view's column of the probes' known codes."""
        return np.full(len(known), -1) if self.view is None else known[:, self.view - 1]

    def others(self, known: Array) -> Array:
        """The further factors' columns."""
        return known[:, [mode - 1 for mode in self.further]]

    def estimates(self, people: Array, views: Array, conditions: Array) -> Array:
        """Each probe's person, view and flat condition, as a column for each mode."""
        columns = np.empty((len(people), 1 + len(self.further) + (self.view is not None)))
        columns[:, 0], columns[:, self.further] = people, split_conditions(conditions, self.sizes)
        if self.view is not None:
            columns[:, self.view] = views
        return columns


@dataclass
class ViewCells:
    """The centred cells, (people, views, conditions, features), and which were observed.

    A condition is a combination of the further factors.
    """

    cells: Array
    observed: Array
    mean: Array
    modes: ViewModes

    @classmethod
    def of(cls, X: Array, grid: Grid, view: str | None) -> "ViewCells":
        """Arrange the samples. With no view, they all count as one view."""
        mode = None if view is None or len(grid.names) == 1 else grid.view_mode(view)
        further = [m for m in range(1, len(grid.names)) if m != mode]
        modes = [0, *([] if mode is None else [mode]), *further]
        shape = tuple(grid.shape[m] for m in modes)
        cell_map = CellMap(X, np.ravel_multi_index(tuple(grid.codes[:, modes].T), shape), shape)
        X = np.asarray(X) if on_host(X) else X
        span = read_tensor(X, cell_map, center=True, once=True).span({})
        sizes = [grid.shape[m] for m in further]
        shape = (shape[0], -1, prod(sizes))
        observed = cell_map.observed.reshape(shape)
        return cls(
            span.vectors.reshape(*observed.shape, -1),
            observed,
            span.mean,
            ViewModes(mode, further, sizes),
        )

    def reorder(self, views: Array) -> None:
        """Put the views in this order, in place."""
        if np.any(np.diff(views) < 0):
            self.observed = self.observed[:, views]
            for own in self.cells:
                own[:] = own[views]


def check_view(view: object, grid: Grid) -> None:
    """Check the ``view`` parameter, and warn if there are no factors for it to name."""
    if len(grid.names) > 1:
        grid.view_mode(view)
    else:
        warn(
            "factors is missing, so all samples count as one view and each class is reduced to "
            "its mean. Call fit(X, y, factors=...) with a column of views."
        )


def split_conditions(conditions: Array, sizes: list[int]) -> Array:
    """The further factors' codes, of shape (n, n_further), of flat conditions."""
    return np.column_stack(np.unravel_index(conditions, (1, *sizes)))[:, 1:]
