"""The work that the candidates of a search have in common, done once for each fold.

That is fitting the *head* of a Pipeline, which is its steps before the one with ranks, and taking
the products of the samples with each other.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from math import prod
from pickle import PicklingError
from threading import Lock
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn import clone, get_config
from sklearn.pipeline import Pipeline

from skmultilinear._backend import (
    Array,
    as_array,
    is_dask,
    is_real,
    may_share,
    on_device,
    working_memory,
)
from skmultilinear._core import count_rows, requested, take_rows
from skmultilinear._labels import Grid, Ranks, RanksMixin
from skmultilinear._tensor import Kernel, KernelTensor
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection import (
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)

# Only these classes, and not a user's subclasses, are known to need nothing but those products.
ON_A_BASIS = MultilinearProjectionCP, MultilinearProjectionMPCA, TensorFacesClassifier


class NotShared(Exception):
    """The shared work is of no use to a candidate, which must then be fitted on its own."""


class SharedWork:
    """The samples of a search, and a store of what has been worked out from them."""

    def __init__(self, X: Any, *, share: bool = False, share_heads: bool = False) -> None:
        self.X, self.share, self.share_heads = X, share, share_heads
        self.results: dict[object, Any] = {}
        self._locks: dict[object, Lock] = {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedWork, (self.X,)  # another process would redo the work for every task

    def fit(
        self,
        estimator: Any,
        settings: Mapping[str, Any],
        rows: Array,
        y: Any,
        params: dict[str, Any],
    ) -> tuple[Any, Any]:
        """Fit a candidate on some rows. Returns a model, and all the samples as that takes them."""
        try:
            model, samples = self._shortcut(clone(estimator), settings, rows, y, params)
            return _call(model, "fit", take_rows(samples, rows), y, params), samples
        except NotShared:
            return estimator.fit(take_rows(self.X, rows), y, **params), self.X

    def kernel(self) -> Kernel:
        """The products of the samples as they were given."""
        return self.once("kernel", lambda: _kernel(self.X))

    def once(self, key: object, work: Callable[[], Any]) -> Any:
        """The result of some work. If it fails, a candidate's own fit will report why."""
        with self._locks.setdefault(key, Lock()):
            if key not in self.results:
                self.results[key] = None
                kept = [own.nbytes for own in list(self.results.values()) if own is not None]
                if self.share and may_share(sum(kept)):
                    with suppress(Exception):
                        self.results[key] = work()
            if self.results[key] is None:
                raise NotShared
            return self.results[key]

    def _shortcut(
        self,
        estimator: Any,
        settings: Mapping[str, Any],
        rows: Array,
        y: Any,
        params: dict[str, Any],
    ) -> tuple[Any, Any]:
        """The estimator less the work that is shared, and the samples that it then takes."""
        head, name, model = split_pipeline(estimator)
        with_kernel = takes_kernel(model)
        if not (self.share_heads if head else with_kernel):
            raise NotShared
        if head:
            own = {key: value for key, value in settings.items() if key.split("__")[0] in head}
            try:
                key = joblib.hash([own, rows, with_kernel])
            except PicklingError:
                raise NotShared from None

            def work() -> Any:
                samples = self._transformed(estimator, head, rows, y, params)
                return _kernel(samples) if with_kernel and _is_wide(samples) else samples

            shared = self.once(key, work)
            estimator.set_params(**dict.fromkeys(head, "passthrough"))
        else:
            shared = self.kernel()
        if not isinstance(shared, Kernel):
            return estimator, shared
        if type(model) is MultilinearPCA:
            model = KernelBasis.replacing(model, shared, self)
        else:
            model.basis = KernelBasis.replacing(model.basis or MultilinearPCA(), shared, self)
        estimator = model if name is None else estimator.set_params(**{name: model})
        return estimator, np.arange(len(shared.centered))[:, None]

    def _transformed(
        self, pipeline: Any, head: list[str], rows: Array, y: Any, params: dict[str, Any]
    ) -> Array:
        """All samples, after the head has been fitted on some rows."""
        rest = [name for name, _ in pipeline.steps if name not in head]
        pipeline = clone(pipeline).set_params(**dict.fromkeys(rest, "passthrough"))
        others = np.setdiff1d(np.arange(count_rows(self.X)), rows)
        train = _call(pipeline, "fit_transform", take_rows(self.X, rows), y, params)
        if not isinstance(train, np.ndarray | pd.DataFrame):
            raise NotShared
        train = as_array(train)
        samples = np.empty((count_rows(self.X), *train.shape[1:]), train.dtype)
        samples[rows], samples[others] = train, pipeline.transform(take_rows(self.X, others))
        return samples


class KernelBasis(MultilinearPCA):
    """A decomposition of the samples in a kernel. Its X holds their row numbers, as a column."""

    def __init__(
        self,
        n_components: Ranks,
        center: bool,
        max_iter: int,
        tol: float,
        tensor_of: Callable[..., KernelTensor],
    ) -> None:
        super().__init__(n_components, center=center, max_iter=max_iter, tol=tol)
        self.tensor_of = tensor_of

    @classmethod
    def replacing(cls, basis: MultilinearPCA, kernel: Kernel, work: SharedWork) -> Self:
        """With the settings of another decomposition."""

        def tensor_of(rows: Array, grid: Grid, center: bool) -> KernelTensor:
            if prod(grid.shape) > min(kernel.n_features, 2 * len(kernel.centered)):
                raise NotShared  # the basis could be overcomplete, or the holes cost too much
            key = id(kernel), rows.tobytes(), grid.cells.tobytes(), grid.shape, center
            tensor = partial(KernelTensor, kernel, rows, grid.cells, grid.shape, center=center)
            return work.once(key, tensor)

        return cls(**basis.get_params(), tensor_of=tensor_of)

    def _data_tensor(self, X: Array, grid: Grid) -> KernelTensor:
        return self.tensor_of(X[:, 0], grid, self.center)


def split_pipeline(estimator: Any) -> tuple[list[str], str | None, Any]:
    """The names of the head's steps; then the name of the step with ranks, and that step."""
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    for position, (name, step) in enumerate(steps):
        if isinstance(step, RanksMixin):
            return [name for name, _ in steps[:position]], name, step
    return [], None, estimator


def takes_kernel(model: Any) -> bool:
    """Whether a model can be fitted and applied from the products of the samples alone."""
    if type(model) in ON_A_BASIS:
        return model.basis is None or type(model.basis) is MultilinearPCA
    return type(model) is MultilinearPCA


def _kernel(X: Any) -> Kernel:
    if is_dask(X) or on_device(X) or not _is_wide(X := as_array(X)):
        raise NotShared
    return Kernel(X.reshape(len(X), -1))


def _is_wide(X: Array) -> bool:
    """Whether the samples' products are smaller than they are, and fit the working memory."""
    return is_real(X) and len(X) ** 2 <= X.size and 8 * len(X) ** 2 <= working_memory()


def _call(model: Any, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
    """Call a Pipeline that has lost some steps, without the metadata that only those wanted."""
    if isinstance(model, Pipeline) and get_config()["enable_metadata_routing"]:
        params = requested(model, method, params)
    return getattr(model, method)(X, y, **params)
