import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from skmultilinear._linalg._principal import approximate_axes, principal_axes


def decaying(n_samples, n_features):
    rng = np.random.default_rng(0)
    scales = 1 / np.arange(1, n_features + 1)
    return 5 + (rng.normal(size=(n_samples, n_features)) * scales)[:, rng.permutation(n_features)]


@pytest.mark.parametrize("shape", [(40, 90), (90, 40), (650, 700)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_axes_are_scikit_learns(shape, dtype):
    X = decaying(*shape)
    span, pca = principal_axes(X.astype(dtype), 10), PCA(10, svd_solver="full").fit(X)
    assert span.vectors.dtype == dtype
    assert_allclose(span.mean, pca.mean_, atol=1e-5)
    assert_allclose(span.vectors, pca.components_, atol=1e-3 if dtype == np.float32 else 1e-9)


def test_approximate_axes_keep_nearly_as_much_variance_in_any_row_order():
    X = decaying(500, 300)
    span = approximate_axes(X, 40)
    assert_allclose(span.vectors @ span.vectors.T, np.eye(40), atol=1e-12)
    assert (
        span.project(X).var(axis=0).sum()
        > 0.998 * principal_axes(X, 40).project(X).var(axis=0).sum()
    )
    assert_allclose(approximate_axes(X[::-1], 40).vectors, span.vectors, atol=1e-9)
