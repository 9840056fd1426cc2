"""The splits of the training samples on which ``fit`` tries its scorers."""

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._linalg import (
    Groups,
    evenly_spaced,
    fix_signs,
    rank_in_group,
    renumbered,
    thinned,
)

MIN_PEOPLE, MIN_SAMPLES = 12, 4  # in a trial, and for each of them, if there are that many
OUTWARD = 0.4  # the share of the conditions that an outward fold holds out


def trial_rows(owners: Array, limit: int) -> Array:
    """At most `limit` of the rows, sorted by owner, so that a trial costs the same at any size."""
    counts = np.bincount(owners)
    testable = np.flatnonzero(counts > 1) if np.sum(counts > 1) > 1 else np.arange(len(counts))
    n_people = max(MIN_PEOPLE, int(limit / max(counts[testable].mean(), MIN_SAMPLES)))
    chosen = testable[evenly_spaced(len(testable), n_people)]
    # The most samples a person that stay within the limit.
    caps = np.arange(1, limit + 1)
    totals = np.minimum(counts[chosen], caps[:, None]).sum(axis=1)
    rows = thinned(owners, int(caps[totals <= limit][-1]))
    return rows[np.isin(owners[rows], chosen)]


def held_out(features: Array, owners: Array, conditions: Array) -> list[Array]:
    """A mask of the test rows for each fold.

    Conditions are lined up along each of the two axes in which they differ most. One fold holds
    out every third, and so tests in between. The others hold out one end, and so reach outward.
    """
    conditions = renumbered(conditions)
    groups, n = Groups(conditions), int(conditions.max()) + 1
    means = to_host(groups.means(Groups(owners).deviations(features))).astype(float)
    means -= means.mean(axis=0)
    axes = fix_signs(np.linalg.eigh(means @ means.T)[1][:, ::-1][:, :2])
    first, second = (np.argsort(np.argsort(axes[:, i], kind="stable"))[conditions] for i in (0, -1))
    end = max(1, round(OUTWARD * n))
    # The second axis of a single turn of view is only the bend of the first.
    masks = [first % 3 == 1, first < end, (second if n > 8 else first) >= n - end]
    if np.median(np.bincount(renumbered(owners * n + conditions))) > 1:
        masks.append(rank_in_group(owners) % 4 == 1)  # new samples under the trained conditions
    masks = [mask & np.isin(owners, owners[~mask]) for mask in masks]  # nobody loses all samples
    unique = {mask.tobytes(): mask for mask in masks if mask.any()}
    return list(unique.values())
