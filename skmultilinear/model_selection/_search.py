"""The sweep over ranks of Vasilescu's Table 2."""

import warnings
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import clone, get_config
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from skmultilinear._labels import read_target
from skmultilinear._routing import requested
from skmultilinear._state import atomic
from skmultilinear._validation import check_choice
from skmultilinear.model_selection._sweep import Sweep


class RankSearchCV(GridSearchCV):
    """A grid search that shares the heavy work between the candidates.

    It takes the arguments of ``GridSearchCV`` and gives the same scores. The steps of a Pipeline
    before the model are fitted once a fold. With no more samples than features, the products of
    all samples are taken once, and each candidate is fitted and scored from those alone.

    Parameters
    ----------
    estimator : estimator
        An estimator with ``n_components``, or a Pipeline that holds one.
    param_grid : dict or list of dict
        The candidates, for example from :func:`rank_grid`. Any other parameter may vary too.
    scoring : str, callable, list or dict, optional
        As in ``GridSearchCV``. A callable gets the samples as the model sees them.
    n_jobs : int, optional
        The number of folds to run in parallel.
    refit : bool, str or callable, default=True
        As in ``GridSearchCV``.
    cv : int, splitter or iterable, optional
        As in ``GridSearchCV``.
    verbose : int, default=0
        Progress is shown on a terminal; above 0, it is shown anywhere.
    pre_dispatch : int or str, default="2*n_jobs"
        As in ``GridSearchCV``.
    error_score : "raise" or float, default=nan
        As in ``GridSearchCV``.
    return_train_score : bool, default=False
        As in ``GridSearchCV``.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        The columns of ``GridSearchCV``, and ``used_n_components__<factor>``: the rank that was
        really used, or the lowest if the folds differ. The times leave out the shared work.
    best_estimator_ : estimator
        The best candidate, fitted on all the data. The other attributes of ``GridSearchCV``,
        such as ``best_params_`` and ``best_score_``, are there too.

    Examples
    --------
    >>> from skmultilinear import MultilinearProjectionCP
    >>> from skmultilinear.datasets import make_faces
    >>> from skmultilinear.model_selection import LeaveOneViewOut, rank_grid
    >>> faces = make_faces(6, random_state=0)
    >>> grid = rank_grid(view=[3, 9], illumination=[2])
    >>> search = RankSearchCV(MultilinearProjectionCP(), grid, cv=LeaveOneViewOut())
    >>> _ = search.fit(faces.images, faces.target, factors=faces.factors, groups=faces.factors)
    >>> search.cv_results_["used_n_components__view"]
    array([3, 8])
    """

    @atomic
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, then refit the best.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Feature vectors or images.
        y : array-like of shape (n_samples,)
            The target.
        **params : dict
            ``factors``, ``groups`` and other metadata, as for ``GridSearchCV``.

        Returns
        -------
        self : object
            The fitted search.
        """
        X, y = indexable(X, y)
        read_target(y, len(y) if y is not None else 0)
        candidates = list(ParameterGrid(self.param_grid))
        scorer = check_scoring(self.estimator, self.scoring)
        fit_params, split_params, score_params = self._route(params, scorer)
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **split_params))
        if not splits or not candidates:
            raise ValueError("There is nothing to search: cv or param_grid is empty.")
        self.n_splits_ = len(splits)

        flags = (
            isinstance(self.scoring, str | list | None),
            self.return_train_score,
            self.error_score == "raise",
        )
        sweep = Sweep(self.estimator, X, y, fit_params, score_params, scorer, *flags)
        outcomes = self._sweep(sweep, candidates, splits)
        self.multimetric_ = any(isinstance(o.scores.get("test"), dict) for o in outcomes.flat)
        self.cv_results_ = _results(candidates, outcomes, self.error_score)
        self.scorer_ = self._named_scorers() or scorer
        self._choose(candidates)
        if self.refit:
            start, best = perf_counter(), clone(self.best_params_, safe=False)
            self.best_estimator_ = clone(self.estimator).set_params(**best).fit(X, y, **fit_params)
            self.refit_time_ = perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _route(self, params: dict[str, Any], scorer: Any) -> tuple[dict[str, Any], ...]:
        """The metadata for the estimator, the splitter and the scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return routed.estimator.fit, routed.splitter.split, routed.scorer.score
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        unprefixed = {name.rpartition("__")[2]: value for name, value in fit_params.items()}
        return fit_params, {"groups": params.get("groups")}, requested(scorer, "score", unprefixed)

    def _sweep(self, sweep: Sweep, candidates: list[dict[str, Any]], splits: list[Any]) -> Any:
        """An array of outcomes, of shape (n_candidates, n_splits)."""
        tasks = [(group, fold) for fold in range(len(splits)) for group in sweep.group(candidates)]
        results = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch, return_as="generator")(
            delayed(sweep.run)([candidates[i] for i in group], *splits[fold])
            for group, fold in tasks
        )
        outcomes = np.empty((len(candidates), len(splits)), dtype=object)
        with tqdm(total=outcomes.size, unit="fit", disable=False if self.verbose else None) as bar:
            for (group, fold), result in zip(tasks, results, strict=True):
                outcomes[group, fold] = result
                bar.update(len(group))
        if errors := [outcome.error for outcome in outcomes.flat if outcome.error]:
            message = f"{len(errors)} of {outcomes.size} fits failed. The first: {errors[0]}"
            if len(errors) == outcomes.size:
                raise ValueError(message) from errors[0]
            warnings.warn(message, FitFailedWarning, stacklevel=4)
        return outcomes

    def _named_scorers(self) -> dict[str, Any]:
        if not isinstance(self.scoring, dict | list | tuple | set):
            return {}
        named = self.scoring if isinstance(self.scoring, dict) else {s: s for s in self.scoring}
        return {name: check_scoring(self.estimator, scoring) for name, scoring in named.items()}

    def _choose(self, candidates: list[dict[str, Any]]) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        elif self.multimetric_ and not self.refit:
            return
        else:
            metric = self.refit if self.multimetric_ else "score"
            metrics = [k.removeprefix("rank_test_") for k in results if k.startswith("rank_test_")]
            check_choice(metric, "With several metrics, refit", metrics)
            self.best_index_ = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = candidates[self.best_index_]


