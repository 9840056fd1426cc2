import weakref

import numpy as np

from skmultilinear._backend import remembered


def test_only_the_last_result_is_kept_and_no_longer_than_its_owner():
    class Value:
        @remembered
        def zeros(self, size):
            return np.zeros(size)

    value = Value()
    first = weakref.ref(value.zeros(1))
    assert value.zeros(1) is first()
    second = weakref.ref(value.zeros(2))
    assert first() is None and len(second()) == 2
    del value
    assert second() is None


def test_several_results_are_kept_if_asked_for():
    calls = []
    recall = remembered(lambda _, key: calls.append(key), count=2)
    for key in 1, 2, 1, 3, 2, 1:
        recall(np.random.Generator, key)
    assert calls == [1, 2, 3, 1]
