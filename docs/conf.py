"""Sphinx settings. The pages are Markdown, so that they also read well on a git host."""

import skmultilinear

project = "skmultilinear"
version = release = skmultilinear.__version__
copyright = "the skmultilinear developers"

SKLEARN_BASES = (
    "BaseEstimator",
    "BaseSearchCV",
    "ClassifierMixin",
    "TransformerMixin",
    "_MetadataRequester",
)

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "examples"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
default_role = "literal"
numpydoc_show_class_members = False
autodoc_typehints = "none"
# scikit-learn documents what it provides itself, such as score and fit_transform.
autodoc_default_options = {
    "members": True,
    "imported-members": True,
    "inherited-members": ",".join(SKLEARN_BASES),
    "exclude-members": "set_fit_request,set_score_request,set_split_request,set_output",
}
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}
