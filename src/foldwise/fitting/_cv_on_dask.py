"""Splitting a run whose X or y is on Dask, without gathering either."""

from typing import Any

import numpy as np

from .._blocks import is_dask
from .._fold_column import FoldColumn, column_of
from ..folds import Folds
from ..splitters.kfold import KFold
from ._cv_kinds import (
    is_fold_splitter,
    is_given_by_hand,
    is_known,
    unrepeated,
)
from ._run.data import RunData, is_same_column

# They never look at the values of y.
_BLIND_TO_Y = {
    "GroupKFold",
    "GroupShuffleSplit",
    "GroupTimeSeriesSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeavePGroupsOut",
    "RepeatedKFold",
    "ShuffleSplit",
    "TimeSeriesSplit",
}


def apart_from_frame(folds: Folds) -> Folds:
    """Folds by position as an array, which Dask then computes from y alone.

    As a column beside X, each partition of X would wait in memory for the count of earlier rows.
    """
    column = column_of(folds).made_from(None, None)
    if hasattr(column.ids, "to_dask_array"):
        column.ids = column.ids.to_dask_array()
    return Folds(column)


def without_gathering(cv: Any, data: RunData, groups: Any) -> tuple[Any, Any]:
    """What to give `cv` as X and y, of which one at least is on Dask."""
    lengths_only = np.broadcast_to(0, (data.n_rows, 1))
    inner = unrepeated(cv)
    if is_given_by_hand(cv) or isinstance(cv, Folds):
        return lengths_only, None
    # One random stream over the rows cannot be distributed, but it needs only their number.
    is_serial = type(inner) is KFold and inner.shuffle is True
    if is_known(inner) and is_fold_splitter(inner) and not is_serial:
        return lengths_only, data.y
    is_blind = type(inner).__name__ in _BLIND_TO_Y
    if not is_known(inner) or is_dask(groups) or (is_dask(data.y) and not is_blind):
        raise ValueError(
            f"{type(inner).__name__} would gather the Dask collections that it splits. Use a "
            "splitter of foldwise's with an assign(), such as StratifiedKFold or GroupKFold, or "
            "compute() y and the groups."
        )
    return lengths_only, None if is_blind else data.y


def require_made_from(column: FoldColumn, groups: Any) -> None:
    """Refuse any groups but those that the folds were made to keep whole."""
    if groups is not None and not is_same_column(groups, column.groups):
        raise ValueError(
            "On Dask, groups cannot be checked against folds that were not made from them. See "
            "that they are whole with folds.balance(groups=groups), and leave groups out here."
        )
