"""From the numbers that a file stores to an upright, opaque picture from 0 to 255."""

from dataclasses import dataclass, replace

import numpy as np

from skmultilinear._backend import Array
from skmultilinear._core import OVERSHOOT, WHITES

BACKGROUND = 128  # grey, on which both black and white shapes show
INTEGER_WHITES = 255, 65535, 2**31 - 1, 2**32 - 1  # usual ones, for those wider than 16 bits
MIN_FILL = 0.01  # floats that stay under this share of a white may well mean another


class Unsupported(Exception):
    """The file is sound, but holds something other than one plain picture. The text says what."""


@dataclass(frozen=True)
class Raster:
    """Values of shape (height, width, channels): grey or RGB, and then any alpha."""

    values: Array
    bits: int
    orientation: int = 1  # as in EXIF
    inverted: bool = False  # zero is white
    premultiplied: bool = False

    @property
    def guessed_white(self) -> int | None:
        """For floats and wide integers, the least usual white that holds the values."""
        is_float, colours = self.values.dtype.kind == "f", self.values[..., : self._n_colours]
        if not (is_float or self.bits > 16) or not colours.any():
            return None
        low, high, slack = float(colours.min()), float(colours.max()), OVERSHOOT * is_float
        for white in WHITES if is_float else INTEGER_WHITES:
            is_filled = not is_float or white == 1 or high >= MIN_FILL * white
            if is_filled and high <= (1 + slack) * white and low >= -slack * high:
                return white
        raise Unsupported(f"{self.values.dtype} values from {low:g} to {high:g}, of no usual range")

    def picture(self) -> Array:
        """Of shape (height, width, 1 or 3): uint8, or float32 if that would lose steps."""
        colours, alpha = np.split(self.values, [self._n_colours], axis=2)
        colours = replace(self, values=colours)._scaled()
        colours = 255 - colours if self.inverted else colours
        if alpha.size:
            alpha = replace(self, values=alpha)._scaled() / 255
            colours = colours * (1 if self.premultiplied else alpha) + BACKGROUND * (1 - alpha)
            colours = np.minimum(colours.round() if self.bits <= 8 else colours, 255)
        if colours.dtype != np.uint8:
            whole = colours.round()
            is_whole = np.abs(colours - whole).max() < 1e-4  # well under a 16-bit step
            colours = whole.astype(np.uint8) if is_whole else colours.astype(np.float32)
        return _upright(colours, self.orientation)

    @property
    def _n_colours(self) -> int:
        return 1 if self.values.shape[2] < 3 else 3

    def _scaled(self) -> Array:
        if self.values.dtype == np.uint8 and self.bits == 8:
            return self.values
        if white := self.guessed_white:
            return np.clip(self.values.astype(float) * (255 / white), 0, 255)
        black = -(2 ** (self.bits - 1)) if self.values.dtype.kind == "i" and self.bits <= 16 else 0
        return (self.values.astype(float) - black) * (255 / (2**self.bits - 1))


def refuse_pages(count: int) -> None:
    """Reading only the first of several pictures would lose the rest."""
    if count > 1:
        raise Unsupported(f"a stack of {count} pages or frames")


def _upright(pixels: Array, orientation: int) -> Array:
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
