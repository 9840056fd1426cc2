"""The benchmarks' data can be built from the folders as distributed."""

import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import DATA, real

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "build_data.py"


@pytest.mark.parametrize("name", ["pointing04", "yale_b", "cmu_faces", "coil20"])
def test_a_built_file_matches_the_one_that_was_measured(name, tmp_path):
    expected, table = real(name)
    with tarfile.open(DATA / "folders.tar.gz") as archive:
        own = (member for member in archive if member.name.startswith(f"folders/{name}/"))
        archive.extractall(tmp_path, own, filter="data")
    subprocess.run(
        [sys.executable, SCRIPT, name, tmp_path / "folders" / name, tmp_path], check=True
    )
    with np.load(tmp_path / f"{name}.npz") as file:
        images, labels = file["images"], pd.DataFrame({key: file[key] for key in table})
    rows = labels.merge(table.reset_index())["index"]
    assert len(rows) == len(images) > 20 and rows.is_monotonic_increasing
    for built, measured in zip(images, expected[rows], strict=True):
        assert np.corrcoef(built.ravel(), measured.ravel())[0, 1] > 0.99
