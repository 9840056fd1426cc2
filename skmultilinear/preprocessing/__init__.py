"""Image normalisers and descriptors, as transformers."""

from skmultilinear.preprocessing._transformers import (
    GradientHistograms,
    ImageStandardizer,
    LocalContrast,
)

__all__ = ["GradientHistograms", "ImageStandardizer", "LocalContrast"]
