"""The sweep over ranks of Vasilescu's Table 2."""

import re
import warnings
from contextlib import ExitStack
from typing import Any, Self

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import process_routing
from tqdm import tqdm

from skmultilinear._backend import block_threads, warn
from skmultilinear._core import aliases_of_factors, atomic, check_choice, count_rows, requested
from skmultilinear._labels import TARGET, read_factors
from skmultilinear.model_selection._candidate import (
    IS_SINGLE,
    USED_RANK,
    Candidate,
    CandidateScorer,
    Run,
)
from skmultilinear.model_selection._factors import FactorScorer
from skmultilinear.model_selection._sharing import (
    NotShared,
    SharedWork,
    split_pipeline,
    takes_kernel,
)

LIBRARIES = "sklearn.", "skmultilinear."  # whose code is safe on threads


class RankSearchCV(GridSearchCV):
    """A grid search that shares the heavy work between the candidates.

    This is scikit-learn's ``GridSearchCV``, with the same arguments and the same scores. The steps
    of a Pipeline before the model are fitted once a fold. With no more samples than features, the
    products of all samples are taken once, and a model on a :class:`MultilinearPCA` basis is
    fitted and scored from those alone.

    Nothing is shared with a scoring function of your own, which may look at the samples or change
    them, or between processes. Scorers from ``make_scorer`` and :func:`factor_scorer` are fine.

    Parameters
    ----------
    estimator : estimator
        An estimator with ``n_components``, or a Pipeline that holds one.
    param_grid : dict or list of dict
        The candidates, for example from :func:`rank_grid`. Any other parameter may vary too.
    scoring : str, callable, list or dict, optional
        As in ``GridSearchCV``.
    n_jobs : int, optional
        The number of parallel fits. Those that share the products run on threads, by default on as
        many as BLAS uses.
    refit : bool, str or callable, default=True
        As in ``GridSearchCV``.
    cv : int, splitter or iterable, optional
        As in ``GridSearchCV``.
    verbose : int, default=0
        As in ``GridSearchCV``. A progress bar is shown on a terminal; above 0, anywhere.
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
        really used, or the lowest if the folds differ. The first fit on a fold is timed with the
        shared work.
    best_estimator_ : estimator
        The best candidate, fitted on all the data. The other attributes of ``GridSearchCV``,
        such as ``best_params_`` and ``best_score_``, are there too.

    References
    ----------
    M. A. O. Vasilescu (2011). Multilinear projection for face recognition via canonical
    decomposition. IEEE Conference on Automatic Face and Gesture Recognition. Table 2.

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

    estimator: Any
    scoring: Any
    refit: Any
    cv_results_: dict[str, Any]
    best_estimator_: Any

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
        routing = get_config()["enable_metadata_routing"]
        if get_tags(self).input_tags.pairwise or ("sample_weight" in params and not routing):
            return super().fit(X, y, **params)  # neither applies to a model with ranks
        X, y = indexable(X, y)
        scorer, given = self._scorer(params, routing), self.get_params(deep=False)
        splits, candidates = self._splits(X, y, params, routing), ParameterGrid(self.param_grid)
        # Only such scorers are sure to hand X to the model, and do nothing else with it.
        share = self.scoring is None or all(
            isinstance(own, FactorScorer | type(get_scorer("accuracy")))
            for own in scorer.scorers.values()
        )
        # A head's `transform` need not repeat what its `fit_transform` gave.
        work = SharedWork(X, share=share, share_heads=not self.return_train_score)
        bar = tqdm(
            total=len(candidates) * len(splits), unit="fit", disable=not self.verbose and None
        )
        run = Run(work, np.arange(count_rows(X)), bar)

        with bar, warnings.catch_warnings(), ExitStack() as threads:
            # It would come for each of the extra scores too.
            warnings.filterwarnings(
                "ignore", "One or more of the (test|train) scores are non-finite"
            )
            if share and self.n_jobs != 1 and self._suits_threads(work):
                run.threads = self._take_threads(threads)
            self.estimator, self.scoring, self.cv = Candidate(self.estimator, run), scorer, splits
            self.refit = scorer.single if scorer.single and self.refit is True else self.refit
            super().fit(run.rows, y, **(requested(self, "fit", params) if routing else params))
        self.__dict__.update(given)
        self._name_results(scorer)
        for key, values in self.cv_results_.items():
            if key.startswith(("mean_test", "mean_train")) and not np.isfinite(values).all():
                warn(f"One or more of the {key.split('_')[1]} scores are non-finite: {values}")
        return self

    def _scorer(self, params: dict[str, Any], routing: bool) -> CandidateScorer:
        check_scoring(self.estimator, self.scoring)
        single, scoring = None, self.scoring
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        if not isinstance(scoring, dict):
            single = self.refit if isinstance(self.refit, str) else "score"
            scoring = {single: scoring}
        elif self.refit is not False and not callable(self.refit):
            check_choice(self.refit, "With several metrics, refit", scoring)
        scorers = {name: check_scoring(self.estimator, own) for name, own in scoring.items()}

        metadata = {name.rpartition("__")[2]: value for name, value in params.items()}
        tables = (metadata.get(name) for name in ("factors", *aliases_of_factors(self.estimator)))
        names = [TARGET, *(name for table in tables for name in read_factors(table))]
        metadata = {} if routing else {"factors": metadata.get("factors")}
        return CandidateScorer(scorers, single, metadata, names, self.error_score)

    def _splits(self, X: Any, y: Any, params: dict[str, Any], routing: bool) -> list[Any]:
        """The splitter gets the samples themselves, since it may look at them."""
        wanted = {"groups": params.get("groups")}
        if routing:
            wanted = process_routing(self, "fit", **params).splitter.split
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        return list(cv.split(X, y, **wanted))

    def _suits_threads(self, work: SharedWork) -> bool:
        """Whether the fits are too small for BLAS to spread, and run no code of the user's."""
        head, name, model = split_pipeline(self.estimator)
        if not takes_kernel(model):
            return False
        if not head:
            try:
                work.kernel()  # while BLAS still has its threads
            except NotShared:
                return False
        values = [value for own in ParameterGrid(self.param_grid) for value in own.values()]
        parts = [self.estimator, *self.estimator.get_params().values(), *values]
        code = (part for part in parts if callable(part) or hasattr(part, "fit"))
        is_last = name is None or self.estimator.steps[-1][0] == name
        return is_last and all(type(part).__module__.startswith(LIBRARIES) for part in code)

    def _take_threads(self, stack: ExitStack) -> ExitStack | None:
        """Run the candidates on BLAS's threads, unless the user has chosen otherwise."""
        n_threads = stack.enter_context(block_threads())
        if self.n_jobs is None and joblib.effective_n_jobs(None) == 1:
            stack.enter_context(joblib.parallel_config("threading", n_jobs=n_threads))
        else:
            stack.enter_context(joblib.parallel_config(prefer="threads"))
        return stack if n_threads > 1 else None

    def _name_results(self, scorer: CandidateScorer) -> None:
        """Turn the results for candidates and their extra scores into those for the user's."""
        results, self.scorer_ = self.cv_results_, scorer.scorers
        self.multimetric_ = f"mean_test_{IS_SINGLE}" not in results
        self.cv_results_ = {
            k: v for k, v in results.items() if USED_RANK not in k and IS_SINGLE not in k
        }
        for name in scorer.factor_names:
            folds = [results[f"split{i}_test_{USED_RANK}{name}"] for i in range(self.n_splits_)]
            if (ranks := np.nan_to_num(folds).min(axis=0).astype(int)).any():
                self.cv_results_[USED_RANK + name] = ranks
        if scorer.single is not None:
            self.scorer_ = scorer.scorers[scorer.single]
        if not self.multimetric_:
            own = re.compile(f"^([a-z0-9]+_(test|train))_{re.escape(scorer.single or '')}$")
            self.cv_results_ = {own.sub(r"\1_score", k): v for k, v in self.cv_results_.items()}
            if self.refit is False:
                self.best_index_ = results["rank_test_score"].argmin()
                self.best_score_ = results["mean_test_score"][self.best_index_]
                self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            self.best_estimator_ = self.best_estimator_.model_
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
