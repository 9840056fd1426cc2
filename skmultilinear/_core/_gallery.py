"""The people whom a recogniser knows: their labels, their samples and their templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skmultilinear._backend import (
    Array,
    namespace,
    on_device,
    on_host,
    remembered,
    take,
    to_host,
    zeros,
)
from skmultilinear._labels import (
    TARGET,
    Grid,
    check_kind,
    dropped,
    encode,
    join,
    kind,
    locate,
    positions,
    present,
    read_target,
)
from skmultilinear._linalg import Groups, renumbered


class NobodyLeft(ValueError):
    """A call to ``forget`` names all the people whom a model is made of."""


class Samples(NamedTuple):
    """Samples as a recogniser has reduced them, and what it knows of their conditions."""

    values: Array
    conditions: Array  # on the host

    def select(self, rows: Array) -> "Samples":
        """Some of the samples."""
        return Samples(take(self.values, rows), self.conditions[rows])

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        """All the samples of several parts."""
        values, conditions = zip(*parts, strict=True)
        return cls(namespace(values[0]).concat(values), np.concatenate(conditions))


@dataclass(frozen=True, eq=False)
class Gallery:
    """Sorted labels, and the entries that probes are matched to. Every change gives a new gallery.

    Entry i belongs to ``levels[owners[i]]``, and has ``samples[i]`` and row i of each array in
    `templates`. An entry without samples, such as a signature that a decomposition gave, cannot be
    learnt again, so further samples of its owner make a second entry.
    """

    levels: pd.Index
    owners: Array
    samples: tuple[Samples | None, ...]
    templates: Mapping[str, Array] = field(default_factory=dict)
    text_array: bool = False

    @classmethod
    def of(cls, levels: pd.Index, y: Any, samples: Sequence[Samples] = ()) -> "Gallery":
        """One entry for each trained level, in the type of y, and as yet without a template."""
        if not on_host(y) and isinstance(dtype := read_target(y, None).dtype, pd.CategoricalDtype):
            codes = positions(dtype.categories, levels)
            levels = pd.CategoricalIndex(pd.Categorical.from_codes(codes, dtype=dtype))
        text_array = kind(levels) == "string" and _is_text_array(y) and _numpy_keeps(levels)
        own = tuple(samples) or (None,) * len(levels)
        return cls(levels, np.arange(len(levels)), own, text_array=text_array)

    @property
    @remembered
    def classes(self) -> Array:
        """The labels, in the type that y had."""
        return np.asarray(self.levels, dtype=str if self.text_array else None)

    @property
    @remembered
    def oldest_entries(self) -> Array:
        """One entry for each level: its trained one, if it has one."""
        return np.unique(self.owners, return_index=True)[1]

    def samples_of(self, entries: Array) -> list[Samples]:
        """The samples of those entries that have some."""
        return [own for entry in entries if (own := self.samples[entry]) is not None]

    def with_samples(self, labels: pd.Series, new: Samples) -> tuple["Gallery", Array]:
        """The gallery with these samples added, and the entries that now need a template."""
        owners, levels = encode(join(self.levels[self.owners], labels), by_value=True)
        owners, new_owners = owners[: len(self.owners)].tolist(), owners[len(self.owners) :]
        samples, changed = list(self.samples), []
        entries = {owner: i for i, owner in enumerate(owners) if samples[i] is not None}
        order = np.argsort(new_owners, kind="stable")
        named, starts = np.unique(new_owners[order], return_index=True)
        for owner, rows in zip(named.tolist(), np.split(order, starts[1:]), strict=True):
            if owner not in entries:
                entries[owner] = len(owners)
                owners.append(owner)
                samples.append(None)
            entry, own = entries[owner], new.select(rows)
            earlier = samples[entry]
            samples[entry] = own if earlier is None else Samples.join([earlier, own])
            changed.append(entry)
        text_array = self.text_array and _numpy_keeps(labels)
        grown = replace(
            self,
            levels=levels,
            owners=np.array(owners),
            samples=tuple(samples),
            text_array=text_array,
        )
        return grown, np.sort(changed)

    def with_templates(self, entries: Array, new: Mapping[str, Array]) -> "Gallery":
        """The gallery in which ``entries[i]``, which ascend, has row i of each new array."""
        if len(entries) == len(self.owners):
            return replace(self, templates=dict(new))
        templates = dict(self.templates)
        for name, rows in new.items():
            index = np.arange(len(self.owners))
            index[entries] = templates[name].shape[0] + np.arange(len(entries))
            templates[name] = take(stack_padded([templates[name], rows]), index)
        return replace(self, templates=templates)

    def stays(self, labels: pd.Index) -> Array:
        """A mask of the entries that belong to none of these labels."""
        return ~np.isin(self.owners, positions(self.levels, labels))

    def without(self, labels: pd.Index) -> "Gallery":
        """The gallery less these labels' entries. The others keep their order."""
        stays = self.stays(labels)
        entries = np.flatnonzero(stays)
        return replace(
            self,
            levels=dropped(self.levels, labels),
            owners=renumbered(self.owners[stays]),
            samples=tuple(compress(self.samples, stays)),
            templates={name: take(own, entries) for name, own in self.templates.items()},
        )

    def first_entries(self, labels: pd.Series) -> Array:
        """The oldest entry of each of these labels."""
        return self.oldest_entries[locate(self.levels, labels, TARGET)]

    def best(self, scores: Array) -> Array:
        """From a score for each entry, (n, n_entries), each label's highest, (n, n_labels)."""
        if len(self.owners) == len(self.levels):
            return take(scores, self.oldest_entries, axis=1)
        groups = Groups(self.owners)
        return groups.reduce(namespace(scores).max, groups.sort(scores.T)).T


