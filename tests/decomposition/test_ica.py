import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skmultilinear import MultilinearICA, MultilinearPCA
from skmultilinear.algebra import multi_mode_product
from tests.helpers import planted


@pytest.mark.parametrize("draw", ["laplace", "uniform"])
def test_planted_independent_sources_are_recovered(draw):
    rng = np.random.default_rng(0)
    sources = getattr(rng, draw)(size=(3, 2, 3000))
    sources -= sources.mean()
    mixings = {0: rng.normal(size=(6, 3)), 1: rng.normal(size=(4, 2))}
    X = multi_mode_product(sources, mixings).reshape(24, -1)
    y, view = np.indices((6, 4)).reshape(2, -1)
    ica = MultilinearICA(center=False).fit(X, y, pd.Series(view, name="view"))
    correlations = np.corrcoef(sources.reshape(6, -1), ica.basis_.reshape(6, -1))[:6, 6:]
    assert np.abs(correlations).max(axis=1).min() > 0.99


def test_it_models_the_same_samples_as_pca():
    X, y, factors, _ = planted(noise=0.5)
    pca, ica = (kind(3).fit(X, y, factors) for kind in (MultilinearPCA, MultilinearICA))
    table = factors.assign(target=y)
    assert_allclose(ica.synthesize(table), pca.synthesize(table), atol=1e-9)
    ours, theirs = (model.inverse_transform(model.transform(X)) for model in (ica, pca))
    assert_allclose(ours, theirs, atol=1e-8)
