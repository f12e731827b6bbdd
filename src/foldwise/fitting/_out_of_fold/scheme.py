"""The splits of `out_of_fold`, and which row and split lie behind each of its predictions."""

import itertools
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from ..._blocks import index_of
from ..._columns import code_dtype, encode
from ..._columns.taking import take
from ..._fold_column import FoldColumn, column_of
from ..._memory import require_room
from ..._typing import Array
from ...folds import Folds
from .._cv import read_cv, require_whole_groups
from .._cv_kinds import default_splitter, is_count, is_given_by_hand, is_known
from .._outputs import fold_column_of, places_in_row_order
from .._run.cuts import Cut, Side, Splits, is_absent
from .._run.data import RunData
from .windows import Chronology, chronology_of

# Its row, in its cut and in the result, and its target and its value.
_BYTES_A_PREDICTION = 20


@dataclass
class Scheme:
    """`folds` has each prediction's split, and `places` gives where a split's predictions go.

    `groups` has a group for each row of X. It may be None although the splits keep groups whole.
    """

    splits: Splits
    folds: Folds
    places: Callable[[int], Array]
    groups: Any
    is_grouped: bool
    chronology: Chronology | None = None

    def by_prediction(self, column: Any) -> Any:
        """A column of X's rows, with a row for each prediction instead."""
        rows = column_of(self.folds).source_rows
        return column if rows is None else take(column, rows)


def _is_column(cv: Any) -> bool:
    is_listed = isinstance(cv, list | tuple) and cv and isinstance(cv[0], numbers.Number)
    return bool(is_listed) or len(getattr(cv, "shape", ())) == 1


def _require_held_out(cuts: list[Cut], n_rows: int) -> None:
    for number, cut in enumerate(cuts):
        train, test = cut.rows(Side.TRAIN), cut.rows(Side.TEST)
        if not len(train) or not len(test):
            raise ValueError(
                f"Split {number} of cv has {len(train)} training rows and {len(test)} test rows, "
                "and needs some of each."
            )
        if not is_absent(train, n_rows)[test].all():
            raise ValueError(
                f"Split {number} of cv trains on rows that it tests, so its predictions would not "
                "be out of fold. For scores on the training rows, pass return_train_score=True."
            )


def _one_after_another(cuts: list[Cut], names: Array) -> tuple[FoldColumn, Callable[[int], Array]]:
    tests = [cut.rows(Side.TEST) for cut in cuts]
    sizes = np.array([len(test) for test in tests])
    ids, stops = np.arange(len(cuts), dtype=code_dtype(len(cuts))).repeat(sizes), sizes.cumsum()
    column = FoldColumn(ids, len(ids), names, sizes=sizes, source_rows=np.concatenate(tests))
    return column, lambda split: np.arange(stops[split] - sizes[split], stops[split])


def as_splitter(cv: Any, *, stratify: bool) -> Any:
    """`cv`, unless it is a number of folds, for which `stratify` is, or a column of them."""
    if is_count(cv):
        return default_splitter(cv, stratify=stratify)
    return Folds(cv) if _is_column(cv) else cv


def _if_they_fit(splits: Splits, cv: Any, n_rows: int, groups: Any) -> Splits:
    """Refuse a scheme that is known to test the rows too many times over, before listing it."""
    if not is_known(cv) or isinstance(splits.cuts, list):
        return splits
    n_bytes = 0
    if isinstance(cv, model_selection.LeavePGroupsOut):
        n_bytes = _BYTES_A_PREDICTION * n_rows * cv.n_groups // encode(groups, "groups").size
    elif isinstance(cv, model_selection.ShuffleSplit | model_selection.StratifiedShuffleSplit):
        first = next(cuts := iter(splits.cuts))
        splits = splits._replace(cuts=itertools.chain([first], cuts))
        n_bytes = _BYTES_A_PREDICTION * len(first.rows(Side.TEST)) + 4 * first.n_train
    remedy = "Use fewer, or keep only the scores, with cross_validate."
    require_room(n_bytes, "The rows and predictions of {} splits", remedy, splits.n_splits)
    return splits


def read_scheme(cv: Any, data: RunData, groups: Any) -> Scheme:
    """Any splits that are held out and keep `groups` whole."""
    X, y, n_rows = data.X, data.y, data.n_rows
    splits = _if_they_fit(read_cv(cv, data, {"groups": groups}), cv, n_rows, groups).listed()
    cuts, columns = list(splits.cuts), [column_of(folds) for folds in splits.columns]
    is_grouped = groups is not None or any(column.is_grouped for column in columns)
    if len(columns) == 1:
        places = places_in_row_order(cuts, columns[0])
        return Scheme(splits, splits.columns[0], places, columns[0].groups, is_grouped)

    if not columns:
        _require_held_out(cuts, n_rows)
        if groups is not None and not is_given_by_hand(cv):
            require_whole_groups(cuts, groups)
    elif groups is None:
        groups = next((each.groups for each in columns if each.groups is not None), None)
        if groups is not None:
            require_whole_groups(cuts, groups)
    chronology = None
    if (column := fold_column_of(cuts, n_rows)) is not None:
        column, places = column.made_from(index_of(y), groups), places_in_row_order(cuts, None)
    else:
        chronology = None if columns else chronology_of(cv, cuts, X, groups, n_rows)
        names = chronology and chronology.window_names(cuts)
        column, places = _one_after_another(cuts, np.arange(len(cuts)) if names is None else names)
        assert column.source_rows is not None
        column = column.made_from(None, take(groups, column.source_rows))
    column.is_grouped = is_grouped
    return Scheme(splits, Folds(column), places, groups, is_grouped, chronology)
