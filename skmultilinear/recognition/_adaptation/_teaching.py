"""From batches of samples to groups of conditions, each with its expert."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array
from skmultilinear._linalg import renumbered
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import MAX_SAMPLES, Batch, gallery_batch
from skmultilinear.recognition._adaptation._cells import CellLearner
from skmultilinear.recognition._adaptation._drift import drifts
from skmultilinear.recognition._adaptation._effects import analysed, random_effects
from skmultilinear.recognition._adaptation._experts import learner_for, learns_together
from skmultilinear.recognition._adaptation._gate import Gate, Points
from skmultilinear.recognition._adaptation._labelling import learn_expert, reliance
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_CONTEXT = 1000  # samples from earlier calls, and from the gallery, that help to label a group
MIN_POOLED = 0.25  # of the gallery's samples: fewer from other conditions would add little to it


class Trained(NamedTuple):
    """What adaptation needs of the recogniser."""

    exemplars: Exemplars
    score: Callable[[Array], Array]  # from features to log-likelihoods, on the host
    log_priors: Array


class Group(NamedTuple):
    """Conditions that were learnt together."""

    conditions: Array  # their numbers, ascending; the expert counts them from zero
    batch: Batch
    drifts: Array  # (n_conditions, size): taken off the features before they are scored
    guesses: Array  # the likeliest entry of each sample
    reliance: float  # on the trained recogniser's scores
    expert: Expert
    points: Points


class Lesson(NamedTuple):
    """A batch as it came; and with its conditions counted from zero, less their drifts, scored."""

    given: Batch
    batch: Batch
    drifts: Array

    @classmethod
    def of(cls, given: Batch, trained: Trained) -> "Lesson":
        """Score whichever samples need it."""
        batch = given._replace(conditions=renumbered(given.conditions))
        moved, scores = drifts(batch, trained.exemplars), batch.scores.copy()
        values = batch.values - moved[batch.conditions]
        if (stale := np.isnan(scores[:, 0]) | moved.any()).any():
            scores[stale] = trained.score(values[stale])
        if not moved.any():  # so that a later call need not score them again
            given = given._replace(scores=scores)
        return cls(given, batch._replace(values=values, scores=scores), moved)


@dataclass(frozen=True)
class Teacher:
    """Learns new groups, with help from the gallery, from earlier groups and from each other."""

    trained: Trained
    levels: Array  # of every condition
    gate: Gate

    def groups(self, batches: Sequence[Batch], earlier: Sequence[Group]) -> list[Group]:
        """A group for each batch."""
        exemplars, found = self.trained.exemplars, list[Group]()
        lessons = [Lesson.of(batch, self.trained) for batch in batches]
        learner = learner_for(exemplars, [lesson.batch for lesson in lessons])
        if learns_together(exemplars):
            for lesson in lessons:
                found.append(
                    self._group(lesson, learner, _context([*earlier, *found], MAX_CONTEXT))
                )
            return found
        found = [self._group(lesson, learner) for lesson in lessons]
        # With few trained conditions, the new ones are most of what is known. Each half is learnt
        # again with the other's guesses, since its own would only confirm themselves.
        for half in range(min(2, len(lessons))):
            others = _context([*earlier, *found[1 - half :: 2]], MAX_SAMPLES)
            if others and len(others.labels) >= MIN_POOLED * len(exemplars.owners):
                pooled = exemplars.joined(others.values, others.labels, others.conditions)
                effects = analysed(pooled, random_effects(exemplars).variances)
                effects = effects.widened([lesson.batch for lesson in lessons[half::2]])
                learner = partial(CellLearner, effects=effects)
                share = (len(exemplars.owners) / len(pooled.owners)) ** 0.5
                found[half::2] = [
                    self._group(own, learner, share=share) for own in lessons[half::2]
                ]
        return found

    def _group(
        self,
        lesson: Lesson,
        learner: Callable[[Batch], Learner],
        context: Batch | None = None,
        share: float = 1,
    ) -> Group:
        """The trained recogniser counts for this `share`, or less if labels show it wrong."""
        given, batch, moved = lesson
        conditions, relied = np.unique(given.conditions), reliance(batch)
        parts, limit = (
            [batch._replace(scores=share * relied * batch.scores)],
            ceil(MAX_CONTEXT / len(conditions)),
        )
        for number, known in enumerate(self.levels[conditions]):
            parts += gallery_batch(self.trained.exemplars, known, number, limit)
        if context is not None:
            parts.append(context._replace(conditions=len(conditions) + context.conditions))
        expert, beliefs, coverage = learn_expert(
            learner(Batch.join(parts)), self.trained.log_priors
        )
        guesses = beliefs[: len(batch.labels)].argmax(axis=1)
        relied *= 1 - coverage * (1 - share)  # it alone knows the classes that the batch lacks
        return Group(
            conditions, given, moved, guesses, relied, expert, self.gate.points(given, guesses)
        )


def _context(groups: Sequence[Group], limit: int) -> Batch | None:
    """Some samples of the latest groups, less their drifts, with their guesses for labels."""
    parts = []
    for group in groups[::-1]:
        if len(rows := drawn(np.arange(len(group.guesses)), limit)):
            values, conditions, _, scores = group.batch.select(rows)
            values = values - group.drifts[np.searchsorted(group.conditions, conditions)]
            parts.append(Batch(values, conditions, group.guesses[rows], np.zeros_like(scores)))
            limit -= len(rows)
    if not parts:
        return None
    batch = Batch.join(parts)
    return batch._replace(conditions=renumbered(batch.conditions))
