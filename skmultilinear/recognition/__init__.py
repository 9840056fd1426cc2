"""The recognisers that are built for accuracy."""

from skmultilinear.recognition._classifier import MultilinearClassifier
from skmultilinear.recognition._image import ImageRecognizer
from skmultilinear.recognition._open_set import OpenSetClassifier

__all__ = ["ImageRecognizer", "MultilinearClassifier", "OpenSetClassifier"]
