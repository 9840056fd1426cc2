"""Displays that are grids of images."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array, to_host
from skmultilinear._core import check_image_shape, find_step, transform_through
from skmultilinear._linalg import divide
from skmultilinear.plotting._common import (
    DECOMPOSITION,
    decomposition,
    find_shape,
    make_axes,
    set_ticks,
    text,
)

MAX_IMAGES = 8


class _ImageGridDisplay:
    def __init__(self, images: Array, rows: pd.Index, columns: pd.Index) -> None:
        self.images, self.rows, self.columns = images, rows, columns

    def plot(self, ax: Any = None) -> Self:
        """Draw the grid.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        display : object
            This display, with ``ax_`` and ``figure_``.
        """
        n_rows, n_columns, height, width = self.images.shape[:4]
        inches = min(1.1, 12 / n_columns)
        size = inches * n_columns + 1.3, inches * n_rows * height / width + 0.9
        self.ax_ = make_axes(ax, size)
        self.figure_ = self.ax_.figure
        low, high = self._range()
        mosaic = np.vstack([np.hstack(list(row)) for row in self.images])
        self.ax_.imshow(
            divide(mosaic - low, high - low).clip(0, 1),
            cmap="gray",
            vmin=0,
            vmax=1,
            extent=(-0.5, n_columns - 0.5, n_rows - 0.5, -0.5),
            aspect=height / width,
        )
        set_ticks(self.ax_.xaxis, self.columns, self.columns.name)
        set_ticks(self.ax_.yaxis, self.rows, self.rows.name)
        self.ax_.tick_params(length=0)
        return self

    def _range(self) -> Sequence[float]:
        return np.quantile(self.images, [0.005, 0.995]).tolist()


class BasisDisplay(_ImageGridDisplay):
    """The basis images along one factor's mode, each at its own contrast.

    Parameters
    ----------
    images : ndarray of shape (n_rows, n_columns, height, width)
        The images.
    rows, columns : pandas.Index
        Their labels.

    Examples
    --------
    >>> from skmultilinear import MultilinearPCA
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> pca = MultilinearPCA().fit(faces.images, faces.target, factors=faces.factors)
    >>> BasisDisplay.from_estimator(pca, "view", against="target").images.shape
    (4, 8, 48, 40)
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        factor: str = "target",
        *,
        against: str | None = None,
        n_components: int = MAX_IMAGES,
        image_shape: Sequence[int] | None = None,
        ax: Any = None,
    ) -> Self:
        """Show a factor's components, with every other factor at its first.

        Parameters
        ----------
        estimator : estimator
            A fitted decomposition or a recogniser with a basis, alone or in a Pipeline or search.
        factor : str, default="target"
            The factor along the columns.
        against : str, optional
            A second factor, along the rows.
        n_components : int, default=8
            The most components to show of each.
        image_shape : tuple of int, optional
            The shape of an image, for flat samples whose shape no step of a Pipeline knows.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        display : BasisDisplay
            The drawn display.
        """
        model = decomposition(estimator)
        shown = [model.levels_.mode(name) for name in (against, factor) if name is not None]
        if len(set(shown)) < len(shown):
            raise ValueError("factor and against must be two different factors.")
        basis = np.moveaxis(to_host(model.basis_), shown, range(len(shown)))
        hidden = len(model.factor_names_) - len(shown)
        basis = basis[(slice(n_components),) * len(shown) + (0,) * hidden]
        images = as_images(
            basis if against else basis[None], find_shape(image_shape, estimator, "synthesize")
        )
        peaks = np.abs(images).max(axis=tuple(range(2, images.ndim)), keepdims=True)
        rows = (
            pd.RangeIndex(len(images), name=f"{against} component") if against else pd.Index([""])
        )
        columns = pd.RangeIndex(images.shape[1], name=f"{factor} component")
        return cls(divide(images, peaks), rows, columns).plot(ax)

    def _range(self) -> Sequence[float]:
        return -1, 1


