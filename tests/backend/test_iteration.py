import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skmultilinear._backend import iterate


@given(st.lists(st.integers(1, 12), max_size=30), st.integers(0, 10))
def test_each_row_keeps_the_state_in_which_it_first_settled(goals, max_iter):
    def count(data, state):
        return [state[0] + 1], state[0] + 1 == data[0]

    goals = np.array(goals, int)
    [counts] = iterate(count, [goals], [0 * goals], max_iter)
    assert_array_equal(counts, np.minimum(goals, max_iter))
