"""What scikit-learn's search fits in place of the user's estimator.

It is given row numbers for X, so that it copies no samples, and a fold can be told by its rows.
The *head* of a Pipeline is its steps before the one with ranks.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn import clone, get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from tqdm import tqdm

from skmultilinear._backend import Array, as_array, filters_kept, keep_blas_on_this_thread
from skmultilinear._core import requested, take_rows
from skmultilinear._labels import RanksMixin, silent_ranks
from skmultilinear._tensor import Kernel
from skmultilinear.model_selection._sharing import (
    NotShared,
    SharedWork,
    kernel_of,
    takes_kernel,
    with_kernel,
)


@dataclass(eq=False)
class Run:
    """What the candidates of one search have in common."""

    X: Any
    rows: Array  # of all samples
    work: SharedWork | None = None
    shares_heads: bool = False
    progress: tqdm | None = None
    threads: ExitStack | None = None  # those taken from BLAS, which the refit gives back

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.X, self.rows)  # another process would redo the work for every task


class Candidate(BaseEstimator):
    """Fits `model_` on some rows, and keeps all the `samples_` in the form that it takes."""

    def __init__(self, estimator: Any, run: Run) -> None:
        self.estimator, self.run = estimator, run

    def set_params(self, **params: Any) -> Self:
        """Set the parameters of the user's estimator."""
        self.estimator, self.settings = self.estimator.set_params(**params), params
        return self

    def fit(self, rows: Array, y: Any = None, **params: Any) -> Self:
        """Fit on a fold, through the shared work; or refit on all samples, as the user would."""
        run = self.run
        if rows is run.rows:
            run.work = None
            if run.threads is not None:
                run.threads.close()
            self.model_ = self.estimator.fit(run.X, y, **params)
            return self
        if run.threads is not None:
            keep_blas_on_this_thread()
        if run.progress is not None:
            run.progress.update()
        with filters_kept(), silent_ranks():  # the ranks are reported
            try:
                model, samples = self._shortcut(rows, y, params)
                model = _call(model, "fit", take_rows(samples, rows), y, params)
            except NotShared:
                model, samples = self.estimator.fit(take_rows(run.X, rows), y, **params), run.X
        self.model_, self.samples_ = model, samples
        return self

    def get_metadata_routing(self) -> Any:
        """Ask for what the user's estimator does."""
        return get_routing_for_object(self.estimator)

    def _shortcut(self, rows: Array, y: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """The estimator less the work that is shared, and the samples that it then takes."""
        work, (head, name, model) = self.run.work, split_pipeline(self.estimator)
        if work is None or not (self.run.shares_heads if head else takes_kernel(model)):
            raise NotShared
        estimator = clone(self.estimator).set_params(**dict.fromkeys(head, "passthrough"))
        if head:
            later = [step for step, _ in estimator.steps[len(head) :]]
            own = {k: v for k, v in self.settings.items() if k.split("__")[0] not in later}
            try:
                key = joblib.hash([own, rows, takes_kernel(model)])
            except PicklingError:
                raise NotShared from None
            shared = work.once(key, lambda: self._after_head(rows, y, params))
        else:
            shared = work.kernel(self.run.X)
        if not isinstance(shared, Kernel):
            return estimator, shared
        model = with_kernel(clone(model), shared, work)
        estimator = model if name is None else estimator.set_params(**{name: model})
        return estimator, self.run.rows[:, None]

    def _after_head(self, rows: Array, y: Any, params: dict[str, Any]) -> Kernel | Array:
        """All samples, or their kernel, once the head has been fitted on some rows."""
        (names, _, model), others = split_pipeline(self.estimator), np.delete(self.run.rows, rows)
        rest = [name for name, _ in self.estimator.steps if name not in names]
        head = clone(self.estimator).set_params(**dict.fromkeys(rest, "passthrough"))
        train = _call(head, "fit_transform", take_rows(self.run.X, rows), y, params)
        if not isinstance(train, np.ndarray | pd.DataFrame):
            raise NotShared
        samples = np.empty((len(self.run.rows), *train.shape[1:]), as_array(train).dtype)
        samples[rows], samples[others] = train, head.transform(take_rows(self.run.X, others))
        return (takes_kernel(model) and kernel_of(samples)) or samples


def split_pipeline(estimator: Any) -> tuple[list[str], str | None, Any]:
    """The names of the head's steps; then the name of the step with ranks, and that step."""
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    for position, (name, step) in enumerate(steps):
        if isinstance(step, RanksMixin):
            return [name for name, _ in steps[:position]], name, step
    return [], None, estimator


def _call(model: Any, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
    """Call a Pipeline that has lost some steps, without the metadata that only those wanted."""
    if isinstance(model, Pipeline) and get_config()["enable_metadata_routing"]:
        params = requested(model, method, params)
    return getattr(model, method)(X, y, **params)
