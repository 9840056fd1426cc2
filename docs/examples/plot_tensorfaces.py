"""
TensorFaces: decompose, project, and sweep the ranks
====================================================

Vasilescu's model gives each person, view and light a vector of coefficients.
"""

from skmultilinear import MultilinearProjectionCP
from skmultilinear.datasets import make_faces
from skmultilinear.model_selection import LeaveOneViewOut, RankSearchCV, rank_grid
from skmultilinear.plotting import (
    BasisDisplay,
    CoefficientDisplay,
    ProjectionDisplay,
    RankSweepDisplay,
)

faces = make_faces(12, random_state=0)
model = MultilinearProjectionCP().fit(faces.images, faces.target, factors=faces.factors)
BasisDisplay.from_estimator(model, "view", against="target", n_components=5)

# %%
# The views' coefficients change smoothly with the angle.
CoefficientDisplay.from_estimator(model, "view")

# %%
# The same people, from views and under a light that were not in training.
probes = make_faces(12, views=[-50, -20, 10, 40], illuminations=[0], random_state=0)
ProjectionDisplay.from_estimator(model, probes.images[::7])

# %%
# Accuracy on left-out views, by rank.
grid = rank_grid(target=[4, 8, 12], view=[2, 4, 8], illumination=[2, 4])
search = RankSearchCV(model, grid, cv=LeaveOneViewOut(inner=True))
search.fit(faces.images, faces.target, factors=faces.factors, groups=faces.factors)
RankSweepDisplay.from_estimator(search)
