"""The generalized RBF mapping from a view manifold to images (section 2.1)."""

import numpy as np
from scipy.spatial.distance import cdist

from skmultilinear._backend import Array
from skmultilinear._linalg import divide


class RBFMapping:
    r"""Interpolation by Gaussian kernels and a linear part.

    With :math:`\psi(x) = [\phi(\|x - z_1\|), \dots, \phi(\|x - z_N\|), 1, x]`, the image at x is
    :math:`\psi(x) B`. B solves ``[[Phi, P], [P', 0]] B = [Y; 0]``, where P has the rows
    ``[1, z]``; the zero rows are side conditions that the paper leaves out.

    Parameters
    ----------
    centers : ndarray of shape (n_views, n_dimensions)
        The trained views' points.
    width : float
        The standard deviation of the kernels.

    Attributes
    ----------
    solution : ndarray of shape (n_views + 1 + n_dimensions, n_views)
        The matrix for which ``B = solution @ Y``.

    Examples
    --------
    >>> mapping = RBFMapping(np.array([[0.0], [1.0]]), width=1.0)
    >>> mapping.weights(np.array([[0.25]])).round(3)
    array([[0.75, 0.25]])
    """

    def __init__(self, centers: Array, width: float) -> None:
        self.centers, self.width = centers, width
        n = len(centers)
        upper = self.features(centers)
        system = np.vstack([upper, np.pad(upper[:, n:].T, ((0, 0), (0, upper.shape[1] - n)))])
        self.solution = np.linalg.pinv(system, rtol=1e-11, hermitian=True)[:, :n]

    def features(self, points: Array) -> Array:
        """Compute psi, of shape (n, n_views + 1 + n_dimensions), at (n, n_dimensions) points."""
        kernels = np.exp(-divide(cdist(points, self.centers, "sqeuclidean"), 2 * self.width**2))
        return np.column_stack([kernels, np.ones(len(points)), points])

    def weights(self, points: Array) -> Array:
        """Compute the weights, of shape (n, n_views), of the trained views' images at points."""
        return self.features(points) @ self.solution
