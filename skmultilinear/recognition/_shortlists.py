"""Finding whom a probe may show, by one short vector for each person: their *key*."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._core import Pages
from skmultilinear._labels import objects
from skmultilinear._linalg import divide, evenly_spaced, highest

# Keys and probes are whole numbers, and their products stay below 2**24. So float32 adds them
# exactly, in any order, and a probe's shortlist does not depend on its batch.
KEY_STEPS, PROBE_STEPS = 127, 2**14
N_COHORT = 24  # people, who give a spread to within about 15%
MAX_LISTED = 4000  # bounds the time and memory of one probe


def key_rows(keys: Sequence[Array]) -> Array:
    """Each source's unit vectors side by side, as bytes."""
    return np.round(KEY_STEPS * np.hstack(list(map(to_host, keys)))).astype(np.int8)


def shortlist_lengths(n_entries: int, mutings: Array) -> Array:
    """Keys are made of whole samples, so they fail as a probe is covered or out of place.

    A usual probe has a muting of one. By three, the keys tell next to nothing.
    """
    usual = 16 + isqrt(n_entries) // 3  # it holds the right person for 98% of rendered faces
    return np.minimum(usual * mutings**5, min(n_entries - N_COHORT, MAX_LISTED)).astype(int)


class Shortlists(NamedTuple):
    """The entries that each probe is matched to: a *cohort*, and then the closest of the others.

    The cohort is the same for all probes, and shows how anyone scores.
    """

    closeness: Array  # (n, n_entries): the products with the keys
    entries: Array  # (n,), of arrays

    @classmethod
    def of(cls, probes: Array, mutings: Array, keys: Pages, order: Array) -> Self:
        """For probes no longer than one. The cohort is spread evenly over the entries' `order`."""
        whole = np.round(PROBE_STEPS * probes).astype(np.float32)
        closeness = np.hstack([whole @ page.astype(np.float32).T for page in keys.pages])
        cohort, handicaps = order[evenly_spaced(len(order), N_COHORT)], np.zeros_like(closeness[0])
        handicaps[cohort] = np.inf
        rows = zip(closeness, shortlist_lengths(len(order), mutings), strict=True)
        lists = [np.concatenate([cohort, highest(row - handicaps, count)]) for row, count in rows]
        return cls(closeness, objects(lists))

    def extended(self, scores: Array) -> Array:
        """From each probe's scores of its listed entries, those of all, (n, n_entries).

        The others' are read off their keys. They get the cohort's mean and spread, but stay below
        the middle of the shortlist.
        """
        found = np.empty(self.closeness.shape)
        cohort = np.array([own[:N_COHORT] for own in scores])
        keys = self.closeness[:, self.entries[0][:N_COHORT]].astype(float)
        slopes = divide(cohort.std(axis=1), keys.std(axis=1))
        offsets = cohort.mean(axis=1) - slopes * keys.mean(axis=1)
        for i, (entries, own) in enumerate(zip(self.entries, scores, strict=True)):
            middle = np.sort(own[N_COHORT:])[(len(own) - N_COHORT) // 2]
            np.minimum(slopes[i] * self.closeness[i] + offsets[i], middle - 1e-6, out=found[i])
            found[i, entries] = own
        return found
