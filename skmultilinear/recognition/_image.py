"""Recognition from raw images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.utils import Tags

from skmultilinear._backend import Array, warn
from skmultilinear._core import Describe, Layout
from skmultilinear.preprocessing import GradientHistograms, LocalContrast
from skmultilinear.recognition._classifier import MultilinearClassifier
from skmultilinear.recognition._sources import Extracted, Source

DEFAULT = "default"


class ImageRecognizer(MultilinearClassifier):
    """Recognise raw grey or colour images, with nothing to tune.

    This is :class:`MultilinearClassifier` on descriptors of the images, whose weights ``fit``
    learns. The built-in ones are :class:`~skmultilinear.preprocessing.LocalContrast` with
    ``side=24``, which withstands a change of light, and
    :class:`~skmultilinear.preprocessing.GradientHistograms` with ``n_bins=6``, which
    withstands a change of view. With them comes a thumbnail, which keeps the tones and colours.
    It expects roughly aligned captures.

    Parameters
    ----------
    descriptors : list of transformers, optional
        In the list, ``"default"`` stands for the built-in ones. Each is cloned, and gets the images
        in the shape, size and unit that you gave; flat ones, as ``image_shape``.
        One with an ``output_shape_`` of (height, width)
        or (height, width, channels) is matched place by place as well as whole; any other, whole.
    priors : array-like of shape (n_classes,) or dict, optional
        How likely each class is. By default, all equally.
    image_shape : tuple of int, optional
        (height, width), with channels last or first, for flat samples.

    See Also
    --------
    MultilinearClassifier : Has the same methods, and describes the attributes.

    References
    ----------
    N. Dalal and B. Triggs (2005). Histograms of oriented gradients for human detection. CVPR.

    K. Jarrett, K. Kavukcuoglu, M. Ranzato and Y. LeCun (2009). What is the best multi-stage
    architecture for object recognition? ICCV.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(8, random_state=0)
    >>> known = faces.target < 7
    >>> model = ImageRecognizer()
    >>> _ = model.fit(faces.images[known], faces.target[known], factors=faces.factors[known])
    >>> model.enroll(faces.images[[270]], [7]).predict(faces.images[[0, 269]])
    array([0, 7])
    """

    def __init__(
        self,
        descriptors: Sequence[Any] | None = None,
        *,
        priors: Sequence[float] | Mapping[Any, float] | None = None,
        image_shape: Sequence[int] | None = None,
    ) -> None:
        super().__init__(priors=priors, image_shape=image_shape)
        self.descriptors = descriptors

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False  # the descriptors are written for NumPy
        return tags

    def _learn_sources(
        self, X: Array, y: Array, layout: Layout | None, once: Describe
    ) -> list[Extracted]:
        descriptors = _checked(self.descriptors)
        [(own, features)] = super()._learn_sources(X, y, layout, once)
        if DEFAULT not in descriptors:
            own = replace(own, scorers=())
        elif layout is None:
            warn(
                "X is flat or under 8 x 8 pixels, so it is matched as plain features. For "
                "flattened images, set image_shape."
            )
        else:
            own = replace(own, scorers=("whole",))
            descriptors = [LocalContrast(side=24), GradientHistograms(n_bins=6), *descriptors]

        extracted = [(own, features)]
        shape = self.sample_shape_ if self.image_shape is None else tuple(self.image_shape)
        for descriptor in descriptors:
            if descriptor != DEFAULT:
                name, taken = type(descriptor).__name__, [source.name for source, _ in extracted]
                name += f" {len(extracted)}" * (name in taken)
                extracted.append(Source.of_descriptor(name, descriptor, X, y, shape, once))
        return extracted


def _checked(descriptors: Any) -> list[Any]:
    def is_valid(one: Any) -> bool:
        methods = "fit", "transform", "get_params"
        is_transformer = all(hasattr(one, name) for name in methods) and not isinstance(one, type)
        return is_transformer or (isinstance(one, str) and one == DEFAULT)

    if descriptors is None:
        return [DEFAULT]
    if not (
        isinstance(descriptors, list | tuple) and descriptors and all(map(is_valid, descriptors))
    ):
        raise ValueError(
            f"descriptors must be a list of scikit-learn transformers and {DEFAULT!r}; got "
            f"{descriptors!r}. Wrap a plain function in sklearn.preprocessing.FunctionTransformer."
        )
    return list(descriptors)
