"""Scoring what a run's models gave."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..._columns.containers import on_host
from ..._fold_column import FoldColumn
from ..._metrics.functions import takes_keyword
from ..._metrics.metric import Metric
from ..._statistics.data import open_data
from ..._statistics.executor import execute
from ...scoring._arguments import as_score_matrix, read_metrics
from ...scoring._evaluate import Evaluation, evaluate
from .._outputs import PREDICTIONS
from .outputs import method_for
from .spec import FitSpec, is_multilabel

_MOST_ROWS_REHEARSED = 100


def score_outputs(
    spec: FitSpec, folds: FoldColumn | None, y: Any, outputs: dict[str, Any], weights: Any
) -> Evaluation:
    """Give each metric the output that it needs. Without `folds`, all rows are scored together."""
    result = Evaluation(np.zeros(1, np.int64) if folds is None else folds.names)
    by_method: dict[str, dict[str, Metric]] = {}
    for name, metric in read_metrics(spec.metrics).items() if spec.metrics else ():
        by_method.setdefault(method_for(metric, outputs), {})[name] = metric
    for method, metrics in by_method.items():
        columns = {"y_true": y, "sample_weight": weights}
        if method == PREDICTIONS:
            columns["y_pred"] = outputs[method]
        else:
            # A regressor's predictions are its scores.
            scores = outputs[method if method in outputs else PREDICTIONS]
            columns["y_score"] = as_score_matrix(scores)
        result.add(evaluate(metrics, folds, columns, spec.options))
    return result


def _telling_rows(y: Any) -> Any:
    """A few targets, with the least among them: some metrics take no fraction, or none below 0."""
    values = np.asarray(on_host(y))
    if values.dtype.kind not in "biuf":
        return None
    lowest_row = np.unravel_index(values.argmin(), values.shape)[0]
    return values[[*range(min(len(values), _MOST_ROWS_REHEARSED)), lowest_row]]


def rehearse_scoring(spec: FitSpec, tested_y: Any, weights: Any) -> None:
    """Raise now what scoring would otherwise raise after all the fitting, by a perfect model."""
    if weights is not None:
        for name, given in spec.requested.items():
            if callable(given) and not takes_keyword(given, "sample_weight"):
                raise TypeError(
                    f"The run is weighted, but {name} takes no sample_weight. Give it one."
                )
        # An executor checks the weights, whatever it is asked for.
        data = open_data(None, {"sample_weight": weights}, [], spec.options)
        execute(data, lambda executor: executor.compute([]))
    named = spec.named_metrics
    truth, outputs = None, {}
    if len(spec.classes) == 1 and len(spec.classes[0]) <= _MOST_ROWS_REHEARSED:
        (truth,) = spec.classes
        outputs = dict.fromkeys(spec.methods, np.eye(len(truth)))
    elif named and is_multilabel(spec.classes):
        truth = np.repeat(np.eye(2, 1), len(spec.classes), axis=1)
        outputs = dict.fromkeys(spec.methods, truth)
        # These rows have no column names for `labels` to find.
        spec = replace(spec, options=replace(spec.options, labels=None))
    elif not spec.classes and set(named.values()) - {"r2"} and tested_y is not None:
        truth = _telling_rows(tested_y)
    if named and truth is not None:
        with warnings.catch_warnings(action="ignore"):
            score_outputs(
                replace(spec, metrics=named), None, truth, outputs | {PREDICTIONS: truth}, None
            )
