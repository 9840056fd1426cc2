"""The M-mode SVD, refined by alternating least squares, from small Gram matrices."""

from collections.abc import Mapping, Sequence
from math import prod
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from skmultilinear._backend import as_array, check_size, like, namespace, to_host
from skmultilinear._typing import Array, Rank
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._data_tensor import DataTensor
from skmultilinear.algebra._numerics import (
    FRACTION,
    check_finite,
    count_components,
    count_for_recognition,
    divide,
    fix_signs,
    spectrum,
)
from skmultilinear.algebra._products import as_real, fold, mode_product, multi_mode_product, unfold

# Modes whose joint Gram matrix is this small share one pass over the data. The largest mode is
# cheaper on its own, as it can wait until the others have shrunk the tensor.
MAX_FIRST_GROUP, MAX_GROUP = 64, 400

Group = tuple[int, ...]


class GramSource(Protocol):
    """A tensor known through its Gram matrices."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""


class Modes(NamedTuple):
    """The mode matrices, each component's share of the variance, and the sweeps made."""

    matrices: list[Array]
    variance_ratios: list[Array]
    n_iter: int


def m_mode_svd(
    tensor: ArrayLike, ranks: Sequence[Rank], *, max_iter: int = 50, tol: float = 1e-4
) -> tuple[Array, list[Array]]:
    """Factor the leading modes of a tensor as ``core x_0 U_0 x_1 U_1 ...``.

    Each U starts as the leading left singular vectors of its mode's unfolding. Alternating
    least squares then lowers the error of the truncated model.

    Parameters
    ----------
    tensor : array-like of shape (I_0, ..., I_M)
        The tensor.
    ranks : sequence of int, float or None
        For each leading mode, a count, a fraction of the variance, or None for all. Counts stop
        at the mode's numerical rank. Later modes, such as the pixels, are left as they are.
    max_iter : int, default=50
        The most sweeps of alternating least squares. 0 gives the truncated M-mode SVD.
    tol : float, default=1e-4
        Stop once the squared error falls by less than this fraction of itself.

    Returns
    -------
    core : ndarray of shape (R_0, R_1, ..., sizes of the later modes)
        The core tensor.
    matrices : list of ndarray of shape (I_m, R_m)
        The mode matrices, with orthonormal columns.

    Examples
    --------
    >>> core, (u, v) = m_mode_svd(np.random.default_rng(0).normal(size=(5, 4, 30)), [3, 2])
    >>> core.shape, u.shape, v.shape
    ((3, 2, 30), (5, 3), (4, 2))
    """
    xp = namespace(tensor := as_array(tensor))
    if not 1 <= len(ranks) <= tensor.ndim or not all(map(is_rank, ranks)):
        raise ValueError(
            f"ranks must hold 1 to {tensor.ndim} entries, each a count, a fraction or None; "
            f"got {ranks!r}."
        )
    long = max(range(len(ranks)), key=lambda mode: tensor.shape[mode])
    if tensor.shape[long] ** 2 > prod(tensor.shape) > 0:
        return _with_long_mode(as_real(tensor), ranks, long, max_iter=max_iter, tol=tol)
    shape, rest = tensor.shape[: len(ranks)], tensor.shape[len(ranks) :]
    X = xp.reshape(tensor, (prod(shape), -1))
    data = DataTensor(X, CellMap(X, np.arange(prod(shape)), tuple(shape)), center=False)
    order = sorted(range(len(shape)), key=lambda mode: -shape[mode])
    matrices = fit_modes(data, ranks, order, max_iter=max_iter, tol=tol).matrices
    core = data.span({mode: U.T for mode, U in enumerate(matrices)}).vectors
    core = xp.reshape(core, (*(U.shape[1] for U in matrices), *rest))
    return core, [like(U, core) for U in matrices]


def _with_long_mode(
    tensor: Array, ranks: Sequence[Rank], mode: int, **options: Any
) -> tuple[Array, list[Array]]:
    """Solve within the span of the mode's vectors, which are fewer than they are long."""
    span, short = namespace(tensor).linalg.qr(check_finite(unfold(tensor, mode)))
    shape = *tensor.shape[:mode], -1, *tensor.shape[mode + 1 :]
    core, matrices = m_mode_svd(fold(short, mode, shape), ranks, **options)
    unsigned = span @ matrices[mode]
    matrices[mode] = fix_signs(unsigned)
    return mode_product(core, matrices[mode].T @ unsigned, mode), matrices


def is_rank(rank: object) -> bool:
    """Whether this is a count, a fraction of the variance, or None."""
    if isinstance(rank, FRACTION):
        return bool(0 < rank <= 1)
    return rank is None or (isinstance(rank, Integral) and rank is not True and int(rank) >= 1)


def check_levels(shape: Sequence[int]) -> None:
    """Refuse a mode whose Gram matrix would be past the size limit."""
    size = max(shape)
    check_size(size**2, f"A factor with {size:,} levels", "Is that column a label, or an id?")


def fit_modes(
    tensor: GramSource,
    ranks: Sequence[Rank],
    order: Sequence[int],
    *,
    max_iter: int,
    tol: float,
    for_recognition: bool = False,
) -> Modes:
    """Find the mode matrices, updating the modes in the given order (largest first)."""
    check_levels(tensor.shape)
    fit = _AlternatingFit(tensor, ranks, order, max_iter, tol, for_recognition)
    n_iter = next((n for n in range(1, max_iter + 1) if fit.sweep()), max_iter)
    modes = range(len(ranks))
    matrices = [fit.matrices[mode].astype(tensor.dtype) for mode in modes]
    return Modes(matrices, [fit.variance_ratios[mode] for mode in modes], n_iter)


