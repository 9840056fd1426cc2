"""Putting views in order from the data (section 2.2.2)."""

from typing import Any

import numpy as np
import pandas as pd

from skmultilinear._linalg import shortest_path
from skmultilinear.decomposition import MultilinearPCA


def order_views(
    X: Any, y: Any, factors: Any, *, view: str = "view", closed: bool = False
) -> pd.Index:
    """Order the views by the shortest path through their coefficients.

    The coefficients are the rows of the view's mode matrix, scaled by the singular values;
    unscaled, they would all be equally far apart.

    Parameters
    ----------
    X : array-like of shape (n_samples, ...)
        Feature vectors or images.
    y : array-like of shape (n_samples,)
        The target, such as the person.
    factors : DataFrame, Series or array of shape (n_samples, n_factors)
        The other factors, the view among them.
    view : str, default="view"
        The view's name.
    closed : bool, default=False
        Whether the views make a full turn.

    Returns
    -------
    pandas.Index of shape (n_views,)
        The view labels in order. The data cannot tell the direction, nor where a turn starts.

    Examples
    --------
    >>> from skmultilinear.datasets import make_faces
    >>> faces = make_faces(4, views=[-40, -20, 0, 20], random_state=0)
    >>> names = faces.factors["view"].map({-40: "b", -20: "d", 0: "a", 20: "c"})
    >>> order_views(faces.images, faces.target, names).tolist()
    ['b', 'd', 'a', 'c']
    """
    pca = MultilinearPCA(max_iter=0).fit(X, y, factors)
    name = pca.factor_names_[pca.tucker_.grid.view_mode(view)]
    coefficients = pca.mode_matrices_[name] * np.sqrt(pca.explained_variance_ratio_[name])
    return coefficients.index[shortest_path(coefficients.to_numpy(), closed=closed)]
