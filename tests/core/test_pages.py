import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skmultilinear._core import Pages


@given(st.integers(0, 99), st.lists(st.integers(1, 600), min_size=1, max_size=4))
def test_pages_act_as_one_array_that_never_changes(seed, counts):
    rng, pages, history = np.random.default_rng(seed), Pages(), []
    table = np.zeros(0, [("a", "i1", (3,)), ("b", "f4")])
    for count in counts:
        numbers = np.r_[np.flatnonzero(rng.random(len(table)) < 0.1), len(table) + np.arange(count)]
        table = np.r_[table, np.zeros(count, table.dtype)]
        table["b"][numbers], table["a"][numbers] = rng.random(len(numbers)), count % 100
        pages = pages.with_rows(numbers, table[numbers])
        history.append((pages, table))
        kept = np.union1d(np.flatnonzero(rng.random(len(table)) < 0.9), [0])
        pages, table = pages.only(kept), table[kept]
    for pages, table in history:
        order = rng.permutation(len(table))
        assert_array_equal(pages.rows(order), table[order])


def test_one_more_row_copies_one_page():
    pages = Pages().with_rows(np.arange(1000), np.ones((1000, 2)))
    grown = pages.with_rows(np.array([1000]), np.ones((1, 2)))
    assert [a is b for a, b in zip(pages.pages, grown.pages, strict=True)] == [True] * 3 + [False]
