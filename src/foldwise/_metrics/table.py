"""The table of metrics. Those of one call that name equal statistics share them."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._statistics import score_losses, value_losses
from .._statistics.class_counts import ClassCounts
from .._statistics.confusion import ConfusionMatrices
from .._statistics.medians import MiddleErrors
from .._statistics.moments import TargetVariation
from .._statistics.ranking import binary_ranking, positive_of_two
from .._statistics.ranks import CheckedRanks, ClassRanks
from .._statistics.statistic import CLASS_SCORES, PREDICTED_VALUES, Statistic
from .._statistics.sums import BlockLoss, MeanLoss, Means
from . import classification, count_influence, formulas, mean_influence, rank_influence
from .count_influence import Basis
from .metric import Formula, Metric


def _of_counts(formula: Formula, basis: Basis, *, divides_by: str = "true") -> Metric:
    """A formula on `ClassCounts`. `basis` and `divides_by` say which rows its interval rests on."""
    influence = partial(count_influence.of_counts, formula, basis, divides_by)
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
    return replace(_mean_of_scores(MeanLoss(loss, CLASS_SCORES)), limits=(0, np.inf), is_loss=True)


def _ratios() -> dict[str, Metric]:
    """Precision, recall, F1 and Jaccard: of the positive class, and averaged in three ways."""
    averages = [
        ("", classification.binary, Basis.POSITIVE_CLASS),
        ("_macro", classification.macro, Basis.RAREST_CLASS),
        ("_micro", classification.micro, Basis.CHOSEN_CLASSES),
        ("_weighted", classification.weighted, Basis.CHOSEN_CLASSES),
    ]
    return {
        ratio + suffix: _of_counts(
            partial(average, ratio),
            basis,
            divides_by="predicted" if ratio == "precision" else "true",
        )
        for ratio in classification.RATIOS
        for suffix, average, basis in averages
    }


METRICS: dict[str, Metric] = {
    "accuracy": Metric(ClassCounts(), classification.accuracy, count_influence.of_accuracy),
    "balanced_accuracy": _of_counts(classification.balanced_accuracy, Basis.RAREST_CLASS),
    **_ratios(),
    "matthews_corrcoef": replace(
        _of_counts(classification.matthews_corrcoef, Basis.SMALLER_CLASSES), limits=(-1, 1)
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
    "roc_auc": Metric(
        CheckedRanks(binary_ranking),
        formulas.roc_auc,
        rank_influence.of_roc_auc,
        prefers_decisions=True,
    ),
    "roc_auc_ovr": Metric(ClassRanks(), formulas.roc_auc),
    "roc_auc_ovr_weighted": Metric(ClassRanks(), formulas.roc_auc_weighted),
    "average_precision": Metric(
        CheckedRanks(positive_of_two), formulas.average_precision, prefers_decisions=True
    ),
    "mean_squared_error": _value_loss(value_losses.squared_errors),
    "root_mean_squared_error": _value_loss(value_losses.squared_errors, root=True),
    "mean_absolute_error": _value_loss(value_losses.absolute_errors),
    "mean_absolute_percentage_error": _value_loss(value_losses.relative_errors),
    "mean_squared_log_error": _value_loss(value_losses.squared_log_errors),
    "root_mean_squared_log_error": _value_loss(value_losses.squared_log_errors, root=True),
    "median_absolute_error": Metric(
        MiddleErrors(), formulas.median, limits=(0, np.inf), is_loss=True
    ),
    "max_error": Metric(
        value_losses.LargestError(), formulas.maximum, limits=(0, np.inf), is_loss=True
    ),
    "r2": Metric(TargetVariation(), formulas.r2, mean_influence.of_r2, limits=(-np.inf, 1)),
    "explained_variance": Metric(
        TargetVariation(), formulas.explained_variance, limits=(-np.inf, 1)
    ),
}
METRICS |= {
    f"neg_{name}": replace(metric, negated=True)
    for name, metric in METRICS.items()
    if metric.is_loss
}
