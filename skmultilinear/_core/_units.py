"""Noticing probes whose pixels are in another unit than the training images'."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skmultilinear._backend import Array, is_dask, to_host

MIN_PIXELS = 64  # fewer features are no image
N_TRAINING_ROWS, N_PROBE_ROWS, N_COLUMNS = 256, 16, 256  # a glance, which costs next to nothing
WHITES = 1, 255, 65535
OVERSHOOT = 0.25  # of white: resampling leaves floats a little outside their range
MIDWAY = 255**0.5  # a ratio of brightness above this is nearer to 255 than to 1


@dataclass(frozen=True)
class PixelUnit:
    """The value of white in some samples, their mean, and whether they are whole numbers."""

    white: int
    mean: float
    whole: bool

    @classmethod
    def learn(cls, X: Array, *, is_image: bool) -> Self | None:
        """The unit of flattened samples, or None unless they look like pixels."""
        if X.shape[1] < MIN_PIXELS:
            return None
        values = _glance(X[:N_TRAINING_ROWS] if is_dask(X) else X, N_TRAINING_ROWS)
        unit = cls._of(values)
        if unit is None or is_image or unit.whole or unit.white == 1:
            return unit
        # Flat fractions must fill a byte's range, in nearly all columns. A table's do not.
        peaks = values.max(axis=0)
        is_table = np.mean((peaks > 0) & (peaks <= 1)) > 0.05
        return unit if unit.white == 255 and peaks.max() > 255 / 2 and not is_table else None

    def check(self, X: Array) -> Array:
        """Refuse samples in another unit. Dark ones in this unit pass. Returns X."""
        values = _glance(X, N_PROBE_ROWS)
        if (own := self._of(values)) is None or own.white == self.white:
            return X
        if own.white < self.white:
            # A dark image holds whole numbers, in the same dtype as a bright one.
            is_converted = not own.whole if own.white == 1 else str(X.dtype).endswith("uint8")
            is_other = is_converted and MIDWAY * own.mean < self.mean
        else:
            is_bright = values.max() > MIDWAY * self.white and own.mean > MIDWAY * self.mean
            is_pixels = self.white == 1 or str(X.dtype).endswith("uint16")
            is_other = is_pixels and (is_bright or (own.whole and not self.whole))
        if is_other:
            ratio = max(own.white, self.white) // min(own.white, self.white)
            raise ValueError(
                f"X seems to hold pixels from 0 to {own.white}, but fit was given a range like 0 "
                f"to {self.white}, and this model depends on the unit. Scale X as the training "
                f"images were, usually by {ratio}, or put ImageStandardizer before the model."
            )
        return X

    @classmethod
    def _of(cls, values: Array) -> Self | None:
        if not values.size or not (high := values.max()) > 0 or values.min() < -OVERSHOOT * high:
            return None
        white = next((white for white in WHITES if high <= (1 + OVERSHOOT) * white), None)
        whole = bool((values == values.round()).all())
        return None if white is None else cls(white, float(values.mean()), whole)


def _glance(X: Array, n_rows: int) -> Array:
    """Evenly spread values. An odd step does not keep to one column of an image of even width."""
    return to_host(X[:: X.shape[0] // n_rows + 1, :: X.shape[1] // N_COLUMNS | 1]).astype(float)


def white_of(estimator: object) -> int | None:
    """The value of white that an estimator expects, if it minds."""
    return getattr(getattr(estimator, "_unit", None), "white", None)
