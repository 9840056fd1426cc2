"""From a folder to a model and an answer, on the command line."""

import csv
import io
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.pipeline import make_pipeline

import skmultilinear as ml
from skmultilinear._cli import _identify, _sheet, main
from skmultilinear._cli._text import FORMULA, shown
from skmultilinear.preprocessing import LocalContrast
from tests.helpers import real

NAMES = "007", "7", "=1+1", "Zoë $x$", "-a", "NA"
PATTERN = r"(?P<person>.+)/(?P<view>-?\d+)_(?P<light>-?\d+)\.png"


def write(path, image, size=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(image if image.dtype == np.uint8 else np.uint8(255 * image))
    (picture.resize(size) if size else picture).save(path)


@pytest.fixture(scope="module")
def template(faces, tmp_path_factory):
    """Four people in photos and two in more; at the view 15, all of them in inbox. And a model."""
    root = tmp_path_factory.mktemp("lab")
    for image, who, (view, light) in zip(
        faces.images, faces.target, faces.factors.values, strict=True
    ):
        folder, size = (
            ("inbox", (50, 61)) if view == 15 else ("photos" if who < 4 else "more", None)
        )
        write(root / folder / NAMES[who] / f"{view}_{light}.png", image, size)
    main(["fit", str(root / "photos"), "--pattern", PATTERN, "--output", str(root / "lab.skml")])
    return root


@pytest.fixture
def run(template, tmp_path, monkeypatch, capsys):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def command(*words, status=0):
        capsys.readouterr()
        try:
            main(words)
        except SystemExit as stop:
            assert stop.code == status, capsys.readouterr().err
        else:
            assert not status
        return capsys.readouterr()

    return command


def answers(text):
    table = pd.read_csv(io.StringIO(text), dtype={"target": str}, keep_default_na=False)
    return table.assign(truth=[Path(file).parent.name for file in table.file])


def test_a_gallery_grows_and_shrinks(run):
    assert (
        "Found 2 people in 24 images" in run("enroll", "lab.skml", "more", "--pattern", PATTERN).out
    )
    assert "Forgot 7, Zoë" in run("forget", "lab.skml", "7", normalize("NFD", NAMES[3])).out
    info = run("info", "lab.skml").out
    assert "format 1" in info and "view: 4 levels" in info
    assert [line.split() for line in info.splitlines()[-4:]] == [
        [name, "12"] for name in ("-a", "007", "=1+1", "NA")
    ]
    table = answers(run("identify", "lab.skml", "inbox", "--csv").out)
    assert list(table)[:5] == ["file", "target", "probability", "view", "light"]
    table = table[~table.truth.isin(["7", NAMES[3]])]
    assert table.target.unique().tolist() == ["'-a", "007", "'=1+1", "NA"]
    assert (table.target.str.lstrip("'") == table.truth).all() and table.light.min() == -30


def test_fit_says_whom_it_found_and_takes_a_table(run):
    files = sorted(Path("photos").glob("*/*.png"))
    rows = [f"{file.parent.name};{file.parent.name}\\{file.name}" for file in files[1:]]
    Path("photos/list.csv").write_text("\r\n".join(["Wer;Datei", ";", *rows]), "utf-8-sig")
    out, err = run("fit", "--labels", "photos/list.csv", "-o", "new.skml", "--color")
    assert ["007", "11", "images"] in map(str.split, out.splitlines())
    assert "1 image without a label" in err
    assert ml.load("new.skml").classes_.tolist() == sorted(NAMES[:4])
    assert run("identify", "new.skml", "inbox/7", "--sheet", "s.png").out.count(" 7 ") == 3


def test_one_person_can_be_named(run):
    out = run("enroll", "lab.skml", "more/NA", "more/-a/0_0.png", "--name", "7").out
    assert "13 images  already known" in out and "4 people" in out
    assert "such as '7'" in run("fit", "photos", "-o", "lab.skml", status=2).err
    run("fit", "photos", "-o", "lab.skml", "--force")
    run("fit", "photos", "-o", "lab.skml")


def test_names_that_differ_by_a_slip_are_pointed_out(run):
    assert not run("enroll", "lab.skml", "more/NA", "--name", "ann ").err
    assert "['Ann.', 'ann']" in run("enroll", "lab.skml", "more/-a", "--name", "Ann.").err


def test_strangers_are_rejected(run):
    run("fit", "photos", "-o", "lab.skml", "--false-accept-rate", "0.2")
    table = answers(run("identify", "lab.skml", "photos", "more", "--csv", "--sheet", "s.pdf").out)
    is_known, is_rejected = table.truth.isin(NAMES[:4]), table.target == "unknown"
    assert is_rejected[is_known].mean() < 0.1 and is_rejected[~is_known].mean() > 0.6
    assert set(table.probability[is_rejected]) == {""}
    assert "rejected" in run("info", "lab.skml").out
    assert "rejects strangers" in run("fit", "photos", "-o", "lab.skml", status=2).err
    run("identify", "lab.skml", "more/NA/0_0.png", "--sheet", "s.pdf")  # which replaces the sheet
    assert (
        "answer for strangers"
        in run("enroll", "lab.skml", "more", "--name", "unknown", status=2).err
    )


def test_an_unreadable_file_sets_the_status_and_loses_nothing_else(run):
    Path("inbox/007/0.png").write_bytes(Path("inbox/7/15_0.png").read_bytes()[:200])
    Path("inbox/notes.txt").write_text("no image")
    out, err = run("identify", "lab.skml", "gone.png", "inbox", status=1)
    assert len(out.splitlines()) == 1 + 18
    first, second = err.splitlines()
    assert "gone.png" in first and "0.png cannot be read" in second


def test_memory_does_not_grow_with_the_probes(run, monkeypatch):
    monkeypatch.setattr(_identify, "MAX_BATCH", 6)
    peaks = []
    for count in 3, 15:
        tracemalloc.start()
        assert (
            len(run("identify", "lab.skml", *["inbox"] * count).out.splitlines()) == 1 + 18 * count
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_the_sheet_shows_the_least_sure_beside_their_matches(run, monkeypatch):
    from matplotlib.figure import Figure

    figures = []
    monkeypatch.setattr(_sheet, "MAX_PAIRS", 15)
    monkeypatch.setattr(Figure, "savefig", lambda figure, _: figures.append(figure))
    assert "15 least sure of 18" in run("identify", "lab.skml", "inbox", "--sheet", "s.png").err
    [ax] = figures[0].axes
    assert sum(text.get_text().startswith(("NA/", "-a/")) for text in ax.texts) == 6
    assert not any(text.get_parse_math() for text in ax.texts)
    for probe, match in zip(ax.images[-6::2], ax.images[-5::2], strict=True):
        assert np.corrcoef(probe.get_array().ravel(), match.get_array().ravel())[0, 1] > 0.8


@pytest.mark.parametrize(
    "model",
    [ml.TensorFacesClassifier(), make_pipeline(LocalContrast(), ml.MultilinearClassifier())],
)
def test_a_model_from_python_keeps_its_unit_and_its_labels(run, faces, model):
    ml.save(model.fit(faces.images[:60], faces.target[:60]), "own.skml")
    assert (
        "like 0, and 'x' is not" in run("enroll", "own.skml", "more", "--name", "x", status=2).err
    )
    run("enroll", "own.skml", "more/NA", "--name", "5")
    run("forget", "own.skml", "0")
    assert ml.load("own.skml").classes_.tolist() == [1, 2, 3, 5]
    table = answers(
        run("identify", "own.skml", "photos/7/0_0.png", "--csv", "--sheet", "s.png").out
    )
    assert table.target.tolist() == ["1"]


@pytest.mark.parametrize(
    "words, message",
    [
        ("identfy lab.skml inbox", "Did you mean identify?"),
        ("fit photos", "--output"),
        ("fit -o new.skml", "Give a folder"),
        ("fit photos -o nowhere/new.skml", "a folder that exists"),
        ("fit photos -o new.skml --false-accept-rate 5", "between 0 and 1"),
        ("fit photos -o new.skml --labels gone.csv", "gone.csv: No such file"),
        ("fit more -o lab.skml", "lacks, of 4 people"),
        ("fit photos -o inbox/7/15_0.png", "holds something else"),
        ("identify inbox lab.skml", "no model file"),
        ("identify inbox/7/15_0.png inbox", "not a model file"),
        ("identify lab.skml inbox --sheet s.txt", "extension"),
        ("enroll lab.skml more/NA/0_0.png", "--name"),
        ("enroll lab.skml more/NA", "--name"),
        ("enroll lab.skml more gone.png --name x", "gone.png"),
        ("forget lab.skml 7 0007", "Did you mean '007'?"),
        ("identify lab.skml --sheet inbox/7/15_0.png inbox/NA", "may be no contact sheet"),
        ("enroll lab.skml more --pattern (?P<view>.+)_.+", "name no people"),
        ("forget gone.skml 7", "no model file"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, words, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    [line] = run(*words.split(), status=2).err.splitlines()
    assert message in line
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@given(st.text('=+-@ \t\r\n;,"a\x1b'))
def test_text_stays_text(name):
    csv.writer(line := io.StringIO()).writerow(["x", FORMULA.sub("'", name)])
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(line.getvalue(), newline=""), delimiter=delimiter):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    assert shown(name).isprintable()


def test_the_whole_round_on_umist(tmp_path):
    images, labels = real("umist")
    for image, (person, frame) in zip(images, labels[["person", "frame"]].values, strict=True):
        folder = "odd" if frame % 2 else "first" if person <= 14 else f"more{person % 2}"
        write(tmp_path / folder / f"p{person}" / f"{frame}.png", image)

    def start(*words):
        command = [sys.executable, "-m", "skmultilinear", *words]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    def finish(process):
        out = process.communicate()[0]
        assert not process.returncode
        return out

    assert "14 people" in finish(start("fit", "first", "--output", "lab.skml"))
    for process in [start("enroll", "lab.skml", f"more{i}") for i in range(2)]:
        finish(process)
    assert "19 people" in finish(start("forget", "lab.skml", "p3"))
    table = answers(finish(start("identify", "lab.skml", "odd", "--csv")))
    assert "p3" not in set(table.target)
    assert (table.target == table.truth)[table.truth != "p3"].mean() >= 0.95
    assert (tmp_path / "lab.skml").stat().st_size <= 5e6
