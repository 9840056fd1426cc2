import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skmultilinear._linalg._groups import Groups, thinned


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30))
def test_groups_match_pandas(labels):
    labels = np.unique(labels, return_inverse=True)[1]
    rows = np.random.default_rng(0).normal(size=(len(labels), 3))
    groups, expected = Groups(labels), pd.DataFrame(rows).groupby(labels)
    assert_allclose(groups.means(rows), expected.mean())
    assert_allclose(groups.reduce(np.max, groups.sort(rows)), expected.max())
    assert_allclose(groups.deviations(rows), rows - expected.transform("mean"), atol=1e-12)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 12))
def test_thinning_keeps_evenly_spaced_rows_of_every_label(counts, limit):
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = thinned(labels, limit)
    assert np.bincount(labels[rows]).tolist() == np.minimum(counts, limit).tolist()
    assert np.diff(rows, prepend=-1).max() <= np.ceil(max(counts) / limit)
