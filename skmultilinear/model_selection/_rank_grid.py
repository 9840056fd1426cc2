"""Parameter grids over the ranks of factors."""

from collections.abc import Iterable

from skmultilinear._linalg import Rank


def rank_grid(step: str | None = None, **ranks: Rank | Iterable[Rank]) -> dict[str, list[Rank]]:
    """Build a search's ``param_grid`` with one parameter for each factor's rank.

    Parameters
    ----------
    step : str, optional
        The estimator's name in a Pipeline.
    **ranks : iterable of int, float or None
        The ranks to try for each factor. y is ``target``.

    Returns
    -------
    dict of list
        The grid. ``cv_results_`` gets a plain column for each factor.

    Examples
    --------
    >>> rank_grid(target=[10, 20], view=range(2, 4))
    {'n_components__target': [10, 20], 'n_components__view': [2, 3]}
    >>> rank_grid("model", view=3)
    {'model__n_components__view': [3]}
    """
    if step is not None and not isinstance(step, str):
        raise ValueError(f"Give the ranks by name, as in rank_grid(view=[2, 3]); got {step!r}.")
    prefix = "" if step is None else f"{step}__"
    return {
        f"{prefix}n_components__{name}": list(values) if isinstance(values, Iterable) else [values]
        for name, values in ranks.items()
    }
