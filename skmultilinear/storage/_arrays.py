"""Arrays as members of the archive: each once, and in the narrowest type that loses nothing."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

import numpy as np

from skmultilinear._backend import Array, check_size

FLOATS = "float16", "float32", "float64"
N_TRIED = 64  # values, which rule out a narrower type for most arrays


class ArrayWriter:
    """Collects the members, by name."""

    def __init__(self) -> None:
        self.members: dict[str, Array] = {}
        self._names: dict[tuple[str, bytes], str] = {}

    def __call__(self, array: Array) -> dict[str, Any]:
        """The array's node. Its axes keep their order in memory, which decides the last digits."""
        check_size(array.size, "An array of the model", "Keep fewer people in it.", array.itemsize)
        order = np.arange(array.ndim)
        if not array.flags.c_contiguous:
            order = np.argsort(-np.abs(array.strides), kind="stable")
        values = np.asarray(array.transpose(order), order="C")
        key = values.dtype.str, sha256(values.reshape(-1).view(np.uint8).data).digest()
        if key not in self._names:
            self._names[key] = f"arrays/{len(self._names)}.npy"
            self.members[self._names[key]] = _narrowest(values)
        node = {"file": self._names[key], "shape": list(values.shape)}
        if self.members[self._names[key]].dtype != values.dtype:
            node["dtype"] = values.dtype.name
        if not array.flags.c_contiguous:
            node["axes"] = np.argsort(order).tolist()
        return node


class ArrayReader:
    """Reads each member once."""

    def __init__(self, read: Callable[[str], Array]) -> None:
        self._read, self._arrays = read, dict[tuple[str, str | None], Array]()

    def __call__(self, node: dict[str, Any]) -> Array:
        """The array that a node stands for."""
        if (key := (node["file"], node.get("dtype"))) not in self._arrays:
            array = self._read(node["file"])
            self._arrays[key] = array.astype(FLOATS[FLOATS.index(key[1])]) if key[1] else array
        array = self._arrays[key].reshape(node["shape"])
        return array.transpose(node["axes"]) if "axes" in node else array


def _narrowest(array: Array) -> Array:
    if array.dtype not in FLOATS:
        return array
    some = array.reshape(-1)[:: array.size // N_TRIED + 1]
    with np.errstate(over="ignore"):
        for dtype in FLOATS[: FLOATS.index(array.dtype.name)]:
            if (some.astype(dtype) == some).all() and (
                (narrow := array.astype(dtype)) == array
            ).all():
                return narrow
    return array
