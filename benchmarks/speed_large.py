"""Fit from a 1 GB memory map of 300 x 9 x 8 images of 256 x 192 bytes, directly and on Dask."""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from common import traced
from distributed import Client

from skmultilinear import MultilinearPCA, MultilinearProjectionCP, TensorFacesClassifier
from skmultilinear.datasets import make_faces

RANKS = {"target": 50, "view": 3, "illumination": 2}
DESIGN = {"views": range(-60, 61, 15), "illuminations": range(-70, 71, 20)}
ZOOM = 4


def write_faces(path):
    """Rendered small, then enlarged, with noise of their own on the large pixels."""
    faces = make_faces(300, **DESIGN, image_shape=(64, 48), random_state=0)
    X = np.lib.format.open_memmap(path, "w+", np.uint8, (len(faces.target), 256, 192))
    rng = np.random.default_rng(0)
    for row, image in enumerate(faces.images):
        large = (248 * image).astype(np.uint8).repeat(ZOOM, 0).repeat(ZOOM, 1)
        X[row] = large + rng.integers(8, size=large.shape, dtype=np.uint8)
    X.flush()
    return faces.target, faces.factors


def read_block(path, rows):
    return np.array(np.load(path, mmap_mode="r")[rows[0] : rows[-1] + 1])


def measure(call, size):
    result, taken, peak = traced(call)
    return result, {"seconds": taken, "MB in this process": peak / 1e6, "of X": peak / size}


def run(path):
    y, factors = write_faces(path)
    X, rows = np.load(path, mmap_mode="r"), {}
    cp = MultilinearProjectionCP(RANKS)
    for model in (MultilinearPCA(RANKS), TensorFacesClassifier(RANKS), cp):
        name = type(model).__name__
        _, rows[f"{name}.fit"] = measure(lambda m=model: m.fit(X, y, factors), X.size)
    local, rows[f"{name}.predict"] = measure(lambda: cp.predict(X), X.size)

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        numbers = da.arange(len(X), chunks=1200)
        layout = {"new_axis": [1, 2], "chunks": (1200, *X.shape[1:]), "meta": np.array(X[:0])}
        lazy = da.map_blocks(read_block, path, numbers, **layout)
        _, rows["the same, fit on Dask"] = measure(lambda: cp.fit(lazy, y, factors), X.size)
        found, rows["the same, predict on Dask"] = measure(lambda: cp.predict(lazy), X.size)
    print(pd.DataFrame(rows).T.round(2).to_string())
    print(f"Dask and the local fit agree on {np.mean(found == local):.2%} of the labels.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder, "faces.npy"))
