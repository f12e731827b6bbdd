"""The table of metrics. Metrics that name the same state share its pass over the rows."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from . import _classification as by_class
from . import _counts, _custom, _influence, _means, _moments, _probabilities, _ranks, _regression
from ._job import Inputs, Job


@dataclass(frozen=True)
class Metric:
    """`state` is a function of the job and its further arguments; `value` finishes that state.

    `needs` is the input scored. `ordinal` metrics take decision values as well as probabilities.
    A user's function is not `is_named`, and makes do with the other input if it must.
    """

    state: tuple[Any, ...]
    value: Callable[[Any], Array]
    needs: str = "y_pred"
    influence: Callable[[Job, Inputs], _influence.Influence] | None = None
    bounds: tuple[float, float] = (0, 1)
    is_loss: bool = False
    ordinal: bool = False
    negated: bool = False
    is_named: bool = True

    def finish(self, state: Any) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.value(state)
        return -values if self.negated else values


def _of_counts(
    value: Callable[[Any], Array], basis: _influence.Basis, side: str = "true", low: int = 0
) -> Metric:
    influence = partial(_influence.of_counts, value, basis, side)
    return Metric((_counts.counts,), value, influence=influence, bounds=(low, 1))


def _mean_loss(loss: Callable[[Job], _means.Summer], root: bool = False) -> Metric:
    value, influence = (
        _means.root_mean if root else _means.mean,
        partial(_influence.of_mean, loss, root),
    )
    return Metric((_means.means, loss), value, "y_pred", influence, (0, np.inf), is_loss=True)


def _class_loss(loss: Callable[[Job], _means.Summer]) -> Metric:
    influence = partial(_influence.of_class_loss, loss)
    return replace(_mean_loss(loss), needs="y_score", influence=influence)


def _ratios() -> dict[str, Metric]:
    rows = {}
    for name in by_class.RATIOS:
        side = "predicted" if name == "precision" else "true"
        rows[name] = _of_counts(partial(by_class.binary, name), "positive class", side)
        rows[f"{name}_macro"] = _of_counts(partial(by_class.macro, name), "rarest class", side)
        rows[f"{name}_micro"] = _of_counts(partial(by_class.micro, name), "chosen classes", side)
        rows[f"{name}_weighted"] = _of_counts(
            partial(by_class.weighted, name), "chosen classes", side
        )
    return rows


METRICS: dict[str, Metric] = {
    "accuracy": Metric((_counts.counts,), by_class.accuracy, influence=_influence.of_accuracy),
    "balanced_accuracy": _of_counts(by_class.balanced_accuracy, "rarest class"),
    **_ratios(),
    "matthews_corrcoef": _of_counts(by_class.matthews_corrcoef, "smaller classes", low=-1),
    "cohen_kappa": replace(
        _of_counts(by_class.cohen_kappa, "smaller classes", low=-1),
        state=(_counts.counts_within_labels,),
    ),
    "confusion_matrix": Metric((_counts.confusion_matrices,), lambda state: state.cells),
    "log_loss": _class_loss(_probabilities.log_loss),
    "brier_score": _class_loss(_probabilities.brier_score),
    "top_k_accuracy": replace(
        _class_loss(_probabilities.top_k_hits), bounds=(0, 1), is_loss=False, ordinal=True
    ),
    "roc_auc": Metric(
        (_ranks.binary_ranks,), _ranks.roc_auc, "y_score", _influence.of_roc_auc, ordinal=True
    ),
    "roc_auc_ovr": Metric((_ranks.class_ranks,), _ranks.roc_auc, "y_score"),
    "roc_auc_ovr_weighted": Metric((_ranks.class_ranks,), _ranks.roc_auc_weighted, "y_score"),
    "average_precision": Metric(
        (_ranks.ranks_of_positives,), _ranks.average_precision, "y_score", ordinal=True
    ),
    "mean_squared_error": _mean_loss(_regression.squared_errors),
    "root_mean_squared_error": _mean_loss(_regression.squared_errors, root=True),
    "mean_absolute_error": _mean_loss(_regression.absolute_errors),
    "mean_absolute_percentage_error": _mean_loss(_regression.relative_errors),
    "mean_squared_log_error": _mean_loss(_regression.squared_log_errors),
    "root_mean_squared_log_error": _mean_loss(_regression.squared_log_errors, root=True),
    "median_absolute_error": Metric(
        (_regression.absolute_error_ranks,), _regression.median, is_loss=True
    ),
    "max_error": Metric((_regression.largest_errors,), lambda state: state.errors, is_loss=True),
    "r2": Metric(
        (_moments.spreads,),
        _moments.r2,
        influence=_influence.of_r2,
        bounds=(-np.inf, 1),
    ),
    "explained_variance": Metric((_moments.spreads,), _moments.explained_variance),
}
METRICS |= {
    f"neg_{name}": replace(metric, negated=True)
    for name, metric in METRICS.items()
    if metric.is_loss
}


def look_up(metric: Any) -> Metric:
    if _custom.is_scorer(metric):
        raise TypeError(
            f"{metric!r} is a scorer, which needs an estimator. Pass its metric function, or pass "
            "the scorer to out_of_fold."
        )
    if callable(metric):
        wanted = _custom.wanted_input(metric)
        needs = "y_pred" if wanted == _custom.PREDICTIONS else "y_score"
        state, value = (_custom.copies, needs), partial(_custom.call, metric)
        return Metric(state, value, needs, ordinal=wanted == _custom.SCORES, is_named=False)
    if not isinstance(metric, str):
        raise TypeError(f"A metric is a name or a function of (y_true, y_pred), not {metric!r}.")
    if metric not in METRICS:
        near = difflib.get_close_matches(metric.lower(), METRICS, cutoff=0.4)
        hint = (
            f"Did you mean {' or '.join(map(repr, near))}?"
            if near
            else f"Choose from {', '.join(METRICS)}."
        )
        raise ValueError(f"There is no metric {metric!r}. {hint}")
    return METRICS[metric]


def _name(metric: Any) -> str:
    # scikit-learn's scorers tell their function, and its sign, only in their repr.
    if made := _custom.is_scorer(metric) and re.match(r"make_scorer\((\w+)", repr(metric)):
        return "neg_" * ("greater_is_better=False" in repr(metric)) + made[1]
    function = metric.func if isinstance(metric, partial) else metric
    return (
        metric
        if isinstance(metric, str)
        else getattr(function, "__name__", type(function).__name__)
    )


def by_name(metrics: Any) -> dict[str, Any]:
    """The `metrics` argument, as a dictionary from the names that they will go under."""
    if isinstance(metrics, Mapping):
        return dict(metrics)
    named: dict[str, Any] = {}
    for metric in (
        metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    ):
        if named.setdefault(_name(metric), metric) != metric:
            raise ValueError(f"Two metrics are called {_name(metric)!r}. Name them in a dict.")
    return named


def resolve(metrics: Any) -> dict[str, Metric]:
    named = by_name(metrics)
    if not named or "fold" in named:
        raise ValueError("metrics must name one metric or more, and none of them 'fold'.")
    return {name: look_up(metric) for name, metric in named.items()}
