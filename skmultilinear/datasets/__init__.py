"""Data sets with several factors."""

from skmultilinear.datasets._faces import make_faces
from skmultilinear.datasets._folder import load_image_folder
from skmultilinear.datasets._images import iter_images, load_images

__all__ = ["iter_images", "load_image_folder", "load_images", "make_faces"]
