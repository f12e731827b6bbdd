"""Exact order statistics by fold, without sorting the rows or holding them all.

Count rows between sampled anchors, and keep only those of the slots where a wanted statistic lies.
Every other slot shrinks to one weighted row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._blocks import Part, Table, clean, is_mapped, reduce, run, slices
from .._columns import code_dtype, count_block
from .._kernels import counting
from .._typing import Array, Rows
from .buckets import Buckets
from .locating import Locator

# A partition's folds (None for a single one), values and weights.
Reader: TypeAlias = Callable[[Part], tuple[Rows | None, Rows, Rows | None]]
# From a total weight, the positions wanted: each picks the first value whose running weight passes it.
Positions: TypeAlias = Callable[[float], Array]

_MOST_KEPT = 1 << 19
_MOST_CELLS = 1 << 17


@dataclass
class Selection:
    """Rows, by fold, that have the same wanted order statistics as the whole input."""

    rows: Buckets
    positions: Positions

    def pick(self, folds: int | slice = slice(None)) -> Array:
        values = self.rows.gather(folds)
        weights = self.rows.gather(folds, 1) if len(self.rows.columns) > 1 else None
        total = len(values) if weights is None else weights.sum()
        positions = self.positions(total)
        if total == 0:
            return np.full(positions.shape, np.nan)
        if weights is not None:
            order = np.argsort(values)
            passed = np.searchsorted(weights[order].cumsum(), positions, "right")
            return values[order[np.minimum(passed, len(order) - 1)]]  # type: ignore[no-any-return]
        ranks = positions.astype(np.intp)
        if ranks.max() - ranks.min() > 1:
            values.sort()
        else:
            # One pivot is vectorised where two are not.
            values.partition(ranks.min())
            values[ranks.max()] = values[ranks.max() :].min() if np.ptp(ranks) else values[ranks[0]]
        return values[ranks]  # type: ignore[no-any-return]

    def by_fold(self) -> Array:
        counts = self.rows.counts
        return np.array(run(self.pick, range(len(counts)), threaded=counts.mean() > 20_000))


def _cells(folds: Rows | None, k: int, values: Array, locator: Locator, block: slice) -> Array:
    slots = locator.slots(values)
    if folds is None:
        return slots
    out = np.empty(len(slots), code_dtype(k * locator.n_slots))
    counting.pair_up(folds[block], slots, locator.n_slots, out)
    return clean(out)


def _histogram(table: Table, read: Reader, k: int, locator: Locator) -> Array:
    """The weight of each fold in each slot."""
    span = k * locator.n_slots

    def of_part(part: Part) -> Array:
        folds, values, weights = read(part)

        def of_block(block: slice) -> Array:
            cells = _cells(folds, k, values[block], locator, block)
            return count_block(cells, span, amounts=None if weights is None else weights[block])

        return reduce(of_block, slices(part.n, span // 8), np.add)

    return table.reduce(of_part, np.add).reshape(k, -1)


def sample(table: Table, read: Callable[[Part], Rows], size: int) -> Array:
    """About `size` values, from runs of rows spread over the table."""

    def of_part(part: Part) -> Array:
        values, n_runs = read(part), max(1, 64 * part.n // table.n)
        step, width = max(1, part.n // n_runs), max(1, size * part.n // table.n // n_runs)
        # A derived column costs as much to read thinly as to read whole.
        stride = max(1, min(step // width, 16))
        runs = (
            slice(start, min(start + width * stride, part.n)) for start in range(0, part.n, step)
        )
        return np.concatenate([values[rows][::stride] for rows in runs])

    return np.concatenate(table.map(of_part))


def _collect(table: Table, read: Reader, locator: Locator, wanted: Array) -> list[Array] | Array:
    """The cells, values and weights of the rows in wanted cells; or, if too many, some values."""
    k, flags = len(wanted), wanted.ravel()

    def merge(
        a: tuple[int, list[list[Array]]], b: tuple[int, list[list[Array]]]
    ) -> tuple[int, list[list[Array]]]:
        stride = max(a[0], b[0])
        pieces = [[c[:: stride // own] for c in piece] for own, found in (a, b) for piece in found]
        while sum(len(piece[0]) for piece in pieces) > _MOST_KEPT + 64 * len(pieces):
            stride, pieces = 2 * stride, [[c[::2].copy() for c in piece] for piece in pieces]
        return stride, pieces

    def of_part(part: Part) -> tuple[int, list[list[Array]]]:
        folds, values, weights = read(part)

        def of_block(block: slice) -> tuple[int, list[list[Array]]]:
            own = values[block]
            cells, keep = _cells(folds, k, own, locator, block), np.empty(len(own), np.bool_)
            counting.look_up(cells, 0, flags, keep)
            rows = np.flatnonzero(keep)
            kept = np.ones(len(rows)) if weights is None else weights[block][rows]
            return 1, [[cells[rows], own[rows], kept]]

        return merge(reduce(of_block, slices(part.n), merge), (1, []))

    stride, pieces = table.reduce(of_part, merge)
    columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    return columns if stride == 1 else columns[1]


def _wanted(histogram: Array, positions: Positions) -> Array:
    """Mark the gaps in which a position lies, for any fold or for all together."""
    wanted = np.zeros(histogram.shape, bool)
    for folds, weights in [*enumerate(histogram), (slice(None), histogram.sum(axis=0))]:
        running = weights.cumsum()
        slots = np.searchsorted(running, positions(running[-1]), "right")
        wanted[folds, slots[(slots % 2 == 0) & (slots < len(running))]] = True
    return wanted


def select(
    table: Table, read: Reader, k: int, positions: Positions, *, copy: bool = False
) -> Selection:
    """Find order statistics of finite values. With `copy`, a copy of the input is acceptable."""
    if not table.distributed:
        folds, values, weights = table.map(read)[0]
        is_cheaper = copy and weights is None or k > 256
        if table.n <= 1 << 15 or (is_cheaper and not is_mapped(values)):
            keys = clean(np.zeros(table.n, np.uint8)) if folds is None else folds
            columns = [(c, np.float64) for c in (values, weights) if c is not None]
            return Selection(Buckets(keys, k, columns), positions)
    n_anchors = min(max(_MOST_CELLS // k // 2, 1024), 1 << 14, table.n // 16 + 1)
    locator = Locator(sample(table, lambda part: read(part)[1], n_anchors))
    while True:
        histogram = _histogram(table, read, k, locator)
        wanted = _wanted(histogram, positions)
        found = _collect(table, read, locator, wanted)
        if isinstance(found, list):
            break
        gaps = wanted.any(axis=0)
        ends = locator.anchors[gaps[:-1:2] | gaps[2::2]]
        locator = Locator(np.append(ends, np.sort(found)[:: -(-len(found) // n_anchors)]))
    cells, kept_values, kept_weights = found
    others = np.flatnonzero(~wanted & (histogram > 0))
    # No position lies in these gaps, so the anchor beside one can stand for all its rows.
    stand_ins = locator.anchors[np.minimum(others % locator.n_slots // 2, len(locator.anchors) - 1)]
    keys = clean(np.append(cells.astype(np.int64), others) // locator.n_slots)
    columns = [
        (clean(np.append(kept_values, stand_ins)), np.float64),
        (clean(np.append(kept_weights, histogram.ravel()[others]), np.float64), np.float64),
    ]
    return Selection(Buckets(keys, k, columns), positions)
