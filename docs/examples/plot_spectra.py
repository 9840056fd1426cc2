"""
Spectra: substances at unseen temperatures
==========================================

Nothing in the library needs faces. Here each simulated substance has its own peaks, heat shifts
and widens them, and each instrument has its own baseline.
"""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.neighbors import KNeighborsClassifier

from skmultilinear import MultilinearClassifier, NonlinearTensorFaceClassifier
from skmultilinear.plotting import ViewAccuracyDisplay

rng = np.random.default_rng(0)
levels = {"substance": range(12), "temperature": range(20, 90, 10), "instrument": range(3)}
labels = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)

axis = np.linspace(0, 1, 200)
heights = 1 + 0.1 * rng.normal(size=(12, 6))
heat = labels["temperature"].to_numpy()[:, None, None] / 100
peaks = np.exp(
    -(((axis - np.linspace(0.1, 0.8, 6)[:, None] - 0.1 * heat) / (0.02 + 0.03 * heat)) ** 2)
)
X = np.einsum("np,npx->nx", heights[labels["substance"]], peaks)
X += 0.2 * labels[["instrument"]].to_numpy() * axis + 0.05 * rng.normal(size=X.shape)

pyplot.plot(axis, X[:21:3].T)
pyplot.title("One substance at seven temperatures")

# %%
# The temperature plays the part of the view.
models = [
    MultilinearClassifier(),
    NonlinearTensorFaceClassifier(view="temperature"),
    KNeighborsClassifier(1),
]
y, factors = labels["substance"], labels[["temperature", "instrument"]]
ViewAccuracyDisplay.from_estimator(models, X, y, factors, view="temperature", inner=True)
