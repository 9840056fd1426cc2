"""The fitted multilinear model, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skmultilinear._backend import Array, check_output, map_rows, remembered, take
from skmultilinear._labels import Grid
from skmultilinear._linalg import RidgeSolver, Span, outer_rows


@dataclass(frozen=True, eq=False)
class TuckerModel:
    r"""A basis tensor, a mean and a matrix for each factor: the ``tucker_`` of a decomposition.

    .. math:: d = \mu + \mathcal{T} \times_P p^T \times_V v^T \times_L l^T

    Its methods take and give flat samples, and leave checking them to the estimators.

    Attributes
    ----------
    mode_matrices : list of ndarray of shape (n_levels, rank)
        For each factor, the target first, one *signature* for each level.
    variance_ratios : list of ndarray of shape (rank,)
        Each component's share of the variance.

    Examples
    --------
    >>> from skmultilinear import MultilinearPCA
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> tucker = MultilinearPCA(2).fit(faces.data, faces.target, faces.factors).tucker_
    >>> sample = tucker.synthesize([U[:1] for U in tucker.mode_matrices])
    >>> p, v, l = (U[0] for U in tucker.mode_matrices)
    >>> np.allclose(tucker.solve(sample), np.kron(np.kron(p, v), l))
    True
    """

    span: Span  # the mean, and the basis tensor with its factors' modes flattened
    mode_matrices: list[Array]
    variance_ratios: list[Array]
    grid: Grid

    @property
    def ranks(self) -> list[int]:
        """The number of components of each factor."""
        return [U.shape[1] for U in self.mode_matrices]

    def project(self, X: Array) -> Array:
        """Take the products of centred samples with the basis vectors.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, product of the ranks)
            The products.
        """
        return self.span.project(X)

    def solve(self, X: Array, alpha: float = 0.0) -> Array:
        """Compute the responses: the least-squares coefficients on the basis (equation 7).

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples.
        alpha : float, default=0.0
            A ridge, in mean eigenvalues of the basis's Gram matrix. 0 is the pseudo-inverse.

        Returns
        -------
        ndarray of shape (n_samples, product of the ranks)
            The flattened responses. A Dask array gives a lazy one.
        """
        return map_rows(self._solver(alpha).solve, X, 2 * self.span.size, lazy=True, limited=True)

    def synthesize(self, vectors: Sequence[Array]) -> Array:
        """Build the samples that have one coefficient vector for each factor (equation 2).

        Parameters
        ----------
        vectors : list of ndarray of shape (n_samples, rank)
            The vectors, such as rows of the mode matrices.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The samples.
        """
        span, rows = self.span, np.arange(vectors[0].shape[0])
        check_output((len(rows), span.n_features), span.vectors)

        def build(some: Array) -> Array:
            return span.combine(outer_rows([take(vector, some) for vector in vectors]))

        return map_rows(build, rows, span.size + span.n_features)

    @remembered
    def _solver(self, alpha: float) -> RidgeSolver:
        """Inverting the basis can cost far more than fitting it, so it waits until it is needed."""
        return RidgeSolver.of(self.span, alpha)
