"""One pass of cross-validation that keeps both the predictions and the scores."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from .._algorithms.buckets import Buckets
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import run
from .._columns import Numbers, encode_columns, open_table
from .._display import Tabular
from .._messages import some
from .._typing import Array
from ..folds import Folds
from ..scoring._job import Job, Options, mass
from ..scoring._table import by_name, look_up
from ..scoring.scores import Scores, warn_of_undefined
from ..splitters._base import refuse_dask
from ._cv import folds_from
from ._worker import DECISIONS, PROBABILITIES, Fitted, Plan, fit_fold, score, source_of

_PROGRESS_AFTER_SECONDS = 2


@dataclass(frozen=True, repr=False, eq=False)
class OutOfFold(Tabular):
    """What `out_of_fold` returns. It prints and plots as its scores, with the fit times.

    Attributes
    ----------
    predictions : ndarray
        Each row's prediction, by the model that did not train on it.
    probabilities : ndarray or None
        Likewise from ``predict_proba``, or failing that from ``decision_function``.
    classes : ndarray or None
        The class of each of those columns.
    folds : Folds
    scores : Scores
    fit_times, predict_times : ndarray
        Seconds, by fold.
    estimators : list or None
        The fitted clones, with ``return_estimator``.
    train_scores : Scores or None
        Each model's scores on its own training rows, with ``return_train_score``. Those rows
        overlap, so there are no pooled values.
    """

    predictions: Any
    probabilities: Any
    classes: Any
    folds: Folds
    scores: Scores
    fit_times: Array
    predict_times: Array
    estimators: list[Any] | None
    train_scores: Scores | None

    def _all_scores(self) -> Scores:
        training = {f"train_{name}": own for name, own in (self.train_scores or {}).items()}
        return Scores(
            {**self.scores, **training, "fit_time": self.fit_times},
            {},
            self.folds.names,
            self.scores.classes,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each fold, with its scores and fit time, for a pandas or polars frame."""
        return self._all_scores().to_dict()

    def plot(self) -> Any:
        """Draw the scores by fold, and return the matplotlib figure. Needs the ``plot`` extra."""
        return self._all_scores().plot()

    def _grid(self) -> tuple[list[Sequence[Any]], list[str]]:
        return self._all_scores()._grid()


def _classes(estimator: Any, y: Any) -> list[Array]:
    """Check the target before any fit, and return the classes of each output of a classifier."""
    if not hasattr(estimator, "__sklearn_tags__") or y is None or sparse.issparse(y):
        return []
    if is_regressor(estimator):
        Numbers(y, "y").require_finite()
    return [own.values for own in encode_columns(y, "y")] if is_classifier(estimator) else []


def _methods(estimator: Any, classes: list[Array], metrics: Any) -> list[str]:
    offered = [name for name in (PROBABILITIES, DECISIONS) if hasattr(estimator, name)]
    settings = estimator.get_params().items()
    # One-against-one decision values have a column for each pair of classes.
    if any(len(own) > 2 for own in classes) and any(
        name.endswith("decision_function_shape") and value == "ovo" for name, value in settings
    ):
        offered = [name for name in offered if name != DECISIONS]
    methods = ["predict", *offered[:1]]
    for name, metric in zip(metrics, map(look_up, metrics.values()), strict=True):
        if metric.needs == "y_score":
            source = source_of(metric, offered)
            if (
                source not in offered
                or len(classes) != 1
                or (metric.is_loss and source != PROBABILITIES)
            ):
                raise ValueError(
                    f"{name} needs a classifier of one output with predict_proba{' or decision_function' * (not metric.is_loss)}."
                )
            methods.append(source)
    return list(dict.fromkeys(methods))


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline) and not sklearn.get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    return "sample_weight"


