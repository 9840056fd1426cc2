"""A gallery that grows to 20,000 people, each enrolled from one to three images.

It is timed through the library and, at its largest, through the command.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from copy import copy
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import TRAINED_ANGLES, seconds
from joblib import Memory
from PIL import Image

import skmultilinear as ml
from skmultilinear.datasets import make_faces
from skmultilinear.recognition import _crowd

N_TRAINED, N_PROBES, N_SINGLE = 60, 1000, 100


def rendered(n_people, views, lights, seed):
    """Eight-bit images, of shape (n_people, n_conditions, 48, 40)."""
    images = make_faces(n_people, views=views, illuminations=lights, random_state=seed).images
    return np.round(255 * images).astype(np.uint8).reshape(n_people, -1, *images.shape[1:])


def names(people):
    return np.char.add("p", np.asarray(people).astype(str))


def enrol(model, images, people):
    """From one, two or three random conditions each, which the model is not told."""
    turns = np.random.default_rng(0).random(images.shape[:2]).argsort(axis=1)
    who, condition = np.nonzero(turns[people] <= people[:, None] % 3)
    return model.enroll(images[people[who], condition], names(people[who]))


def sizes(model, path):
    """The bytes of the file, and those that the loaded model holds."""
    ml.save(model, path)
    tracemalloc.start()
    loaded = ml.load(path)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(loaded.classes_) == len(model.classes_)
    return {"file, MB": path.stat().st_size / 1e6, "memory, MB": held / 1e6}


def measure(model, X, y):
    def singly():
        return [model.predict(probe[None]) for probe in X[:N_SINGLE]]

    return {
        "accuracy, %": 100 * model.score(X, y),
        "a probe in a batch, ms": 1e3 * seconds(lambda: model.predict(X), 4) / len(X),
        "its probabilities, ms": 1e3 * seconds(lambda: model.predict_proba(X), 4) / len(X),
        "a single probe, ms": 1e3 * seconds(singly, 2) / N_SINGLE,
        "enrolling one, ms": 1e3 * seconds(lambda: copy(model).enroll(X[:2], ["new"] * 2)),
    }


def everyone(n_entries, _, probes):
    return [n_entries] * len(probes)


def run_commands(folder, X):
    for number, image in enumerate(X):
        Image.fromarray(image).save(Path(folder, f"{number}.png"))
    for own in ["identify m 0.png", "identify m .", "enroll m 0.png --name new", "forget m new"]:
        start, command = time.perf_counter(), [sys.executable, "-m", "skmultilinear", *own.split()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print(f"{own:<30}{time.perf_counter() - start:6.1f} s", flush=True)


def plot(table, path):
    axes = (
        table.filter(like=", ms")
        .rename(columns=lambda name: name[:-4])
        .plot(loglog=True, marker="o", figsize=(7, 4), xlabel="people in the gallery", ylabel="ms")
    )
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    plt.savefig(path, bbox_inches="tight", dpi=100)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sizes", nargs="+", type=int, default=[100, 200, 500, 2000, 6000, 20000])
parser.add_argument("--exact", type=int, default=2000, help="the size to try in full templates too")
parser.add_argument("--cache", help="a folder in which to keep the rendered images")
parser.add_argument("--plot", help="a file for the plot")
arguments = parser.parse_args()
render = Memory(arguments.cache, verbose=0).cache(rendered)
grid = make_faces(N_TRAINED, views=TRAINED_ANGLES, illuminations=TRAINED_ANGLES, random_state=1)
trained = ml.ImageRecognizer().fit(
    np.uint8(255 * grid.images), names(-1 - grid.target), grid.factors
)
images = render(max(arguments.sizes), [-25, 0, 25], [-25, 0, 25], 2)
probes = render(N_PROBES, [-30, -10, 15, 30], [-30, 10], 2)  # conditions that nobody is enrolled in

model, rows = copy(trained), {}
with tempfile.TemporaryDirectory() as folder:
    for size in arguments.sizes:
        people, start = np.arange(len(model.classes_), size) - N_TRAINED, time.perf_counter()
        enrol(model, images, people)
        row = {"enrolling these, s": time.perf_counter() - start}
        who = np.arange(N_PROBES) % min(size - N_TRAINED, N_PROBES)
        X, y = probes[who, np.random.default_rng(0).integers(8, size=N_PROBES)], names(who)
        row |= measure(model, X, y) | sizes(model, Path(folder, "m"))
        if size in (arguments.exact, arguments.sizes[-1]):
            with patch.object(_crowd, "shortlist_lengths", everyone):
                row["with no shortlist, %"] = 100 * model.score(X, y)
        if size == arguments.exact:
            with patch.object(_crowd, "MAX_EXACT", np.inf):
                exact = enrol(copy(trained), images, np.arange(size - N_TRAINED))
            row["with full templates, %"] = 100 * exact.score(X, y)
            del exact
        rows[size] = row
        print(size, {name: round(value, 2) for name, value in row.items()}, flush=True)
    run_commands(folder, X)
if arguments.plot:
    plot(pd.DataFrame.from_dict(rows, orient="index"), arguments.plot)
