"""The M-mode SVD of a data tensor D, refined by alternating least squares.

Both set a mode matrix U_m to the leading left singular vectors of an unfolding A[m], which are the
leading eigenvectors of its small Gram matrix ``A[m] A[m]'``. In the M-mode SVD, A is D itself. In
least squares it is D projected on the other modes: ``D x_n U_n'`` for all n but m.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array, check_size
from skmultilinear._linalg import (
    FRACTION,
    Rank,
    RecognitionFraction,
    count_components,
    count_for_recognition,
    divide,
    fix_signs,
    unsigned_spectrum,
)
from skmultilinear._tensor._grams import GramSchedule, GramSource, JointGram


class Modes(NamedTuple):
    """The mode matrices, each component's share of the variance, and the sweeps made."""

    matrices: list[Array]
    variance_ratios: list[Array]
    n_iter: int


def fit_modes(
    tensor: GramSource, ranks: Sequence[Rank], order: Sequence[int], *, max_iter: int, tol: float
) -> Modes:
    """Find the mode matrices, updating the modes in the given order (largest first)."""
    check_levels(tensor.shape)
    # The first sweep replaces the first mode's start, unless that is needed to count a fraction.
    may_wait = max_iter > 0 and not isinstance(ranks[order[0]], FRACTION)
    grams = GramSchedule(tensor, order, may_wait=may_wait)
    fit = _Fit(list(ranks), tensor.dtype, grams.total)

    for gram in grams.whole.values():  # the M-mode SVD
        for m in gram.group:
            fit.update(m, gram.of_mode(m, {}))
        fit.alternate(gram, max_iter, tol)

    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:  # alternating least squares
        gains = [0.0] * len(grams.groups)
        for index, group in enumerate(grams.groups):
            if fit.truncated.keys() - group or group[0] not in fit.matrices:
                gains[index] = fit.alternate(grams.projected(group, fit.truncated), max_iter, tol)
        # The first group is still at its best if the later ones have not moved.
        n_iter, converged = n_iter + 1, sum(gains[1:]) <= tol * fit.error

    matrices = [fix_signs(fit.matrices[m]).astype(tensor.dtype) for m in range(len(ranks))]
    return Modes(matrices, [fit.variance_ratios[m] for m in range(len(ranks))], n_iter)


@dataclass
class _Fit:
    """The mode matrices so far. Only the `truncated` ones change a tensor's other Gram matrices."""

    ranks: list[Rank]
    dtype: np.dtype
    total: float  # the squared norm of D
    error: float = 0.0  # the part of it that the model leaves out
    matrices: dict[int, Array] = field(default_factory=dict)
    truncated: dict[int, Array] = field(default_factory=dict)
    variance_ratios: dict[int, Array] = field(default_factory=dict)

    def update(self, m: int, gram: Array) -> float:
        """Set U_m from ``A[m] A[m]'``, of shape (I_m, I_m), and return the variance gained."""
        # One more than is kept shows whether anything is left out.
        count = given + 1 if isinstance(given := self.ranks[m], int) else None
        variances, vectors = unsigned_spectrum(gram, self.dtype, count)
        if isinstance(self.ranks[m], RecognitionFraction):
            self.ranks[m] = count_for_recognition(variances, vectors, self.ranks[m])
        rank = self.ranks[m] = count_components(variances, self.ranks[m])
        old, U = self.matrices.get(m, vectors[:, :0]), vectors[:, :rank]  # (I_m, R_m)
        self.matrices[m], self.variance_ratios[m] = U, divide(variances[:rank], float(gram.trace()))
        if m in self.truncated or rank < np.count_nonzero(variances):
            self.truncated[m] = U
        kept = float(variances[:rank].sum())
        self.error = max(self.total - kept, 1e-6 * self.total)
        return kept - float(np.vdot(old, gram @ old))

    def alternate(self, gram: JointGram, max_iter: int, tol: float) -> float:
        """Update a group's modes in turn, with no pass over the data, and return the gain."""
        total = 0.0
        for _ in range(max_iter):
            gain = sum(self.update(m, gram.of_mode(m, self.truncated)) for m in gram.group)
            total += gain
            if len(gram.group) == 1 or gain <= tol * self.error:
                break
        return total


def check_levels(shape: Sequence[int]) -> None:
    """Refuse a mode whose Gram matrix would be past the size limit."""
    size = max(shape)
    check_size(size**2, f"A factor with {size:,} levels", "Is that column a label, or an id?")
