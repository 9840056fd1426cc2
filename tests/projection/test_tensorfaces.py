import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from skmultilinear import TensorFacesClassifier
from tests.helpers import planted


def test_it_is_a_projection_on_each_slice_of_the_basis():
    X, y, factors, _ = planted(noise=1)
    model = TensorFacesClassifier({"target": 4, "view": 3, "light": 2}).fit(X, y, factors)
    people, views, lights = (U.to_numpy() for U in model.basis_.mode_matrices_.values())
    probes = planted(noise=3)[0][::9]
    distances = np.empty((len(probes), 6, 5, 4))
    for n, p, v, light in np.ndindex(distances.shape):
        basis = np.einsum("abcx,b,c->xa", model.basis_.basis_, views[v], lights[light])
        projection = np.linalg.pinv(basis) @ (probes[n] - model.basis_.mean_)
        distances[n, p, v, light] = np.linalg.norm(people[p] - projection)
    assert_allclose(model.decision_function(probes), -distances.min(axis=(2, 3)))
    best = [np.unravel_index(d.argmin(), d.shape) for d in distances]
    assert_array_equal(model.predict_factors(probes), best)
