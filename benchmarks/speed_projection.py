"""Time MultilinearPCA and the CP projection beside TensorLy and pyttb, at the paper's size.

Our times include validation, arranging and centring. The peers get the centred tensor for free.
"""

import numpy as np
import pyttb
from common import (
    PAPER_RANKS,
    TRAINED_ANGLES,
    UNSEEN_ANGLES,
    paper_faces,
    peak_bytes,
    report,
    seconds,
)
from tensorly.decomposition import parafac, partial_tucker

from skmultilinear import MultilinearPCA, MultilinearProjectionCP

RANKS = list(PAPER_RANKS.values())


def time_fit(faces):
    X, y, factors = faces.images, faces.target, faces.factors
    tensor = (X - X.mean(axis=0)).reshape(75, 6, 6, -1)
    theirs = pyttb.tensor(tensor)

    def nvecs_and_ttm():
        matrices = [theirs.nvecs(mode, rank) for mode, rank in enumerate(RANKS)]
        return theirs.ttm(matrices, [0, 1, 2], transpose=True)

    def fit(X=X, y=y, factors=factors):
        return MultilinearPCA(PAPER_RANKS).fit(X, y, factors=factors)

    rows = np.random.default_rng(0).permutation(len(X))
    shuffled = X[rows], y.iloc[rows], factors.iloc[rows]
    holed = [part[: len(X) * 9 // 10] for part in shuffled]
    single = X.astype(np.float32)
    ours = seconds(fit)
    others = {
        "TensorLy partial_tucker": seconds(lambda: partial_tucker(tensor, RANKS, [0, 1, 2]), 1),
        "pyttb nvecs and ttm": seconds(nvecs_and_ttm),
        "ours, rows shuffled": seconds(lambda: fit(*shuffled)),
        "ours, 10% of the cells missing": seconds(lambda: fit(*holed)),
        "ours, float32": seconds(lambda: fit(single)),
    }
    report("MultilinearPCA.fit", ours, others)
    print(f"  peak allocation: {peak_bytes(fit) / X.nbytes:.2f} x the size of X")


def time_predict(faces, probes):
    model = MultilinearProjectionCP(PAPER_RANKS)
    model.fit(faces.images, faces.target, factors=faces.factors)
    inverse = np.linalg.pinv(model.basis_.basis_.reshape(-1, probes.data.shape[1]))
    centred = probes.data - model.basis_.mean_.ravel()

    def product_and_parafac():
        return [parafac(response.reshape(RANKS), 1) for response in centred @ inverse]

    ours = seconds(lambda: model.predict(probes.images))
    others = {
        "matrix product, then TensorLy parafac for each probe": seconds(product_and_parafac, 1),
        "the matrix product alone": seconds(lambda: centred @ inverse),
        "ours, predict_factors": seconds(lambda: model.predict_factors(probes.images)),
        "ours, transform": seconds(lambda: model.transform(probes.images)),
    }
    report("MultilinearProjectionCP.predict", ours, others)
    print(f"  one probe: {1000 * seconds(lambda: model.predict(probes.images[:1]), 50):.1f} ms")


if __name__ == "__main__":
    training = paper_faces(TRAINED_ANGLES)
    time_fit(training)
    time_predict(training, paper_faces(UNSEEN_ANGLES))
