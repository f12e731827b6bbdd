"""The error for bad values in a column, which can be counted across partitions."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._messages import counted
from .threads import on_this_thread

Result = TypeVar("Result")


class BadRowsError(ValueError):
    """`count` rows of `column` have the `problem`, a noun such as "missing value"."""

    def __init__(self, column: str, count: int, problem: str, first_row: int, remedy: str) -> None:
        super().__init__(column, count, problem, first_row, remedy)
        self.column, self.problem, self.remedy = column, problem, remedy
        self.count, self.first_row = count, first_row

    def __str__(self) -> str:
        return (
            f"{self.column} has {counted(self.count, self.problem)}, the first at row "
            f"{self.first_row}. {self.remedy}"
        )

    def moved(self, rows: int) -> "BadRowsError":
        """The same error, in a partition that has so many rows before it."""
        first_row = rows + self.first_row
        return BadRowsError(self.column, self.count, self.problem, first_row, self.remedy)

    def merge(self, later: "BadRowsError") -> "BadRowsError":
        is_alike = (later.column, later.problem) == (self.column, self.problem)
        count = self.count + later.count if is_alike else self.count
        return BadRowsError(self.column, count, self.problem, self.first_row, self.remedy)


def held(start: int, function: Callable[..., Result], *arguments: Any) -> Result | BadRowsError:
    """Do a Dask task's work on the rows from `start` on, holding back a `BadRowsError`.

    Raised at once, it would count the bad rows of this partition alone.
    """
    # Dask already keeps every core busy.
    with on_this_thread({}):
        try:
            return function(*arguments)
        except BadRowsError as error:
            return error.moved(start)


def merge_held(
    merge: Callable[[Result, Result], Result],
    earlier: Result | BadRowsError,
    later: Result | BadRowsError,
) -> Result | BadRowsError:
    """Merge two outcomes of `held`. An error wins over a result."""
    if isinstance(earlier, BadRowsError):
        return earlier.merge(later) if isinstance(later, BadRowsError) else earlier
    return later if isinstance(later, BadRowsError) else merge(earlier, later)


def released(outcome: Result | BadRowsError) -> Result:
    """The result that `held` gave, or its error, raised."""
    if isinstance(outcome, BadRowsError):
        raise outcome
    return outcome
