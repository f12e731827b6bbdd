"""The y of a run, and that of its stand-in rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._blocks import is_dask
from ...._columns import ValueCounts, distinct_values
from ...._columns.taking import take
from ...._statistics.classes import Classes, find_classes
from ...._typing import Array
from ..data import RunData
from .inputs import shape_of_target
from .rows import StandIns


@dataclass(frozen=True)
class Target:
    """y, and the `shape` of one row. A classifier's has `distinct` values, its `classes`."""

    y: Any
    n_rows: int
    shape: tuple[int, ...]
    distinct: ValueCounts | None = None
    classes: Classes | None = None

    @classmethod
    def of(cls, data: RunData, is_classes: bool) -> "Target":
        if not is_classes:
            return cls(data.y, data.n_rows, shape_of_target(data.y))
        distinct = distinct_values(data.y, "y", beside_dask=data.is_on_dask)
        return cls(data.y, data.n_rows, (), distinct, find_classes({"y": distinct}, None))

    @property
    def n_outputs(self) -> int:
        return 0 if self.classes is not None else int(np.prod(self.shape))

    def of_stand_ins(self, rows: StandIns) -> Any:
        if self.distinct is None:
            return rows.values().reshape(-1, *self.shape)
        return self.labels(rows.codes)

    def labels(self, codes: Array) -> Any:
        """They are taken from y itself, so that a model gives its classes the same dtype."""
        assert self.distinct is not None
        if not is_dask(self.y):
            return take(self.y, self.distinct.first_rows[codes])
        labels = self.distinct.values[codes]
        dtype = getattr(self.y.dtype, "numpy_dtype", self.y.dtype)
        # What a collection says of itself may be too narrow.
        is_wide_enough = isinstance(dtype, np.dtype) and (labels.astype(dtype) == labels).all()
        return labels.astype(dtype) if is_wide_enough else labels
