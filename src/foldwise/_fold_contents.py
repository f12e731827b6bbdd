"""Counting what each fold holds. Each `table` has a "folds" column of `k` folds."""

from typing import NamedTuple

import numpy as np

from ._algorithms.balancing import fold_counts
from ._algorithms.crosstab import Crosstab
from ._algorithms.quantiles import sample_values, select_order_statistics
from ._blocks import Partition, Table, run
from ._columns import Numbers, ValueCounts, codes_in, count_block, count_values, unwrap
from ._columns.containers import n_columns
from ._columns.indicators import indicator_matrix
from ._columns.value_counts import fractions_in
from ._fold_column import fold_rows
from ._frames import column_names
from ._memory import require_room
from ._typing import Array, Rows

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_MOST_FLOAT_CLASSES = 100
_STRIPS = 400
_COARSE_STRIPS, _ROWS_TOLD_APART = 20, 60


class ClassesByFold(NamedTuple):
    classes: Array
    counts: Array


class GroupsByFold(NamedTuple):
    """How many groups have rows in each fold, and which groups have rows in several."""

    counts: Array
    straddling: Array


def _crosstab(table: Table, k: int, values: ValueCounts) -> Crosstab:
    shape = (values.size, k)
    return table.reduce(
        lambda partition: Crosstab.of(codes_in(partition, values), fold_rows(partition, k), shape),
        Crosstab.merge,
    )


def groups_by_fold(table: Table, k: int) -> GroupsByFold:
    groups = count_values(table, "groups")
    crosstab = _crosstab(table, k, groups)
    _, folds = crosstab.coordinates()
    straddling = crosstab.straddling()
    return GroupsByFold(
        np.bincount(folds, minlength=k),
        groups.values[straddling] if len(straddling) else np.empty(0),
    )


def require_room_for_counts(n_bytes: int, k: int, n_classes: int) -> None:
    remedy = "Leave y out, merge rare classes, or if y is a continuous target, pass it as floats."
    require_room(n_bytes, "A report on {} folds by {} classes", remedy, k, n_classes)


def _labels_by_fold(table: Table, k: int) -> ClassesByFold:
    require_room_for_counts(8, k, n_columns(table.columns["y"]))

    def of_partition(partition: Partition) -> Array:
        labels = indicator_matrix(partition.columns["y"], "y")
        return fold_counts(labels, fold_rows(partition, k)[0 : partition.n], k)

    counts = table.reduce(of_partition, np.add).astype(np.int64)
    return ClassesByFold(
        np.array(column_names(table.columns["y"]) or range(counts.shape[1])), counts
    )


def _is_continuous(distinct: Array) -> bool:
    has_many_floats = distinct.dtype.kind == "f" and len(distinct) > _MOST_FLOAT_CLASSES
    return has_many_floats or len(fractions_in(distinct)) > 0


def _floats_or_zeros(partition: Partition) -> Rows:
    column = unwrap(partition.columns["y"], "y")
    is_float = isinstance(column, np.ndarray) and column.dtype.kind == "f"
    return np.asarray(column) if is_float else np.broadcast_to(0.0, partition.n)


def classes_by_fold(table: Table, k: int) -> ClassesByFold | None:
    """The counts of the classes or labels in "y", or None if it is continuous."""
    if n_columns(table.columns["y"]) > 1:
        return _labels_by_fold(table, k)
    # A sample spares a continuous target from being encoded.
    if _is_continuous(np.unique(sample_values(table.only("y"), _floats_or_zeros, 2048))):
        return None
    classes = count_values(table, "y")
    if _is_continuous(classes.values):
        return None
    require_room_for_counts(8, k, classes.size)
    return ClassesByFold(classes.values, _crosstab(table, k, classes).to_dense().T)


def quantiles_by_fold(table: Table, sizes: Array) -> Array:
    """The `QUANTILES` of "y" in folds of these sizes, interpolated as ``np.quantile`` does."""
    k = len(sizes)

    def read(partition: Partition) -> tuple[Rows, Rows, None]:
        return fold_rows(partition, k), Numbers(partition.columns["y"], "y"), None

    def neighbours(total: float) -> Array:
        positions = QUANTILES * max(total - 1, 0)
        return np.concatenate([np.floor(positions), np.ceil(positions)])

    table.map(lambda partition: Numbers(partition.columns["y"], "y").require_finite())
    below, above = np.hsplit(select_order_statistics(table, read, k, neighbours).by_fold(), 2)
    return below + (above - below) * (np.outer(sizes - 1, QUANTILES) % 1)


def layout(table: Table, k: int) -> Array:
    """Each fold's share of each of some hundred strips of consecutive rows.

    More folds than a picture could tell apart are taken in runs.
    """
    n_strips, n_runs = min(table.n, _STRIPS), min(k, _STRIPS)
    first_folds = k * np.arange(n_runs) // n_runs
    edges = table.n * np.arange(n_strips + 1) // n_strips

    def of_partition(partition: Partition) -> Array:
        ids = fold_rows(partition, k)
        bounds = (edges - partition.start).clip(0, partition.n).tolist()
        strips = list(map(slice, bounds, bounds[1:]))

        def of_strip(strip: slice) -> Array:
            return np.add.reduceat(count_block(ids[strip], k), first_folds)

        return np.array(run(of_strip, strips, threaded=len(ids) > 1 << 24))

    return table.reduce(of_partition, np.add).T / np.diff(edges)


def is_patterned(shares: Array, n_rows: int) -> bool:
    """Whether a `layout` is further from even than chance would make it, by a chi-squared test."""
    if n_rows <= _ROWS_TOLD_APART:
        return True
    starts = shares.shape[1] * np.arange(_COARSE_STRIPS) // _COARSE_STRIPS
    counts = np.add.reduceat(shares[shares.any(axis=1)], starts, axis=1) * n_rows / shares.shape[1]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n_rows
    freedom = (len(counts) - 1) * (_COARSE_STRIPS - 1)
    return bool(
        ((counts - expected) ** 2 / expected).sum() > freedom + 5 * (2 * freedom) ** 0.5 + 1
    )
