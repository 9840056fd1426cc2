"""Multilinear projection: every factor of a probe from one rank-1 fit."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import like, namespace, subtract, to_host
from skmultilinear._base import check_input_features, transform_rows
from skmultilinear._gallery import Gallery
from skmultilinear._labels import TARGET
from skmultilinear._state import on_snapshot
from skmultilinear._typing import Array, Ranks
from skmultilinear._validation import check_auto, check_coefficients, check_number, check_samples
from skmultilinear.algebra._numerics import divide, unit
from skmultilinear.algebra._products import outer_rows
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer
from skmultilinear.projection._matching import (
    best_levels,
    best_signs,
    scalar_gains,
)
from skmultilinear.projection._projector import Projector

AUTO_ALPHA = 1.0


class _MultilinearProjection(TransformerMixin, BasisRecognizer):
    _init: ClassVar[str]

    def __init__(
        self,
        n_components: Ranks = None,
        *,
        basis: MultilinearPCA | None = None,
        alpha: float | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-6,
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol

    @on_snapshot
    def transform(self, X: Any) -> Array:
        """Compute each sample's coefficient vectors.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, sum of the ranks)
            The vectors side by side. The target's carries the scale; the others have length one.
        """
        X = check_samples(self, X, "transform")
        return transform_rows(self._coefficients, X, self._values_per_sample)

    @on_snapshot
    def inverse_transform(self, X: Any) -> Array:
        """Build the samples that have these coefficient vectors.

        Parameters
        ----------
        X : array-like of shape (n_samples, sum of the ranks)
            The vectors side by side.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            The samples.
        """
        check_is_fitted(self)
        X = like(check_coefficients(X, sum(self._ranks)), self._anchor)
        return self.basis_._build(self._projector.split(X))

    @on_snapshot
    def residual(self, X: Any) -> Array:
        """Compute what the coefficient vectors leave unexplained.

        This is more than the rho of equation 5, which is orthogonal to the basis: it also holds
        what the basis spans but no single vector for each factor can express.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, ...)
            Each probe less its reconstruction.
        """
        X = check_samples(self, X, "residual")
        return transform_rows(self._residual, X, self._values_per_sample + 2 * X.shape[1])

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the columns of :meth:`transform`: ``target0, ..., view0, ...``.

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
        matrices = self.basis_.mode_matrices_.values()
        return np.array([name for matrix in matrices for name in matrix.columns], dtype=object)

    @property
    def _values_per_sample(self) -> int:
        scalar_levels = prod(s.shape[0] for s in self._all_signatures if s.shape[1] == 1)
        levels = sum(signatures.shape[0] for signatures in self._all_signatures)
        return 3 * prod(self._ranks) + 3 * (scalar_levels + levels)

    @property
    def _all_signatures(self) -> list[Array]:
        return [self._signatures, *self._modes[1:]]

    def _check_params(self) -> None:
        self.alpha_ = check_auto(self.alpha, "alpha", AUTO_ALPHA)
        check_number(self.max_iter, "max_iter", integer=True)
        check_number(self.tol, "tol")

    def _prepare(self) -> None:
        self._projector = Projector(
            self.basis_._span,
            self.basis_._modes,
            self._grid.order,
            alpha=self.alpha_,
            init=self._init,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        self._level_directions = [unit(signatures) for signatures in self._modes[1:]]

    def _with_signatures(self, gallery: Gallery, entries: Array, signatures: Array) -> Gallery:
        """Store each signature with the direction to which cosines are taken."""
        directions = unit(self._projector.damp(signatures))
        if self.alpha_ and entries[0] >= self._grid.shape[0]:
            directions *= self._handicaps(directions)[:, None]
        return gallery.with_templates(entries, {"signatures": signatures, "directions": directions})

    def _handicaps(self, enrolled: Array) -> Array:
        """Weights that keep enrolled signatures from winning the trained people's probes.

        The ridge crowds probes and enrolled signatures into the same few components, so those
        cosines run high by chance. Bring that chance level down to the trained signatures'.
        """
        variances, n_trained = self.basis_.explained_variance_ratio_[TARGET], self._grid.shape[0]
        passed = divide(variances, variances + self.alpha_ * variances.mean())
        trained = self._gallery.templates["directions"][:n_trained, :]
        usual, own = (np.sqrt(to_host(rows) ** 2 @ passed) for rows in (trained, enrolled))
        return like(np.minimum(divide(usual.mean(), own), 1), self._anchor)

    def _cosines(self, vectors: list[Array]) -> list[Array]:
        own = unit(self._projector.damp(vectors[0])), *vectors[1:]
        directions = self._gallery.templates["directions"], *self._level_directions
        return [a @ b.T for a, b in zip(own, directions, strict=True)]

    def _vectors(self, X: Array) -> list[Array]:
        vectors = self._projector.project(X)
        # Enrolment must not change the signs, so only the trained signatures count.
        cosines = self._cosines(vectors)
        signs = best_signs(
            [cosines[0][:, : self._grid.shape[0]], *cosines[1:]], self._projector.order
        )
        return [vector * signs[mode, :, None] for mode, vector in enumerate(vectors)]

    def _coefficients(self, X: Array) -> Array:
        return namespace(X).concat(self._vectors(X), axis=1)

    def _residual(self, X: Array) -> Array:
        fits = self.basis_._span.combine(outer_rows(self._vectors(X)))
        return self._as_samples(subtract(X, fits))

    def _similarities(self, X: Array, inner: Array | None = None) -> list[Array]:
        projector = self._projector
        similarities = self._cosines(projector.factorize(projector.respond(X, inner)))
        signs = best_signs(similarities, projector.order)
        return [own * signs[mode, :, None] for mode, own in enumerate(similarities)]

    def _similarities_and_gains(self, X: Array) -> tuple[list[Array], Array]:
        inner = self.basis_._span.inner(X)
        similarities = self._similarities(X, inner)
        gains = scalar_gains(self.basis_._span, inner, self._all_signatures, similarities)
        return similarities, gains

    def _scores(self, X: Array) -> Array:
        if self._ranks[0] > 1:
            return self._similarities(X)[0]
        xp, (similarities, gains) = namespace(X), self._similarities_and_gains(X)
        best = xp.max(xp.reshape(gains, (*similarities[0].shape, -1)), axis=2)
        return divide(best, self.basis_._span.distances(X)[:, None])

    def _estimate(self, X: Array) -> Array:
        if 1 not in self._ranks:
            return best_levels(self._similarities(X))
        similarities, gains = self._similarities_and_gains(X)
        codes, best = best_levels(similarities), best_levels([gains])[:, 0]
        scalar = [mode for mode, rank in enumerate(self._ranks) if rank == 1]
        sizes = [similarities[mode].shape[1] for mode in scalar]
        codes[:, scalar] = np.column_stack(np.unravel_index(best, sizes))
        return codes

    def _joint_signature(self, X: Array, codes: Array) -> Array:
        inner = self.basis_._span.inner(X)
        responses = self.basis_._span.solve(X, self.alpha_, inner)
        return self._projector.joint_signature(responses, inner, codes, self._modes[1:])


class MultilinearProjectionCP(_MultilinearProjection):
    r"""Recognise every factor of a probe by multilinear projection with a rank-1 CP fit.

    Algorithm 3.1 of Vasilescu (2011). The pseudo-inverse of the basis maps a probe d to a
    response tensor, whose best rank-1 fit has one coefficient vector for each factor:

    .. math:: \mathcal{T}^{+} \times^T (d - \mu) \simeq r_P \circ r_V \circ r_L

    Each vector takes the label of the signature with the largest cosine (equations 19 and 20).
    A factor of rank 1 has no directions to compare, and is labelled by the residual instead.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        The ranks, as in :class:`MultilinearPCA`.
    basis : MultilinearPCA or MultilinearICA, optional
        The decomposition to fit. By default, ``MultilinearPCA()``.
    alpha : float or "auto", default="auto"
        The regularisation. 0 is the paper's exact pseudo-inverse, which amplifies whatever lies
        outside the model. Above 0 it is a ridge, in units of the mean eigenvalue of the basis's
        Gram matrix, and the part of the response that all targets share counts for
        ``1 / (1 + 10 alpha)`` in the fit and the cosine. ``"auto"`` is 1.
    max_iter : int, default=100
        The most sweeps of the rank-1 fit.
    tol : float, default=1e-6
        A probe's fit stops once a sweep raises its squared norm by less than this fraction.

    Attributes
    ----------
    basis_ : MultilinearPCA
        The fitted decomposition.
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels, enrolled ones included.
    factor_names_ : list of str
        ``"target"``, then the other factors.
    n_components_ : dict of int
        The ranks that were used.
    alpha_ : float
        The regularisation that was used.
    n_iter_ : int
        The number of sweeps that the basis took.
    sample_shape_ : tuple of int
        The shape of one sample.
    n_features_in_ : int
        The size of one sample.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = MultilinearProjectionCP().fit(faces.images, faces.target, factors=faces.factors)
    >>> model.predict_factors(faces.images[[0, 100]])
       target  view  illumination
    0       0   -60           -50
    1       2    45           -50
    """

    _init = "norms"


class MultilinearProjectionMPCA(_MultilinearProjection):
    """Multilinear projection, started from the M-mode SVD of the response.

    The earlier algorithm that Vasilescu (2011) calls MP-MPCA. A rank-(1, ..., 1) decomposition by
    alternating least squares is the iteration of :class:`MultilinearProjectionCP` from another
    start, so the two differ only where the fit has several local optima.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        The ranks, as in :class:`MultilinearPCA`.
    basis : MultilinearPCA or MultilinearICA, optional
        The decomposition to fit. By default, ``MultilinearPCA()``.
    alpha : float or "auto", default="auto"
        The regularisation, as in :class:`MultilinearProjectionCP`. 0 is the paper's algorithm.
    max_iter : int, default=100
        The most sweeps of the rank-1 fit.
    tol : float, default=1e-6
        A probe's fit stops once a sweep raises its squared norm by less than this fraction.

    See Also
    --------
    MultilinearProjectionCP : Has the same methods, and describes the attributes.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = MultilinearProjectionMPCA({"view": 4, "illumination": 2})
    >>> model.fit_transform(faces.images, faces.target, factors=faces.factors).shape
    (288, 14)
    """

    _init = "svd"
