import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA

from skmultilinear import ViewBasedPCAClassifier
from tests.helpers import planted


@pytest.mark.parametrize("n_features", [10, 80])
def test_it_is_a_pca_for_each_view(n_features):
    X, y, factors, _ = planted(n_features=n_features, noise=1)
    probes = planted(n_features=n_features, noise=3)[0][::4]
    pcas = [PCA(5, svd_solver="full").fit(X[factors.view == view]) for view in range(5)]
    expected = []
    for probe in probes[:, None]:
        view = np.argmin(
            [np.linalg.norm(p.inverse_transform(p.transform(probe)) - probe) for p in pcas]
        )
        gallery = pcas[view].transform(X[factors.view == view])
        person, light = divmod(
            np.linalg.norm(gallery - pcas[view].transform(probe), axis=1).argmin(), 4
        )
        expected.append([person, view, light])
    assert_array_equal(
        ViewBasedPCAClassifier(5).fit(X, y, factors).predict_factors(probes), expected
    )
