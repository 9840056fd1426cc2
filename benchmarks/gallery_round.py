"""The round of a gallery on UMIST, each step in its own process; then loading beside fitting."""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import read_npz, seconds
from PIL import Image

import skmultilinear as ml


def run(folder, *commands):
    """Run some commands at once, and return the last one's output."""
    start, prefix = time.perf_counter(), [sys.executable, "-m", "skmultilinear"]
    options = {"cwd": folder, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([*prefix, *own.split()], **options) for own in commands]
    outputs = [process.communicate()[0] for process in processes]
    assert not any(process.returncode for process in processes)
    size = Path(folder, "lab.skml").stat().st_size / 1e6
    print(f"{' & '.join(commands):<50}{time.perf_counter() - start:5.1f} s {size:5.2f} MB")
    return outputs[-1]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds umist.npz")
images, labels = read_npz(parser.parse_args().data / "umist.npz")
with tempfile.TemporaryDirectory() as folder:
    for image, (person, frame) in zip(images, labels[["person", "frame"]].values, strict=True):
        part = "odd" if frame % 2 else "first" if person <= 14 else f"more{person % 2}"
        Path(folder, part, f"p{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(Path(folder, part, f"p{person}", f"{frame}.png"))
    run(folder, "fit first --output lab.skml")
    run(folder, "enroll lab.skml more0", "enroll lab.skml more1")
    run(folder, "forget lab.skml p3")
    table = pd.read_csv(io.StringIO(run(folder, "identify lab.skml odd --csv")))
    truth = table["file"].map(lambda file: Path(file).parent.name)
    print(f"{(table['target'] == truth)[truth != 'p3'].mean():.1%} of the others' odd frames")

    rows, path = (labels["frame"] % 2 == 0) & (labels["person"] <= 14), Path(folder, "lab.skml")
    fitting = seconds(lambda: ml.ImageRecognizer().fit(images[rows], labels["person"][rows]), 5)
    model, loading = ml.load(path), seconds(lambda: ml.load(path))
    print(f"fit {fitting:.2f} s, save {seconds(lambda: ml.save(model, path)):.3f} s")
    print(f"load {loading:.3f} s: {fitting / loading:.0f} times as fast as fit")
