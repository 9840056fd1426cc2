"""Multilinear PCA: the TensorFaces model."""

from contextlib import nullcontext
from copy import copy
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, block_threads, check_size, namespace
from skmultilinear._core import (
    FactorEstimator,
    NamedTransformerMixin,
    atomic,
    check_choice,
    check_coefficients,
    check_number,
    check_samples,
    component_names,
    copy_attributes,
    on_snapshot,
)
from skmultilinear._labels import (
    FactorDict,
    Grid,
    Ranks,
    RanksMixin,
    positions,
    resolve_ranks,
    silent_ranks,
    warn_lowered,
)
from skmultilinear._linalg import SMALL_ORDER
from skmultilinear._tensor import CellMap, GramSource, check_levels, fit_modes, read_tensor
from skmultilinear.decomposition._tucker import TuckerModel


class MultilinearPCA(NamedTransformerMixin, RanksMixin, FactorEstimator):
    r"""Multilinear PCA (TensorFaces): one set of components for each factor.

    The sample of person p under view v and light l is modelled as

    .. math:: d_{pvl} = \mu + \mathcal{T} \times_P p_p^T \times_V v_v^T \times_L l_l^T

    (equation 2 of Vasilescu, 2011), for any number of factors. The mode matrices come from the
    M-mode SVD, refined by alternating least squares. Repeated cells are averaged, and missing
    ones are filled from the rest.

    This is not the MPCA of PyKale, which factors the rows and columns of pixels.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        A count, a fraction of the variance, or None for all; or a dict of those by factor
        name, where y is ``"target"`` and ``"*"`` is every factor not named.
    center : bool, default=True
        Whether to take the mean of the cells off first.
    max_iter : int, default=50
        The most sweeps of alternating least squares. 0 gives the truncated M-mode SVD.
    tol : float, default=1e-4
        Stop once the squared error falls by less than this fraction of itself.

    Attributes
    ----------
    tucker_ : TuckerModel
        The whole model, as one value.
    basis_ : ndarray of shape ranks + sample_shape
        The basis tensor.
    mean_ : ndarray of shape sample_shape
        The mean of the cells, or zeros if ``center=False``.
    mode_matrices_ : dict of DataFrame of shape (n_levels, rank)
        For each factor, one row of coefficients a level.
    explained_variance_ratio_ : dict of ndarray of shape (rank,)
        For each factor, the share of the variance along each of its components. Once least
        squares has refined the fit, this is a share of what the other factors keep.
    n_components_ : dict of int
        The ranks that were used.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
    n_iter_ : int
        The number of sweeps made.
    sample_shape_ : tuple of int
        The shape of one sample.
    n_features_in_ : int
        The size of one sample.

    References
    ----------
    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition.

    M. A. O. Vasilescu and D. Terzopoulos (2003). Multilinear subspace analysis of image ensembles.
    CVPR.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> pca = MultilinearPCA({"view": 4, "illumination": 2})
    >>> pca.fit(faces.images, faces.target, factors=faces.factors).basis_.shape
    (8, 4, 2, 48, 40)
    >>> pca.synthesize({"target": 3, "view": [-30, 30], "illumination": 15}).shape
    (2, 48, 40)
    """

    def __init__(
        self,
        n_components: Ranks = None,
        *,
        center: bool = True,
        max_iter: int = 50,
        tol: float = 1e-4,
    ) -> None:
        self.n_components = n_components
        self.center = center
        self.max_iter = max_iter
        self.tol = tol

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Decompose the labelled samples.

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
        X, grid = self._read(X, y, factors)
        check_choice(self.center, "center", (True, False))
        check_number(self.max_iter, "max_iter", integer=True)
        check_number(self.tol, "tol")
        ranks = resolve_ranks(self.n_components, grid)
        check_levels(grid.shape)  # before any holes are filled

        with block_threads() if max(grid.shape) <= SMALL_ORDER else nullcontext():
            tensor = self._data_tensor(X, grid)
            modes = fit_modes(tensor, ranks, grid.order, max_iter=self.max_iter, tol=self.tol)
            span = tensor.span({mode: U.T for mode, U in enumerate(modes.matrices)})
        tucker = self._change_axes(TuckerModel(span, modes.matrices, modes.variance_ratios, grid))

        self.tucker_, self.n_iter_ = tucker, modes.n_iter
        self.n_components_ = grid.by_name(tucker.ranks)
        self.explained_variance_ratio_ = grid.by_name(tucker.variance_ratios)
        warn_lowered(ranks, self.n_components_)
        return self

    @property
    def mode_matrices_(self) -> FactorDict:
        """For each factor, a table with a row for each level."""
        check_is_fitted(self)
        grid, matrices = self.tucker_.grid, self.tucker_.mode_matrices
        return grid.by_name(
            pd.DataFrame(U, levels.rename(name), component_names(name, U.shape[1]))
            for U, levels, name in zip(matrices, grid.levels, grid.names, strict=True)
        )

    @property
    def basis_(self) -> Array:
        """The basis tensor, of shape ranks + sample_shape."""
        check_is_fitted(self)
        shape = *self.n_components_.values(), *self.sample_shape_
        return namespace(self._reference).reshape(self.tucker_.span.vectors, shape)

    @property
    def mean_(self) -> Array:
        """The mean of the cells, in the shape of one sample."""
        check_is_fitted(self)
        return namespace(self._reference).reshape(self.tucker_.span.mean, self.sample_shape_)

    @on_snapshot
    def transform(self, X: Any) -> Array:
        """Compute the response tensors (equation 7), by the exact pseudo-inverse of the basis.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, product of the ranks)
            The flattened responses, named ``target0_view0, target0_view1, ...``.
        """
        X = check_samples(self, X, "transform")
        return self.tucker_.solve(X)

    @on_snapshot
    def inverse_transform(self, X: Any) -> Array:
        """Build the samples that have these responses.

        Parameters
        ----------
        X : array-like of shape (n_samples, product of the ranks)
            Flattened responses.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            The samples.
        """
        check_is_fitted(self)
        span = self.tucker_.span
        return self._as_samples(span.combine(check_coefficients(X, span.size)))

    @on_snapshot
    def synthesize(self, table: Any) -> Array:
        """Build the model's sample for any combinations of the trained levels.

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
        grid, matrices = self.tucker_.grid, self.tucker_.mode_matrices
        vectors = [matrices[m][grid.locate(m, own)] for m, own in enumerate(grid.read_table(table))]
        return self._as_samples(self.tucker_.synthesize(vectors))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        return tags

    def _output_names(self) -> list[str]:
        names = product(*(matrix.columns for matrix in self.mode_matrices_.values()))
        return ["_".join(parts) for parts in names]

    def _refitted(self, targets: pd.Index) -> Self:
        """A copy that is fitted on its own samples of only some targets, at the same ranks.

        At full rank the basis holds every cell, so nothing less would take a target out of it.
        """
        tucker, grid = self.tucker_, self.tucker_.grid
        people, conditions = np.indices((len(targets), len(grid.conditions))).reshape(2, -1)
        what = f"The samples of the {len(targets):,} people who stay"
        check_size(len(people) * self.n_features_in_, what, "Fit the model again on them.")
        codes = [positions(grid.levels[0], targets)[people], *grid.conditions[conditions].T]
        X = tucker.synthesize([U[own] for U, own in zip(tucker.mode_matrices, codes, strict=True)])
        y = pd.Series(targets[people], name=next(iter(grid.aliases), None))
        factors = pd.DataFrame(
            {grid.names[m]: grid.levels[m][codes[m]] for m in range(1, len(codes))}, y.index
        )
        twin = copy(self)
        twin.n_components = dict(self.n_components_)
        with silent_ranks():
            twin.fit(self._as_samples(X), y, factors)
        twin.n_components = self.n_components
        copy_attributes(self, twin, ["feature_names_in_", "_unit"])
        return twin

    def _data_tensor(self, X: Array, grid: Grid) -> GramSource:
        """The tensor D, with a mode for each factor and the features last."""
        return read_tensor(X, CellMap(X, grid.cells, grid.shape), center=self.center)

    def _change_axes(self, tucker: TuckerModel) -> TuckerModel:
        """Choose the axes within each mode's subspace. PCA keeps the principal ones."""
        return tucker
