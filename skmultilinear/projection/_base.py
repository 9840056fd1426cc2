"""What the recognisers built on a TensorFaces basis share."""

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array
from skmultilinear._core import EnrollingRecognizer, on_snapshot, trained_who_stay
from skmultilinear._labels import RanksMixin, for_recognition, read_target
from skmultilinear.decomposition import MultilinearPCA, TuckerModel
from skmultilinear.projection._signatures import SignatureModel


class BasisRecognizer(RanksMixin, EnrollingRecognizer):
    """A recogniser that fits a ``basis`` and matches probes to its target signatures."""

    basis: MultilinearPCA | None
    _model: SignatureModel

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
        return self._as_samples(self._model.synthesize(table))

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

    def _fit_basis(self, X: Any, y: Any, factors: Any) -> TuckerModel:
        basis, y = self._unfitted_basis(), read_target(y, None, classes=True)
        basis.n_components = for_recognition(basis.n_components)
        self.basis_ = basis.fit(X, y, factors)
        self._read_as(basis)
        self.n_components_, self.n_iter_ = basis.n_components_, basis.n_iter_
        return basis.tucker_

    def _unlearn(self, labels: pd.Index) -> SignatureModel:
        model = self._model.forgotten(labels)
        if len(trained := trained_who_stay(model.grid, labels)) == model.grid.shape[0]:
            return model
        self.basis_ = basis = self.basis_._refitted(trained)
        self.n_components_, self.n_iter_ = basis.n_components_, basis.n_iter_
        return model.rebased(basis.tucker_)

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
