"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._statistics.executor import Executor
from .._statistics.options import Options
from .._statistics.statistic import Statistic
from .._typing import Array
from .influence import Influence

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
    is_function : bool
        Whether this is a function of the user's, and not a row of the table.
    """

    statistic: Statistic[Any]
    formula: Formula
    influence: Callable[[Executor], Influence] | None = None
    limits: tuple[float, float] = (0, 1)
    is_loss: bool = False
    negated: bool = False
    prefers_decisions: bool = False
    is_function: bool = False

    @property
    def role(self) -> str:
        """The model's output that is scored: y_pred or y_score."""
        return "y_score" if "y_score" in self.statistic.reads.roles else "y_pred"

    def values(self, summary: Any, options: Options) -> Array:
        """The metric in each subset. Where it is 0/0, it is nan."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.formula(summary, options)
        return -values if self.negated else values
