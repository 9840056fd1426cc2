"""View-based PCA, a baseline of the second paper."""

from typing import Any, Self

import numpy as np

from skmultilinear._gallery import Gallery
from skmultilinear._recognizer import Recognizer
from skmultilinear._state import atomic
from skmultilinear._typing import Array, Rank
from skmultilinear.algebra._numerics import check_finite, divide, squared_norms
from skmultilinear.algebra._principal import principal_axes
from skmultilinear.algebra._svd import is_rank
from skmultilinear.manifold._cells import ViewCells, check_view, split_conditions


class ViewBasedPCAClassifier(Recognizer):
    """One eigenspace for each view (Pentland, Moghaddam and Starner, 1994).

    The eigenspace that leaves the least residual gives a probe's view, and the nearest cell in
    it gives the other labels. The scores are squared distances to the cells as that eigenspace
    has them, negated, in units of the cells' variance.

    Parameters
    ----------
    n_components : int, float or None, default=None
        The most components in each eigenspace, a fraction of its variance, or None for all.
    view : str, default="view"
        The view's name among the factors.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    n_components_ : ndarray of shape (n_views,)
        The size of each view's eigenspace.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = ViewBasedPCAClassifier(20).fit(faces.images, faces.target, factors=faces.factors)
    >>> model.predict_factors(faces.images[[100]])
       target  view  illumination
    0       2    45           -50
    """

    def __init__(self, n_components: Rank = None, *, view: str = "view") -> None:
        self.n_components = n_components
        self.view = view

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Find each view's eigenspace.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Feature vectors or images.
        y : array-like of shape (n_samples,)
            The target factor, such as the person.
        factors : DataFrame, Series or array of shape (n_samples, n_factors), optional
            The view and any further factors, matched to X by position.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if not is_rank(self.n_components):
            raise ValueError(
                f"n_components must be one count, one fraction or None; got {self.n_components!r}."
            )
        X, grid = self._read(X, y, factors, classes=True)
        check_view(self.view, grid)
        data = ViewCells.of(X, grid, self.view)
        self._view, self._further = data.view, data.further
        self._mean, self._variance = data.mean, squared_norms(data.cells).mean()
        views = (cells.reshape(-1, X.shape[1]) for cells in data.cells.swapaxes(0, 1))
        self._spaces = [_Eigenspace(cells, self.n_components) for cells in views]
        self.n_components_ = np.array([len(space.axes) for space in self._spaces])
        self._gallery = Gallery.of(grid.levels[0], y)
        return self

    @property
    def _values_per_sample(self) -> int:
        return 2 * self.n_features_in_ + 6 * len(self._spaces[0].gallery)

    def _match(self, X: Array) -> tuple[Array, Array]:
        """Each probe's view, and its distances there, of shape (n, people, conditions)."""
        with np.errstate(invalid="ignore", over="ignore"):
            X = np.asarray(X - self._mean, self._mean.dtype)
            norms = check_finite(squared_norms(X))
        views, least = np.zeros(len(X), dtype=np.intp), np.full(len(X), np.inf)
        distances = np.empty((len(X), len(self._spaces[0].gallery)), X.dtype)
        for view, space in enumerate(self._spaces):
            residuals, within = space.distances(X, norms)
            # With few features every eigenspace leaves no residual, and the nearest cell decides.
            cost = residuals + 1e-4 * within.min(axis=1)
            better = cost < least
            views[better], least[better] = view, cost[better]
            distances[better] = within[better] + residuals[better, None]
        return views, divide(distances, self._variance).reshape(len(X), len(self.classes_), -1)

    def _scores(self, X: Array) -> Array:
        return -self._match(X)[1].min(axis=2)

    def _estimate(self, X: Array) -> Array:
        views, distances = self._match(X)
        codes = np.empty((len(X), len(self.factor_names_)), dtype=np.intp)
        codes[:, 0], conditions = np.divmod(
            distances.reshape(len(X), -1).argmin(axis=1), distances.shape[2]
        )
        codes[:, self._further] = split_conditions(
            conditions, [self._grid.shape[m] for m in self._further]
        )
        if self._view is not None:
            codes[:, self._view] = views
        return codes


class _Eigenspace:
    def __init__(self, cells: Array, rank: Rank) -> None:
        span = principal_axes(cells, rank)
        self.mean, self.axes, self.gallery = span.mean, span.vectors, span.inner(cells)

    def distances(self, X: Array, norms: Array) -> tuple[Array, Array]:
        """Squared distances from the eigenspace, and within it from each cell."""
        coordinates = X @ self.axes.T - self.mean @ self.axes.T
        inside = squared_norms(coordinates)
        within = inside[:, None] - 2 * coordinates @ self.gallery.T + squared_norms(self.gallery)
        return norms - 2 * (X @ self.mean) + self.mean @ self.mean - inside, within
