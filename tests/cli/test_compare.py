import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from skmultilinear._cli import main
from skmultilinear._cli._compare import contenders

PATTERN = r"(?P<who>\d+)/(?P<pose>-?\d+)_(?P<light>-?\d+)\.png"


@pytest.fixture
def folder(faces, tmp_path):
    for image, who, (pose, light) in zip(
        faces.images, faces.target, faces.factors.values, strict=True
    ):
        (tmp_path / str(who)).mkdir(exist_ok=True)
        if who < 3:
            Image.fromarray(np.uint8(255 * image)).save(tmp_path / f"{who}/{pose}_{light}.png")
    return str(tmp_path)


def means(output):
    label, *values = output.splitlines()[-1].split()
    assert label == "mean"
    return dict(zip(contenders(), map(float, values), strict=True))


def test_the_main_job_prints_its_table(tmp_path):
    command = [os.environ.get("WHEEL_PYTHON", sys.executable), "-m", "skmultilinear"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    scores = means(result.stdout)
    assert scores["ImageRecognizer"] > scores["PCA + LDA"] > scores["1-NN"]
    assert not result.stderr


def test_a_folder_with_a_pattern_and_a_plot(folder, capsys):
    plot = f"{folder}/table.png"
    main([folder, "--pattern", PATTERN, "--target", "who", "--leave-out", "light", "--plot", plot])
    assert means(capsys.readouterr().out)["ImageRecognizer"] > 90
    with Image.open(plot) as image:
        assert np.ptp(image) > 0


def test_a_folder_of_people(folder, capsys):
    main([folder, "--size", "12", "10"])
    assert "each fold" in capsys.readouterr().out


@pytest.mark.parametrize(
    "options, message",
    [
        (["--pattern", "(?P<person>x)"], "Names there include"),
        (["--pattern", "(?P<person"], "not a valid regular expression"),
        (["--pattern", PATTERN], "Choose the target"),
        (["--pattern", PATTERN, "--target", "who"], "--leave-out from ['pose', 'light']"),
        (["--plot", "table.txt"], "extension"),
        (["--plot", "nowhere/table.png"], "not a folder"),
        (["--size", "0", "9"], "size"),
        (["--colour"], "unrecognized"),
    ],
)
def test_a_mistake_gets_one_line(folder, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        main([folder, *options])
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
