"""Noticing probes whose pixels are in another unit than the training images'."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skmultilinear._backend import is_dask, to_host
from skmultilinear._typing import Array

MIN_PIXELS = 64  # fewer features are no image
N_TRAINING_ROWS, N_PROBE_ROWS, N_COLUMNS = 256, 16, 256  # a glance, which costs next to nothing
MIDWAY = 255**0.5  # a ratio of brightness above this is nearer to 255 than to 1


@dataclass(frozen=True)
class PixelUnit:
    """The value of white in some images, their mean, and whether they are whole numbers."""

    white: int
    mean: float
    whole: bool

    @classmethod
    def of(cls, X: Array) -> Self | None:
        """The unit of flat samples, or None unless they look like pixels in a usual one."""
        if X.shape[1] < MIN_PIXELS:
            return None
        values = _glance(X, N_TRAINING_ROWS)
        high, whole = values.max(), _are_whole(values)
        if not (values.min() >= 0 and 0 < high < 2**16):
            return None
        white = 1 if high <= 1 else 255 if high <= 255 else 2**16 - 1
        is_usual = whole or white == 1 or (white == 255 and high > white / 2)
        return cls(white, float(values.mean()), whole) if is_usual else None

    def check(self, X: Array) -> Array:
        """Refuse samples in another unit. Dark ones in this unit pass. Returns X."""
        values = _glance(X, N_PROBE_ROWS)
        high = values.max()
        if not (values.min() >= 0 and np.isfinite(high)):
            return X
        if self.white > 1 and high <= 1:
            # Whole numbers up to one are a nearly black image.
            if MIDWAY * values.mean() < self.mean and not _are_whole(values):
                raise self._mismatch("0 to 1", f"Multiply X by {self.white}")
        elif self.white == 1 and high > 1:
            is_bright = high > MIDWAY and values.mean() > MIDWAY * self.mean
            if is_bright or (_are_whole(values) and not self.whole):
                white = 255 if high <= 255 else 2**16 - 1
                raise self._mismatch(f"0 to {white}", f"Divide X by {white}")
        return X

    def _mismatch(self, found: str, remedy: str) -> ValueError:
        return ValueError(
            f"X seems to hold pixels from {found}, but fit was given pixels from 0 to "
            f"{self.white}, and this model depends on their unit. {remedy}, or put "
            "ImageStandardizer before the model."
        )


def _glance(X: Any, n_rows: int) -> Array:
    """Evenly spread values. An odd step does not keep to one column of an image of even width."""
    if is_dask(X):
        X = X.blocks[0]  # any more would read it all
    values = X[:: X.shape[0] // n_rows + 1, :: X.shape[1] // N_COLUMNS | 1]
    return to_host(values).astype(float)


def _are_whole(values: Array) -> bool:
    return bool((values == values.round()).all())
