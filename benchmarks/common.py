"""Timing, and rendered data in the design of Vasilescu's Table 1."""

import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from skmultilinear.datasets import make_faces

TRAINED_ANGLES = [-35, -20, -5, 5, 20, 35]
UNSEEN_ANGLES = [-30, -25, -15, -10, 0, 10, 15, 25, 30]
PAPER_RANKS = {"target": 74, "view": 3, "illumination": 1}


def paper_faces(angles):
    """75 people of 8,560 pixels, with these angles as both the views and the lights."""
    return make_faces(75, views=angles, illuminations=angles, image_shape=(107, 80), random_state=0)


class Scaled(NamedTuple):
    """A call on part of the input, whose time counts `factor` times."""

    function: object
    factor: float


def seconds(function, budget=1.0):
    """The median time of as many calls as fit the budget, and of three unless they are long.

    A first call may pay for memory that the process has never touched.
    """
    if isinstance(function, Scaled):
        return function.factor * seconds(function.function, budget)
    times = []
    while len(times) < 200 and sum(times) < budget * (5 if len(times) < 3 else 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def traced(function):
    """The result of a call, its time, and the most memory that it allocates at once."""
    tracemalloc.start()
    start = time.perf_counter()
    try:
        return function(), time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def report(title, ours, peers):
    """Print our time, then each peer's with its ratio to ours."""
    print(f"\n{title:<58}{ours:8.3f} s")
    for name, theirs in peers.items():
        print(f"  {name:<56}{theirs:8.3f} s {theirs / ours:8.2f} x ours", flush=True)


def has(folder, name):
    """Whether a data set's file is there. The scripts leave out the sets that are not."""
    return Path(folder, f"{name}.npz").exists()


def read_npz(path):
    """The images in a file, and a table of its one-dimensional arrays of labels."""
    with np.load(path) as file:
        labels = pd.DataFrame({name: file[name] for name in file if file[name].ndim == 1})
        return file["images" if "images" in file else "features"], labels
