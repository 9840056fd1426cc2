"""What scikit-learn's search calls in place of the user's scorers."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from skmultilinear._backend import Array, warn
from skmultilinear._core import (
    aliases_of_factors,
    check_choice,
    count_rows,
    requested,
    take_metadata,
    take_rows,
)
from skmultilinear._labels import TARGET, RanksMixin, read_factors
from skmultilinear.model_selection._candidate import Candidate, split_pipeline
from skmultilinear.model_selection._factors import FactorScorer

USED_RANK, IS_SINGLE = "used_n_components__", "is_single_metric"


@dataclass
class CandidateScorer:
    """Gives the user's scores of a candidate, and its ranks as further scores.

    Scores are all that comes back from a worker. A single one gets the name `single`.
    """

    scorers: dict[str, Any]
    single: str | None
    metadata: dict[str, dict[str, Any]]  # what each scorer asks for, when routing is off
    factor_names: list[str]
    error_score: Any

    @classmethod
    def of(cls, search: Any, params: dict[str, Any]) -> Self:
        """From a search's settings, and the metadata that its ``fit`` was given."""
        estimator, scoring, refit, single = search.estimator, search.scoring, search.refit, None
        check_scoring(estimator, scoring)
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        if not isinstance(scoring, dict):
            single = refit if isinstance(refit, str) else "score"
            scoring = {single: scoring}
        elif refit and not callable(refit):
            check_choice(refit, "With several metrics, refit", scoring)
        scorers = {name: check_scoring(estimator, own) for name, own in scoring.items()}

        given = {name.rpartition("__")[2]: value for name, value in params.items()}
        tables = (given.get(name) for name in ("factors", *aliases_of_factors(estimator)))
        names = [TARGET, *(name for table in tables for name in read_factors(table))]
        offered = (
            {} if get_config()["enable_metadata_routing"] else {"factors": given.get("factors")}
        )
        metadata = {name: requested(own, "score", offered) for name, own in scorers.items()}
        return cls(scorers, single, metadata, names, search.error_score)

    @property
    def only_predicts(self) -> bool:
        """Whether every scorer is sure to hand X to the model, and do nothing else with it."""
        safe = FactorScorer | type(get_scorer("accuracy"))
        return all(isinstance(scorer, safe) for scorer in self.scorers.values())

    def __call__(self, candidate: Candidate, rows: Array, y: Any = None, **params: Any) -> Any:
        """Score a fitted candidate on some rows."""
        model, samples = candidate.model_, candidate.samples_
        scorers = self.scorers | {
            name: partial(self.scorers[name], **take_metadata(wanted, rows, count_rows(samples)))
            for name, wanted in self.metadata.items()
            if wanted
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

    def users_results(self, results: dict[str, Any], n_splits: int) -> dict[str, Any]:
        """``cv_results_`` with one column for each factor's ranks, and a single score as such."""
        own = {
            key: v for key, v in results.items() if USED_RANK not in key and IS_SINGLE not in key
        }
        if f"mean_test_{IS_SINGLE}" in results:
            column = re.compile(f"^([a-z0-9]+_(test|train))_{re.escape(self.single or '')}$")
            own = {column.sub(r"\1_score", key): values for key, values in own.items()}
        for name in self.factor_names:
            folds = [results[f"split{i}_test_{USED_RANK}{name}"] for i in range(n_splits)]
            if (ranks := np.nan_to_num(folds, posinf=0).min(axis=0).clip(0).astype(int)).any():
                own[USED_RANK + name] = ranks
        return own
