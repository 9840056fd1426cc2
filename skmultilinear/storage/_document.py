"""A model as JSON, and back.

Each instance of a class is one item of a list of *objects*, and may refer to earlier ones. Any
other value is itself, or a dict with one key, which names its kind.
"""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy
from dataclasses import is_dataclass
from functools import cache
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from skmultilinear._backend import Array, on_device, to_host
from skmultilinear._core import Recognizer, record_of
from skmultilinear.storage._archive import Refusal
from skmultilinear.storage._arrays import ArrayReader, ArrayWriter
from skmultilinear.storage._foreign import pack, unpack, untrusted
from skmultilinear.storage._kinds import KINDS

FOREIGN = "skops"


@cache
def classes() -> dict[str, type]:
    """What a file can name: Pipeline, and our own classes. Their modules may move."""
    modules = [own for name, own in list(sys.modules.items()) if name.startswith("skmultilinear.")]
    ours = (
        kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type) and kind.__module__ == module.__name__
    )
    return {kind.__name__: kind for kind in [*ours, Pipeline]}


class Writer:
    """Takes a model apart, into `objects` and the members of `arrays`."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays = ArrayWriter()
        self._numbers: dict[int, tuple[int, Any]] = {}  # each keeps its object, and so its id

    def __call__(self, value: Any) -> Any:
        """The JSON for a value."""
        if (
            value is None
            or type(value) in (bool, int, str)
            or (type(value) is float and isfinite(value))
        ):
            return value
        if type(value) is list:
            return list(map(self, value))
        for name, kind in KINDS.items():
            if kind.holds(value):
                return {name: list(map(self, kind.parts(value)))}
        if isinstance(value, np.ndarray) or on_device(value):
            return {"array": self.arrays(to_host(value))}
        if id(value) not in self._numbers:
            self.objects.append(self._object(value))
            self._numbers[id(value)] = len(self.objects) - 1, value
        return {"object": self._numbers[id(value)][0]}

    def _object(self, value: Any) -> dict[str, Any]:
        if not _is_ours(value):
            data, parts = pack(value, _is_lifted)
            return {
                "type": FOREIGN,
                "data": self(np.frombuffer(data, np.uint8)),
                "parts": self(parts),
            }
        if isinstance(value, BaseEstimator):
            return self._estimator(copy(value))  # which another thread's enrolment cannot change
        state = value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]
        return {"type": type(value).__name__, "state": self._named(state)}

    def _estimator(self, estimator: Any) -> dict[str, Any]:
        settings = estimator.get_params(deep=False)
        state = {name: own for name, own in vars(estimator).items() if name not in settings}
        node = {"type": type(estimator).__name__, "settings": self._named(settings)}
        for name in [name for name, own in state.items() if isinstance(own, MetadataRequest)]:
            node["requests"] = self._named(dict(_requests(estimator, state.pop(name))))
        if isinstance(estimator, Recognizer) and hasattr(estimator, "classes_"):
            levels, parts, batches = record_of(estimator)
            node["gallery"] = {
                "levels": [[name, self(own.tolist())] for name, own in levels.items()],
                "parts": [[name, list(map(int, shape))] for name, shape in parts.items()],
                "batches": [self._named(own._asdict()) for own in batches],
            }
        return node | {"state": self._named(state)}

    def _named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self(value) for name, value in values.items()}


class Reader:
    """Puts a model together. It calls no function that the file chooses, unless that is trusted."""

    def __init__(self, read: Callable[[str], Array], trusted: Collection[str]) -> None:
        self._arrays, self._trusted, self._objects = ArrayReader(read), trusted, list[Any]()

    def model(self, objects: list[dict[str, Any]]) -> Any:
        """The last of the objects."""
        foreign = (self(node["data"]).tobytes() for node in objects if node["type"] == FOREIGN)
        if names := sorted({name for data in foreign for name in untrusted(data, self._trusted)}):
            raise Refusal(
                f"needs code from outside scikit-learn's estimators, which loading would import: "
                f"{names}. If you know that code, pass trusted={names} to load, or each name to "
                "the command's --trust."
            )
        for node in objects:
            self._objects.append(self._object(node))
        return self._objects[-1]

    def __call__(self, node: Any) -> Any:
        """The value for some JSON."""
        if not isinstance(node, dict):
            return list(map(self, node)) if isinstance(node, list) else node
        [(name, parts)] = node.items()
        if name == "array":
            return self._arrays(parts)
        return self._objects[parts] if name == "object" else KINDS[name].build(*self(parts))

    def _object(self, node: dict[str, Any]) -> Any:
        if node["type"] == FOREIGN:
            return unpack(self(node["data"]).tobytes(), self(node["parts"]), self._trusted)
        kind, state = classes()[node["type"]], self._named(node["state"])
        if is_dataclass(kind) or issubclass(kind, tuple):
            return kind(**state)
        if not issubclass(kind, BaseEstimator):
            value = object.__new__(kind)
        else:
            value = kind(**self._named(node["settings"]))
            with config_context(enable_metadata_routing=True):
                for method, requests in self._named(node.get("requests", {})).items():
                    getattr(value, f"set_{method}_request")(**requests)
        vars(value).update(state)
        return value

    def _named(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self(node) for name, node in nodes.items()}


def _is_ours(value: Any) -> bool:
    return classes().get(type(value).__name__) is type(value)


def _is_lifted(value: Any) -> bool:
    """Besides ours, the tables and labels that skops cannot store."""
    return _is_ours(value) or isinstance(value, pd.Index | pd.Series | pd.DataFrame)


def _requests(estimator: Any, request: MetadataRequest) -> Iterator[tuple[str, dict[str, Any]]]:
    """What was set with ``set_fit_request`` and its kin, by method."""
    for method, own in vars(request).items():
        if hasattr(estimator, f"set_{method}_request"):
            yield method, own.requests
