"""Choosing how to learn a condition, and the experts of the conditions that are in the gallery."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from skmultilinear._backend import Array, remembered
from skmultilinear.recognition._adaptation._base import Batch, Expert, Learner
from skmultilinear.recognition._adaptation._cells import CellLearner
from skmultilinear.recognition._adaptation._effects import random_effects
from skmultilinear.recognition._adaptation._labelling import learn_expert
from skmultilinear.recognition._adaptation._neighbours import NeighbourLearner
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_SAMPLES = 4000  # that are learnt from together; images cost their square
MAX_REMEMBERED = 256  # experts of the gallery's conditions, each of a megabyte or so


def learns_together(exemplars: Exemplars) -> bool:
    """Whether conditions are learnt by :class:`NeighbourLearner`, and not each by its cells.

    Cells need repeats to show their noise, and a regression more features than classes.
    """
    has_room = exemplars.sources[0].extractor.size > len(exemplars.people)
    return exemplars.are_maps or (has_room and not random_effects(exemplars).has_repeats)


def learner_for(exemplars: Exemplars, new: Sequence[Batch] = ()) -> Callable[[Batch], Learner]:
    """What learns from a batch whose conditions count from zero, given all the `new` batches."""
    if learns_together(exemplars):
        return partial(NeighbourLearner, columns=exemplars.columns)
    effects = random_effects(exemplars)
    return partial(CellLearner, effects=effects.widened(new) if new else effects)


def gallery_batch(exemplars: Exemplars, known: Array, condition: int, limit: int) -> list[Batch]:
    """The gallery's samples under some known levels, if it has any."""
    if not np.any(known >= 0) or not len(rows := drawn(exemplars.matching(known), limit)):
        return []
    scores = np.zeros((len(rows), len(exemplars.people)))  # it has been trained on them
    return [
        Batch(exemplars.values(rows), np.full(len(rows), condition), exemplars.owners[rows], scores)
    ]


@partial(remembered, count=MAX_REMEMBERED)
def trained_expert(exemplars: Exemplars, known: tuple[int, ...]) -> Expert | None:
    """The expert of some levels of the gallery, learnt when a probe first names them."""
    for batch in gallery_batch(exemplars, np.array(known), 0, MAX_SAMPLES):
        if len(batch.labels) < len(exemplars.owners):  # or the levels tell nothing
            return learn_expert(learner_for(exemplars)(batch), np.zeros(len(exemplars.people)))[0]
    return None
