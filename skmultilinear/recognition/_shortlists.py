"""Finding whom a probe may show, by one short vector for each person: their *key*."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._core import Pages
from skmultilinear._labels import objects
from skmultilinear._linalg import divide, highest

# Keys and probes are whole numbers, and their products stay below 2**24. So float32 adds them
# exactly, in any order, and a probe's shortlist does not depend on its batch.
KEY_STEPS, PROBE_STEPS = 127, 2**14
# People in a cohort. The fewer give a spread to within 15%, which names as many probes. Telling
# strangers rests on that spread, and needs the more.
NAMING_COHORT, STRANGERS_COHORT = 24, 128
MAX_LISTED = 4000  # bounds the time and memory of one probe


def key_rows(keys: Sequence[Array]) -> Array:
    """Each source's unit vectors side by side, as bytes."""
    return np.round(KEY_STEPS * np.hstack(list(map(to_host, keys)))).astype(np.int8)


def shortlist_lengths(n_entries: int, depth: float, mutings: Array) -> Array:
    """For each probe, given the share of the people that the gallery's own samples call for.

    Keys are made of whole samples, so they fail as a probe is covered or out of place, just as the
    scorers do that are muted then. A usual probe's muting is one, and at three keys tell little.
    """
    usual = 16 + isqrt(n_entries) // 3  # which holds the right person for 98% of rendered faces
    lengths = max(usual, depth * n_entries) * np.minimum(mutings, 10) ** 5
    return np.minimum(lengths, MAX_LISTED).astype(int)


class Shortlists(NamedTuple):
    """The entries that each probe is matched to: a *cohort*, and then the closest of the others.

    The cohort is the same for all probes, and shows how anyone scores.
    """

    closeness: Array  # (n, n_entries): the products with the keys
    entries: Array  # (n,), of arrays
    cohort: Array

    @classmethod
    def of(cls, probes: Array, lengths: Array, keys: Pages, cohort: Array) -> Self:
        """For probes that are no longer than one."""
        rounded = np.round(PROBE_STEPS * probes).astype(np.float32)
        closeness = np.hstack([rounded @ page.astype(np.float32).T for page in keys.pages])
        lists = []
        for row, length in zip(closeness, lengths, strict=True):
            others = row.copy()
            others[cohort] = -np.inf
            lists.append(
                np.concatenate([cohort, highest(others, min(length, len(row) - len(cohort)))])
            )
        return cls(closeness, objects(lists), cohort)

    def select(self, rows: Array) -> "Shortlists":
        """Those of some of the probes."""
        return Shortlists(self.closeness[rows], self.entries[rows], self.cohort)

    def extended(self, scores: Array) -> Array:
        """From each probe's scores of its listed entries, those of all, (n, n_entries).

        The others' are read off their keys. They get the cohort's mean and spread, but stay below
        the middle of the shortlist.
        """
        found, size = np.empty(self.closeness.shape), len(self.cohort)
        known = np.stack([[own[:size] for own in scores], self.closeness[:, self.cohort]])
        is_other = known[0] < known[0].max(axis=1, keepdims=True)  # the best may be the person
        is_other |= ~is_other.any(axis=1, keepdims=True)
        means, spreads = known.mean(axis=2, where=is_other), known.std(axis=2, where=is_other)
        slopes = divide(spreads[0], spreads[1])
        offsets = means[0] - slopes * means[1]
        for i, (entries, own) in enumerate(zip(self.entries, scores, strict=True)):
            middle = np.sort(own[size:])[(len(own) - size) // 2]
            np.minimum(slopes[i] * self.closeness[i] + offsets[i], middle - 1e-6, out=found[i])
            found[i, entries] = own
        return found
