"""A user's own metric function, called subset by subset on our own copy of the rows."""

import enum
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._columns.taking import take
from .._statistics.classes import given_labels, positive_class
from .._statistics.copies import Copies, RowCopies
from .._statistics.options import Options
from .._statistics.statistic import Reads
from .._typing import Array
from .metric import Metric


class _Wants(enum.Enum):
    PREDICTIONS = enum.auto()
    SCORES = enum.auto()
    PROBABILITIES = enum.auto()


_BY_SECOND_PARAMETER = {
    **dict.fromkeys(["y_score", "y_scores", "pred_decision"], _Wants.SCORES),
    **dict.fromkeys(["y_proba", "y_prob", "y_pred_proba", "probas_pred"], _Wants.PROBABILITIES),
}


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # Some functions written in C do not say.
        return {}


def _wants(function: Callable[..., Any]) -> _Wants:
    names = list(_parameters(function))
    return _BY_SECOND_PARAMETER.get(names[1] if len(names) > 1 else "", _Wants.PREDICTIONS)


def is_scorer(metric: Any) -> bool:
    """Whether `metric` is called on (estimator, X, y), as scikit-learn's scorers are."""
    if not callable(metric):
        return False
    names = list(_parameters(metric))
    return names[:1] == ["estimator"] or names[2:3] in (["y"], ["y_true"], ["y_test"])


def takes_keyword(function: Callable[..., Any], name: str) -> bool:
    """False only if its signature shows that it does not."""
    parameters = _parameters(function)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return not parameters or takes_any or name in parameters


def _is_sklearns(function: Callable[..., Any]) -> bool:
    unwrapped = getattr(function, "func", function)
    return str(getattr(unwrapped, "__module__", "")).startswith("sklearn.")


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


class _Call(NamedTuple):
    truth: Array
    output: Array
    keywords: dict[str, Any]


def _with_scores_shaped(function: Callable[..., Any], call: _Call, options: Options) -> _Call:
    """Arrange a call on scores so that `function` means what the named metrics mean."""
    truth, output, keywords = call
    is_sklearns, classes = _is_sklearns(function), options.known_classes
    # A user's function gets a user's scores as they came. A fitted model's are ours to shape.
    if truth.ndim > 1 or (classes is None and not is_sklearns):
        return call
    if classes is None:
        has_labels = "labels" in keywords
        classes = np.sort(given_labels(options.labels)) if has_labels else np.unique(truth)
    takes_pos_label = "pos_label" in _parameters(function)
    is_one_of_two = len(classes) == 2 and output.ndim == 1
    is_both_of_two = len(classes) == 2 and output.shape[1:] == (2,)
    if is_one_of_two and "pos_label" not in getattr(function, "keywords", {}):
        # One column must be known to be of the positive class, as for the named metrics.
        positive_class(classes, options.pos_label)
    if is_both_of_two or (is_one_of_two and options.pos_label is not None and not takes_pos_label):
        positive = positive_for(function, classes, options)
        if is_both_of_two:
            output = output[:, positive].copy()
        if is_sklearns and not takes_pos_label:
            # These take the greater class as positive, so the positive one is made the greater.
            truth, classes = (truth == classes[positive]).astype(np.int64), np.arange(2)
    if is_sklearns and len(classes) == (output.shape[1] if output.ndim > 1 else 2):
        # With these, a fold may lack a class.
        keywords = keywords | _keywords(function, replace(options, labels=classes))
    return _Call(truth, output, keywords)


def one_number(value: Any, source: Any) -> float:
    if np.ndim(value) or value is None or isinstance(value, Mapping):
        raise TypeError(f"A metric function must return one number, but {source!r} gave {value!r}.")
    return float(value)


def _call_by_subset(
    function: Callable[..., Any], role: str, copies: Copies, options: Options
) -> Array:
    call = _Call(copies.truth, copies.output, _keywords(function, options))
    if _wants(function) is not _Wants.PREDICTIONS:
        if role == "y_pred" and call.output.ndim == 1 and np.isin(call.output, call.truth).all():
            raise ValueError(
                "A metric function takes scores, by the name of its second parameter, but y_pred "
                "holds class labels. Pass the probabilities or decision values as y_score=."
            )
        call = _with_scores_shaped(function, call, options)

    def on(rows: Array) -> float:
        if not len(rows):
            return np.nan
        weights = {} if copies.weights is None else {"sample_weight": take(copies.weights, rows)}
        value = function(
            take(call.truth, rows), take(call.output, rows), **call.keywords, **weights
        )
        return one_number(value, function)

    return np.array(list(map(on, copies.rows_of_subsets())))


def function_metric(function: Callable[..., Any], given: Collection[str]) -> Metric:
    """The metric that calls `function` on the output that it wants, or else on the one `given`."""
    wants = _wants(function)
    role = "y_pred" if wants is _Wants.PREDICTIONS else "y_score"
    if role not in given:
        role = next(iter(given), role)
    return Metric(
        RowCopies(Reads(as_given=("y_true", role))),
        partial(_call_by_subset, function, role),
        prefers_decisions=wants is _Wants.SCORES,
        is_function=True,
    )
