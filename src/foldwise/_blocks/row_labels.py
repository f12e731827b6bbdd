"""Rows are matched by position. This notices when pandas indexes say that they should not be."""

import itertools
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np


def index_of(data: Any) -> Any:
    """The pandas index that labels the rows of `data`, or None."""
    if data is None or type(data) is np.ndarray:
        return None
    is_xarray = hasattr(type(data), "indexes") and hasattr(type(data), "dims")
    if is_xarray:
        row_dimension = next(iter(data.dims), None)
        index = data.indexes.get(row_dimension)
    else:
        index = getattr(data, "index", None)
    return index if isinstance(index, getattr(sys.modules.get("pandas"), "Index", ())) else None


def is_default(index: Any) -> bool:
    """Whether this is the index that pandas gives to rows that have no labels."""
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def label_digest(index: Any) -> int:
    """A number that depends on an index's labels, and not on their order. Digests add up."""
    hashes = sys.modules["pandas"].util.hash_pandas_object(index, categorize=False)
    return int(hashes.to_numpy().sum())


def _is_reordering(first: Any, second: Any) -> bool:
    """Whether two indexes have the same labels in different orders."""
    if first.nlevels != second.nlevels or len(first) != len(second) or first.equals(second):
        return False
    # Predictions with a new index, beside a subset of some frame, are told apart at once.
    if first.dtype.kind in "iu" and second.dtype.kind in "iu" and first.max() != second.max():
        return False
    return bool(first.isin(second).all() and second.isin(first).all())


def reordered_error(first: str, second: str) -> ValueError:
    """The error for two inputs, given by name, whose labels are in different orders."""
    return ValueError(
        f"{first} and {second} have the same index labels in another order, so it is ambiguous "
        "which rows belong together. To match them by label, reorder one with .loc[other.index] or "
        ".reindex(). To match them by position, drop the index with .to_numpy()."
    )


def require_one_order(indexes: Mapping[str, Any]) -> None:
    """Refuse two indexes, of those that are not None, that order the same labels differently."""
    labelled = [name for name, index in indexes.items() if index is not None]
    for first, second in itertools.combinations(labelled, 2):
        if _is_reordering(indexes[first], indexes[second]):
            raise reordered_error(first, second)
