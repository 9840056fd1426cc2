"""Photographing a surface: turning it, hiding what is behind, shading and framing."""

import numpy as np
from scipy import ndimage

from skmultilinear._backend import Array
from skmultilinear.datasets._head import Surface

HALF_HEIGHT, HALF_WIDTH = 1.14, 1.08
AMBIENT, ELEVATION = 0.2, np.radians(20)


def row_heights(n_rows: int) -> Array:
    """The height of each row of pixels, from the top."""
    return HALF_HEIGHT * (1 - (2 * np.arange(n_rows) + 1) / n_rows)


def render(surface: Surface, views: Array, lights: Array, n_columns: int) -> Array:
    """Lambertian images of shape (views, lights, rows, columns). Angles are in degrees."""
    cos, sin = np.cos(np.radians(views)), np.sin(np.radians(views))
    (x, _, z), n_rows = surface.points, len(surface.albedo)
    across = np.multiply.outer(cos, x) + np.multiply.outer(sin, z)
    depth = np.multiply.outer(cos, z) - np.multiply.outer(sin, x)
    pixel, point, fraction = _visible((across / HALF_WIDTH + 1) * n_columns / 2, depth, n_columns)

    view, point = np.divmod(point, x.size)
    values = np.vstack([surface.normals.reshape(3, -1), surface.albedo.ravel()])
    nx, ny, nz, albedo = values[:, point] * (1 - fraction) + values[:, point + 1] * fraction
    normals = np.stack([cos[view] * nx + sin[view] * nz, ny, cos[view] * nz - sin[view] * nx])
    azimuth = np.radians(lights)
    directions = np.column_stack(
        [np.sin(azimuth), np.full(len(lights), np.tan(ELEVATION)), np.cos(azimuth)]
    )
    shading = np.maximum(np.cos(ELEVATION) * directions @ normals, 0)

    images = np.zeros((len(lights), len(views) * n_rows * n_columns))
    images[:, pixel] = albedo * (AMBIENT + shading)
    return images.reshape(len(lights), len(views), n_rows, n_columns).swapaxes(0, 1)


def frame(images: Array, jitter: Array, factor: int) -> Array:
    """Shrink (n, rows, columns) by a whole factor, after each image's own small misalignment.

    The columns of `jitter` are two shifts, a change of scale and a roll, all relative.
    """
    size = np.array(images.shape[1:])
    rows, columns = np.indices(tuple(size // factor)) * factor + (factor - size[:, None, None]) / 2
    down, right, zoom, roll = jitter.T[:, :, None, None]
    middle = (size - 1) / 2 + (factor % 2 == 0) / 2  # an even box filter is off centre
    source_rows = middle[0] + size[0] * down + (1 + zoom) * rows - roll * columns
    source_columns = middle[1] + size[0] * right + (1 + zoom) * columns + roll * rows
    smooth = ndimage.uniform_filter(images, (1, factor, factor))
    return np.stack(
        [
            ndimage.map_coordinates(image, source, order=1, mode="nearest")
            for image, *source in zip(smooth, source_rows, source_columns, strict=True)
        ]
    )


def _visible(columns: Array, depth: Array, n_columns: int) -> tuple[Array, Array, Array]:
    """A z-buffer: for each covered pixel, the nearest contour segment and the place along it."""
    first = np.clip(np.ceil(columns - 0.5), 0, n_columns).astype(np.intp)
    covered = np.maximum(np.diff(first, append=0), 0).ravel()  # back faces run leftwards
    segment = np.repeat(np.arange(covered.size), covered)
    offset = np.arange(len(segment)) - np.repeat(covered.cumsum() - covered, covered)
    column = first.ravel()[segment] + offset
    left, right = columns.ravel()[segment], columns.ravel()[segment + 1]
    fraction = (column + 0.5 - left) / (right - left)
    nearness = depth.ravel()[segment] * (1 - fraction) + depth.ravel()[segment + 1] * fraction

    pixel = segment // columns.shape[-1] * n_columns + column
    nearest = np.full(first[..., 0].size * n_columns, -np.inf)
    np.maximum.at(nearest, pixel, nearness)
    shown = nearness == nearest[pixel]
    return pixel[shown], segment[shown], fraction[shown]
