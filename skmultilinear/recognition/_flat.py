"""Features of samples that have no geometry, and the scorers that suit them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from skmultilinear._backend import (
    Array,
    Block,
    as_widest,
    cast_like,
    map_rows,
    namespace,
    subtract,
    sum_rows,
    to_host,
    working_dtype,
)
from skmultilinear._linalg import (
    approximate_axes,
    check_finite,
    divide,
    principal_axes,
    sample_mean,
)
from skmultilinear.recognition._scorers import (
    Candidates,
    KernelDiscriminant,
    KernelSubspaces,
    LinearDiscriminant,
    LinearSubspaces,
    Scorer,
    Spread,
    scatter,
    whitener,
)

MAX_FEATURES = 500
N_COMPONENTS = 256  # of more features than that. Twice as many named no more letters or faces.
MAX_EXACT = 1000  # samples, past which the exact PCA of a copy costs more than iterating
MAX_FILLING = 2**22  # values in random axes, so that a few very long samples stay cheap
SHRINKAGE = 0.5  # in mean variances; a third as much moves accuracy by under a point


@dataclass(frozen=True)
class FlatExtractor:
    """Standardizes features, and reduces them to principal components if they are many."""

    mean: Array
    gains: Array
    axes: Array | None  # of shape (size, n_features), with the gains in them
    mean_features: Array | None  # ``mean @ axes.T``, if centring after the product loses few digits
    units: Array  # on the host: takes features to vectors as far apart as the samples are

    @classmethod
    def learn(cls, X: Array) -> Self:
        """Measure each feature, and find the components."""
        mean = sample_mean(X)
        deviations = _deviations(X, mean)
        if deviations.any():  # a feature that is constant so far may yet set a newcomer apart
            deviations[deviations == 0] = np.median(deviations[deviations > 0])
        gains = cast_like(divide(1, deviations), mean)
        units = divide(deviations, float(deviations.max()))
        if X.shape[1] <= MAX_FEATURES:
            return cls(mean, gains, None, None, np.diag(units))
        if X.shape[0] <= MAX_EXACT:
            standard = map_rows(lambda rows: subtract(rows, mean) * gains, X, X.shape[1])
            axes = principal_axes(standard, N_COMPONENTS).vectors
        else:
            axes = approximate_axes(X, N_COMPONENTS, gains).vectors
        axes = _filled_up(axes)
        variances, rotation = np.linalg.eigh(scatter((axes * cast_like(units, axes)).T))
        axes, offset = axes * gains, np.abs(to_host(mean * gains)).max()
        mean_features = axes @ mean if offset < np.finfo(working_dtype(X)).eps ** -0.25 else None
        return cls(mean, gains, axes, mean_features, rotation * np.sqrt(np.maximum(variances, 0)))

    @property
    def size(self) -> int:
        """The length of a feature vector."""
        return len(self.units)

    @property
    def shape(self) -> tuple[int]:
        """It has no geometry."""
        return (self.size,)

    @property
    def parts(self) -> Array:
        """One part, which holds every value."""
        return np.ones((1, 1))

    def extract(self, X: Array) -> Array:
        """The features, of shape (n, size)."""
        return map_rows(self._extract, X, X.shape[1])

    def candidates(self, features: Array, owners: Array) -> Candidates:
        """Features are matched as given, rescaled and whitened. A trial tells what suits them."""
        spread = Spread.of(features, owners)
        given, rescaled = spread.embedding(self.units), spread.embedding(np.eye(self.size))
        return {
            "linear": partial(self._learn_linear, spread),
            "whitened": partial(self._learn_whitened, features, owners),
            "subspaces": partial(KernelSubspaces, given),
            "subspaces, rescaled": partial(KernelSubspaces, rescaled),
            "discriminant": partial(KernelDiscriminant.learn, given, features, owners),
            "discriminant, rescaled": partial(KernelDiscriminant.learn, rescaled, features, owners),
        }

    def _extract(self, X: Array) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.axes is None:
                features = cast_like(subtract(X, self.mean), self.mean) * self.gains
            elif self.mean_features is None:
                features = cast_like(subtract(X, self.mean), self.mean) @ self.axes.T
            else:  # saves a pass over X
                features = cast_like(X, self.mean) @ self.axes.T - self.mean_features
        return check_finite(features)

    def _learn_linear(self, spread: Spread) -> Scorer:
        given = replace(spread, within=self.units.T @ spread.within @ self.units)
        matrix = self.units @ whitener(given.within, given.shrinkage)
        return LinearDiscriminant(spread.embedding(matrix, direction=True, whole=True))

    def _learn_whitened(self, features: Array, owners: Array) -> Scorer:
        spread = Spread.of(features, owners, neighbours=True)
        matrix = self.units @ whitener(self.units.T @ spread.within @ self.units, SHRINKAGE)
        return LinearSubspaces(spread.embedding(matrix, direction=True))


def _filled_up(axes: Array) -> Array:
    """With random axes added, if the samples gave too few. Newcomers lie outside their span."""
    xp, (size, n_features) = namespace(axes), axes.shape
    if not (count := min(N_COMPONENTS - size, MAX_FILLING // n_features)):
        return axes
    extra = cast_like(np.random.default_rng(0).standard_normal((n_features, count)), axes)
    return xp.concat([axes, xp.linalg.qr(extra - axes.T @ (axes @ extra))[0].T])


def _deviations(X: Array, mean: Array) -> Array:
    """Each feature's standard deviation, on the host; zero if it is only rounding error."""

    def moments(rows: Array) -> list[Array]:
        xp, centered = namespace(rows), as_widest(subtract(rows, mean))
        with np.errstate(over="ignore"):
            return [xp.sum(centered, axis=0), xp.sum(centered * centered, axis=0)]

    first, second = (
        to_host(check_finite(own)) / X.shape[0] for own in sum_rows(moments, X, Block.CACHE)
    )
    variances = second - first**2  # `first` is what rounding left in the mean
    rounding = np.finfo(working_dtype(X)).eps * np.abs(to_host(mean))
    return np.sqrt(np.where(variances > np.maximum(1e-6 * second, rounding**2), variances, 0))
