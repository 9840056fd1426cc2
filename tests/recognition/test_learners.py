"""The parts of adaptation, against their equations written out."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_t
from sklearn.linear_model import Ridge

from skmultilinear import MultilinearClassifier
from skmultilinear.recognition._adaptation import _cells, _neighbours
from skmultilinear.recognition._adaptation._batches import Batch
from skmultilinear.recognition._adaptation._effects import RandomEffects, random_effects
from skmultilinear.recognition._adaptation._labelling import Labeller
from tests.helpers import subjects

RNG = np.random.default_rng(0)
LABELS = np.array([0, 0, 0, 1, 1, 2])  # and none of class 3
BELIEFS = np.eye(4)[LABELS]


def unlabelled(values, scores):
    return Batch(values, np.zeros(len(values), int), np.full(len(values), -1), scores)


def cell_learner():
    offsets, interactions = RNG.uniform(1, 9, (2, 3))
    effects = RandomEffects(
        np.eye(3),
        RNG.normal(size=(4, 3)),
        offsets,
        interactions,
        np.eye(3),
        np.ones(3),
        np.zeros((4, 1)),
        True,
    )
    return _cells.CellLearner(unlabelled(RNG.normal(size=(6, 3)), np.zeros((6, 4))), effects)


def test_the_cells_are_a_gaussian_posterior():
    learner = cell_learner()
    cells = learner.expert(BELIEFS, None, 1)
    for axis in range(3):
        prior = learner.offsets[axis] + np.diag(learner.interactions[:, axis])
        among = prior[np.ix_(LABELS, LABELS)] + np.eye(6)
        residuals = (learner.vectors - learner.means[LABELS])[:, axis]
        moved = prior[:, LABELS] @ np.linalg.solve(among, residuals)
        assert_allclose(cells.means[:, axis], learner.means[:, axis] + moved)
    probes = RNG.normal(size=(5, 3))
    pairs = zip(cells.means, cells.variances, strict=True)
    expected = np.transpose(
        [multivariate_t(m, np.diag(v), _cells.TAIL).logpdf(probes) for m, v in pairs]
    )
    assert_allclose(cells(probes, None), cells.weight * (expected - expected.max(1, keepdims=True)))


def test_a_held_out_sample_is_not_in_its_own_cell():
    learner = cell_learner()
    learner.offsets[:] = 1e-12  # the offset alone is not left out
    held_out = learner.held_out(BELIEFS)
    for row, scores in enumerate(held_out):
        without = learner.expert(BELIEFS * (np.arange(6) != row)[:, None], None, 1)
        assert_allclose(scores - scores.max(), without(learner.vectors[[row]], None)[0], atol=1e-6)


def test_the_regression_leaves_each_sample_out():
    for size in 4, 9:  # on either side of the number of samples
        batch = unlabelled(RNG.normal(size=(6, size)), RNG.normal(size=(6, 4)))
        learner = _neighbours.NeighbourLearner(batch, [slice(0, size)], False)
        for row, shares in enumerate(learner._regressed(BELIEFS)[0]):
            others = np.arange(6) != row
            ridge = Ridge(_neighbours.RIDGE, fit_intercept=False)
            ridge.fit(learner.vectors[others], BELIEFS[others])
            assert_allclose(shares, ridge.predict(learner.vectors[[row]])[0], atol=1e-9)


def test_balancing_gives_each_class_its_prior_share():
    learner, priors = cell_learner(), np.array([0.1, 0.2, 0.3, 0.4])
    scores = RNG.normal(size=(6, 4))
    handicaps = Labeller(learner, priors)._balanced(scores, np.zeros((1, 4)), 1e-9)
    assert_allclose(softmax(scores + handicaps, axis=1).mean(axis=0), priors, atol=0.005)


def test_planted_variances_are_recovered():
    model = MultilinearClassifier().fit(*subjects(60, n_features=6))
    effects = random_effects(model._model._exemplars)
    assert_allclose(effects.interactions.mean(), (0.4 / 0.45) ** 2, rtol=0.15)
    assert_allclose(effects.offsets.mean(), (1.2 / 0.45) ** 2, rtol=0.25)
