"""The table of metrics. Those of one call that name equal statistics share them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._statistics import multilabel, score_losses, value_losses
from .._statistics.baselines import AgainstClassShares, AgainstMedians
from .._statistics.class_counts import ClassCounts
from .._statistics.class_pairs import PairAreas
from .._statistics.confusion import ConfusionMatrices
from .._statistics.medians import MiddleValues
from .._statistics.moments import TargetVariation
from .._statistics.ranking import binary_ranking, positive_of_two
from .._statistics.ranks import CheckedRanks, ClassRanks, LabelRanks
from .._statistics.statistic import CLASS_SCORES, PREDICTED_LABELS, PREDICTED_VALUES, Statistic
from .._statistics.sums import BlockLoss, MeanLoss, Means
from . import (
    classification,
    count_influence,
    count_slopes,
    formulas,
    mean_influence,
    rank_influence,
)
from .classification import JACCARD, PRECISION, RECALL, Ratio, f_beta
from .count_influence import Basis
from .count_slopes import SlopeFormula
from .metric import Formula, Metric


def _of_counts(
    formula: Formula, basis: Basis, slopes: SlopeFormula | None = None, *, divides_by: str = "true"
) -> Metric:
    """A formula on `ClassCounts`. `basis` and `divides_by` say which rows its interval rests on.

    Without its `slopes`, that interval costs the square of the classes.
    """
    influence = partial(count_influence.of_counts, formula, slopes, basis, divides_by)
    return Metric(ClassCounts(), formula, influence)


def _value_loss(loss: BlockLoss, *, root: bool = False) -> Metric:
    """The mean of a loss on y_true and y_pred as numbers, or the root of that mean."""
    statistic = MeanLoss(loss, PREDICTED_VALUES)
    formula = formulas.root_mean if root else formulas.mean
    influence = partial(mean_influence.of_mean, statistic, root)
    return Metric(statistic, formula, influence, limits=(0, np.inf), is_loss=True)


def _mean_of_scores(statistic: Statistic[Means]) -> Metric:
    return Metric(statistic, formulas.mean, partial(mean_influence.of_score_mean, statistic))


def _score_loss(loss: BlockLoss) -> Metric:
    """The mean of a loss on y_true as classes and y_score."""
    mean = _mean_of_scores(MeanLoss(loss, CLASS_SCORES))
    return replace(mean, limits=(0, np.inf), is_loss=True, needs_probabilities=True)


def _d2_of_scores(loss: BlockLoss, formula: Formula) -> Metric:
    return Metric(AgainstClassShares(loss), formula, limits=(-np.inf, 1), needs_probabilities=True)


def _of_ranks(
    statistic: Statistic[Any], formula: Formula, of_labels: Formula | None = None
) -> Metric:
    """For multilabel targets, the formula is `of_labels` if that differs."""
    return Metric(statistic, formula, multilabel=Metric(LabelRanks(), of_labels or formula))


def _likelihood_ratio(*, of_positive_result: bool) -> Metric:
    formula = partial(classification.likelihood_ratio, of_positive_result)
    return Metric(ClassCounts(), formula, limits=(0, np.inf), is_loss=not of_positive_result)


def ratio_metrics(ratio: Ratio) -> dict[str, Metric]:
    """A ratio such as precision: of the positive class, and averaged in four ways."""
    of_counts = partial(_of_counts, divides_by="predicted" if ratio is PRECISION else "true")
    metrics = {ratio.name: of_counts(partial(classification.binary, ratio), Basis.POSITIVE_CLASS)}
    for suffix, average, slopes, basis in [
        ("macro", classification.macro, count_slopes.macro, Basis.RAREST_CLASS),
        ("micro", classification.micro, count_slopes.micro, Basis.CHOSEN_CLASSES),
        ("weighted", classification.weighted, count_slopes.weighted, Basis.CHOSEN_CLASSES),
    ]:
        formula = partial(average, ratio)
        of_labels = Metric(multilabel.LabelCounts(), formula)
        of_classes = of_counts(formula, basis, partial(slopes, ratio))
        metrics[f"{ratio.name}_{suffix}"] = replace(of_classes, multilabel=of_labels)
    by_row = MeanLoss(multilabel.RowRatios(ratio.terms), PREDICTED_LABELS)
    return metrics | {f"{ratio.name}_samples": Metric(by_row, classification.samples)}


METRICS: dict[str, Metric] = {
    "accuracy": Metric(
        ClassCounts(),
        classification.accuracy,
        count_influence.of_accuracy,
        multilabel=Metric(MeanLoss(multilabel.exact_matches, PREDICTED_LABELS), formulas.mean),
    ),
    "balanced_accuracy": _of_counts(
        classification.balanced_accuracy, Basis.RAREST_CLASS, count_slopes.balanced_accuracy
    ),
    **ratio_metrics(PRECISION),
    **ratio_metrics(RECALL),
    **ratio_metrics(f_beta("1")),
    **ratio_metrics(f_beta("2")),
    **ratio_metrics(JACCARD),
    "specificity": _of_counts(classification.specificity, Basis.NEGATIVE_CLASS),
    "positive_likelihood_ratio": _likelihood_ratio(of_positive_result=True),
    "negative_likelihood_ratio": _likelihood_ratio(of_positive_result=False),
    "matthews_corrcoef": replace(
        _of_counts(
            classification.matthews_corrcoef, Basis.SMALLER_CLASSES, count_slopes.matthews_corrcoef
        ),
        limits=(-1, 1),
    ),
    "cohen_kappa": Metric(
        ClassCounts(within_labels=True),
        classification.cohen_kappa,
        count_influence.of_kappa,
        limits=(-1, 1),
    ),
    "confusion_matrix": Metric(ConfusionMatrices(), classification.confusion_matrix),
    "log_loss": _score_loss(score_losses.log_losses),
    "brier_score": _score_loss(score_losses.brier_losses),
    "top_k_accuracy": replace(_mean_of_scores(score_losses.TopHits()), prefers_decisions=True),
    "d2_log_loss_score": _d2_of_scores(score_losses.log_losses, formulas.d2_log_loss),
    "d2_brier_score": _d2_of_scores(score_losses.brier_losses, formulas.d2_brier),
    "roc_auc": replace(
        _of_ranks(CheckedRanks(binary_ranking), formulas.roc_auc),
        influence=rank_influence.of_roc_auc,
        prefers_decisions=True,
    ),
    "roc_auc_ovr": _of_ranks(ClassRanks(), formulas.roc_auc),
    "roc_auc_ovr_weighted": _of_ranks(ClassRanks(), formulas.roc_auc_weighted),
    "roc_auc_ovo": _of_ranks(PairAreas(False), formulas.as_finished, formulas.roc_auc),
    "roc_auc_ovo_weighted": _of_ranks(
        PairAreas(True), formulas.as_finished, formulas.roc_auc_weighted
    ),
    "average_precision": replace(
        _of_ranks(CheckedRanks(positive_of_two), formulas.average_precision),
        influence=rank_influence.of_average_precision,
        prefers_decisions=True,
    ),
    "mean_squared_error": _value_loss(value_losses.squared_errors),
    "root_mean_squared_error": _value_loss(value_losses.squared_errors, root=True),
    "mean_absolute_error": _value_loss(value_losses.absolute_errors),
    "mean_absolute_percentage_error": _value_loss(value_losses.relative_errors),
    "mean_squared_log_error": _value_loss(value_losses.squared_log_errors),
    "root_mean_squared_log_error": _value_loss(value_losses.squared_log_errors, root=True),
    "mean_poisson_deviance": _value_loss(value_losses.poisson_deviances),
    "mean_gamma_deviance": _value_loss(value_losses.gamma_deviances),
    "median_absolute_error": Metric(
        MiddleValues(), formulas.median, limits=(0, np.inf), is_loss=True
    ),
    "max_error": Metric(
        value_losses.LargestError(), formulas.maximum, limits=(0, np.inf), is_loss=True
    ),
    "r2": Metric(TargetVariation(), formulas.r2, mean_influence.of_r2, limits=(-np.inf, 1)),
    "explained_variance": Metric(
        TargetVariation(), formulas.explained_variance, limits=(-np.inf, 1)
    ),
    "d2_absolute_error_score": Metric(
        AgainstMedians(), formulas.d2_absolute_error, limits=(-np.inf, 1)
    ),
}
METRICS |= {
    f"neg_{name}": replace(metric, negated=True)
    for name, metric in METRICS.items()
    if metric.is_loss
}
