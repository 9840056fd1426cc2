from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from skmultilinear._labels import Grid
from skmultilinear.recognition._conditions import MAX_CONDITIONS, Conditions
from skmultilinear.recognition._folds import held_out, trial_rows
from skmultilinear.recognition._population import CONTEXT, RIDGE, Population
from tests.helpers import planted

OWNERS, CONDITIONS = np.indices((30, 6)).reshape(2, -1)


def additive(n_conditions=6, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 1, 40)) + 3 * rng.normal(size=(n_conditions, 40))
    return (X + noise * rng.normal(size=X.shape)).reshape(-1, 40)


def errors(X, kept):
    """Of the predicted cells, and of the conditions' means in their place."""
    known = X[kept], OWNERS[kept], CONDITIONS[kept]
    population = Population.learn(*known, np.ones((1, 1)))
    deviations, seen = population.predict(*known, np.arange(30)), kept.reshape(30, 6)
    truth = X.reshape(30, 6, -1) - population.means
    assert_allclose(deviations[seen], truth[seen], atol=1e-9)
    return [np.linalg.norm(own[~seen]) for own in (deviations - truth, truth)]


def test_a_planted_person_is_predicted_from_one_sample():
    X = planted((30, 6), (3, 4), 60)[0]
    ours, means = errors(X, (OWNERS < 20) | (CONDITIONS == 2))
    assert ours < 0.2 * means


def test_each_part_is_a_ridge_regression_on_the_donors():
    rng = np.random.default_rng(0)
    X, parts = rng.normal(size=(180, 12)), rng.dirichlet([1, 1], size=4).T
    population = Population.learn(X, OWNERS, CONDITIONS, parts)
    population = replace(population, correlations=np.eye(6))  # so that no residual carries over
    x, donors, expected = rng.normal(size=(2, 12)), population.deviations, 0
    for shares in parts.repeat(3, axis=1):
        roots = np.sqrt(shares + CONTEXT)
        A = (donors[:, [1, 4]] * roots).reshape(30, -1).T
        b = ((x - population.means[[1, 4]]) * roots).ravel()
        mixture = Ridge(RIDGE * np.sum(A**2) / 30, fit_intercept=False).fit(A, b).coef_
        expected += shares * np.tensordot(mixture, donors, 1)
    [found] = population.predict(x, np.array([0, 0]), np.array([1, 4]), np.array([30]))
    assert_allclose(found[[0, 2, 3, 5]], expected[[0, 2, 3, 5]], atol=1e-9)


def test_people_are_linked_when_nobody_is_complete():
    ours, means = errors(additive(), np.abs(CONDITIONS - OWNERS % 6) <= 1)
    assert ours < 0.6 * means


def test_labels_that_explain_nothing_give_way_to_the_conditions_in_the_samples():
    X, shuffled = additive(noise=0.3), np.random.default_rng(0).permutation(CONDITIONS)
    for factors, used in [(CONDITIONS, True), (shuffled, False), (None, False)]:
        conditions, found = Conditions.learn(X, Grid.from_labels(OWNERS, factors, len(X)))
        assert (conditions.labelled is not None) == used
        assert adjusted_rand_score(CONDITIONS, found) == 1


def test_very_many_conditions_are_merged():
    X, (owners, levels) = additive(200), np.indices((30, 200)).reshape(2, -1)
    grid = Grid.from_labels(owners, levels, len(X))
    conditions, found = Conditions.learn(X, grid)
    assert len(conditions.means) == MAX_CONDITIONS
    assert_array_equal(conditions.assign(X, levels[:, None]), found)


def test_folds_reach_outward_and_in_between(faces):
    lit = (faces.factors.illumination == 0).to_numpy()
    owners, views = faces.target[lit].to_numpy(), faces.factors.view[lit]
    tests = held_out(faces.data[lit], owners, pd.factorize(views)[0])
    between, *outward = (set(views[test]) for test in tests)
    assert between in ({-15, 30}, {-30, 15})
    assert sorted(outward, key=min) == [{-30, -15}, {15, 30}]


def test_a_trial_keeps_to_its_budget_and_to_people_who_can_be_tested():
    owners = np.repeat(np.arange(300), np.resize([1, 3, 500], 300))
    rows = trial_rows(owners, 480)
    assert 400 < len(rows) <= 480
    assert not np.any(owners[rows] % 3 == 0)
