"""What the two searches share: ``fit`` and ``plot``."""

import numbers
from collections.abc import Collection, Iterable
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from ..._compat.sklearn_names import has_callbacks, overrides_private_methods, validate_parameters
from ..._plots import search as plots
from ...scoring.results import chosen
from ...splitters._checks import ignored_groups_error
from .._cv import read_cv
from .._cv_kinds import ignores_groups
from .._run.cuts import require_room_for_fits
from .._run.data import RunData, count_rows
from .._run.stand_ins.shortcut import refusal
from .arguments import route_for_search, splitter_for
from .cv_results import cv_results
from .refitting import Refitter
from .scored_run import RunOptions, score_candidates
from .scorers import ONLY_SCORE, is_several, read_scoring


class Search:
    """It comes before scikit-learn's class among a search's bases, which provides all the rest."""

    estimator: Any
    scoring: Any
    cv: Any
    refit: Any
    n_jobs: int | None
    pre_dispatch: int | str
    verbose: int
    error_score: Any
    return_train_score: bool

    def _candidates(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def _why_unshared(self) -> str | None:
        """Why only scikit-learn's own ``fit`` will do, if so."""
        if overrides_private_methods(self):
            return "this subclass changes how scikit-learn searches"
        return "its callbacks are told of every fit" if has_callbacks(self) else None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best on all the rows.

        Parameters
        ----------
        X : array-like or sparse matrix
            For a precomputed kernel, it is square. For a linear model, it and `y` may be on Dask.
        y : array-like, optional
        **params
            Passed to the estimator's ``fit``, but `groups` goes to `cv`, and `sample_weight` to the
            scorers as well. With metadata routing, each goes to whatever requests it.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            Before any fit, if `cv` would ignore `groups`, a candidate sets a parameter that does
            not exist, or an argument is invalid. Afterwards, if every fit failed.

        Warns
        -----
        FitFailedWarning
            If some fits failed.
        """
        validate_parameters(self)
        n_rows, scorers = count_rows(X=X, y=y), read_scoring(self.estimator, self.scoring)
        cv = splitter_for(self.cv, self.estimator, y)
        calls = {name: scorer.call for name, scorer in scorers.items()}
        routed = route_for_search(type(self).__name__, self.estimator, cv, calls, params)
        data = RunData(n_rows, X, y, routed.fit)
        if reason := self._why_unshared():
            if data.is_on_dask:
                raise refusal(reason)
            if routed.split.get("groups") is not None and ignores_groups(cv):
                raise ignored_groups_error(cv)
            if self.verbose:
                print(f"Nothing is shared, because {reason}.")
            return super().fit(X, y, **params)  # type: ignore[misc]
        if several := is_several(self.scoring):
            self._check_refit(scorers)
        wanted: Any = self._candidates()
        # len() fails beyond 64 bits, which a grid of twenty parameters can pass.
        require_room_for_fits(wanted.__len__(), 1)
        if not (candidates := list(wanted)):
            raise ValueError("No fits were performed, because there are no candidates.")

        if (groups := routed.split.get("groups")) is not None:
            count_rows(X, y, groups=groups)
        splits = read_cv(cv, data, routed.split)
        require_room_for_fits(len(candidates), splits.n_splits)
        refitter = Refitter(self.estimator, candidates, data, self.refit)
        is_refit_by_score = self.refit and not callable(self.refit)
        options = RunOptions(
            several,
            self.n_jobs,
            self.pre_dispatch,
            self.verbose,
            self.error_score,
            self.return_train_score,
            use_idle_time=refitter.start_on_leader if is_refit_by_score else None,
        )
        scored = score_candidates(
            self.estimator, candidates, data, splits, scorers, routed, options
        )
        results = cv_results(candidates, scored, has_train_scores=self.return_train_score)

        self.n_splits_, self.multimetric_ = len(scored.outcomes[0]), scored.names is not None
        if scored.names is not None:
            self._check_refit(scored.names)
        if self.refit or not self.multimetric_:
            self._choose_best(results)
        if self.refit:
            self.best_estimator_, self.refit_time_ = refitter.refit(self.best_index_, scored.refit)
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        self.scorer_ = calls if several else calls[ONLY_SCORE]
        self.cv_results_ = results
        return self

    def _check_refit(self, names: Collection[str]) -> None:
        names_one = isinstance(self.refit, str) and self.refit in names
        if not (names_one or self.refit is False or callable(self.refit)):
            raise ValueError(
                "For multi-metric scoring, refit must say how to choose the best: by one of "
                f"{', '.join(map(repr, names))}, by a function of cv_results_, or False for not at "
                f"all. It is {self.refit!r}."
            )

    def _choose_best(self, results: dict[str, Any]) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, numbers.Integral):
                raise TypeError(f"refit must return an integer, not {self.best_index_!r}.")
            if not 0 <= int(self.best_index_) < len(results["params"]):
                raise IndexError(f"refit returned {self.best_index_}, which is out of range.")
        else:
            name = self.refit if self.multimetric_ else ONLY_SCORE
            self.best_index_ = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def plot(self, metric: str | None = None, *, ax: Any = None) -> Any:
        """Draw the score against each parameter. Needs the ``plot`` extra.

        At each value, the best candidate is drawn with one standard deviation over the folds each
        way, and the others as faint dots.

        Parameters
        ----------
        metric : str, optional
            Which of several scores. By default, that of `refit`, or else the first.
        ax : matplotlib.axes.Axes or a sequence of them, optional
            Where to draw. If there are more parameters than axes, a note names those left out.

        Returns
        -------
        matplotlib.figure.Figure

        Raises
        ------
        ValueError
            If there is no such score, or the candidates set no parameter.
        """
        check_is_fitted(self, "cv_results_")
        results, start = self.cv_results_, "mean_test_"
        names = [key.removeprefix(start) for key in results if key.startswith(start)]
        if metric is None:
            metric = self.refit if self.refit in names else names[0]
        is_only_score = names == [ONLY_SCORE] and isinstance(self.scoring, str)
        (name,) = chosen(ONLY_SCORE if is_only_score and metric == self.scoring else metric, names)
        if not any(results["params"]):
            raise ValueError(
                "The candidates set no parameter, so there is nothing to plot against."
            )
        return plots.search(
            results["params"],
            results[f"mean_test_{name}"],
            results[f"std_test_{name}"],
            self.scoring if is_only_score else name,
            getattr(self, "best_index_", None),
            ax,
        )
