"""Multilinear projection: every factor of a probe from one rank-1 fit."""

from functools import partial
from typing import Any, ClassVar

from sklearn.utils.validation import check_is_fitted

from skmultilinear._backend import Array, cast_like, map_rows
from skmultilinear._core import (
    NamedTransformerMixin,
    check_auto,
    check_coefficients,
    check_number,
    check_samples,
    on_snapshot,
)
from skmultilinear._labels import Ranks
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer
from skmultilinear.projection._model import ProjectionModel
from skmultilinear.projection._projector import Projector

AUTO_ALPHA = 1.0  # one mean eigenvalue


class _MultilinearProjection(NamedTransformerMixin, BasisRecognizer):
    _init: ClassVar[str]
    _model: ProjectionModel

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
            The vectors side by side, named ``target0, ..., view0, ...``. The target's carries the
            scale; the others have length one.
        """
        return self._map("transform", X, "coefficients")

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
        tucker, projector = self._model.tucker, self._model.projector
        X = cast_like(check_coefficients(X, sum(tucker.ranks)), self._reference)
        return self._as_samples(tucker.synthesize(projector.split(X)))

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
        residual = partial(self._model.residual, shape=self.sample_shape_)
        values = self._model.values_per_probe(X.shape[1]) + 2 * X.shape[1]
        return map_rows(residual, X, values, lazy=True, limited=True)

    def _output_names(self) -> list[str]:
        return [name for matrix in self.basis_.mode_matrices_.values() for name in matrix.columns]

    def _learn(self, X: Any, y: Any, factors: Any) -> ProjectionModel:
        self.alpha_ = check_auto(self.alpha, "alpha", AUTO_ALPHA)
        check_number(self.max_iter, "max_iter", integer=True)
        check_number(self.tol, "tol")
        tucker = self._fit_basis(X, y, factors)
        projector = Projector.of(tucker, self.alpha_, self._init, self.max_iter, self.tol)
        return ProjectionModel.learn(tucker, projector, y)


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
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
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

    References
    ----------
    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition.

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

    References
    ----------
    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition.

    M. A. O. Vasilescu and D. Terzopoulos (2007). Multilinear projection for appearance-based
    recognition in the tensor framework. ICCV.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = MultilinearProjectionMPCA({"view": 4, "illumination": 2})
    >>> model.fit_transform(faces.images, faces.target, factors=faces.factors).shape
    (288, 14)
    """

    _init = "svd"
