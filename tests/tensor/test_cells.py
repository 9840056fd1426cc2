import numpy as np
import pytest
from numpy.testing import assert_allclose

from skmultilinear._linalg._ridge import ridge_inverse
from skmultilinear._tensor import _completion
from skmultilinear._tensor._cells import CellMap
from skmultilinear._tensor._completion import Tile
from tests.helpers import planted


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


@pytest.mark.parametrize(("n_tiles", "error"), [(1, 0.4), (2, 0.45)])
def test_holes_are_filled_far_better_than_by_the_mean(faces, n_tiles, error, monkeypatch):
    monkeypatch.setattr(_completion, "MAX_TARGETS", 6 // n_tiles)
    seen = np.random.default_rng(0).random(90) > 0.3
    cells, mean = CellMap(faces.data[seen], np.flatnonzero(seen), (6, 5, 3))(faces.data[seen])
    assert_allclose(cells[seen] + mean, faces.data[seen], atol=1e-12)
    truth = faces.data[~seen] - mean
    assert np.linalg.norm(cells[~seen] - truth) < error * np.linalg.norm(truth)


def test_tiles_without_holes_and_a_second_reading(monkeypatch):
    monkeypatch.setattr(_completion, "MAX_TARGETS", 10)
    X = planted((40, 5, 4), (2, 2, 2))[0]
    cells = np.r_[np.delete(np.arange(800), [3, 507]), 0, 0]
    cell_map = CellMap(X[cells], cells, (40, 5, 4))
    filled, mean = cell_map(X[cells])
    assert np.linalg.norm(filled[[3, 507]] + mean - X[[3, 507]]) < 0.2 * np.linalg.norm(X[[3, 507]])
    assert_allclose(cell_map.rebuild(X[cells], mean, cell_map.holes(filled)), filled, atol=1e-12)


@pytest.mark.parametrize("order", [5, 650])
def test_ridge_inverse(order):
    rows = np.random.default_rng(0).normal(size=(order, order - 2))
    gram = rows @ rows.T
    ridge = gram + 0.3 * np.trace(gram) / order * np.eye(order)
    assert_allclose(ridge_inverse(gram, 0.3) @ ridge, np.eye(order), atol=1e-10)
    assert_allclose(ridge_inverse(gram, 0), np.linalg.pinv(gram, rtol=1e-12), atol=1e-6)
