"""From a `cv` argument to the cuts of a run."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._blocks import is_dask
from .._columns import encode
from .._fold_column import column_of, straddling_error
from .._messages import list_some
from ..folds import Folds
from ..splitters._checks import ignored_groups_error
from ..splitters.kfold import KFold, StratifiedKFold
from ..splitters.repeated import Repeated, RepeatedKFold, RepeatedStratifiedKFold
from ._cv_kinds import (
    as_ours,
    ignores_groups,
    is_fold_splitter,
    is_given_by_hand,
    is_known,
    unrepeated,
)
from ._cv_on_dask import apart_from_frame, require_made_from, without_gathering
from ._run.cuts import Cut, FoldCut, Side, Splits, index_cuts, require_room_for_fits
from ._run.data import RunData


def _fold_columns(cv: Any, X: Any, y: Any, groups: Any, is_on_dask: bool) -> list[Folds]:
    """The fold columns that `cv` stands for, if it does."""
    if is_fold_splitter(cv):
        return [cv.assign(X, y, groups)]
    if is_fold_splitter(unrepeated(cv)) or type(cv) in (RepeatedKFold, RepeatedStratifiedKFold):
        return cv.assign(X, y, groups)
    given = cv if isinstance(cv, list | tuple) else [cv]
    if not all(type(each) is Folds for each in given):
        return []
    columns = []
    for folds in given:
        if is_on_dask and (is_dask(column_of(folds).ids) or is_dask(groups)):
            require_made_from(column_of(folds), groups)
        else:
            column_of(folds).require_fit_for(X, y, groups)
        column = column_of(folds).made_from(None, groups)
        column.source_rows = None  # They are rows of the data behind X, and not of X.
        columns.append(Folds(column, index_dtype=folds.index_dtype))
    return columns


def _fold_cuts(folds: Folds) -> list[Cut]:
    ids, sizes = folds.ids, folds.sizes
    if len(folds) < 2 or not sizes.all():
        raise ValueError(
            f"cv must give two folds or more, none empty, but their sizes are {list_some(sizes)}."
        )
    return [FoldCut(ids, fold, size) for fold, size in enumerate(sizes.tolist())]


def require_whole_groups(cuts: Iterable[Cut], groups: Any) -> None:
    """Refuse a group on both sides of a split. A single constant group counts as none.

    This reads each split's rows, since a group may be tested in several, or left out. For one fold
    column, `FoldColumn.require_whole_groups` takes a single pass.
    """
    codes = encode(groups, "groups")
    if codes.size <= 1:
        return
    by_row = codes[:]
    for cut in cuts:
        holds = np.zeros((2, codes.size), bool)
        for of_side, side in zip(holds, (Side.TRAIN, Side.TEST), strict=True):
            of_side[by_row[cut.rows(side)]] = True
        if (on_both := holds.all(axis=0)).any():
            raise straddling_error(codes.values[on_both])


def read_cv(cv: Any, data: RunData, split_params: dict[str, Any]) -> Splits:
    """Split the data, refusing any groups among the `split_params` that would leak.

    A known splitter raises at its first split or never, so only its cuts are left for later.
    """
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
        )
    cv = list(cv) if isinstance(cv, Iterator) and not hasattr(cv, "split") else cv
    groups = split_params.get("groups")
    if groups is not None and ignores_groups(cv):
        raise ignored_groups_error(cv)
    cv, X, y, n_rows = as_ours(cv), data.X, data.y, data.n_rows
    if data.is_on_dask:
        X, y = without_gathering(cv, data, groups)
    if columns := _fold_columns(cv, X, y, groups, data.is_on_dask):
        cuts = [] if data.is_on_dask else [cut for folds in columns for cut in _fold_cuts(folds)]
        if data.is_on_dask and isinstance(unrepeated(cv), KFold | StratifiedKFold):
            columns = list(map(apart_from_frame, columns))
        return Splits(cuts, sum(map(len, columns)), columns)

    if not is_given_by_hand(cv):
        splits = cv.split(X, y, **split_params)
        if is_known(cv) and type(cv) is not Repeated:
            n_splits = cv.get_n_splits(X, y, **split_params)
            require_room_for_fits(1, n_splits)
            return Splits(index_cuts(splits, n_rows), n_splits, [])
    else:
        splits = cv.split(X) if hasattr(cv, "split") else cv
    cuts = [cut.compact() for cut in index_cuts(splits, n_rows)]
    if not cuts:
        raise ValueError("cv gives no splits. If it is a generator, it may have been used up.")
    if groups is not None and is_given_by_hand(cv):
        require_whole_groups(cuts, groups)
    return Splits(cuts, len(cuts), [])
