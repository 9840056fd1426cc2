"""What scikit-learn's search fits and scores in place of the user's estimator and scorers.

It is given row numbers for X, so that it copies no samples, and a fold can be told by its rows.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import get_routing_for_object
from tqdm import tqdm

from skmultilinear._backend import Array, filters_kept, keep_blas_on_this_thread, warn
from skmultilinear._core import count_rows, requested, take_metadata, take_rows
from skmultilinear._labels import RanksMixin, silent_ranks
from skmultilinear.model_selection._sharing import SharedWork, split_pipeline

USED_RANK, IS_SINGLE = "used_n_components__", "is_single_metric"


@dataclass(eq=False)
class Run:
    """One call of a search: its shared work, its progress, and the threads that it holds."""

    work: SharedWork
    rows: Array  # of all samples
    progress: tqdm | None = None
    threads: ExitStack | None = None

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.work, self.rows)


class Candidate(BaseEstimator):
    """An estimator that is fitted on row numbers. Its parameters are those of the user's."""

    def __init__(self, estimator: Any, run: Run) -> None:
        self.estimator, self.run = estimator, run

    def set_params(self, **params: Any) -> Self:
        """Set the parameters of the user's estimator."""
        self.estimator, self.settings = self.estimator.set_params(**params), params
        return self

    def fit(self, rows: Array, y: Any = None, **params: Any) -> Self:
        """Fit on a fold, through the shared work; or refit on all samples, as the user would."""
        run = self.run
        if rows is run.rows:
            run.work.results.clear()
            if run.threads is not None:
                run.threads.close()
            self.model_ = self.estimator.fit(run.work.X, y, **params)
            return self
        if run.threads is not None:
            keep_blas_on_this_thread()
        try:
            with filters_kept(), silent_ranks():  # the ranks are reported
                self.model_, self.samples_ = run.work.fit(
                    self.estimator, self.settings, rows, y, params
                )
        finally:
            if run.progress is not None:
                run.progress.update()
        return self

    def get_metadata_routing(self) -> Any:
        """Ask for what the user's estimator does."""
        return get_routing_for_object(self.estimator)


@dataclass
class CandidateScorer:
    """Gives the user's scores of a candidate, and its ranks as further scores.

    Scores are all that comes back from a worker. A single one gets the name `single`.
    """

    scorers: dict[str, Any]
    single: str | None
    metadata: dict[str, Any]  # for the scorers that ask for it, when routing is off
    factor_names: list[str]
    error_score: Any

    def __call__(self, candidate: Candidate, rows: Array, y: Any = None, **params: Any) -> Any:
        """Score a fitted candidate on some rows."""
        model, samples = candidate.model_, candidate.samples_
        metadata = take_metadata(self.metadata, rows, count_rows(samples))
        scorers = {
            name: partial(own, **wanted) if (wanted := requested(own, "score", metadata)) else own
            for name, own in self.scorers.items()
        }
        scorer = check_scoring(scoring=scorers, raise_exc=self.error_score == "raise")
        scores = scorer(model, take_rows(samples, rows), *([] if y is None else [y]), **params)
        for name, score in scores.items():
            if isinstance(score, str):  # how scikit-learn reports a failure
                warn(f"Scoring failed, so {name} is set to {self.error_score}. Details:\n{score}")
                scores[name] = self.error_score
        if self.single is not None:  # a callable may give several scores after all
            own = scores[self.single]
            scores = dict(own) if isinstance(own, dict) else scores | {IS_SINGLE: 1}
        ranked = split_pipeline(model)[2]
        ranks = ranked.n_components_ if isinstance(ranked, RanksMixin) else {}
        return scores | {USED_RANK + name: ranks.get(name, 0) for name in self.factor_names}

    def get_metadata_routing(self) -> Any:
        """Ask for what the user's scorers do."""
        return get_routing_for_object(check_scoring(scoring=self.scorers))
