"""Bad files get an error that says what is wrong, and an accident leaves the old file whole."""

import io
import json
import os
import pickle
import signal
import stat
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import skmultilinear as ml
from skmultilinear.storage import editing

X, Y = np.random.default_rng(0).normal(size=(12, 400)), np.arange(12) % 4
MODEL = ml.TensorFacesClassifier().fit(X, Y, np.arange(12) // 4)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


@pytest.fixture
def path(tmp_path):
    ml.save(MODEL, tmp_path / "lab.skml")
    return tmp_path / "lab.skml"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    ml.save(MODEL, path := tmp_path_factory.mktemp("whole") / "lab.skml")
    return path, path.read_bytes()


def rewrite(path, changes):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, changes.get(name, bytes)(data))


def edited(**fields):
    return {"model.json": lambda data: json.dumps(json.loads(data) | fields)}


def header(shape, dtype="<f8"):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


@given(st.floats(0, 1, exclude_max=True))
def test_a_file_that_ends_anywhere_early_is_truncated(whole, share):
    path, data = whole
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(ValueError, match="skml is truncated"):
        ml.load(path)


@settings(max_examples=200)
@given(st.randoms(), st.integers(1, 255))
def test_a_changed_byte_is_noticed_or_means_nothing(whole, random, change):
    path, data = whole[0], bytearray(whole[1])
    data[random.choice([random.randrange(len(data)), -random.randrange(600)])] ^= change
    path.write_bytes(data)
    try:
        copy = ml.load(path)
    except ValueError as error:
        assert "damaged" in str(error) or "truncated" in str(error)
    else:
        assert_array_equal(copy.decision_function(X), MODEL.decision_function(X))


@pytest.mark.parametrize(
    "changes, message",
    [
        (edited(version=2, written_by="9.0", objects=None), "is newer .* 9.0 .* Upgrade"),
        (edited(format="other"), "not a model file"),
        (edited(objects=[{"type": "Popen", "state": {}}]), "is damaged"),
        (edited(objects=[]), "is damaged"),
        ({"model.json": lambda _: "[" * 10**5}, "is damaged"),
        ({"arrays/0.npy": lambda _: header((2**40,))}, "is oversized"),
        ({"arrays/0.npy": lambda _: header((2**28,))}, "is damaged"),
        ({"arrays/0.npy": lambda _: header((2**22,)) + bytes(2**25)}, "is oversized"),
        ({"arrays/0.npy": lambda _: header((1,), "|O") + pickle.dumps(1).ljust(8)}, "is damaged"),
    ],
)
def test_a_bad_file_is_named_before_much_is_allocated(path, changes, message):
    rewrite(path, changes)
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        ml.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6


def test_a_file_that_another_tool_has_packed_again_opens(path):
    rewrite(path, {"model.json": lambda data: json.dumps(json.loads(data), sort_keys=True)})
    assert_array_equal(ml.load(path).decision_function(X), MODEL.decision_function(X))


def test_other_files_are_told_apart(path):
    for data, message in [(pickle.dumps(MODEL), "is a pickle"), (b"file,person", "not a model")]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            ml.load(path)
    with pytest.raises(FileNotFoundError, match="no model file"):
        ml.load(path.parent)


# Runs `save` once for each of its calls into C, in a fork that is killed at that call.
KILLED = """
import itertools, os, signal, sys
import skmultilinear as ml
from skmultilinear.storage import _file
path = sys.argv[1]
old, model = open(path, "rb").read(), ml.load(path).forget(0)
ml.save(model, path + ".new")
new, replacing = open(path + ".new", "rb").read(), _file.replacing
os.remove(path + ".new")
for moment in itertools.accumulate(itertools.cycle([1, 2, 40])):
    if not (child := os.fork()):
        calls = itertools.count()
        def watch(frame, event, _):
            if event == "c_call" and next(calls) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
        _file.replacing = lambda path: sys.setprofile(watch) or replacing(path)
        ml.save(model, path)
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print({old: "old", new: "new"}[open(path, "rb").read()], status)
    if not status:
        break
"""


@posix
def test_a_process_killed_at_any_moment_leaves_a_whole_file(path):
    result = subprocess.run([sys.executable, "-c", KILLED, path], capture_output=True, text=True)
    lines = result.stdout.splitlines()
    assert not result.returncode, result.stderr
    assert lines.count(f"old {signal.SIGKILL}") > 20 and lines[-1] == "new 0"
    assert len(os.listdir(path.parent)) > 20
    with editing(path):  # which clears away what those left
        assert sorted(os.listdir(path.parent)) == [".lab.skml.lock", "lab.skml"]


@posix
@pytest.mark.parametrize("room", [0, 0.5, 0.999])
def test_a_full_disk_leaves_the_old_file(path, room):
    import resource

    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * len(before)), limits[1]))
    try:
        with pytest.raises(OSError, match="skml is as it was"):
            ml.save(MODEL, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before and os.listdir(path.parent) == ["lab.skml"]


@posix
def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link.skml")).symlink_to(path)
    with editing(link) as model:
        model.forget(0)
    assert link.is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert ml.load(path).classes_.tolist() == [1, 2, 3]


def test_editors_take_turns_and_a_failed_one_saves_nothing(path):
    def enrol(label):
        with editing(path) as model:
            model.enroll(X[:1], [label])
            assert label != 7

    with ThreadPoolExecutor(4) as threads:
        results = [threads.submit(enrol, label) for label in range(4, 10)]
    assert [bool(own.exception()) for own in results].count(True) == 1
    assert ml.load(path).classes_.tolist() == [0, 1, 2, 3, 4, 5, 6, 8, 9]


def test_a_place_that_takes_no_file_is_named(tmp_path):
    for place, message in [(tmp_path, "is a folder"), (tmp_path / "a" / "b", "not a folder")]:
        with pytest.raises(OSError, match=message):
            ml.save(MODEL, place)
