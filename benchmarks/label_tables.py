"""Measure label tables that form no grid, and the factors of people who were never trained."""

import argparse

import numpy as np
import pandas as pd
from common import has, read_npz
from joblib import Parallel, delayed
from peers import hogs
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from splits import SUITES, available

import skmultilinear as ml

SPLITS = [
    *("Pointing, between", "Pointing, outward", "Pointing, windows", "heads, outward"),
    *("heads, singles", "PIE, singles", "vowels", "gestures"),
]


def tables(y, factors):
    """The clean table, and the same as people may have it."""
    rng = np.random.default_rng(0)
    angles = [name for name in ("view", "tilt") if name in factors]
    measured = factors.assign(**{a: factors[a] + rng.normal(0, 2, len(y)) for a in angles})
    # Each person's, or each subject's, own sittings: the two series, or else two at random.
    series = factors.get("series", pd.Series(rng.integers(2, size=len(y)))).astype(str)
    owners = factors.iloc[:, 0] if y.name != "person" else y
    nested = factors.drop(columns="series", errors="ignore")
    found = {
        "clean": factors,
        "measured": measured,
        "measured, whole degrees": measured.round().astype(dict.fromkeys(angles, int)),
        "nested": nested.assign(sitting=owners.astype(str) + "/" + series),
        "a tenth missing": factors.mask(rng.random(factors.shape) < 0.1),
    }
    return {name: table for name, table in found.items() if angles or "measured" not in name}


def measure(split, folder, make):
    X, y, factors, folds = split.load(folder)
    if X.ndim == 2 and make is not ml.MultilinearClassifier:
        return {}
    figures = {}
    for name, table in tables(y, factors).items():
        if make is ml.NonlinearTensorFaceClassifier:
            if "view" not in table or name in ("nested", "a tenth missing"):
                continue
            table = factors.assign(view=table.view)
        hits = [make().fit(X[a], y[a], table[a]).predict(X[b]) == y[b] for a, b in folds]
        figures[name] = 100 * np.concatenate(hits).mean()
    return figures


def kinds_of_table(folder):
    splits = available(
        SUITES["near"] | SUITES["far"] | SUITES["uneven"] | SUITES["features"], folder
    )
    names = [name for name in SPLITS if name in splits]
    for make in (ml.ImageRecognizer, ml.MultilinearClassifier, ml.NonlinearTensorFaceClassifier):
        rows = Parallel(-1)(delayed(measure)(splits[name], folder, make) for name in names)
        table = pd.DataFrame(rows, names).dropna(how="all")
        print(f"\n{make.__name__}, % correct\n{table.round(1).to_string()}", flush=True)


def poses_of_strangers(folder):
    """Each third of Pointing's people is left out in turn."""
    X, t = read_npz(f"{folder}/pointing04.npz")
    angles, described, errors = ["view", "tilt"], normalize(hogs(X)), {}
    for test in (t.person % 3 == third for third in range(3)):
        train, found = t[~test], {}
        for make in (ml.ImageRecognizer, ml.MultilinearClassifier):
            model = make().fit(X[~test], train.person, train[[*angles, "series"]])
            found[make.__name__] = model.predict_factors(X[test])[angles].to_numpy()
        peers = (SVC(C=100).fit(described[~test], train[angle]) for angle in angles)
        found["HOG and SVC"] = np.transpose([peer.predict(described[test]) for peer in peers])
        for name, own in found.items():
            errors.setdefault(name, []).append((t[test][angles] - own).abs())
    table = pd.DataFrame({name: pd.concat(own).mean() for name, own in errors.items()}).T
    print(f"\nMean error in degrees\n{table.round(2).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    folder = parser.parse_args().folder
    if has(folder, "pointing04"):
        poses_of_strangers(folder)
    kinds_of_table(folder)
