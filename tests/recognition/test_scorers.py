"""Each scorer against its equations, written out naively."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.covariance import OAS
from sklearn.datasets import make_circles
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from skmultilinear._core import Layout
from skmultilinear.recognition._flat import FlatExtractor
from skmultilinear.recognition._maps import MapExtractor
from skmultilinear.recognition._scorers import (
    KernelDiscriminant,
    KernelSubspaces,
    LinearSubspaces,
    PlaceGaussians,
    Spread,
    _places,
    whitener,
)
from skmultilinear.recognition._scorers._subspaces import GAMMA, RIDGE
from tests.helpers import planted


@pytest.fixture(scope="module")
def maps(faces):
    extractor = MapExtractor.learn(faces.data, Layout(24, 20, 1))
    codes, owners = extractor.extract(faces.data), faces.target.to_numpy()
    return codes, PlaceGaussians.learn(codes, owners, extractor.shape)


def naive_windows(windows, code):
    """The direction of the window at every position."""
    image, side = code.reshape(24, 20), windows.side
    raw = {
        (i, j): windows.projection @ image[i : i + side, j : j + side].T.ravel()
        for i, j in np.ndindex(windows.grid)
    }
    blank = 0.03 * np.sqrt(np.mean([own @ own for own in raw.values()]))
    return {at: np.r_[own, blank] / np.hypot(np.linalg.norm(own), blank) for at, own in raw.items()}


def test_places_add_up_likelihood_ratios_of_angular_gaussians(maps):
    codes, scorer = maps
    people, probe = codes[:45].reshape(3, 15, -1)[:, :4], codes[-1:]
    weights, windows = np.random.default_rng(0).random((3, 4)), scorer.windows
    x, densities = scorer.describe(probe)[0], []
    for samples, own in zip(people, weights, strict=True):
        aligned = scorer.describe(samples)
        covariances = np.zeros((*x.shape, x.shape[1]))
        for n, (code, share) in enumerate(zip(samples, own / own.sum(), strict=True)):
            everywhere = naive_windows(windows, code)
            for p, place in enumerate(windows.places):
                beside = np.clip(place + _places.SHIFTS, 0, np.subtract(windows.grid, 1))
                copies = np.array([aligned[n, p], *(everywhere[tuple(at)] for at in beside)])
                covariances[p] += share * x.shape[1] * (_places.SHARES * copies.T) @ copies
        covariances += _places.RIDGE * np.eye(x.shape[1])
        covariances /= np.linalg.det(covariances)[:, None, None] ** (1 / x.shape[1])
        densities.append(np.einsum("pi,pij,pj->p", x, np.linalg.inv(covariances), x) ** -6)
    anyone = (np.sum(densities, axis=0) + 1) / 4
    expected = np.log(1 + np.array(densities) / anyone).mean(axis=1)
    assert_allclose(scorer.scores(probe, scorer.templates(people, weights))[0], expected)


def test_a_sketch_is_the_probabilistic_pca_of_the_covariance(maps):
    codes, scorer = maps
    people, weights = codes.reshape(6, 15, -1), np.ones((6, 15))
    sketcher = scorer.for_crowd(people, weights)
    whitening, rank = sketcher.whitening, _places.SKETCH_RANK
    assert_allclose(np.abs(np.linalg.det(whitening)), 1)
    values, axes = np.linalg.eigh(whitening.mT @ scorer._covariances(people, weights) @ whitening)
    values[..., :-rank] = values[..., :-rank].mean(axis=-1, keepdims=True)
    values /= np.exp(np.log(values).mean(axis=-1, keepdims=True))
    along = np.einsum("npi,pij,kpjl->nkpl", scorer.describe(codes[:4]), whitening, axes)
    densities = np.sum(along**2 / values, axis=-1) ** -6
    anyone = (densities.sum(axis=1, keepdims=True) + 1) / 7
    expected = _places.SKETCH_WEIGHT * np.log(1 + densities / anyone).mean(axis=2)
    found = sketcher.scores(codes[:4], sketcher.templates(people, weights))
    assert_allclose(found, expected, atol=0.01)  # the axes are sought by iteration


@pytest.mark.parametrize("count", [3, 8, 24])
def test_a_glance_matches_the_means_of_eight_runs(count):
    X, y, _, _ = planted((3, count), (2, 3), 10, noise=1)
    scorer = KernelSubspaces(Spread.of(X, y.to_numpy()).embedding(np.eye(10)))
    people, glance = X.reshape(3, count, 10), scorer.for_glance()
    runs = people.reshape(3, min(count, 8), -1, 10)
    expected = scorer.templates(runs.mean(axis=2), np.full(runs.shape[:2], float(runs.shape[2])))
    found = glance.templates(people, np.ones((3, count)))
    assert_allclose(glance.scores(X, found), scorer.scores(X, expected))


def test_alignment_picks_a_window_within_reach(maps):
    codes, scorer = maps
    everywhere = naive_windows(scorer.windows, codes[7])
    nearest = cdist(scorer.describe(codes[7:8])[0], list(everywhere.values()))
    assert_allclose(nearest.min(axis=1), 0, atol=1e-9)
    moves = np.array(list(everywhere))[nearest.argmin(axis=1)] - scorer.windows.places
    assert np.abs(moves).max() <= 3


def test_alignment_undoes_a_shift(maps):
    codes, scorer = maps
    shifted = np.roll(codes.reshape(-1, 24, 20), (2, -2), axis=(1, 2)).reshape(codes.shape)
    aligned = np.sum(scorer.describe(codes) * scorer.describe(shifted), axis=2)
    pair = [naive_windows(scorer.windows, own[7]) for own in (codes, shifted)]
    in_place = [pair[0][tuple(at)] @ pair[1][tuple(at)] for at in scorer.windows.places]
    assert np.median(aligned[7]) > np.median(in_place) + 0.5


def test_a_linear_score_is_the_ridge_residual_of_the_probes_direction():
    X, y, _, _ = planted((3, 5), (2, 3), 20, noise=1)
    scorer = LinearSubspaces(Spread.of(X, y.to_numpy()).embedding(np.eye(20), direction=True))
    x, D = (rows - X.mean(axis=0) for rows in (np.arange(20.0), X[y == 2]))
    x, D = x / np.linalg.norm(x), D / np.linalg.norm(D, axis=1, keepdims=True)
    a = np.linalg.solve(D @ D.T + RIDGE * np.eye(5), D @ x)
    scores = scorer.scores(
        np.arange(20.0)[None], scorer.templates(X.reshape(3, 5, 20), np.ones((3, 5)))
    )
    assert_allclose(scores[0, 2], -np.log(np.sum((x - a @ D) ** 2) + RIDGE * a @ a))


def test_a_subspace_residual_is_the_variance_of_a_gaussian_process():
    X, y, _, _ = planted((3, 7), (2, 3), 10, noise=1)
    scorer = KernelSubspaces(Spread.of(X, y.to_numpy()).embedding(np.eye(10)))
    weights, probes = np.random.default_rng(0).random((3, 7)) + 0.1, 0.8 * X[::4]
    scores = scorer.scores(probes, scorer.templates(X.reshape(3, 7, 10), weights))
    for person in range(3):
        process = GaussianProcessRegressor(
            RBF((2 * GAMMA) ** -0.5), alpha=RIDGE / weights[person], optimizer=None
        ).fit(scorer.embed(X[y == person]), np.zeros(7))
        deviation = process.predict(scorer.embed(probes), return_std=True)[1]
        assert_allclose(scores[:, person], -np.log(deviation**2))


def test_the_linear_scorer_is_the_cosine_under_the_shrunk_covariance():
    X, y, _, _ = planted((4, 30), (3, 5), 12, noise=2)
    X, y = X * np.arange(1, 13), y.to_numpy()
    extractor = FlatExtractor.learn(X)
    codes = extractor.extract(X)
    scorer = extractor.candidates(codes, y)["linear"]()
    scores = scorer.scores(codes, scorer.templates(codes.reshape(4, 30, 12), np.ones((4, 30))))
    means = X.reshape(4, 30, 12).mean(axis=1)
    root = np.linalg.cholesky(OAS().fit(X - means[y]).precision_)
    expected = 1 - cdist((X - X.mean(axis=0)) @ root, (means - X.mean(axis=0)) @ root, "cosine")
    assert_allclose(scores, expected, atol=0.01)  # scikit-learn counts no means in the freedom


def test_the_kernel_discriminant_separates_rings():
    X, y = make_circles(200, noise=0.05, factor=0.4, shuffle=False, random_state=0)
    scorer = KernelDiscriminant.learn(Spread.of(X, y).embedding(np.eye(2)), X, y)
    probes, truth = make_circles(100, noise=0.05, factor=0.4, random_state=1)
    scores = scorer.scores(probes, scorer.templates(X.reshape(2, 100, 2), np.ones((2, 100))))
    assert_array_equal(scores.argmax(axis=1), truth)


@given(st.integers(0, 99), st.sampled_from(["places", "whole"]), st.integers(1, 5))
def test_samples_of_no_weight_change_no_template(maps, seed, name, count):
    codes, scorer = maps
    if name == "whole":
        scorer = KernelSubspaces(Spread.of(codes, np.arange(90) // 15).embedding(np.eye(480)))
    samples = np.random.default_rng(seed).permutation(codes)[:12].reshape(2, 6, -1)
    weights = np.tile(np.arange(6) < count, (2, 1)).astype(float)
    padded, plain = (scorer.templates(samples[:, :n], weights[:, :n]) for n in (6, count))
    assert_allclose(scorer.scores(codes[:3], padded), scorer.scores(codes[:3], plain))


@given(st.integers(0, 99), st.floats(0.01, 10))
def test_whitening_inverts_the_shrunk_covariance(seed, shrinkage):
    covariance = np.cov(np.random.default_rng(seed).normal(size=(6, 4)))
    matrix = whitener(covariance, shrinkage)
    shrunk = covariance / covariance.diagonal().mean() + shrinkage * np.eye(6)
    assert_allclose(matrix @ matrix.T @ shrunk, np.eye(6), atol=1e-9)
