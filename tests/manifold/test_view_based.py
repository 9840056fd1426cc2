import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA

from skmultilinear import ViewBasedPCAClassifier
from tests.helpers import assert_close, planted


@pytest.mark.parametrize("n_features", [10, 80])
@pytest.mark.parametrize("rank", [5, None])
def test_it_is_a_pca_for_each_view(n_features, rank):
    if rank is None:  # all that 24 centred cells have, in a space that they do not fill
        n_features += 20
    X, y, factors, _ = planted(n_features=n_features, noise=1)
    probes = planted(n_features=n_features, noise=3)[0][::4]
    pcas = [PCA(rank or 23, svd_solver="full").fit(X[factors.view == view]) for view in range(5)]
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
        ViewBasedPCAClassifier(rank).fit(X, y, factors).predict_factors(probes), expected
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_components_are_as_many_as_the_cells_span(dtype):
    X, y, factors, _ = planted()
    model, counted = (
        ViewBasedPCAClassifier(n).fit(X.astype(dtype), y, factors) for n in (None, 99)
    )
    assert model.n_components_.tolist() == counted.n_components_.tolist() == [8] * 5
    probes = planted(noise=1)[0].astype(dtype)
    assert_close(model.decision_function(probes), counted.decision_function(probes), 1e-4)
