"""Reading one image file."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from imagecodecs import png_decode
from PIL import Image, ImageOps

from skmultilinear._backend import Array
from skmultilinear.datasets._files import is_unreadable_photograph
from skmultilinear.datasets._raster import Raster, Unsupported, refuse_pages
from skmultilinear.datasets._tiff import ORIENTATION, SIGNATURES, decode_tiff

LUMA = np.array([0.299, 0.587, 0.114])  # the weights of Pillow's own conversion to grey
ONE_PICTURE = "MPO", "PSD"  # their further frames are a camera's previews, and layers
DECODING_ERRORS = OSError, ValueError, SyntaxError, RuntimeError, LookupError, struct.error


class Picture(NamedTuple):
    """A file's pixels, its size before resizing, and its white if that had to be guessed."""

    pixels: Array
    stored_shape: tuple[int, ...]
    guessed_white: int | None


def read_picture(path: Path, size: Sequence[int] | None, gray: bool) -> Picture:
    """The picture in a file, as grey or RGB from 0 to 255."""
    with path.open("rb") as file:
        try:
            raster = _decode(file)
            pixels, white = raster.picture(), raster.guessed_white
        except Unsupported as error:
            raise ValueError(
                f"{path} holds {error}. Save each picture on its own, as 8-bit or 16-bit grey or "
                "RGB."
            ) from None
        except (*DECODING_ERRORS, Image.DecompressionBombError) as error:
            if is_unreadable_photograph(path):
                raise unreadable(path) from error
            cause = "no known format" if isinstance(error, Image.UnidentifiedImageError) else error
            raise ValueError(
                f"{path} cannot be read as an image ({cause}). Repair it, or leave it out."
            ) from error
    channels = [_grey(pixels)] if gray else list(np.moveaxis(pixels, 2, 0))
    if size is not None:
        resampling = (size[1], size[0]), Image.Resampling.BILINEAR
        channels = [np.asarray(Image.fromarray(own).resize(*resampling)) for own in channels]
    result = channels[0] if gray else np.dstack(channels * (3 // len(channels)))
    return Picture(result, pixels.shape[:2], white)


def unreadable(path: Path) -> ValueError:
    """The error for a photograph in a format that Pillow has no plugin for."""
    return ValueError(
        f"{path} is a {path.suffix[1:].upper()} photograph, for which Pillow has no plugin. "
        "Convert such files to JPEG or PNG, or register a plugin: for HEIC, call "
        "pillow_heif.register_heif_opener()."
    )


def _decode(file: BinaryIO) -> Raster:
    is_tiff = file.read(4) in SIGNATURES
    file.seek(0)
    if is_tiff:
        return decode_tiff(file, _convert)
    with Image.open(file) as image:
        if image.format not in ONE_PICTURE:
            refuse_pages(getattr(image, "n_frames", 1))
        if image.format == "PNG" and ";16" in str(image.tile):  # Pillow keeps 8 bits of a colour
            orientation = image.getexif().get(ORIENTATION, 1)
            file.seek(0)
            return Raster(np.atleast_3d(png_decode(file.read())), 16, orientation)
        return _convert(image)


def _convert(image: Image.Image) -> Raster:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        values = np.atleast_3d(np.asarray(image))
        if image.format == "PPM" and image.mode == "I":  # Pillow has scaled it to 16 bits
            values = values.astype(np.uint16)
        return Raster(values, 8 * values.itemsize)
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
    return Raster(
        np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode))), 8
    )


def _grey(pixels: Array) -> Array:
    if pixels.shape[2] == 1:
        return pixels[:, :, 0]
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).convert("L"))
    return (pixels @ LUMA).astype(np.float32)
