"""scikit-learn's three functions of cross-validation, with its arguments and its results."""

from typing import Any

import numpy as np
import sklearn
from scipy import sparse

from .._fold_column import column_of
from .._typing import Array
from ._cv import read_cv
from ._drop_in.arguments import check_error_score, route_for_function, splitter_for
from ._drop_in.predicting import Predicting, as_class_numbers
from ._drop_in.scored_run import RunOptions, score_candidates
from ._drop_in.scorers import ONLY_SCORE, is_several, read_scoring
from ._drop_in.verbose import print_plan
from ._estimators import may_have
from ._outputs import (
    LEAST_BYTES_A_SCORE,
    OUTPUT_METHODS,
    PREDICTIONS,
    fold_column_of,
    join,
    places_in_row_order,
    require_room_for_outputs,
)
from ._run.cuts import Side
from ._run.data import RunData, count_rows
from ._run.fitted import Assessor
from ._run.plan import make_plan
from ._run.running import Execution, run
from ._run.stand_ins.lazy import lazy_outputs
from ._run.worker import Job


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """Fit and score a clone on each split, as scikit-learn's function of this name does.

    Each side of a split passes through a pipeline once, and each prediction method is called once,
    however many scores there are.

    Parameters
    ----------
    estimator : estimator
        It is not itself fitted.
    X : array-like or sparse matrix
        For a precomputed kernel, it is square. For a linear model, it and `y` may be on Dask.
    y : array-like, optional
    groups : array-like, optional
        For `cv`. With metadata routing on, put them in `params`.
    scoring : str, callable, list, tuple or dict, optional
        scikit-learn's names, or functions of ``(estimator, X, y)``, which may return a dict of
        scores. By default, the estimator's own ``score``.
    cv : int, splitter, Folds or iterable of splits, optional
        An integer, 5 by default, means unshuffled folds, stratified for a classifier.
    n_jobs : int, optional
        How many workers joblib uses, on whichever backend is active.
    verbose : int, default=0
        From 1, print what is shared, and why anything is not. From 2, print each score too.
    params : dict, optional
        Passed to ``fit``, or with metadata routing to whatever requests them. Those with an entry
        for each row are cut to the rows at hand.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues ahead.
    return_train_score, return_estimator, return_indices : bool, default=False
        Whether to return the scores of the training rows, the fitted clones, and the splits.
    error_score : float or "raise", default=np.nan
        The score of a split where fitting or scoring fails.

    Returns
    -------
    dict
        An entry for each split, under ``fit_time``, ``score_time`` and ``test_score``, or with
        several scores ``test_<name>`` for each. On request, also under ``train_score`` or
        ``train_<name>``, ``estimator`` and ``indices``.

    Raises
    ------
    ValueError
        Before any fit, if `cv` would ignore `groups` and nothing else uses them, or an argument is
        invalid. Afterwards, if every fit failed.

    Warns
    -----
    FitFailedWarning
        If some fits failed.

    See Also
    --------
    out_of_fold : Keeps the predictions too, and gives intervals.
    GridSearchCV : The same for many candidates.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> cross_validate(GaussianNB(), X, y, cv=3, scoring=["accuracy", "f1_macro"])["test_accuracy"]
    array([0.92, 0.94, 0.96])
    """
    check_error_score(error_score)
    n_rows, scorers = count_rows(X=X, y=y, groups=groups), read_scoring(estimator, scoring)
    cv = splitter_for(cv, estimator, y)
    calls = {name: scorer.call for name, scorer in scorers.items()}
    routed = route_for_function("cross_validate", estimator, cv, calls, groups, params)
    data = RunData(n_rows, X, y, routed.fit)
    if return_indices and data.is_on_dask:
        raise ValueError(
            "return_indices would gather the folds of a Dask collection. Pass cv.assign(y=y) as cv "
            "and keep its ids, or compute() the input first."
        )
    splits = read_cv(cv, data, routed.split)
    if return_indices:
        splits = splits.listed()
    options = RunOptions(
        is_several(scoring),
        n_jobs,
        pre_dispatch,
        verbose,
        error_score,
        return_train_score,
        return_estimator,
    )
    scored = score_candidates(estimator, [{}], data, splits, scorers, routed, options)

    (outcomes,) = scored.outcomes
    result: dict[str, Any] = {
        "fit_time": np.array([outcome.fit_time for outcome in outcomes]),
        "score_time": np.array([outcome.test_time for outcome in outcomes]),
    }
    if return_estimator:
        result["estimator"] = [
            sklearn.clone(estimator) if outcome.failure else outcome.model for outcome in outcomes
        ]
    if return_indices:
        result["indices"] = {
            "train": tuple(cut.rows(Side.TRAIN) for cut in splits.cuts),
            "test": tuple(cut.rows(Side.TEST) for cut in splits.cuts),
        }
    trained = scored.scores(Side.TRAIN) if return_train_score else {}
    for name, (by_split,) in scored.scores(Side.TEST).items():
        result[f"test_{name}"] = np.array(by_split)
        if return_train_score:
            result[f"train_{name}"] = np.array(trained[name][0])
    return result


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Array:
    """Give one score for each split, as scikit-learn's function of this name does.

    Parameters
    ----------
    estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch, error_score
        As for `cross_validate`.
    scoring : str or callable, optional
        One score. By default, the estimator's own ``score``.

    Returns
    -------
    ndarray of shape (n_splits,)

    Raises
    ------
    ValueError
        As for `cross_validate`, or if `scoring` names several scores.

    See Also
    --------
    cross_validate : Several scores, the times and the fitted models.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> cross_val_score(GaussianNB(), *load_iris(return_X_y=True), cv=3)
    array([0.92, 0.94, 0.96])
    """
    if is_several(scoring):
        raise ValueError("scoring must be one name or one function. For more, use cross_validate.")
    return cross_validate(
        estimator,
        X,
        y,
        groups=groups,
        # In a dict, a function that returns several scores is refused.
        scoring={ONLY_SCORE: scoring} if callable(scoring) else scoring,
        cv=cv,
        n_jobs=n_jobs,
        verbose=verbose,
        params=params,
        pre_dispatch=pre_dispatch,
        error_score=error_score,
    )[f"test_{ONLY_SCORE}"]


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Predict each row by the model that did not train on it, as scikit-learn's function does.

    Parameters
    ----------
    estimator, X, y, groups, n_jobs, verbose, params, pre_dispatch
        As for `cross_validate`.
    cv : int, splitter, Folds or iterable of splits, optional
        As for `cross_validate`, but it must test each row exactly once.
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}
        The method to call. For all but the first, models are fitted on the classes as 0, 1, ...

    Returns
    -------
    ndarray, sparse matrix or list of ndarray
        A row for each row of `X`. Scores have a column for each sorted class, but binary decision
        values have one in all. Scores of several outputs are a list. From Dask input, it is a lazy
        Dask array.

    Raises
    ------
    ValueError
        Before any fit, if `cv` does not test each row once, or as for `cross_validate`.

    Warns
    -----
    RuntimeWarning
        If a class is missing from some training rows, so that its scores there are made up.

    See Also
    --------
    out_of_fold : Takes any `cv`, and gives several methods and the scores from one set of fits.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> cross_val_predict(GaussianNB(), *load_iris(return_X_y=True), method="predict_proba").shape
    (150, 3)
    """
    if method not in OUTPUT_METHODS:
        raise ValueError(f"method must be one of {', '.join(OUTPUT_METHODS)}, not {method!r}.")
    if not may_have(estimator, method):
        raise AttributeError(f"{type(estimator).__name__} has no attribute {method!r}.")
    n_rows, cv = count_rows(X=X, y=y, groups=groups), splitter_for(cv, estimator, y)
    routed = route_for_function("cross_val_predict", estimator, cv, {}, groups, params)
    data = RunData(n_rows, X, y, routed.fit)
    splits = read_cv(cv, data, routed.split).listed()
    if data.is_on_dask:
        plan = make_plan(estimator, [{}], data)
        return lazy_outputs(plan, Assessor(), data, splits, [method]).outputs[method]
    cuts = list(splits.cuts)
    column = column_of(splits.columns[0]) if len(splits.columns) == 1 else None
    if column is None and fold_column_of(cuts, n_rows) is None:
        raise ValueError(
            "cross_val_predict only works for partitions, which test each row exactly once. For "
            "any other cv, use out_of_fold."
        )
    n_classes: list[int] = []
    if method != PREDICTIONS and y is not None and not sparse.issparse(y):
        data.y, n_classes = as_class_numbers(y)
        require_room_for_outputs(LEAST_BYTES_A_SCORE, n_rows, max(n_classes))
    plan = make_plan(estimator, [{}], data)
    if verbose:
        print_plan(plan, len(cuts))
    execution = Execution(n_jobs, pre_dispatch, explain=print if verbose else None)
    (outcomes,) = run(plan, Job(Predicting(method, n_classes)), data, splits, execution).outcomes
    pieces = [outcome.results[Side.TEST] for outcome in outcomes]
    result = join(pieces, places_in_row_order(cuts, column), n_rows)
    if sklearn.get_config()["array_api_dispatch"] and hasattr(X, "__array_namespace__"):
        is_array = isinstance(result, np.ndarray)
        return X.__array_namespace__().asarray(result, device=X.device) if is_array else result
    return result
