"""From a `cv` argument to a fold column."""

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import model_selection

from .._blocks import index_of
from .._columns import code_dtype, encode, length
from .._fold_column import FoldColumn, column_of, straddling_error
from .._messages import list_some
from .._typing import Split
from ..folds import Folds
from ..splitters._fold_splitter import FoldSplitter
from ..splitters.kfold import KFold, StratifiedKFold
from ._routing import takes_groups


def folds_from(cv: Any, X: Any, y: Any, groups: Any, *, stratify: bool) -> Folds:
    """Two folds or more, none empty or leaking. `stratify` is for a `cv` that is a number."""
    folds = _as_folds(cv, X, y, groups, stratify)
    if len(folds) < 2 or not folds.sizes.all():
        raise ValueError(
            "cv must give two folds or more, none empty, but their sizes are "
            f"{list_some(folds.sizes)}."
        )
    return folds


def _as_folds(cv: Any, X: Any, y: Any, groups: Any, stratify: bool) -> Folds:
    if cv is None or isinstance(cv, numbers.Integral):
        cv = (StratifiedKFold if stratify else KFold)(5 if cv is None else int(cv))
    if isinstance(cv, model_selection.PredefinedSplit):
        cv = cv.split(X)
    if isinstance(cv, FoldSplitter):
        return cv.assign(X, y, groups)
    if isinstance(cv, str):
        raise TypeError(f"cv must be a number of folds, a splitter or Folds, not {cv!r}.")
    is_list = isinstance(cv, list | tuple)
    if len(getattr(cv, "shape", ())) == 1 or (is_list and cv and isinstance(cv[0], numbers.Number)):
        cv = Folds(cv)
    if isinstance(cv, Folds):
        column_of(cv).require_fit_for(X, y, groups)
        return Folds(column_of(cv).made_from(None, groups), index_dtype=cv.index_dtype)
    is_known = type(cv).__module__.startswith(("sklearn.", "foldwise."))
    if groups is not None and is_known and not takes_groups(cv):
        raise ValueError(
            f"{type(cv).__name__} would ignore groups, and could split them. Leave groups out, or "
            "use BalancedGroupKFold, GroupKFold or StratifiedGroupKFold."
        )
    splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    if groups is not None:
        splits = _leak_free(splits, groups)
    return Folds(_from_splits(splits, length(X, "X")).made_from(index_of(y), groups))


def _leak_free(splits: Any, groups: Any) -> Iterator[Split]:
    """Pass on splits that keep each group on one side. A single constant group counts as none."""
    codes = encode(groups, "groups")
    by_row = codes[0 : len(codes)]
    for train, test in splits:
        sides = np.zeros((2, codes.size), bool)
        for holds, rows in zip(sides, (train, test), strict=True):
            holds[by_row[rows]] = True
        if codes.size > 1 and (on_both := sides.all(axis=0)).any():
            raise straddling_error(codes.values[on_both])
        yield train, test


def _from_splits(splits: Any, n: int) -> FoldColumn:
    def refuse(problem: str) -> ValueError:
        return ValueError(
            "out_of_fold needs a cv that partitions the rows, testing each row exactly once and "
            f"training on all the others, but {problem}. Use a K-fold splitter, or scikit-learn's "
            "cross_validate."
        )

    ids, tested, fold = np.full(n, -1, np.int64), 0, -1
    for fold, (train, test) in enumerate(splits):
        if np.asarray(test).dtype.kind not in "iu":
            raise refuse(f"the test rows of split {fold} are empty, or are not integer positions")
        if (ids[test] >= 0).any():
            raise refuse(f"split {fold} tests rows a second time")
        ids[test], tested = fold, tested + len(test)
        used = ids == fold
        used[train] = True
        if len(train) + len(test) != n or not used.all():
            raise refuse(f"split {fold} trains on {len(train)} rows and tests {len(test)}, of {n}")
    if tested != n:
        raise refuse(f"it tests {tested} of {n} rows")
    return FoldColumn.read(ids.astype(code_dtype(fold + 1)))
