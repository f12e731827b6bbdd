"""One pass of cross-validation that keeps both the predictions and the scores."""

import sys
import warnings
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.parallel import Parallel, delayed

from .._columns import Numbers, encode_columns, open_table, require_aligned
from .._fold_column import column_of
from .._messages import list_some
from .._typing import Array
from ..folds import Folds
from ..scoring._custom import is_scorer, positive_for
from ..scoring._job import Job, Options, mass
from ..scoring._table import Metric, by_name, look_up
from ._cv import folds_from
from ._routing import group_parameters, has_group_splitter, route_weights, settings
from ._worker import DECISIONS, PROBABILITIES, Fitted, Plan, fit_fold, is_per_row, score, source_of
from .results import OutOfFold, collect

_PROGRESS_AFTER_SECONDS = 2


def _classes(estimator: Any, y: Any) -> list[Array]:
    """Check the target before any fit, and return the classes of each output of a classifier."""
    if not hasattr(estimator, "__sklearn_tags__") or y is None or sparse.issparse(y):
        return []
    if is_regressor(estimator):
        Numbers(y, "y").require_finite()
    return [own.values for own in encode_columns(y, "y")] if is_classifier(estimator) else []


def _source(name: str, metric: Metric, offered: list[str], classes: list[Array]) -> str:
    """The method that gives a metric its scores, which must be among those `offered`."""
    source = source_of(metric, offered)
    takes_decisions = metric.ordinal or (metric.is_named and not metric.is_loss)
    takes_outputs = len(classes) == 1 or (not metric.is_named and max(map(len, classes)) <= 2)
    if source not in offered or not takes_outputs or (source == DECISIONS and not takes_decisions):
        needed = f"{PROBABILITIES} or {DECISIONS}" if takes_decisions else PROBABILITIES
        raise ValueError(f"{name} needs a classifier of one output with {needed}.")
    return source


def _methods(estimator: Any, classes: list[Array], metrics: Any, options: Options) -> list[str]:
    offered = [name for name in (PROBABILITIES, DECISIONS) if hasattr(estimator, name)]
    # One-against-one decision values have a column for each pair of classes.
    if any(len(own) > 2 for own in classes) and any(
        name.endswith("decision_function_shape") and isinstance(value, str) and value == "ovo"
        for name, value in settings(estimator)
    ):
        offered = [name for name in offered if name != DECISIONS]
    methods = ["predict", *offered[:1]]
    for name, given in metrics.items():
        metric = look_up(given)
        # A function may rank a regressor's predictions.
        if metric.needs == "y_score" and (metric.is_named or classes):
            methods.append(_source(name, metric, offered, classes))
            if not metric.is_named and [*map(len, classes)] == [2]:
                positive_for(given, classes[0], options)
    return list(dict.fromkeys(methods))


def _routed(
    estimator: Any, params: dict[str, Any], weights: Any, groups: Any
) -> tuple[Any, dict[str, Any]]:
    """The estimator to fit, and `params` with the weights and the groups where they belong."""
    routed = {} if groups is None else dict.fromkeys(group_parameters(estimator), groups)
    if weights is not None:
        estimator, name = route_weights(estimator)
        routed[name] = weights
    return estimator, routed | params


def _with_progress(results: Any, total: int, progress: bool | None) -> list[Fitted]:
    from tqdm.auto import tqdm

    # Given None, tqdm shows itself only on a terminal.
    hidden = (False if "ipykernel" in sys.modules else None) if progress is None else not progress
    delay = _PROGRESS_AFTER_SECONDS if progress is None else 0
    return list(tqdm(results, total=total, unit="fold", disable=hidden, delay=delay))


