"""The result of `interval` by segment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._display import Grid, as_column
from .._intervals.estimation import Inference
from .._plots import segments as plots
from .._typing import Array
from ._segment_table import SegmentTable

_NUMBERS = ("estimate", "se", "low", "high")


class SegmentIntervals(SegmentTable):
    """An interval for each segment, as if its rows had been passed alone.

    Each covers at its own `level`, so among many segments, some will miss.

    Attributes
    ----------
    metric : str
    segments, sizes : ndarray
        As in `SegmentScores`.
    estimate, se, low, high : ndarray of shape (n_segments,)
        As in `Interval`. The estimate is the mean over the folds that hold some of the segment.
    level : float

    See Also
    --------
    interval : Makes one, given `by`.
    """

    def __init__(
        self, metric: str, by: Mapping[str, Array], sizes: Array, found: Inference, level: float
    ) -> None:
        super().__init__(by, taken=["rows", *_NUMBERS])
        self.metric, self.sizes, self.level = metric, sizes, level
        self.estimate, self.se, self.low, self.high = found.mean, found.se, found.low, found.high

    def _columns(self) -> dict[str, Array]:
        return {"rows": self.sizes.sum(axis=1)} | {name: getattr(self, name) for name in _NUMBERS}

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each segment, to make a frame from."""
        columns = self._by | self._columns()
        return {title: as_column(values.copy()) for title, values in columns.items()}

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the interval of each segment, or of the largest of many. See `Scores.plot`."""
        bounds = np.array([self.estimate, self.low, self.high])
        return plots.intervals(
            self._by, self.sizes.sum(axis=1), self.metric, bounds, self.level, ax
        )

    def _grid(self) -> Grid:
        note = f"{self.metric}, with {100 * self.level:g}% intervals."
        return self._grid_of(self._columns(), [note])
