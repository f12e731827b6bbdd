"""Forward-moving splits over timestamps that many rows may share."""

import bisect
import datetime
import itertools
import numbers
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.model_selection import KFold

from .._algorithms.indices import TEST, TRAIN, UNUSED, indices_by_code
from .._blocks import Table
from .._columns.time_units import seconds
from .._columns.times import Timeline, timeline
from .._typing import Split
from ._base import RequestsGroups

# A count of distinct timestamps, or a duration: as the user gives it, and once it is checked.
Span: TypeAlias = int | datetime.timedelta | np.timedelta64
CheckedSpan: TypeAlias = int | np.timedelta64

_HOUR = 3600
_DAY = 24 * _HOUR
_UNITS_OF_NO_FIXED_LENGTH = ("Y", "M", "generic")


class _Spans(NamedTuple):
    """The splitter's sizes, checked."""

    max_train_size: CheckedSpan | None
    test_size: CheckedSpan | None
    gap: CheckedSpan


class _Windows(NamedTuple):
    """One split, as slices of the distinct timestamps in time order."""

    train: slice
    test: slice


def _checked_span(name: str, span: Span, least: int) -> CheckedSpan:
    """A count as an integer, or a duration as a ``timedelta64``."""
    if isinstance(span, datetime.timedelta):
        # pandas' Timedelta keeps its nanoseconds through to_numpy().
        span = span.to_numpy() if hasattr(span, "to_numpy") else np.timedelta64(span)
    if isinstance(span, np.timedelta64):
        unit, _ = np.datetime_data(span.dtype)
        if unit in _UNITS_OF_NO_FIXED_LENGTH:
            raise ValueError(
                f"{name} is in months, years or no unit, so it has no fixed length. "
                "Give it in days."
            )
    # NumPy counts a timedelta64 as Integral.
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
    n_changes = np.count_nonzero(np.diff(offsets))
    n_days = (seconds(values[-1]) - seconds(values[0])) / _DAY
    return bool(np.ptp(offsets) <= 2 * _HOUR and n_changes <= 1 + n_days / 60)


def _clock(times: Timeline, span: np.timedelta64) -> Callable[[int], Fraction]:
    """The seconds at each timestamp. Whole days go by the local clock, so some have 23 hours."""
    values = times.codes.values
    utc_offset = times.utc_offset
    if utc_offset is not None and _is_whole_days(span) and _keeps_one_calendar(times):
        return lambda code: seconds(values[code]) + utc_offset(code)
    return lambda code: seconds(values[code])


def _is_whole_days(span: np.timedelta64) -> bool:
    length = seconds(span)
    return length > 0 and length % _DAY == 0


def _start_of_window(times: Timeline, stop: int, span: CheckedSpan, n_windows: int = 1) -> int:
    """The first timestamp of a run of windows whose last timestamp is number ``stop - 1``."""
    if n_windows == 0:
        return stop
    if isinstance(span, int):
        return max(stop - n_windows * span, 0)
    clock = _clock(times, span)
    opening_time = clock(stop - 1) - n_windows * seconds(span)
    return bisect.bisect_right(range(stop), opening_time, key=clock)


def _start_of_gap(times: Timeline, stop: int, gap: CheckedSpan) -> int:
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

    Raises
    ------
    ValueError
        If a size is out of range or in months or years, a duration meets timestamps that are not
        times, text is not ISO 8601, or a training or test window would be empty.

    See Also
    --------
    TimeSeriesSplit : For rows in time order, with one row to a timestamp.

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
        self.max_train_size = max_train_size
        self.test_size = test_size
        self.gap = gap
        self._checked_spans()

    def _checked_spans(self) -> _Spans:
        """Check the sizes. Each ``split`` does so again, since they may have been set anew."""
        max_train_size = test_size = None
        if self.max_train_size is not None:
            max_train_size = _checked_span("max_train_size", self.max_train_size, least=1)
        if self.test_size is not None:
            test_size = _checked_span("test_size", self.test_size, least=1)
        return _Spans(max_train_size, test_size, _checked_span("gap", self.gap, least=0))

    def _windows(self, times: Timeline) -> list[_Windows]:
        """The windows of every split, so that any error comes before the first is yielded."""
        spans = self._checked_spans()
        n, k = times.codes.size, self.n_splits
        dtype = times.codes.values.dtype
        if dtype.kind not in "mM" and any(isinstance(span, np.timedelta64) for span in spans):
            raise ValueError(f"Durations need groups of dates or times, but they are {dtype}.")
        if n <= k:
            raise ValueError(f"n_splits={k} needs {k + 1} distinct timestamps, but groups has {n}.")
        test_size = n // (k + 1) if spans.test_size is None else spans.test_size
        bounds = [_start_of_window(times, n, test_size, k - split) for split in range(k + 1)]
        windows = []
        for split, (test_start, test_stop) in enumerate(itertools.pairwise(bounds)):
            if test_start == test_stop and test_start > 0:
                raise ValueError(
                    f"Test window {split} is empty: it holds no timestamp. Raise test_size."
                )
            train_stop = _start_of_gap(times, test_start, spans.gap)
            if train_stop <= 0:
                raise ValueError(
                    f"Too many splits: {k} test windows of {test_size} and a gap of {spans.gap} "
                    f"leave none of the {n} timestamps to train on. Lower n_splits, test_size or "
                    "gap."
                )
            train_start = 0
            if spans.max_train_size is not None:
                train_start = _start_of_window(times, train_stop, spans.max_train_size)
            windows.append(_Windows(slice(train_start, train_stop), slice(test_start, test_stop)))
        return windows

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        times = timeline(table.columns["groups"], "groups")
        codes = times.codes.compact()
        for train, test in self._windows(times):
            side_of_timestamp = np.full(codes.size, UNUSED, np.uint8)
            side_of_timestamp[train] = TRAIN
            side_of_timestamp[test] = TEST
            yield indices_by_code(codes, side_of_timestamp)
