"""scikit-learn's two searches, fitting once whatever their candidates have in common."""

from collections.abc import Iterable
from typing import Any

from sklearn import model_selection

from ._drop_in.searching import Search


class GridSearchCV(Search, model_selection.GridSearchCV):
    """Try every combination of some parameters, as scikit-learn's class of this name does.

    In each split, the steps at the start of a pipeline are fitted once for all the candidates that
    agree on them, and the smaller sizes of an ensemble are read from the largest. No score changes.
    Methods other than `fit` and `plot`, such as ``predict`` and ``score``, are scikit-learn's.

    Parameters
    ----------
    estimator : estimator
        It is not itself fitted.
    param_grid : dict or list of dict
        The values to try for each parameter, or several such grids.
    scoring, cv, n_jobs, verbose, pre_dispatch, error_score, return_train_score
        As for `cross_validate`.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all the rows. With several scores, the name of the one
        to choose by. A function takes `cv_results_` and returns the best one's position.

    Attributes
    ----------
    cv_results_ : dict
        The columns of a table with a row for each candidate. The time of a shared step is divided
        among the candidates that share it.
    best_index_, best_params_, best_score_
        The best candidate's row, parameters and mean score.
    best_estimator_, refit_time_
        That candidate fitted on all the rows, and the seconds that this took.
    n_splits_, scorer_, multimetric_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    See Also
    --------
    RandomizedSearchCV : Tries a sample of the candidates.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    >>> grid = {"kneighborsclassifier__n_neighbors": [1, 5, 50]}
    >>> GridSearchCV(model, grid, verbose=1).fit(*load_iris(return_X_y=True)).best_params_
    Fitting 5 folds for each of 3 candidates, which unshared would be 15 fits.
    standardscaler is shared: 1 fit a split for 3 candidates.
    {'kneighborsclassifier__n_neighbors': 5}
    """

    def _candidates(self) -> Iterable[dict[str, Any]]:
        return model_selection.ParameterGrid(self.param_grid)


class RandomizedSearchCV(Search, model_selection.RandomizedSearchCV):
    """Try parameters drawn at random: the same as scikit-learn's class of this name draws.

    Candidates share their fits as in `GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        It is not itself fitted.
    param_distributions : dict or list of dict
        For each parameter, a list of values or a distribution with ``rvs``.
    n_iter : int, default=10
        The number of candidates.
    random_state : int, RandomState or None, default=None
        Seeds the draws.
    scoring, cv, n_jobs, refit, verbose, pre_dispatch, error_score, return_train_score
        As for `GridSearchCV`, whose attributes it has too.

    See Also
    --------
    GridSearchCV : Tries every combination.

    Examples
    --------
    >>> from scipy.stats import randint
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> sizes = {"n_estimators": randint(2, 12)}
    >>> search = RandomizedSearchCV(RandomForestClassifier(), sizes, n_iter=4, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).cv_results_["param_n_estimators"].tolist()
    [7, 2, 5, 5]
    """

    def _candidates(self) -> Iterable[dict[str, Any]]:
        return model_selection.ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
