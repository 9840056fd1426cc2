"""The display of a view manifold."""

from typing import Any, Self

import numpy as np
import pandas as pd

from skmultilinear._backend import Array
from skmultilinear._core import find_step, transform_through
from skmultilinear.plotting._common import MAX_TICKS, PLAIN, make_axes, text


class ManifoldDisplay:
    """A view manifold with its trained views and projected probes: Tian's Figure 2.

    Parameters
    ----------
    curve : ndarray of shape (n_points, n_dimensions)
        The manifold. Up to three dimensions are shown.
    views : DataFrame of shape (n_views, n_dimensions)
        The trained views' points, indexed by their labels.
    probes : ndarray of shape (n_probes, n_dimensions)
        The probes' points.

    Examples
    --------
    >>> from skmultilinear import NonlinearTensorFaceClassifier
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> model = NonlinearTensorFaceClassifier({"view": 3})
    >>> _ = model.fit(faces.images, faces.target, factors=faces.factors)
    >>> ManifoldDisplay.from_estimator(model, faces.images[:5]).probes.shape
    (5, 3)
    """

    def __init__(self, curve: Array, views: pd.DataFrame, probes: Array) -> None:
        self.curve, self.views, self.probes = curve, views, probes

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any = None, *, ax: Any = None) -> Self:
        """Show a fitted classifier's manifold.

        Parameters
        ----------
        estimator : estimator
            A fitted NonlinearTensorFaceClassifier, alone or in a Pipeline or search.
        X : array-like of shape (n_probes, ...), optional
            Probes, to mark at their estimated views.
        ax : matplotlib Axes, optional
            Where to draw. Flat axes show two dimensions.

        Returns
        -------
        display : ManifoldDisplay
            The drawn display.
        """
        earlier, model = find_step(estimator, "manifold_", "NonlinearTensorFaceClassifier")
        manifold = model.manifold_
        ends = manifold.views_
        if manifold.period_ is not None:
            ends = np.append(ends, ends[0] + manifold.period_)
        curve = manifold.embed(
            np.append(np.linspace(ends[:-1], ends[1:], 8, endpoint=False).T, ends[-1])
        )
        probes = curve[:0]
        if X is not None:
            probes = manifold.embed(
                np.asarray(model.transform(transform_through(earlier, X)))[:, -1]
            )
        return cls(curve, pd.DataFrame(manifold.points_, model.views_), probes).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the manifold.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        display : ManifoldDisplay
            This display, with ``ax_`` and ``figure_``.
        """
        projection = "3d" if self.curve.shape[1] > 2 else None
        self.ax_ = make_axes(ax, (6, 5), subplot_kw={"projection": projection})
        self.figure_ = self.ax_.figure
        size = 3 if self.ax_.name == "3d" else 2
        curve, views, probes = (
            np.pad(points, ((0, 0), (0, 2)))[:, :size]
            for points in (self.curve, self.views, self.probes)
        )
        self.ax_.plot(*curve.T, color="0.5")
        self.ax_.plot(*views.T, "o", label="trained views")
        if len(probes):
            self.ax_.plot(*probes.T, "x", label="probes")
        step = -(-len(views) // MAX_TICKS)
        for point, label in zip(views[::step], self.views.index[::step], strict=True):
            self.ax_.text(*point, f"  {text(label)}", **PLAIN)
        self.ax_.set(**{f"{axis}label": f"dimension {i}" for i, axis in enumerate("xyz"[:size])})
        self.ax_.locator_params(nbins=4)
        self.ax_.legend()
        return self