class _AlternatingFit:
    """The state of alternating least squares, which only ever sees Gram matrices."""

    def __init__(
        self,
        tensor: GramSource,
        ranks: Sequence[Rank],
        order: Sequence[int],
        max_iter: int,
        tol: float,
        for_recognition: bool,
    ) -> None:
        self.for_recognition = for_recognition
        self.tensor, self.ranks, self.max_iter, self.tol = tensor, list(ranks), max_iter, tol
        self.groups = _group_modes(tensor.shape, order)
        self.matrices: dict[int, Array] = {}
        self.variance_ratios: dict[int, Array] = {}
        self.truncated: set[int] = set()
        self.kept = 0.0
        # The largest mode's Gram matrix costs most. The first sweep replaces its start anyway,
        # so it can wait until the other modes have shrunk the tensor.
        lead, *rest = self.groups
        waits = max_iter and rest and len(lead) == 1 and not isinstance(ranks[lead[0]], FRACTION)
        started = rest if waits else self.groups
        self.whole = dict(zip(started, self._grams(started, {}), strict=True))
        self.total = float(np.trace(self.whole[started[0]]))
        for group, gram in self.whole.items():
            for mode in group:
                self._update(mode, self._reduce(gram, group, mode, set()))
            self._refine(group, gram)

    def sweep(self) -> bool:
        """Update the modes in turn, and tell whether the fit has converged."""
        gains = [0.0] * len(self.groups)
        for index, group in enumerate(self.groups):
            if self.truncated - set(group) or group[0] not in self.matrices:
                gains[index] = self._refine(group, self._projected_gram(group))
        # The first group is still at its best if the later ones have not moved.
        return sum(gains[1:]) <= self.tol * self._error

    @property
    def _error(self) -> float:
        return max(self.total - self.kept, 1e-6 * self.total)

    def _refine(self, group: Group, gram: Array) -> float:
        """Alternate within a group, which takes no pass over the data; return the gain."""
        total = 0.0
        for _ in range(self.max_iter):
            gain = sum(self._update(m, self._reduce(gram, group, m, self.truncated)) for m in group)
            total += gain
            if len(group) == 1 or gain <= self.tol**2 * self._error:
                break
        return total

    def _update(self, mode: int, gram: Array) -> float:
        """Take a mode's leading eigenvectors, and return the variance gained."""
        variances, vectors = spectrum(gram, self.tensor.dtype)
        if self.for_recognition:
            self.ranks[mode] = count_for_recognition(variances, vectors, self.ranks[mode])
        count = self.ranks[mode] = count_components(variances, self.ranks[mode])
        old, new = self.matrices.get(mode, vectors[:, :0]), vectors[:, :count]
        self.matrices[mode] = new
        self.variance_ratios[mode] = divide(variances[:count], variances.sum())
        if count < np.count_nonzero(variances):
            self.truncated.add(mode)
        self.kept = float(variances[:count].sum())
        return self.kept - float(np.sum(old * (gram @ old)))

    def _projected_gram(self, group: Group) -> Array:
        others = {mode: self.matrices[mode].T for mode in sorted(self.truncated - set(group))}
        if len(others) == 1 and group in self.whole:
            [(mode, rows)] = others.items()
            if 2 * len(rows) > rows.shape[1]:  # less is dropped than kept
                dropped = np.linalg.qr(rows.T, mode="complete").Q[:, len(rows) :]
                return self.whole[group] - self._grams([group], {mode: dropped.T})[0]
        return self._grams([group], others)[0]

    def _grams(self, groups: Sequence[Group], matrices: Mapping[int, Array]) -> list[Array]:
        """One pass over the data. Its results are small, so the rest happens on the host."""
        return list(map(to_host, self.tensor.grams(list(map(sorted, groups)), matrices)))

    def _reduce(self, gram: Array, group: Group, mode: int, projected: set[int]) -> Array:
        """One mode's Gram matrix from its group's."""
        axes = sorted(group)
        rows = {axes.index(m): self.matrices[m].T for m in axes if m != mode and m in projected}
        shape = [self.tensor.shape[m] for m in axes]
        return partial_trace(gram.reshape(shape * 2), [axes.index(mode)], rows)


def partial_trace(gram: Array, modes: Sequence[int], matrices: Mapping[int, Array]) -> Array:
    """The Gram matrix of some modes, from that of all modes, of shape ``shape + shape``."""
    n = gram.ndim // 2
    gram = multi_mode_product(gram, {**matrices, **{m + n: U for m, U in matrices.items()}})
    columns = [m + n if m in modes else m for m in range(n)]
    traced = np.einsum(gram, [*range(n), *columns], [*modes, *(m + n for m in modes)])
    return traced.reshape(prod(traced.shape[: len(modes)]), -1)


def _group_modes(shape: Sequence[int], order: Sequence[int]) -> list[Group]:
    groups = [[order[0]]]
    for mode in order[1:]:
        limit = MAX_GROUP if len(groups) > 1 else MAX_FIRST_GROUP
        if shape[mode] * prod(shape[m] for m in groups[-1]) > limit:
            groups.append([])
        groups[-1].append(mode)
    return [tuple(group) for group in groups]
