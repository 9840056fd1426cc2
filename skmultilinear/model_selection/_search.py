"""The sweep over ranks of Vasilescu's Table 2."""

import warnings
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing
from tqdm import tqdm

from skmultilinear._backend import block_threads, warn
from skmultilinear._core import atomic, count_rows, requested
from skmultilinear._labels import RanksMixin
from skmultilinear.model_selection._candidate import Candidate, Run, split_pipeline
from skmultilinear.model_selection._scoring import IS_SINGLE, CandidateScorer
from skmultilinear.model_selection._sharing import NotShared, SharedWork, takes_kernel

LIBRARIES = "sklearn.", "skmultilinear."  # whose code is safe on threads
MIN_THREADED_SAMPLES = 1000  # with fewer, the fits mostly wait for the interpreter
NON_FINITE = "One or more of the {} scores are non-finite"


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
        many as BLAS uses if there are 1,000 samples or more.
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
        routing, scorer = get_config()["enable_metadata_routing"], CandidateScorer.of(self, params)
        models = [split_pipeline(own)[2] for own in (self.estimator, *self._grid_values())]
        has_ranks = any(isinstance(model, RanksMixin) for model in models)
        is_weighted = "sample_weight" in params and not routing  # which a Candidate cannot pass on
        if is_weighted or not (has_ranks or any(scorer.metadata.values())):
            return super().fit(X, y, **params)

        (X, y), given = indexable(X, y), self.get_params(deep=False)
        splits = self._splits(X, y, params, routing)
        n_fits = len(ParameterGrid(self.param_grid)) * len(splits)
        progress = tqdm(total=n_fits, unit="fit", disable=False if self.verbose else None)
        # A head's `transform` may differ from its `fit_transform`, so no row may need both.
        disjoint = all(len(np.union1d(*split)) == sum(map(len, split)) for split in splits)
        run = Run(X, np.arange(count_rows(X)), progress=progress)
        run.shares_heads = disjoint and not self.return_train_score
        if self.scoring is None or scorer.only_predicts:
            run.work = SharedWork()

        with progress, warnings.catch_warnings(), ExitStack() as threads:
            warnings.filterwarnings("ignore", NON_FINITE.format(".*"))  # of the ranks too
            if self._suits_threads(run):
                run.threads = self._take_threads(threads, len(run.rows))
            self.estimator, self.scoring, self.cv = Candidate(self.estimator, run), scorer, splits
            if callable(choose := self.refit):
                self.refit = partial(_chosen, choose, scorer, len(splits))
            elif isinstance(choose, bool | np.bool_):
                self.refit = scorer.single if choose else False
            super().fit(run.rows, y, **(requested(self, "fit", params) if routing else params))
        self.__dict__.update(given)
        self._name_results(scorer)
        return self

    def _grid_values(self) -> list[Any]:
        return [value for params in ParameterGrid(self.param_grid) for value in params.values()]

    def _splits(self, X: Any, y: Any, params: dict[str, Any], routing: bool) -> list[Any]:
        """The splitter gets the samples themselves, since it may look at them."""
        wanted = {"groups": params.get("groups")}
        if routing:
            wanted = process_routing(self, "fit", **params).splitter.split
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        return list(cv.split(X, y, **wanted))

    def _suits_threads(self, run: Run) -> bool:
        """Whether the fits are too small for BLAS to spread, and run no code of the user's."""
        head, name, model = split_pipeline(self.estimator)
        if run.work is None or self.n_jobs == 1 or not takes_kernel(model):
            return False
        if not head:
            try:  # while BLAS still has its threads
                run.work.kernel(run.X)
            except NotShared:
                return False
        parts = [self.estimator, *self.estimator.get_params().values(), *self._grid_values()]
        code = (part for part in parts if callable(part) or hasattr(part, "fit"))
        is_last = name is None or self.estimator.steps[-1][0] == name
        return is_last and all(type(part).__module__.startswith(LIBRARIES) for part in code)

    def _take_threads(self, stack: ExitStack, n_samples: int) -> ExitStack | None:
        """Run the candidates on BLAS's threads, unless the user has chosen otherwise."""
        by_default = self.n_jobs is None and joblib.effective_n_jobs(None) == 1
        if by_default and n_samples < MIN_THREADED_SAMPLES:
            return None
        n_threads = stack.enter_context(block_threads())
        if by_default:
            stack.enter_context(joblib.parallel_config("threading", n_jobs=n_threads))
        else:
            stack.enter_context(joblib.parallel_config(prefer="threads"))
        return stack if n_threads > 1 else None

    def _name_results(self, scorer: CandidateScorer) -> None:
        """Turn the results for candidates and their extra scores into those for the user's."""
        self.multimetric_ = f"mean_test_{IS_SINGLE}" not in self.cv_results_
        self.cv_results_ = results = scorer.users_results(self.cv_results_, self.n_splits_)
        self.scorer_ = scorer.scorers if scorer.single is None else scorer.scorers[scorer.single]
        for key, means in results.items():
            if key.startswith(("mean_test", "mean_train")) and not np.isfinite(means).all():
                warn(f"{NON_FINITE.format(key.split('_')[1])}: {means}")
        if not self.refit and not self.multimetric_:
            self.best_index_ = results["rank_test_score"].argmin()
            self.best_score_ = results["mean_test_score"][self.best_index_]
            self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            self.best_estimator_ = self.best_estimator_.model_
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _chosen(refit: Any, scorer: CandidateScorer, n_splits: int, results: dict[str, Any]) -> int:
    """Call a user's ``refit`` function on the results as they will see them."""
    return refit(scorer.users_results(results, n_splits))
