"""The result of scoring."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from .._display import Grid, Tabular, abridged, as_column, as_list
from .._plots import scores as plots
from .._typing import Array


def plain(value: Any) -> Any:
    """A Python float for a number; a matrix as it is."""
    return value if np.ndim(value) else float(value)


class Pooled(Mapping[str, Any]):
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
        return Pooled, (dict(self),)

    def __repr__(self) -> str:
        return repr(dict(self))


# The name under which release 0.1.0 stored it.
_Pooled = Pooled


def chosen(metric: str | None, names: Collection[str]) -> list[str]:
    """The `metric` argument of a plot: that one, or else all."""
    if metric is not None and metric not in names:
        raise ValueError(f"There is no score {metric!r}. Choose from {', '.join(names)}.")
    return list(names) if metric is None else [metric]


class Scores(Tabular, dict[str, Array]):
    """A dictionary from each metric's name to its values, one per fold.

    So ``pd.DataFrame(scores)`` has a row for each fold. `to_dict` adds the names of the folds.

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

    See Also
    --------
    fold_scores : Makes one.
    """

    def __init__(
        self,
        values: dict[str, Array],
        pooled: dict[str, Any],
        names: Array,
        classes: Array | None = None,
    ) -> None:
        super().__init__(values)
        self.pooled, self.names, self.classes = Pooled(pooled), names, classes

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Release 0.1.0 stored the values as an attribute.
        self.update(vars(self).pop("_values", {}))

    @property
    def mean(self) -> dict[str, Any]:  # noqa: D102
        return {name: plain(values.mean(axis=0)) for name, values in self.items()}

    @property
    def std(self) -> dict[str, Any]:  # noqa: D102
        return {name: plain(values.std(axis=0)) for name, values in self.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return a column for "fold" and one for each metric, for a pandas or polars frame."""
        columns = {name: as_column(values.copy()) for name, values in self.items()}
        return {"fold": as_list(self.names), **columns}

    def plot(self, metric: str | None = None, *, ax: Any = None) -> Any:
        """Draw each metric by fold, in a panel of its own. Needs the ``plot`` extra.

        Parameters
        ----------
        metric : str, optional
            The only one to draw.
        ax : matplotlib.axes.Axes or a sequence of them, optional
            Where to draw. If there are more panels than axes, a note names those left out.

        Returns
        -------
        matplotlib.figure.Figure
        """
        values = {name: self[name] for name in chosen(metric, self)}
        return plots.by_fold(values, self.names, self.classes, plots.Extras({}, {}), ax)

    def _grid(self) -> Grid:
        return score_grid(self, self.names)


def score_grid(scores: Mapping[str, Array], fold_names: Array) -> Grid:
    """A row for each fold, then if there are several their mean and spread. Matrices are noted."""
    columns = {name: values for name, values in scores.items() if values.ndim == 1}
    rows = abridged(fold_names, *columns.values())
    if len(fold_names) > 1:
        rows += [["mean", *map(np.mean, columns.values())], ["std", *map(np.std, columns.values())]]
    notes = [
        f"{name}: an array of shape {values.shape}"
        for name, values in scores.items()
        if values.ndim > 1
    ]
    return Grid(["fold", *columns], rows, notes)
