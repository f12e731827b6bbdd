"""Forward-moving splits over timestamps that many rows may share."""

import bisect
import datetime
import itertools
import numbers
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import KFold

from .._algorithms.indices import TEST, TRAIN, UNUSED, indices_by_code
from .._blocks import Table
from .._columns.time_units import seconds
from .._columns.times import Timeline, timeline
from .._typing import Split
from ._base import RequestsGroups

Span: TypeAlias = int | datetime.timedelta | np.timedelta64

_DAY = 86_400


def _checked(name: str, span: Any, least: int) -> Any:
    """A count as an integer, or a duration as a ``timedelta64``."""
    if isinstance(span, datetime.timedelta):
        span = span.to_numpy() if hasattr(span, "to_numpy") else np.timedelta64(span)
    if isinstance(span, np.timedelta64) and np.datetime_data(span.dtype)[0] in (
        "Y",
        "M",
        "generic",
    ):
        raise ValueError(
            f"{name} is in months, years or no unit, so it has no fixed length. Give it in days."
        )
    if not isinstance(span, numbers.Integral) or np.int64(span) < least:
        raise ValueError(
            f"{name} must be a count of timestamps or a timedelta, and "
            f"{'above zero' if least else 'not negative'}. It is {span!r}."
        )
    return span if isinstance(span, np.timedelta64) else int(span)


def _keeps_one_calendar(times: Timeline) -> bool:
    """Whether the UTC offsets could be one place's: close together, and changing seldom."""
    if times.utc_offset is None:
        return False
    values = times.codes.values
    sampled = np.unique(np.linspace(0, len(values) - 1, 32).astype(int))
    offsets = np.array([times.utc_offset(code) for code in sampled.tolist()])
    days = (seconds(values[-1]) - seconds(values[0])) / _DAY
    return bool(np.ptp(offsets) <= 7200 and np.count_nonzero(np.diff(offsets)) <= 1 + days / 60)


def _clock(times: Timeline, span: np.timedelta64) -> Callable[[int], Fraction]:
    """The seconds at each timestamp. Whole days go by the local clock, so some have 23 hours."""
    values, offset = times.codes.values, times.utc_offset
    if offset and seconds(span) % _DAY == 0 and seconds(span) and _keeps_one_calendar(times):
        return lambda code: seconds(values[code]) + offset(code)
    return lambda code: seconds(values[code])


def _start_of_window(times: Timeline, stop: int, span: Any, steps: int = 1) -> int:
    """The first timestamp of `steps` windows whose last timestamp is number ``stop - 1``."""
    if isinstance(span, int) or not steps:
        return max(stop - steps * span, 0) if steps else stop
    clock = _clock(times, span)
    return bisect.bisect_right(range(stop), clock(stop - 1) - steps * seconds(span), key=clock)


def _start_of_gap(times: Timeline, stop: int, gap: Any) -> int:
    """The first timestamp that is within `gap` of timestamp number `stop`."""
    if isinstance(gap, int):
        return stop - gap
    clock = _clock(times, gap)
    return bisect.bisect_left(range(stop), clock(stop) - seconds(gap), key=clock)


class GroupTimeSeriesSplit(RequestsGroups):
    """Train on the past and test on what follows, with no timestamp on both sides.

    Pass the timestamps as `groups`, in any row order: dates, numbers, ISO 8601 strings or an
    ordered categorical. Each size is a count of distinct timestamps, or a duration. With counts,
    this is scikit-learn's ``TimeSeriesSplit`` over the distinct timestamps. A duration of whole
    days goes by the calendar of the timestamps' own time zone.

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

    _required_inputs = ("groups",)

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

    def _windows(self, times: Timeline) -> list[tuple[slice, slice]]:
        most, size, gap = spans = self._spans()
        n, k, dtype = times.codes.size, self.n_splits, times.codes.values.dtype
        if any(isinstance(span, np.timedelta64) for span in spans) and dtype.kind not in "mM":
            raise ValueError(f"Durations need groups of dates or times, but they are {dtype}.")
        if n <= k:
            raise ValueError(f"n_splits={k} needs {k + 1} distinct timestamps, but groups has {n}.")
        size = n // (k + 1) if size is None else size
        bounds, windows = (
            [_start_of_window(times, n, size, steps) for steps in range(k, -1, -1)],
            [],
        )
        for split, (start, stop) in enumerate(itertools.pairwise(bounds)):
            if start == stop and start > 0:
                raise ValueError(
                    f"Test window {split} is empty: it holds no timestamp. Raise test_size."
                )
            end = _start_of_gap(times, start, gap)
            if end <= 0:
                raise ValueError(
                    f"Too many splits: {k} test windows of {size} and a gap of {gap} leave none of "
                    f"the {n} timestamps to train on. Lower n_splits, test_size or gap."
                )
            first = 0 if most is None else _start_of_window(times, end, most)
            windows.append((slice(first, end), slice(start, stop)))
        return windows

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        times = timeline(table.columns["groups"], "groups")
        codes = times.codes.compact()
        for train, test in self._windows(times):
            sides = np.full(codes.size, UNUSED, np.uint8)
            sides[train], sides[test] = TRAIN, TEST
            yield indices_by_code(codes, sides)
