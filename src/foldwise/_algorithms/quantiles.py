"""Exact order statistics by fold, without sorting the rows or holding them all.

Count rows between sampled anchors, and keep only those of the slots where a wanted statistic lies.
Every other slot shrinks to one weighted row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._blocks import Partition, Table, as_kernel_array, block_slices, is_mapped, map_reduce, run
from .._columns import code_dtype, count_block
from .._kernels import counting
from .._kernels import rows as row_kernels
from .._typing import Array, Rows
from .buckets import Buckets
from .search import SlotFinder

# A partition's folds (None for a single one), values and weights.
Reader: TypeAlias = Callable[[Partition], tuple[Rows | None, Rows, Rows | None]]
# The positions wanted, given the total weight. Each picks the first value whose running weight
# passes it.
Positions: TypeAlias = Callable[[float], Array]

_MOST_KEPT = 1 << 19
_MOST_CELLS = 1 << 17


@dataclass
class Selection:
    """Rows, by fold, that have the same wanted order statistics as the whole input."""

    rows: Buckets
    positions: Positions

    def pick(self, folds: int | slice = slice(None)) -> Array:
        weights = self.rows.gather(folds, 1) if len(self.rows.columns) > 1 else None
        total = (self.rows.counts[folds] if weights is None else weights).sum()
        positions = self.positions(total)
        if total == 0:
            return np.full(positions.shape, np.nan)
        if weights is None:
            return _of_ranks(self.rows.pieces(folds), positions.astype(np.intp))
        values = self.rows.gather(folds)
        order = np.argsort(values)
        passed = np.searchsorted(weights[order].cumsum(), positions, "right")
        return values[order[np.minimum(passed, len(order) - 1)]]

    def by_fold(self) -> Array:
        counts = self.rows.counts
        return np.array(run(self.pick, range(len(counts)), threaded=int(counts.mean()) > 20_000))


def _of_ranks(pieces: list[Array], ranks: Array) -> Array:
    """Where the ranks lie close, bracket them by a sample, and sort only what lies between."""
    n = sum(map(len, pieces))
    if n > 4096 and np.ptp(ranks) < n // 16:
        drawn = np.sort(np.concatenate([piece[:: int(n**0.4)] for piece in pieces]))
        margin = 2 * len(drawn) ** 0.5 * np.array([-1, 1])
        ends = (np.array([ranks.min(), ranks.max()]) * (len(drawn) / n) + margin).astype(np.intp)
        (low, high), out, below, kept = drawn.take(ends, mode="clip"), np.empty(n), 0, 0
        for piece in pieces:
            more, kept = row_kernels.keep_between(piece, low, high, kept, out)
            below += more
        if below <= ranks.min() and ranks.max() < below + kept:
            return np.sort(out[:kept])[ranks - below]
    return np.sort(np.concatenate(pieces))[ranks]


def _cells(folds: Array | None, k: int, values: Array, finder: SlotFinder) -> Array:
    slots = finder.slots(values)
    if folds is None:
        return slots
    out = np.empty(len(slots), code_dtype(k * finder.n_slots))
    counting.pair_up(folds, slots, finder.n_slots, out)
    return as_kernel_array(out)


def _histogram(table: Table, read: Reader, k: int, finder: SlotFinder) -> Array:
    """The weight of each fold in each slot."""
    span = k * finder.n_slots

    def of_partition(partition: Partition) -> Array:
        folds, values, weights = read(partition)

        def of_block(block: slice) -> Array:
            cells = _cells(None if folds is None else folds[block], k, values[block], finder)
            return count_block(cells, span, amounts=None if weights is None else weights[block])

        return map_reduce(of_block, block_slices(partition.n, span // 8), np.add)

    return table.reduce(of_partition, np.add).reshape(k, -1)


def sample_values(table: Table, read: Callable[[Partition], Rows], size: int) -> Array:
    """About `size` values, from runs of rows spread over the table."""
    n = table.n

    def of_partition(partition: Partition) -> Array:
        values, n_runs = read(partition), max(1, 64 * partition.n // n)
        step, width = max(1, partition.n // n_runs), max(1, size * partition.n // n // n_runs)
        # A derived column costs as much to read thinly as to read whole.
        stride = max(1, min(step // width, 16))
        runs = (
            slice(start, min(start + width * stride, partition.n))
            for start in range(0, partition.n, step)
        )
        return np.concatenate([values[rows][::stride].copy() for rows in runs])

    return np.concatenate(table.map(of_partition))


def _collect(table: Table, read: Reader, finder: SlotFinder, wanted: Array) -> list[Array] | Array:
    """The cells, values and weights of the rows in wanted cells; or, if too many, some values."""
    k, flags, gaps = len(wanted), wanted.ravel(), np.flatnonzero(wanted.any(axis=0)) // 2
    ends = np.concatenate([[-np.inf], finder.anchors, [np.inf]])
    low, high = (ends[gaps[0]], ends[gaps[-1] + 1]) if len(gaps) else (np.inf, -np.inf)
    # Where all the wanted gaps lie close together, two comparisons rule out most rows.
    is_narrow = not len(gaps) or 4 * (gaps[-1] - gaps[0]) < len(ends)

    def merge(
        a: tuple[int, list[list[Array]]], b: tuple[int, list[list[Array]]]
    ) -> tuple[int, list[list[Array]]]:
        stride = max(a[0], b[0])
        pieces = [[c[:: stride // own] for c in piece] for own, found in (a, b) for piece in found]
        while sum(len(piece[0]) for piece in pieces) > _MOST_KEPT + 64 * len(pieces):
            stride, pieces = 2 * stride, [[c[::2].copy() for c in piece] for piece in pieces]
        return stride, pieces

    def of_partition(partition: Partition) -> tuple[int, list[list[Array]]]:
        folds, values, weights = read(partition)

        def of_block(block: slice) -> tuple[int, list[list[Array]]]:
            own = values[block]
            near = np.flatnonzero((own >= low) & (own <= high)) if is_narrow else slice(None)
            cells = _cells(
                None if folds is None else as_kernel_array(folds[block][near]), k, own[near], finder
            )
            keep = np.empty(len(cells), np.bool_)
            counting.look_up(cells, 0, flags, keep)
            rows = np.flatnonzero(keep)
            kept = np.ones(len(rows)) if weights is None else weights[block][near][rows]
            return 1, [[cells[rows], own[near][rows], kept]]

        return merge(map_reduce(of_block, block_slices(partition.n), merge), (1, []))

    stride, pieces = table.reduce(of_partition, merge)
    columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    return columns if stride == 1 else columns[1]


def _slots_hit(histogram: Array, positions: Positions) -> Array:
    """Mark the slots in which a position lies, for each fold or for all together."""
    hit: Array = np.zeros(histogram.shape, bool)
    for row, weights in [*zip(hit[:, None], histogram, strict=True), (hit, histogram.sum(0))]:
        running = weights.cumsum()
        slots = np.searchsorted(running, positions(running[-1]), "right")
        row[:, slots[slots < len(running)]] = True
    return hit


def select_order_statistics(
    table: Table, read: Reader, k: int, positions: Positions, *, copy: bool = False
) -> Selection:
    """Find order statistics of finite values. With `copy`, a copy of the input is acceptable."""
    if not table.distributed:
        folds, values, weights = table.map(read)[0]
        is_cheaper = (copy and weights is None) or k > 256
        if table.n <= 1 << 15 or (is_cheaper and not is_mapped(values)):
            keys = as_kernel_array(np.zeros(table.n, np.uint8)) if folds is None else folds
            columns = [(c, np.float64) for c in (values, weights) if c is not None]
            return Selection(Buckets.sort(keys, k, columns), positions)
    n_anchors = min(max(_MOST_CELLS // k // 2, 1024), 1 << 14, table.n // 16 + 1)
    finder = SlotFinder(sample_values(table, lambda partition: read(partition)[1], n_anchors))
    while True:
        histogram = _histogram(table, read, k, finder)
        hit = _slots_hit(histogram, positions)
        wanted = hit & (np.arange(finder.n_slots) % 2 == 0)
        found = _collect(table, read, finder, wanted)
        if isinstance(found, list):
            break
        # Every anchor that bounds or settles a position stays, or the next round would lose it.
        slots = hit.max(axis=0)
        ends = finder.anchors[slots[:-1:2] | slots[1::2] | slots[2::2]]
        step = max(1, len(found) // max(n_anchors, 8 * len(ends)))
        finder = SlotFinder(np.append(ends, np.sort(found)[::step]))
    cells, kept_values, kept_weights = found
    others = np.flatnonzero(~wanted & (histogram > 0))
    # No position lies in these gaps, so the anchor beside one can stand for all its rows.
    stand_ins = finder.anchors[np.minimum(others % finder.n_slots // 2, len(finder.anchors) - 1)]
    keys = as_kernel_array(np.append(cells.astype(np.int64), others) // finder.n_slots)
    columns = [
        (as_kernel_array(np.append(kept_values, stand_ins)), np.float64),
        (
            as_kernel_array(np.append(kept_weights, histogram.ravel()[others]), np.float64),
            np.float64,
        ),
    ]
    return Selection(Buckets.sort(keys, k, columns), positions)