def _in_row_order(pieces: Sequence[Any], rows: Buckets) -> Any:
    if isinstance(pieces[0], list):
        return [_in_row_order(own, rows) for own in zip(*pieces, strict=True)]
    if sparse.issparse(pieces[0]):
        return sparse.vstack(pieces, format="csr")[np.argsort(rows.gather(slice(None)))]
    n = int(rows.counts.sum())
    result = np.empty((n, *pieces[0].shape[1:]), np.result_type(*{piece.dtype for piece in pieces}))

    def place(fold: int) -> None:
        if len(pieces[fold]) != rows.counts[fold]:
            raise ValueError(
                f"Fold {fold} has {rows.counts[fold]} rows, but {len(pieces[fold])} predictions."
            )
        result[rows.gather(fold).astype(np.intp)] = pieces[fold]

    run(place, range(len(pieces)), threaded=n > 1 << 18)
    return result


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
        For a `cv` that keeps groups whole.
    metrics : str, callable, list or dict, optional
        As for `fold_scores`. By default accuracy for a classifier, and R² for a regressor.
    n_jobs : int, optional
        How many folds joblib runs at once, on whichever backend is active.
    sample_weight : array-like, optional
        Weights for both fitting (the last step of a pipeline) and scoring.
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
    refuse_dask(table, "Fitting on a Dask collection", "data in memory with joblib's Dask backend")
    classes = _classes(estimator, y)
    if metrics is None:
        regresses = (
            not classes and hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
        )
        metrics = "accuracy" if len(classes) == 1 else "r2" if regresses else []
    metrics = by_name(metrics)
    options = Options(
        labels, pos_label, k, zero_division, classes[0] if len(classes) == 1 else None
    )
    methods = _methods(estimator, classes, metrics)
    plan = Plan(
        methods, classes, metrics, options, return_estimator, return_train_score and bool(metrics)
    )
    folds = folds_from(cv, X, y, groups, stratify=len(classes) == 1)
    _rehearse(plan, folds, y, sample_weight)
    params = dict(params or {})
    if sample_weight is not None:
        params.setdefault(_weight_parameter(estimator), sample_weight)
    X, ids = X.tocsr() if sparse.issparse(X) else X, folds.ids
    tasks = (
        delayed(fit_fold)(name, estimator, X, y, sample_weight, params, ids, fold, plan)
        for fold, name in enumerate(folds.names)
    )
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    results = Parallel(n_jobs, return_as="generator" if streams else "list")(tasks)
    return _collect(_with_progress(results, len(folds), progress), plan, folds, y, sample_weight)


def _rehearse(plan: Plan, folds: Folds, y: Any, weights: Any) -> None:
    """Raise now what would otherwise be raised after all the fitting."""
    if len(folds) < 2 or not folds.sizes.all():
        raise ValueError(
            f"cv must give two folds or more, none of them empty. Their sizes are {some(folds.sizes)}."
        )
    if weights is not None:
        Job(folds, {"y_true": folds.ids, "sample_weight": weights}, plan.options).once(mass)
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


def _collect(fits: list[Fitted], plan: Plan, folds: Folds, y: Any, weights: Any) -> OutOfFold:
    n, names = folds.n_rows, folds.names
    rows = Buckets(folds._rows(), len(folds), [(row_numbers(n), row_dtype(n))])
    outputs = {
        method: _in_row_order([fit.outputs.pop(method) for fit in fits], rows)
        for method in plan.methods
    }
    scores = score(folds, y, outputs, weights, plan) if plan.metrics else Scores({}, {}, names)
    warn_of_undefined(scores, names, plan.options)
    training = {
        name: np.concatenate([fit.train_scores[name] for fit in fits])
        for name in fits[0].train_scores
    }
    warn_of_undefined({f"train_{name}": own for name, own in training.items()}, names, plan.options)
    return OutOfFold(
        predictions=outputs["predict"],
        probabilities=outputs.get(PROBABILITIES, outputs.get(DECISIONS)),
        classes=plan.classes[0] if len(plan.classes) == 1 else plan.classes or None,
        folds=folds,
        scores=scores,
        fit_times=np.array([fit.fit_time for fit in fits]),
        predict_times=np.array([fit.predict_time for fit in fits]),
        estimators=[fit.estimator for fit in fits] if plan.keep_estimator else None,
        train_scores=Scores(training, {}, names, scores.classes) if plan.score_training else None,
    )
