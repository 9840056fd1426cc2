"""Planted models, and the optional real data beside the checkout."""

from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
METHODS = "transform", "residual", "predict", "decision_function", "predict_proba", "score_samples"


def assert_close(a, b, tolerance=1e-6):
    assert_allclose(a, b, atol=tolerance * np.abs(b).max(), rtol=0)


def planted(shape=(6, 5, 4), ranks=(4, 3, 2), n_features=80, noise=0.0, seed=0):
    """X, y, factors and the mode matrices of a random multilinear model."""
    rng = np.random.default_rng(seed)
    modes = [rng.normal(size=pair) for pair in zip(shape, ranks, strict=True)]
    letters = ascii_lowercase[: len(shape)]
    formula = f"{letters}z," + ",".join(c.upper() + c for c in letters) + f"->{letters.upper()}z"
    X = np.einsum(formula, rng.normal(size=(*ranks, n_features)), *modes, optimize=True)
    X = X.reshape(-1, n_features)
    names = ["person", "view", "light", "mood"][: len(shape)]
    labels = pd.DataFrame(np.indices(shape).reshape(len(shape), -1).T, columns=names)
    return X + noise * rng.normal(size=X.shape), labels.pop("person"), labels, modes


def real(name, query=None):
    """The samples and the label table of a real data set."""
    path = DATA / f"{name}.npz"
    if not path.exists():
        pytest.skip("needs the data sets in ../shared/data")
    with np.load(path) as file:
        arrays = dict(file)
    samples = arrays.pop("images" if "images" in arrays else "features")
    labels = pd.DataFrame(arrays).query(query) if query else pd.DataFrame(arrays)
    return samples[labels.index], labels.reset_index(drop=True)


def standardize(images):
    images = images - images.mean(axis=(1, 2), keepdims=True)
    return images / np.linalg.norm(images, axis=(1, 2), keepdims=True)


def cosine(a, b):
    return np.sum(a * b, axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def subjects(n_subjects=10, n_classes=8, repeats=12, n_features=20, seed=0):
    """X, y and factors. Each subject moves all classes together, and each class a little."""
    rng = np.random.default_rng(seed)
    subject, y, _ = np.indices((n_subjects, n_classes, repeats)).reshape(3, -1)
    cells = 0.55 * rng.normal(size=(n_classes, n_features))
    cells = cells + 1.2 * rng.normal(size=(n_subjects, 1, n_features))
    cells += 0.4 * rng.normal(size=cells.shape)
    X = cells[subject, y] + 0.45 * rng.normal(size=(len(y), n_features))
    return X, y, pd.DataFrame({"subject": subject})


def parts_of(value, seen=None):
    """A value, and everything that it holds, once each."""
    seen = {} if seen is None else seen
    if id(value) not in seen:
        yield seen.setdefault(id(value), value)
        if type(value).__module__.startswith(("skmultilinear", "sklearn")):
            value = getattr(value, "__dict__", None) or value
        if isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                yield from parts_of(part, seen)


def arrays_in(model):
    return [part for part in parts_of(model) if isinstance(part, np.ndarray)]
