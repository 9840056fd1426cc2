"""The ``n_components`` parameter."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator

from skmultilinear._backend import warn
from skmultilinear._labels._grid import Grid
from skmultilinear._linalg import FRACTION, Rank, RecognitionFraction, is_rank

Ranks = Rank | Mapping[str, Rank]

OTHERS = "*"
RANK_PREFIX = "n_components__"
_silent = ContextVar("silent", default=False)


class RanksMixin(BaseEstimator):
    """Lets ``n_components__<factor>`` address one factor's rank."""

    n_components: Ranks
    n_components_: dict[str, int]

    def set_params(self, **params: Any) -> Self:
        """Set parameters; ``n_components__view=3`` sets the rank of one factor.

        Parameters
        ----------
        **params : dict
            Estimator parameters.

        Returns
        -------
        self : object
            The estimator.
        """
        ranks = {
            key.removeprefix(RANK_PREFIX): params.pop(key)
            for key in list(params)
            if _names_a_rank(key)
        }
        super().set_params(**params)
        if ranks:
            self.n_components = {**_as_dict(self.n_components), **ranks}
        return self


def resolve_ranks(n_components: Ranks, grid: Grid) -> list[Rank]:
    """One rank for each factor of the grid."""
    given = _as_dict(n_components)
    if not all(map(is_rank, given.values())):
        raise ValueError(
            "n_components must be a count of at least 1, a fraction of the variance in (0, 1], "
            f"None, or a dict of those by factor name; got {n_components!r}."
        )
    others = given.pop(OTHERS, None)
    by_mode = {grid.mode(name): rank for name, rank in given.items()}
    if len(by_mode) < len(given):
        raise ValueError(f"n_components names the target twice: {n_components!r}. Keep one name.")
    return [by_mode.get(mode, others) for mode in range(len(grid.names))]


def for_recognition(n_components: Ranks) -> Ranks:
    """The same ranks, with the fractions marked to be counted as a recogniser needs them."""
    if isinstance(n_components, Mapping):
        return {name: _marked(rank) for name, rank in n_components.items()}
    return _marked(n_components)


def warn_lowered(ranks: Sequence[Rank], used: Mapping[str, int]) -> None:
    """Warn of the counts that the data could not support."""
    lowered = [
        f"{name!r} from {rank} to {count}"
        for rank, (name, count) in zip(ranks, used.items(), strict=True)
        if isinstance(rank, Integral) and count < int(rank)
    ]
    if lowered and not _silent.get():
        message = f"n_components was lowered to what the data supports: {', '.join(lowered)}."
        warn(message)


@contextmanager
def silent_ranks() -> Iterator[None]:
    """Lower counts without a warning, in this thread alone; a warning filter would reach all."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def _marked(rank: Rank) -> Rank:
    return RecognitionFraction(rank) if isinstance(rank, FRACTION) else rank


def _names_a_rank(key: str) -> bool:
    return key.startswith(RANK_PREFIX)


def _as_dict(n_components: Ranks) -> dict[str, Rank]:
    if isinstance(n_components, Mapping):
        return dict(n_components)
    return {} if n_components is None else {OTHERS: n_components}
