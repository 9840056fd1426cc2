"""Measure missing cells, enrolment, strangers, synthesis and view estimates on real data."""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from common import TRAINED_ANGLES, has, read_npz
from joblib import Parallel, delayed
from PIL import Image
from splits import NEAR

import skmultilinear as ml


def missing_cells(folder):
    table = {}
    for name in ("Yale B, 8 lights", "Pointing, between"):
        X, y, factors, [(train, test), *_] = NEAR[name].load(folder)
        holed = train & (np.random.default_rng(0).random(len(y)) > 0.3)
        for label, rows in (("all", train), ("30% dropped", holed)):
            table[name, label] = {
                kind.__name__: 100
                * kind().fit(X[rows], y[rows], factors[rows]).score(X[test], y[test])
                for kind in (
                    ml.ImageRecognizer,
                    ml.MultilinearClassifier,
                    ml.MultilinearProjectionCP,
                )
            }
    return pd.DataFrame(table).round(1).to_string()


def projection_enrolment(folder):
    lines = []
    for name, last, trained in (
        ("yale_b", 26, "index >= 0"),
        ("heads_lit", 54, f"view in {TRAINED_ANGLES}"),
    ):
        if not has(folder, name):
            continue
        X, t = read_npz(f"{folder}/{name}.npz")
        train = t[t.person <= last].query(trained)
        new = t[t.person > last].sample(frac=1, random_state=0)
        model = ml.MultilinearProjectionCP().fit(
            X[train.index], train.person, train.filter(["view", "illumination"])
        )
        turn = new.groupby("person").cumcount()
        for count, batch in ((1, new[turn == 0]), (3, new[turn.isin([1, 2])])):
            score = model.enroll(X[batch.index], batch.person).score(
                X[new.index[turn > 2]], new.person[turn > 2]
            )
            lines.append(f"CP projection, {name}, enrolled from {count}: {score:.1%}")
    return "\n".join(lines)


def frontal_enrolment(folder):
    X, t = read_npz(f"{folder}/yale_b.npz")
    known, frontal = t.person <= 26, (t.azimuth == 0) & (t.elevation == 0)
    model = ml.ImageRecognizer().fit(X[known], t.person[known], t.illumination[known])
    model.enroll(X[~known & frontal], t.person[~known & frontal])
    score = model.score(X[~known & ~frontal], t.person[~known & ~frontal])
    return f"ImageRecognizer, Yale B, enrolled from one frontal image: {score:.1%}"


# The file, its rows, the factors, the training rows, and the people who are known.
GALLERIES = {
    "UMIST": ("umist", "frame >= 0", ["frame"], "frame % 2 == 0", 10),
    "PIE, 11 lights": ("pie", "part == 'illum'", ["pose", "light"], "light % 2 == 0", 34),
    "PIE, 4 lights": ("pie", "part == 'illum'", ["pose", "light"], "light % 6 == 2", 34),
    "turning heads": ("heads_turning", "view < 999", ["view"], "view % 20 == 0", 40),
    "Pointing'04": ("pointing04", "tilt == 0", ["view", "series"], "view % 30 == 0", 10),
    "CMU faces": (
        "cmu_faces",
        "index >= 0",
        ["view", "eyes"],
        "expression in ['happy', 'sad']",
        10,
    ),
}
N_GALLERIES = 12


def open_gallery(folder, name, seed):
    """Half of the known people are fitted and half enrolled. The rest are strangers."""
    file, rows, factors, training, n_known = GALLERIES[name]
    X, t = read_npz(f"{folder}/{file}.npz")
    t = t.query(rows)
    X, seen = X[t.index], t.eval(training).to_numpy()
    y = np.random.default_rng(seed).permutation(t.person.nunique())[t.person.factorize()[0]]
    fitted, known = seen & (y < n_known // 2), y < n_known
    enrolled = seen & known & ~fitted
    model = ml.OpenSetClassifier().fit(X[fitted], y[fitted], t[factors][fitted])
    model.enroll(X[enrolled], y[enrolled])
    objects = read_npz(f"{folder}/coil20.npz")[0][::5]
    objects = np.array([Image.fromarray(own).resize(X.shape[:0:-1]) for own in objects])
    return {
        "strangers accepted": np.mean(model.predict(X[~known]) != -1),
        "objects accepted": np.mean(model.predict(objects) != -1),
        "known named": model.score(X[known & ~seen], y[known & ~seen]),
    }


def strangers(folder):
    names = [name for name, (file, *_) in GALLERIES.items() if has(folder, file)]
    runs = list(product(names, range(N_GALLERIES)))
    rates = Parallel(-1)(delayed(open_gallery)(folder, *run) for run in runs)
    table = 100 * pd.DataFrame(rates, [name for name, _ in runs])
    return table.groupby(level=0, sort=False).agg(["mean", "max"]).round(1).to_string()


def synthesis(folder):
    """The last eight people, or a quarter of them, are enrolled from one image, unlabelled."""
    table = {}
    for name, rows, factor, level in (
        ("yale_b", "abs(azimuth) <= 70 & abs(elevation) <= 20", "illumination", "A+000E+00"),
        ("heads_turning", "view < 999", "view", 0),
        ("umist", "frame >= 0", "frame", 9),
        ("pointing04", "tilt == 0 & series == 1", "view", 0),
    ):
        if not has(folder, name):
            continue
        X, t = read_npz(f"{folder}/{name}.npz")
        index = t.query(rows).reset_index().pivot(index="person", columns=factor, values="index")
        index = index.dropna(axis=1).astype(int)
        n_new, at = min(8, round(len(index) / 4)), index.columns == level
        old, new = index[:-n_new].to_numpy(), index[-n_new:]
        average, truth = X[old].mean(axis=0), X[new].astype(float)
        model = ml.MultilinearProjectionCP()
        model.fit(X[old.ravel()], t.person[old.ravel()], t[factor][old.ravel()])
        model.enroll(X[new[level]], new.index)
        guesses = {
            "ours": [model.synthesize({"target": p, factor: index.columns}) for p in new.index],
            "average": average,
            "enrolled": truth[:, at],
            "ratio": average * truth[:, at] / np.maximum(average[at], 1),
        }
        table[name] = {k: np.sqrt(np.mean((g - truth)[:, ~at] ** 2)) for k, g in guesses.items()}
    return pd.DataFrame(table).T.round(1).to_string()


def views_between(folder):
    X, t = read_npz(f"{folder}/heads_turning.npz")
    seen = t.view % 20 != 0
    model = ml.NonlinearTensorFaceClassifier().fit(X[seen], t.person[seen], t.view[seen])
    errors = model.predict_factors(X[~seen])["view"] - t.view[~seen].to_numpy()
    return f"turning heads, mean error on the views in between: {errors.abs().mean():.1f} degrees"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the .npz files: at least pointing04, yale_b and coil20")
    folder = parser.parse_args().folder
    measures = [synthesis, missing_cells, projection_enrolment, frontal_enrolment]
    measures += [views_between] * has(folder, "heads_turning")
    print(strangers(folder), end="\n\n")
    print(*Parallel(-1)(delayed(measure)(folder) for measure in measures), sep="\n\n")
