"""Scoring all the models that were fitted on stand-in rows at once, by the metrics of our table.

In memory, a score is nan wherever it might not be the one that scikit-learn's scorer gives, and is
then worked out from that model's outputs. On Dask there is no other way, so each one stands.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from ..._messages import warn
from ..._metrics.table import METRICS
from ..._statistics.options import Options
from ..._statistics.statistic import PREDICTED_VALUES
from ..._typing import Array
from .._run.cuts import Side
from .._run.data import is_same_column
from .._run.stand_ins.together import FittedTogether
from .kernel_scores import (
    LIKELIHOOD_RATIOS,
    ONE_OUTPUT_ONLY,
    RATIOS,
    UNWEIGHTED_ONLY,
    is_ordinary,
    ranked_alike,
    suits_classes,
)
from .scorers import method_read


def _method_for(metric: str, models: FittedTogether, is_weighted: bool) -> str | None:
    """The one whose output a metric reads, if the metric suits these models."""
    target = models.summaries.target
    method = method_read(metric, models.example)
    is_of_values = METRICS[metric].statistic.reads == PREDICTED_VALUES
    if is_of_values != (target.classes is None) or (is_weighted and metric in UNWEIGHTED_ONLY):
        return None
    if target.classes is None:
        return None if metric in ONE_OUTPUT_ONLY and target.n_outputs > 1 else method
    classes = target.classes.values
    if METRICS[metric].role == "y_score":
        return method if suits_classes(metric, classes) else None
    if METRICS[metric].statistic.reads.indicators:
        return None
    if metric in LIKELIHOOD_RATIOS:
        return method if len(classes) == 2 else None
    is_binary = len(classes) == 2 and 1 in classes.tolist()
    return method if is_binary or metric not in RATIOS else None


def _positive_code(metric: str, models: FittedTogether) -> int:
    classes = models.summaries.target.classes
    return classes.values.tolist().index(1) if classes and metric in RATIOS else 1


def _is_plain(models: FittedTogether, side: Side, weights: Any) -> Array:
    """By split, whether both it and its model have every class, and every row has some weight."""
    summaries = models.summaries
    is_plain = (summaries.counts[Side.TRAIN] * summaries.counts[side] > 0).all(axis=1)
    if weights is not None and summaries.target.classes is not None:
        is_plain &= summaries.executor.whole.numbers("sample_weight").values.min() > 0
    return np.asarray(is_plain)


def _on_dask(
    by_positive: Mapping[int, dict[str, str]], models: FittedTogether, side: Side, is_weighted: bool
) -> dict[str, Array]:
    scores: dict[str, Array] = {}
    for positive, methods in by_positive.items():
        options = Options(pos_label=positive, zero_division=0)
        scores |= models.scores(methods, side, options, is_weighted=is_weighted)
    for metric, values in scores.items():
        if np.isnan(values).any():
            warn(
                f"{metric} is undefined, and so nan, in a split that has too few rows or lacks a "
                "class. Use stratified or fewer folds.",
                UndefinedMetricWarning,
            )
    return scores


def joint_scores(
    metrics: set[str], models: FittedTogether, side: Side, weights: Any, *, will_be_ranked: bool
) -> dict[str, Array]:
    """By candidate and split, for those of the `metrics` that can be computed in this way."""
    is_weighted, summaries = weights is not None, models.summaries
    if is_weighted and not is_same_column(weights, models.weights):
        return {}
    if will_be_ranked and not models.is_on_dask:
        classes, n_rows = summaries.target.classes, summaries.counts[side].sum(axis=1).min()
        metrics = ranked_alike(metrics, n_rows, len(classes or ()), weights)
    by_positive: dict[int, dict[str, str]] = {}
    for metric in sorted(metrics):
        if method := _method_for(metric, models, is_weighted):
            by_positive.setdefault(_positive_code(metric, models), {})[metric] = method
    if models.is_on_dask:
        return _on_dask(by_positive, models, side, is_weighted)

    scores: dict[str, Array] = {}
    for positive, methods in by_positive.items():
        # The scorer meets the same trouble, and reports it in scikit-learn's way.
        with contextlib.suppress(ValueError):
            options = Options(pos_label=positive)
            scores |= models.scores(methods, side, options, is_weighted=is_weighted)
    is_plain = _is_plain(models, side, weights)
    return {
        metric: np.where(is_plain & is_ordinary(metric, values), values, np.nan)
        for metric, values in scores.items()
    }
