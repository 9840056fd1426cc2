import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skmultilinear._core._gallery import Gallery, Samples, stack_padded


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), max_size=4), st.booleans())
def test_samples_and_templates_stay_with_their_labels(calls, with_samples):
    """Each sample holds its label, and each template its entry's samples."""

    def samples(labels):
        return Samples(np.array(labels, float)[:, None] + 1, np.zeros((len(labels), 1), int))

    trained = [samples([3]), samples([6])] if with_samples else ()
    first = gallery = Gallery.of(pd.Index([3, 6]), [3, 6], trained).with_templates(
        np.arange(2), {"all": np.array([[4.0], [7.0]])}
    )
    for labels in calls:
        gallery, changed = gallery.with_samples(pd.Series(labels), samples(labels))
        for entry, own in zip(changed, gallery.samples_of(changed), strict=True):
            assert set(own.values.ravel()) == {gallery.levels[gallery.owners[entry]] + 1}
        rows = stack_padded([own.values.T for own in gallery.samples_of(changed)])
        gallery = gallery.with_templates(changed, {"all": rows})

    everyone = [3, 6, *(label for labels in calls for label in labels)]
    labels, counts = np.unique(everyone, return_counts=True)
    assert_array_equal(gallery.classes, labels)
    assert_array_equal(gallery.best(gallery.templates["all"][:, :1].T)[0], labels + 1)
    assert_array_equal(
        np.bincount(gallery.owners, (gallery.templates["all"] > 0).sum(axis=1)), counts
    )
    assert not with_samples or len(gallery.owners) == len(labels)
    assert first.templates["all"].tolist() == [[4], [7]] and len(first.samples) == 2
