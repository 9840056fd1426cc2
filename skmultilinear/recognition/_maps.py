"""Features of images and other maps, and the scorers that suit them."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    as_widest,
    cast,
    contiguous,
    map_rows,
    namespace,
    sum_rows,
    working_dtype,
)
from skmultilinear._core import Layout, as_stack, separable, shrinking_matrix
from skmultilinear._linalg import leading, soft_bands
from skmultilinear.recognition._scorers import (
    Candidates,
    GatedSubspaces,
    PlaceGaussians,
    Scorer,
    Spread,
    whitener,
)

# These sizes bound the cost of matching. Finer maps named about as many faces.
COLOUR_CHANNELS, MAX_CHANNELS = 4, 24
PICTURE_SIDE, MAP_SIDE = 24, 16  # up to that many channels, and above
WHOLE_SIZE = 600  # the most values of a map that are matched whole
N_BANDS = 6
SHRINKAGE = 0.3  # in mean variances; a third or thrice as much moves accuracy by about a point


@dataclass(frozen=True)
class MapExtractor:
    """Reduces maps to a few hundred cells, and gives each zero mean and unit length."""

    layout: Layout
    side: int
    channel_axes: Array | None  # the leading ones, if the channels are many
    shape: tuple[int, int, int]  # of a feature vector: channels, height, width
    dtype: np.dtype

    @classmethod
    def learn(cls, X: Array, layout: Layout) -> Self:
        """Choose the size of the features, for flat samples of this layout."""
        side = PICTURE_SIDE if layout.channels <= COLOUR_CHANNELS else MAP_SIDE
        channels, height, width = as_stack(np.zeros((1, X.shape[1])), layout, side).shape[1:]
        axes, dtype = None, working_dtype(X)
        if cls.learns_from_values(layout):

            def moments(rows: Array) -> list[Array]:
                xp, stack = namespace(rows), as_stack(rows, layout, side)
                cells = xp.reshape(xp.permute_dims(stack, (0, 2, 3, 1)), (-1, layout.channels))
                return [as_widest(cells.T @ cells)]

            axes = cast(leading(sum_rows(moments, X, Block.CACHE)[0], MAX_CHANNELS, dtype).T, dtype)
            channels = axes.shape[0]
        return cls(layout, side, axes, (channels, height, width), dtype)

    @staticmethod
    def learns_from_values(layout: Layout) -> bool:
        """Whether :meth:`learn` needs more than the shape and dtype of a sample."""
        return layout.channels > MAX_CHANNELS

    @property
    def size(self) -> int:
        """The length of a feature vector."""
        return prod(self.shape)

    @property
    def parts(self) -> Array:
        """Each row's share in a few bands. They lie across, as a turn moves things sideways."""
        channels, height, _ = self.shape
        return np.tile(soft_bands(height, N_BANDS), channels)

    def extract(self, X: Array) -> Array:
        """The features, of shape (n, size)."""
        return map_rows(self._extract, X, 2 * X.shape[1], Block.THIN)

    def candidates(self, features: Array, owners: Array) -> Candidates:
        """A map is matched place by place, and whole."""
        return {
            "places": partial(PlaceGaussians.learn, features, owners, self.shape),
            "whole": partial(self._learn_whole, features, owners),
        }

    def _extract(self, X: Array) -> Array:
        xp, stack = namespace(X), cast(as_stack(X, self.layout, self.side), self.dtype)
        if self.channel_axes is not None:
            stack = self.channel_axes @ xp.reshape(stack, (*stack.shape[:2], -1))
        return xp.reshape(stack, (X.shape[0], -1))

    def _learn_whole(self, features: Array, owners: Array) -> Scorer:
        factor = min(1, (WHOLE_SIZE / self.size) ** 0.5)
        down, across = (shrinking_matrix(n, max(1, round(n * factor))) for n in self.shape[1:])
        spread = Spread.of(_resampled(features, down, across), owners, neighbours=True)
        pooled = spread.embedding(whitener(spread.within, SHRINKAGE), direction=True)
        matrix = _resampled(pooled.matrix.T, down.T, across.T).T  # so that it takes whole maps
        mean = namespace(features).mean(features, axis=0)
        return GatedSubspaces.learn(replace(pooled, mean=mean, matrix=contiguous(matrix)), features)


def _resampled(maps: Array, down: Array, across: Array) -> Array:
    """Flat maps, with each channel multiplied by one matrix down and by another across."""
    if down.shape[0] == down.shape[1] and across.shape[0] == across.shape[1]:
        return maps
    xp, n = namespace(maps), maps.shape[0]
    stack = xp.reshape(maps, (n, -1, down.shape[1], across.shape[1]))
    return xp.reshape(separable(stack, down, across), (n, -1))
