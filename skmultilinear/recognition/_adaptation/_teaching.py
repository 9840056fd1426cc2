"""From batches of samples to groups of conditions, each with its expert."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from skmultilinear._backend import Array
from skmultilinear._linalg import renumbered, softmax
from skmultilinear.recognition._adaptation._base import Expert, Learner
from skmultilinear.recognition._adaptation._batches import (
    MAX_SAMPLES,
    Batch,
    gallery_batch,
    new_batch,
)
from skmultilinear.recognition._adaptation._cells import CellLearner
from skmultilinear.recognition._adaptation._drift import Correction, correction, have_drifted_apart
from skmultilinear.recognition._adaptation._effects import analysed, random_effects
from skmultilinear.recognition._adaptation._experts import learner_for, learns_together
from skmultilinear.recognition._adaptation._gate import Gate
from skmultilinear.recognition._adaptation._labelling import evenness, learn_expert, reliance
from skmultilinear.recognition._exemplars import Exemplars, drawn

MAX_CONTEXT = 1000  # samples from earlier calls, and from the gallery, that help to label a group
RELATED = 1 / 3  # of a batch must look more like a related condition than like the gallery
MOST_CLASSES = 0.9  # a batch that shows this share of them has not been pushed into a few
MIN_GAIN = 0.2  # in log-likelihood a sample, for standardizing; more loses true offsets
ENOUGH = 8  # trained conditions, and samples a feature. With more, pooling gained nothing.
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
    correction: Correction  # of the features, before they are scored
    guesses: Array  # the likeliest entry of each sample
    reliance: float  # on the trained recogniser's scores
    expert: Expert


class Lesson(NamedTuple):
    """A batch as it came; and as it is learnt from: corrected, scored, and counting from zero."""

    given: Batch
    batch: Batch  # which may end in samples that a related condition lends
    correction: Correction

    @classmethod
    def of(
        cls, given: Batch, lent: Sequence[Batch], trained: Trained, *, standardizing: bool = False
    ) -> "Lesson":
        """Score whichever samples need it."""
        batch = Batch.join([given._replace(conditions=renumbered(given.conditions)), *lent])
        corrected = correction(batch, trained.exemplars, standardizing=standardizing)
        values, scores = corrected(batch.values, batch.conditions), batch.scores
        if (stale := np.isnan(scores[:, 0]) | corrected.is_needed).any():
            scores[stale] = trained.score(values[stale])
        if not corrected.is_needed:  # so that a later call need not score them again
            given = given._replace(scores=scores[: len(given.labels)])
        return cls(given, batch._replace(values=values, scores=scores), corrected)


@dataclass(frozen=True)
class Teacher:
    """Learns new groups, with help from the gallery, from earlier groups and from each other."""

    trained: Trained
    levels: Array  # of every condition
    gate: Gate

    def groups(self, batches: Sequence[Batch], earlier: Sequence[Group]) -> list[Group]:
        """A group for each batch."""
        if not learns_together(exemplars := self.trained.exemplars):
            return self._each_alone(batches, earlier)
        groups = list(earlier)
        for batch in batches:
            lesson, context = Lesson.of(batch, [], self.trained), _context(groups, MAX_CONTEXT)
            groups.append(self._group(lesson, learner_for(exemplars), context))
        return groups[len(earlier) :]

    def _each_alone(self, batches: Sequence[Batch], earlier: Sequence[Group]) -> list[Group]:
        """Plain features: each batch is one condition."""
        exemplars, known = self.trained.exemplars, [*(own.batch for own in earlier), *batches]
        labelled = [own.select(own.labels >= 0) for own in known if np.any(own.labels >= 0)]
        lessons = [Lesson.of(own, self._lent(own, labelled), self.trained) for own in batches]
        learner = learner_for(exemplars, [lesson.batch for lesson in lessons])
        lessons, found = map(list, zip(*(self._best(own, learner) for own in lessons), strict=True))
        # With few trained conditions, the new ones are most of what is known. Each half is learnt
        # again with the other's guesses, since its own would only confirm themselves.
        for half in range(min(2, len(lessons)) if _is_thin(exemplars) else 0):
            others = _context([*earlier, *found[1 - half :: 2]], MAX_SAMPLES)
            if others and len(others.labels) >= MIN_POOLED * len(exemplars.owners):
                pooled = exemplars.joined(others.values, others.labels, others.conditions)
                effects = analysed(pooled, exemplars.variances)
                effects = effects.widened([lesson.batch for lesson in lessons[half::2]])
                learner = partial(CellLearner, effects=effects)
                share = (len(exemplars.owners) / len(pooled.owners)) ** 0.5
                found[half::2] = [
                    self._group(own, learner, share=share) for own in lessons[half::2]
                ]
        return found

    def _lent(self, batch: Batch, labelled: Sequence[Batch]) -> list[Batch]:
        """The labelled samples of a condition that shares a level with this one, and looks like it.

        So a subject's labelled session still counts in the next.
        """
        own = self.levels[condition := batch.conditions[0]]
        related = np.any((self.levels == own) & (own >= 0), axis=1)
        related[condition] = False
        lenders = {other.conditions[0]: other for other in labelled if related[other.conditions[0]]}
        if not lenders:
            return []
        gate = self.gate.with_batches(list(lenders.values()))
        is_lender = np.isin(np.arange(len(related)), list(lenders))
        if (best := gate.claimant(batch.values, is_lender, RELATED)) < 0:
            return []
        if have_drifted_apart(batch, lenders[best], self.trained.exemplars):
            return []
        lent = lenders[best].select(drawn(np.arange(len(lenders[best].labels)), MAX_CONTEXT))
        return [new_batch(lent.values, 0 * lent.conditions, lent.labels, self.trained.exemplars)]

    def _best(self, lesson: Lesson, learner: Callable[[Batch], Learner]) -> tuple[Lesson, Group]:
        """The lesson as it is, or with its features standardized if that explains it better.

        An offset can push every sample into a few classes. The trained recogniser then misleads
        from the start, and the batch looks as if it lacked the other classes.
        """
        group, exemplars = self._group(lesson, learner), self.trained.exemplars
        is_small = len(group.guesses) < len(exemplars.people)
        if self._shows_most(group) or is_small or np.any(lesson.batch.labels >= 0):
            return lesson, group
        standard = Lesson.of(lesson.given, [], self.trained, standardizing=True)
        other, effects = self._group(standard, learner), random_effects(exemplars)

        def fit(guesses: Array) -> float:
            """With whichever gains suit these guesses, and their Jacobian."""
            return max(
                effects.fit(own.batch.values, guesses) + np.log(own.correction.gains).sum()
                for own in (lesson, standard)
            )

        if self._shows_most(other) and fit(other.guesses) > fit(group.guesses) + MIN_GAIN:
            return standard, other
        return lesson, group

    def _shows_most(self, group: Group) -> bool:
        priors = softmax(self.trained.log_priors, axis=0)
        shares = np.bincount(group.guesses, minlength=len(priors)) / len(group.guesses)
        return evenness(shares, priors) > MOST_CLASSES

    def _group(
        self,
        lesson: Lesson,
        learner: Callable[[Batch], Learner],
        context: Batch | None = None,
        share: float = 1,
    ) -> Group:
        """The trained recogniser counts for this `share`, or less if labels show it wrong."""
        given, batch, corrected = lesson
        conditions, relied = np.unique(given.conditions), reliance(batch)
        parts = [batch._replace(scores=share * relied * batch.scores)]
        limit = ceil(MAX_CONTEXT / len(conditions))
        for number, known in enumerate(self.levels[conditions]):
            parts += gallery_batch(self.trained.exemplars, known, number, limit)
        if context is not None:
            parts.append(context._replace(conditions=len(conditions) + context.conditions))
        expert, beliefs, coverage = learn_expert(
            learner(Batch.join(parts)), self.trained.log_priors
        )
        guesses = beliefs[: len(given.labels)].argmax(axis=1)
        relied *= 1 - coverage * (1 - share)  # it alone knows the classes that the batch lacks
        return Group(conditions, given, corrected, guesses, relied, expert)


def _is_thin(exemplars: Exemplars) -> bool:
    """Whether the gallery is too small to tell the random effects well."""
    size = exemplars.sources[0].extractor.size
    return bool(exemplars.conditions.max() + 1 < ENOUGH or len(exemplars.owners) < ENOUGH * size)


def _context(groups: Sequence[Group], limit: int) -> Batch | None:
    """Some samples of the latest groups, corrected, with their guesses for labels."""
    parts = []
    for group in groups[::-1]:
        if len(rows := drawn(np.arange(len(group.guesses)), limit)):
            values, conditions, _, scores = group.batch.select(rows)
            values = group.correction(values, np.searchsorted(group.conditions, conditions))
            parts.append(Batch(values, conditions, group.guesses[rows], np.zeros_like(scores)))
            limit -= len(rows)
    if not parts:
        return None
    batch = Batch.join(parts)
    return batch._replace(conditions=renumbered(batch.conditions))
