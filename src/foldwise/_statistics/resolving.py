"""Settling the classes of a call, and what the columns of its scores stand for."""

from typing import Any

import numpy as np

from .._columns import ValueCounts, count_values
from .._columns.containers import n_columns
from .._frames import column_names
from .._messages import counted, list_some
from .._typing import Array
from .classes import Classes, find_classes, given_labels, guess_classes, positions
from .data import ScoringData
from .facts import Facts, ScoreColumns
from .named_columns import are_positions, class_order
from .statistic import CLASS_SCORES, PREDICTED_CLASSES


class _ClassFinder:
    """Finds the classes of some roles, counting each column's values no more than once."""

    def __init__(self, data: ScoringData, may_guess: bool) -> None:
        self._data = data
        self.may_guess = may_guess and not data.table.distributed
        self._counts: dict[str, ValueCounts] = {}

    def find(
        self, roles: tuple[str, ...], extra: Array | None, n_classes: int | None = None
    ) -> Classes:
        if (coded := self._data.coded_classes) is not None:
            return Classes(coded, lambda partition, name: partition.columns[name])
        table, names = self._data.table, [self._data.names[role] for role in roles]
        if self.may_guess and extra is None:
            guessed = guess_classes({name: table.columns[name] for name in names}, n_classes)
            if guessed is not None:
                return guessed
        for name in names:
            if name not in self._counts:
                self._counts[name] = count_values(table, name)
        return find_classes({name: self._counts[name] for name in names}, extra)


def _require_a_column_for_each(classes: Array, width: int, argument: str) -> None:
    # Binary scores may meet rows of one class, if it is plain which of the two that is.
    is_one_of_two = len(classes) == 1 and (width == 1 or (width == 2 and classes[0] in (0, -1)))
    if len(classes) != max(width, 2) and not is_one_of_two:
        raise ValueError(
            f"{argument} has {counted(width, 'column')}, but there are "
            f"{counted(len(classes), 'class')}: {list_some(classes)}. Pass a column for each "
            "sorted class, and name them all in labels if y_true lacks some."
        )


def _require_sorted(listed: Array, classes: Array, argument: str) -> None:
    if (np.diff(positions(classes, listed)) < 0).any():
        raise ValueError(
            f"labels is not sorted, so it is ambiguous which column of {argument} is which class. "
            f"Put both in sorted order: {list_some(classes)}."
        )


def _other_class_error(argument: str, name: Any, pos_label: Any) -> ValueError:
    return ValueError(
        f"{argument} is named for the class {name!r}, but one column must be the score of the "
        f"positive class, {pos_label!r}. Pass that one, or a column for each class."
    )


def _score_columns(data: ScoringData, finder: _ClassFinder) -> ScoreColumns | None:
    """None if only a user's function reads the scores, and their names say nothing of classes."""
    options, scores, argument = data.options, data.column("y_score"), data.names["y_score"]
    names = column_names(scores) or [getattr(scores, "name", None)]
    may_name_classes = len(names) > 1 and not are_positions(names)
    may_name_other_class = (
        len(names) == 1
        and isinstance(names[0], str)
        and isinstance(options.pos_label, str)
        and names[0] != options.pos_label
    )
    is_needed = CLASS_SCORES in data.reads
    has_names = (may_name_classes or may_name_other_class) and n_columns(data.column("y_true")) == 1
    if not (is_needed or has_names):
        return None

    width = len(names) if may_name_classes else data.score_width()
    listed = options.known_classes
    if listed is None and options.labels is not None:
        listed = given_labels(options.labels)
    # A guess could show a class that no row has, to match a name or be called positive.
    finder.may_guess &= not may_name_classes and options.pos_label in (None, 0, 1)
    classes = finder.find(("y_true",), listed, max(width, 2))
    if listed is not None and len(classes) > len(listed):
        raise ValueError(
            "y_true has classes that labels lacks. labels must list all of "
            f"{list_some(classes.values)}."
        )
    _require_a_column_for_each(classes.values, width, argument)
    if may_name_other_class and names[0] in classes.values.tolist():
        raise _other_class_error(argument, names[0], options.pos_label)
    order = class_order(argument, names, classes.values.tolist()) if may_name_classes else None
    if is_needed and order is None and listed is not None and width > 1:
        _require_sorted(listed, classes.values, argument)
    is_in_order = order is None or order == sorted(order)
    return ScoreColumns(classes, width, None if is_in_order else order, options.pos_label)


def _n_labels(data: ScoringData) -> int:
    """The columns of a multilabel y_true, which each output must have too."""
    n_labels = n_columns(data.column("y_true"))
    if n_labels < 2:
        raise ValueError(
            "A _samples average is for a multilabel y_true, with a 0/1 column for each label, but "
            "this has one column. Use a _macro, _micro or _weighted average."
        )
    for role in {role for read in data.reads if read.indicators for role in read.roles}:
        width = data.score_width() if role == "y_score" else n_columns(data.column(role))
        if width != n_labels:
            raise ValueError(
                f"y_true has a column for each of {n_labels:,} labels, but {data.names[role]} has "
                f"{counted(width, 'column')}. For one class a row, pass y_true.argmax(axis=1)."
            )
    return n_labels


def _label_columns(data: ScoringData, n_labels: int) -> Array:
    """The call's `labels` are names of y_true's columns, or else their positions."""
    if data.options.labels is None:
        return np.arange(n_labels)
    wanted = given_labels(data.options.labels).tolist()
    for names in (column_names(data.column("y_true")) or [], range(n_labels)):
        places = {name: place for place, name in enumerate(names)}
        if places.keys() >= set(wanted):
            return np.array([places[label] for label in wanted])
    raise ValueError(
        f"For a multilabel y_true, labels must be names of its columns, or positions below "
        f"{n_labels:,}. It is {list_some(wanted)}."
    )


def resolve_facts(data: ScoringData, may_guess: bool) -> Facts:
    """If it `may_guess`, classes in memory can be taken from a sample, as `guess_classes` says."""
    grouping, finder = data.grouping, _ClassFinder(data, may_guess)
    classes = scores = None
    if PREDICTED_CLASSES in data.reads:
        classes = finder.find(PREDICTED_CLASSES.classes, data.options.known_classes)
    if "y_score" in data.names and any("y_score" in read.roles for read in data.reads):
        scores = _score_columns(data, finder)
    n_labels = _n_labels(data) if any(read.indicators for read in data.reads) else 0
    return Facts(
        n_rows=data.table.n,
        n_subsets=len(grouping.fold_names) * grouping.n_segments,
        n_segments=grouping.n_segments,
        read_subsets=grouping.read,
        knows_sizes=grouping.sizes is not None,
        distributed=data.table.distributed,
        names=data.names,
        options=data.options,
        found_classes=classes,
        found_scores=scores,
        n_labels=n_labels,
        found_labels=_label_columns(data, n_labels) if n_labels else None,
    )
