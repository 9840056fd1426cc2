"""
A view manifold
===============

Tian, Fan and Gao's model joins the trained views by a curve, so the view becomes continuous.
"""

from sklearn.neighbors import KNeighborsClassifier

from skmultilinear import MultilinearClassifier, NonlinearTensorFaceClassifier
from skmultilinear.datasets import make_faces
from skmultilinear.plotting import ManifoldDisplay, SynthesisDisplay, ViewAccuracyDisplay

faces = make_faces(10, views=range(-90, 91, 15), illuminations=[15], random_state=0)
model = NonlinearTensorFaceClassifier().fit(faces.images, faces.target, factors=faces.factors)
probes = make_faces(10, views=[-52, 8, 68], illuminations=[15], random_state=0)
ManifoldDisplay.from_estimator(model, probes.images)

# %%
# Two people along the manifold. Only every third column was in training.
SynthesisDisplay.from_estimator(model, levels={"target": [0, 1], "view": range(0, 50, 5)})

# %%
# Accuracy on each inner view, when it is left out.
models = [MultilinearClassifier(), model, KNeighborsClassifier(1)]
ViewAccuracyDisplay.from_estimator(models, faces.images, faces.target, faces.factors, inner=True)
