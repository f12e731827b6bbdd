"""Forward-moving splits over timestamps that many rows may share."""

import datetime
import itertools
import numbers
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import KFold

from .._algorithms.cutting import TEST, TRAIN, UNUSED, cut_by_code
from .._blocks import Table
from .._columns import Codes, encode
from .._messages import some
from .._typing import Array, Split
from ._base import GroupsConsumer, Splitter

Span: TypeAlias = int | datetime.timedelta | np.timedelta64


def _checked(name: str, span: Any, least: int) -> Any:
    """A count as an integer, or a duration as a ``timedelta64``."""
    if isinstance(span, datetime.timedelta):
        span = span.to_numpy() if hasattr(span, "to_numpy") else np.timedelta64(span)
    if isinstance(span, np.timedelta64) and np.datetime_data(span.dtype)[0] in "YM":
        raise ValueError(f"{name} is in months or years, which vary in length. Give it in days.")
    if not isinstance(span, numbers.Integral) or np.int64(span) < least:
        raise ValueError(
            f"{name} must be a count of timestamps or a timedelta, and "
            f"{'above zero' if least else 'not negative'}. It is {span!r}."
        )
    return span if isinstance(span, np.timedelta64) else int(span)


def _timestamps(groups: Any) -> Codes:
    codes = encode(groups, "groups")
    if not codes.size or not isinstance(codes.values[0], str | bytes):
        return codes
    # As text, "10/1/2024" sorts before "9/1/2024", which would train on the future.
    try:
        times = encode(codes.values.astype(str).astype("datetime64"), "groups")
        if times.values[-1].astype("M8[Y]") > np.datetime64("9999"):
            raise ValueError("NumPy reads a date without hyphens as a year.")
    except ValueError as error:
        raise ValueError(
            f"groups holds text that is not a time like 2025-01-31, such as "
            f"{some(codes.values, 3)}. Convert it to dates, numbers or ISO 8601 with hyphens."
        ) from error
    return codes.relabel(times[:], times.size, lambda: times.values)


class GroupTimeSeriesSplit(Splitter, GroupsConsumer):
    """Train on the past and test on what follows, with no timestamp on both sides.

    Pass the timestamps as `groups`, in any row order: dates, numbers or ISO 8601 strings. Each size
    is a count of distinct timestamps, or a duration. With counts, this is scikit-learn's
    ``TimeSeriesSplit`` over the distinct timestamps.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test windows. The last ends at the last timestamp.
    max_train_size : int or timedelta, optional
        Roll a training window of this size, rather than expand it.
    test_size : int or timedelta, optional
        The size of a test window. By default, the timestamps over ``n_splits + 1``.
    gap : int or timedelta, default=0
        What to leave out before the first timestamp of each test window.

    Examples
    --------
    >>> for train, test in GroupTimeSeriesSplit(2).split(groups=[3, 1, 2, 2, 1]):
    ...     print(train, test)
    [1 4] [2 3]
    [1 2 3 4] [0]
    """

    _needs = ("groups",)

    def __init__(
        self,
        n_splits: int = 5,
        *,
        max_train_size: Span | None = None,
        test_size: Span | None = None,
        gap: Span = 0,
    ) -> None:
        self.n_splits = KFold(n_splits).n_splits
        self.max_train_size, self.test_size, self.gap = max_train_size, test_size, gap
        self._spans()

    def _spans(self) -> tuple[Any, Any, Any]:
        most, test = self.max_train_size, self.test_size
        return (
            None if most is None else _checked("max_train_size", most, 1),
            None if test is None else _checked("test_size", test, 1),
            _checked("gap", self.gap, 0),
        )

    def _windows(self, times: Array) -> list[tuple[slice, slice]]:
        most, size, gap = spans = self._spans()
        if any(isinstance(span, np.timedelta64) for span in spans) and times.dtype.kind not in "mM":
            raise ValueError(
                f"Durations need groups of dates or times, but they are {times.dtype}."
            )
        n, k = len(times), self.n_splits
        if n <= k:
            raise ValueError(f"n_splits={k} needs {k + 1} distinct timestamps, but groups has {n}.")

        def back(stop: int, span: Any, steps: int = 1) -> int:
            """Where a window starts that ends with ``times[stop - 1]``."""
            if isinstance(span, int):
                return max(stop - steps * span, 0)
            return int(np.searchsorted(times, times[stop - 1] - steps * span, "right"))

        size = n // (k + 1) if size is None else size
        bounds, windows = [back(n, size, steps) for steps in range(k, -1, -1)], []
        for split, (start, stop) in enumerate(itertools.pairwise(bounds)):
            if start == stop and start > 0:
                raise ValueError(
                    f"Test window {split} is empty: it holds no timestamp. Raise test_size."
                )
            end = (
                start - gap
                if isinstance(gap, int)
                else int(np.searchsorted(times, times[start] - gap))
            )
            if end <= 0:
                raise ValueError(
                    f"Too many splits: {k} test windows of {size} and a gap of {gap} leave none of "
                    f"the {n} timestamps to train on. Lower n_splits, test_size or gap."
                )
            windows.append((slice(0 if most is None else back(end, most), end), slice(start, stop)))
        return windows

    def _splits(self, table: Table) -> Iterator[Split]:
        codes = _timestamps(table.columns["groups"]).compact()
        for train, test in self._windows(codes.values):
            sides = np.full(codes.size, UNUSED, np.uint8)
            sides[train], sides[test] = TRAIN, TEST
            yield cut_by_code(codes, sides)
