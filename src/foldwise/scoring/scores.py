"""Scoring predictions fold by fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .. import plots
from .._display import Tabular, abridged
from .._messages import some, warn
from .._typing import Array
from ..folds import Folds
from ._counts import Matrices
from ._job import Job, Options
from ._table import Metric, resolve


def _plain(value: Any) -> Any:
    return value if np.ndim(value) else float(value)


class _Pooled(Mapping[str, Any]):
    """Values that are computed when first asked for, after which their state is let go."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        if callable(value):
            value = self._values[name] = value()
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pooled, (dict(self),)

    def __repr__(self) -> str:
        return repr(dict(self))


class Scores(Tabular, Mapping[str, Array]):
    """A mapping from each metric's name to its values, one per fold.

    Attributes
    ----------
    mean, std : dict
        Over the folds. The standard deviation has ``ddof=0``, as in ``GridSearchCV``.
    pooled : mapping
        Each metric over all the rows at once. For ranks and medians, it is computed when first
        asked for, from a copy of the input that is held until then.
    names : ndarray
        The name of each fold.
    classes : ndarray or None
        The classes along both axes of ``"confusion_matrix"``, whose rows are the truth.
    """

    def __init__(
        self,
        values: dict[str, Array],
        pooled: dict[str, Any],
        names: Array,
        classes: Array | None = None,
    ) -> None:
        self._values, self.pooled, self.names, self.classes = (
            values,
            _Pooled(pooled),
            names,
            classes,
        )

    @property
    def mean(self) -> dict[str, Any]:  # noqa: D102
        return {name: _plain(values.mean(axis=0)) for name, values in self.items()}

    @property
    def std(self) -> dict[str, Any]:  # noqa: D102
        return {name: _plain(values.std(axis=0)) for name, values in self.items()}

    def __getitem__(self, name: str) -> Array:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _numbers(self) -> dict[str, Array]:
        return {name: values for name, values in self.items() if values.ndim == 1}

    def to_dict(self) -> dict[str, Any]:
        """Return a column for "fold" and one for each metric, ready for a pandas or polars frame."""
        columns = {
            name: own.copy() if own.ndim == 1 else own.tolist() for name, own in self.items()
        }
        return {"fold": self.names.tolist(), **columns}

    def plot(self) -> Any:
        """Draw each metric by fold, and return the matplotlib figure. Needs the ``plot`` extra."""
        return plots.scores(dict(self), self.names, self.classes)

    def _grid(self) -> tuple[list[Sequence[Any]], list[str]]:
        columns = self._numbers()
        rows = abridged(
            len(self.names), lambda i: [self.names[i], *(own[i] for own in columns.values())]
        )
        summary = [
            [name, *map(how, columns.values())]
            for name, how in (("mean", np.mean), ("std", np.std))
        ]
        notes = [
            f"{name}: an array of shape {own.shape}" for name, own in self.items() if own.ndim > 1
        ]
        return [["fold", *columns], *rows, *summary], notes


def _pooled(metric: Metric, state: Any) -> Any:
    return _plain(metric.finish(state.pooled())[0])


def evaluate(metrics: dict[str, Metric], job_for: Callable[[Metric], Job]) -> Scores:
    """Score without warning of undefined values."""
    values, pooled, classes = {}, {}, None
    for name, metric in metrics.items():
        job = job_for(metric)
        state = job.attempt(partial(job.once, *metric.state))
        values[name], pooled[name] = metric.finish(state), partial(_pooled, metric, state)
        classes = state.classes if isinstance(state, Matrices) else classes
    return Scores(values, pooled, job.folds.names, classes)


def warn_of_undefined(values: Mapping[str, Array], names: Array, options: Options) -> None:
    undefined = [
        f"{name} in fold{'s' * (len(folds) > 1)} {some(folds)}"
        for name, own in values.items()
        if own.ndim == 1 and len(folds := names[np.isnan(own)])
    ]
    if undefined and options.zero_division == options.zero_division:
        warn(
            f"Undefined, and so nan: {'; '.join(undefined)}. Such a fold has too few rows, or none "
            "of a class that the metric divides by. Use the pooled value, fewer folds, or for "
            "scikit-learn's 0, zero_division=0.",
            UndefinedMetricWarning,
        )


def require_inputs(metrics: dict[str, Metric], y_pred: Any, y_score: Any) -> None:
    given = {"y_pred": y_pred, "y_score": y_score, None: y_score if y_pred is None else y_pred}
    for name, metric in metrics.items():
        if given[metric.needs] is None:
            what = (
                "y_score=, the probabilities or decision values"
                if metric.needs == "y_score"
                else "y_pred, the predictions"
            )
            raise ValueError(f"{name} needs {what}.")


def as_folds(folds: Any) -> Folds:
    if hasattr(folds, "get_n_splits") and not isinstance(folds, Folds):
        raise TypeError(f"folds must be a Folds or a column, not {folds!r}. Call its assign().")
    return folds if isinstance(folds, Folds) else Folds(folds)


def fold_scores(
    folds: Any,
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    metrics: Any,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    k: int = 2,
    zero_division: Any = "warn",
) -> Scores:
    """Score out-of-fold predictions, fold by fold.

    Parameters
    ----------
    folds : Folds or array-like of shape (n_samples,)
        Each row's fold.
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Classes, or regression targets.
    y_pred : array-like, optional
        Predicted classes or values.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        Probabilities or decision values: of the positive class, or of each sorted class.
    metrics : str, callable, list or dict
        scikit-learn's scorer names, or functions of ``(y_true, y_pred)``. Losses go by their plain
        name, or with ``neg_`` for the turned sign. A dict gives them names of your own.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights. A metric function gets them as ``sample_weight=``.
    labels : array-like, optional
        The classes to average over, or to show in a confusion matrix. For `y_score`, all the
        classes, in sorted order.
    pos_label : optional
        The positive class. It is 1 for {0, 1}, {-1, 1} and bool, and otherwise must be given.
    k : int, default=2
        For ``top_k_accuracy``.
    zero_division : {"warn", 0, 1, nan}, default="warn"
        What 0/0 is. By default, it is nan with a warning for a binary metric, and 0 within an
        average over classes.

    Returns
    -------
    Scores

    Examples
    --------
    >>> fold_scores([0, 0, 1, 1], [1, 0, 1, 0], [1, 0, 1, 1], metrics=["accuracy", "precision"])
    fold  accuracy  precision
       0    1.0000     1.0000
       1    0.5000     0.5000
    mean    0.7500     0.7500
     std    0.2500     0.2500
    """
    chosen, options = resolve(metrics), Options(labels, pos_label, k, zero_division)
    require_inputs(chosen, y_pred, y_score)
    columns = {
        "y_true": y_true,
        "y_pred": y_pred,
        "y_score": y_score,
        "sample_weight": sample_weight,
    }
    job = Job(as_folds(folds), columns, options)
    scores = evaluate(chosen, lambda _: job)
    warn_of_undefined(scores, scores.names, options)
    return scores
