"""Errors that point at rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._blocks import BadRowsError, block_slices, run
from .._typing import Array, Rows

FILL_OR_DROP = "Fill them in, or drop those rows from every input."


class _BadRows(NamedTuple):
    n: int
    first_row: int


def refuse_rows(
    name: str,
    rows: Rows,
    is_bad: Callable[[Array], Array] = np.asarray,
    what: str = "missing value",
    remedy: str = FILL_OR_DROP,
) -> None:
    """Raise if any row is bad, naming how many are and the first."""

    def search(block: slice) -> _BadRows | None:
        bad = is_bad(rows[block])
        if bad.ndim == 2:
            bad = bad.max(axis=1)
        return _BadRows(int(bad.sum()), block.start + int(bad.argmax())) if bad.any() else None

    found = [bad for bad in run(search, block_slices(len(rows))) if bad is not None]
    if found:
        raise BadRowsError(name, sum(bad.n for bad in found), what, found[0].first_row, remedy)


def refuse_non_finite(name: str, rows: Rows) -> None:
    """Raise if any row holds NaN or an infinity."""
    refuse_rows(name, rows, np.isnan, "missing (NaN) value")
    refuse_rows(name, rows, np.isinf, "infinite value")
