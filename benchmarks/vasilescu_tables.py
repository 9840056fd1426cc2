"""Regenerate Tables 1 and 2 of Vasilescu (2011), on make_faces or on a data file."""

import argparse

import numpy as np
import pandas as pd
from common import PAPER_RANKS, TRAINED_ANGLES, UNSEEN_ANGLES, paper_faces, read_npz
from sklearn.preprocessing import normalize

from skmultilinear import (
    MultilinearICA,
    MultilinearPCA,
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)
from skmultilinear.model_selection import HoldOutLevels, RankSearchCV, rank_grid
from skmultilinear.plotting import RankSweepDisplay

MODELS = {
    "multiple linear projections": TensorFacesClassifier(PAPER_RANKS),
    "MP-MPCA": MultilinearProjectionMPCA(PAPER_RANKS),
    "MP-CP": MultilinearProjectionCP(PAPER_RANKS),
    "MP-CP, not centred": MultilinearProjectionCP(PAPER_RANKS, basis=MultilinearPCA(center=False)),
    "MP-CP on a MICA basis": MultilinearProjectionCP(PAPER_RANKS, basis=MultilinearICA()),
}


def rendered():
    parts = [paper_faces(angles) for angles in (TRAINED_ANGLES, UNSEEN_ANGLES)]
    labels = pd.concat([part.factors.assign(person=part.target) for part in parts])
    return np.concatenate([part.images for part in parts]), labels


def literal(X, people, factors, train, test):
    """Per cent correct of both algorithms with no rule for the signs, as the paper prints them."""
    pca = MultilinearPCA(PAPER_RANKS).fit(X[train], people.iloc[train], factors.iloc[train])
    responses = pca.transform(X[test]).reshape(len(test), -1, PAPER_RANKS["view"])  # one light
    signatures = pca.mode_matrices_["target"]
    directions = normalize(signatures).T

    # Step 3 starts each vector from the norms of its unfolding's columns, as printed.
    view = responses.mT @ np.linalg.norm(responses, axis=2)[:, :, None]
    light = np.sum(responses * np.abs(responses), axis=(1, 2), keepdims=True)
    cp = responses @ view * light
    for _ in range(100):
        cp = normalize((responses @ (responses.mT @ cp))[:, :, 0])[:, :, None]
    vectors = {"MP-CP": cp, "MP-MPCA": np.linalg.svd(responses, full_matrices=False).U}
    return {
        name: 100
        * np.mean(signatures.index[(own[:, :, 0] @ directions).argmax(axis=1)] == people.iloc[test])
        for name, own in vectors.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an .npz of images, person, view and illumination")
    parser.add_argument("--plot", help="where to save Table 2's heat maps")
    arguments = parser.parse_args()
    X, labels = read_npz(arguments.file) if arguments.file else rendered()
    factors = labels[["view", "illumination"]]
    trained = factors[factors["view"].isin(TRAINED_ANGLES)]
    cv = HoldOutLevels({name: np.setdiff1d(factors[name], trained[name]) for name in factors})

    def search(model, grid):
        search = RankSearchCV(model, grid, cv=cv, refit=False, error_score="raise")
        return search.fit(X, labels["person"], factors=factors, groups=factors)

    alphas = [0, 0.3, 1]
    rows = {
        name: 100 * search(model, {"alpha": alphas}).cv_results_["mean_test_score"]
        for name, model in MODELS.items()
    }
    print("Table 1: per cent correct under unseen views and lights, at ranks 74 x 3 x 1")
    print(pd.DataFrame(rows, [f"alpha={alpha}" for alpha in alphas]).T.round(1), end="\n\n")

    rates = literal(X, labels["person"], factors, *next(cv.split(X, factors=factors)))
    print("With no rule for the signs:", *(f"{n} {rate:.1f}" for n, rate in rates.items()), "\n")

    grid = rank_grid(target=[25, 50, 74], view=[1, 3, 6], illumination=[1, 3, 6])
    display = RankSweepDisplay.from_estimator(search(MultilinearProjectionCP(), grid))
    print("Table 2: MP-CP at its default, by rank")
    print((100 * display.scores).unstack(["illumination", "view"]).round(1))
    if arguments.plot:
        display.figure_.savefig(arguments.plot)


if __name__ == "__main__":
    main()
