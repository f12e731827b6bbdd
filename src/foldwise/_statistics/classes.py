"""Which classes a call has, and each row's class as a code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import ComputedRows, Partition, as_kernel_array, is_mapped
from .._columns import ValueCounts, codes_in, encode, require_class_labels, unite, unwrap
from .._columns.codes import unsigned
from .._columns.encoding import as_kernel_rows
from .._kernels import counting
from .._messages import list_some
from .._typing import Array, Rows

_MOST_GUESSED = 1 << 16
_ROWS_SAMPLED = 1024


class WrongGuessError(Exception):
    """The labels are not 0, 1, ... as a sample suggested, so the executor must start again."""


@dataclass(frozen=True, eq=False)
class Classes:
    """Sorted classes. `read` gives the codes of a named column: its rows' positions among them.

    If the classes are `guessed`, a code may be out of range, and some classes may have no rows.
    """

    values: Array
    read: Callable[[Partition, str], Rows]
    guessed: bool = False

    def __len__(self) -> int:
        return len(self.values)


def _as_own_codes(column: Array) -> Rows:
    def from_floats(block: slice) -> Array:
        values = as_kernel_array(column[block], np.float32 if column.itemsize <= 4 else np.float64)
        out = np.empty(len(values), np.int32)
        if not counting.to_integers(values, out):
            raise WrongGuessError
        return unsigned(as_kernel_array(out))

    if column.dtype.kind == "f":
        return ComputedRows(len(column), from_floats, is_mapped(column))
    if column.dtype.kind == "b":
        return as_kernel_rows(column, np.uint8)
    integers = as_kernel_rows(column)
    if isinstance(integers, np.ndarray):
        return unsigned(integers)
    return ComputedRows(len(column), lambda block: unsigned(integers[block]), is_mapped(column))


def guess_classes(columns: Mapping[str, Any], n_classes: int | None = None) -> Classes | None:
    """Guess from a sample that labels are their own codes. Finding out would double the time.

    Kernels check each code as they read it. If there must be `n_classes`, the sample has to show
    them all; or of two, class 0.
    """
    codes, samples, limit = {}, [], _MOST_GUESSED
    for name, container in columns.items():
        column = unwrap(container, name)
        if not isinstance(column, np.ndarray):
            return None
        if column.dtype.kind not in "biuf" or column.itemsize > 8:
            return None
        codes[name] = _as_own_codes(column)
        # Signed codes are viewed as unsigned, so a negative one must stay out of range.
        limit = min(limit, 1 << (8 * column.itemsize - 1))
        samples += [column[:: 1 + len(column) // _ROWS_SAMPLED], column[-1:]]
    sample = np.concatenate(samples)
    # On so few values, these are quicker than min and max, and they too pick any NaN.
    least, most = sample.item(sample.argmin()), sample.item(sample.argmax())
    if not 0 <= least <= most < min(limit, n_classes or limit):
        return None
    if n_classes is None:
        n_classes = max(int(most) + 1, 2)
    elif n_classes > limit or (least > 0 if n_classes == 2 else len(np.unique(sample)) < n_classes):
        return None
    values = np.arange(n_classes, dtype=np.int64)
    if sample.dtype.kind == "b":
        values = values.astype(bool)
    return Classes(values, lambda _, name: codes[name], guessed=True)


def find_classes(counts: Mapping[str, ValueCounts], extra: Array | None) -> Classes:
    """The classes that occur in these columns, and any `extra` ones."""
    remedy = "Pass probabilities as y_score, or choose a regression metric."
    for name, distinct in counts.items():
        require_class_labels(distinct, name, remedy)
    lists = {name: distinct.values for name, distinct in counts.items()}
    if extra is not None:
        lists["the classes asked for"] = extra
    values, places = unite(list(lists.values()), " and ".join(lists))
    new_codes = dict(zip(lists, places, strict=True))

    def read(partition: Partition, name: str) -> Rows:
        codes = codes_in(partition, counts[name])
        return codes.relabel(new_codes[name], len(values), lambda: values)

    return Classes(values, read)


def given_labels(labels: Any) -> Array:
    """The `labels` argument in its own order."""
    codes = encode(labels, "labels")
    if codes.size == 0 or codes.size < len(codes):
        raise ValueError("labels must name one class or more, each of them once.")
    return codes.values[codes[0 : len(codes)]]


def positions(classes: Array, wanted: Array) -> Array:
    """Where each wanted class is among `classes`, or -1."""
    union, (class_places, wanted_places) = unite([classes, wanted], "labels and the classes")
    found = np.full(len(union), -1)
    found[class_places] = np.arange(len(classes))
    return found[wanted_places]


def has_default_positive(classes: Array) -> bool:
    """Whether 1 is the positive class without being named."""
    present = set(classes[:3].tolist())
    return present <= {0, 1} or present <= {-1, 1}


def positive_class(classes: Array, pos_label: Any) -> int:
    """The code of the positive class. It is -1 if there is one class, and that is negative."""
    if pos_label is None:
        if not has_default_positive(classes):
            raise ValueError(
                f"The classes are {list_some(classes)}: say which is positive, with pos_label."
            )
        return len(classes) - 1 if classes[-1] == 1 else -1
    try:
        code = int(positions(classes, given_labels([pos_label]))[0])
        is_valid = code >= 0 or len(classes) == 1
    except ValueError:  # It cannot even be compared with them.
        is_valid = False
    if not is_valid:
        raise ValueError(f"pos_label={pos_label!r} is not among the classes, {list_some(classes)}.")
    return code
