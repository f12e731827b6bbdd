"""The result of scoring."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import plots
from .._display import Grid, Tabular, abridged
from .._typing import Array


def plain(value: Any) -> Any:
    """A Python float for a number; a matrix as it is."""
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
        self._values, self.pooled = values, _Pooled(pooled)
        self.names, self.classes = names, classes

    @property
    def mean(self) -> dict[str, Any]:  # noqa: D102
        return {name: plain(values.mean(axis=0)) for name, values in self.items()}

    @property
    def std(self) -> dict[str, Any]:  # noqa: D102
        return {name: plain(values.std(axis=0)) for name, values in self.items()}

    def __getitem__(self, name: str) -> Array:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def to_dict(self) -> dict[str, Any]:
        """Return a column for "fold" and one for each metric, for a pandas or polars frame."""
        columns = {
            name: values.copy() if values.ndim == 1 else values.tolist()
            for name, values in self.items()
        }
        return {"fold": self.names.tolist(), **columns}

    def plot(self) -> Any:
        """Draw each metric by fold, and return the matplotlib figure. Needs the ``plot`` extra."""
        return plots.scores(dict(self), self.names, self.classes)

    def _grid(self) -> Grid:
        return score_grid(self, self.names)


def score_grid(scores: Mapping[str, Array], fold_names: Array) -> Grid:
    """A row for each fold, then the mean and the standard deviation. Matrices are only noted."""
    columns = {name: values for name, values in scores.items() if values.ndim == 1}
    rows = abridged(
        len(fold_names),
        lambda fold: [fold_names[fold], *(values[fold] for values in columns.values())],
    )
    means = ["mean", *map(np.mean, columns.values())]
    deviations = ["std", *map(np.std, columns.values())]
    notes = [
        f"{name}: an array of shape {values.shape}"
        for name, values in scores.items()
        if values.ndim > 1
    ]
    return Grid(["fold", *columns], [*rows, means, deviations], notes)
