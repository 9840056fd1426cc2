"""Timing, and rendered data in the design of Vasilescu's Table 1."""

import time
import tracemalloc

import numpy as np
import pandas as pd

from skmultilinear.datasets import make_faces

TRAINED_ANGLES = [-35, -20, -5, 5, 20, 35]
UNSEEN_ANGLES = [-30, -25, -15, -10, 0, 10, 15, 25, 30]
PAPER_RANKS = {"target": 74, "view": 3, "illumination": 1}


def paper_faces(angles):
    """75 people of 8,560 pixels, with these angles as both the views and the lights."""
    return make_faces(75, views=angles, illuminations=angles, image_shape=(107, 80), random_state=0)


def seconds(function, repeats=5):
    """The median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_bytes(function):
    """The most memory that a call allocates at once."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report(title, ours, peers):
    """Print our time, then each peer's with its ratio to ours."""
    print(f"\n{title:<58}{ours:8.3f} s")
    for name, theirs in peers.items():
        print(f"  {name:<56}{theirs:8.3f} s {theirs / ours:8.2f} x ours", flush=True)


def read_npz(path):
    """The images in a file, and a table of its one-dimensional arrays of labels."""
    with np.load(path) as file:
        labels = pd.DataFrame({name: file[name] for name in file if file[name].ndim == 1})
        return file["images" if "images" in file else "features"], labels
