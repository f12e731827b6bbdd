"""Passing the rows of a matrix through many simple models, each split's rows through its own."""

from .._typing import Array, Matrix
from .intrinsics import lesser, prefetch
from .jit import inline, kernel, u64

_ROWS_AHEAD, _ITEMS_A_LINE = 16, 8


@kernel
def route(subsets: Array, starts: Array, splits: Array, cursors: Array, out: Array) -> None:
    """Write each row's number at the cursor of every split that takes its subset.

    Those of subset s are ``splits[starts[s] : starts[s + 1]]``.
    """
    for i in range(len(subsets)):
        subset = u64(subsets[i])
        for place in range(starts[subset], starts[subset + u64(1)]):
            split = u64(splits[u64(place)])
            out[u64(cursors[split])] = i
            cursors[split] += 1


@inline
def _gather(
    matrix: Matrix, rows: Array, n_rows: int, first: int, origin: Array, tile: Array
) -> None:
    """Give `tile` a line for each feature from `first` on, of the first `n_rows` of `rows`."""
    items, _, row_step, column_step = matrix
    for i in range(n_rows):
        ahead = rows[u64(lesser(i + _ROWS_AHEAD, len(rows) - 1))] * row_step + first
        for j in range(0, len(origin) if column_step == 1 else 0, _ITEMS_A_LINE):
            prefetch(items, ahead + j)
        source = rows[u64(i)] * row_step + first * column_step
        for j in range(len(origin)):
            tile[u64(j), u64(i)] = items[u64(source + j * column_step)] - origin[u64(j)]


@inline
def _add(tile: Array, centres: Array, slopes: Array, is_squared: bool, sums: Array) -> None:
    """Add a term for each of `slopes`. Two at a time halve the stores."""
    for j in range(0, len(slopes), 2):
        # An odd last feature is paired with itself, at a slope of zero.
        k = lesser(j + 1, len(slopes) - 1)
        first, first_centre, first_slope = tile[j], centres[j], slopes[j]
        second, second_centre, second_slope = tile[k], centres[k], slopes[k] if k > j else 0.0
        for i in range(len(sums)):
            a, b = first[i], second[i]
            if is_squared:
                a, b = (a - first_centre) ** 2, (b - second_centre) ** 2
            sums[i] += first_slope * a + second_slope * b


@kernel
def add_terms(
    matrix: Matrix,
    rows: Array,
    ends: Array,
    terms: tuple[Array, Array, Array, Array],
    is_squared: bool,
    tile: Array,
    out: Array,
) -> None:
    """Write ``constant + sum(slope * x)``, or ``(x - centre)²`` for x, of rows less an origin.

    The `terms` are origins, centres, slopes and constants: by split, then but for the first by line
    of `out`, then but for the last by feature. Each split's `rows` stop at its entry of `ends`.
    `tile` is scratch, by feature and row. Equal rows get equal sums, which BLAS does not promise.
    """
    origins, centres, slopes, constants = terms
    for split in range(len(ends)):
        for start in range(ends[split - 1] if split else 0, ends[split], tile.shape[1]):
            stop = lesser(start + tile.shape[1], ends[split])
            for line in range(len(out)):
                out[line, start:stop] = constants[split, line]
            for j in range(0, matrix.width, len(tile)):
                origin = origins[split, j : j + len(tile)]
                _gather(matrix, rows[start:], stop - start, j, origin, tile)
                for line in range(len(out)):
                    own_centres = centres[split, line, j : j + len(tile)]
                    own_slopes = slopes[split, line, j : j + len(tile)]
                    _add(tile, own_centres, own_slopes, is_squared, out[line, start:stop])
