"""Errors that point at rows."""

from collections.abc import Callable

import numpy as np

from .._blocks import BadRowsError, block_slices, run
from .._typing import Array, Rows

FILL_OR_DROP = "Fill them in, or drop those rows from every input."


def refuse_rows(
    name: str,
    rows: Rows,
    is_bad: Callable[[Array], Array] = np.asarray,
    what: str = "missing value",
    remedy: str = FILL_OR_DROP,
) -> None:
    """Raise if any row is bad, naming how many are and the first."""

    def search(block: slice) -> tuple[int, int]:
        bad = is_bad(rows[block])
        bad = bad.max(axis=1) if bad.ndim == 2 else bad
        return (int(bad.sum()), block.start + int(bad.argmax())) if bad.any() else (0, 0)

    found = [result for result in run(search, block_slices(len(rows))) if result[0]]
    if found:
        raise BadRowsError(name, sum(count for count, _ in found), what, found[0][1], remedy)


def refuse_non_finite(name: str, rows: Rows) -> None:
    refuse_rows(name, rows, np.isnan, "missing (NaN) value")
    refuse_rows(name, rows, np.isinf, "infinite value")
