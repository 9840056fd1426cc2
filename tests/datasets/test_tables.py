"""Tables of labels, as spreadsheets save them."""

from unicodedata import normalize

import numpy as np
import pytest
from PIL import Image

from skmultilinear.datasets import iter_images, load_image_folder, load_images

FILES = "a/1.png", normalize("NFD", "Zoë/1.png"), "a/two.PNG"
CLEAN = "file,person,view\na/1.png,007,-22.5\nZoë/1.png,Zoë,0\na/two.PNG,NA,\n"
GERMAN = CLEAN.replace(",", ";").replace("22.5", "22,5")
WINDOWS = CLEAN.replace("/", "\\")
VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "a line that names the delimiter": "sep=;\n" + GERMAN,
    "a byte-order mark and Windows line ends": "\ufeff" + GERMAN.replace("\n", "\r\n"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "accents apart": normalize("NFD", CLEAN),
    "empty rows and columns": GERMAN.replace("\n", ";;\n;;;;\n\n"),
    "titles": "Our lab\nDate,2024-01-01\n\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "a column of row numbers": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.split())),
    "two tables in one": CLEAN + CLEAN,
    "a gap that is spelt out": CLEAN.replace("NA,", "NA,#N/A"),
    "other names": CLEAN.replace("file,person", "Datei,Name"),
    "Windows paths": WINDOWS,
    "from the folder above": WINDOWS.replace("\na", "\nphotos\\a").replace("\nZ", "\n.\\Z"),
    "from another computer": WINDOWS.replace("\na", "\nC:\\old\\A").replace(
        "\nZ", "\n\\\\nas\\x\\Z"
    ),
    "a bare name, in another case": CLEAN.replace("a/two.PNG", "two.png"),
}


@pytest.fixture
def load(tmp_path):
    for shade, name in enumerate(FILES):
        (file := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(file)

    def read(content, name="labels.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_image_folder(tmp_path / "photos", labels=tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_gives_the_same_labels_however_it_is_saved(load, name):
    data = load(VARIANTS[name])
    assert data.images[:, 0, 0].tolist() == [0, 1, 2]
    assert data.target.tolist() == ["007", "Zoë", "NA"]
    assert list(data.factors) == ["view"]
    np.testing.assert_array_equal(data.factors.view, [-22.5, 0, np.nan])


def test_a_comma_in_a_name_is_no_delimiter_and_two_columns_need_no_header(load):
    data = load("Doe, Jane;a/1.png\nRoe, Richard;a/two.PNG\n")
    assert data.target.tolist() == ["Doe, Jane", "Roe, Richard"] and len(data.skipped) == 1


def test_a_code_page_must_be_named(load):
    with pytest.raises(ValueError, match="Save it as CSV UTF-8, or give its encoding"):
        load(GERMAN.encode("cp1252"))
    assert load(GERMAN.encode("cp1252"), encoding="cp1252").target[1] == "Zoë"


@pytest.mark.parametrize(
    "content, message",
    [
        (CLEAN + "1.png,x,0\n", "Line 5 .* could be .* Write its folder"),
        (CLEAN + "b/1.png,x,0\n", "Line 5 .* b/1.png, which is not below"),
        (CLEAN + "b/two.PNG,x,0\n", "Line 5 .* not below"),
        (CLEAN.replace("a/1.png", "a/1.pgn"), "Line 2 .* not below"),
        (CLEAN + "\na/1.png,008,0\n", "Line 6 .* other labels than line 2"),
        (CLEAN + ",x,0\n", "Line 5 .* names no file"),
        (CLEAN.replace("007", ""), "Line 2 .* has no person"),
        (CLEAN.replace("007", "Doe, Jane"), "Line 2 .* more cells than the header"),
        (CLEAN.replace("007", '"007'), "Line 2 .* open quote"),
        (CLEAN.replace("person", "who"), r"Choose the target from \['who', 'view'\]"),
        (CLEAN.replace("view", "person"), "several columns named 'person'"),
        (CLEAN.partition("\n")[2], "has no header"),
        ("file,mask,person\na/1.png,a/two.PNG,x\n", "Line 2 .* several files"),
        ("file,person\nx.png,x\n", "No row of"),
        ("file,name,view\na/1.png,,left\n", "Line 2 .* has no name"),
        ("", "No row of"),
    ],
)
def test_an_ambiguous_table_gets_a_message_that_names_the_cause(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_workbook_is_to_be_saved_as_csv(load):
    with pytest.raises(ValueError, match="workbook"):
        load(b"PK", "labels.xlsx")


def test_images_come_one_by_one_past_those_that_fail(load, tmp_path):
    (tmp_path / "photos/a/0.png").write_text("no image")
    (tmp_path / "empty").mkdir()
    found = dict(iter_images([tmp_path / name for name in ("photos/a", "empty", "gone.png")]))
    kinds = {path.name: type(image).__name__ for path, image in found.items()}
    assert kinds == {
        "0.png": "ValueError",
        "1.png": "ndarray",
        "two.PNG": "ndarray",
        "empty": "ValueError",
        "gone.png": "FileNotFoundError",
    }


@pytest.mark.parametrize(
    "sizes, shape", [([(9, 7), (90, 70), (9, 7)], (7, 9)), ([(300, 1200)], (192, 48))]
)
@pytest.mark.filterwarnings("ignore:.*two sizes")
def test_an_automatic_size_is_the_usual_one_unless_that_is_large(tmp_path, sizes, shape):
    for number, size in enumerate(sizes):
        Image.new("L", size).save(tmp_path / f"{number}.png")
    assert load_images(tmp_path, size="auto").shape[1:] == shape
