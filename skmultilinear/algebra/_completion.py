"""Filling the missing cells of a tensor from the observed ones."""

from collections.abc import Sequence
from math import prod

import numpy as np

from skmultilinear._typing import Array
from skmultilinear.algebra._numerics import check_size
from skmultilinear.algebra._products import mode_gram, multi_mode_product
from skmultilinear.algebra._ridge import inverse_definite

N_ROUNDS = 2


class Completion:
    """The expected missing cells, if the cells' covariance is a Kronecker product over modes.

    This is one linear map for all features, so it applies to any block of them.
    """

    def __init__(self, observed: Array, covariances: Sequence[Array]) -> None:
        self.shape = observed.shape
        self.missing = np.flatnonzero(~observed)
        # The precision on the missing cells and the covariance on the observed ones give the
        # same answer: solve on the fewer.
        self.few_missing = 2 * len(self.missing) <= observed.size
        self.side = self.missing if self.few_missing else np.flatnonzero(observed)
        check_size(
            len(self.side) ** 2,
            f"Filling {len(self.missing):,} missing cells",
            "Drop the levels that have few samples, or leave out a factor.",
        )
        self.matrices = dict(
            enumerate(map(np.linalg.inv, covariances) if self.few_missing else covariances)
        )
        system = np.ones((len(self.side),) * 2)
        for mode, index in enumerate(np.unravel_index(self.side, self.shape)):
            system *= self.matrices[mode][index][:, index]
        system.flat[:: len(system) + 1] *= 1 + 1e-10
        self.inverse = inverse_definite(system)

    @classmethod
    def learn(cls, cells: Array, observed: Array) -> "Completion":
        """Start from the main effects, then re-estimate each mode's covariance in turn.

        `cells` has shape (n_cells, n_features), is centred, and is zero where not observed.
        """
        cells, shape = cells.astype(np.float64), observed.shape
        completion = cls(observed, [np.eye(size) + 1 for size in shape])
        for _ in range(N_ROUNDS if cells.any() else 0):
            filled = cells.copy()
            completion.fill(filled)
            tensor = filled.reshape(*shape, -1)
            completion = cls(observed, [_mode_covariance(tensor, m) for m in range(len(shape))])
        return completion

    def fill(self, cells: Array) -> None:
        """Overwrite the zero rows that stand for missing cells in (n_cells, n_features)."""
        if self.few_missing:
            cells[self.missing] = -self.inverse @ self._multiply(cells)[self.missing]
        else:
            weights = np.zeros(cells.shape)
            weights[self.side] = self.inverse @ cells[self.side]
            cells[self.missing] = self._multiply(weights)[self.missing]

    def _multiply(self, cells: Array) -> Array:
        product = multi_mode_product(cells.reshape(*self.shape, -1), self.matrices)
        return product.reshape(prod(self.shape), -1)


def _mode_covariance(tensor: Array, mode: int) -> Array:
    gram = mode_gram(tensor, [mode])
    gram /= gram.diagonal().mean()
    # The small eigenvalues measure the noise, and filled cells make them look too small.
    return gram + (np.quantile(np.linalg.eigvalsh(gram), 0.25) + 0.03) * np.eye(len(gram))
