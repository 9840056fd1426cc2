"""Every release must open the files of the earlier ones, and answer as they did."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import skmultilinear as ml
from skmultilinear.storage._archive import VERSION
from tests.helpers import assert_close
from tests.storage import zoo

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("version*/*.skml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
@pytest.mark.filterwarnings("ignore:.*rejected")
def test_a_released_file_answers_as_it_did_and_carries_on(path, tmp_path):
    model, expected = ml.load(path), json.loads(path.with_suffix(".json").read_text())
    with np.load(path.with_name("probes.npz")) as probes:
        X = probes[expected["input"]]
    found = zoo.answers(model, X)
    assert found.pop("predict", None) == expected["answers"].pop("predict", None)
    for method, values in expected["answers"].items():
        assert_close(found[method], values, 1e-5)
    if hasattr(model, "enroll"):
        first, *others = model.classes_
        ml.save(model.enroll(X[:1], [first]).forget(others[-2:]), tmp_path / path.name)
        assert len(ml.load(tmp_path / path.name).predict_factors(X)) == len(X)


def layout(paths):
    """The names in each class's state."""
    found = set()
    for path in paths:
        with ZipFile(path) as archive:
            for node in json.loads(archive.read("model.json"))["objects"]:
                found.add((node["type"], *sorted(node["state"])))
    return found


def test_a_change_of_the_fitted_state_needs_a_new_format_version(tmp_path):
    for name, _, model in zoo.models():
        ml.save(model, tmp_path / name)
    assert layout(tmp_path.iterdir()) <= layout(HERE.glob(f"version{VERSION}/*.skml"))
