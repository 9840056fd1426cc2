"""What the displays share."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from skmultilinear._core import find_step

# Labels are the user's text: a pair of dollar signs in one is not mathematics.
PLAIN: dict[str, Any] = {"parse_math": False}
MAX_TICKS = 25
DECOMPOSITION = "MultilinearPCA or a model built on it, such as MultilinearProjectionCP"


def make_axes(ax: Any, size: tuple[float, float], n: int = 1, **options: Any) -> Any:
    """The given axes, or `n` new ones side by side in a figure of `size` inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib: install the plot extra, or matplotlib."
        ) from error
    return pyplot.subplots(1, n, figsize=size, layout="constrained", **options)[1]


def set_ticks(axis: Any, labels: Iterable[Any], name: Any = None) -> None:
    """Label the positions 0, 1, ... of an axis, thinned out if they are many."""
    texts = [text(label) for label in labels]
    step = -(-len(texts) // MAX_TICKS)
    crowded = axis.axis_name == "x" and max(map(len, "\n".join(texts).split("\n"))) > 6
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(np.arange(len(texts))[::step], texts[::step], **PLAIN, **slant)
    axis.set_label_text("" if name is None else str(name), **PLAIN)


def text(label: Any) -> str:
    """A label as text, without a float's spurious digits."""
    return f"{label:.4g}" if isinstance(label, float) else str(label)


def find_shape(given: Sequence[int] | None, estimator: Any, method: str) -> Sequence[int] | None:
    """The shape of the images that reach the step with this method, if any step knows it."""
    earlier, model = find_step(estimator, method)
    if given is not None or len(model.sample_shape_) > 1:
        return given
    for step in reversed(earlier):
        shape: Sequence[int] = getattr(step, "output_shape_", ())
        if len(shape) > 1 and shape[0] > 1 and prod(shape) == model.n_features_in_:
            return shape
        if not isinstance(step, OneToOneFeatureMixin):  # it may have moved the pixels
            break
    return None


def decomposition(estimator: Any) -> Any:
    """The fitted MultilinearPCA or MultilinearICA in an estimator."""
    step = find_step(estimator, "synthesize", DECOMPOSITION)[1]
    basis = step if hasattr(step, "tucker_") else getattr(step, "basis_", None)
    if not hasattr(basis, "tucker_"):
        raise ValueError(f"{type(step).__name__} has no multilinear basis to show.")
    return basis
