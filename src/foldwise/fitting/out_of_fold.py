"""One pass of cross-validation that keeps both the predictions and the scores."""

import sys
from typing import Any

import joblib
from scipy import sparse
from sklearn.utils.parallel import Parallel, delayed

from .._columns import open_table, require_aligned
from .._fold_column import column_of
from .._statistics.options import Options
from ._collecting import collect
from ._cv import folds_from
from ._routing import group_parameters, has_group_splitter, route_weights
from ._scoring import rehearse_scoring
from ._spec import specify, target_classes
from ._worker import FoldResult, fit_fold, is_per_row
from .results import OutOfFold

_PROGRESS_AFTER_SECONDS = 2


def _routed(
    estimator: Any, params: dict[str, Any], weights: Any, groups: Any
) -> tuple[Any, dict[str, Any]]:
    """The estimator to fit, and `params` with the weights and the groups where they belong."""
    routed = {} if groups is None else dict.fromkeys(group_parameters(estimator), groups)
    if weights is not None:
        estimator, name = route_weights(estimator)
        routed[name] = weights
    return estimator, routed | params


def _with_progress(results: Any, total: int, progress: bool | None) -> list[FoldResult]:
    from tqdm.auto import tqdm

    if progress is None:
        # Given None, tqdm shows itself only on a terminal.
        hidden, delay = False if "ipykernel" in sys.modules else None, _PROGRESS_AFTER_SECONDS
    else:
        hidden, delay = not progress, 0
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

    Raises
    ------
    ValueError
        Before any fit, if `cv` does not test each row once, would leak `groups`, or the estimator
        cannot serve a metric. A fit that fails raises too, naming its fold.

    See Also
    --------
    fold_scores : Score predictions that you already have.
    interval, compare : The uncertainty of the result's scores.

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
    classes = target_classes(estimator, y)
    known_classes = classes[0] if len(classes) == 1 else None
    spec = specify(
        estimator,
        classes,
        metrics,
        Options(labels, pos_label, k, zero_division, known_classes),
        keep_estimator=return_estimator,
        score_training=return_train_score,
    )
    folds = folds_from(cv, X, y, groups, stratify=known_classes is not None)
    rehearse_scoring(spec, sample_weight)
    estimator, params = _routed(estimator, params or {}, sample_weight, column_of(folds).groups)

    if sparse.issparse(X):
        X = X.tocsr()
    ids = folds.ids
    tasks = (
        delayed(fit_fold)(name, spec, estimator, X, y, sample_weight, params, ids, fold)
        for fold, name in enumerate(folds.names)
    )
    backend, _ = joblib.parallel.get_active_backend()
    return_as = "generator" if backend.supports_return_generator else "list"
    fits = _with_progress(Parallel(n_jobs, return_as=return_as)(tasks), len(folds), progress)
    return collect(spec, fits, folds, y, sample_weight)
