"""A report on what each fold holds."""

from typing import Any

import numpy as np

from . import _fold_contents
from ._blocks import block_slices
from ._display import Grid, Tabular, abridged, as_list, as_text
from ._fold_column import HoldsFoldColumn, column_of
from ._messages import counted, list_some
from ._plots import balance as plots
from ._typing import Array

_CLASSES_PRINTED, _FOLDS_NAMED = 6, 5
_CELLS_AT_ONCE = 1 << 20


class Balance(Tabular):
    """How rows, classes and groups are spread over folds. `Folds.balance` makes one.

    An attribute is None where its input was not given. `y` counts as continuous if it has
    fractions, or is a float column with over 100 distinct values.

    Attributes
    ----------
    rows : ndarray of shape (n_folds,)
        The size of each fold.
    classes : ndarray of shape (n_classes,)
        The sorted classes, or the columns of an indicator matrix.
    counts, shares : ndarray of shape (n_folds, n_classes)
        The rows of each class in each fold, and their share of that fold's rows.
    missing : dict
        The classes that a fold lacks, under its name, for the folds that lack any.
    imbalance : float
        The root mean square, over folds and classes, of (the fold's share of the class x
        n_folds - 1). Zero is perfect.
    quantiles : ndarray of shape (n_folds, 5)
        For a continuous `y`, its 5, 25, 50, 75 and 95% quantiles in each fold.
    groups : ndarray of shape (n_folds,)
        The number of groups with rows in each fold.
    straddling : ndarray
        The groups with rows in more than one fold.

    See Also
    --------
    BalancedGroupKFold, QuantileKFold, MultilabelStratifiedKFold : Splitters that even these out.
    """

    def __init__(self, folds: HoldsFoldColumn, y: Any = None, groups: Any = None) -> None:
        column = column_of(folds)
        table = column.open_table(y=y, groups=groups)
        self._folds, self.rows = folds, column.sizes()
        self.classes: Any = None
        self.counts: Any = None
        self.quantiles: Any = None
        self.groups: Any = None
        self.straddling: Any = None
        if y is not None:
            if (found := _fold_contents.classes_by_fold(table, column.n_folds)) is not None:
                self.classes, self.counts = found
            else:
                self.quantiles = _fold_contents.quantiles_by_fold(table, self.rows)
        if groups is not None:
            self.groups, self.straddling = _fold_contents.groups_by_fold(table, column.n_folds)

    @property
    def _names(self) -> Array:
        return column_of(self._folds).names

    def _require_room(self, n_bytes: int) -> None:
        """The counts take little room until they are used, as most of a huge table is zeros."""
        if self.counts is not None:
            _fold_contents.require_room_for_counts(n_bytes, *self.counts.shape)

    @property
    def shares(self) -> Any:  # noqa: D102
        self._require_room(8)
        return None if self.counts is None else self.counts / np.maximum(self.rows, 1)[:, None]

    @property
    def missing(self) -> Any:  # noqa: D102
        if self.counts is None:
            return None
        self._require_room(8)
        by_fold = zip(as_list(self._names), self.counts == 0, strict=True)
        return {name: as_list(self.classes[lacks]) for name, lacks in by_fold if lacks.any()}

    @property
    def imbalance(self) -> Any:  # noqa: D102
        if self.counts is None:
            return None
        k, totals = len(self.counts), self.counts.sum(axis=0)
        present = totals.nonzero()[0]
        # A few folds at a time, since the counts may leave no room for a copy.
        squares = sum(
            np.square(self.counts[folds].take(present, axis=1) * k / totals[present] - 1).sum()
            for folds in block_slices(k, most=max(_CELLS_AT_ONCE // len(totals), 1))
        )
        return float(np.sqrt(squares / np.float64(k * len(present))))

    def _columns(self, most_classes: int | None) -> dict[str, Array]:
        columns = {"fold": self._names, "rows": self.rows}
        if self.groups is not None:
            columns["groups"] = self.groups
        if self.quantiles is not None:
            titles = [f"{share:.0%}" for share in _fold_contents.QUANTILES]
            columns |= dict(zip(titles, self.quantiles.T, strict=True))
        if self.counts is not None:
            for label, counts in zip(self.classes[:most_classes], self.counts.T, strict=False):
                columns[f"count {label}"] = counts
                columns[f"share {label}"] = counts / np.maximum(self.rows, 1)
        return columns

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table's columns, with every class, ready for a pandas or polars frame."""
        self._require_room(40)
        return {name: as_list(values) for name, values in self._columns(None).items()}

    def _notes_on_classes(self) -> list[str]:
        notes = []
        if (n_hidden := len(self.classes) - _CLASSES_PRINTED) > 0:
            notes.append(f"{n_hidden:,} more classes are in to_dict().")
        notes.append(f"Imbalance: {as_text(self.imbalance)}")
        lacking = np.flatnonzero((self.counts == 0).any(axis=1))
        for fold in lacking[:_FOLDS_NAMED]:
            absent = list_some(self.classes[self.counts[fold] == 0])
            notes.append(f"Fold {self._names[fold]} lacks {absent}.")
        if (n_unnamed := len(lacking) - _FOLDS_NAMED) > 0:
            notes.append(f"Classes are missing from {counted(n_unnamed, 'more fold')}.")
        return notes

    def _grid(self) -> Grid:
        columns = self._columns(_CLASSES_PRINTED)
        notes = [] if self.counts is None else self._notes_on_classes()
        if self.straddling is not None:
            listed = f": {list_some(self.straddling)}" if len(self.straddling) else ""
            notes.append(f"{counted(len(self.straddling), 'group')} in more than one fold{listed}.")
        rows = abridged(*columns.values())
        return Grid(list(columns), rows, notes)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw where the folds lie along the rows, and what they hold. Needs the ``plot`` extra.

        Folds that lie at random have no panel for where. Of many classes, the nine least even are
        drawn.

        Parameters
        ----------
        ax : matplotlib.axes.Axes or a sequence of them, optional
            Where to draw. A single one gets what the folds hold.

        Returns
        -------
        matplotlib.figure.Figure
        """
        self._require_room(16)
        column = column_of(self._folds)
        layout = _fold_contents.layout(column.open_table(), column.n_folds)
        shown = layout if _fold_contents.is_patterned(layout, column.n_rows) else None
        contents = plots.Contents(self.rows, self.classes, self.counts, self.quantiles)
        return plots.balance(self._names, shown, contents, ax)
