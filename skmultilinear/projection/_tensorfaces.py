"""Recognition by multiple linear projections."""

from math import prod

import numpy as np

from skmultilinear._typing import Array, Ranks
from skmultilinear._validation import check_number
from skmultilinear.algebra._blocks import batches
from skmultilinear.algebra._numerics import check_size, squared_norms
from skmultilinear.algebra._products import outer_rows
from skmultilinear.algebra._ridge import ridge_inverse
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer


class TensorFacesClassifier(BasisRecognizer):
    r"""Recognise by multiple linear projections: the TensorFaces recogniser of 2002.

    Each trained combination c of the other factors has its own slice of the basis,
    :math:`B_c = \mathcal{T} \times_V v^T \times_L l^T`. A probe is projected on every slice,
    :math:`r_c = B_c^+ (d - \mu)`, and takes the labels that minimise :math:`\|p_p - r_c\|`. This
    is the baseline of both papers. Its scores are those distances, negated.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        The ranks, as in :class:`MultilinearPCA`.
    basis : MultilinearPCA or MultilinearICA, optional
        The decomposition to fit. By default, ``MultilinearPCA()``.
    alpha : float, default=0.0
        A ridge on each projection, in units of the mean eigenvalue of the slice's Gram matrix.
        0 is the published method.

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

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> model = TensorFacesClassifier().fit(faces.images, faces.target, factors=faces.factors)
    >>> model.predict(faces.images[[0, 100]])
    array([0, 2])
    """

    def __init__(
        self, n_components: Ranks = None, *, basis: MultilinearPCA | None = None, alpha: float = 0.0
    ) -> None:
        self.n_components = n_components
        self.basis = basis
        self.alpha = alpha

    @property
    def _values_per_sample(self) -> int:
        n_slices, rank = self._grams.shape[:2]
        return self.basis_._span.size + n_slices * (2 * rank + 2 * len(self._signatures))

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")
        self._alpha = self.alpha

    def _prepare(self) -> None:
        (rank, *others), span = self._ranks, self.basis_._span
        self._conditions = self._grid.conditions
        rows = [
            U[codes] for U, codes in zip(self.basis_._modes[1:], self._conditions.T, strict=True)
        ]
        self._weights = outer_rows([np.ones((len(self._conditions), 1), span.dtype), *rows])
        check_size(len(self._weights) * rank**2, "The projections", "Lower the target's rank.")
        self._grams = np.zeros((len(self._weights), rank, rank), span.dtype)
        basis = span.vectors.reshape(rank, prod(others), -1)
        for features in batches(span.n_features, 8 * len(self._weights) * rank, budget=2**25):
            slices = (self._weights @ basis[:, :, features]).swapaxes(0, 1)
            self._grams += slices @ slices.mT
        self._inverses = ridge_inverse(self._grams, self._alpha)

    def _record(self, X: Array) -> Array:
        return self.basis_._span.inner(X)

    def _slice_products(self, inner: Array) -> Array:
        """The probes' products with each slice, of shape (n_slices, n, rank)."""
        products = self._weights @ inner.reshape(-1, self._weights.shape[1]).T
        return products.reshape(len(products), len(inner), -1)

    def _distances(self, X: Array) -> Array:
        """The squared distances, of shape (n_slices, n, n_signatures)."""
        projections = self._slice_products(self._record(X)) @ self._inverses
        distances = projections @ (-2 * self._signatures.T)
        distances += squared_norms(self._signatures)
        distances += squared_norms(projections)[:, :, None]
        return np.maximum(distances, 0, out=distances)

    def _scores(self, X: Array) -> Array:
        return -np.sqrt(self._distances(X).min(axis=0))

    def _estimate(self, X: Array) -> Array:
        distances = self._distances(X)
        entries = np.sqrt(distances.min(axis=0)).argmin(axis=1)  # ties as in _scores
        slices = distances[:, np.arange(len(X)), entries].argmin(axis=0)
        return np.column_stack([entries, self._conditions[slices]])

    def _joint_signature(self, records: Array, codes: Array) -> Array:
        """Least squares over all images, each in the allowed slice that leaves least residual."""
        products = self._slice_products(records)
        gains = np.einsum("cnr,cnr->cn", products @ self._inverses, products)
        best = np.where(self._grid.allowed_conditions(codes).T, gains, -np.inf).argmax(axis=0)
        inverse = ridge_inverse(self._grams[best].sum(axis=0), self._alpha)
        return inverse @ products[best, np.arange(len(records))].sum(axis=0)
