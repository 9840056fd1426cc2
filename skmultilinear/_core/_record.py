"""The samples and labels that a recogniser keeps, in terms that outlast its design."""

from collections.abc import Callable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array, to_host
from skmultilinear._core._gallery import Gallery, Samples
from skmultilinear._labels import FactorDict


class RecordedBatch(NamedTuple):
    """Some samples, on the host."""

    samples: Array  # (n, size): the parts, side by side
    codes: Array  # (n, n_factors): positions among the levels, the target first; -1 where unknown
    conditions: Array | None = None  # for samples that ``adapt`` was given, the condition of each


class Record(NamedTuple):
    """What another recogniser could be built from. The model file holds it as ``gallery``."""

    levels: FactorDict
    parts: Mapping[str, tuple[int, ...]]  # the name and shape of each part of a sample
    batches: list[RecordedBatch]  # the gallery's own, if it has samples; then any adapted ones

    def part(self, name: str) -> Array:
        """One part of each of the gallery's own samples, in its shape."""
        shapes = list(self.parts.values())[: list(self.parts).index(name) + 1]
        end = sum(map(prod, shapes))
        return self.batches[0].samples[:, end - prod(shapes[-1]) : end].reshape(-1, *shapes[-1])


def recorded(
    gallery: Gallery, codes_of: Callable[[Array], Array], n_factors: int
) -> list[RecordedBatch]:
    """The gallery's samples, if any. `codes_of` reads the first factors from their `conditions`."""
    entries = np.flatnonzero([own is not None for own in gallery.samples])
    if not (people := gallery.samples_of(entries)):
        return []
    values, known = Samples.join(people)
    owners = gallery.owners[entries].repeat([len(own.conditions) for own in people])
    codes = np.c_[owners, codes_of(known)]
    codes = np.pad(codes, [(0, 0), (0, n_factors - codes.shape[1])], constant_values=-1)
    return [RecordedBatch(to_host(values), codes)]
