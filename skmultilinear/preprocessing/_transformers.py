"""The image filters as scikit-learn transformers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import prod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skmultilinear._backend import Array, Block, map_rows, to_host, warn
from skmultilinear._core import (
    Layout,
    NamedTransformerMixin,
    VersionedMixin,
    as_stack,
    atomic,
    check_image_shape,
    check_number,
    check_samples,
    component_names,
    on_snapshot,
)
from skmultilinear._linalg import sample_mean
from skmultilinear.preprocessing._filters import gradient_histograms, local_contrast


class ImageTransformer(VersionedMixin, NamedTransformerMixin, BaseEstimator, ABC):
    """A filter that treats each image on its own, and learns nothing but their shape."""

    image_shape: Sequence[int] | None = None
    sample_shape_: tuple[int, ...]
    _side: float = np.inf  # images are shrunk to about this many pixels a side before filtering

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the shape of the images. Nothing is learnt from their content.

        Parameters
        ----------
        X : array-like of shape (n_samples, height, width[, channels])
            The images, or flat samples if ``image_shape`` is set.
        y : ignored
            Accepted as by every transformer.

        Returns
        -------
        self : object
            The transformer, with ``output_shape_``: the shape of one result, before flattening.
        """
        X = check_samples(self, X, "fit")
        sample_mean(X)  # which refuses NaN
        shape = check_image_shape(self.image_shape, self.sample_shape_)
        self._check_params(flat=shape is None)
        self._layout = shape or Layout(1, X.shape[1], 1)
        self.output_shape_ = self._filtered(to_host(X[:1])).shape[1:]
        return self

    @on_snapshot
    def transform(self, X: Any) -> Array:
        """Filter each image on its own.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The images.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The flattened results.
        """
        X = check_samples(self, X, "transform")
        return map_rows(self._flattened, X, 16 * X.shape[1], Block.FILTERS, lazy=True, limited=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _output_names(self) -> list[str]:
        return component_names(type(self).__name__.lower(), prod(self.output_shape_))

    def _check_params(self, *, flat: bool) -> None:
        if flat:
            message = "X is flat, so each sample counts as one row of pixels. Set image_shape."
            warn(message)

    def _filtered(self, X: Array) -> Array:
        return np.moveaxis(self._filter(as_stack(X, self._layout, self._side)), 1, 3)

    def _flattened(self, X: Array) -> Array:
        return self._filtered(X).reshape(len(X), -1)

    @abstractmethod
    def _filter(self, stack: Array) -> Array: ...


class ImageStandardizer(ImageTransformer):
    """Give each image zero mean and unit length, which removes exposure and gain.

    A blank image becomes zero. Samples of any shape work, flat ones too.

    References
    ----------
    R. Brunelli and T. Poggio (1993). Face recognition: features versus templates. IEEE TPAMI
    15(10).

    Examples
    --------
    >>> ImageStandardizer().fit_transform([[[10, 30], [30, 10]]])
    array([[-0.5,  0.5,  0.5, -0.5]])
    """

    def _check_params(self, *, flat: bool) -> None:
        pass

    def _filter(self, stack: Array) -> Array:
        return stack


class LocalContrast(ImageTransformer):
    """Divide each image's detail by its local strength, which removes most shading.

    Parameters
    ----------
    scale : float, default=0.047
        The standard deviation of the Gaussian neighbourhood, as a fraction of the longer side;
        at least half a pixel.
    floor : float, default=0.3
        Added to the local strength, in units of its mean, so that noise in flat regions is not
        amplified.
    side : int, optional
        Larger images are first shrunk to about ``side ** 2`` pixels, in their own proportions.
    image_shape : tuple of int, optional
        (height, width) or (height, width, channels), for flat samples.

    References
    ----------
    K. Jarrett, K. Kavukcuoglu, M. Ranzato and Y. LeCun (2009). What is the best multi-stage
    architecture for object recognition? ICCV.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((5, 32, 24))
    >>> LocalContrast().fit_transform(images).shape
    (5, 768)
    """

    def __init__(
        self,
        scale: float = 0.047,
        floor: float = 0.3,
        *,
        side: int | None = None,
        image_shape: Sequence[int] | None = None,
    ) -> None:
        self.scale = scale
        self.floor = floor
        self.side = side
        self.image_shape = image_shape

    def _check_params(self, *, flat: bool) -> None:
        check_number(self.scale, "scale", above=True)
        check_number(self.floor, "floor")
        if self.side is not None:
            check_number(self.side, "side", low=1, integer=True)
        super()._check_params(flat=flat)
        self._settings, self._side = (self.scale, self.floor), self.side or np.inf

    def _filter(self, stack: Array) -> Array:
        return local_contrast(stack, *self._settings)


class GradientHistograms(ImageTransformer):
    """Describe each image by the directions of its gradients, cell by cell.

    Directions are signed, votes are shared between neighbouring bins and cells, and the result
    is the square root of the locally normalised histograms. Colour is averaged to grey. Unlike
    scikit-image's ``hog``, this treats a whole batch at once and returns a map of the cells.

    Parameters
    ----------
    n_cells : int, default=12
        The cells along each side of a square image. Others get about as many in all.
    n_bins : int, default=8
        The directions in a full turn.
    image_shape : tuple of int, optional
        (height, width) or (height, width, channels), for flat samples.

    References
    ----------
    N. Dalal and B. Triggs (2005). Histograms of oriented gradients for human detection. CVPR.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((5, 64, 48))
    >>> GradientHistograms().fit(images).output_shape_
    (14, 10, 8)
    """

    def __init__(
        self, n_cells: int = 12, n_bins: int = 8, *, image_shape: Sequence[int] | None = None
    ) -> None:
        self.n_cells = n_cells
        self.n_bins = n_bins
        self.image_shape = image_shape

    def _check_params(self, *, flat: bool) -> None:
        check_number(self.n_cells, "n_cells", low=1, integer=True)
        check_number(self.n_bins, "n_bins", low=2, integer=True)
        super()._check_params(flat=flat)
        self._settings, self._side = (self.n_cells, self.n_bins), 4 * self.n_cells

    def _filter(self, stack: Array) -> Array:
        return gradient_histograms(stack, *self._settings)
