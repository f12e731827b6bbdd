"""One pass of cross-validation that keeps both the predictions and the scores."""

from typing import Any

from .._columns import require_aligned
from .._statistics.options import Options
from ._cv import read_cv
from ._out_of_fold.assessing import WEIGHTS, Assessing
from ._out_of_fold.collecting import collect
from ._out_of_fold.on_dask import require_possible_on_dask, run_on_dask
from ._out_of_fold.scheme import as_splitter, read_scheme
from ._out_of_fold.scoring import rehearse_scoring
from ._out_of_fold.spec import specify, target_classes
from ._out_of_fold.validation import require_booster, with_validation
from ._outputs import LEAST_BYTES_A_SCORE, PREDICTIONS, require_room_for_outputs
from ._routing import group_parameters, has_group_splitter, route_weights
from ._run.cuts import Splits
from ._run.data import RunData, count_rows, is_per_row
from ._run.plan import make_plan
from ._run.running import Execution, run
from ._run.worker import Job
from .results import OutOfFold


def _routed(
    estimator: Any, params: dict[str, Any], weights: Any, groups: Any
) -> tuple[Any, dict[str, Any]]:
    """The estimator to fit, and `params` with the weights and the groups where they belong."""
    routed = {} if groups is None else dict.fromkeys(group_parameters(estimator), groups)
    if weights is not None:
        estimator, name = route_weights(estimator)
        routed[name] = weights
    return estimator, routed | params


def out_of_fold(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    metrics: Any = None,
    methods: Any = None,
    validation_size: float | None = None,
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
    """Fit a clone on each split's training rows, predict its test rows, and score them.

    One set of fits gives what ``cross_val_predict`` and ``cross_validate`` would take two for.

    Parameters
    ----------
    estimator : estimator
        A scikit-learn estimator or pipeline. It is not itself fitted.
    X, y : array-like
        Arrays, lists, frames, or for `X` a sparse matrix. For a linear model they may be on Dask,
        and the outputs are then lazy.
    cv : int, splitter, Folds, or list of splits or of Folds, default=5
        Any scheme: K-fold, repeats, time windows or a hold-out. An integer means unshuffled folds,
        stratified for a classifier.
    groups : array-like, optional
        For a `cv` that keeps groups whole, and for any splitter within the estimator that takes
        them. Splits that put a group on both sides are refused.
    metrics : str, callable, list or dict, optional
        As for `fold_scores`, or scorers of ``(estimator, X, y)``, which have no pooled value. By
        default accuracy for a classifier, and R² for a regressor.
    methods : list of {"predict", "predict_proba", "decision_function"}, optional
        The only methods to call and keep. By default, ``predict``, the first of the other two that
        the estimator has, and any that a metric prefers. Without ``predict``, the default metric is
        log loss, or ROC AUC for binary decision values.
    validation_size : float or int, optional
        The share, or the number, of each split's training rows that a booster stops early on, and
        is not fitted on. They keep groups whole and the shares of the classes. Under a splitter in
        time, they are the latest.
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
        Before any fit, if `cv` trains on rows that it tests or would leak `groups`, or if the
        estimator cannot serve a metric or stop early. A fit that fails raises too, naming its fold.

    See Also
    --------
    fold_scores : Score predictions that you already have.
    cross_validate : The scores alone, with scikit-learn's arguments and results.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = out_of_fold(GaussianNB(), *load_iris(return_X_y=True), cv=5)
    >>> round(result.scores.mean["accuracy"], 3), result.probabilities.shape
    (0.953, (150, 3))
    """
    n_rows = count_rows(X=X, y=y, groups=groups, sample_weight=sample_weight)
    by_row = {name: value for name, value in (params or {}).items() if is_per_row(value, n_rows)}
    named = {f"params[{name!r}]": value for name, value in by_row.items()}
    require_aligned(**named, cv=cv, X=X, y=y, groups=groups, sample_weight=sample_weight)
    # Groups that the estimator's own splitter keeps whole would leak through the outer one too.
    if groups is None and has_group_splitter(estimator):
        groups = by_row.get("groups")
    classes = target_classes(estimator, y)
    known_classes = classes[0] if len(classes) == 1 else None
    options = Options(labels, pos_label, k, zero_division, known_classes)
    spec = specify(estimator, classes, metrics, methods, options)
    cv, data = as_splitter(cv, stratify=known_classes is not None), RunData(n_rows, X, y, {})
    data.score_params = {} if sample_weight is None else {WEIGHTS: sample_weight}
    if data.is_on_dask:
        require_possible_on_dask(spec, return_train_score, validation_size)
        splits = read_cv(cv, data, {"groups": groups})
        estimator, data.fit_params = _routed(estimator, params or {}, sample_weight, None)
        return run_on_dask(spec, make_plan(estimator, [{}], data), data, splits, return_estimator)
    scheme = read_scheme(cv, data, groups)
    n_columns = len(set(spec.methods) - {PREDICTIONS}) * max(map(len, classes), default=0)
    require_room_for_outputs(LEAST_BYTES_A_SCORE, scheme.folds.n_rows, n_columns)
    tested_y = scheme.by_prediction(y)
    rehearse_scoring(spec, tested_y, sample_weight)
    estimator, data.fit_params = _routed(estimator, params or {}, sample_weight, scheme.groups)

    splits, stops_early = scheme.splits, validation_size is not None
    plan = make_plan(estimator, [{}], data, must_split=stops_early)
    if stops_early:
        require_booster(plan)
        cuts = with_validation(
            scheme, validation_size, n_rows, None if known_classes is None else y
        )
        splits = Splits(cuts, len(cuts), [])
    job = Job(
        Assessing(spec, scheme.folds.names),
        assesses_training=return_train_score and bool(spec.requested),
        keeps_models=return_estimator,
        stops_early=stops_early,
    )
    (outcomes,) = run(plan, job, data, splits, Execution(n_jobs, progress=progress)).outcomes
    return collect(spec, outcomes, scheme, tested_y, sample_weight, n_rows)