class ProjectionDisplay(_ImageGridDisplay):
    """Probes, above their reconstructions and the model's images of the labels it gives them.

    Parameters
    ----------
    images : ndarray of shape (3, n_probes, height, width)
        The images.
    rows, columns : pandas.Index
        Their labels.

    Examples
    --------
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> model = MultilinearProjectionCP().fit(faces.images, faces.target, factors=faces.factors)
    >>> list(ProjectionDisplay.from_estimator(model, faces.images[::50]).rows)
    ['probe', 'reconstruction', 'match']
    """

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, image_shape: Sequence[int] | None = None, ax: Any = None
    ) -> Self:
        """Project a few probes, and show the outcome.

        Parameters
        ----------
        estimator : estimator
            A fitted multilinear projection, alone or in a Pipeline or search.
        X : array-like of shape (n_probes, ...)
            The probes. They are shown as the recogniser sees them.
        image_shape : tuple of int, optional
            The shape of an image, for flat samples whose shape no step of a Pipeline knows.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        display : ProjectionDisplay
            The drawn display.
        """
        earlier, model = find_step(
            estimator, "residual", "MultilinearProjectionCP or MultilinearProjectionMPCA"
        )
        X = transform_through(earlier, X)
        labels, probes = model.predict_factors(X), to_host(X)
        residuals, matches = to_host(model.residual(X)), to_host(model.synthesize(labels))
        images = np.stack([probes, probes - residuals, matches])
        captions = ["\n".join(map(text, row)) for row in labels.itertuples(index=False)]
        columns = pd.Index(captions, name=" / ".join(labels))
        rows = pd.Index(["probe", "reconstruction", "match"])
        return cls(
            as_images(images, find_shape(image_shape, estimator, "residual")), rows, columns
        ).plot(ax)


class SynthesisDisplay(_ImageGridDisplay):
    """A model's images over the levels of two factors, or a strip along one.

    Parameters
    ----------
    images : ndarray of shape (n_rows, n_columns, height, width)
        The images.
    rows, columns : pandas.Index
        Their labels.

    Examples
    --------
    >>> from skmultilinear import MultilinearPCA
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> pca = MultilinearPCA().fit(faces.images, faces.target, factors=faces.factors)
    >>> SynthesisDisplay.from_estimator(pca, "view", levels={"target": [1, 3]}).images.shape
    (2, 9, 48, 40)
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        columns: str = "view",
        rows: str = "target",
        *,
        levels: Mapping[str, Any] | None = None,
        image_shape: Sequence[int] | None = None,
        ax: Any = None,
    ) -> Self:
        """Synthesise a grid of images.

        Parameters
        ----------
        estimator : estimator
            A fitted model with ``synthesize``, alone or in a Pipeline or search.
        columns, rows : str, default="view" and "target"
            The factors that vary.
        levels : dict, optional
            The levels to show, by factor name. By default, up to 12 columns and 4 rows spread
            over the trained levels, and the middle level of every other factor. A model with a
            view manifold takes any views, and one target gives a strip along the manifold.
        image_shape : tuple of int, optional
            The shape of an image, for flat samples whose shape no step of a Pipeline knows.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        display : SynthesisDisplay
            The drawn display.
        """
        model = find_step(estimator, "synthesize", DECOMPOSITION)[1]
        trained = model.levels_
        down, across = trained.mode(rows), trained.mode(columns)
        chosen = [
            _spread(known, {down: 4, across: 12}.get(m, 1))
            for m, known in enumerate(trained.values())
        ]
        for name, given in (levels or {}).items():
            chosen[trained.mode(name)] = pd.Index(given if np.ndim(given) else [given])
        order = [down, across, *(m for m in range(len(chosen)) if m not in (down, across))]
        if down == across or any(len(chosen[mode]) != 1 for mode in order[2:]):
            raise ValueError("rows and columns must differ, and any other factor needs one level.")
        table = pd.MultiIndex.from_product(
            [chosen[m] for m in order], names=[model.factor_names_[m] for m in order]
        )
        samples = to_host(model.synthesize(table.to_frame(index=False)))
        images = as_images(
            samples.reshape(len(chosen[down]), -1, *samples.shape[1:]),
            find_shape(image_shape, estimator, "synthesize"),
        )
        return cls(images, chosen[down].rename(rows), chosen[across].rename(columns)).plot(ax)


def as_images(samples: Array, image_shape: Sequence[int] | None) -> Array:
    """A (rows, columns, ...) array of samples as grey or colour images."""
    shape = tuple(samples.shape[2:] if image_shape is None else image_shape)
    if len(shape) == 3 and (layout := check_image_shape(None, shape)) and layout.channels_first:
        samples = np.moveaxis(samples.reshape(*samples.shape[:2], *shape), 2, 4)
        shape = samples.shape[2:]
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or prod(shape) != samples[0, 0].size:
        raise ValueError(
            f"Samples of shape {samples.shape[2:]} are not images of shape {shape}. Pass "
            "image_shape=(height, width), or (height, width, 3) for colour."
        )
    return samples.reshape(*samples.shape[:2], *(shape[:2] if shape[2:] == (1,) else shape))


def _spread(levels: pd.Index, count: int) -> pd.Index:
    if count == 1:
        return levels[[len(levels) // 2]]
    return levels[np.unique(np.linspace(0, len(levels) - 1, count).round().astype(int))]
