"""Choosing how to learn a condition, and the experts of the conditions that are in the gallery."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from skmultilinear._backend import remembered
from skmultilinear._linalg import Groups, divide, renumbered, squared_norms
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import MAX_SAMPLES, Batch, gallery_batch
from skmultilinear.recognition._adaptation._cells import CellLearner
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._adaptation._labelling import learn_expert
from skmultilinear.recognition._adaptation._neighbours import NeighbourLearner
from skmultilinear.recognition._exemplars import Exemplars

TELLING = 0.25  # levels count in full if they explain this share of how a class's samples vary
MAX_REMEMBERED = 256  # experts of the gallery's conditions, each of a megabyte or so


def learns_together(exemplars: Exemplars) -> bool:
    """Whether conditions are learnt by :class:`NeighbourLearner`, and not each by its cells.

    Cells need repeats to show their noise, and a regression more features than classes.
    """
    has_room = exemplars.sources[0].extractor.size > len(exemplars.people)
    return exemplars.are_maps or (has_room and not exemplars.has_repeats)


def learner_for(exemplars: Exemplars, new: Sequence[Batch] = ()) -> Callable[[Batch], Learner]:
    """What learns from a batch whose conditions count from zero, given all the `new` batches."""
    if learns_together(exemplars):
        return partial(
            NeighbourLearner, columns=exemplars.columns, has_repeats=exemplars.has_repeats
        )
    effects = random_effects(exemplars)
    return partial(CellLearner, effects=effects.widened(new) if new else effects)


@partial(remembered, count=MAX_REMEMBERED)
def trained_expert(exemplars: Exemplars, known: tuple[int, ...]) -> Expert | None:
    """The expert of some levels of the gallery, learnt when a probe first names them."""
    # One image of each person says no more than the scorers know, and is often a little off.
    if learns_together(exemplars) and not exemplars.has_repeats:
        return None
    for batch in gallery_batch(exemplars, np.array(known), 0, MAX_SAMPLES):
        if (trust := min(_explained(batch, exemplars) / TELLING, 1)) > 0:
            learner, log_priors = learner_for(exemplars)(batch), np.zeros(len(exemplars.people))
            return learn_expert(learner, log_priors, trust)[0]
    return None


def _explained(batch: Batch, exemplars: Exemplars) -> float:
    """The share of the samples' variance about their classes' means that is their condition's."""
    features, groups = batch.values[:, exemplars.columns[0]], Groups(renumbered(batch.labels))
    within = squared_norms(groups.deviations(features)).sum()
    within = divide(float(within), len(features) - len(groups.counts))
    overall = float(squared_norms(features - exemplars.means[batch.labels]).mean())
    return float(divide(overall - within, overall))
