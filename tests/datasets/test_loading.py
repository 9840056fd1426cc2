import re
import tarfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from skmultilinear.datasets import load_image_folder, load_images
from tests.helpers import DATA

PIXELS = np.random.default_rng(0).integers(256, size=(12, 8), dtype=np.uint8)
CLEAN = Image.fromarray(PIXELS)
MANUAL = Path(__file__).parents[2] / "docs" / "images.md"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        CLEAN.save(folder / name, "png")


def rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    CLEAN.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


def reversed_palette(path):
    image = Image.fromarray(255 - PIXELS).convert("P")
    image.putpalette(np.arange(255, -1, -1).repeat(3).tolist())
    image.save(path)


@pytest.mark.parametrize("gray", [True, False])
@pytest.mark.parametrize("size", [None, (6, 5)])
@pytest.mark.parametrize(
    "name, save",
    [
        ("a.png", rotated),
        ("a.png", reversed_palette),
        ("a.png", CLEAN.convert("RGBA").save),
        ("a.png", CLEAN.convert("LA").save),
        ("a.tif", CLEAN.convert("CMYK").save),
        ("a.png", Image.fromarray(PIXELS * np.uint16(257)).save),
        ("a.pgm", Image.fromarray(PIXELS * np.int32(257)).save),
    ],
)
def test_any_way_of_saving_gives_the_clean_result(tmp_path, name, save, size, gray):
    write(tmp_path, "clean.png")
    save(tmp_path / name)
    paths = pd.Series([tmp_path / "clean.png", tmp_path / name], index=[5, 3])
    images = load_images(paths, size=size, gray=gray)
    assert images.dtype == np.uint8
    assert images.shape[1:] == (size or (12, 8)) + (() if gray else (3,))
    assert_array_equal(*images)


