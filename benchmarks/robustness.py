"""Measure missing cells, enrolment, strangers and view estimates on real data."""

import argparse

import numpy as np
import pandas as pd
from common import TRAINED_ANGLES, read_npz
from joblib import Parallel, delayed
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
        X, t = read_npz(f"{folder}/{name}.npz")
        train, new = (
            t[t.person <= last].query(trained),
            t[t.person > last].sample(frac=1, random_state=0),
        )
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


def strangers(folder):
    lines = []
    for name in ("Yale B, 8 lights", "turning heads", "Pointing, view out"):
        X, y, factors, folds = NEAR[name].load(folder)
        rates = []
        for turn in range(3):
            known, (train, test) = y % 3 != turn, folds[turn * len(folds) // 3]
            model = ml.OpenSetClassifier().fit(
                X[known & train], y[known & train], factors[known & train]
            )
            accepted = np.mean(model.predict(X[~known]) != model.unknown_label_)
            rates.append([accepted, model.score(X[known & test], y[known & test])])
        lines.append(
            "{}: strangers accepted {:.1%}, known named {:.1%}".format(
                name, *np.mean(rates, axis=0)
            )
        )
    return "\n".join(lines)


def views_between(folder):
    X, t = read_npz(f"{folder}/heads_turning.npz")
    seen = t.view % 20 != 0
    model = ml.NonlinearTensorFaceClassifier().fit(X[seen], t.person[seen], t.view[seen])
    errors = model.predict_factors(X[~seen])["view"] - t.view[~seen].to_numpy()
    return f"turning heads, mean error on the views in between: {errors.abs().mean():.1f} degrees"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    folder = parser.parse_args().folder
    measures = (
        strangers,
        missing_cells,
        projection_enrolment,
        frontal_enrolment,
        views_between,
    )
    print(*Parallel(-1)(delayed(measure)(folder) for measure in measures), sep="\n\n")
