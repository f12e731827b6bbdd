"""A user's own metric function, called fold by fold on our own copy of the rows."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.shuffling import row_dtype, row_numbers
from .._columns import Numbers, columns_of, encode, unwrap
from .._columns.taking import take
from .._typing import Array
from ._classes import given_labels, positive_class
from ._job import Job, Options, mass

PREDICTIONS, SCORES, PROBABILITIES = "predictions", "scores", "probabilities"
_BY_PARAMETER = {
    **dict.fromkeys(["y_score", "y_scores", "pred_decision"], SCORES),
    **dict.fromkeys(["y_proba", "y_prob", "y_pred_proba", "probas_pred"], PROBABILITIES),
}


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # Some functions written in C do not say.
        return {}


def wanted_input(function: Callable[..., Any]) -> str:
    """What a metric function scores, by the name of its second parameter."""
    return _BY_PARAMETER.get("".join(list(_parameters(function))[1:2]), PREDICTIONS)


def is_scorer(metric: Any) -> bool:
    """Whether `metric` is called on (estimator, X, y), as scikit-learn's scorers are."""
    if not callable(metric):
        return False
    names = list(_parameters(metric))
    return names[:1] == ["estimator"] or names[2:3] in (["y"], ["y_true"], ["y_test"])


def _copied(data: Any, name: str) -> Array:
    """A plain array of the column's own values, with none missing."""
    columns = columns_of(data, name)
    if columns is not None and len(columns) != 1:
        return np.column_stack([_copied(column, name) for column in columns])
    column = unwrap(data, name)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        Numbers(column, name).require_finite()
        return column.copy()
    codes = encode(data, name)
    return codes.values[codes[0 : len(codes)]]


@dataclass
class Copies:
    """The rows, and what the call says of them. `is_scores` tells scores from predictions."""

    truth: Array
    output: Array
    weights: Array | None
    folds: Buckets | None
    options: Options
    is_scores: bool

    def pooled(self) -> "Copies":
        return replace(self, folds=None)


def copies(job: Job, role: str) -> Copies:
    if job.local is None:
        raise ValueError(
            "A metric function needs each fold in memory, and foldwise never gathers a Dask "
            "collection unasked. Use a named metric, or compute() the input first."
        )
    columns, n = job.table.columns, job.table.n
    name = next(name for name in (role, "y_pred", "y_score") if name in columns)
    truth, output = _copied(columns["y_true"], "y_true"), _copied(columns[name], name)
    if (role, name) == ("y_score", "y_pred") and output.ndim == 1 and np.isin(output, truth).all():
        raise ValueError(
            "A metric function takes scores, by the name of its second parameter, but y_pred holds "
            "class labels. Pass the probabilities or decision values as y_score=."
        )
    weights = None
    if job.weighted:
        job.once(mass)
        weights = job.local.numbers("sample_weight")[0:n].copy()
    folds = Buckets.sort(job.local.folds, job.k, [(row_numbers(n), row_dtype(n))])
    return Copies(truth, output, weights, folds, job.options, role == "y_score")


def _is_sklearns(function: Callable[..., Any]) -> bool:
    return str(getattr(getattr(function, "func", function), "__module__", "")).startswith(
        "sklearn."
    )


def _keywords(function: Callable[..., Any], options: Options) -> dict[str, Any]:
    """The call's options that `function` has parameters for, and was not given by ``partial``."""
    given = {"pos_label": options.pos_label, "labels": options.labels}
    if _is_sklearns(function):
        zero = None if options.zero_division == "warn" else options.zero_division
        given |= {"k": options.top_k, "zero_division": zero}
    free = _parameters(function).keys() - getattr(function, "keywords", {}).keys()
    return {name: value for name, value in given.items() if value is not None and name in free}


def positive_for(function: Callable[..., Any], classes: Array, options: Options) -> int:
    """Which of two classes a function wants the scores of: unless it says, the greater."""
    parameter = _parameters(function).get("pos_label")
    label = _keywords(function, options).get("pos_label", getattr(parameter, "default", None))
    if label is not None and label is not inspect.Parameter.empty:
        return positive_class(classes, label)
    if options.pos_label is None or positive_class(classes, options.pos_label) == 1:
        return 1
    if not _is_sklearns(function):
        raise ValueError(
            f"It is ambiguous whether {function!r} wants the scores of pos_label="
            f"{options.pos_label!r}, or of the greater class as scikit-learn's metrics do. Give it "
            "a pos_label parameter, and it will get that class and its scores."
        )
    return 0


def _arguments(function: Callable[..., Any], state: Copies) -> tuple[Array, Array, dict[str, Any]]:
    """The truth, output and keywords that make `function` mean what the named metrics mean."""
    truth, output, options = state.truth, state.output, state.options
    keywords, is_sklearns = _keywords(function, options), _is_sklearns(function)
    # A user's function gets a user's scores as they came. A fitted model's are ours to shape.
    if not state.is_scores or truth.ndim > 1 or not (is_sklearns or options.known is not None):
        return truth, output, keywords
    classes = options.known
    if classes is None:
        classes = (
            np.sort(given_labels(options.labels)) if "labels" in keywords else np.unique(truth)
        )
    if (
        len(classes) == 2
        and output.ndim == 1
        and "pos_label" not in getattr(function, "keywords", {})
    ):
        # One column must be known to be of the positive class, as for the named metrics.
        positive_class(classes, options.pos_label)
    is_turned = options.pos_label is not None and "pos_label" not in _parameters(function)
    if len(classes) == 2 and (output.shape[1:] == (2,) or (output.ndim == 1 and is_turned)):
        positive = positive_for(function, classes, options)
        output = output[:, positive].copy() if output.ndim == 2 else output
        if is_sklearns and "pos_label" not in _parameters(function):
            # These take the greater class as positive, so the positive one is made the greater.
            truth, classes = (truth == classes[positive]).astype(np.int64), np.arange(2)
    if is_sklearns and len(classes) == (output.shape[1:] or (2,))[0]:
        # With these, a fold may lack a class.
        keywords |= _keywords(function, replace(options, labels=classes))
    return truth, output, keywords


def one_number(value: Any, source: Any) -> float:
    if np.ndim(value) or value is None or isinstance(value, Mapping):
        raise TypeError(f"A metric function must return one number, but {source!r} gave {value!r}.")
    return float(value)


def call(function: Callable[..., Any], state: Copies) -> Array:
    truth, output, keywords = _arguments(function, state)

    def on(rows: Array) -> float:
        if not len(rows):
            return np.nan
        weights = {} if state.weights is None else {"sample_weight": take(state.weights, rows)}
        value = function(take(truth, rows), take(output, rows), **keywords, **weights)
        return one_number(value, function)

    if state.folds is None:
        return np.array([on(np.arange(len(truth)))])
    return np.array([on(state.folds.gather(fold)) for fold in range(len(state.folds.counts))])