def _is_text_array(y: Any) -> bool:
    """Whether y is a list or a NumPy array of text, as opposed to a column of a table."""
    return isinstance(y, list | tuple) or (on_host(y) and y.dtype.kind == "U")


def _numpy_keeps(texts: pd.Index | pd.Series) -> bool:
    """NumPy's own text type drops a final null character."""
    return not any(text.endswith("\0") for text in texts)


def stack_padded(parts: Sequence[Array]) -> Array:
    """Join templates along the first axis. Smaller ones end in zeros along the others."""
    largest = np.max([part.shape[1:] for part in parts], axis=0).tolist()
    joined, start = zeros((sum(part.shape[0] for part in parts), *largest), parts[0]), 0
    for part in parts:
        joined[slice(start, start + part.shape[0]), *map(slice, part.shape[1:])] = part
        start += part.shape[0]
    return joined


def known_entries(gallery: Gallery, y: Any, n_samples: int) -> Array:
    """The entry of each label in y; -1 where it is missing, or is -1 and no class."""
    entries = np.full(n_samples, -1)
    if y is None:
        return entries
    rows, labels = present(read_target(y, n_samples, gaps=True))
    is_given = np.array([label != -1 or label in gallery.levels for label in labels.tolist()], bool)
    rows, labels = rows[is_given], labels[is_given].infer_objects()
    check_kind(labels, gallery.levels, "The labels in y", loosely=True)
    if len(strangers := labels[positions(gallery.levels, labels) < 0]):
        raise ValueError(
            f"{strangers.tolist()[0]!r} is not a known class, and adapt learns only conditions. "
            "Enrol it first, or leave its samples out."
        )
    entries[rows] = gallery.first_entries(labels)
    return entries


def labels_to_forget(labels: Any, levels: pd.Index) -> pd.Index:
    """Those of the levels that the argument of ``forget`` names: one label, or several."""
    is_one_tuple = isinstance(labels, tuple) and labels in levels.tolist()
    if is_one_tuple or not is_list_like(labels):
        labels = [labels]
    labels = to_host(labels) if on_device(labels) else labels
    if not len(labels := labels if hasattr(labels, "dtype") else list(labels)):
        return levels[:0]
    labels = read_target(labels, None)
    check_kind(labels, levels, "The labels to forget")
    codes = np.unique(locate(levels, labels, TARGET))
    if len(codes) == len(levels):
        raise NobodyLeft(
            "That would forget everyone, and a model must know someone. Enrol the next people "
            "first, or delete the model."
        )
    return levels[codes]


def trained_who_stay(grid: Grid, labels: pd.Index) -> pd.Index:
    """For the papers' models, which describe everyone in terms of the trained people."""
    if not len(trained := dropped(grid.levels[0], labels)):
        raise NobodyLeft(
            "That would forget every trained person, but this model describes the enrolled ones "
            "by means of those. Fit it again on the people who stay."
        )
    return trained
