"""Exact order statistics by fold, without sorting the rows or holding them all.

Sample some values as anchors, and count the rows at each anchor and in each gap between two: the
slots of `search`. The counts tell in which slot each wanted statistic lies. Keep the rows of those
gaps, and shrink every other slot to one weighted row. If that leaves too many rows, repeat with
anchors drawn from them. Selecting by a sample is Floyd and Rivest's idea (1975).

For the median of 1, 2, ..., 9 with anchors 3 and 7, the five slots hold 2, 1, 3, 1 and 2 rows. The
fifth row is in the middle slot, so only 4, 5 and 6 are kept.

A cell is a fold and a slot, numbered as ``fold * n_slots + slot``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .._blocks import Partition, Table, as_kernel_array, block_slices, is_mapped, map_reduce, run
from .._columns import code_dtype, count_block
from .._kernels import counting
from .._kernels import rows as row_kernels
from .._memory import require_room
from .._typing import Array, Rows
from .buckets import Buckets
from .search import SlotFinder

# A partition's folds (None for a single one), values and weights.
Reader: TypeAlias = Callable[[Partition], tuple[Rows | None, Rows, Rows | None]]
# The positions wanted, given the total weight. Each picks the first value whose running weight
# passes it.
Positions: TypeAlias = Callable[[float], Array]

# The rows that a round may keep. Each piece adds a few, so that thinning comes to an end.
_MOST_KEPT, _KEPT_PER_PIECE = 1 << 19, 64
_MOST_CELLS = 1 << 17
_FEWEST_ANCHORS, _MOST_ANCHORS = 1 << 10, 1 << 14
# With so few rows, or more folds than this, a copy of the input is quicker than a histogram.
_FEW_ROWS, _MANY_FOLDS = 1 << 15, 256
# Up to these numbers of rows in a fold, a thread or a sample costs more than it saves.
_FEW_TO_THREAD, _FEW_TO_SAMPLE = 20_000, 4096
_SAMPLED_RUNS, _WIDEST_SAMPLE_STRIDE = 64, 16
# The columns of a selection's rows.
_VALUES, _WEIGHTS = 0, 1


@dataclass
class Selection:
    """Rows, by fold, that have the same wanted order statistics as the whole input."""

    rows: Buckets
    positions: Positions

    def pick(self, folds: slice) -> Array:
        """The order statistics of some folds together. NaN where there is no weight."""
        is_weighted = len(self.rows.columns) > _WEIGHTS
        weights = self.rows.gather(folds, _WEIGHTS) if is_weighted else None
        total = self.rows.counts[folds].sum() if weights is None else weights.sum()
        positions = self.positions(total)
        if total == 0:
            return np.full(positions.shape, np.nan)
        if weights is None:
            return _values_at_ranks(self.rows.views(folds, _VALUES), positions.astype(np.intp))
        values = self.rows.gather(folds, _VALUES)
        order = np.argsort(values)
        ranks = np.searchsorted(weights[order].cumsum(), positions, "right")
        return values[order[np.minimum(ranks, len(order) - 1)]]

    def by_fold(self, n_merged: int = 1) -> Array:
        """The order statistics of every fold, or every run of `n_merged`, a row for each."""
        sizes = self.rows.counts
        threaded = int(sizes.mean()) * n_merged > _FEW_TO_THREAD
        runs = [slice(first, first + n_merged) for first in range(0, len(sizes), n_merged)]
        return np.array(run(self.pick, runs, threaded=threaded))


def select_order_statistics(
    table: Table, read: Reader, k: int, positions: Positions, *, copy: bool = False, n_runs: int = 1
) -> Selection:
    """Find order statistics of finite values. With `copy`, a copy of the input is acceptable.

    They are kept for each of the `k` folds, and for each of `n_runs` equal runs of folds.
    """
    if not table.distributed:
        folds, values, weights = table.map(read)[0]
        copy_is_quicker = (copy and weights is None) or k > _MANY_FOLDS
        if table.n <= _FEW_ROWS or (copy_is_quicker and not is_mapped(values)):
            keys = as_kernel_array(np.zeros(table.n, np.uint8)) if folds is None else folds
            columns = [(column, np.float64) for column in (values, weights) if column is not None]
            return Selection(Buckets.sort(keys, k, columns), positions)

    def read_values(partition: Partition) -> Rows:
        _, values, _ = read(partition)
        return values

    affordable_anchors = max(_MOST_CELLS // k // 2, _FEWEST_ANCHORS)
    n_anchors = min(affordable_anchors, _MOST_ANCHORS, table.n // 16 + 1)
    finder = SlotFinder(sample_values(table, read_values, n_anchors))
    while True:
        histogram = _histogram(table, read, k, finder)
        hit = _slots_hit(histogram, positions, n_runs)
        # The rows at an anchor are all equal, so only those in gaps need be kept.
        is_gap = np.arange(finder.n_slots) % 2 == 0
        wanted = hit & is_gap
        collected = _collect(table, read, finder, wanted)
        kept = collected.joined()
        if collected.is_complete:
            return Selection(_with_other_cells(kept, histogram, wanted, finder), positions)
        finder = SlotFinder(_finer_anchors(finder.anchors, hit, kept.values, n_anchors))


def sample_values(table: Table, read: Callable[[Partition], Rows], size: int) -> Array:
    """About `size` values, from evenly spaced runs of rows."""
    n = table.n

    def of_partition(partition: Partition) -> Array:
        values = read(partition)
        n_runs = max(1, _SAMPLED_RUNS * partition.n // n)
        spacing = max(1, partition.n // n_runs)
        values_per_run = max(1, size * partition.n // n // n_runs)
        # A derived column costs as much to read thinly as to read whole.
        stride = max(1, min(spacing // values_per_run, _WIDEST_SAMPLE_STRIDE))
        runs = (
            slice(start, min(start + values_per_run * stride, partition.n))
            for start in range(0, partition.n, spacing)
        )
        return np.concatenate([values[rows][::stride].copy() for rows in runs])

    return np.concatenate(table.map(of_partition))


def _values_at_ranks(pieces: list[Array], ranks: Array) -> Array:
    """``np.sort(np.concatenate(pieces))[ranks]``.

    Where the ranks lie close, bracket them by a sample, and sort only what lies between.
    """
    n = sum(map(len, pieces))
    if n > _FEW_TO_SAMPLE and np.ptp(ranks) < n // 16:
        stride = int(n**0.4)
        sample = np.sort(np.concatenate([piece[::stride] for piece in pieces]))
        # A rank in the sample has a standard deviation of sqrt(size) / 2 at most. Allow four.
        margins = 2 * len(sample) ** 0.5 * np.array([-1, 1])
        ranks_in_sample = np.array([ranks.min(), ranks.max()]) * (len(sample) / n)
        low, high = sample.take((ranks_in_sample + margins).astype(np.intp), mode="clip")
        between = np.empty(n)
        n_below = n_between = 0
        for piece in pieces:
            below_in_piece, n_between = row_kernels.keep_between(
                piece, low, high, n_between, between
            )
            n_below += below_in_piece
        if n_below <= ranks.min() and ranks.max() < n_below + n_between:
            return np.sort(between[:n_between])[ranks - n_below]
    return np.sort(np.concatenate(pieces))[ranks]


def _cells(folds: Array | None, k: int, values: Array, finder: SlotFinder) -> Array:
    """The cell of each row."""
    slots = finder.slots(values)
    if folds is None:
        return slots
    cells = np.empty(len(slots), code_dtype(k * finder.n_slots))
    counting.pair_up(folds, slots, finder.n_slots, cells)
    return as_kernel_array(cells)


def _histogram(table: Table, read: Reader, k: int, finder: SlotFinder) -> Array:
    """The weight of each fold in each slot."""
    n_cells = k * finder.n_slots
    remedy = "Use fewer folds, or load the columns into memory."
    require_room(8, "Finding quantiles in {} folds", remedy, k, finder.n_slots)

    def of_partition(partition: Partition) -> Array:
        folds, values, weights = read(partition)

        def of_block(block: slice) -> Array:
            cells = _cells(None if folds is None else folds[block], k, values[block], finder)
            return count_block(cells, n_cells, amounts=None if weights is None else weights[block])

        return map_reduce(of_block, block_slices(partition.n, n_cells // 8), np.add)

    return table.reduce(of_partition, np.add).reshape(k, -1)


def _slots_hit(histogram: Array, positions: Positions, n_runs: int) -> Array:
    """Mark the cells in which a position lies, of their own fold or of their run of folds."""

    def slots_of_positions(weights: Array) -> Array:
        running = weights.cumsum()
        slots = np.searchsorted(running, positions(running[-1]), "right")
        return slots[slots < len(running)]

    hit = np.zeros(histogram.shape, bool)
    for fold, weights in enumerate(histogram):
        hit[fold, slots_of_positions(weights)] = True
    for of_run, weights in zip(np.split(hit, n_runs), np.split(histogram, n_runs), strict=True):
        of_run[:, slots_of_positions(weights.sum(axis=0))] = True
    return hit


class _KeptRows(NamedTuple):
    """Rows from wanted cells."""

    cells: Array
    values: Array
    weights: Array

    def every(self, step: int) -> "_KeptRows":
        """Every `step`-th row. A copy, so that the others can be freed."""
        return self if step == 1 else _KeptRows(*(column[::step].copy() for column in self))


@dataclass
class _Collected:
    """Every `stride`-th row of the wanted cells, in one piece for each block that was read."""

    pieces: list[_KeptRows]
    stride: int = 1

    @property
    def is_complete(self) -> bool:
        return self.stride == 1

    def merge(self, other: "_Collected") -> "_Collected":
        """Take the pieces of both, at the wider of their strides and within the limit."""
        stride = max(self.stride, other.stride)
        pieces = [
            piece.every(stride // side.stride) for side in (self, other) for piece in side.pieces
        ]
        return _Collected(pieces, stride).within_limit()

    def within_limit(self) -> "_Collected":
        """Drop every other row, until few enough are left."""
        pieces, stride = self.pieces, self.stride
        limit = _MOST_KEPT + _KEPT_PER_PIECE * len(pieces)
        while sum(len(piece.cells) for piece in pieces) > limit:
            pieces = [piece.every(2) for piece in pieces]
            stride *= 2
        return _Collected(pieces, stride)

    def joined(self) -> _KeptRows:
        return _KeptRows(*map(np.concatenate, zip(*self.pieces, strict=True)))


def _collect(table: Table, read: Reader, finder: SlotFinder, wanted: Array) -> _Collected:
    """The rows in the wanted cells, or an even sample of them if they are too many."""
    k = len(wanted)
    is_wanted_cell = wanted.ravel()
    gaps = np.flatnonzero(wanted.any(axis=0)) // 2
    gap_ends = np.concatenate([[-np.inf], finder.anchors, [np.inf]])
    # Where all the wanted gaps lie close together, two comparisons rule out most rows.
    if len(gaps):
        low, high = gap_ends[gaps[0]], gap_ends[gaps[-1] + 1]
        is_narrow = 4 * (gaps[-1] - gaps[0]) < len(gap_ends)
    else:
        low, high = np.inf, -np.inf
        is_narrow = True

    def of_partition(partition: Partition) -> _Collected:
        folds, values, weights = read(partition)

        def of_block(block: slice) -> _Collected:
            block_values = values[block]
            near: Array | slice = slice(None)
            if is_narrow:
                near = np.flatnonzero((block_values >= low) & (block_values <= high))
            near_values = block_values[near]
            near_folds = None if folds is None else as_kernel_array(folds[block][near])
            cells = _cells(near_folds, k, near_values, finder)
            is_kept = np.empty(len(cells), np.bool_)
            counting.look_up(cells, 0, is_wanted_cell, is_kept)
            rows = np.flatnonzero(is_kept)
            kept_weights = np.ones(len(rows)) if weights is None else weights[block][near][rows]
            return _Collected([_KeptRows(cells[rows], near_values[rows], kept_weights)])

        # A lone block is never merged, and so would escape the limit.
        return map_reduce(of_block, block_slices(partition.n), _Collected.merge).within_limit()

    return table.reduce(of_partition, _Collected.merge)


def _finer_anchors(anchors: Array, hit: Array, sample: Array, n_anchors: int) -> Array:
    """The next round's anchors, given a sample of the values in the gaps that were hit."""
    # Every anchor that bounds or settles a position stays, or the next round would lose it.
    is_hit = hit.max(axis=0)
    hit_below, hit_at, hit_above = is_hit[:-1:2], is_hit[1::2], is_hit[2::2]
    staying = anchors[hit_below | hit_at | hit_above]
    n_new = max(n_anchors, 8 * len(staying))
    step = max(1, len(sample) // n_new)
    return np.append(staying, np.sort(sample)[::step])


def _with_other_cells(
    kept: _KeptRows, histogram: Array, wanted: Array, finder: SlotFinder
) -> Buckets:
    """Sort by fold the kept rows, and one row for each other cell that has its whole weight."""
    other_cells = np.flatnonzero(~wanted & (histogram > 0))
    # Such a cell is an anchor, or a gap in which no position lies. The anchor beside a gap will do.
    other_slots = other_cells % finder.n_slots
    other_values = finder.anchors[np.minimum(other_slots // 2, len(finder.anchors) - 1)]
    other_weights = histogram.ravel()[other_cells]

    folds = as_kernel_array(np.append(kept.cells.astype(np.int64), other_cells) // finder.n_slots)
    values = as_kernel_array(np.append(kept.values, other_values))
    weights = as_kernel_array(np.append(kept.weights, other_weights), np.float64)
    return Buckets.sort(folds, len(histogram), [(values, np.float64), (weights, np.float64)])
