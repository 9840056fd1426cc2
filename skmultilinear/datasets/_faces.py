"""The built-in data set of rendered faces."""

from collections.abc import Sequence
from itertools import product
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_random_state

from skmultilinear._backend import Array, check_size, for_blocks
from skmultilinear._core import check_choice, check_number, check_size_pair
from skmultilinear.datasets._head import EXPRESSIONS, Head
from skmultilinear.datasets._render import frame, render, row_heights

MIN_RENDERED_ROWS = 96


def make_faces(
    n_people: int = 30,
    *,
    views: Sequence[float] = (-60, -45, -30, -15, 0, 15, 30, 45, 60),
    illuminations: Sequence[float] = (-50, -15, 15, 50),
    expressions: Sequence[str] | None = None,
    image_shape: tuple[int, int] = (48, 40),
    misalignment: float = 0.005,
    noise: float = 0.01,
    random_state: int | np.random.RandomState | None = None,
) -> Bunch:
    """Render shaded 3D heads under every combination of view, light and expression.

    People differ in shape and albedo. For one seed, an image depends only on its own labels, so
    separate calls can render the training and the test conditions of the same people.

    Parameters
    ----------
    n_people : int, default=30
        The number of people.
    views : sequence of float, default=(-60, -45, ..., 60)
        The turn of the head in degrees, from -90 to 90. Positive faces the image's right.
    illuminations : sequence of float, default=(-50, -15, 15, 50)
        The light's azimuth in degrees from the camera, from -180 to 180.
    expressions : sequence of {"neutral", "smile", "frown", "surprise"}, optional
        The expressions. By default faces are neutral, and expression is not a factor.
    image_shape : (int, int), default=(48, 40)
        The height and the width in pixels.
    misalignment : float, default=0.005
        The standard deviation of each image's shift (in image heights), relative change of
        scale, and roll (in radians).
    noise : float, default=0.01
        The standard deviation of the noise on each pixel.
    random_state : int, RandomState or None, default=None
        The seed.

    Returns
    -------
    Bunch
        ``images`` (n, height, width), from 0 to 1; ``data`` (n, height * width), the same
        memory; ``target``, a Series named ``person``; and ``factors``, a DataFrame of ``view``,
        ``illumination`` and, if requested, ``expression``.

    Examples
    --------
    >>> faces = make_faces(3, views=[-45, 0, 45], expressions=["smile", "frown"], random_state=0)
    >>> faces.images.shape, list(faces.factors)
    ((72, 48, 40), ['view', 'illumination', 'expression'])
    """
    check_number(n_people, "n_people", low=1, integer=True)
    check_number(misalignment, "misalignment")
    check_number(noise, "noise")
    check_size_pair(image_shape, "image_shape")
    levels = {
        "person": np.arange(n_people),
        "view": _check_angles(views, "views", 90),
        "illumination": _check_angles(illuminations, "illuminations", 180),
        "expression": _check_levels(
            ["neutral"] if expressions is None else expressions, "expressions"
        ),
    }
    for expression in levels["expression"].tolist():
        check_choice(expression, "Each expression", EXPRESSIONS)
    shape = (*map(len, levels.values()), *image_shape)
    check_size(prod(shape), "These images", "Ask for fewer levels or a smaller image_shape.")

    seed = check_random_state(random_state).randint(2**31)
    images, factor = np.empty(shape), ceil(MIN_RENDERED_ROWS / image_shape[0])
    angles = levels["view"].astype(float), levels["illumination"].astype(float)

    def photograph(person: int) -> None:
        head = Head(np.random.default_rng([seed, person]))
        for index, expression in enumerate(levels["expression"]):
            surface = head.surface(row_heights(factor * image_shape[0]), expression)
            large = render(surface, *angles, factor * image_shape[1])
            keys = [seed, person, list(EXPRESSIONS).index(expression)]
            rngs = [_generator(keys, pair) for pair in product(*angles)]
            jitter = misalignment * np.array([rng.normal(size=4) for rng in rngs])
            small = frame(large.reshape(-1, *large.shape[2:]), jitter, factor)
            small += noise * np.array([rng.normal(size=image_shape) for rng in rngs])
            images[person, :, :, index] = small.clip(0, 1).reshape(*shape[1:3], *image_shape)

    for_blocks(photograph, range(n_people))
    labels = pd.MultiIndex.from_product(list(levels.values()), names=levels).to_frame(index=False)
    return Bunch(
        images=images.reshape(len(labels), *image_shape),
        data=images.reshape(len(labels), -1),
        target=labels.pop("person"),
        factors=labels.drop(columns="expression") if expressions is None else labels,
    )


def _generator(keys: list[int], angles: Sequence[float]) -> np.random.Generator:
    return np.random.default_rng([*keys, *(round(1000 * (angle + 180)) for angle in angles)])


def _check_levels(levels: Any, name: str) -> Array:
    values = np.asarray(levels)
    if values.ndim != 1 or not 0 < len(values) == len(set(values.tolist())):
        raise ValueError(f"{name} must be a list of distinct levels; got {levels!r}.")
    return values


def _check_angles(angles: Any, name: str, limit: int) -> Array:
    values = _check_levels(angles, name)
    if values.dtype.kind not in "iuf" or not (np.abs(values) <= limit).all():
        raise ValueError(f"{name} must be angles from -{limit} to {limit} degrees; got {angles!r}.")
    return values
