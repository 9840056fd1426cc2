"""Multi-view recognition by nonlinear tensor decomposition."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import check_output, check_size
from skmultilinear._base import check_input_features, component_names, transform_rows
from skmultilinear._gallery import Gallery, Samples
from skmultilinear._labels import TARGET, Grid, RanksMixin, resolve_ranks, warn_lowered
from skmultilinear._labels._grid import locate
from skmultilinear._recognizer import EnrollingRecognizer, ProbabilityMixin
from skmultilinear._state import atomic, on_snapshot
from skmultilinear._typing import Array, Ranks
from skmultilinear._validation import check_auto, check_choice, check_number, check_samples
from skmultilinear.algebra._numerics import squared_norms
from skmultilinear.algebra._principal import sample_mean
from skmultilinear.algebra._products import mode_product, outer_rows
from skmultilinear.manifold import _learning
from skmultilinear.manifold._axis import ViewAxis
from skmultilinear.manifold._cells import ViewCells, check_view, split_conditions
from skmultilinear.manifold._enrolment import core_tensor, newcomers
from skmultilinear.manifold._inference import STEPS_BETWEEN_VIEWS, Estimate, Inference
from skmultilinear.manifold._manifolds import (
    ConceptManifold,
    HybridManifold,
    ViewManifold,
    principal_coordinates,
)
from skmultilinear.manifold._model import ViewModel
from skmultilinear.manifold._rbf import RBFMapping

MANIFOLDS: dict[str, Callable[[], ViewManifold]] = {
    "hybrid": HybridManifold,
    "concept": ConceptManifold,
}


class NonlinearTensorFaceClassifier(
    TransformerMixin, RanksMixin, ProbabilityMixin, EnrollingRecognizer
):
    r"""Recognise at any view, by a generative model on a view manifold.

    The model of Tian, Fan and Gao (2008). Person k at the point x of the manifold looks like

    .. math:: y = \mu + \mathcal{Z} \times_2 p^k \times_3 \psi(x)

    (their equation 1), where :math:`\psi` is a generalized RBF mapping. Identity and view are
    estimated in turn. Further factors, such as the light, are a linear mode whose coefficients
    are fitted to each probe.

    Views that are numbers may be unevenly spaced. Other labels are taken in the order of an
    ordered categorical, or else put in order from the data.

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
        expected image error. ``"linear"`` is the paper to the letter: it reads the view from
        the linear part of the mapping, and projects it on the manifold.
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

    @atomic
    def fit(self, X: Any, y: Any, factors: Any = None) -> Self:
        """Learn the manifold, the mapping and the identity coefficients.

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
        self._view, self._further = data.view, data.further
        self._fit_manifold(data, grid, None if data.view is None else ranks[data.view])
        cells, observed = data.in_order(self._axis.codes)
        closed = self._axis.period is not None
        self.sigma_ = sigma or _learning.held_out_sigma(cells, observed, closed)

        self.terms_, used = _learning.condition_terms(
            cells, self._further_sizes, [ranks[m] for m in data.further]
        )
        images = mode_product(cells, np.linalg.pinv(self.terms_).astype(cells.dtype), 2)
        signatures = _learning.identity_signatures(images, self.mapping_, ranks[0])
        if signatures.shape[1] < len(signatures):
            images = mode_product(images, signatures @ signatures.T, 0)

        self._steps = self._axis.subdivide(STEPS_BETWEEN_VIEWS)
        curve = self.manifold_.embed(self._steps)
        model = ViewModel(images, data.mean, self.mapping_.weights(curve))
        variance = float(squared_norms(cells).mean())
        settings = self.sigma_, self.domain, self.solver, self.max_iter
        self._trained = Inference(
            model, self.mapping_, curve, closed, signatures, n_people, variance, *settings
        )
        self.mean_ = data.mean.reshape(self.sample_shape_)

        used_by_mode = {0: signatures.shape[1], data.view: curve.shape[1]} | dict(
            zip(data.further, used, strict=True)
        )
        self.n_components_ = grid.by_name(used_by_mode[mode] for mode in range(len(ranks)))
        self.n_iter_ = 1
        templates = {"images": images, "signatures": signatures}
        gallery = Gallery.of(grid.levels[0], y).with_templates(np.arange(n_people), templates)
        self._set_gallery(gallery, self._trained)
        warn_lowered(ranks, self.n_components_)
        return self

    @property
    def core_(self) -> Array:
        """The core tensor of equation 1, of shape (rank, n_psi, n_terms) + sample_shape."""
        check_is_fitted(self)
        core = mode_product(core_tensor(self._trained), self.mapping_.solution, 1)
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
            The coefficients, then the view. Views that are not numbers count 0, 1, ... along
            ``views_``. A model without views has no such column.
        """
        X = check_samples(self, X, "transform")
        return transform_rows(self._coefficients, X, self._values_per_sample)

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
        grid, model = self._grid, self._inference.model
        columns = grid.read_table(table)
        people = self._gallery.first_entries(columns[0])
        check_output((len(people), self.n_features_in_), model.images)
        codes = (locate(grid.levels[m], columns[m], grid.names[m]) for m in self._further)
        views = (
            np.zeros(len(people)) if self._view is None else self._axis.read(columns[self._view])
        )
        terms = self.terms_[np.ravel_multi_index((0 * people, *codes), (1, *self._further_sizes))]
        weights = self.mapping_.weights(self.manifold_.embed(views))
        samples = np.empty((len(people), self.n_features_in_), model.span.dtype)
        for person in np.unique(people):
            rows, images = people == person, model.images[person].reshape(-1, self.n_features_in_)
            samples[rows] = outer_rows([weights[rows], terms[rows]]) @ images + model.span.mean
        return self._as_samples(samples)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the columns of :meth:`transform`: ``target0, ..., view``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the names seen in ``fit``.

        Returns
        -------
        ndarray of str objects
            The names.
        """
        check_input_features(self, input_features)
        view = [] if self._view is None else [self._axis.name]
        return np.array([*self.identities_.columns, *view], dtype=object)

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

    def _fit_manifold(self, data: ViewCells, grid: Grid, n_dimensions: Any) -> None:
        grams = _learning.view_grams(data.cells)
        name, levels = self.view, pd.Index([0])
        if data.view is not None:
            name, levels = grid.names[data.view], grid.levels[data.view]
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
        self._axis, self.views_, self.manifold_ = axis, axis.levels.rename(name), manifold

    def _set_gallery(self, gallery: Gallery, inference: Inference) -> None:
        self._gallery, self._inference = gallery, inference
        signatures = inference.signatures[np.unique(gallery.owners, return_index=True)[1]]
        columns = component_names(TARGET, signatures.shape[1])
        self.identities_ = pd.DataFrame(signatures, gallery.levels.rename(TARGET), columns)

    def _known_codes(self, factors: pd.DataFrame) -> Array:
        """The step of the curve, and then the further factors' codes; -1 where unknown."""
        codes = np.c_[np.zeros(len(factors), np.intp), super()._known_codes(factors)]
        steps = codes[:, 0]
        if self._view is not None:
            levels = codes[:, self._view]
            steps = np.where(
                levels < 0, -1, STEPS_BETWEEN_VIEWS * self._axis.codes.argsort()[levels]
            )
            if self._axis.numeric and self._axis.name in factors:
                steps = self._axis.nearest(self._axis.read(factors[self._axis.name]), self._steps)
        return np.c_[steps, codes[:, self._further]]

    def _enroll(self, X: Array, y: pd.Series, codes: Array) -> None:
        sample_mean(X)  # which refuses NaN
        gallery, entries = self._gallery.with_samples(y, Samples(X, codes))
        people = gallery.samples_of(entries)
        gallery = gallery.with_templates(
            entries, newcomers(people, self._trained, self.terms_, self._further_sizes)
        )
        trained, own = self._trained.model, gallery.templates
        model = ViewModel(own["images"], trained.span.mean, trained.weights)
        self._set_gallery(
            gallery, replace(self._trained, model=model, signatures=own["signatures"])
        )

    @property
    def _further_sizes(self) -> list[int]:
        return [self._grid.shape[mode] for mode in self._further]

    @property
    def _values_per_sample(self) -> int:
        return 2 * self._inference.model.span.size

    def _positions(self, estimate: Estimate) -> Array:
        steps = self._axis.closed(self._steps)
        along = (estimate.steps + estimate.offsets) % len(self._steps)
        return self._axis.confine(np.interp(along, np.arange(len(steps)), steps))

    def _coefficients(self, X: Array) -> Array:
        model, signatures = self._trained.model, self._trained.signatures  # enrolment changes none

        def coefficients(products: Array, estimate: Estimate) -> Array:
            terms = model.terms(products, estimate.steps, estimate.scores.argmax(axis=1))
            found = model.identities(products, estimate.steps, terms, signatures)
            views = [] if self._view is None else [self._positions(estimate).astype(found.dtype)]
            return np.column_stack([found, *views])

        return self._trained.read(X, coefficients, mixes=True)

    def _scores(self, X: Array) -> Array:
        return self._inference.read(X, lambda _, estimate: estimate.scores)

    def _estimate(self, X: Array) -> Array:
        def labels(products: Array, estimate: Estimate) -> Array:
            people = estimate.scores.argmax(axis=1)
            conditions = self._inference.model.nearest_terms(
                products, estimate.steps, people, self.terms_
            )
            codes = np.empty((len(people), len(self.factor_names_)))
            codes[:, 0] = people
            codes[:, self._further] = split_conditions(conditions, self._further_sizes)
            if self._view is not None:
                codes[:, self._view] = self._positions(estimate)
            return codes

        return self._inference.read(X, labels)

    def _labels(self, mode: int, estimates: Array) -> Any:
        return (
            self._axis.label(estimates) if mode == self._view else super()._labels(mode, estimates)
        )
