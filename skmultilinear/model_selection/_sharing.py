"""The work that the candidates of a search have in common, done once for each fold."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from math import prod
from threading import Lock
from typing import Any, Self

import numpy as np

from skmultilinear._backend import (
    Array,
    as_array,
    is_dask,
    is_real,
    may_share,
    on_device,
    working_memory,
)
from skmultilinear._core import PixelUnit
from skmultilinear._labels import Grid
from skmultilinear._tensor import Kernel, KernelTensor
from skmultilinear.decomposition import MultilinearPCA
from skmultilinear.projection import (
    MultilinearProjectionCP,
    MultilinearProjectionMPCA,
    TensorFacesClassifier,
)

# Only these classes, and not a user's subclasses, are known to need nothing but a kernel.
ON_A_BASIS = MultilinearProjectionCP, MultilinearProjectionMPCA, TensorFacesClassifier


class NotShared(Exception):
    """The shared work is of no use to a candidate, which must then be fitted on its own."""


class SharedWork:
    """Results that are worked out once, for as long as they fit the budget."""

    def __init__(self) -> None:
        self.results: dict[object, Any] = {}
        self._locks: dict[object, Lock] = {}

    def kernel(self, X: Any) -> Kernel:
        """The products of the search's samples, as they were given."""
        return self.once("kernel", lambda: kernel_of(X))

    def once(self, key: object, work: Callable[[], Any]) -> Any:
        """The result of some work. If that fails, a candidate's own fit will report why."""
        with self._locks.setdefault(key, Lock()):
            if key not in self.results:
                self.results[key] = None
                if may_share(sum(getattr(own, "nbytes", 0) for own in list(self.results.values()))):
                    with suppress(Exception):
                        self.results[key] = work()
            if self.results[key] is None:
                raise NotShared
            return self.results[key]


class KernelBasis(MultilinearPCA):
    """A decomposition of the samples in a kernel. Its X holds their row numbers, as a column."""

    kernel: Kernel
    work: SharedWork

    def __sklearn_clone__(self) -> Self:
        return copy(self)

    def _data_tensor(self, X: Array, grid: Grid) -> KernelTensor:
        kernel, rows, cells = self.kernel, X[:, 0], grid.cells
        if prod(grid.shape) > min(kernel.n_features, 2 * len(kernel.centered)):
            raise NotShared  # the basis could be overcomplete, or the holes would cost too much

        def tensor() -> KernelTensor:
            # Row numbers would hide that the other samples are in another unit.
            if (unit := PixelUnit.learn(kernel.sketch[rows], is_image=True)) is not None:
                unit.check(np.delete(kernel.sketch, rows, axis=0))
            return KernelTensor(kernel, rows, cells, grid.shape, center=self.center)

        key = id(kernel), rows.tobytes(), cells.tobytes(), grid.shape, self.center
        return self.work.once(key, tensor)


def takes_kernel(model: Any) -> bool:
    """Whether a model can be fitted and applied from the products of the samples alone."""
    if type(model) in ON_A_BASIS:
        return model.basis is None or type(model.basis) is MultilinearPCA
    return type(model) is MultilinearPCA


def with_kernel(model: Any, kernel: Kernel, work: SharedWork) -> Any:
    """Such a model, with a `KernelBasis` in place of its decomposition."""
    if type(model) in ON_A_BASIS:
        return model.set_params(basis=with_kernel(model.basis or MultilinearPCA(), kernel, work))
    basis = KernelBasis()
    basis.__dict__.update(vars(model), kernel=kernel, work=work)  # with its requests and its output
    return basis


def kernel_of(X: Any) -> Kernel | None:
    """The samples' products, if they are smaller than the samples and fit the working memory."""
    if is_dask(X) or on_device(X) or not is_real(X := as_array(X)):
        return None
    if len(X) ** 2 > X.size or 8 * len(X) ** 2 > working_memory():
        return None
    kernel = Kernel(X.reshape(len(X), -1))
    # A wild outlier drags the mean so far that the other samples' differences lose their digits.
    squares = kernel.centered.diagonal()
    steps = squares[1:] + squares[:-1] - 2 * kernel.centered.diagonal(1)
    return kernel if np.median(steps) > 1e-6 * np.median(squares) else None
