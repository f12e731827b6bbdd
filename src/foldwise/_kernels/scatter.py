"""Sorting the rows of a matrix into cells, and centring each cell."""

import math

from .._typing import Array, Matrix
from .jit import f64, kernel, u64


@kernel
def find_places(keys: Array, cursors: Array, out: Array) -> None:
    """Give each row the place at its key's cursor, and advance that."""
    for i in range(len(keys)):
        out[i] = cursors[keys[i]]
        cursors[keys[i]] += 1


@kernel
def put_rows(matrix: Matrix, places: Array, first_column: int, out: Array) -> None:
    """Copy each row to its place in `out`, from `first_column` on."""
    items, width, row_step, column_step = matrix
    for i in range(len(places)):
        target, source = out[u64(places[i]), first_column:], u64(i * row_step)
        # The first loop is compiled to vector instructions.
        if column_step == 1:
            for j in range(width):
                target[j] = items[source + u64(j)]
        else:
            for j in range(width):
                target[j] = items[source + u64(j * column_step)]


@kernel
def centre(
    rows: Array, weights: Array | None, ends: Array, totals: Array, pivots: Array, offsets: Array
) -> None:
    """Turn rows into deviations from their cell's mean, times the root of their weight.

    The mean is the cell's heaviest row, which goes to `pivots`, plus `offsets`. So a constant
    column becomes exactly zero. The three outputs start as zeros.
    """
    start, width = 0, rows.shape[1]
    for cell in range(len(ends)):
        stop, pivot, offset = ends[cell], pivots[cell], offsets[cell]
        if start == stop:
            continue
        heaviest, total = start, f64(stop - start)
        if weights is not None:
            total = 0.0
            for i in range(start, stop):
                total += weights[i]
                heaviest = i if weights[i] > weights[heaviest] else heaviest
        for j in range(width):
            pivot[j] = rows[heaviest, j]
        for i in range(start, stop):
            weight = 1.0 if weights is None else weights[i]
            for j in range(width):
                offset[j] += weight * (rows[u64(i), j] - pivot[j])
        for j in range(width):
            offset[j] /= total if total else 1.0
        for i in range(start, stop):
            root = 1.0 if weights is None else math.sqrt(weights[i])
            for j in range(width):
                rows[u64(i), j] = root * ((rows[u64(i), j] - pivot[j]) - offset[j])
        totals[cell], start = total, stop
