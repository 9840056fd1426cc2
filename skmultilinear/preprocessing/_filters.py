"""Filters on stacks of images, of shape (n, channels, height, width).

A blur is a matrix product, which treats a whole stack at once.
"""

from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skmultilinear._backend import Array, check_size
from skmultilinear._core import separable, shrink
from skmultilinear._linalg import divide


def blur(stack: Array, sigma: float) -> Array:
    """A Gaussian blur of `sigma` pixels."""
    side = max(stack.shape[2:])
    check_size(side**2, f"Blurring lines of {side:,} pixels", "Set image_shape, or resize.")
    return separable(stack, *(_blurring_matrix(n, sigma) for n in stack.shape[2:]))


def local_contrast(stack: Array, scale: float, floor: float) -> Array:
    """The detail in each image, over its local strength."""
    sigma = max(scale * max(stack.shape[2:]), 0.5)
    return _over_local_strength(stack - blur(stack, sigma), sigma, floor)


def gradient_histograms(stack: Array, n_cells: float, n_bins: int) -> Array:
    """Signed gradient directions, pooled in about ``n_cells ** 2`` cells; one channel a bin."""
    grey = stack.mean(axis=1, keepdims=True)
    down, right = (
        np.gradient(grey, axis=axis) if grey.shape[axis] > 1 else np.zeros_like(grey)
        for axis in (2, 3)
    )
    magnitude, turn = np.sqrt(down**2 + right**2), np.arctan2(down, right) * (n_bins / (2 * np.pi))
    lower = np.floor(turn)
    upper_vote, area = (turn - lower) * magnitude, grey[0].size
    votes = np.zeros((len(grey), n_bins, *grey.shape[2:]), grey.dtype)
    # Where each pixel's bin 0 lies in the flat votes, and how far on each bin does.
    pixels = (np.arange(len(grey))[:, None] * (n_bins * area) + np.arange(area)).reshape(grey.shape)
    bins, lower = np.arange(n_bins) * area, lower.astype(np.intp)
    votes.ravel()[pixels + bins[lower]] = magnitude - upper_vote
    votes.ravel()[pixels + np.roll(bins, -1)[lower]] = upper_vote
    return np.sqrt(_over_local_strength(shrink(votes, n_cells), 1, 0.1))


@lru_cache(8)
def _blurring_matrix(size: int, sigma: float) -> Array:
    return gaussian_filter1d(np.eye(size), sigma, axis=0)


def _over_local_strength(stack: Array, sigma: float, floor: float) -> Array:
    strength = np.sqrt(blur(np.sum(stack**2, axis=1, keepdims=True), sigma))
    return divide(stack, strength + floor * strength.mean(axis=(2, 3), keepdims=True))
