"""Stratifying on several columns at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._columns import Codes, columns_of, combine, encode_columns, open_table, require_aligned
from .._columns.containers import on_host
from .._columns.taking import take
from .._messages import counted, list_some
from .._typing import Array
from ._checks import USE_QUANTILES


def strata(*columns: Any) -> Array:
    """Give one code to each combination of values, to pass as `y` to a stratified splitter.

    Parameters
    ----------
    *columns : array-like
        Columns of any type and of one length. A frame or 2-D array counts as all its columns.

    Returns
    -------
    ndarray of unsigned integers
        Codes from 0 up, in the sorted order of the combinations.

    Raises
    ------
    ValueError
        If no column is given, one is None, has missing values or is on Dask, the lengths differ, or
        pandas columns have the same index labels in different orders.

    See Also
    --------
    StratifiedKFold, BalancedGroupKFold : Splitters to pass the codes to.
    MultilabelStratifiedKFold : Balances each label, rather than each combination.

    Examples
    --------
    >>> strata(["m", "f", "m", "f"], [1, 1, 1, 0])
    array([2, 1, 2, 0], dtype=uint8)
    """
    if not columns or any(column is None for column in columns):
        raise ValueError("strata needs one column or more, and none of them may be None.")
    table = open_table(**{f"column {i}": column for i, column in enumerate(columns)})
    require_aligned(**table.columns)
    table.require_in_memory(
        "strata()", "Dask itself to join the columns into one, such as a string"
    )
    encoded: list[Codes] = []
    for name, data in table.columns.items():
        encoded += encode_columns(data, name)
    codes = combine(encoded)
    return codes.translate(np.arange(codes.size, dtype=codes.dtype))


def hold_out_strata(data: Any, name: str) -> Codes:
    """Encode one column or several, in the order that scikit-learn visits their classes."""
    codes = combine(encode_columns(data, name))
    if columns_of(data, name) is None:
        return codes
    # scikit-learn sorts rows as text. It merges rows that differ but read alike; we do not.
    examples = on_host(take(data, codes.first_rows))
    try:
        examples = check_array(examples, dtype=None)
    except TypeError:
        # scikit-learn cannot mix dates with numbers, so there is no order to match.
        return codes
    texts = np.array([" ".join(row) for row in examples.astype(str).tolist()])
    order = np.argsort(texts, kind="stable")
    return codes.relabel(np.argsort(order), codes.size, lambda: texts[order])


def check_strata(classes: Codes, sizes: Sequence[int], name: str) -> None:
    """Refuse classes that parts of these sizes cannot all hold."""
    has_one_row = classes.counts < 2
    if has_one_row.any():
        raise ValueError(
            f"The least populated classes in {name} have only 1 member, which cannot be on both "
            f"sides: {list_some(classes.values[has_one_row])}. Merge or drop them. " + USE_QUANTILES
        )
    if min(sizes) < classes.size:
        raise ValueError(
            f"A set of {counted(min(sizes), 'row')} is smaller than the number of classes in "
            f"{name}, {classes.size}, so it cannot hold them all. Change the sizes."
        )
