"""A gallery of target signatures on a Tucker model: enrolling and synthesising (section 4.1)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, cast_like, namespace, take, to_host
from skmultilinear._core import Gallery, Model, Samples
from skmultilinear._linalg import outer_rows
from skmultilinear._tensor import Donors
from skmultilinear.decomposition import TuckerModel


@dataclass(frozen=True, eq=False)
class SignatureModel(Model):
    """The trained targets' signatures come first, then one for each label that was enrolled."""

    tucker: TuckerModel

    @abstractmethod
    def joint_signature(self, X: Array, codes: Array) -> Array:
        """One target signature from one person's samples and the levels known for them."""

    @abstractmethod
    def like(self, tucker: TuckerModel) -> Self:
        """The model of another basis, with the same settings and only its trained targets."""

    @property
    def signatures(self) -> Array:
        """Of shape (n_entries, rank)."""
        return self.gallery.templates["signatures"]

    def enrolled(self, X: Array, y: pd.Series, factors: pd.DataFrame) -> Self:
        """The model with a signature for each label in y, from all its enrolled samples."""
        new = Samples(cast_like(X, self.signatures), self.grid.known_codes(factors))
        return self._with_signatures(*self.gallery.with_samples(y, new))

    def rebased(self, tucker: TuckerModel) -> Self:
        """On a new basis for the gallery's trained targets, with the others enrolled on it."""
        model = self.like(tucker)
        entries = np.arange(tucker.grid.shape[0], len(self.gallery.owners))
        gallery = replace(self.gallery, templates=model.gallery.templates)
        return (
            model._with_signatures(gallery, entries)
            if len(entries)
            else replace(model, gallery=gallery)
        )

    def newcomer_templates(self, signatures: Array) -> dict[str, Array]:
        """What the gallery keeps of enrolled signatures."""
        return {"signatures": signatures}

    def synthesize(self, table: Any) -> Array:
        """Flat samples for a table of labels. A newcomer's are predicted from their own."""
        tucker, grid = self.tucker, self.grid
        targets, *columns = grid.read_table(table)
        others = [
            tucker.mode_matrices[m][grid.locate(m, c)] for m, c in enumerate(columns, start=1)
        ]
        entries = self.gallery.first_entries(targets)
        samples = tucker.synthesize([to_host(take(self.signatures, entries)), *others])
        if not len(newcomers := np.unique(entries[entries >= grid.shape[0]])):
            return samples
        span, trained = tucker.span, condition_weights(tucker)
        core = namespace(samples).reshape(span.vectors, (tucker.ranks[0], -1, span.n_features))
        donors = Donors.of(tucker.mode_matrices[0], core, span.mean)
        for entry, own in zip(newcomers, self.gallery.samples_of(newcomers), strict=True):
            rows, values = np.flatnonzero(entries == entry), to_host(own.values)
            allowed = grid.allowed_conditions(own.conditions)
            seen = trained[donors.likeliest(values, trained, allowed)]
            wanted = outer_rows([np.ones((len(rows), 1)), *(U[rows] for U in others)])
            predicted = cast_like(donors.predict(values, seen, wanted), samples)
            for index, row in enumerate(rows.tolist()):
                samples[row, ...] = predicted[index, ...]
        return samples

    def _with_signatures(self, gallery: Gallery, entries: Array) -> Self:
        signatures = [self.joint_signature(*own) for own in gallery.samples_of(entries)]
        templates = self.newcomer_templates(namespace(self.signatures).stack(signatures))
        return replace(self, gallery=gallery.with_templates(entries, templates))


def trained_gallery(tucker: TuckerModel, y: Any, **templates: Array) -> Gallery:
    """An entry for each row of the target's mode matrix, with any further templates."""
    signatures = cast_like(tucker.mode_matrices[0], tucker.span.mean)
    gallery = Gallery.of(tucker.grid.levels[0], y)
    return gallery.with_templates(gallery.owners, {"signatures": signatures, **templates})


def condition_weights(tucker: TuckerModel) -> Array:
    """For each trained condition, the outer product of its levels' signatures."""
    codes = tucker.grid.conditions
    rows = (U[own] for U, own in zip(tucker.mode_matrices[1:], codes.T, strict=True))
    return outer_rows([np.ones((len(codes), 1)), *rows])