def test_fine_steps_are_kept_and_a_pgm_maximum_becomes_255(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 51 " + bytes([10, 51]))
    Image.fromarray(np.uint16([[100, 4095]])).save(tmp_path / "b.png")
    images = load_images([tmp_path / "a.pgm", tmp_path / "b.png"])
    assert_allclose(images[:, 0], [[50, 255], [100 / 257, 4095 / 257]], rtol=1e-6)


def test_labels_come_from_whole_names(tmp_path):
    read = ["Rene\u0301 b_+015.PNG", "Ren\u00e9 b_-90.png", "sub/x_22.5.png"]
    skipped = ["._x_0.png", "x_0.png.bad", "x_0.txt"]
    write(tmp_path, *read, *skipped)
    data = load_image_folder(tmp_path, r"(?P<person>[\w .]+)_(?P<view>.+)\.png")
    assert list(data.target) == ["Ren\u00e9 b", "Ren\u00e9 b", "x"]
    assert list(data.factors.view) == [15, -90, 22.5]
    assert data.paths == [tmp_path / name for name in read]
    assert data.skipped == [tmp_path / name for name in skipped]
    data = load_image_folder(tmp_path, r"sub/x_(?P<n>.+)\.png", converters={"n": str})
    assert list(data.target) == ["22.5"]


def test_each_subfolder_is_a_person(tmp_path):
    write(tmp_path, "7/a.JPG", "7/day/b.png", "12/a.png", "12/notes.txt", "loose.png")
    (tmp_path / "12" / "loop").symlink_to(tmp_path)
    data = load_image_folder(tmp_path)
    assert list(data.target) == [12, 7, 7]
    assert data.factors.shape == (3, 0)


@pytest.mark.parametrize(
    "names",
    [["007", "7"], ["+7", "7"], ["1.1", "1.10"], ["1.50", "2.5"], ["1", "1" + 19 * "0" + "1"]],
)
def test_names_stay_text_if_numbers_would_not_give_them_back(tmp_path, names):
    write(tmp_path, *(f"{name}/a.png" for name in names))
    for pattern in None, r"(?P<person>.+)/a\.png":
        assert list(load_image_folder(tmp_path, pattern).target) == names


def test_a_folders_zeros_are_part_of_its_name_but_a_patterns_are_padding(tmp_path):
    write(tmp_path, "007/a.png", "010/a.png")
    assert list(load_image_folder(tmp_path).target) == ["007", "010"]
    assert list(load_image_folder(tmp_path, r"(?P<person>\d+)/.+").target) == [7, 10]


@pytest.mark.parametrize("pattern", [None, r"(?P<person>\w)/\d\.(jpg|png)"])
def test_unreadable_photographs_do_not_vanish(tmp_path, pattern):
    write(tmp_path, "a/1.jpg")
    (tmp_path / "a/1.HEIC").write_bytes(b"a copy of the JPEG")
    with warnings.catch_warnings(action="error"):
        assert len(load_image_folder(tmp_path, pattern).images) == len(load_images(tmp_path)) == 1
    (tmp_path / "a/1.HEIC").rename(tmp_path / "a/2.HEIC")
    with pytest.warns(UserWarning, match=r"2\.HEIC is a HEIC photograph"):
        load_image_folder(tmp_path, pattern)
    (tmp_path / "b").mkdir()
    (tmp_path / "a/2.HEIC").rename(tmp_path / "b/2.HEIC")
    for load in lambda: load_image_folder(tmp_path, pattern), lambda: load_images(tmp_path):
        with pytest.raises(ValueError, match=r"2\.HEIC is a HEIC photograph"):
            load()


def test_any_extension_or_none_and_a_folder_without_images(tmp_path):
    write(tmp_path, "a/1.tga", "a/2", "b/subject.happy", "c/notes.txt")
    (tmp_path / "a/points.fit").write_text("no image")
    (tmp_path / "c/notes.txt").write_text("no image")
    with pytest.warns(UserWarning, match=r"left out: \['c'\]"):
        assert list(load_image_folder(tmp_path).target) == ["a", "a", "b"]


def test_a_missing_path_is_located(tmp_path):
    write(tmp_path, "a.png")
    with pytest.raises(ValueError, match=r"1 of 2, the first at position 1 \(index 8\)"):
        load_images(pd.Series(["a.png", None], [3, 8]), root=tmp_path)
    with pytest.raises(FileNotFoundError, match=r"2 of 3, the first at position 1.*b\.png.*root="):
        load_images(["a.png", "b.png", "c.png"], root=tmp_path)


def test_errors_name_the_file(tmp_path):
    write(tmp_path, "a/1.png")
    with pytest.raises(ValueError, match=r"Names there include: 1\.png"):
        load_image_folder(tmp_path, r"(?P<person>\d)")
    with pytest.raises(ValueError, match=r"1\.png has no 'view'"):
        load_image_folder(tmp_path, r"(?P<person>\d)(?P<view>x)?\.png")
    with pytest.raises(ValueError, match="limit"):
        load_image_folder(tmp_path, size=(10**5, 10**5))
    CLEAN.resize((16, 24), Image.Resampling.NEAREST).save(tmp_path / "a/2.png")
    with pytest.raises(ValueError, match=r"2\.png has the size \(24, 16\)"):
        load_image_folder(tmp_path)
    with pytest.warns(UserWarning, match="one photograph at two sizes"):
        load_image_folder(tmp_path, size=(3, 2))
    (tmp_path / "a/2.png").write_bytes((tmp_path / "a/1.png").read_bytes()[:80])
    with pytest.raises(ValueError, match=r"2\.png cannot be read"):
        load_image_folder(tmp_path)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    if not (DATA / "folders.tar.gz").exists():
        pytest.skip("needs the data sets in ../shared/data")
    folder = tmp_path_factory.mktemp("real")
    with tarfile.open(DATA / "folders.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "folders"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "title, name, count, factors",
    [
        ("Extended Yale B", "yale_b", 60, ["illumination"]),
        ("Pointing'04", "pointing04", 26, ["series", "tilt", "view"]),
        ("CMU faces", "cmu_faces", 90, ["view", "expression", "eyes"]),
        ("COIL", "coil20", 24, ["view"]),
    ],
)
def test_the_manuals_patterns_on_real_folders(folders, title, name, count, factors):
    pattern = re.search(rf"# {title}\n(.+)", MANUAL.read_text())[1]
    data = load_image_folder(folders / name, pattern, target=re.search(r"<(\w+)>", pattern)[1])
    assert (len(data.images), list(data.factors)) == (count, factors)


def test_the_cmu_folders_copies_are_noticed(folders):
    with pytest.warns(UserWarning, match="two sizes"):
        load_image_folder(folders / "cmu_faces", size=(30, 32))
