"""A report on what each fold holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import plots
from ._algorithms.balancing import fold_counts
from ._algorithms.crosstab import Crosstab
from ._algorithms.quantiles import sample_values, select_order_statistics
from ._blocks import Partition, Table, run
from ._columns import Numbers, Tally, codes_in, count_block, tally, unwrap
from ._columns.containers import column_names, n_columns
from ._columns.indicators import indicator_matrix
from ._columns.tables import fractions_in
from ._display import Tabular, abridged, text
from ._messages import counted, some
from ._typing import Array, Rows
from .folds import Folds, fold_rows

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_MOST_FLOAT_CLASSES = 100
_MOST_CELLS = 1 << 28
_SHOWN_CLASSES = 6
_STRIPS = 400


def _is_continuous(values: Array) -> bool:
    return (values.dtype.kind == "f" and len(values) > _MOST_FLOAT_CLASSES) or len(
        fractions_in(values)
    ) > 0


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
    """

    def __init__(self, folds: Folds, y: Any = None, groups: Any = None) -> None:
        self._folds, table = folds, folds._table(y=y, groups=groups)
        self.classes: Any = None
        self.counts: Any = None
        self.quantiles: Any = None
        self.groups: Any = None
        self.straddling: Any = None
        self.rows = folds.sizes
        if y is not None and n_columns(y) > 1:
            self._read_labels(table)
        elif y is not None:
            self._read_target(table)
        if groups is not None:
            whole = tally(table, "groups")
            by_fold = self._crosstab(table, whole)
            self.groups = np.bincount(by_fold.coordinates()[1], minlength=len(folds))
            spread = by_fold.straddling()
            self.straddling = whole.values[spread] if len(spread) else np.empty(0)

    def _crosstab(self, table: Table, whole: Tally) -> Crosstab:
        shape = (whole.size, k := len(self._folds))
        return table.reduce(
            lambda partition: Crosstab.of(
                codes_in(partition, whole), fold_rows(partition, k), shape
            ),
            Crosstab.merge,
        )

    def _read_labels(self, table: Table) -> None:
        k, y = len(self._folds), table.columns["y"]

        def of_partition(partition: Partition) -> Array:
            return fold_counts(
                indicator_matrix(partition.columns["y"], "y"),
                fold_rows(partition, k)[0 : partition.n],
                k,
            )

        self.counts = table.reduce(of_partition, np.add).astype(np.int64)
        self.classes = np.array(column_names(y) or range(self.counts.shape[1]))

    def _read_target(self, table: Table) -> None:
        def floats(partition: Partition) -> Rows:
            column = unwrap(partition.columns["y"], "y")
            return (
                column
                if isinstance(column, np.ndarray) and column.dtype.kind == "f"
                else np.broadcast_to(0.0, partition.n)
            )

        k = len(self._folds)
        # A sample spares a continuous target from being encoded.
        whole = (
            None
            if _is_continuous(np.unique(sample_values(table.only("y"), floats, 2048)))
            else tally(table, "y")
        )
        if whole is None or _is_continuous(whole.values):
            self.quantiles = _quantiles(table, k, self.rows)
        elif whole.size * k > _MOST_CELLS:
            raise ValueError(
                f"A table of {whole.size:,} classes by {k:,} folds is too large to report. If y is "
                "a continuous target, pass it as floats."
            )
        else:
            self.classes, self.counts = whole.values, self._crosstab(table, whole).to_dense().T

    @property
    def shares(self) -> Any:  # noqa: D102
        return None if self.counts is None else self.counts / np.maximum(self.rows, 1)[:, None]

    @property
    def missing(self) -> Any:  # noqa: D102
        if self.counts is None:
            return None
        by_fold = zip(self._folds.names.tolist(), self.counts == 0, strict=True)
        return {name: self.classes[lacks].tolist() for name, lacks in by_fold if lacks.any()}

    @property
    def imbalance(self) -> Any:  # noqa: D102
        if self.counts is None:
            return None
        counts = self.counts[:, self.counts.any(axis=0)]
        return float(np.sqrt(np.square(counts * len(counts) / counts.sum(axis=0) - 1).mean()))

    def _columns(self, most_classes: int | None) -> dict[str, Array]:
        columns = {"fold": self._folds.names, "rows": self.rows}
        if self.groups is not None:
            columns["groups"] = self.groups
        if self.quantiles is not None:
            columns |= {f"{q:.0%}": own for q, own in zip(QUANTILES, self.quantiles.T, strict=True)}
        if self.counts is not None:
            for label, own in zip(self.classes[:most_classes], self.counts.T, strict=False):
                columns |= {f"count {label}": own, f"share {label}": own / np.maximum(self.rows, 1)}
        return columns

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table's columns, with every class, ready for a pandas or polars frame."""
        return {name: own.tolist() for name, own in self._columns(None).items()}

    def _grid(self) -> tuple[list[Sequence[Any]], list[str]]:
        columns, notes = self._columns(_SHOWN_CLASSES), []
        if self.counts is not None:
            if len(self.classes) > _SHOWN_CLASSES:
                notes.append(
                    f"{len(self.classes) - _SHOWN_CLASSES:,} more classes are in to_dict()."
                )
            notes.append(f"Imbalance: {text(self.imbalance)}")
            lacking = np.flatnonzero((self.counts == 0).any(axis=1))
            for fold in lacking[:5]:
                absent = some(self.classes[self.counts[fold] == 0])
                notes.append(f"Fold {self._folds.names[fold]} lacks {absent}.")
            if len(lacking) > 5:
                notes.append(f"Classes are missing from {counted(len(lacking) - 5, 'more fold')}.")
        if self.straddling is not None:
            listed = f": {some(self.straddling)}" if len(self.straddling) else ""
            notes.append(f"{counted(len(self.straddling), 'group')} in more than one fold{listed}.")
        rows = abridged(len(self.rows), lambda i: [own[i] for own in columns.values()])
        return [list(columns), *rows], notes

    def plot(self) -> Any:
        """Draw where the folds lie along the rows, and what they hold. Needs the ``plot`` extra.

        Of many classes, the nine least even are drawn.

        Returns
        -------
        matplotlib.figure.Figure
        """
        shares = {}
        if self.counts is not None:
            of_class = self.counts / np.maximum(self.counts.sum(axis=0), 1)
            shown = np.sort(np.argsort(-of_class.std(axis=0), kind="stable")[:9])
            shares = {self.classes[code]: of_class[:, code] for code in shown}
        return plots.balance(
            self._folds.names, self.rows, _layout(self._folds), shares, self.quantiles
        )


