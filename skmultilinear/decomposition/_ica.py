"""Multilinear ICA."""

import warnings

import numpy as np
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from skmultilinear._backend import Array, block_threads, cast_like, namespace, take, to_host
from skmultilinear._linalg import Span, divide, fix_signs, mode_product, spectrum
from skmultilinear.algebra import unfold
from skmultilinear.decomposition._pca import MultilinearPCA
from skmultilinear.decomposition._tucker import TuckerModel

MAX_VALUES = 2**20  # of the basis, on which the rotations are learnt


class MultilinearICA(MultilinearPCA):
    r"""Multilinear ICA: independent components in each mode.

    Each mode matrix U of :class:`MultilinearPCA` becomes :math:`C = U W^{-1}`, where W makes the
    rows of that mode's unfolding of the basis as independent as FastICA can. The basis is

    .. math:: \mathcal{M} = \mathcal{D} \times_P C_P^+ \times_V C_V^+ \times_L C_L^+

    (equation 3 of Vasilescu, 2011). It spans the same samples as the PCA basis does. The result
    is deterministic, and the components of a mode are sorted by their variance.

    Parameters
    ----------
    n_components : int, float, None or dict, default=None
        The ranks, as in :class:`MultilinearPCA`.
    center : bool, default=True
        Whether to take the mean of the cells off first.
    max_iter : int, default=50
        The most sweeps of alternating least squares, before the unmixing.
    tol : float, default=1e-4
        Stop those once the squared error falls by less than this fraction of itself.

    Attributes
    ----------
    basis_ : ndarray of shape ranks + sample_shape
        The basis tensor, which holds the independent sources.
    mode_matrices_ : dict of DataFrame of shape (n_levels, rank)
        The mixing matrices C. Their columns are not orthogonal.

    See Also
    --------
    MultilinearPCA : Has the same methods, and describes the other attributes.

    References
    ----------
    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition.

    M. A. O. Vasilescu and D. Terzopoulos (2005). Multilinear independent components analysis. CVPR.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> ica = MultilinearICA({"view": 4, "illumination": 2})
    >>> ica.fit(faces.images, faces.target, factors=faces.factors).mode_matrices_["view"].shape
    (9, 4)
    """

    def _change_axes(self, tucker: TuckerModel) -> TuckerModel:
        """Equation 3: each U becomes the `mixing` matrix C, and the `core` becomes M."""
        span, xp = tucker.span, namespace(tucker.span.vectors)
        core = xp.reshape(span.vectors, (*tucker.ranks, -1))
        features = np.random.default_rng(0).permutation(span.n_features)
        features = features[: max(64, MAX_VALUES // span.size)]
        sample = to_host(take(core, features, axis=core.ndim - 1)).astype(np.float64)
        unmixings = [np.eye(size) for size in core.shape[:-1]]
        # The second round sees sources that the other modes no longer mix.
        for mode in 2 * tucker.grid.order:
            update = _unmix(unfold(sample, mode), span.dtype)
            sample, unmixings[mode] = mode_product(sample, update, mode), update @ unmixings[mode]

        matrices, ratios = [], []
        for mode, U in enumerate(tucker.mode_matrices):
            ratio = tucker.variance_ratios[mode]
            mixing = U @ np.linalg.inv(unmixings[mode])
            energy = np.sum(mixing**2, axis=0) * (unmixings[mode] ** 2 @ ratio)
            by_energy = np.argsort(-energy, kind="stable")
            mixing = fix_signs(mixing[:, by_energy]) * np.sqrt(U.shape[1] / np.sum(mixing**2))
            core = mode_product(core, cast_like(np.linalg.pinv(mixing) @ U, core), mode)
            matrices.append(mixing.astype(span.dtype))
            ratios.append(divide(energy[by_energy], energy.sum()) * ratio.sum())
        vectors = xp.reshape(core, (span.size, -1))
        return TuckerModel(Span(vectors, span.mean), matrices, ratios, tucker.grid)


def _unmix(signals: Array, dtype: np.dtype) -> Array:
    """An invertible W for which the rows of ``W @ signals`` are white and independent."""
    signals = signals - signals.mean(axis=1, keepdims=True)
    variances, axes = spectrum(signals @ signals.T / signals.shape[1], dtype)
    rank = int(np.count_nonzero(variances))
    if rank < 2:
        return np.eye(len(signals))
    # FastICA's own whitening loses a component whose first loading is zero. Directions without
    # variance keep a finite scale, and are not rotated.
    unmixing = (axes / np.sqrt(np.maximum(variances, variances[rank - 1]))).T
    white = (unmixing[:rank] @ signals).T
    # FastICA alternates between the BLAS of NumPy and that of SciPy, whose threads would fight.
    with warnings.catch_warnings(), block_threads():
        # Gaussian directions have no best rotation to converge to, and any one serves.
        warnings.simplefilter("ignore", ConvergenceWarning)
        rotation = fastica(
            white,
            fun=_contrast,
            whiten=False,
            w_init=np.eye(rank),
            max_iter=100,
            compute_sources=False,
        )[1]
    unmixing[:rank] = rotation @ unmixing[:rank]
    return unmixing


def _contrast(sources: Array) -> tuple[Array, Array]:
    """The derivative of ``sqrt(1 + s ** 2)``, and its mean second derivative for each source.

    This is shaped like FastICA's usual log cosh, and far cheaper.
    """
    squares = np.square(sources)
    squares += 1
    np.reciprocal(squares, out=squares)
    roots = np.sqrt(squares)
    sources *= roots
    return sources, np.vecdot(squares, roots) / sources.shape[1]
