"""Ranking any number of models on the same folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display import Grid, RowTable, abridged
from .._intervals.ranking import best_first, with_choice_allowed_for
from .._messages import counted
from .._plots import intervals as plots
from .._statistics.options import Options
from .._typing import Array
from ._measuring import Conditions, metric_with_interval, warn_of_no_interval
from ._runs import measure_rivals


@dataclass(frozen=True, repr=False, eq=False)
class Leaderboard(RowTable):
    """Models in order, the best first. Each array has an item for each.

    Attributes
    ----------
    metric : str
    models : list
        Their names.
    estimate, low, high : ndarray
        Each model's mean over the folds, and the bounds that `interval` gives it.
    difference : ndarray
        Its estimate minus the best model's.
    p_value : ndarray
        Against no difference from the best, allowing for that having been picked from all of them
        on the same rows. The best has 1.
    level : float
        The confidence level of the bounds.

    See Also
    --------
    leaderboard : Makes one.
    """

    metric: str
    models: list[Any]
    estimate: Array
    low: Array
    high: Array
    difference: Array
    p_value: Array
    level: float

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each model, to make a frame from."""
        titles = ("estimate", "low", "high", "difference", "p_value")
        return {"model": list(self.models)} | {name: getattr(self, name).copy() for name in titles}

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each model's interval, marking those that are surely worse. See `Scores.plot`."""
        bounds = np.array([self.estimate, self.low, self.high])
        return plots.leaderboard(self.metric, self.models, bounds, self.p_value, self.level, ax)

    def _grid(self) -> Grid:
        columns = self.to_dict()
        rows = abridged(*columns.values())
        note = f"{self.metric}, with {100 * self.level:g}% intervals."
        if len(self.models) > 2:
            note += f" p-values allow for picking the best of {len(self.models):,}."
        return Grid(list(columns), rows, [note])


def leaderboard(
    folds: Any,
    y_true: Any,
    models: Any,
    *,
    metric: str,
    groups: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
    labels: Any = None,
    pos_label: Any = None,
) -> Leaderboard:
    """Rank models by a metric, and test each against the best.

    The best of several equal models is ahead by luck, and would often seem to beat the last. So
    each p-value is `compare`'s, adjusted by Šidák's rule for all the pairs that could have been
    tested. Among equal models, the chance that any is below 0.05 is then about 5% at most.

    Parameters
    ----------
    folds, y_true
        As for `compare`.
    models : dict
        By name, each model's predictions or scores, or its `OutOfFold`, as for `compare`.
    metric, groups, sample_weight, level, labels, pos_label
        As for `compare`.

    Returns
    -------
    Leaderboard

    Raises
    ------
    ValueError
        As for `compare`, or if there is no model.

    Warns
    -----
    UndefinedMetricWarning
        If some bounds or p-values are nan, with the reason for one.

    See Also
    --------
    compare : An interval for the difference between two models.

    Examples
    --------
    >>> rows = np.arange(1000)
    >>> y = rows % 2
    >>> models = {f"1 in {n}": y ^ (rows % n == 0) for n in (5, 21, 20)}
    >>> board = leaderboard(rows // 200, y, models, metric="accuracy")
    >>> board.models, (board.p_value < 0.05).tolist()
    (['1 in 21', '1 in 20', '1 in 5'], [False, False, True])
    """
    chosen = metric_with_interval(metric, level)
    if not hasattr(models, "items"):
        raise TypeError(
            f"models must be a dict, from names to models, not a {type(models).__name__}."
        )
    if not (named := list(models.items())):
        raise ValueError("models is empty. Pass one model or more.")
    by_argument = {f"models[{name!r}]": model for name, model in named}
    if len(by_argument) < len(named):
        raise ValueError("Two of the models have the same name. Give each its own.")
    conditions = Conditions(folds, y_true, groups, sample_weight, Options(labels, pos_label))
    measured = measure_rivals(metric, chosen, conditions, by_argument)
    arguments = list(by_argument)
    alone = [measured.infer(level, argument) for argument in arguments]
    estimate, low, high = np.array([(each.mean[0], each.low[0], each.high[0]) for each in alone]).T
    order = best_first(estimate, chosen.lower_is_better)
    best, *others = order.tolist()
    behind = {i: measured.infer(level, arguments[best], arguments[i]) for i in others}
    refused = {i: each for i, each in [*behind.items(), *enumerate(alone)] if each.refusals.reason}
    if refused:
        first = min(refused)
        where = f" for {counted(len(refused), 'model')}, such as {named[first][0]!r}"
        warn_of_no_interval(metric, refused[first], where)
    p_values = np.array([1.0, *(each.p_value for each in behind.values())])
    return Leaderboard(
        metric,
        [named[i][0] for i in order],
        estimate[order],
        low[order],
        high[order],
        estimate[order] - estimate[best],
        with_choice_allowed_for(p_values),
        level,
    )
