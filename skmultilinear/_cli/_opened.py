"""What the commands need to know of a model, whoever fitted it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._core import (
    Layout,
    Recognizer,
    check_image_shape,
    fitted_steps,
    record_of,
    white_of,
)
from skmultilinear._labels import as_index
from skmultilinear.recognition import OpenSetClassifier


@dataclass(frozen=True)
class Opened:
    """A model; the steps that images pass through, up to the recogniser; and any guard."""

    path: Path
    model: Any
    steps: list[Any]
    guard: OpenSetClassifier | None

    @classmethod
    def of(cls, path: Path, model: Any) -> Self:
        """Look inside any Pipelines, searches and guard."""
        *steps, last = fitted_steps(model)
        guard = last if isinstance(last, OpenSetClassifier) else None
        steps += [last] if guard is None else fitted_steps(guard.estimator_)
        if not isinstance(steps[-1], Recognizer):
            raise ValueError(
                f"{path} ends in {type(steps[-1]).__name__}, which is not one of our recognisers. "
                "Open it from Python, with skmultilinear.load."
            )
        return cls(path, model, steps, guard)

    @property
    def recognizer(self) -> Any:
        """The step that names people."""
        return self.steps[-1]

    @property
    def people(self) -> pd.Index:
        """Everyone's label."""
        return as_index(self.recognizer.classes_)

    @property
    def counts(self) -> list[tuple[Any, int | None]]:
        """Everyone's label, and how many of their images the gallery keeps, if any."""
        batches = (own for own in record_of(self.recognizer).batches if own.conditions is None)
        kept = Counter(code for batch in batches for code in batch.codes[:, 0].tolist())
        return [(label, kept.get(code)) for code, label in enumerate(self.people.tolist())]

    @property
    def factors(self) -> list[str]:
        """The names of the factors besides the target."""
        return self.recognizer.factor_names_[1:]

    @property
    def layout(self) -> Layout | None:
        """That of the grey or RGB images which the model takes, if it takes any."""
        shape = getattr(first := self.steps[0], "sample_shape_", ())
        layout = check_image_shape(getattr(first, "image_shape", None), shape)
        return layout if layout is not None and layout.channels in (1, 3) else None

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which to read images for the model."""
        if (layout := self.layout) is None:
            raise ValueError(
                f"{self.path} was not fitted on grey or RGB images, or its first step does not say "
                "of what size. Use it from Python, with skmultilinear.load."
            )
        return {"size": (layout.height, layout.width), "gray": layout.channels == 1}

    def samples(self, images: Array) -> Array:
        """Images that were read so, in the shape and the pixel unit of the training samples."""
        if images.ndim == 4 and getattr(self.layout, "channels_first", False):
            images = np.moveaxis(images, 3, 1)
        if (white := white_of(self.steps[0])) not in (None, 255):
            images = images * (white / 255)
        return images.reshape(-1, *self.steps[0].sample_shape_)
