"""Opening the columns of a scoring call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._blocks import Survey, Table, is_dask
from .._columns import Numbers, open_table, value_survey
from .._columns.containers import n_columns
from .._fold_column import FoldColumn, count_folds
from .._frames import slice_rows
from .._typing import Array
from .grouping import Grouping
from .named_columns import in_order_of_outputs
from .options import Options
from .reading import read_scores
from .segments import SegmentColumn, find_segments
from .statistic import Reads, Statistic

OUTPUT_ROLES = ("y_pred", "y_score")


def has_several_columns(container: Any) -> bool:
    shape = getattr(container, "shape", None)
    # Dask may not know the number of columns, and then it is taken to be several.
    return n_columns(container) > 1 if shape is None else len(shape) > 1 and shape[1] != 1


def _row_width(container: Any) -> int:
    return int(np.size(np.asarray(slice_rows(container, slice(1)))[0]))


# What Dask says of a shape is often a guess, as after map_blocks(model.predict_proba).
_WIDTH_SURVEY = Survey(_row_width, lambda earlier, *_: earlier, needs_every_row=False)


@dataclass
class ScoringData:
    """The columns that some statistics read, as one table, and how its rows are grouped.

    A *role* is what a column is for: y_true, y_pred, y_score, sample_weight or features. `names`
    has the argument that each role came as. `converted` keeps columns in memory from pass to pass.
    With `coded_classes`, the columns of classes hold positions among these, and not labels.
    """

    table: Table
    grouping: Grouping
    names: dict[str, str]
    options: Options
    reads: set[Reads]
    converted: dict[str, Numbers] = field(default_factory=dict)
    coded_classes: Array | None = None

    def column(self, role: str) -> Any:
        return self.table.columns[self.names[role]]

    def score_width(self) -> int:
        name, scores = self.names["y_score"], self.column("y_score")
        if name in self.table.findings:
            return self.table.findings[name]
        if "y_score" not in self.converted:
            self.converted["y_score"] = read_scores(scores, name)
        return self.converted["y_score"].width


def _surveys(reads: set[Reads], names: Mapping[str, str]) -> dict[str, Survey]:
    surveys = {names[role]: value_survey(names[role]) for read in reads for role in read.classes}
    if any("y_score" in read.roles for read in reads):
        surveys[names["y_score"]] = _WIDTH_SURVEY
    return surveys


def _placeholder(unneeded: Any) -> range | None:
    """Something as long as a Dask column, to be checked in its stead, if that takes no read."""
    n_rows = unneeded.shape[0] if hasattr(type(unneeded), "chunks") else None
    return range(n_rows) if isinstance(n_rows, int) else None


def _open_grouped(
    folds: Any, columns: dict[str, Any], surveys: dict[str, Survey], has_dask: bool
) -> tuple[Table, Grouping]:
    if isinstance(folds, FoldColumn):
        ids = folds.as_table_column(beside_dask=has_dask)
        return open_table(surveys, folds=ids, **columns), Grouping.by_folds(folds)
    if folds is None:
        table = open_table(surveys, **columns)
        if table.n == 0:
            raise ValueError("The inputs have no rows, so there is nothing to score.")
        return table, Grouping.single(table.n)
    table = open_table(surveys | {"folds": value_survey("folds")}, folds=folds, **columns)
    return table, Grouping.by_values("folds", count_folds(table))


def open_data(
    folds: Any,
    columns: Mapping[str, Any],
    statistics: Iterable[Statistic[Any]],
    options: Options,
    arguments: Mapping[str, str] | None = None,
    by: Sequence[SegmentColumn] = (),
) -> ScoringData:
    """Open the `columns`, by role, that these statistics read.

    `folds` is a `FoldColumn`, a user's Dask column of folds, or None to score all rows together.
    `arguments` names the roles that came as an argument of another name.
    """
    reads = {statistic.reads for statistic in statistics}
    needed = {"sample_weight"}
    for read in reads:
        needed.update(read.roles)
    truth = columns.get("y_true")
    if truth is None and "y_true" in needed:
        raise ValueError("y_true is None, so there is nothing to score against.")

    names, given, has_dask = {}, {}, False
    for role, column in columns.items():
        if column is None:
            continue
        if is_dask(column):
            if role in needed:
                has_dask = True
            elif (column := _placeholder(column)) is None:
                continue
        name = names[role] = arguments.get(role, role) if arguments else role
        given[name] = in_order_of_outputs(truth, column) if role in OUTPUT_ROLES else column

    given |= {column.name: column.container for column in by}
    surveys = {}
    if has_dask := has_dask or any(is_dask(column.container) for column in by):
        surveys = _surveys(reads, names) | {column.name: value_survey(column.name) for column in by}
    table, grouping = _open_grouped(folds, given, surveys, has_dask)
    if by:
        grouping = grouping.within(find_segments(table, by))
    if table.distributed:
        table = table.only(*grouping.columns, *(names[role] for role in needed & names.keys()))
    return ScoringData(table, grouping, names, options, reads)
