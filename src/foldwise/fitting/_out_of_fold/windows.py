"""Splits in time: the order of their rows, and the dates that they go by."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from ..._blocks import index_of
from ..._columns import encode
from ..._columns.times import Timeline, timeline
from ..._typing import Array
from ...splitters.time_series import GroupTimeSeriesSplit
from .._cv import is_given_by_hand, is_known
from .._run.cuts import Cut, Side


def _moves_forward(cuts: Sequence[Cut], times: Array) -> bool:
    return all(times[cut.rows(Side.TRAIN)].max() < times[cut.rows(Side.TEST)].min() for cut in cuts)


def _is_unknown(cv: Any) -> bool:
    return is_given_by_hand(cv) or not is_known(cv)


def _timeline_of_groups(cv: Any, cuts: Sequence[Cut], groups: Any) -> Timeline | None:
    """The groups as timestamps, if that is what they are to these splits."""
    if isinstance(cv, GroupTimeSeriesSplit):
        return timeline(groups, "groups")
    if groups is None or not _is_unknown(cv):
        return None
    try:
        times = timeline(groups, "groups")
    except ValueError:  # They are ids.
        return None
    return times if _moves_forward(cuts, times.codes[:]) else None


def _is_in_row_order(cv: Any, cuts: Sequence[Cut]) -> bool:
    return isinstance(cv, TimeSeriesSplit) or (
        _is_unknown(cv)
        and all(cut.rows(Side.TRAIN).max() < cut.rows(Side.TEST).min() for cut in cuts)
    )


def time_order(cv: Any, cuts: Sequence[Cut], groups: Any, n_rows: int) -> Array | None:
    """A number for each row that grows with time and is one for a whole group, or None.

    Splits that come from no known splitter are in time if they all train on what comes before.
    """
    if (times := _timeline_of_groups(cv, cuts, groups)) is not None:
        return times.codes[:]
    if not _is_in_row_order(cv, cuts):
        return None
    if groups is None or (codes := encode(groups, "groups")).size == 1:
        return np.arange(n_rows)
    return codes.translate(codes.first_rows)


def window_names(cv: Any, cuts: Sequence[Cut], X: Any, groups: Any) -> Array:
    """The first and last time that each split tests, or its number if the times are not known."""
    times, index = _timeline_of_groups(cv, cuts, groups), index_of(X)
    if times is not None and _is_unknown(cv) and times.codes.values.dtype.kind != "M":
        times = None
    has_dates = index is not None and index.dtype.kind == "M" and not index.hasnans
    if times is None and has_dates and _is_in_row_order(cv, cuts):
        times = timeline(index, "the index of X")
    if times is None:
        return np.arange(len(cuts))
    by_row = times.codes[:]
    tested = (by_row[cut.rows(Side.TEST)] for cut in cuts)
    ends = times.as_text([int(end) for codes in tested for end in (codes.min(), codes.max())])
    windows = zip(ends[::2], ends[1::2], strict=True)
    return np.array([first if first == last else f"{first} to {last}" for first, last in windows])
