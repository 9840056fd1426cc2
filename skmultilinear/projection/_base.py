"""What the recognisers built on a TensorFaces basis share."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import like, namespace, take, to_host
from skmultilinear._gallery import Gallery, Samples
from skmultilinear._labels import RanksMixin
from skmultilinear._newcomers import Donors
from skmultilinear._recognizer import EnrollingRecognizer
from skmultilinear._state import atomic, on_snapshot
from skmultilinear._typing import Array
from skmultilinear.algebra._products import outer_rows
from skmultilinear.decomposition import MultilinearPCA

INPUT_ATTRIBUTES = {"sample_shape_", "n_features_in_", "feature_names_in_", "_anchor", "_unit"}


class BasisRecognizer(RanksMixin, EnrollingRecognizer):
    """A recogniser that fits a ``basis`` and matches probes to its target signatures."""

    basis: MultilinearPCA | None

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Learn the basis, and a signature for each level of each factor.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Feature vectors or images.
        y : array-like of shape (n_samples,)
            The target factor, such as the person.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            The other factors, matched to X by position.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_params()
        basis = self._unfitted_basis()
        X, grid = self._read(X, y, factors, classes=True)
        for name in INPUT_ATTRIBUTES & set(vars(self)):
            setattr(basis, name, getattr(self, name))
        basis._set_grid(grid)
        self.basis_ = basis._decompose(X, grid, for_recognition=True)
        self.n_components_, self.n_iter_ = basis.n_components_, basis.n_iter_
        self._modes = [like(U, self._anchor) for U in basis._modes]
        self._prepare()
        self._gallery = self._with_signatures(
            Gallery.of(grid.levels[0], y), np.arange(grid.shape[0]), self._modes[0]
        )
        return self

    @on_snapshot
    def synthesize(self, table: Any) -> Array:
        """Build any known or enrolled target under any combination of the trained levels.

        A newcomer keeps the detail of their enrolled samples, which no signature could hold.

        Parameters
        ----------
        table : DataFrame or dict
            One column for each factor, the target included. Scalars in a dict are repeated.

        Returns
        -------
        ndarray of shape (n_rows, ...)
            The samples.
        """
        check_is_fitted(self)
        columns = self._grid.read_table(table)
        others = self.basis_._signatures(columns, range(1, len(columns)))
        entries = self._gallery.first_entries(columns[0])
        samples = self.basis_._build([to_host(take(self._signatures, entries)), *others])
        if not len(newcomers := np.unique(entries[entries >= self._grid.shape[0]])):
            return samples
        span, xp = self.basis_._span, namespace(samples)
        core = xp.reshape(span.vectors, (self._ranks[0], -1, span.n_features))
        donors, trained = Donors.of(self.basis_._modes[0], core, span.mean), self._conditions
        for entry, own in zip(newcomers, self._gallery.samples_of(newcomers), strict=True):
            rows, values = np.flatnonzero(entries == entry), to_host(own.values)
            allowed = self._grid.allowed_conditions(own.conditions)
            seen = trained[donors.likeliest(values, trained, allowed)]
            wanted = outer_rows([np.ones((len(rows), 1)), *(U[rows] for U in others)])
            predicted = self._as_samples(like(donors.predict(values, seen, wanted), samples))
            for index, row in enumerate(rows.tolist()):
                samples[row, ...] = predicted[index, ...]
        return samples

    def set_params(self, **params: Any) -> Self:
        """Set parameters, such as ``n_components__view=3`` or ``basis__center=False``.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self : object
            The estimator.
        """
        if params.get("basis", self.basis) is None and any(k.startswith("basis__") for k in params):
            params["basis"] = MultilinearPCA()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        return tags

    @abstractmethod
    def _check_params(self) -> None: ...

    @abstractmethod
    def _prepare(self) -> None:
        """Do in ``fit`` the work that all probes share."""

    @abstractmethod
    def _joint_signature(self, X: Array, codes: Array) -> Array:
        """One target signature from one person's samples and the levels known for them."""

    @property
    def _conditions(self) -> Array:
        """For each trained condition, the outer product of its levels' signatures."""
        modes, codes = self.basis_._modes[1:], self._grid.conditions
        rows = (U[own] for U, own in zip(modes, codes.T, strict=True))
        return outer_rows([np.ones((len(codes), 1)), *rows])

    @property
    def _ranks(self) -> list[int]:
        return list(self.n_components_.values())

    @property
    def _signatures(self) -> Array:
        return self._gallery.templates["signatures"]

    def _with_signatures(self, gallery: Gallery, entries: Array, signatures: Array) -> Gallery:
        return gallery.with_templates(entries, {"signatures": signatures})

    def _enroll(self, X: Array, y: pd.Series, codes: Array) -> None:
        """Keep the trained signatures, and one more for each label that has been enrolled."""
        gallery, entries = self._gallery.with_samples(y, Samples(like(X, self._anchor), codes))
        signatures = [self._joint_signature(*own) for own in gallery.samples_of(entries)]
        self._gallery = self._with_signatures(gallery, entries, namespace(X).stack(signatures))

    def _unfitted_basis(self) -> MultilinearPCA:
        if self.basis is None:
            return MultilinearPCA(self.n_components)
        if not isinstance(self.basis, MultilinearPCA):
            raise ValueError(
                f"basis must be a MultilinearPCA or MultilinearICA, or None; got {self.basis!r}."
            )
        basis = clone(self.basis)
        if _is_set(self.n_components):
            if _is_set(basis.n_components):
                raise ValueError(
                    "n_components is set on both the recogniser and its basis. Set it on one."
                )
            basis.n_components = self.n_components
        return basis


def _is_set(n_components: object) -> bool:
    return bool(n_components) if isinstance(n_components, Mapping) else n_components is not None
