"""Multilinear projection: every factor of a probe from one rank-1 fit."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skmultilinear._base import check_input_features
from skmultilinear._typing import Array, Ranks
from skmultilinear._validation import check_auto, check_coefficients, check_number
from skmultilinear.algebra._numerics import squared_norms
from skmultilinear.algebra._rank_one import contract_others, rank_one
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer
from skmultilinear.projection._matching import best_signs, cosines, relative, scalar_gains

AUTO_ALPHA = 1.0
DAMPING = 10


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

    def transform(self, X: Any) -> Array:
        """Compute each sample's coefficient vectors.

        Parameters
        ----------
        X : array-like of shape (n_samples, *sample_shape)
            The probes.

        Returns
        -------
        ndarray of shape (n_samples, sum of the ranks)
            The vectors side by side. The target's carries the scale; the others have length one.
        """
        return self._map(self._coefficients, X)

    def inverse_transform(self, X: Any) -> Array:
        """Build the samples that have these coefficient vectors.

        Parameters
        ----------
        X : array-like of shape (n_samples, sum of the ranks)
            The vectors side by side.

        Returns
        -------
        ndarray of shape (n_samples, *sample_shape)
            The samples.
        """
        check_is_fitted(self)
        ends = np.cumsum(self._ranks)
        return self.basis_._build(np.hsplit(check_coefficients(X, ends[-1]), ends[:-1]))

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
    def _ranks(self) -> list[int]:
        return list(self.n_components_.values())

    @property
    def _values_per_sample(self) -> int:
        scalar_levels = prod(len(s) for s in self._all_signatures if s.shape[1] == 1)
        return 5 * prod(self._ranks) + 3 * (scalar_levels + sum(map(len, self._all_signatures)))

    @property
    def _all_signatures(self) -> list[Array]:
        return [self._signatures, *self.basis_._modes[1:]]

    def _check_params(self) -> None:
        self.alpha_ = check_auto(self.alpha, "alpha", AUTO_ALPHA)
        check_number(self.max_iter, "max_iter", integer=True)
        check_number(self.tol, "tol")

    def _prepare(self) -> None:
        self.basis_._span.inverse(self.alpha_)
        self._order = self._grid.order

    def _respond(self, X: Array) -> tuple[Array, Array]:
        """The response tensors (steps 1 and 2), and the probes' products with the basis."""
        responses, inner = self.basis_._span.solve(X, self.alpha_)
        return responses.reshape(len(X), *self._ranks), inner

    def _damp(self, responses: Array) -> Array:
        """Weaken what all targets share, which a probe from an unseen condition excites most."""
        if not self.alpha_ or len(self._ranks) == 1:
            return responses
        U = self.basis_._modes[0]
        shared, flat = U.sum(axis=0) / len(U) ** 0.5, responses.reshape(*responses.shape[:2], -1)
        share = 1 - 1 / (1 + DAMPING * self.alpha_)
        return (flat - (share * shared)[:, None] * (shared @ flat)[:, None]).reshape(
            responses.shape
        )

    def _factorize(self, responses: Array) -> list[Array]:
        """One vector for each factor (steps 3 to 5), up to signs."""
        stack = self._damp(responses).transpose(0, *np.add(self._order, 1))
        _, fitted = rank_one(stack, init=self._init, max_iter=self.max_iter, tol=self.tol)
        vectors = [fitted[position] for position in np.argsort(self._order)]
        vectors[0] = contract_others(responses, vectors, 0)
        return vectors

    def _coefficients(self, X: Array) -> Array:
        vectors = self._factorize(self._respond(X)[0])
        signs = best_signs(list(map(cosines, vectors, self.basis_._modes)), self._order)
        return np.hstack(
            [vector * sign[:, None] for vector, sign in zip(vectors, signs, strict=True)]
        )

    def _similarities(self, X: Array) -> tuple[list[Array], Array]:
        responses, inner = self._respond(X)
        similarities = list(map(cosines, self._factorize(responses), self._all_signatures))
        for similarity, sign in zip(
            similarities, best_signs(similarities, self._order), strict=True
        ):
            similarity *= sign[:, None]
        return similarities, inner

    def _scores(self, X: Array) -> Array:
        similarities, inner = self._similarities(X)
        if self._ranks[0] > 1:
            return similarities[0]
        span = self.basis_._span
        gains = scalar_gains(span, inner, self._all_signatures, similarities)
        best = gains.reshape(*similarities[0].shape, -1).max(axis=2)
        return relative(best, squared_norms(span.centered(X)))

    def _estimate(self, X: Array) -> Array:
        similarities, inner = self._similarities(X)
        codes = np.column_stack([similarity.argmax(axis=1) for similarity in similarities])
        if scalar := [mode for mode, rank in enumerate(self._ranks) if rank == 1]:
            gains = scalar_gains(self.basis_._span, inner, self._all_signatures, similarities)
            best = gains.reshape(len(X), -1).argmax(axis=1)
            codes[:, scalar] = np.column_stack(np.unravel_index(best, gains.shape[1:]))
        return codes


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
        ``1 / (1 + 10 alpha)`` in the fit. ``"auto"`` is 1.
    max_iter : int, default=100
        The most sweeps of the rank-1 fit.
    tol : float, default=1e-6
        A probe's fit stops once a sweep raises its squared norm by less than this fraction.

    Attributes
    ----------
    basis_ : MultilinearPCA
        The fitted decomposition.
    classes_ : ndarray of shape (n_classes,)
        The sorted target labels.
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
