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
ROUTED = "fit", "score", "split", "predict", "predict_proba", "decision_function"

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
    "exclude-members": ",".join(["set_output", *(f"set_{method}_request" for method in ROUTED)]),
}
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}
