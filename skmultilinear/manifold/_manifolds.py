"""View manifolds: curves with one point for each view (section 2.2)."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.linalg import orthogonal_procrustes
from scipy.sparse import SparseEfficiencyWarning
from sklearn.base import BaseEstimator, clone
from sklearn.manifold import Isomap

from skmultilinear._backend import Array, filters_kept
from skmultilinear._core import VersionedMixin
from skmultilinear._linalg import Rank, count_components, divide, spectrum, unit

DEFAULT_VARIANCE = 0.95


class ViewManifold(VersionedMixin, BaseEstimator, ABC):
    """The interface of a view manifold: ``fit`` it to the views, then ``embed`` any view.

    A subclass implements ``place``. A cubic spline joins the points that it returns.

    Attributes
    ----------
    views_ : ndarray of shape (n_views,)
        The trained views.
    points_ : ndarray of shape (n_views, n_dimensions)
        Their points on the manifold.
    period_ : float or None
        The full turn, if the manifold is closed.

    Examples
    --------
    >>> class Line(ViewManifold):
    ...     def place(self, grams, n_dimensions):
    ...         return self.views_[:, None] / 10
    >>> Line().fit([0, 10, 30], np.eye(3)[None]).embed([25])
    array([[2.5]])
    """

    def fit(
        self,
        views: ArrayLike,
        grams: Array,
        *,
        period: float | None = None,
        n_dimensions: Rank = None,
    ) -> Self:
        """Place the trained views.

        Parameters
        ----------
        views : array-like of shape (n_views,)
            The views, as increasing numbers.
        grams : ndarray of shape (n_people, n_views, n_views)
            For each person, the inner products of their images under these views.
        period : float, optional
            The full turn, for a closed manifold.
        n_dimensions : int or float, optional
            The dimension of the space around the curve, or a fraction of the variance.

        Returns
        -------
        self : object
            The fitted manifold.
        """
        self.views_, self.period_ = np.asarray(views, dtype=float), period
        self.points_ = self.place(grams, n_dimensions) if len(self.views_) > 1 else np.zeros((1, 1))
        return self

    def embed(self, views: ArrayLike) -> Array:
        """Find the points of any views.

        Parameters
        ----------
        views : array-like of shape (n,)
            Views, in the unit of ``views_``.

        Returns
        -------
        ndarray of shape (n, n_dimensions)
            Their points.
        """
        known, points = self.views_, self.points_
        if len(known) == 1:
            return points.repeat(np.size(views), axis=0)
        if self.period_ is None:
            return CubicSpline(known, points, bc_type="natural")(views)
        known, points = np.append(known, known[0] + self.period_), np.vstack([points, points[0]])
        return CubicSpline(known, points, bc_type="periodic")(views)

    @abstractmethod
    def place(self, grams: Array, n_dimensions: Rank) -> Array:
        """Compute the trained views' points, of shape (n_views, n_dimensions), for ``fit``."""


class ConceptManifold(ViewManifold):
    """A manifold by design: half a circle, or a whole one if there is a period.

    References
    ----------
    C. Tian, G. Fan and X. Gao (2008). Multi-view face recognition by nonlinear tensor
    decomposition. ICPR. Section 2.2.

    Examples
    --------
    >>> ConceptManifold().fit([0, 20, 60], np.eye(3)[None]).embed([0, 30, 60]).round(3)
    array([[ 1.,  0.],
           [ 0.,  1.],
           [-1.,  0.]])
    """

    def place(self, grams: Array, n_dimensions: Rank) -> Array:
        """Put the views on the circle, whatever the data."""
        return self.embed(self.views_)

    def embed(self, views: ArrayLike) -> Array:
        """Find the points, of shape (n, 2), of any views. Two open views leave a line, (n, 1)."""
        if len(self.views_) == 1:
            return super().embed(views)
        turns = (np.asarray(views) - self.views_[0]) / (self.period_ or 2 * np.ptp(self.views_))
        if len(self.views_) == 2 and self.period_ is None:
            return turns[:, None]
        return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


