"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._statistics.options import Options
from .._statistics.statistic import Statistic
from .._typing import Array
from .influence import Influence, SegmentFolds

# Takes the result of the metric's statistic, and gives a value for each subset.
Formula: TypeAlias = Callable[[Any, Options], Array]


@dataclass(frozen=True)
class Metric:
    """A statistic, and a formula on its result.

    Attributes
    ----------
    influence : callable or None
        How much each row moves the metric. Without it, there is no interval.
    limits : tuple
        The least and the most that the metric can be. An interval stays within them.
    is_loss : bool
        Whether lower is better. A loss also goes by ``neg_`` and its name, which is `negated`.
    prefers_decisions : bool
        Whether a fitted model gives it decision values before probabilities, as in scikit-learn.
    needs_probabilities : bool
        Whether decision values will not do.
    is_function : bool
        Whether this is a function of the user's, and not a row of the table.
    multilabel : Metric or None
        What the name stands for if y_true is a 0/1 matrix, with a column for each label.
    """

    statistic: Statistic[Any]
    formula: Formula
    influence: Callable[[SegmentFolds], Influence] | None = None
    limits: tuple[float, float] = (0, 1)
    is_loss: bool = False
    negated: bool = False
    prefers_decisions: bool = False
    needs_probabilities: bool = False
    is_function: bool = False
    multilabel: "Metric | None" = None

    @property
    def role(self) -> str:
        """The model's output that is scored: y_pred or y_score."""
        return "y_score" if "y_score" in self.statistic.reads.roles else "y_pred"

    @property
    def lower_is_better(self) -> bool:
        return self.is_loss and not self.negated

    def for_several_columns(self, name: str) -> "Metric":
        """The metric for a y_true of several columns, which are outputs or labels."""
        if not self.statistic.reads.classes:
            return self
        if self.multilabel is None:
            raise ValueError(
                f"{name} is for one column of classes, but y_true has several. For multilabel "
                "targets, use accuracy, roc_auc, average_precision, or an average such as f1_macro "
                "or f1_samples. For one class a row, pass y_true.argmax(axis=1)."
            )
        return self.multilabel

    def values(self, summary: Any, options: Options) -> Array:
        """The metric in each subset. Where it is 0/0, it is nan."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.formula(summary, options)
        return -values if self.negated else values
