"""Displays of tables of numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skmultilinear._labels import RANK_PREFIX
from skmultilinear.model_selection import compare
from skmultilinear.plotting._common import PLAIN, decomposition, make_axes, set_ticks, text


class _LinesDisplay:
    def __init__(self, table: pd.DataFrame, quantity: str) -> None:
        self.table, self.quantity = table, quantity

    def plot(self, ax: Any = None) -> Self:
        """Draw one line for each column.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        display : object
            This display, with ``ax_`` and ``figure_``.
        """
        self.ax_ = make_axes(ax, (8, 4))
        self.figure_ = self.ax_.figure
        lines = self.ax_.plot(self.table.to_numpy(), marker="o", markersize=4)
        set_ticks(self.ax_.xaxis, self.table.index, self.table.index.name)
        self.ax_.set_ylabel(self.quantity, **PLAIN)
        self.ax_.grid(alpha=0.3)
        legend = self.ax_.legend(lines, ["-"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1))
        for entry, name in zip(legend.get_texts(), self.table, strict=True):
            entry.set(text=str(name), **PLAIN)  # a legend may drop names that start with "_"
        return self


class CoefficientDisplay(_LinesDisplay):
    """A factor's leading coefficients, over its levels.

    Parameters
    ----------
    table : DataFrame of shape (n_levels, n_components)
        The coefficients.
    quantity : str
        The label of the vertical axis.

    Examples
    --------
    >>> from skmultilinear import MultilinearPCA
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> pca = MultilinearPCA().fit(faces.images, faces.target, factors=faces.factors)
    >>> CoefficientDisplay.from_estimator(pca, "view").table.shape
    (9, 4)
    """

    @classmethod
    def from_estimator(
        cls, estimator: Any, factor: str = "view", *, n_components: int = 4, ax: Any = None
    ) -> Self:
        """Show the first columns of a mode matrix.

        Parameters
        ----------
        estimator : estimator
            A fitted decomposition or a recogniser with a basis, alone or in a Pipeline or search.
        factor : str, default="view"
            The factor.
        n_components : int, default=4
            The most components to show.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        display : CoefficientDisplay
            The drawn display.
        """
        model = decomposition(estimator)
        matrix = list(model.mode_matrices_.values())[model.levels_.mode(factor)]
        return cls(matrix.iloc[:, :n_components], "coefficient").plot(ax)


class ViewAccuracyDisplay(_LinesDisplay):
    """Each classifier's score by left-out view.

    Parameters
    ----------
    table : DataFrame of shape (n_views, n_estimators)
        The result of :func:`~skmultilinear.model_selection.compare`.
    quantity : str, default="accuracy"
        The label of the vertical axis.

    Examples
    --------
    >>> from skmultilinear import NonlinearTensorFaceClassifier
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, random_state=0)
    >>> data = faces.images, faces.target, faces.factors
    >>> ViewAccuracyDisplay.from_estimator(NonlinearTensorFaceClassifier(), *data).table.shape
    (9, 1)
    """

    def __init__(self, table: pd.DataFrame, quantity: str = "accuracy") -> None:
        super().__init__(table, quantity)

    @classmethod
    def from_estimator(
        cls, estimators: Any, X: Any, y: Any, factors: Any, *, ax: Any = None, **options: Any
    ) -> Self:
        """Leave each view out in turn, and show the scores.

        Parameters
        ----------
        estimators : estimator, or a dict or list of them
            The classifiers.
        X : array-like of shape (n_samples, ...)
            Feature vectors or images.
        y : array-like of shape (n_samples,)
            The target.
        factors : DataFrame of shape (n_samples, n_factors)
            The other factors.
        ax : matplotlib Axes, optional
            Where to draw.
        **options : dict
            Passed to :func:`~skmultilinear.model_selection.compare`.

        Returns
        -------
        display : ViewAccuracyDisplay
            The drawn display.
        """
        quantity = "accuracy" if options.get("scoring") is None else "score"
        return cls(compare(estimators, X, y, factors, **options), quantity).plot(ax)


class RankSweepDisplay:
    """A rank sweep as heat maps, like Vasilescu's Table 2.

    Parameters
    ----------
    scores : Series
        The scores, with one level of the index for each factor. The first runs down each map,
        the second across, and any others over the maps.

    Examples
    --------
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> from skmultilinear.model_selection import RankSearchCV, rank_grid
    >>> faces = make_faces(4, random_state=0)
    >>> search = RankSearchCV(MultilinearProjectionCP(), rank_grid(target=[2, 4], view=[2, 5]))
    >>> _ = search.fit(faces.images, faces.target, factors=faces.factors)
    >>> RankSweepDisplay.from_estimator(search).scores.index.names
    FrozenList(['target', 'view'])
    """

    def __init__(self, scores: pd.Series) -> None:
        self.scores = scores

    @classmethod
    def from_estimator(cls, search: Any, *, metric: str = "score", ax: Any = None) -> Self:
        """Show a search's mean test scores; the best, where other parameters vary too.

        Parameters
        ----------
        search : RankSearchCV or GridSearchCV
            A fitted search over a :func:`rank_grid`.
        metric : str, default="score"
            The metric's name, if the search has several.
        ax : sequence of matplotlib Axes, optional
            One for each map.

        Returns
        -------
        display : RankSweepDisplay
            The drawn display.
        """
        check_is_fitted(search, "cv_results_")
        params = pd.DataFrame(search.cv_results_["params"], dtype=object).filter(like=RANK_PREFIX)
        if params.empty or f"mean_test_{metric}" not in search.cv_results_:
            raise ValueError(f"The search needs a rank_grid, and a metric named {metric!r}.")
        ranks = params.map(lambda rank: "all" if pd.isna(rank) else rank)
        ranks = ranks.rename(columns=lambda name: name.rpartition(RANK_PREFIX)[2])
        ranks = ranks[sorted(ranks, key=lambda name: {"target": 0, "view": 1}.get(name, 2))]
        scores = pd.Series(search.cv_results_[f"mean_test_{metric}"], name=metric)
        return cls(scores.groupby([ranks[name] for name in ranks], sort=False).max()).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the maps.

        Parameters
        ----------
        ax : sequence of matplotlib Axes, optional
            One for each map. By default, a new figure.

        Returns
        -------
        display : RankSweepDisplay
            This display, with ``axes_`` and ``figure_``.
        """
        extra = list(self.scores.index.names[2:])
        maps = {"": self.scores}
        if extra:
            groups = self.scores.reset_index(extra).groupby(extra, sort=False)
            maps = {
                ", ".join(
                    f"{name} rank {text(v)}" for name, v in zip(extra, key, strict=True)
                ): part.iloc[:, -1]
                for key, part in groups
            }
        self.axes_ = np.ravel(make_axes(ax, (3.4 * len(maps) + 1, 3.4), len(maps)))
        if len(self.axes_) != len(maps):
            raise ValueError(f"ax must hold {len(maps)} axes, one for each map.")
        self.figure_ = self.axes_[0].figure
        low, high = self.scores.min(), self.scores.max()
        for axes, (title, scores) in zip(self.axes_, maps.items(), strict=True):
            table = scores.unstack(sort=False) if scores.index.nlevels > 1 else scores.to_frame("")
            image = axes.imshow(table, vmin=low, vmax=high, aspect="auto", origin="lower")
            for (row, column), score in np.ndenumerate(table):
                colour = "black" if score > (low + high) / 2 else "white"
                axes.text(column, row, f"{score:.3g}", ha="center", va="center", color=colour)
            for axis, ranks in ((axes.yaxis, table.index), (axes.xaxis, table.columns)):
                set_ticks(axis, ranks, ranks.name and f"{ranks.name} rank")
            axes.set_title(title, **PLAIN)
        self.figure_.colorbar(image, ax=self.axes_).set_label(self.scores.name, **PLAIN)
        return self
