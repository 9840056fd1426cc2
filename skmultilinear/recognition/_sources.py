"""The routes from a sample to its features: as it is, or through a descriptor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer

from skmultilinear._backend import (
    Array,
    Block,
    cast,
    check_size,
    filters_kept,
    map_rows,
    namespace,
    take,
    to_host,
    working_dtype,
)
from skmultilinear._core import Describe, Layout, afresh
from skmultilinear._linalg import Groups, to_half
from skmultilinear.preprocessing import GradientHistograms, ImageStandardizer, LocalContrast
from skmultilinear.recognition._flat import FlatExtractor
from skmultilinear.recognition._maps import MapExtractor

# These learn only the shape, ignore the unit, and leave their input alone.
BUILT_IN = GradientHistograms, ImageStandardizer, LocalContrast
MIN_COARSE_SPREAD = 0.05  # over 200 times the error of rounding to half precision


@dataclass(frozen=True, eq=False)
class Source:
    """One kind of features. Only the named `scorers` may match it; all, if that is None."""

    name: str
    extractor: MapExtractor | FlatExtractor
    scorers: tuple[str, ...] | None = None
    descriptor: Any = None  # a fitted transformer, which gets samples of `sample_shape`
    sample_shape: tuple[int, ...] = ()
    is_coarse: bool = False  # whether what is kept of it has half precision

    @classmethod
    def of_features(cls, X: Array) -> tuple[Self, Array]:
        """The source that ignores any geometry, and its features of X."""
        source = cls("features", FlatExtractor.learn(X))
        return source, source.extract(X)

    @classmethod
    def of_pixels(cls, X: Array, layout: Layout, once: Describe = afresh) -> tuple[Self, Array]:
        """The source that takes the samples as maps, and its features of X."""
        source = cls("pixels", MapExtractor.learn(X, layout))
        once = afresh if MapExtractor.learns_from_values(layout) else once
        return source, once(source.name, source.extract, X)

    @classmethod
    def of_descriptor(
        cls,
        name: str,
        descriptor: Any,
        X: Array,
        y: Array,
        sample_shape: tuple[int, ...],
        once: Describe = afresh,
    ) -> tuple[Self, Array]:
        """Fit a clone of a transformer. Returns its source, and the features of X."""
        ours = isinstance(descriptor, BUILT_IN)
        descriptor = _fitted(descriptor, X[:1] if ours else X, y[:1] if ours else y, sample_shape)
        once = once if ours or _learns_nothing(descriptor) else afresh

        def describe(rows: Array) -> Array:
            return _described(name, descriptor, rows.reshape(-1, *sample_shape))

        first = describe(to_host(X[:1]))
        layout = _layout(name, descriptor, first.shape[1])
        if layout is not None and not MapExtractor.learns_from_values(layout):
            # The descriptions may be larger than X, and need never be held at once.
            source = cls(name, MapExtractor.learn(first, layout), None, descriptor, sample_shape)
            return source, once(name, source.extract, X)
        check_size(
            X.shape[0] * first.shape[1], f"The output of {name}", "Use a shorter descriptor."
        )
        values = X.shape[1] + first.shape[1]
        described = once(name, lambda X: map_rows(describe, X, values, Block.DESCRIPTOR), X)
        extractor = (
            MapExtractor.learn(described, layout) if layout else FlatExtractor.learn(described)
        )
        return cls(name, extractor, None, descriptor, sample_shape), extractor.extract(described)

    def coarsened(self, features: Array, owners: Array) -> Self:
        """Kept in half precision, if these people differ by far more than that rounds away.

        It makes the model file a third as large.
        """
        if not isinstance(self.extractor, MapExtractor):  # whose features have a length of one
            return self
        spread = np.sqrt(to_host(Groups(owners).means(features)).var(axis=0).sum())
        return replace(self, is_coarse=bool(spread > MIN_COARSE_SPREAD))

    def kept(self, features: Array) -> Array:
        """Features as the gallery keeps them."""
        return to_half(features) if self.is_coarse else features

    @property
    def ignores_unit(self) -> bool:
        """Whether the features are known to stay the same when a sample is multiplied by a gain."""
        if self.descriptor is None:
            return isinstance(self.extractor, MapExtractor)
        return isinstance(self.descriptor, BUILT_IN)

    @property
    def mirror(self) -> Array | None:
        """The order that turns features into those of the mirror image, if that is known."""
        if not isinstance(self.extractor, MapExtractor) or not self.ignores_unit:
            return None
        index = np.arange(self.extractor.size).reshape(self.extractor.shape)[:, :, ::-1]
        if not isinstance(self.descriptor, GradientHistograms):
            return index.ravel()
        n_bins = self.descriptor.n_bins  # a direction t becomes half a turn less t
        if n_bins % 2 or self.extractor.channel_axes is not None:
            return None
        return index[(n_bins // 2 - np.arange(n_bins)) % n_bins].ravel()

    def extract(self, X: Array) -> Array:
        """The features of flat samples, of shape (n, size)."""
        if self.descriptor is None:
            return self.extractor.extract(X)
        return map_rows(self._extract_described, X, 2 * X.shape[1], Block.DESCRIPTOR)

    def uses_labels(self, X: Array, y: Array) -> bool:
        """Whether the descriptor comes out otherwise when the labels are shuffled."""
        if self.descriptor is None or isinstance(self.descriptor, BUILT_IN):
            return False
        other = _fitted(
            self.descriptor, X, np.random.default_rng(0).permutation(y), self.sample_shape
        )
        probes = to_host(X[:2]).reshape(-1, *self.sample_shape)
        before, after = (_described(self.name, own, probes) for own in (self.descriptor, other))
        return not np.array_equal(before, after)

    def without(self, rows: Array, X: Array, y: Array) -> Self:
        """The source as it would be had its descriptor not seen some rows."""
        others = np.setdiff1d(np.arange(len(y)), rows)
        try:
            return self.of_descriptor(
                self.name, self.descriptor, take(X, others), y[others], self.sample_shape
            )[0]
        except ValueError as error:
            raise ValueError(
                f"The descriptor {self.name} depends on the labels or on chance, so it is weighed "
                f"by fitting it again on {len(others)} of the {len(y)} images. That failed: "
                f"{error} Give it more images or a random_state, or fit it on others and freeze it."
            ) from error

    def _extract_described(self, X: Array) -> Array:
        samples = X.reshape(-1, *self.sample_shape)
        return self.extractor.extract(_described(self.name, self.descriptor, samples))


Extracted = tuple[Source, Array]  # a source, and its features of some samples


def stored(sources: Sequence[Source], features: Sequence[Array]) -> Array:
    """Kept features side by side, as the gallery holds them: in float16 on the host, if it can."""
    if all(source.is_coarse for source in sources):
        return np.concatenate(list(map(to_host, features)), axis=1, dtype=np.float16)
    return namespace(features[0]).concat(features, axis=1)


def _fitted(descriptor: Any, X: Array, y: Array, sample_shape: tuple[int, ...]) -> Any:
    descriptor = clone(descriptor)
    with filters_kept():
        descriptor.fit(np.array(X).reshape(-1, *sample_shape), y)  # a copy, which it may change
    return descriptor


def _learns_nothing(descriptor: Any) -> bool:
    return type(descriptor) in (FunctionTransformer, FrozenEstimator)


def _described(name: str, descriptor: Any, samples: Array) -> Array:
    """A descriptor's output as finite rows, in the working precision of the samples."""
    ours = isinstance(descriptor, BUILT_IN)  # another may work in place
    with filters_kept():
        output = descriptor.transform(samples if ours else samples.copy())
    output = np.asarray(output.toarray() if sparse.issparse(output) else output)
    output = np.atleast_2d(output) if len(samples) == 1 else output  # networks tend to squeeze
    if output.shape[:1] != samples.shape[:1] or output.dtype.kind not in "biuf" or not output.size:
        raise ValueError(
            f"The descriptor {name} must give a row of numbers for each image. For "
            f"{len(samples)} images it gave {output.dtype} of shape {output.shape}."
        )
    output = cast(output.reshape(len(samples), -1), working_dtype(samples))
    if not np.isfinite(output).all():
        raise ValueError(f"The descriptor {name} gave NaN or infinity. Mend it, or leave it out.")
    return output


def _layout(name: str, descriptor: Any, size: int) -> Layout | None:
    """The layout of a descriptor's maps, or None if its output is a plain vector."""
    last = descriptor
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    shape = tuple(getattr(last, "output_shape_", (size,)))
    if prod(shape) != size or len(shape) > 3:
        raise ValueError(
            f"The output_shape_ of {name} must be (height, width) or (height, width, channels), "
            f"with the {size} values that it gives for each image; got {shape}."
        )
    if len(shape) < 2 or min(shape[:2]) < 2:
        return None
    return Layout(shape[0], shape[1], prod(shape[2:]))