def _quantiles(table: Table, k: int, sizes: Array) -> Array:
    def read(partition: Partition) -> tuple[Rows, Rows, None]:
        return fold_rows(partition, k), Numbers(partition.columns["y"], "y"), None

    def neighbours(total: float) -> Array:
        at = QUANTILES * max(total - 1, 0)
        return np.concatenate([np.floor(at), np.ceil(at)])

    table.map(lambda partition: Numbers(partition.columns["y"], "y").require_finite())
    below, above = np.hsplit(select_order_statistics(table, read, k, neighbours).by_fold(), 2)
    return below + (above - below) * (np.outer(sizes - 1, QUANTILES) % 1)


def _layout(folds: Folds) -> Array:
    """Each fold's share of each of some hundred strips of consecutive rows."""
    k, n = len(folds), folds.n_rows
    edges = n * np.arange(min(n, _STRIPS) + 1) // min(n, _STRIPS)

    def of_partition(partition: Partition) -> Array:
        ids, own = fold_rows(partition, k), (edges - partition.start).clip(0, partition.n).tolist()
        strips = list(map(slice, own, own[1:]))
        return np.array(
            run(lambda strip: count_block(ids[strip], k), strips, threaded=partition.n > 1 << 24)
        )

    return folds._table().reduce(of_partition, np.add).T / np.diff(edges)
