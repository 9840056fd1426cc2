"""The principal axes of samples, from products that add up over blocks."""

import numpy as np

from skmultilinear._backend import (
    cast,
    check_size,
    contiguous,
    like,
    namespace,
    subtract,
    sum_rows,
    widen,
    working_dtype,
)
from skmultilinear._typing import Array, Rank
from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._data_tensor import read_tensor
from skmultilinear.algebra._numerics import (
    check_finite,
    fix_signs,
    leading,
    unit,
)
from skmultilinear.algebra._span import Span

N_POWER_STEPS, OVERSAMPLING = 2, 1.1


def sample_mean(X: Array) -> Array:
    """The mean row, added up in the highest precision."""

    def total(rows: Array) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            return [namespace(rows).sum(widen(rows), axis=0)]

    with np.errstate(invalid="ignore", over="ignore"):
        return check_finite(cast(sum_rows(total, X, 1)[0] / X.shape[0], working_dtype(X)))


def principal_axes(X: Array, rank: Rank) -> Span:
    """The samples' mean and leading principal axes, solved on the smaller side of X."""
    (n_samples, n_features), dtype = X.shape, working_dtype(X)
    check_size(min(X.shape) ** 2, f"The PCA of {n_samples:,} samples", "Use fewer features.")
    if n_samples > n_features:
        mean = sample_mean(X)
        return Span(_as_axes(_scatter(X, mean), rank, dtype), mean)
    tensor = read_tensor(X, CellMap(X, np.arange(n_samples), (n_samples,)), center=True)
    span = tensor.span({0: _as_axes(tensor.grams([[0]], {})[0], rank, dtype)})
    return Span(fix_signs(unit(span.vectors).T).T, span.mean)


def approximate_axes(X: Array, count: int, gains: Array | float = 1.0) -> Span:
    """Nearly the leading axes of ``X * gains``, by subspace iteration, in linear time.

    The mean is that of X. The start is drawn among the features, so the order of the samples does
    not matter.
    """
    mean = sample_mean(X)
    xp, shape = namespace(mean), (X.shape[1], min(X.shape[1], round(OVERSAMPLING * count)))
    basis = like(np.random.default_rng(0).standard_normal(shape), mean)
    for _ in range(N_POWER_STEPS):
        basis = like(xp.linalg.qr(_scatter(X, mean, gains, right=basis))[0], mean)
    rotation = _as_axes(_scatter(X, mean, gains, within=basis), count, working_dtype(X))
    return Span(contiguous(fix_signs(basis @ rotation.T).T), mean)


def _scatter(
    X: Array,
    mean: Array,
    gains: Array | float = 1.0,
    *,
    right: Array | None = None,
    within: Array | None = None,
) -> Array:
    """The scatter matrix S of ``X * gains``; or ``S @ right``; or ``within' S within``."""

    def scatter(rows: Array) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            rows = subtract(rows, mean)
            rows *= gains
            rows = rows if within is None else rows @ within
            return [widen(rows.T @ (rows if right is None else rows @ right))]

    return check_finite(sum_rows(scatter, X, at_least=2048)[0])


def _as_axes(gram: Array, rank: Rank, dtype: np.dtype) -> Array:
    """The leading eigenvectors as rows, in the samples' precision."""
    return contiguous(cast(leading(gram, rank, dtype).T, dtype))
