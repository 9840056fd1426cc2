"""Recognition by multiple linear projections."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from skmultilinear._backend import (
    CACHE_BYTES,
    add_up,
    batches,
    check_size,
    floored,
    like,
    map_blocks,
    map_rows,
    namespace,
    take,
    to_host,
)
from skmultilinear._typing import Array, Ranks
from skmultilinear._validation import check_number
from skmultilinear.algebra._numerics import dots, squared_norms
from skmultilinear.algebra._products import outer_rows
from skmultilinear.algebra._ridge import ridge_inverse
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection._base import BasisRecognizer
from skmultilinear.projection._matching import best_levels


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
        return (
            3 * self.basis_._span.size
            + (self._weights.shape[1] // 4 + 4) * self._signatures.shape[0]
        )

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")
        self._alpha = self.alpha

    def _prepare(self) -> None:
        rank, conditions = self._ranks[0], self._grid.conditions
        check_size(len(conditions) * rank**2, "The projections", "Lower the target's rank.")
        self._weights = like(self._conditions, self._anchor)
        self._grams = map_rows(self._slice_grams, self._weights, rank**2, budget=2**25, at_least=1)
        invert = partial(ridge_inverse, alpha=self._alpha)
        self._inverses = map_rows(invert, self._grams, 4 * rank**2, at_least=1)

    def _slice_grams(self, weights: Array) -> Array:
        """The Gram matrices, of shape (n_slices, rank, rank), of the slices with these weights."""
        span, xp = self.basis_._span, namespace(weights)
        rank, (n_slices, size) = self._ranks[0], weights.shape
        if size**2 < self._weights.shape[0] and not span.overcomplete:  # fewer products this way
            pairs = xp.permute_dims(xp.reshape(span.gram, (rank, size) * 2), (1, 3, 0, 2))
            grams = outer_rows([weights, weights]) @ xp.reshape(pairs, (size**2, -1))
            return xp.reshape(grams, (n_slices, rank, rank))
        basis = xp.reshape(span.vectors, (rank, size, -1))

        def grams_of(features: slice) -> list[Array]:
            slices = xp.permute_dims(weights @ basis[:, :, features], (1, 0, 2))
            return [slices @ slices.mT]

        parts = batches(
            span.n_features, 8 * n_slices * rank, at_least=rank, budget=CACHE_BYTES, on=basis
        )
        return add_up(map_blocks(grams_of, parts, on=basis))[0]

    def _projections(self, inner: Array) -> Iterator[tuple[Array, Array]]:
        """For a few slices at a time: the probes' products with them, and their projections.

        Both have shape (n_slices, n, rank).
        """
        xp, (n_slices, size) = namespace(inner), self._weights.shape
        columns = xp.reshape(inner, (-1, size)).T
        slice_bytes = 8 * inner.shape[0] * sum(self._signatures.shape)
        # Each group of slices reads all of `inner`, so the groups must not be too small.
        for slices in batches(
            n_slices, slice_bytes, budget=2**22, at_least=size // 4 + 1, on=inner
        ):
            products = self._weights[slices, :] @ columns
            products = xp.reshape(products, (-1, inner.shape[0], self._ranks[0]))
            yield products, products @ self._inverses[slices, ...]

    def _distances(self, X: Array) -> Iterator[Array]:
        """Squared distances less the signatures' squared lengths: (n_slices, n, n_signatures)."""
        signatures = -2 * self._signatures.T
        for _, projections in self._projections(self.basis_._span.inner(X)):
            distances = projections @ signatures
            distances += squared_norms(projections)[:, :, None]
            yield distances

    def _score(self, distances: Array) -> Array:
        return -(floored(distances + squared_norms(self._signatures), 0) ** 0.5)

    def _scores(self, X: Array) -> Array:
        xp = namespace(X)
        return self._score(reduce(xp.minimum, (xp.min(d, axis=0) for d in self._distances(X))))

    def _estimate(self, X: Array) -> Array:
        xp, of_slices = namespace(X), []
        of_entries: list[Array] = []
        for distances in self._distances(X):
            of_entries = [reduce(xp.minimum, of_entries, xp.min(distances, axis=0))]
            distances += squared_norms(self._signatures)
            of_slices.append(xp.min(distances, axis=2))
        scores = self._score(of_entries[0])
        entries, slices = best_levels([scores, -xp.concat(of_slices).T]).T
        return np.column_stack([entries, self._grid.conditions[slices]])

    def _joint_signature(self, X: Array, codes: Array) -> Array:
        """Least squares over all images, each in the allowed slice that leaves least residual."""
        xp, inner = namespace(X), self.basis_._span.inner(X)
        products, projections = map(xp.concat, zip(*self._projections(inner), strict=True))
        allowed = self._grid.allowed_conditions(codes).T
        gains = np.where(allowed, to_host(dots(products, projections)), -np.inf)
        # The levels of a rank-1 factor all tie, and rounding must not choose between them.
        best = np.argmax(gains >= gains.max(axis=0) - 1e-4 * abs(gains.max(axis=0)), axis=0)
        inverse = ridge_inverse(xp.sum(take(self._grams, best), axis=0), self._alpha)
        products = xp.reshape(products, (-1, self._ranks[0]))
        return inverse @ xp.sum(take(products, best * len(codes) + np.arange(len(codes))), axis=0)
