"""The principal axes of samples, from products that add up over blocks."""

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    add_up,
    as_float,
    as_widest,
    cast,
    cast_like,
    check_size,
    column_slices,
    contiguous,
    map_blocks,
    namespace,
    subtract,
    sum_rows,
    working_dtype,
)
from skmultilinear._linalg._numerics import check_finite, unit
from skmultilinear._linalg._products import mode_gram
from skmultilinear._linalg._span import Span
from skmultilinear._linalg._spectrum import Rank, fix_signs, leading

N_POWER_STEPS, OVERSAMPLING = 2, 1.1


def sample_mean(X: Array) -> Array:
    """The mean row, added up in the highest precision."""

    def total(rows: Array) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            return [namespace(rows).sum(as_widest(rows), axis=0)]

    with np.errstate(invalid="ignore", over="ignore"):
        return check_finite(cast(sum_rows(total, X, Block.CACHE)[0] / X.shape[0], working_dtype(X)))


def principal_axes(X: Array, rank: Rank) -> Span:
    """The samples' mean and leading principal axes, solved on the smaller side of X."""
    (n_samples, n_features), dtype = X.shape, working_dtype(X)
    check_size(min(X.shape) ** 2, f"The PCA of {n_samples:,} samples", "Use fewer features.")
    mean = sample_mean(X)
    if n_samples > n_features:
        return Span(_as_axes(_scatter(X, mean), rank, dtype), mean)

    def centered(columns: slice) -> Array:
        # Taking one sample off first is exact for constant features and large offsets.
        block = subtract(X[:, columns], as_float(X[0, columns]))
        block -= namespace(block).mean(block, axis=0)
        return block

    def gram(columns: slice) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            return [mode_gram(centered(columns), [0])]

    parts = column_slices(X, n_samples, n_samples**2)
    mixtures = _as_axes(check_finite(add_up(map_blocks(gram, parts, on=X))[0]), rank, dtype)
    axes = list(map_blocks(lambda columns: mixtures @ centered(columns), parts, on=X))
    return Span(fix_signs(unit(namespace(X).concat(axes, axis=1)).T).T, mean)


def approximate_axes(X: Array, count: int, gains: Array | float = 1.0) -> Span:
    """Nearly the leading axes of ``X * gains``, by subspace iteration, in linear time.

    The mean is that of X. The start is drawn among the features, so the order of the samples does
    not matter.
    """
    mean = sample_mean(X)
    xp, shape = namespace(mean), (X.shape[1], min(X.shape[1], round(OVERSAMPLING * count)))
    basis = cast_like(np.random.default_rng(0).standard_normal(shape), mean)
    for _ in range(N_POWER_STEPS):
        basis = cast_like(xp.linalg.qr(_scatter(X, mean, gains, right=basis))[0], mean)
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
            return [as_widest(rows.T @ (rows if right is None else rows @ right))]

    return check_finite(sum_rows(scatter, X, Block.SCATTER)[0])


def _as_axes(gram: Array, rank: Rank, dtype: np.dtype) -> Array:
    """The leading eigenvectors as rows, in the samples' precision."""
    return contiguous(cast(leading(gram, rank, dtype).T, dtype))


def leading_of_each(covariances: Array, count: int) -> tuple[Array, Array]:
    """A few leading eigenvalues, ascending, and eigenvectors of each small matrix in a stack.

    They are sought in the range of the eighth power, in a fifth of the time that ``eigh`` takes.
    """
    xp, order = namespace(covariances), covariances.shape[-1]
    start = np.random.default_rng(0).standard_normal((order, min(2 * count, order)))
    fourth, basis = xp.linalg.matrix_power(covariances, 4), cast_like(start, covariances)
    for _ in range(2):  # in two steps, or rounding would lose the lesser axes
        basis = xp.linalg.qr(fourth @ basis)[0]
    values, rotations = xp.linalg.eigh(basis.mT @ covariances @ basis)
    return values[..., -count:], basis @ rotations[..., -count:]
