"""From a `cv` argument to the cuts of a run."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn import model_selection

from .._blocks import is_dask
from .._columns import encode
from .._fold_column import FoldColumn, column_of, straddling_error
from .._messages import list_some
from ..folds import Folds
from ..splitters._base import Splitter
from ..splitters._checks import ignored_groups_error
from ..splitters._fold_splitter import FoldSplitter
from ..splitters.groups import GroupKFold
from ..splitters.kfold import KFold, StratifiedKFold
from ..splitters.repeated import Repeated, RepeatedKFold, RepeatedStratifiedKFold
from ._estimators import package_of
from ._routing import takes_groups
from ._run.cuts import Cut, FoldCut, Side, Splits, index_cuts
from ._run.data import RunData, is_same_column

# They give the same folds, and ours need no arrays of indices.
_OURS_FOR_THEIRS = {
    model_selection.KFold: KFold,
    model_selection.GroupKFold: GroupKFold,
    model_selection.StratifiedKFold: StratifiedKFold,
    model_selection.RepeatedKFold: RepeatedKFold,
    model_selection.RepeatedStratifiedKFold: RepeatedStratifiedKFold,
}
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


def is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, numbers.Integral)


def default_splitter(n_splits: int | None, *, stratify: bool) -> FoldSplitter:
    return (StratifiedKFold if stratify else KFold)(5 if n_splits is None else int(n_splits))


def is_known(cv: Any) -> bool:
    """Whether this is a splitter of ours or of scikit-learn's, and not a subclass of one."""
    return package_of(type(cv)) in ("sklearn", "foldwise")


def is_given_by_hand(cv: Any) -> bool:
    """Whether the user chose the rows, so that nothing is known of how."""
    return isinstance(cv, model_selection.PredefinedSplit) or not hasattr(cv, "split")


def _is_fold_splitter(cv: Any) -> bool:
    """Whether ``assign`` gives the folds that ``split`` would."""
    return (
        isinstance(cv, FoldSplitter)
        and type(cv).split is Splitter.split
        and not is_given_by_hand(cv)
    )


def _as_ours(cv: Any) -> Any:
    if (ours := _OURS_FOR_THEIRS.get(type(cv))) is None:
        return cv
    if hasattr(cv, "n_repeats"):
        return ours(**cv.cvargs, n_repeats=cv.n_repeats, random_state=cv.random_state)
    return ours(cv.n_splits, shuffle=cv.shuffle, random_state=cv.random_state)


def _unrepeated(cv: Any) -> Any:
    return cv.cv if type(cv) is Repeated else cv


def _apart_from_frame(folds: Folds) -> Folds:
    """Folds by position as an array, which Dask then computes from y alone.

    As a column beside X, each partition of X would wait in memory for the count of earlier rows.
    """
    column = column_of(folds).made_from(None, None)
    if hasattr(column.ids, "to_dask_array"):
        column.ids = column.ids.to_dask_array()
    return Folds(column)


def _without_gathering(cv: Any, data: RunData, groups: Any) -> tuple[Any, Any]:
    """What to give `cv` as X and y, of which one at least is on Dask."""
    lengths_only = np.broadcast_to(0, (data.n_rows, 1))
    inner = _unrepeated(cv)
    if is_given_by_hand(cv) or isinstance(cv, Folds):
        return lengths_only, None
    # One random stream over the rows cannot be distributed, but it needs only their number.
    is_serial = type(inner) is KFold and inner.shuffle is True
    if is_known(inner) and _is_fold_splitter(inner) and not is_serial:
        return lengths_only, data.y
    is_blind = type(inner).__name__ in _BLIND_TO_Y
    if not is_known(inner) or is_dask(groups) or (is_dask(data.y) and not is_blind):
        raise ValueError(
            f"{type(inner).__name__} would gather the Dask collections that it splits. Use a "
            "splitter of foldwise's with an assign(), such as StratifiedKFold or GroupKFold, or "
            "compute() y and the groups."
        )
    return lengths_only, None if is_blind else data.y


def _require_made_from(column: FoldColumn, groups: Any) -> None:
    if groups is not None and not is_same_column(groups, column.groups):
        raise ValueError(
            "On Dask, groups cannot be checked against folds that were not made from them. See "
            "that they are whole with folds.balance(groups=groups), and leave groups out here."
        )


def _fold_columns(cv: Any, X: Any, y: Any, groups: Any, is_on_dask: bool) -> list[Folds]:
    """The fold columns that `cv` stands for, if it does."""
    if _is_fold_splitter(cv):
        return [cv.assign(X, y, groups)]
    if _is_fold_splitter(_unrepeated(cv)) or type(cv) in (RepeatedKFold, RepeatedStratifiedKFold):
        return cv.assign(X, y, groups)
    given = cv if isinstance(cv, list | tuple) else [cv]
    if not all(type(each) is Folds for each in given):
        return []
    columns = []
    for folds in given:
        if is_on_dask and (is_dask(column_of(folds).ids) or is_dask(groups)):
            _require_made_from(column_of(folds), groups)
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
    """Refuse a group on both sides of a split. A single constant group counts as none."""
    codes = encode(groups, "groups")
    by_row = codes[0 : len(codes)]
    for cut in cuts if codes.size > 1 else ():
        holds = np.zeros((2, codes.size), bool)
        for of_side, side in zip(holds, (Side.TRAIN, Side.TEST), strict=True):
            of_side[by_row[cut.rows(side)]] = True
        if (on_both := holds.all(axis=0)).any():
            raise straddling_error(codes.values[on_both])


def ignores_groups(cv: Any) -> bool:
    return is_known(cv) and not is_given_by_hand(cv) and not takes_groups(cv)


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
    cv, X, y, n_rows = _as_ours(cv), data.X, data.y, data.n_rows
    if data.is_on_dask:
        X, y = _without_gathering(cv, data, groups)
    if columns := _fold_columns(cv, X, y, groups, data.is_on_dask):
        cuts = [] if data.is_on_dask else [cut for folds in columns for cut in _fold_cuts(folds)]
        if data.is_on_dask and isinstance(_unrepeated(cv), KFold | StratifiedKFold):
            columns = list(map(_apart_from_frame, columns))
        return Splits(cuts, sum(map(len, columns)), columns)

    if not is_given_by_hand(cv):
        splits = cv.split(X, y, **split_params)
        if is_known(cv) and type(cv) is not Repeated:
            return Splits(index_cuts(splits, n_rows), cv.get_n_splits(X, y, **split_params), [])
    else:
        splits = cv.split(X) if hasattr(cv, "split") else cv
    cuts = [cut.compact() for cut in index_cuts(splits, n_rows)]
    if not cuts:
        raise ValueError("cv gives no splits. If it is a generator, it may have been used up.")
    if groups is not None and is_given_by_hand(cv):
        require_whole_groups(cuts, groups)
    return Splits(cuts, len(cuts), [])
