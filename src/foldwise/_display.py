"""Results as tables, in a terminal and in a notebook."""

import html
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._typing import Array

_MOST_ROWS = 24


def as_text(value: Any) -> str:
    """A cell or label on one line, with nothing in it that a terminal would obey."""
    if isinstance(value, float | np.floating):
        return f"{value:.4f}" if 1e-3 <= abs(float(value)) < 1e5 or value == 0 else f"{value:.4g}"
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def as_column(values: Array) -> Any:
    """A column of `to_dict`. polars would not look inside an array of objects, or of matrices."""
    return values.tolist() if values.dtype == object or values.ndim > 1 else values


def as_list(values: Array) -> list[Any]:
    """As Python objects. NumPy would give times in nanoseconds as bare integers."""
    if values.dtype in ("M8[ns]", "m8[ns]"):
        in_microseconds = values.astype(f"{values.dtype.kind}8[us]")
        return list(in_microseconds.tolist() if (in_microseconds == values).all() else values)
    return list(values.tolist())


def abridged(*columns: Any) -> list[Sequence[Any]]:
    """The rows of a grid with these columns, less the middle of a long one."""
    n = len(columns[0])
    shown = range(n) if n <= _MOST_ROWS else [*range(10), None, *range(n - 10, n)]
    return [["..." if row is None else column[row] for column in columns] for row in shown]


class Grid(NamedTuple):
    """The cells of a printed result, and lines of text to go under them."""

    header: Sequence[Any]
    rows: list[Sequence[Any]]
    notes: list[str]


class Tabular:
    """Prints the `Grid` that a subclass gives."""

    def _grid(self) -> Grid:
        raise NotImplementedError

    def __repr__(self) -> str:
        header, rows, notes = self._grid()
        cells = [[as_text(value) for value in row] for row in [header, *rows]]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in cells]
        return "\n".join(lines + [as_text(note) for note in notes])

    def _repr_html_(self) -> str:
        def tagged(tag: str, values: Sequence[Any]) -> str:
            return "".join(f"<{tag}>{html.escape(as_text(value))}</{tag}>" for value in values)

        header, rows, notes = self._grid()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        return (
            f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
            + tagged("p", notes)
        )


class RowTable(Tabular):
    """Iterates over the rows of its `to_dict`, from which pandas and polars make a frame."""

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[dict[str, Any]]:
        columns = self.to_dict()
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