class HybridManifold(ViewManifold):
    """A spline through the view coefficients of the M-mode SVD, in the views' order.

    The coefficients are centred, and scaled by the singular values. By default they keep 95% of
    the variance. N views get at most N - 2 dimensions, since with more the linear part of the
    RBF mapping would leave nothing to its kernels.

    References
    ----------
    C. Tian, G. Fan and X. Gao (2008). Multi-view face recognition by nonlinear tensor
    decomposition. ICPR. Section 2.2.

    Examples
    --------
    >>> images = np.random.default_rng(0).normal(size=(3, 5, 40))  # people, views, pixels
    >>> HybridManifold().fit([0, 10, 20, 30, 40], images @ images.mT).embed([15]).shape
    (1, 3)
    """

    def place(self, grams: Array, n_dimensions: Rank) -> Array:
        """Take the leading principal coordinates of the views, over all people."""
        points = principal_coordinates(grams.sum(axis=0))
        return points[:, : _dimension(points, n_dimensions)]


class DataManifold(ViewManifold):
    """A manifold learnt from each person's own images, then aligned and averaged.

    The paper rejects such manifolds because they depend on the person. ``disagreement_``
    measures how much they do.

    Parameters
    ----------
    embedding : transformer, optional
        Such as ``LocallyLinearEmbedding()``. By default, ``Isomap`` with two dimensions and
        four neighbours.

    Attributes
    ----------
    disagreement_ : float
        The share of the variance of the people's aligned manifolds that their mean leaves out.

    References
    ----------
    C. Tian, G. Fan and X. Gao (2008). Multi-view face recognition by nonlinear tensor
    decomposition. ICPR. Section 2.2.

    Examples
    --------
    >>> images = np.random.default_rng(0).normal(size=(3, 5, 40))  # people, views, pixels
    >>> DataManifold().fit([0, 10, 20, 30, 40], images @ images.mT).points_.shape
    (5, 2)
    """

    def __init__(self, embedding: Any = None) -> None:
        self.embedding = embedding

    def place(self, grams: Array, n_dimensions: Rank) -> Array:
        """Embed each person's views, and rotate the curves onto each other."""
        common = principal_coordinates(grams.sum(axis=0))
        embedding = Isomap(n_neighbors=4) if self.embedding is None else clone(self.embedding)
        params = embedding.get_params()
        size = _dimension(common, n_dimensions or params["n_components"])
        embedding.set_params(n_components=size)
        if params.get("n_neighbors"):
            embedding.set_params(n_neighbors=min(params["n_neighbors"], len(common) - 1))
        curves = np.zeros((len(grams), len(common), size))
        for curve, gram in zip(curves, grams, strict=True):
            if (points := principal_coordinates(gram)).any():
                with filters_kept(), warnings.catch_warnings():
                    # Isomap joins a graph that has come apart, which is cheap for so few points.
                    warnings.simplefilter("ignore", SparseEfficiencyWarning)
                    warnings.filterwarnings("ignore", "The number of connected components")
                    own = np.asarray(embedding.fit_transform(points))
                own = unit((own - own.mean(axis=0)).ravel()).reshape(own.shape)
                curve[:] = own @ orthogonal_procrustes(own, common[:, :size])[0]
        mean = curves.mean(axis=0)
        self.disagreement_ = float(divide(np.sum((curves - mean) ** 2), np.sum(curves**2)))
        return mean


def principal_coordinates(gram: Array) -> Array:
    """Centred points of total variance one, as far apart as vectors with these inner products."""
    centering = np.eye(len(gram)) - 1 / len(gram)
    variances, axes = spectrum(centering @ gram @ centering, gram.dtype)
    return axes * np.sqrt(divide(variances, variances.sum()))


def _dimension(points: Array, wanted: Rank) -> int:
    count = count_components(np.sum(points**2, axis=0), wanted or DEFAULT_VARIANCE)
    return max(1, min(count, len(points) - 2))
