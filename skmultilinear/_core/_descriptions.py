"""Describing each sample once, for fits on several subsets of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from skmultilinear._backend import Array

# Gets a name, a function that learns nothing and treats each row on its own, and the flat samples.
Describe = Callable[[str, Callable[[Array], Array], Array], Array]


def afresh(name: str, function: Callable[[Array], Array], X: Array) -> Array:
    """Describe the samples, and share nothing."""
    return function(X)


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Of all samples, for one estimator. Each is made when a fit first asks for it."""

    X: Array | None
    found: dict[str, Array] = field(default_factory=dict)
    lock: Any = field(default_factory=Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Descriptions, (None,)  # another process would describe them all for every fit

    def of(self, rows: Array) -> Describe:
        """For a fit on these rows."""
        if (everything := self.X) is None:
            return afresh

        def describe(name: str, function: Callable[[Array], Array], X: Array) -> Array:
            with self.lock:
                if name not in self.found:
                    self.found[name] = function(everything.reshape(len(everything), -1))
            return self.found[name][rows]

        return describe
