"""Filling the missing cells of a tensor from the observed ones."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from skmultilinear._backend import (
    Array,
    as_widest,
    cast_like,
    check_size,
    map_blocks,
    namespace,
    take,
    to_device,
    zeros,
)
from skmultilinear._linalg import inverse_definite, mode_gram, multi_mode_product

N_ROUNDS = 2
MAX_UNKNOWNS, MIN_TARGETS, MAX_TARGETS = 1200, 4, 256


def count_tiles(observed: Array) -> int:
    """How many tiles a grid with holes needs, once they are known to be within the size limit."""
    n_missing = int((~observed).sum())
    unknowns = min(observed.size - n_missing, n_missing)
    n_tiles = min(ceil(unknowns / MAX_UNKNOWNS), len(observed) // MIN_TARGETS)
    n_tiles = max(n_tiles, ceil(len(observed) / MAX_TARGETS))
    check_size(
        n_tiles * (ceil(unknowns / n_tiles) ** 2 + sum(size**2 for size in observed.shape[1:])),
        f"Filling {n_missing:,} missing cells",
        "Drop the levels that have few samples, leave out a factor, or use MultilinearClassifier.",
    )
    return n_tiles


class Completion:
    """One linear map, for all features, from the observed cells to the missing ones.

    Solving for all holes at once grows with their cube. So the targets (mode 0) of a large grid are
    dealt into tiles, which are filled apart. `cells` has shape (n_cells, n_features), is centred,
    and is zero where not observed.
    """

    def __init__(self, cells: Array, observed: Array, n_tiles: int) -> None:
        # Dealt at random, every tile sees the conditions that the whole grid has.
        tiles = np.array_split(np.random.default_rng(0).permutation(len(observed)), n_tiles)
        tiles = [np.sort(targets) for targets in tiles if not observed[targets].all()]
        index = np.arange(observed.size).reshape(observed.shape)
        self.rows = [index[targets].ravel() for targets in tiles]
        self.tiles = list(
            map_blocks(
                lambda targets: Tile.learn(cells[index[targets].ravel()], observed[targets]), tiles
            )
        )
        self.order = np.argsort(
            np.concatenate([index[targets][~observed[targets]] for targets in tiles])
        )
        self.shortfall = 1 - self._predict(observed.reshape(-1, 1).astype(float))

    def predict(self, cells: Array, mean: Array) -> Array:
        """The missing rows of cells that are zero there, and have this mean elsewhere."""
        return self._predict(cells) + cast_like(self.shortfall, cells) * mean

    def _predict(self, cells: Array) -> Array:
        if len(self.rows[0]) == cells.shape[0]:
            return self.tiles[0].predict(cells)
        parts = [
            t.predict(take(cells, rows)) for t, rows in zip(self.tiles, self.rows, strict=True)
        ]
        return take(namespace(cells).concat(parts), self.order)


class Tile:
    """The expected missing cells, if the cells' covariance is a Kronecker product over modes."""

    def __init__(self, observed: Array, covariances: Sequence[Array]) -> None:
        self.observed, self.missing = observed, np.flatnonzero(~observed)
        # The precision on the missing cells and the covariance on the observed ones give the
        # same answer: solve on the fewer.
        self.few_missing = 2 * len(self.missing) <= observed.size
        self.side = self.missing if self.few_missing else np.flatnonzero(observed)
        matrices = list(map(np.linalg.inv, covariances) if self.few_missing else covariances)
        system = np.ones((len(self.side),) * 2)
        for mode, index in enumerate(np.unravel_index(self.side, observed.shape)):
            system *= matrices[mode][index][:, index]
        system.flat[:: len(system) + 1] *= 1 + 1e-10
        self.inverse = inverse_definite(system)
        self.others = dict(enumerate(matrices[1:], start=1))
        # Under each condition, only the missing targets need their row of the first matrix.
        holes = ~observed.reshape(len(observed), -1)
        depth = holes.sum(axis=0).max()
        self.target_rows = matrices[0][np.argsort(~holes, axis=0, kind="stable")[:depth].T]
        self.hole_rows = (np.arange(holes.shape[1]) * depth + holes.cumsum(axis=0) - 1)[holes]

    @classmethod
    def learn(cls, cells: Array, observed: Array) -> "Tile":
        """Start from the main effects, then re-estimate each mode's covariance in turn."""
        cells, shape = cells.astype(np.float64), observed.shape
        tile = cls(observed, [np.eye(size) + 1 for size in shape])
        for _ in range(N_ROUNDS if cells.any() else 0):
            cells[tile.missing] = 0
            cells[tile.missing] = tile.predict(cells)
            tensor = cells.reshape(*shape, -1)
            tile = cls(observed, [_mode_covariance(tensor, m) for m in range(len(shape))])
        return tile

    def predict(self, cells: Array) -> Array:
        """The missing rows of centred (n_cells, n_features), which hold zeros for them."""
        if self.few_missing:
            return cast_like(self.inverse, cells) @ -self._multiply(cells)
        # A covariance is far worse conditioned than the precision on a few cells.
        known = as_widest(take(cells, self.side))
        weights = zeros(cells.shape, known)
        weights[to_device(self.observed.ravel(), known)] = cast_like(self.inverse, known) @ known
        return cast_like(self._multiply(weights), cells)

    def _multiply(self, cells: Array) -> Array:
        """The missing rows of the Kronecker product times the cells."""
        xp, shape = namespace(cells), self.observed.shape
        others = {mode: cast_like(matrix, cells) for mode, matrix in self.others.items()}
        product = multi_mode_product(xp.reshape(cells, (*shape, -1)), others)
        product = xp.permute_dims(xp.reshape(product, (shape[0], -1, cells.shape[1])), (1, 0, 2))
        product = cast_like(self.target_rows, cells) @ product
        return take(xp.reshape(product, (-1, cells.shape[1])), self.hole_rows)


def _mode_covariance(tensor: Array, mode: int) -> Array:
    gram = mode_gram(tensor, [mode])
    gram /= gram.diagonal().mean()
    # The small eigenvalues measure the noise, and filled cells make them look too small.
    return gram + (np.quantile(np.linalg.eigvalsh(gram), 0.25) + 0.03) * np.eye(len(gram))
