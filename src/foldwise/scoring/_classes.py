"""Which classes a call has, and each row's class as a code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import ComputedRows, Partition, Table, as_kernel_array, is_mapped
from .._columns import ValueCounts, codes_in, encode, require_class_labels, unite, unwrap
from .._columns.codes import unsigned
from .._columns.encoding import as_kernel_rows
from .._kernels import counting
from .._messages import list_some
from .._typing import Array, Rows

_MOST_GUESSED = 1 << 16


class WrongGuessError(Exception):
    """The labels are not 0, 1, ... as a sample suggested, so the call must start again."""


@dataclass
class Classes:
    """Sorted classes. `read` gives a column's codes, which need checking if `guessed`."""

    values: Array
    read: Callable[[Partition, str], Rows]
    guessed: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def checked(self, partition: Partition, name: str) -> Rows:
        rows = self.read(partition, name)

        def check(block: slice) -> Array:
            codes = rows[block]
            if codes.max(initial=0) >= len(self):
                raise WrongGuessError
            return codes

        return ComputedRows(len(rows), check, is_mapped(rows)) if self.guessed else rows


def _as_codes(column: Array) -> Rows:
    def convert(block: slice) -> Array:
        values = as_kernel_array(column[block], np.float32 if column.itemsize <= 4 else np.float64)
        out = np.empty(len(values), np.int32)
        if not counting.to_integers(values, out):
            raise WrongGuessError
        return unsigned(as_kernel_array(out))

    if column.dtype.kind == "f":
        return ComputedRows(len(column), convert, is_mapped(column))
    if column.dtype.kind == "b":
        return as_kernel_rows(column, np.uint8)
    rows = as_kernel_rows(column)
    return ComputedRows(len(column), lambda block: unsigned(rows[block]), is_mapped(column))


def guess(table: Table, names: list[str], size: int | None = None) -> Classes | None:
    """Bet that labels are their own codes, as most are. Finding out would double the time.

    With a `size` above two, the sample must show every one of that many classes.
    """
    if table.distributed:
        return None
    columns, samples = {}, []
    for name in names:
        column = unwrap(table.columns[name], name)
        if (
            not isinstance(column, np.ndarray)
            or column.dtype.kind not in "biuf"
            or column.itemsize > 8
        ):
            return None
        columns[name] = _as_codes(column)
        samples += [column[:: 1 + len(column) // 1024], column[-1:]]
    sample = np.concatenate(samples)
    # Signed codes are viewed as unsigned, so a negative one must stay out of range.
    limit = min(_MOST_GUESSED, *(1 << 8 * own.itemsize - 1 for own in samples))
    if not 0 <= sample.min() <= float(sample.max()) < min(limit, size or limit):
        return None
    n_classes = size or max(int(sample.max()) + 1, 2)
    if n_classes > limit or (size and size > 2 and len(np.unique(sample)) < size):
        return None
    if size == 2 and sample.min() > 0:
        return None
    values = np.arange(n_classes).astype(bool if sample.dtype == bool else np.int64)
    return Classes(values, lambda _, name: columns[name], guessed=True)


def given_labels(labels: Any) -> Array:
    """The `labels` argument in its own order."""
    codes = encode(labels, "labels")
    if codes.size == 0 or codes.size < len(codes):
        raise ValueError("labels must name one class or more, each of them once.")
    return codes.values[codes[0 : len(codes)]]


def find(tallies: dict[str, ValueCounts], extra: list[Array]) -> Classes:
    """The classes that occur in these columns, and any `extra` ones."""
    for name, whole in tallies.items():
        remedy = "Pass probabilities as y_score, or choose a regression metric."
        require_class_labels(whole, name, remedy)
    title = " and ".join([*tallies, *(["the classes asked for"] if extra else [])])
    values, places = unite([*(whole.values for whole in tallies.values()), *extra], title)
    by_name = dict(zip(tallies, places, strict=False))

    def read(partition: Partition, name: str) -> Rows:
        return codes_in(partition, tallies[name]).relabel(
            by_name[name], len(values), lambda: values
        )

    return Classes(values, read)


def positions(classes: Array, wanted: Array) -> Array:
    """Where each wanted class is among `classes`, or -1."""
    union, (own, asked) = unite([classes, wanted], "labels and the classes")
    found = np.full(len(union), -1)
    found[own] = np.arange(len(classes))
    return found[asked]


def default_positive(classes: Array) -> bool:
    """Whether 1 is the positive class without being named."""
    present = set(classes[:3].tolist())
    return present <= {0, 1} or present <= {-1, 1}


def positive_class(classes: Array, pos_label: Any) -> int:
    """The code of the positive class, or -1 if no row has it."""
    if pos_label is None:
        if not default_positive(classes):
            raise ValueError(
                f"The classes are {list_some(classes)}: say which is positive, with pos_label."
            )
        pos_label = 1
    try:
        code = int(positions(classes, given_labels([pos_label]))[0])
    except ValueError:
        code = -2
    if code == -2 or (code < 0 and len(classes) > 1):
        raise ValueError(f"pos_label={pos_label!r} is not among the classes, {list_some(classes)}.")
    return code
