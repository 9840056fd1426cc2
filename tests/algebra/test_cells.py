import numpy as np
import pytest
from numpy.testing import assert_allclose

from skmultilinear.algebra._cells import CellMap
from skmultilinear.algebra._completion import Tile
from skmultilinear.algebra._ridge import ridge_inverse


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_completion_is_the_gaussian_conditional_mean(share):
    rng = np.random.default_rng(0)
    covariances = [np.cov(rng.normal(size=(n, 20))) for n in (5, 4)]
    seen = rng.random(20) < share
    cells = rng.normal(size=(20, 3)) * seen[:, None]
    full = np.kron(*covariances)
    expected = full[:, seen] @ np.linalg.solve(full[seen][:, seen], cells[seen])
    assert_allclose(
        Tile(seen.reshape(5, 4), covariances).predict(cells), expected[~seen], atol=1e-7
    )


def test_holes_are_filled_far_better_than_by_the_mean(faces):
    seen = np.random.default_rng(0).random(90) > 0.3
    cells, mean = CellMap(faces.data[seen], np.flatnonzero(seen), (6, 5, 3))(faces.data[seen])
    assert_allclose(cells[seen] + mean, faces.data[seen], atol=1e-12)
    truth = faces.data[~seen] - mean
    assert np.linalg.norm(cells[~seen] - truth) < 0.4 * np.linalg.norm(truth)


@pytest.mark.parametrize("order", [5, 650])
def test_ridge_inverse(order):
    rows = np.random.default_rng(0).normal(size=(order, order - 2))
    gram = rows @ rows.T
    ridge = gram + 0.3 * np.trace(gram) / order * np.eye(order)
    assert_allclose(ridge_inverse(gram, 0.3) @ ridge, np.eye(order), atol=1e-10)
    assert_allclose(ridge_inverse(gram, 0), np.linalg.pinv(gram, rtol=1e-12), atol=1e-6)
