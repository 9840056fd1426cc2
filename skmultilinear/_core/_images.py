"""Flat samples as stacks of images, of shape (n, channels, height, width).

Resampling is a matrix product, which treats a whole stack at once.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from skmultilinear._backend import Array, as_float, cast_like, contiguous, namespace, subtract
from skmultilinear._linalg import check_finite, divide, squared_norms

MIN_SIDE = 8  # anything shorter is no side of a picture


class Layout(NamedTuple):
    """How a flat sample holds an image."""

    height: int
    width: int
    channels: int
    channels_first: bool = False


def check_image_shape(image_shape: Any, sample_shape: Sequence[int]) -> Layout | None:
    """The layout of the samples, or None if they are flat."""
    shape = tuple(sample_shape if image_shape is None else np.ravel(image_shape).tolist())
    if image_shape is None and len(shape) not in (2, 3):
        return None
    whole = all(isinstance(side, int) and side > 0 for side in shape)
    if len(shape) not in (2, 3) or not whole or prod(shape) != prod(sample_shape):
        raise ValueError(
            "image_shape must be (height, width), with or without channels, and have "
            f"{prod(sample_shape)} values in all; got {image_shape!r}."
        )
    first, shorter = shape[0], min(shape[1:])
    if len(shape) == 3 and shorter >= MIN_SIDE and (first < MIN_SIDE or 2 * first <= shorter):
        return Layout(shape[1], shape[2], first, channels_first=True)
    return Layout(shape[0], shape[1], prod(shape[2:]))


def is_picture(sample_shape: Sequence[int], image_shape: Any = None) -> bool:
    """Whether samples have two sides that are long enough for an image."""
    layout = check_image_shape(image_shape, sample_shape)
    return layout is not None and min(layout.height, layout.width) >= MIN_SIDE


def as_stack(X: Array, layout: Layout, side: float = np.inf) -> Array:
    """Flat samples as a standardized stack, of about ``side ** 2`` pixels at most."""
    xp, (height, width, channels, channels_first) = namespace(X), layout
    if channels_first:
        return standardize(xp.reshape(X, (-1, channels, height, width)), side)
    images = xp.reshape(X, (-1, height, width, channels))
    return standardize(xp.permute_dims(images, (0, 3, 1, 2)), side)


def standardize(stack: Array, side: float = np.inf) -> Array:
    """Shrink to `side`, then give each image zero mean and unit length; blanks become zero."""
    xp = namespace(stack)
    with np.errstate(invalid="ignore", over="ignore"):
        # Taking one pixel off first leaves a blank image exactly zero.
        centered = shrink(subtract(contiguous(stack), as_float(stack[:, :1, :1, :1])), side)
        flat = xp.reshape(centered, (stack.shape[0], -1))
        flat -= check_finite(xp.mean(flat, axis=1, keepdims=True))
    flat *= divide(1, squared_norms(flat) ** 0.5)[:, None]
    return xp.reshape(flat, centered.shape)


def separable(stack: Array, rows: Array, columns: Array) -> Array:
    """Multiply every image by one matrix on the left, and by another's transpose on the right."""
    xp = namespace(stack)
    across = xp.reshape(stack, (-1, stack.shape[-1])) @ cast_like(columns, stack).T
    return cast_like(rows, stack) @ xp.reshape(across, (*stack.shape[:-1], -1))


def sampling_matrix(size: int, positions: Array, radius: float = 1) -> Array:
    """Weights that read a line of pixels at any positions, through a triangular window."""
    weights = np.maximum(
        1 - np.abs(np.arange(size) - positions.clip(0, size - 1)[:, None]) / radius, 0
    )
    return weights / weights.sum(axis=1, keepdims=True)


@lru_cache(16)
def shrinking_matrix(size: int, count: int) -> Array:
    """Weights that reduce a line of pixels to `count`."""
    return sampling_matrix(size, (np.arange(count) + 0.5) * size / count - 0.5, size / count)


def shrink(stack: Array, side: float) -> Array:
    """Reduce images to about ``side ** 2`` pixels, keeping their proportions."""
    factor = side / prod(stack.shape[2:]) ** 0.5
    if factor >= 1:
        return stack
    return separable(
        stack, *(shrinking_matrix(n, max(1, round(n * factor))) for n in stack.shape[2:])
    )
