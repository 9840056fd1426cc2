"""Finding whom a probe may show, by one short vector for each person: their *key*."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._core import Pages
from skmultilinear._linalg import divide, evenly_spaced, highest

# Keys and probes are whole numbers, and their products stay below 2**24. So float32 adds them
# exactly, in any order, and a probe's shortlist does not depend on its batch.
KEY_STEPS, PROBE_STEPS = 127, 2**14
N_COHORT = 24  # people, who give a spread to within about 15%


def key_rows(keys: Sequence[Array]) -> Array:
    """Each source's unit vectors side by side, as bytes."""
    return np.round(KEY_STEPS * np.hstack(list(map(to_host, keys)))).astype(np.int8)


def shortlist_length(n_entries: int) -> int:
    """On faces, the right person's rank by the keys grows about as the root of their number."""
    return 16 + isqrt(n_entries) // 3


class Shortlists(NamedTuple):
    """The entries that each probe is matched to: a *cohort*, and then the closest of the others.

    The cohort is the same for all probes, and shows how anyone scores.
    """

    closeness: Array  # (n, n_entries): the products with the keys
    entries: Array  # (n, n_listed)

    @classmethod
    def of(cls, probes: Array, keys: Pages, order: Array) -> Self:
        """For probes no longer than one. The cohort is spread evenly over the entries' `order`."""
        whole = np.round(PROBE_STEPS * probes).astype(np.float32)
        closeness = np.hstack([whole @ page.astype(np.float32).T for page in keys.pages])
        cohort, count = order[evenly_spaced(len(order), N_COHORT)], shortlist_length(len(order))
        is_other = ~np.isin(np.arange(len(order)), cohort)
        closest = [highest(np.where(is_other, row, -np.inf), count) for row in closeness]
        return cls(closeness, np.hstack([np.tile(cohort, (len(closest), 1)), closest]))

    def extended(self, scores: Array) -> Array:
        """From the listed entries' scores, those of all. The others' are read off their keys.

        They get the cohort's mean and spread, but stay below the middle of the shortlist.
        """
        cohort = scores[:, :N_COHORT]
        keys = self.closeness[:, self.entries[0, :N_COHORT]].astype(float)
        slopes = divide(cohort.std(axis=1), keys.std(axis=1))[:, None]
        found = slopes * self.closeness
        found += cohort.mean(axis=1, keepdims=True) - slopes * keys.mean(axis=1, keepdims=True)
        np.minimum(found, np.median(scores[:, N_COHORT:], axis=1, keepdims=True) - 1e-6, out=found)
        np.put_along_axis(found, self.entries, scores, axis=1)
        return found
