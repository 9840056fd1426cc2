import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, get_config
from threadpoolctl import threadpool_info, threadpool_limits

from skmultilinear._backend import Block, map_blocks, map_rows, sum_rows


@given(
    st.integers(1, 300),
    st.integers(1, 5000),
    st.sampled_from([0.001, 0.1, 1024]),
    st.sampled_from(Block),
)
def test_blocks_of_rows_cover_the_rows_within_the_working_memory(n, values, megabytes, block):
    X, sizes = np.arange(2.0 * n).reshape(n, 2), []

    def double(rows):
        sizes.append(len(rows))
        return 2 * rows[:, :1]

    with config_context(working_memory=megabytes):
        assert_array_equal(map_rows(double, X, values, block), 2 * X[:, :1])
        assert_allclose(sum_rows(lambda rows: [rows.T @ rows], X)[0], X.T @ X)
    assert sum(sizes) == n and min(sizes) >= 1
    assert max(sizes) == 1 or 8 * values * max(sizes) <= megabytes * 2**20


def test_threads_share_the_settings_and_the_working_memory():
    def settings(_):
        return get_config()["working_memory"], get_config()["assume_finite"]

    with threadpool_limits(2), config_context(working_memory=10, assume_finite=True):
        assert set(map_blocks(settings, range(4))) == {(5, True)}
        threads = set(map_blocks(lambda _: threading.current_thread(), range(4), at_most=1))
    assert threads == {threading.current_thread()}


def test_each_worker_has_one_blas_thread():
    """Only a BLAS whose limit is per thread, such as MKL, can fail this."""

    def most(_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        assert set(map_blocks(most, range(4))) == {1}


def test_blas_gets_its_threads_back_after_an_error():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            list(map_blocks(lambda block: 1 / block, [1, 0, 2]))
        assert threadpool_info() == before
