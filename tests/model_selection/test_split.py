import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import LeaveOneGroupOut

from skmultilinear.model_selection import HoldOutLevels, LeaveOneViewOut

TABLE = pd.DataFrame({"view": [10, -10, 5, 0] * 2, "light": [*"aaaabbbb"]}, index=range(8, 0, -1))


@pytest.mark.parametrize(
    "labels",
    [{"groups": TABLE.view}, {"groups": list(TABLE.view)}, {"groups": TABLE}, {"factors": TABLE}],
)
def test_it_is_leave_one_group_out_on_the_view(labels):
    expected = LeaveOneGroupOut().split(TABLE, groups=TABLE.view)
    for ours, theirs in zip(LeaveOneViewOut().split(TABLE, **labels), expected, strict=True):
        assert_array_equal(np.hstack(ours), np.hstack(theirs))
    assert LeaveOneViewOut().get_n_splits(**labels) == 4


def test_inner_skips_the_ends_of_the_order():
    views = pd.Categorical([*"lfr"], categories=[*"lfr"], ordered=True)
    [(_, test)] = LeaveOneViewOut(inner=True).split(np.zeros(3), groups=views)
    assert list(test) == [1]


@pytest.mark.parametrize(
    "splitter, labels, message",
    [
        (LeaveOneViewOut(), {}, "groups=factors"),
        (HoldOutLevels({"view": [7]}), {"groups": TABLE}, "7 is not a known level"),
        (HoldOutLevels({"light": ["a", "b"]}), {"groups": TABLE}, "no training"),
        (HoldOutLevels({"view": 0, "light": "a"}), {"groups": TABLE.view}, "whole table"),
        (LeaveOneViewOut("pose"), {"factors": TABLE}, "'pose' is not a factor"),
        (LeaveOneViewOut("light", inner=True), {"factors": TABLE}, "with an order"),
        (LeaveOneViewOut(), {"groups": [1] * 8}, "at least 2"),
        (LeaveOneViewOut(), {"groups": [1, 2]}, "inconsistent"),
    ],
)
def test_errors(splitter, labels, message):
    with pytest.raises(ValueError, match=message):
        list(splitter.split(TABLE, **labels))


def test_held_out_levels_are_new_in_every_named_factor():
    splitter = HoldOutLevels([{"view": [0, 5], "light": "b"}, {"view": [10]}])
    splits = [[list(rows) for rows in split] for split in splitter.split(TABLE, factors=TABLE)]
    assert splits == [[[0, 1], [6, 7]], [[1, 2, 3, 5, 6, 7], [0, 4]]]
