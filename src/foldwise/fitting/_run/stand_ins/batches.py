"""Splits in *batches*, each with subsets of the rows such that every side is a union of some.

K folds are K subsets. Three time windows are four, and two repeats of five folds are 25. A split
that would make the subsets too many starts another batch, which takes another pass.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...._blocks import as_kernel_array, is_dask, materialise
from ...._columns import Codes, code_dtype, count, pairs
from ...._fold_column import FoldColumn, column_of
from ...._kernels import rows as kernels
from ...._statistics.scatter import Scatter, merged
from ...._typing import Array
from ..cuts import Cut, Side, Splits
from .known_steps import UnsuitedError

# A batch holds a flag for each split and subset.
MOST_SUBSETS = 4096
# The subsets that one split adds, if it is a sliding window with a gap before its test rows.
_MOST_ADDED = 3


class Limits(NamedTuple):
    """Splits may multiply the subsets up to `cheap`. Nothing may take them past `most`."""

    cheap: int
    most: int


@dataclass(frozen=True)
class Batch:
    """`column` has each row's subset. `takes` says, by side, split and subset, which are in it."""

    column: FoldColumn
    takes: dict[Side, Array]

    def __len__(self) -> int:
        return len(self.takes[Side.TEST])


def _too_many_error() -> UnsuitedError:
    return UnsuitedError("there are so many folds that their summaries would outweigh X")


def _of_column(column: FoldColumn) -> Batch:
    tests = np.eye(column.n_folds, dtype=bool)
    return Batch(column, {Side.TRAIN: ~tests, Side.TEST: tests})


def _crossed(batch: Batch, other: Batch) -> Batch:
    """A subset for each pair of theirs."""
    n_major, n_minor = batch.column.n_folds, other.column.n_folds
    keys = pairs(batch.column.rows(), n_major, other.column.rows(), n_minor)
    n_subsets = n_major * n_minor
    column = FoldColumn(materialise(keys, code_dtype(n_subsets)), len(keys), np.arange(n_subsets))
    takes = {
        side: np.vstack([own.repeat(n_minor, axis=1), np.tile(other.takes[side], n_major)])
        for side, own in batch.takes.items()
    }
    return Batch(column, takes)


def _of_columns(columns: Sequence[FoldColumn], limits: Limits) -> Iterator[Batch]:
    if max(column.n_folds for column in columns) > limits.most:
        raise _too_many_error()
    batch = _of_column(columns[0])
    for column in columns[1:]:
        is_lazy = is_dask(batch.column.ids) or is_dask(column.ids)
        if batch.column.n_folds * column.n_folds <= limits.cheap and not is_lazy:
            batch = _crossed(batch, _of_column(column))
        else:
            yield batch
            batch = _of_column(column)
    yield batch


def _no_splits(n_rows: int) -> Batch:
    column = FoldColumn(np.zeros(n_rows, np.uint8), n_rows, np.arange(1))
    return Batch(column, dict.fromkeys((Side.TRAIN, Side.TEST), np.zeros((0, 1), bool)))


def _refined(batch: Batch, cut: Cut) -> Batch:
    """Add a split, dividing each subset into the rows that it trains on, tests and leaves out."""
    n_before, marks = batch.column.n_folds, {Side.TRAIN: 1, Side.TEST: 2}
    ids = batch.column.ids.astype(np.uint16)
    for side, mark in marks.items():
        if not kernels.mark_once(as_kernel_array(cut.rows(side)), n_before, mark * n_before, ids):
            raise UnsuitedError("a split has a row twice")
    keys = as_kernel_array(ids)
    counts = count(keys, 3 * n_before)
    used = np.flatnonzero(counts)
    numbers = (np.cumsum(counts > 0) - 1).astype(code_dtype(len(used)))
    column = FoldColumn(
        Codes(keys, counts, lambda: used).translate(numbers), len(ids), np.arange(len(used))
    )
    takes = {
        side: np.vstack([batch.takes[side][:, used % n_before], used // n_before == mark])
        for side, mark in marks.items()
    }
    return Batch(column, takes)


def _of_cuts(cuts: Iterator[Cut], n_rows: int, limits: Limits) -> Iterator[Batch]:
    batch = _no_splits(n_rows)
    for cut in cuts:
        refined = _refined(batch, cut)
        # Folds and windows add a few subsets each, which another batch would not spare them.
        most = min(max(limits.cheap, _MOST_ADDED * len(refined)), limits.most)
        if len(batch) and (refined.column.n_folds > most or len(refined) > MOST_SUBSETS):
            yield batch
            refined = _refined(_no_splits(n_rows), cut)
        batch = refined
    yield batch


class Batches:
    """Yields each batch with its cuts. `left` gives the cuts after the `n_taken` that are done."""

    def __init__(self, splits: Splits, n_rows: int) -> None:
        self._splits, self._n_rows = splits, n_rows
        self._unread, self.n_taken = iter(splits.cuts), 0
        self._waiting: list[Cut] = []

    def _read(self) -> Iterator[Cut]:
        for cut in self._unread:
            self._waiting.append(cut.compact())
            yield cut

    def within(self, limits: Limits) -> Iterator[tuple[Batch, list[Cut]]]:
        """A batch counts as taken when the next is asked for."""
        if self._splits.columns:
            self._waiting += self._unread
            batches = _of_columns([column_of(folds) for folds in self._splits.columns], limits)
        elif self._splits.n_splits > limits.most:
            raise _too_many_error()
        else:
            batches = _of_cuts(self._read(), self._n_rows, limits)
        for batch in batches:
            yield batch, self._waiting[: len(batch)]
            del self._waiting[: len(batch)]
            self.n_taken += len(batch)

    def left(self) -> Iterator[Cut]:
        return itertools.chain(self._waiting, self._unread)


def unions(summary: Scatter, takes: Array, known: Sequence[Scatter] = ()) -> Iterator[Scatter]:
    """For each row of `takes`, the summary of its subsets, and of what is `known` already.

    What some splits have in common is merged once, so k folds take k log k merges, and not k².
    Subtracting a fold from the whole would be quicker, but would cancel.
    """
    is_common = takes.all(axis=0)
    parts = [*known, *(summary[subset] for subset in np.flatnonzero(is_common).tolist())]
    if len(takes) == 1:
        yield merged(parts)
        return
    known = [merged(parts)] if parts else []
    for half in np.array_split(takes & ~is_common, 2):
        yield from unions(summary, half, known)
