"""Multi-view recognition by nonlinear tensor decomposition."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, check_size
from skmultilinear._core import (
    EnrollingRecognizer,
    Gallery,
    NamedTransformerMixin,
    ProbabilityMixin,
    check_auto,
    check_choice,
    check_number,
    component_names,
    on_snapshot,
)
from skmultilinear._labels import (
    TARGET,
    Grid,
    Ranks,
    RanksMixin,
    binned,
    is_measured,
    resolve_ranks,
    warn_lowered,
)
from skmultilinear._linalg import Rank, mode_product, squared_norms
from skmultilinear.manifold import _learning
from skmultilinear.manifold._axis import ViewAxis
from skmultilinear.manifold._cells import ViewCells, check_view
from skmultilinear.manifold._enrolment import core_tensor
from skmultilinear.manifold._generator import ImageGenerator
from skmultilinear.manifold._inference import STEPS_BETWEEN_VIEWS, Inference
from skmultilinear.manifold._manifolds import (
    ConceptManifold,
    HybridManifold,
    ViewManifold,
    principal_coordinates,
)
from skmultilinear.manifold._model import ManifoldModel
from skmultilinear.manifold._rbf import RBFMapping

MANIFOLDS: dict[str, Callable[[], ViewManifold]] = {
    "hybrid": HybridManifold,
    "concept": ConceptManifold,
}


class NonlinearTensorFaceClassifier(
    NamedTransformerMixin, RanksMixin, ProbabilityMixin, EnrollingRecognizer
):
    r"""Recognise at any view, by a generative model on a view manifold.

    The model of Tian, Fan and Gao (2008). Person k at the point x of the manifold looks like

    .. math:: y = \mu + \mathcal{Z} \times_2 p^k \times_3 \psi(x)

    (their equation 1), where :math:`\psi` is a generalized RBF mapping. Identity and view are
    estimated in turn. Further factors, such as the light, are a linear mode whose coefficients
    are fitted to each probe.

    Views that are numbers may be unevenly spaced, or measured for every sample, in which case
    they are gathered in bins. Other labels are taken in the order of an ordered categorical, or
    else put in order from the data.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        The ranks, as in :class:`MultilinearPCA`. The view's is the manifold's dimension, which
        by default comes from the data.
    manifold : {"hybrid", "concept"} or ViewManifold, default="hybrid"
        The view manifold.
    domain : {"image", "coefficient"}, default="image"
        Whether to compare images (equations 4 to 6) or identity coefficients (equation 3).
    max_iter : int, default=10
        The most estimates of the identity. 1 is the paper's non-iterative form.
    solver : {"search", "linear"}, default="search"
        How to find the view. ``"search"`` takes the point of the manifold with the least
        expected image error. ``"linear"`` is the paper's: it reads the view from the linear part
        of the mapping, and projects it on the manifold.
    sigma : float or "auto", default="auto"
        The sigma of equations 2 and 4, as a fraction of the data's root mean square distance
        from its mean. ``"auto"`` minimises the log loss on training views left out in turn.
    kernel_width : float, default=0.4
        The width of the RBF kernels, in mean distances between neighbouring views.
    view : str, default="view"
        The view's name among the factors.
    period : float, optional
        The full turn, such as 360, if the views close on themselves.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels, enrolled ones included.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
    views_ : pandas.Index of shape (n_views,)
        The trained views, in their order along the manifold.
    manifold_ : ViewManifold
        The fitted manifold.
    mapping_ : RBFMapping
        The mapping from the manifold to the trained views' weights.
    identities_ : DataFrame of shape (n_classes, rank)
        The identity coefficients. A newcomer's are the nearest that the core can come.
    core_ : ndarray of shape (rank, n_psi, n_terms) + sample_shape
        The core tensor Z, with an axis for the identity, for ``mapping_.features``, and for the
        further factors' ``terms_``. It is computed when asked for.
    terms_ : ndarray of shape (n_conditions, n_terms)
        The coefficients of each combination of the further factors, the last varying fastest.
        Without any, a single 1.
    mean_ : ndarray of shape sample_shape
        The mean of the cells.
    n_components_ : dict of int
        The ranks that were used.
    sigma_ : float
        The relative sigma that was used.
    n_iter_ : int
        Always 1: fitting does not iterate.

    References
    ----------
    C. Tian, G. Fan and X. Gao (2008). Multi-view face recognition by nonlinear tensor
    decomposition. ICPR.

    A. Elgammal and C.-S. Lee (2004). Separating style and content on a nonlinear manifold. CVPR.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = NonlinearTensorFaceClassifier()
    >>> _ = model.fit(faces.images, faces.target, factors=faces.factors)
    >>> between = model.synthesize({"target": 3, "view": 20, "illumination": 15})
    >>> model.predict_factors(between).round()
       target  view  illumination
    0       3  20.0            15
    """

    _model: ManifoldModel

    def __init__(
        self,
        n_components: Ranks = None,
        *,
        manifold: str | ViewManifold = "hybrid",
        domain: str = "image",
        max_iter: int = 10,
        solver: str = "search",
        sigma: float | str = "auto",
        kernel_width: float = 0.4,
        view: str = "view",
        period: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.manifold = manifold
        self.domain = domain
        self.max_iter = max_iter
        self.solver = solver
        self.sigma = sigma
        self.kernel_width = kernel_width
        self.view = view
        self.period = period

    def _learn(self, X: Any, y: Any, factors: Any) -> ManifoldModel:
        sigma = self._check_params()
        X, grid = self._read(X, y, factors, classes=True)
        check_view(self.view, grid)
        ranks, n_people = resolve_ranks(self.n_components, grid), grid.shape[0]
        n_views = grid.shape[grid.view_mode(self.view)] if len(grid.shape) > 1 else 1
        check_size(
            n_people * max(n_people, n_views**2),
            f"Decomposing {n_people:,} targets at {n_views:,} views",
            "Round the views to fewer levels, or fit on fewer targets and enrol the rest.",
        )
        data = ViewCells.of(X, grid, self.view)
        view, further, sizes = data.modes
        axis = self._fit_manifold(data, grid, None if view is None else ranks[view])
        data.reorder(axis.codes)
        cells, closed = data.cells, axis.period is not None
        self.sigma_ = sigma or _learning.held_out_sigma(cells, data.observed, closed)
        variance = float(squared_norms(cells).mean())

        self.terms_, used = _learning.condition_terms(cells, sizes, [ranks[m] for m in further])
        images = _learning.term_images(cells, self.terms_)
        signatures = _learning.identity_signatures(images, self.mapping_, ranks[0])
        if signatures.shape[1] < len(signatures):
            _learning.confine(images, signatures)

        views = axis.subdivide(STEPS_BETWEEN_VIEWS)
        curve = self.manifold_.embed(views)
        generator = ImageGenerator.of(images, data.mean, self.mapping_.weights(curve))
        settings = variance, self.sigma_, self.domain, self.solver, self.max_iter
        trained = Inference(
            generator, self.mapping_, curve, closed, signatures, n_people, *settings
        )
        templates = {"images": generator.images, "signatures": signatures}
        gallery = Gallery.of(grid.levels[0], y).with_templates(np.arange(n_people), templates)

        by_mode = {0: signatures.shape[1], view: curve.shape[1]}
        by_mode.update(zip(further, used, strict=True))
        self.n_components_ = grid.by_name(by_mode[mode] for mode in range(len(ranks)))
        self.mean_, self.n_iter_ = data.mean.reshape(self.sample_shape_), 1
        warn_lowered(ranks, self.n_components_)
        geometry = data.modes, axis, self.manifold_, views, self.terms_
        return ManifoldModel(grid, gallery, *geometry, trained, trained)

    @property
    def identities_(self) -> pd.DataFrame:
        """The identity coefficients, of shape (n_classes, rank)."""
        check_is_fitted(self)
        gallery = self._model.gallery
        signatures = gallery.templates["signatures"][gallery.oldest_entries]
        columns = component_names(TARGET, signatures.shape[1])
        return pd.DataFrame(signatures, gallery.levels.rename(TARGET), columns)

    @property
    def core_(self) -> Array:
        """The core tensor of equation 1, of shape (rank, n_psi, n_terms) + sample_shape."""
        check_is_fitted(self)
        core = mode_product(core_tensor(self._model.trained), self.mapping_.solution, 1)
        return core.astype(self.mean_.dtype).reshape(*core.shape[:3], *self.sample_shape_)

    @on_snapshot
    def transform(self, X: Any) -> Array:
        """Estimate each sample's identity coefficients and view.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, rank + 1)
            The coefficients ``target0, ...``, then the view. Views that are not numbers count
            0, 1, ... along ``views_``. A model without views has no such column.
        """
        return self._map("transform", X, "coefficients")

    @on_snapshot
    def synthesize(self, table: Any) -> Array:
        """Build any known or enrolled target at any view, under trained levels of other factors.

        Parameters
        ----------
        table : DataFrame or dict
            One column for each factor, the target included. Scalars in a dict are repeated.
            A view beyond the ends of an open manifold gets the nearest end.

        Returns
        -------
        ndarray of shape (n_rows, ...)
            The samples.
        """
        check_is_fitted(self)
        return self._as_samples(self._model.synthesize(table))

    def _unlearn(self, labels: pd.Index) -> ManifoldModel:
        model, self.n_components_ = self._model.forgotten(labels), copy(self.n_components_)
        self.n_components_[TARGET] = model.trained.signatures.shape[1]
        self.mean_ = model.trained.generator.span.mean.reshape(self.sample_shape_)
        return model

    def _arrange(self, grid: Grid, X: Array) -> Grid:
        if len(grid.names) > 1 and is_measured(grid, view := grid.view_mode(self.view)):
            grid = binned(grid, [view], self.period)
        return super()._arrange(grid, X)

    def _output_names(self) -> list[str]:
        view = [] if self._model.modes.view is None else [self.views_.name]
        return [*self.identities_.columns, *view]

    def _check_params(self) -> float:
        """Return sigma, or 0 if it is to be learnt."""
        if not isinstance(self.manifold, ViewManifold):
            check_choice(self.manifold, "manifold, unless it is a ViewManifold,", MANIFOLDS)
        check_choice(self.domain, "domain", ("image", "coefficient"))
        check_choice(self.solver, "solver", ("search", "linear"))
        check_number(self.max_iter, "max_iter", low=1, integer=True)
        check_number(self.kernel_width, "kernel_width", above=True)
        if self.period is not None:
            check_number(self.period, "period", above=True)
        return check_auto(self.sigma, "sigma", 0, above=True)

    def _fit_manifold(self, data: ViewCells, grid: Grid, n_dimensions: Rank) -> ViewAxis:
        grams = _learning.view_grams(data.cells)
        name, levels = self.view, pd.Index([0])
        if (view := data.modes.view) is not None:
            name, levels = grid.names[view], grid.levels[view]
        axis = ViewAxis.of(name, levels, principal_coordinates(grams.sum(axis=0)), self.period)
        manifold = (
            MANIFOLDS[self.manifold]() if isinstance(self.manifold, str) else clone(self.manifold)
        )
        grams = grams[:, axis.codes][:, :, axis.codes]
        manifold.fit(axis.positions, grams, period=axis.period, n_dimensions=n_dimensions)
        gaps = np.linalg.norm(manifold.points_ - np.roll(manifold.points_, 1, axis=0), axis=1)
        gaps = gaps[1:] if axis.period is None else gaps
        self.mapping_ = RBFMapping(
            manifold.points_, self.kernel_width * gaps.sum() / max(len(gaps), 1)
        )
        self.views_, self.manifold_ = axis.levels.rename(name), manifold
        return axis
