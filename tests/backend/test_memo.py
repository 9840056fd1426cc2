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
