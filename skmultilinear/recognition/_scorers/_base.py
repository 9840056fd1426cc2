"""What every scorer does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from skmultilinear._backend import Array


class Scorer(ABC):
    """A way of matching. It holds what all people share; their templates are in the gallery.

    A template depends on one person's samples alone, so people can be added, removed or
    shortlisted by their rows.
    """

    fields: ClassVar[tuple[str, ...]]  # the arrays that make a template
    coarse_fields: ClassVar[tuple[str, ...]] = ()  # those that bear rounding
    keeps_samples: ClassVar[bool] = False  # so that a template grows with them
    stranger_weight: ClassVar[float] = 1  # its share in telling strangers, over that in naming
    max_samples: ClassVar[int]  # of one person; more are thinned out evenly

    @property
    @abstractmethod
    def values_per_sample(self) -> int:
        """About how many numbers the temporary arrays hold for each feature vector."""

    def coarsened(self) -> "Scorer":
        """The scorer with any large matrix in half precision."""
        return self

    def confined(self, features: Array, owners: Array) -> "Scorer":
        """The scorer that holds no sample other than these. Most hold none."""
        return self

    def for_glance(self) -> "Scorer | None":
        """A quick form of the scorer, if it has one. Some are quick as they are."""
        return self

    def for_crowd(self, samples: Array, weights: Array) -> "Scorer":
        """Its form with small templates, given some people as for :meth:`templates`."""
        return self.for_glance() or self

    @abstractmethod
    def embed(self, features: Array) -> Array:
        """Vectors, of shape (n, d), whose cosines say how alike two samples are."""

    @abstractmethod
    def templates(self, samples: Array, weights: Array) -> tuple[Array, ...]:
        """Arrays with a row for each person, from features of shape (n_people, count, size).

        The weights, of shape (n_people, count), have the same sum for everyone.
        """

    def describe(self, features: Array) -> Array:
        """What :meth:`match` needs of each probe, whoever it is matched to."""
        return self.embed(features)

    @abstractmethod
    def match(self, probes: Array, templates: Sequence[Array]) -> Array:
        """How well each person explains each probe, of shape (n, n_people), on a log scale."""

    def scores(self, features: Array, templates: Sequence[Array]) -> Array:
        """Describe some probes, and match them."""
        return self.match(self.describe(features), templates)


# The scorers that could match some features, by name. Calling one learns it.
Candidates = dict[str, Callable[[], Scorer]]
