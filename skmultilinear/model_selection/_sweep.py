"""Scoring the candidates of one fold, with their common work done once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import clone, get_config
from sklearn.pipeline import Pipeline

from skmultilinear._backend import (
    as_array,
    filters_kept,
    is_dask,
    map_blocks,
    on_device,
    working_memory,
)
from skmultilinear._labels import RanksMixin, silent_ranks
from skmultilinear._routing import requested, take_metadata, take_rows
from skmultilinear._typing import Array
from skmultilinear.algebra._kernel import Kernel, Place, place_of, placed


@dataclass
class Outcome:
    """What one candidate did on one fold."""

    times: dict[str, float] = field(default_factory=lambda: {"fit": 0.0, "score": 0.0})
    scores: dict[str, Any] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)
    error: Exception | None = None


@dataclass
class Sweep:
    """A search's data and settings. The `head` is the Pipeline's steps before the model."""

    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    scorer: Any
    plain_scoring: bool
    score_train: bool
    raise_errors: bool

    def __post_init__(self) -> None:
        steps = self.estimator.steps if isinstance(self.estimator, Pipeline) else []
        self.names = [name for name, _ in steps]
        n_head = next((i for i, (_, step) in enumerate(steps) if isinstance(step, RanksMixin)), 0)
        self.head = self.names[:n_head]
        self.kernel = None if self.head else self._kernel(self.X)

    def group(self, candidates: Sequence[Mapping[str, Any]]) -> list[list[int]]:
        """The positions of the candidates, grouped by how they set the head."""
        groups: dict[frozenset[tuple[str, int]], list[int]] = {}
        for position, params in enumerate(candidates):
            key = frozenset((k, id(v)) for k, v in params.items() if k.split("__")[0] in self.head)
            groups.setdefault(key, []).append(position)
        # The cheapest runs alone, and the rest keep all threads busy if the largest start first.
        by_size = (sorted(group, key=lambda i: _size(candidates[i])) for group in groups.values())
        return [group[:1] + group[:0:-1] for group in by_size]

    def run(
        self, candidates: Sequence[Mapping[str, Any]], train: Array, test: Array
    ) -> list[Outcome]:
        """Fit and score candidates that set the head alike."""
        models = [clone(self.estimator).set_params(**clone(p, safe=False)) for p in candidates]
        index = {"train": train, "test": test}
        try:
            samples = self._samples(models[0], index)
        except Exception as error:
            return [self._failed(Outcome(), error) for _ in models]

        def evaluate(model: Any) -> Outcome:
            with filters_kept(), silent_ranks():  # the ranks are reported
                return self._evaluate(clone(model), samples, index)

        # The first candidate builds what all share. What is left of the others is too small for
        # BLAS to spread over cores, but users' own code may not be safe on threads.
        first, model = evaluate(models[0]), self._model(models[0])
        last = models[0][-1] if self.names else model
        threads = self.plain_scoring and last is model and place_of(samples["train"])
        return [first, *(map_blocks if threads else map)(evaluate, models[1:])]

    def _model(self, estimator: Any) -> Any:
        return estimator[len(self.head)] if self.names else estimator

    def _samples(self, model: Any, index: dict[str, Array]) -> dict[str, Any]:
        """The samples as the model sees them, placed in a kernel where one pays."""
        samples, kernel = (
            {part: take_rows(self.X, rows) for part, rows in index.items()},
            self.kernel,
        )
        if self.head:
            head = clone(model).set_params(
                **dict.fromkeys(self.names[len(self.head) :], "passthrough")
            )
            train, test = samples.values()
            train = self._fit(head, "fit_transform", train, index["train"])
            samples = {"train": train, "test": head.transform(test)}
            if isinstance(train, np.ndarray):
                stacked = np.concatenate(list(samples.values()))
                kernel = self._kernel(stacked)
                index = dict(
                    zip(index, np.split(np.arange(len(stacked)), [len(train)]), strict=True)
                )
        if kernel is None:
            return samples
        return {
            part: placed(np.asarray(X), Place(kernel, index[part])) for part, X in samples.items()
        }

    def _evaluate(self, model: Any, samples: dict[str, Any], index: dict[str, Array]) -> Outcome:
        model.set_params(**dict.fromkeys(self.head, "passthrough"))
        outcome, start = Outcome(), perf_counter()
        try:
            self._fit(model, "fit", samples["train"], index["train"])
            outcome.times["fit"] = perf_counter() - start
            if isinstance(ranked := self._model(model), RanksMixin):
                outcome.ranks = dict(ranked.n_components_)
            for part in ["test", "train"][: 1 + self.score_train]:
                y, params = (
                    take_rows(self.y, index[part]),
                    self._rows(self.score_params, index[part]),
                )
                outcome.scores[part] = self.scorer(model, samples[part], y, **params)
                if part == "test":
                    outcome.times["score"] = perf_counter() - start - outcome.times["fit"]
        except Exception as error:
            return self._failed(outcome, error)
        return outcome

    def _fit(self, model: Any, method: str, X: Any, rows: Array) -> Any:
        params = self._rows(self.fit_params, rows)
        if self.head and get_config()["enable_metadata_routing"]:
            params = requested(model, method, params)
        return getattr(model, method)(X, take_rows(self.y, rows), **params)

    def _rows(self, params: Mapping[str, Any], rows: Array) -> dict[str, Any]:
        return take_metadata(params, rows, len(self.y))

    def _failed(self, outcome: Outcome, error: Exception) -> Outcome:
        if self.raise_errors:
            raise error
        outcome.error = error.with_traceback(None)
        return outcome

    def _kernel(self, X: Any) -> Kernel | None:
        """The samples' kernel, if the model can use it and it is smaller than they are."""
        if not isinstance(self._model(self.estimator), RanksMixin) or is_dask(X) or on_device(X):
            return None
        X = as_array(X)
        pays = len(X) ** 2 <= X.size and 8 * len(X) ** 2 <= working_memory()
        return Kernel(X) if pays and X.dtype.kind in "biuf" else None


def _size(params: Mapping[str, Any]) -> int:
    return prod(v for name, v in params.items() if "n_components" in name and isinstance(v, int))
