"""Each sound file gives the right picture, or an error that names its encoding."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from imagecodecs import png_encode
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from skmultilinear.datasets import load_images

GREY = np.random.default_rng(0).integers(256, size=(12, 9), dtype=np.uint8)
RGB = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
WIDE_GREY, WIDE_RGB = np.uint16(257) * GREY, np.uint16(257) * RGB


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def pillow(values, mode, kind="tiff", **options):
    return lambda path: Image.fromarray(values).convert(mode).save(path, kind, **options)


def with_preview(path):
    with tifffile.TiffWriter(path) as file:
        file.write(GREY[::2, ::2], subfiletype=1)
        file.write(GREY)


SOUND = {
    "LZW": (pillow(RGB, "RGB", compression="tiff_lzw"), RGB),
    "palette": (pillow(GREY, "P"), GREY),
    "a palette of bytes": (
        tiff(255 - GREY, photometric="palette", colormap=np.uint16([range(255, -1, -1)] * 3)),
        GREY,
    ),
    "CMYK": (pillow(RGB, "CMYK"), RGB),
    "fax": (pillow(GREY > 127, "1", compression="group4"), 255 * np.uint8(GREY > 127)),
    "Pillow's floats": (pillow(GREY, "F"), GREY),
    "Pillow's integers": (pillow(GREY, "I"), GREY),
    "white is zero": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "16 bits, white is zero": (tiff(65535 - WIDE_GREY, photometric="miniswhite"), GREY),
    "big-endian": (tiff(WIDE_GREY, byteorder=">"), GREY),
    "BigTIFF, tiled": (tiff(WIDE_GREY, bigtiff=True, tile=(16, 16), compression="lzw"), GREY),
    "16-bit colour": (tiff(WIDE_RGB), RGB),
    "planar": (tiff(np.moveaxis(WIDE_RGB, 2, 0), photometric="rgb", planarconfig="separate"), RGB),
    "signed bytes": (tiff((GREY - np.int16(128)).astype(np.int8)), GREY),
    "signed 16 bits": (tiff((WIDE_GREY - np.int32(2**15)).astype(np.int16)), GREY),
    "32 bits": (tiff(GREY * np.uint32(0x01010101)), GREY),
    "floats to 1": (tiff(GREY / 255), GREY),
    "colour floats": (tiff(np.float32(RGB / 255), photometric="rgb"), RGB),
    "floats to 65535": (tiff(np.float32(WIDE_GREY)), GREY),
    "4 bits": (tiff(RGB // 17, bitspersample=4), RGB // 17 * 17),
    "floats with their own alpha": (tiff(np.dstack([RGB, 1.0 + 0 * GREY]), photometric="rgb"), RGB),
    "a preview first": (with_preview, GREY),
    "16-bit colour PNG": (lambda path: path.write_bytes(png_encode(WIDE_RGB)), RGB),
    "Targa": (pillow(RGB, "RGB", "tga"), RGB),
    "one-frame GIF": (pillow(GREY, "P", "gif"), GREY),
}


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize("options", [{}, {"gray": False, "size": (6, 5)}], ids=str)
def test_any_encoding_gives_the_clean_result(tmp_path, name, options):
    save, expected = SOUND[name]
    save(tmp_path / "misnamed.img")
    Image.fromarray(expected).save(tmp_path / "clean.png")
    images = load_images(["misnamed.img", "clean.png"], root=tmp_path, **options)
    assert images.dtype == np.uint8
    assert_array_equal(*images)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["8-bit", "16-bit", "palette", "16-bit PNG"])
def test_every_orientation(tmp_path, orientation, kind):
    tagged = Image.fromarray(GREY)
    tagged.getexif()[274] = orientation
    expected, path = np.asarray(ImageOps.exif_transpose(tagged)), tmp_path / "a.tif"
    if kind == "16-bit PNG":
        Image.fromarray(WIDE_GREY).save(path, "png", exif=tagged.getexif())
    else:
        image = Image.fromarray(WIDE_GREY if kind == "16-bit" else GREY)
        (image.convert("P") if kind == "palette" else image).save(path, tiffinfo={274: orientation})
    assert_array_equal(load_images([path])[0], expected)


def test_a_palette_of_bytes_is_turned_once(tmp_path):
    palette, tags = np.uint16([range(256)] * 3), [(274, "H", 1, 6)]
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=palette, extratags=tags)
    assert_array_equal(load_images(tmp_path)[0], np.rot90(GREY, -1))


@pytest.mark.parametrize("save", [tifffile.imwrite, lambda p, a: p.write_bytes(png_encode(a))])
def test_ten_bits_in_sixteen_keep_their_steps(tmp_path, save):
    save(tmp_path / "a.png", np.uint16(4) * RGB)
    assert_allclose(load_images(tmp_path, gray=False)[0], 4.0 * RGB / 257, rtol=1e-6)


@given(st.sampled_from(["u1", "i1", "u2", "i2", "u4"]), st.integers(0, 99))
def test_the_range_is_from_0_to_255(tmp_path_factory, dtype, seed):
    limits, path = np.iinfo(dtype), tmp_path_factory.mktemp("range") / "a.tif"
    values = np.random.default_rng(seed).integers(limits.min, limits.max, (5, 6), dtype)
    values[0, :2] = limits.min, limits.max
    tifffile.imwrite(path, values)
    expected = np.interp(values, (limits.min, limits.max), (0, 255))
    assert_allclose(load_images([path])[0], expected, atol=1e-4)


def animation(kind):
    frames = [Image.fromarray(GREY), Image.fromarray(255 - GREY)]
    return lambda path: frames[0].save(path, kind, save_all=True, append_images=frames[1:])


@pytest.mark.parametrize(
    ("save", "message"),
    [
        *((animation(kind), "stack of 2") for kind in ("tiff", "gif", "png", "webp")),
        (tiff(np.stack([GREY] * 5), imagej=True, truncate=True), "stack of 5"),
        (tiff(np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig"), "5 x uint8"),
        (tiff(np.dstack([WIDE_GREY] * 4), photometric="separated"), "SEPARATED TIFF"),
        (tiff(GREY * 1j), "complex"),
        (tiff(GREY - 128.0), "float64 values from -12"),
        (tiff(GREY * 1.5), "no usual range"),
        (tiff(GREY * np.nan), "nan"),
    ],
)
def test_what_is_not_one_picture_is_named(tmp_path, save, message):
    save(tmp_path / "a.tif")
    with pytest.raises(ValueError, match=rf"a\.tif holds .*{message}"):
        load_images(tmp_path)


def test_floats_in_two_ranges_are_ambiguous(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY / 255)
    tifffile.imwrite(tmp_path / "b.tif", GREY / 1)
    with pytest.raises(ValueError, match="run to 1 and the other to 255"):
        load_images(tmp_path)


def test_a_cameras_preview_frame_is_no_stack(tmp_path):
    image = Image.fromarray(RGB)
    image.save(tmp_path / "a.jpg", "mpo", save_all=True, append_images=[image.reduce(2)])
    image.save(tmp_path / "b.jpg")
    assert_array_equal(*load_images(tmp_path))


def keyed(path):
    Image.fromarray(np.uint8([[0, 255, 9]])).save(path, "png", transparency=9)


@pytest.mark.parametrize(
    "save",
    [
        keyed,
        pillow(np.uint8([[[0, 255], [255, 255], [70, 0]]]), "LA", "png"),
        pillow(np.uint8([[[0, 255], [255, 255], [70, 0]]]), "RGBA", "webp", lossless=True),
        pillow(np.uint8([[[0, 255], [255, 255], [70, 0]]]), "RGBA"),
        tiff(
            np.uint16([[[0, 1], [1, 1], [0, 0]]]) * 65535,
            photometric="minisblack",
            planarconfig="contig",
            extrasamples=["assocalpha"],
        ),
    ],
)
def test_black_and_white_shapes_both_show_on_a_transparent_background(tmp_path, save):
    save(tmp_path / "a.png")
    assert load_images(tmp_path).tolist() == [[[0, 255, 128]]]
