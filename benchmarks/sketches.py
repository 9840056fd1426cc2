"""What a crowd's sketches lose against full templates, on the design splits' small galleries."""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd
from splits import SUITES, available

import skmultilinear as ml
from skmultilinear.recognition import _crowd, _templates


def accuracies(split, folder):
    """On the middle fold. Everyone is listed, since no gallery here needs a shortlist."""
    X, y, factors, folds = split.load(folder)
    (train, test), found = folds[len(folds) // 2], {}
    model = ml.ImageRecognizer().fit(X[train], y[train], factors[train])
    found["full templates"], count = model.score(X[test], y[test]), len(model.classes_)
    with (
        patch.object(_crowd, "N_EXAMPLES", count),
        patch.object(_templates, "N_EXAMPLES", count),
        patch.object(_crowd, "shortlist_lengths", lambda n, _, probes: [n] * len(probes)),
    ):
        model._model = model._model.in_form(True)
        scores = model._model._search(model._model.extract(X[test].reshape(test.sum(), -1))).fused()
    found["sketches"] = np.mean(model.classes_[scores.argmax(axis=1)] == y[test])
    return found


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="the folder of .npz files")
folder = parser.parse_args().folder
for suite in ["near", "far", "uneven"]:
    splits = available(SUITES[suite], folder)
    table = pd.DataFrame({name: accuracies(split, folder) for name, split in splits.items()})
    print((100 * table.assign(mean=table.mean(axis=1))).round(1).to_string(), flush=True)
