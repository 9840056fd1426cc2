"""The TensorFaces recogniser."""

from typing import Any

from skmultilinear._core import check_number
from skmultilinear._labels import Ranks
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer
from skmultilinear.projection._slices import SliceModel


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
    levels_ : dict of pandas.Index
        For each factor, the levels that ``fit`` saw.
    n_components_ : dict of int
        The ranks that were used.

    References
    ----------
    M. A. O. Vasilescu and D. Terzopoulos (2002). Multilinear image analysis for facial recognition.
    ICPR.

    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition.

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

    def _learn(self, X: Any, y: Any, factors: Any) -> SliceModel:
        check_number(self.alpha, "alpha")
        return SliceModel.learn(self._fit_basis(X, y, factors), self.alpha, y)
