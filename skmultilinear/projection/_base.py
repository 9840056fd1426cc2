"""What the recognisers built on a TensorFaces basis share."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import clone

from skmultilinear._gallery import Gallery
from skmultilinear._labels import RanksMixin
from skmultilinear._recognizer import Recognizer
from skmultilinear._validation import atomic
from skmultilinear.decomposition import MultilinearPCA


class BasisRecognizer(RanksMixin, Recognizer):
    """A recogniser that fits a ``basis`` and matches probes to its target signatures."""

    basis: MultilinearPCA | None

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Learn the basis, and a signature for each level of each factor.

        Parameters
        ----------
        X : array-like of shape (n_samples, *sample_shape)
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
        for name in {"sample_shape_", "n_features_in_", "feature_names_in_"} & set(vars(self)):
            setattr(basis, name, getattr(self, name))
        basis._set_grid(grid)
        self.basis_ = basis._decompose(X, grid)
        self.n_components_, self.n_iter_ = basis.n_components_, basis.n_iter_
        self._signatures = basis._modes[0]
        self._set_gallery(Gallery.of(grid.levels[0], y))
        self._prepare()
        return self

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

    def _check_params(self) -> None:
        raise NotImplementedError

    def _prepare(self) -> None:
        """Do in ``fit`` the work that all probes share."""
        raise NotImplementedError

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
