"""Recognition from raw images."""

import warnings

from sklearn.utils import Tags

from skmultilinear._typing import Array
from skmultilinear.preprocessing import GradientHistograms, LocalContrast
from skmultilinear.preprocessing._filters import gradient_histograms, local_contrast, shrink
from skmultilinear.recognition._classifier import MAP_SIDE, MultilinearClassifier
from skmultilinear.recognition._features import Features, FlatFeatures

CONTRAST, GRADIENTS = LocalContrast(), GradientHistograms()


class ImageRecognizer(MultilinearClassifier):
    """Recognise raw grey or colour images, with nothing to tune.

    This is :class:`MultilinearClassifier` on two descriptors, whose log residuals it adds:
    :class:`~skmultilinear.preprocessing.LocalContrast`, which withstands a change of light, and
    :class:`~skmultilinear.preprocessing.GradientHistograms`, which withstands a change of view.
    A thumbnail keeps the tones and colours. It expects roughly aligned captures.

    Parameters
    ----------
    image_shape : tuple of int, optional
        (height, width) or (height, width, channels), for flat samples.

    See Also
    --------
    MultilinearClassifier : Has the same methods, and describes the attributes.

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

    _side = 2 * MAP_SIDE

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False  # the descriptors are written for NumPy
        return tags

    @staticmethod
    def _describe(stack: Array) -> list[Array]:
        grey = stack.mean(axis=1, keepdims=True)
        maps = [
            shrink(local_contrast(grey, CONTRAST.scale, CONTRAST.floor), MAP_SIDE),
            gradient_histograms(grey, GRADIENTS.n_cells, GRADIENTS.n_bins),
        ]
        return [*maps, shrink(stack, MAP_SIDE / 2)] if stack.shape[1] > 1 else maps

    def _make_features(self, X: Array) -> Features:
        features = super()._make_features(X)
        if isinstance(features, FlatFeatures):
            warnings.warn(
                "X is flat or under 8 x 8 pixels, so it is matched as plain features. For "
                "flattened images, set image_shape.",
                stacklevel=4,
            )
        return features
