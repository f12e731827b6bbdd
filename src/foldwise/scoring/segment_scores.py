"""The result of scoring by segment."""

from collections.abc import ItemsView, KeysView, Mapping
from typing import Any

import numpy as np

from .._display import Grid, as_column
from .._plots import segments as plots
from .._typing import Array
from ._segment_table import SegmentTable
from .results import Pooled, chosen


class SegmentScores(SegmentTable):
    """Each metric by segment and fold: ``scores["f1"]`` has the shape (segments, folds).

    A *cell* is the rows of one segment in one fold. ``keys()`` and ``items()`` go through the
    metrics. Iterating goes through the cells, so that ``pd.DataFrame(scores)`` is the whole table.

    Attributes
    ----------
    segments : ndarray of shape (n_segments,)
        The sorted values of `by`. For several columns, they are tuples.
    sizes : ndarray of shape (n_segments, n_folds)
        The number of rows in each cell.
    mean, std : dict
        For each segment, over the folds that hold some of its rows, with ``ddof=0``. They are nan
        if the metric is undefined in any of those.
    pooled : mapping
        For each segment, the metric over all its rows at once.
    names, classes
        As in `Scores`.

    See Also
    --------
    fold_scores : Makes one, given `by`.
    """

    def __init__(
        self,
        by: Mapping[str, Array],
        sizes: Array,
        values: dict[str, Array],
        pooled: dict[str, Any],
        names: Array,
        classes: Array | None,
    ) -> None:
        super().__init__(by, taken=["fold", "rows", *values])
        self.sizes, self._values, self.pooled = sizes, values, Pooled(pooled)
        self.names, self.classes = names, classes

    def __getitem__(self, name: str) -> Array:
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def keys(self) -> KeysView[str]:
        """Return the names of the metrics."""
        return self._values.keys()

    def items(self) -> ItemsView[str, Array]:
        """Return each metric's name with its values."""
        return self._values.items()

    def _has_rows(self, values: Array) -> Array:
        """Marks the cells that have rows, in a shape that broadcasts against `values`."""
        return (self.sizes > 0).reshape(values.shape[:2] + (1,) * (values.ndim - 2))

    @property
    def mean(self) -> dict[str, Array]:  # noqa: D102
        return {name: cells.mean(1, where=self._has_rows(cells)) for name, cells in self.items()}

    @property
    def std(self) -> dict[str, Array]:  # noqa: D102
        return {name: cells.std(1, where=self._has_rows(cells)) for name, cells in self.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each cell, for a frame: `by`, "fold", "rows" and the metrics."""
        n_segments, n_folds = self.sizes.shape
        columns = {title: values.repeat(n_folds) for title, values in self._by.items()}
        columns |= {"fold": np.tile(self.names, n_segments), "rows": self.sizes.flatten()}
        for name, cells in self.items():
            columns[name] = cells.reshape(-1, *cells.shape[2:]).copy()
        return {title: as_column(values) for title, values in columns.items()}

    def plot(self, metric: str | None = None, *, ax: Any = None) -> Any:
        """Draw each segment's pooled value, among those of its folds. Needs the ``plot`` extra.

        Of many segments, the largest are drawn.

        Parameters
        ----------
        metric, ax
            As for `Scores.plot`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        names = [name for name in chosen(metric, self.keys()) if self[name].ndim == 2]
        if not names:
            raise ValueError(
                "Confusion matrices cannot be drawn by segment. Choose another metric."
            )
        panels = {name: (self[name], self.pooled[name]) for name in names}
        return plots.scores(self._by, self.sizes.sum(axis=1), panels, ax)

    def _grid(self) -> Grid:
        columns, notes = {"rows": self.sizes.sum(axis=1)}, []
        means, spreads = self.mean, self.std
        for name, cells in self.items():
            if cells.ndim > 2:
                notes.append(f"{name}: an array of shape {cells.shape}")
            elif len(self.names) == 1:
                columns[name] = means[name]
            else:
                columns[f"{name} pooled"] = self.pooled[name]
                columns |= {f"{name} mean": means[name], f"{name} std": spreads[name]}
        return self._grid_of(columns, notes)
