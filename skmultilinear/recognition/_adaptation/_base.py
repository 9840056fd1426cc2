"""What the two ways of learning a condition have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from skmultilinear._backend import Array
from skmultilinear.recognition._adaptation._batches import Batch

# From probes' features and conditions, what to add to the trained recogniser's log-likelihoods.
Expert = Callable[[Array, Array], Array]


class Learner(ABC):
    """Learns a batch's conditions, given *beliefs*: each sample's probability of each class."""

    batch: Batch
    expects_repeats = False  # whether a class that has one sample in a condition tends to have more

    def first_scores(self) -> Array:
        """Log-likelihoods to start from, of shape (n, n_classes)."""
        return self.batch.scores

    @abstractmethod
    def held_out(self, beliefs: Array) -> Array:
        """Each sample's log-likelihoods, given the beliefs about all the others."""

    @abstractmethod
    def expert(self, beliefs: Array, handicaps: Array, trust: float) -> Expert:
        """What is kept for new probes.

        The `handicaps`, (n_conditions, n_classes), evened out the classes' shares of the batch.
        What the samples say of their own classes counts for `trust`, from 0 to 1.
        """
