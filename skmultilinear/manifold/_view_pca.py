"""View-based PCA, a baseline of the second paper."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import get_lapack_funcs

from skmultilinear._backend import Array, check_size
from skmultilinear._core import Gallery, Model, Recognizer
from skmultilinear._labels import allowed_cells
from skmultilinear._linalg import (
    Rank,
    check_finite,
    divide,
    is_rank,
    principal_axes,
    rounding_level,
    sample_mean,
    squared_norms,
)
from skmultilinear.manifold._cells import ViewCells, ViewModes, check_view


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
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
    n_components_ : ndarray of shape (n_views,)
        The size of each view's eigenspace.

    References
    ----------
    A. Pentland, B. Moghaddam and T. Starner (1994). View-based and modular eigenspaces for face
    recognition. CVPR.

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

    def _learn(self, X: Any, y: Any, factors: Any) -> Model:
        if not is_rank(self.n_components):
            raise ValueError(
                f"n_components must be one count, one fraction or None; got {self.n_components!r}."
            )
        X, grid = self._read(X, y, factors, classes=True)
        check_view(self.view, grid)
        data = ViewCells.of(X, grid, self.view)
        views = (cells.reshape(-1, X.shape[1]) for cells in data.cells.swapaxes(0, 1))
        is_whole = self.n_components is None and data.observed[:, 0].size <= X.shape[1]
        spaces = [
            _Hull.of(own) if is_whole else _Eigenspace.of(own, self.n_components) for own in views
        ]
        self.n_components_ = np.array([space.rank for space in spaces])
        gallery, variance = Gallery.of(grid.levels[0], y), squared_norms(data.cells).mean()
        return _EigenspaceModel(grid, gallery, data.modes, spaces, data.mean, variance)


class _Eigenspace(NamedTuple):
    mean: Array
    axes: Array  # (rank, n_features)
    cells: Array  # (n_cells, rank)

    @classmethod
    def of(cls, cells: Array, rank: Rank) -> Self:
        span = principal_axes(cells, rank)
        return cls(span.mean, span.vectors, span.project(cells))

    @property
    def rank(self) -> int:
        return len(self.axes)

    def distances(self, X: Array, norms: Array) -> tuple[Array, Array]:
        """Squared distances from the eigenspace, and within it from each cell."""
        coordinates = X @ self.axes.T - self.mean @ self.axes.T
        inside = squared_norms(coordinates)
        within = inside[:, None] - 2 * coordinates @ self.cells.T + squared_norms(self.cells)
        return norms - 2 * (X @ self.mean) + self.mean @ self.mean - inside, within


class _Hull(NamedTuple):
    """An eigenspace with all its components is the span of its cells, and needs no eigenvectors."""

    mean: Array
    cells: Array  # (n_cells, n_features), less the mean
    lengths: Array  # of the cells, squared
    pivots: Array  # the cells that are a basis
    inverse_root: Array  # of their Gram matrix: the inverse of its Cholesky factor

    @classmethod
    def of(cls, cells: Array) -> Self:
        check_size(len(cells) ** 2, f"The PCA of {len(cells):,} samples", "Use fewer features.")
        cells = cells - (mean := sample_mean(cells))
        gram = cells @ cells.T
        lengths = gram.diagonal().copy()
        floor = rounding_level(len(gram), gram.dtype) * lengths.sum()
        factorize, invert = get_lapack_funcs(["pstrf", "trtri"], [gram])
        root, pivots, rank, _ = factorize(gram.T, tol=floor, lower=True, overwrite_a=True)
        root = np.tril(root[:rank, :rank])
        return cls(
            mean, cells, lengths, pivots[:rank] - 1, invert(root, lower=True)[0] if rank else root
        )

    @property
    def rank(self) -> int:
        return max(len(self.pivots), 1)

    def distances(self, X: Array, norms: Array) -> tuple[Array, Array]:
        """As for an eigenspace."""
        products = X @ self.cells.T - self.cells @ self.mean
        inside = squared_norms(products[:, self.pivots] @ self.inverse_root.T)
        within = inside[:, None] - 2 * products + self.lengths
        return norms - 2 * (X @ self.mean) + self.mean @ self.mean - inside, within


@dataclass(frozen=True, eq=False)
class _EigenspaceModel(Model):
    modes: ViewModes
    spaces: list[_Eigenspace | _Hull]
    mean: Array
    variance: float

    def scores(self, X: Array, known: Array | None = None) -> Array:
        return -self._match(X, known)[1].min(axis=2)

    def estimate(self, X: Array, known: Array | None = None) -> Array:
        views, distances = self._match(X, known)
        nearest = distances.reshape(len(X), -1).argmin(axis=1)
        people, conditions = np.divmod(nearest, distances.shape[2])
        return self.modes.estimates(people, views, conditions)

    def values_per_probe(self, n_features: int) -> int:
        return 2 * n_features + 6 * len(self.spaces[0].cells)

    def _match(self, X: Array, known: Array | None) -> tuple[Array, Array]:
        """Each probe's view, and its distances there, of shape (n, people, conditions)."""
        with np.errstate(invalid="ignore", over="ignore"):
            X = np.asarray(X - self.mean, self.mean.dtype)
            norms = check_finite(squared_norms(X))
        views, least = np.zeros(len(X), dtype=np.intp), np.full(len(X), np.inf)
        distances = np.empty((len(X), len(self.spaces[0].cells)), X.dtype)
        if known is not None:
            held = self.modes.views(known)
            allowed = allowed_cells(self.modes.others(known), self.modes.sizes)
            ruled_out = ~np.tile(allowed, self.grid.shape[0])
        for view, space in enumerate(self.spaces):
            residuals, within = space.distances(X, norms)
            if known is not None:
                within[ruled_out | ((held >= 0) & (held != view))[:, None]] = np.inf
            # With few features every eigenspace leaves no residual, and the nearest cell decides.
            cost = residuals + 1e-4 * within.min(axis=1)
            better = cost < least
            views[better], least[better] = view, cost[better]
            distances[better] = within[better] + residuals[better, None]
        return views, divide(distances, self.variance).reshape(len(X), self.grid.shape[0], -1)
