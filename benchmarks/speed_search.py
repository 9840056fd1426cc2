"""Time RankSearchCV beside GridSearchCV: 27 candidates, 6 left-out views, the paper's size."""

import numpy as np
from common import TRAINED_ANGLES, paper_faces, report, seconds
from sklearn.model_selection import GridSearchCV

from skmultilinear import MultilinearProjectionCP
from skmultilinear.model_selection import LeaveOneViewOut, RankSearchCV, rank_grid

GRIDS = [
    {"target": [25, 50, 74], "view": [2, 3, 4], "illumination": [1, 2, 3]},
    {"target": [25, 50, 74], "view": [1, 3, 5], "illumination": [1, 3, 6]},
]


def run(kind, ranks, faces):
    search = kind(MultilinearProjectionCP(), rank_grid(**ranks), cv=LeaveOneViewOut())
    labels = {"factors": faces.factors, "groups": faces.factors["view"]}
    taken = seconds(lambda: search.fit(faces.images, faces.target, **labels), 1)
    return taken, search.cv_results_["mean_test_score"]


if __name__ == "__main__":
    faces = paper_faces(TRAINED_ANGLES)
    for ranks in GRIDS:
        ours, our_scores = run(RankSearchCV, ranks, faces)
        theirs, their_scores = run(GridSearchCV, ranks, faces)
        report("RankSearchCV.fit, with the refit", ours, {"GridSearchCV": theirs})
        print(
            f"  {ranks}\n  largest difference in score: {np.abs(our_scores - their_scores).max()}"
        )
