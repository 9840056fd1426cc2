"""Small operations on rows, which keep zeros and NaN from spreading."""

from math import inf

import numpy as np

from skmultilinear._backend import Array, cast, floored, namespace, working_dtype


def check_finite(result: Array) -> Array:
    """Check X through a sum or product of it, which saves a pass over X."""
    xp = namespace(result)
    if not xp.all(xp.isfinite(result)):
        raise ValueError(
            f"X contains NaN, infinity or values too large for {working_dtype(result)}. Drop those "
            "samples, or impute the values, for example with sklearn.impute.SimpleImputer."
        )
    return result


def divide(numerator: Array | float, denominator: Array | float) -> Array:
    """Divide, giving zero where the denominator is zero."""
    if isinstance(denominator, int | float):
        return numerator / (denominator or inf)  # type: ignore[return-value]
    return numerator / namespace(denominator).where(denominator == 0, inf, denominator)


def dots(a: Array, b: Array) -> Array:
    """Inner products along the last axis."""
    return namespace(a).vecdot(a, b)


def squared_norms(vectors: Array) -> Array:
    """Squared lengths along the last axis."""
    return dots(vectors, vectors)


def squared_distances(a: Array, b: Array) -> Array:
    """From each row of a to each row of b."""
    distances = a @ (-2 * b).T if a.shape[0] > b.shape[0] else (-2 * a) @ b.T
    distances += squared_norms(a)[:, None]
    distances += squared_norms(b)
    return floored(distances, 0)


def unit(vectors: Array) -> Array:
    """Scale to length one along the last axis; zero vectors stay zero."""
    return divide(vectors, squared_norms(vectors)[..., None] ** 0.5)


def softmax(scores: Array, axis: int) -> Array:
    """Probabilities from their logs, up to a constant."""
    xp = namespace(scores)
    weights = xp.exp(scores - xp.max(scores, axis=axis, keepdims=True))
    weights /= xp.sum(weights, axis=axis, keepdims=True)
    return weights


def parabola_offsets(before: Array, here: Array, after: Array) -> Array:
    """Where a parabola through three values a step apart is lowest, within half a step."""
    return divide(before - after, 2 * floored(before + after - 2 * here, 0)).clip(-0.5, 0.5)


def to_half(x: Array) -> Array:
    """The nearest values that float16 holds, in the dtype of x: the array API has no float16."""
    # Means of such values often lie halfway between two. Passing through float32 makes that exact,
    # so that the order of a sum, which varies with the device, does not decide the direction.
    single = cast(x, np.dtype(np.float32))
    # Veltkamp's splitting keeps 11 of the 24 bits, and rounding keeps to float16's smallest step.
    split = single * (2.0**13 + 1)
    half = namespace(x).round((split - (split - single)) * 2**24) / 2**24
    return cast(half, working_dtype(x))
