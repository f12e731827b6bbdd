"""A split, in the form that takes the least memory, and taking its sides from the data."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._algorithms.indices import split_indices, values_of_side
from ..._algorithms.shuffling import row_dtype
from ..._blocks import as_kernel_array
from ..._columns.codes import unsigned
from ..._columns.taking import is_plain_array, take
from ..._memory import require_room
from ..._typing import Array
from ...folds import Folds


class Side(enum.Enum):
    TRAIN = enum.auto()
    TEST = enum.auto()
    VALIDATION = enum.auto()


class Cut:
    """One split. It travels to joblib's workers."""

    def rows(self, side: Side) -> Array:
        raise NotImplementedError

    def take(self, data: Any, side: Side) -> Any:
        """A new container of one side's rows."""
        return None if data is None else take(data, self.rows(side))

    @property
    def n_train(self) -> int:
        return len(self.rows(Side.TRAIN))

    def compact(self) -> "Cut":
        """The same split, for keeping beside many others. It shares no memory with a splitter."""
        return self


@dataclass(eq=False)
class FoldCut(Cut):
    """Tests one fold of a fold column, and trains on the others."""

    ids: Array
    fold: int
    n_test: int

    @property
    def n_train(self) -> int:
        return len(self.ids) - self.n_test

    def _kernel_ids(self) -> Array:
        return unsigned(as_kernel_array(self.ids))

    def rows(self, side: Side) -> Array:
        train, test = split_indices(self._kernel_ids(), self.fold, rest=side is Side.TRAIN)
        return train if side is Side.TRAIN else test

    def take(self, data: Any, side: Side) -> Any:
        if not is_plain_array(data):
            return super().take(data, side)
        return values_of_side(
            self._kernel_ids(), self.fold, np.asarray(data), rest=side is Side.TRAIN
        )


def _as_array(rows: Array | range) -> Array:
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop)
    return np.asarray(rows, np.intp)


def _compacted(rows: Array, n_rows: int) -> Array | range:
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return range(rows[0], rows[-1] + 1)
    return rows.astype(row_dtype(n_rows))


def is_absent(rows: Array, n_rows: int) -> Array:
    """Mark each of `n_rows` rows that is not among `rows`."""
    marks = np.ones(n_rows, bool)
    marks[rows] = False
    return marks


@dataclass(eq=False)
class IndexCut(Cut):
    """Any rows, in the order given. A `train` of None is all that are not tested, in order."""

    n_rows: int
    train: Array | range | None
    test: Array | range

    def rows(self, side: Side) -> Array:
        if side is Side.TEST:
            return _as_array(self.test)
        return self._untested() if self.train is None else _as_array(self.train)

    @property
    def n_train(self) -> int:
        return self.n_rows - len(self.test) if self.train is None else len(self.train)

    def _untested(self) -> Array:
        return np.flatnonzero(is_absent(_as_array(self.test), self.n_rows))

    def compact(self) -> Cut:
        train, test, n = self.rows(Side.TRAIN), self.rows(Side.TEST), self.n_rows
        is_the_rest = len(train) + len(test) == n and np.array_equal(train, self._untested())
        return IndexCut(n, None if is_the_rest else _compacted(train, n), _compacted(test, n))


@dataclass(eq=False)
class ValidatingCut(Cut):
    """Another cut, with some of its training rows set aside as the `validation` side."""

    whole: Cut
    n_rows: int
    validation: Array

    def rows(self, side: Side) -> Array:
        if side is Side.VALIDATION:
            return _as_array(self.validation)
        rows = self.whole.rows(side)
        return rows if side is Side.TEST else rows[is_absent(self.validation, self.n_rows)[rows]]


class Splits(NamedTuple):
    """The splits of a `cv`. If they are those of fold columns, `columns` has these.

    `cuts` can be read once. Unless it is a list, each is made when it is asked for. Fold columns on
    Dask have none.
    """

    cuts: Iterable[Cut]
    n_splits: int
    columns: list[Folds]

    def listed(self) -> "Splits":
        """The same, with cuts that can be read again."""
        if isinstance(self.cuts, list):
            return self
        return self._replace(cuts=[cut.compact() for cut in self.cuts])


def require_room_for_fits(n_candidates: int, n_splits: int) -> None:
    """A run keeps a few small objects for each fit, whatever it scores."""
    counted = {"{0} candidates": n_candidates, "{1} splits": n_splits}
    what = "The results of " + " on ".join(text for text, count in counted.items() if count > 1)
    remedy = "Draw some at random, with ShuffleSplit, GroupShuffleSplit or RandomizedSearchCV."
    require_room(350, what, remedy, n_candidates, n_splits)


def _positions(rows: Any, n_rows: int, split: int) -> Array:
    """One side of a user's split as positions from 0 up. Kernels trust them to be in range."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n_rows))
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"Split {split} of cv must hold two arrays of integer positions, or masks of {n_rows} "
            f"rows, but one has dtype {rows.dtype} and shape {rows.shape}."
        )
    least, most = (int(rows.min()), int(rows.max())) if rows.size else (0, -1)
    if least < -n_rows or most >= n_rows:
        raise ValueError(
            f"Split {split} of cv names row {most if most >= n_rows else least}, but there are "
            f"{n_rows} rows. Splits hold positions, not the labels of an index."
        )
    rows = np.ascontiguousarray(rows, np.intp)
    return rows if least >= 0 else rows % n_rows


def index_cuts(splits: Iterable[Any], n_rows: int) -> Iterable[Cut]:
    """Check each pair of training and test rows, as it is asked for."""
    for number, split in enumerate(splits):
        try:
            train, test = split
        except (TypeError, ValueError):
            raise ValueError(
                f"cv must give pairs of training and test rows, but item {number} is not a pair. "
                "Pass one split as [(train, test)]."
            ) from None
        yield IndexCut(n_rows, _positions(train, n_rows, number), _positions(test, n_rows, number))