def _results(candidates: Sequence[Mapping[str, Any]], outcomes: Any, failed: Any) -> dict[str, Any]:
    """The ``cv_results_`` of outcomes of shape (n_candidates, n_splits)."""
    results: dict[str, Any] = {}

    def collect(values: list[Any]) -> Any:
        return np.reshape(values, outcomes.shape)

    def summarize(key: str, values: Any) -> None:
        results[f"mean_{key}"], results[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)

    for stage in ("fit", "score"):
        summarize(f"{stage}_time", collect([outcome.times[stage] for outcome in outcomes.flat]))
    for name in dict.fromkeys(name for params in candidates for name in params):
        results[f"param_{name}"] = _parameter_column(candidates, name)
    results["params"] = candidates

    scores = [_flatten(outcome.scores) for outcome in outcomes.flat]
    for key in dict.fromkeys(key for entry in scores for key in entry):
        values = collect([entry.get(key, failed) for entry in scores]).astype(float)
        results.update({f"split{fold}_{key}": column for fold, column in enumerate(values.T)})
        summarize(key, values)
        if key.startswith("test_"):
            ranks = pd.Series(-results[f"mean_{key}"]).rank(method="min", na_option="bottom")
            results[f"rank_{key}"] = ranks.to_numpy(np.int32)
    for name in dict.fromkeys(name for outcome in outcomes.flat for name in outcome.ranks):
        used = collect([outcome.ranks.get(name, 0) for outcome in outcomes.flat])
        results[f"used_n_components__{name}"] = used.min(axis=1)
    return results


def _flatten(scores: Mapping[str, Any]) -> dict[str, float]:
    named = {part: s if isinstance(s, dict) else {"score": s} for part, s in scores.items()}
    return {f"{part}_{metric}": s for part, entry in named.items() for metric, s in entry.items()}


def _parameter_column(candidates: Sequence[Mapping[str, Any]], name: str) -> np.ma.MaskedArray:
    given = {i: params[name] for i, params in enumerate(candidates) if name in params}
    numeric = all(isinstance(value, int | float | np.number) for value in given.values())
    column = np.ma.masked_all(
        len(candidates), np.array(list(given.values())).dtype if numeric else object
    )
    for position, value in given.items():
        column[position] = value
    return column
