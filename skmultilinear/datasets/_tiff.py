"""Decoding TIFF files, many of whose encodings Pillow would misread."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT

from skmultilinear._backend import check_size
from skmultilinear.datasets._raster import Raster, Unsupported, refuse_pages

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
N_COLOURS: dict[int, int] = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.RGB: 3,
}
ORIENTATION = 274  # the tag's number, here as in EXIF


def decode_tiff(file: BinaryIO, convert: Callable[[Image.Image], Raster]) -> Raster:
    """The picture in a file. One with a palette, inks or the like goes to `convert`."""
    with tifffile.TiffFile(file) as tiff:
        page = _only_page(tiff)
        kind = getattr(page.photometric, "name", page.photometric)
        encoding = f"a {kind} TIFF with {page.samplesperpixel} x {page.dtype} a pixel"
        n_colours, bits = N_COLOURS.get(page.photometric), page.bitspersample
        is_narrow = page.sampleformat == SAMPLEFORMAT.UINT and np.max(bits) <= 8
        is_plain = n_colours and np.ndim(bits) == 0 and page.compression != COMPRESSION.OJPEG
        if is_narrow and (bits == 1 or not is_plain):
            try:
                image = Image.open(file)
            except Image.UnidentifiedImageError:
                raise Unsupported(f"{encoding}, compressed as {page.compression!r}") from None
            with image:
                image.seek(page.treeindex[0])
                # Some programs write a palette in 8 bits, which is black in the standard's 16.
                palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
                if palette is not None and palette.max() <= 255:
                    image.putpalette(palette.T.ravel().tolist())
                return convert(image)
        extra = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
        has_alpha = extra != EXTRASAMPLE.UNSPECIFIED
        is_spectral = n_colours == 1 and page.samplesperpixel > 1 + has_alpha
        if n_colours is None or is_spectral or page.dtype is None or page.dtype.kind == "c":
            raise Unsupported(encoding)
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise Unsupported(f"a TIFF with the compression {page.compression!r}")
        check_size(page.size, "Its pixels", "Shrink it.")
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        values = np.concatenate(list(planes), axis=2)[:, :, : n_colours + has_alpha]
        return Raster(
            values,
            bits=bits,
            orientation=page.tags.valueof(ORIENTATION, 1),
            inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
            premultiplied=extra == EXTRASAMPLE.ASSOCALPHA,
        )


def _only_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    """The one page that is no preview or mask."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ValueError("it has no pages")
    pages = [page for page in pages if not page.is_reduced and not page.is_mask]
    if not pages:
        raise Unsupported("a camera's raw file, or only a preview")
    # ImageJ and tifffile can store a stack behind a single page.
    behind = tiff.series[0].size // max(pages[0].size, 1)
    refuse_pages(max(len(pages), pages[0].imagedepth, behind))
    return pages[0]
