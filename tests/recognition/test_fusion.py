import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from skmultilinear.recognition._fusion import Calibration, Fold, learn_shares


def fold(leads, seed=0, n=600):
    """Independent scorers, each of which lifts the right one of 20 people by its lead."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(20, size=n)
    lift = np.multiply.outer(leads, np.eye(20)[truth])
    return Fold(rng.normal(size=lift.shape) + lift, truth)


@given(st.integers(0, 99), st.sampled_from([0.5, 1.5, 3, 10]))
def test_noise_gets_no_share_however_hard_the_task(seed, lead):
    shares = learn_shares([fold([lead, 0], seed)])
    assert_allclose(shares, [1, 0])


def test_independent_scorers_share_in_proportion_to_their_leads():
    assert_allclose(learn_shares([fold([1.2, 0.6], n=3000)]), [2 / 3, 1 / 3], atol=0.05)


def test_probabilities_hold_when_all_scores_draw_together():
    calibration, (scores, truth) = Calibration.learn([fold([2])], np.ones(1)), fold([2], 1, 3000)
    for scale in (1, 0.6):
        proba = softmax(calibration.log_probabilities(scale * scores[0]), axis=1)
        assert abs(proba.max(axis=1).mean() - np.mean(proba.argmax(axis=1) == truth)) < 0.08