def out_of_fold(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    metrics: Any = None,
    n_jobs: int | None = None,
    sample_weight: Any = None,
    params: dict[str, Any] | None = None,
    return_estimator: bool = False,
    return_train_score: bool = False,
    progress: bool | None = None,
    labels: Any = None,
    pos_label: Any = None,
    k: int = 2,
    zero_division: Any = "warn",
) -> OutOfFold:
    """Fit a clone on each fold's training rows, predict its test rows, and score them.

    One set of fits gives what ``cross_val_predict`` and ``cross_validate`` would take two for.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn estimator or pipeline. It is not itself fitted.
    X, y : array-like
        Arrays, lists, frames, or for `X` a sparse matrix.
    cv : int, splitter or Folds, default=5
        It must test each row once. An integer means unshuffled folds, stratified for a classifier.
    groups : array-like, optional
        For a `cv` that keeps groups whole, and for any splitter within the estimator that takes
        them. Splits that put a group on both sides are refused.
    metrics : str, callable, list or dict, optional
        As for `fold_scores`, or scorers of ``(estimator, X, y)``, which have no pooled value. By
        default accuracy for a classifier, and R² for a regressor.
    n_jobs : int, optional
        How many folds joblib runs at once, on whichever backend is active.
    sample_weight : array-like, optional
        Weights for both fitting (the last step of a pipeline, within a search too) and scoring.
    params : dict, optional
        Passed to ``fit``. Those with an entry for each row are cut to the training rows.
    return_estimator, return_train_score : bool, default=False
        Whether to keep the fitted clones, and to score their training rows.
    progress : bool, optional
        Whether to show a progress bar. By default, long runs on terminals and in notebooks do.
    labels, pos_label, k, zero_division
        As for `fold_scores`.

    Returns
    -------
    OutOfFold

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = out_of_fold(GaussianNB(), *load_iris(return_X_y=True), cv=5)
    >>> round(result.scores.mean["accuracy"], 3), result.probabilities.shape
    (0.953, (150, 3))
    """
    table = open_table(X=X, y=y, groups=groups, sample_weight=sample_weight)
    table.require_in_memory(
        "Fitting on a Dask collection", "data in memory with joblib's Dask backend"
    )
    by_row = {name: value for name, value in (params or {}).items() if is_per_row(value, table.n)}
    require_aligned(
        **{f"params[{name!r}]": value for name, value in by_row.items()}, cv=cv, **table.columns
    )
    # Groups that the estimator's own splitter keeps whole would leak through the outer one too.
    if groups is None and has_group_splitter(estimator):
        groups = by_row.get("groups")
    classes = _classes(estimator, y)
    if metrics is None:
        regresses = (
            not classes and hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
        )
        metrics = "accuracy" if len(classes) == 1 else "r2" if regresses else []
    requested = by_name(metrics)
    scorers = {name: metric for name, metric in requested.items() if is_scorer(metric)}
    metrics = {name: metric for name, metric in requested.items() if name not in scorers}
    options = Options(
        labels, pos_label, k, zero_division, classes[0] if len(classes) == 1 else None
    )
    methods = _methods(estimator, classes, metrics, options)
    plan = Plan(
        methods,
        classes,
        metrics,
        scorers,
        options,
        return_estimator,
        return_train_score and bool(requested),
    )
    folds = folds_from(cv, X, y, groups, stratify=len(classes) == 1)
    _rehearse(plan, folds, y, sample_weight)
    estimator, params = _routed(estimator, params or {}, sample_weight, column_of(folds).groups)
    X, ids = X.tocsr() if sparse.issparse(X) else X, folds.ids
    tasks = (
        delayed(fit_fold)(name, estimator, X, y, sample_weight, params, ids, fold, plan)
        for fold, name in enumerate(folds.names)
    )
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    results = Parallel(n_jobs, return_as="generator" if streams else "list")(tasks)
    fits = _with_progress(results, len(folds), progress)
    return collect(fits, plan, folds, y, sample_weight, list(requested))


def _rehearse(plan: Plan, folds: Folds, y: Any, weights: Any) -> None:
    """Raise now what would otherwise be raised after all the fitting."""
    if len(folds) < 2 or not folds.sizes.all():
        raise ValueError(
            f"cv must give two folds or more, none empty, but their sizes are {list_some(folds.sizes)}."
        )
    if weights is not None:
        job = Job(folds, {"y_true": folds.ids, "sample_weight": weights}, plan.options)
        job.attempt(lambda: job.once(mass))
    if plan.metrics and len(plan.classes) == 1 and len(classes := plan.classes[0]) <= 100:
        named = {name: own for name, own in plan.metrics.items() if isinstance(own, str)}
        outputs = dict.fromkeys(plan.methods, np.eye(len(classes))) | {"predict": classes}
        if named:
            with warnings.catch_warnings(action="ignore"):
                score(
                    Folds(np.zeros(len(classes))),
                    classes,
                    outputs,
                    None,
                    replace(plan, metrics=named),
                )
