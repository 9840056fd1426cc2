"""Getting the Gram matrices of the M-mode SVD in few passes over the data."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._linalg import Span, multi_mode_product

# Modes whose joint Gram matrix is this small share one pass over the data. The largest mode is
# cheaper on its own, as it can wait until the others have shrunk the tensor.
MAX_FIRST_GROUP, MAX_GROUP = 64, 400

Group = tuple[int, ...]


class GramSource(Protocol):
    """A tensor known through its Gram matrices."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def grams(self, groups: Sequence[Sequence[int]], matrices: Mapping[int, Array]) -> list[Array]:
        """The Gram matrix of each group of modes, after multiplying modes by `matrices`."""

    def span(self, matrices: Mapping[int, Array]) -> Span:
        """The basis left by multiplying modes by `matrices`."""


class JointGram(NamedTuple):
    """The Gram matrix of a group of modes, with two axes for each of them in ascending order."""

    group: Group
    values: Array

    def of_mode(self, mode: int, projections: Mapping[int, Array]) -> Array:
        """One mode's Gram matrix, once the group's other modes are projected on these columns."""
        modes, n = sorted(self.group), len(self.group)
        rows = {i: projections[m].T for i, m in enumerate(modes) if m != mode and m in projections}
        gram = multi_mode_product(self.values, rows | {i + n: U for i, U in rows.items()})
        own = modes.index(mode)
        return np.einsum(gram, [*range(n), *(i + n * (i == own) for i in range(n))], [own, own + n])


class GramSchedule:
    """Groups a tensor's modes, and takes the first pass over it.

    The largest mode's Gram matrix costs most. If it `may_wait`, it is left out of that pass.
    """

    def __init__(self, tensor: GramSource, order: Sequence[int], *, may_wait: bool) -> None:
        self.tensor, self.groups = tensor, _group_modes(tensor.shape, order)
        waits = may_wait and len(self.groups) > 1 and len(self.groups[0]) == 1
        started = self.groups[1:] if waits else self.groups
        self.whole = dict(zip(started, self._grams(started, {}), strict=True))
        self.total = float(np.trace(self.whole[started[0]].of_mode(started[0][0], {})))

    def projected(self, group: Group, projections: Mapping[int, Array]) -> JointGram:
        """A group's Gram matrix, once the modes outside it are projected on these columns."""
        others = {mode: projections[mode].T for mode in sorted(projections) if mode not in group}
        if len(others) == 1 and group in self.whole:
            [(mode, rows)] = others.items()
            if 2 * len(rows) > rows.shape[1]:  # less is dropped than kept
                dropped = np.linalg.qr(rows.T, mode="complete").Q[:, len(rows) :]
                [lost] = self._grams([group], {mode: dropped.T})
                return JointGram(group, self.whole[group].values - lost.values)
        return self._grams([group], others)[0]

    def _grams(self, groups: Sequence[Group], matrices: Mapping[int, Array]) -> list[JointGram]:
        """One pass over the data. Its results are small, so the rest happens on the host."""
        grams = self.tensor.grams(list(map(sorted, groups)), matrices)
        return [
            JointGram(
                group, to_host(gram).reshape(2 * [self.tensor.shape[m] for m in sorted(group)])
            )
            for group, gram in zip(groups, grams, strict=True)
        ]


def _group_modes(shape: Sequence[int], order: Sequence[int]) -> list[Group]:
    groups = [[order[0]]]
    for mode in order[1:]:
        limit = MAX_GROUP if len(groups) > 1 else MAX_FIRST_GROUP
        if shape[mode] * prod(shape[m] for m in groups[-1]) > limit:
            groups.append([])
        groups[-1].append(mode)
    return [tuple(group) for group in groups]
