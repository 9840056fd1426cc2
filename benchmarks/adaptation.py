"""Measure adaptation to new conditions, beside skada's methods and standardizing each condition."""

import argparse
import warnings
from copy import copy
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
from accuracy import calibration_error, peer_inputs
from common import has, read_npz, seconds
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from splits import SUITES, available

import skmultilinear as ml

SHRUNK_LDA = partial(LinearDiscriminantAnalysis, solver="lsqr", shrinkage="auto")


def ours(X):
    return ml.ImageRecognizer() if X.ndim > 2 else ml.MultilinearClassifier()


def conditions_of(factors):
    return factors.groupby(list(factors)).ngroup().to_numpy()


def skada_methods(classifier, n_features):
    import skada

    return {
        "CORAL": skada.CORAL(classifier()),
        "subspace alignment": skada.SubspaceAlignment(
            classifier(), n_components=min(n_features, 50)
        ),
        "linear transport": skada.LinearOTMapping(classifier(), reg=0.1),
        "transport": skada.OTMapping(classifier()),
        "entropic transport": skada.EntropicOTMapping(classifier(), norm="median", reg_e=0.1),
        "label propagation": skada.OTLabelProp(classifier()),
    }


def peers(X, y, factors, train, test):
    """Each peer's guesses. On features each subject is a domain, and on images all probes are."""
    conditions, classifier = conditions_of(factors), partial(SVC, C=10)
    domains = conditions[test] if X.ndim == 2 else np.zeros(test.sum())
    if X.ndim > 2:
        X, classifier = peer_inputs(X)[", HOG and contrast"], SHRUNK_LDA
        X = PCA(min(200, train.sum() // 3), random_state=0).fit(X[train]).transform(X)
    else:
        X = StandardScaler().fit(X[train]).transform(X)
    apart = np.empty_like(X)
    for rows in (conditions == condition for condition in np.unique(conditions)):
        apart[rows] = StandardScaler().fit_transform(X[rows])
    guesses = {"standardized": classifier().fit(apart[train], y[train]).predict(apart[test])}
    for name, method in skada_methods(classifier, X.shape[1]).items():
        guesses[f"skada: {name}"] = found = np.empty(test.sum(), int)
        for rows in (domains == domain for domain in np.unique(domains)):
            roles = np.repeat([1, -1], [train.sum(), rows.sum()])
            labels = np.r_[y[train], np.full(rows.sum(), -1)]
            method.fit(np.vstack([X[train], X[test][rows]]), labels, sample_domain=roles)
            found[rows] = method.predict(X[test][rows])
    return guesses


def batches(y, conditions, is_image):
    """Masks of the probes: those to adapt to, and those to test on."""
    rng, everything = np.random.default_rng(0), np.ones(len(y), bool)
    turns = rng.permuted(np.tile(np.arange(y.max() + 1), (conditions.max() + 1, 1)), axis=1)
    turn = turns[0 if is_image else conditions, y] / (y.max() + 1)
    lots = rng.random(len(y))
    tiny = pd.Series(lots).groupby(conditions).rank().to_numpy() <= 3
    return {
        "adapted": (everything, everything),
        "half, on the other half": (lots < 0.5, lots >= 0.5),
        "classes from 1 to 1/10": (lots < 0.1**turn,) * 2,
        "a quarter of the classes": (turn < 0.24,) * 2,
        "a quarter, on all classes": (turn < 0.24, everything),
        "three a condition, on all": (tiny, everything),
    }


def measure(split, folder, with_peers):
    warnings.simplefilter("ignore")  # the peers'
    X, y, factors, folds = split.load(folder)
    y, hits, sure = pd.factorize(y, sort=True)[0], {}, []
    for train, test in folds:
        model = ours(X).fit(X[train], y[train], factors[train])
        probes, truth, known = X[test], y[test], factors[test]
        before = model.predict(probes) == truth
        found = {"unadapted": before}
        for name, (seen, tested) in batches(truth, conditions_of(known), X.ndim > 2).items():
            adapted = copy(model).adapt(probes[seen], factors=known[seen])
            proba = adapted.predict_proba(probes[tested], factors=known[tested])
            right = proba.argmax(axis=1) == truth[tested]
            if name == "adapted":
                found[name] = right
                sure.append(proba.max(axis=1))
            else:
                found[f"gain: {name}"] = right * 1.0 - before[tested]
        if with_peers:
            found |= {k: v == truth for k, v in peers(X, y, factors, train, test).items()}
        for name, own in found.items():
            hits.setdefault(name, []).append(own)
    hits = {name: np.concatenate(own) for name, own in hits.items()}
    figures = {name: 100 * own.mean() for name, own in hits.items()}
    return figures | {"calibration, %": 100 * calibration_error(np.hstack(sure), hits["adapted"])}


def suites(folder, with_peers=True):
    for suite in ("features", "far", "reserved-features", "reserved-far"):
        if splits := available(SUITES[suite], folder):
            jobs = (delayed(measure)(split, folder, with_peers) for split in splits.values())
            table = pd.DataFrame(Parallel(-1)(jobs), list(splits)).T
            print(f"\n{suite}\n{table.assign(mean=table.mean(axis=1)).round(1).to_string()}")


def pie_pairs(folder):
    """Train on all the images of one pose, and name those of another."""
    X, t = read_npz(f"{folder}/pie.npz")
    poses, scores = np.unique(t.pose), []
    models = {p: ml.ImageRecognizer().fit(X[t.pose == p], t.person[t.pose == p]) for p in poses}
    for source, target in permutations(poses, 2):
        probes, truth = X[t.pose == target], t.person[t.pose == target]
        adapted = copy(models[source]).adapt(probes)
        scores.append([own.score(probes, truth) for own in (models[source], adapted)])
    table = 100 * pd.DataFrame(scores, columns=["unadapted", "adapted"])
    print(f"\nPIE, 20 pairs of poses\n{table.agg(['mean', 'min']).round(1).to_string()}")


def gestures(folder):
    """Learn from the first session, and test on the two later ones."""
    X, t = read_npz(f"{folder}/myo.npz")
    y, subjects, first = t.gesture.to_numpy(), t[["subject"]], (t.session == 0).to_numpy()
    everyone, hits = ml.MultilinearClassifier().fit(X[first], y[first], subjects[first]), []
    rng = np.random.default_rng(0)
    for third in range(3):
        others = first & (t.subject % 3 != third)
        model = ml.MultilinearClassifier().fit(X[others], y[others], subjects[others])
        for subject in np.unique(t.subject)[third::3]:
            own, later = first & (t.subject == subject), ~first & (t.subject == subject)
            probes, known = X[later], subjects[later]
            few = t[own].groupby("gesture").sample(2, random_state=rng).index
            labelled = copy(model).adapt(X[few], y[few], subjects.loc[few])
            unlabelled = copy(model).adapt(X[own], factors=subjects[own])
            both = copy(unlabelled).adapt(X[few], y[few], subjects.loc[few])
            guesses = {
                "new subject": model.predict(probes),
                "  two labelled a class": labelled.predict(probes, known),
                "  the same, subject not given": labelled.predict(probes),
                "  the session unlabelled": unlabelled.predict(probes, known),
                "  both": both.predict(probes, known),
                "  LDA on the labelled": SHRUNK_LDA().fit(X[few], y[few]).predict(probes),
                "trained subject": everyone.predict(probes),
                "  subject given": everyone.predict(probes, known),
                "  one LDA a subject": SHRUNK_LDA().fit(X[own], y[own]).predict(probes),
            }
            hits.append(pd.DataFrame(guesses).eq(y[later], axis=0))
    print(f"\nGestures, later\n{(100 * pd.concat(hits).mean()).round(1).to_string()}")


def trained_subjects(folder):
    """Twelve trained subjects in later sessions, once five others have been adapted to."""
    X, t = read_npz(f"{folder}/myo.npz")
    y, subjects, first, old = t.gesture, t[["subject"]], t.session == 0, t.subject < 12
    model = ml.MultilinearClassifier().fit(X[first & old], y[first & old], subjects[first & old])
    before = model.score(X[~first & old], y[~first & old])
    model.adapt(X[first & ~old], factors=subjects[first & ~old])
    after = model.score(X[~first & old], y[~first & old])
    print(f"\nTrained subjects, not given: {100 * before:.1f}, after adapting {100 * after:.1f}")


def speed(folder):
    """The first call on a new model, over fitting and predicting the same samples."""
    print("\nSeconds to adapt, and to fit and predict")
    for name, split in available(SUITES["features"] | SUITES["far"], folder).items():
        X, y, factors, [(train, test), *_] = split.load(folder)
        model, known = ours(X).fit(X[train], y[train], factors[train]), factors[test]
        own = seconds(partial(model.adapt, X[test], factors=known), budget=0)
        fit = seconds(partial(ours(X).fit, X[test], y[test], known))
        both = fit + seconds(
            partial(model.fit(X[train], y[train], factors[train]).predict, X[test])
        )
        print(f"  {name:<24}{own:6.2f}{both:6.2f}{own / both:6.2f} x")


PARTS = {
    "suites": (suites, []),
    "pie": (pie_pairs, ["pie"]),
    "gestures": (gestures, ["myo"]),
    "trained": (trained_subjects, ["myo"]),
    "speed": (speed, []),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz files")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for part, needed in map(PARTS.get, arguments.parts):
        if all(has(arguments.folder, name) for name in needed):
            part(arguments.folder)
