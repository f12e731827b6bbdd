"""Splits in time: the order of their rows, and the dates that they go by."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from ..._blocks import index_of
from ..._columns import encode
from ..._columns.times import Timeline, timeline
from ..._typing import Array
from ...splitters.time_series import GroupTimeSeriesSplit
from .._cv_kinds import is_given_by_hand, is_known
from .._run.cuts import Cut, Side

_KINDS_OF_DATES = ("datetime64", "datetime", "date", "period")


class Chronology(NamedTuple):
    """The time of each row. If it is not known, the rows themselves are in order."""

    times: Timeline | None

    def order(self, groups: Any, n_rows: int) -> Array:
        """A number for each row that grows with time, and is the same throughout a group."""
        order = np.arange(n_rows) if self.times is None else self.times.codes[:]
        if groups is None or (codes := encode(groups, "groups")).size == 1:
            return order
        earliest = np.full(codes.size, order.max(), order.dtype)
        np.minimum.at(earliest, codes[:], order)
        return codes.translate(earliest)

    def window_names(self, cuts: Sequence[Cut]) -> Array | None:
        """The first and last time that each split tests."""
        if self.times is None:
            return None
        by_row = self.times.codes[:]
        tested = (by_row[cut.rows(Side.TEST)] for cut in cuts)
        ends = self.times.as_text([int(end) for each in tested for end in (each.min(), each.max())])
        windows = zip(ends[::2], ends[1::2], strict=True)
        return np.array(
            [first if first == last else f"{first} to {last}" for first, last in windows]
        )


def _moves_forward(cuts: Sequence[Cut], order: Array) -> bool:
    return all(
        order[cut.rows(Side.TRAIN)].max() <= order[cut.rows(Side.TEST)].min() for cut in cuts
    )


def _dates_of_index(X: Any) -> Timeline | None:
    index = index_of(X)
    is_dated = index is not None and index.inferred_type in _KINDS_OF_DATES and not index.hasnans
    return timeline(index, "the index of X") if is_dated else None


def _dates_of_groups(groups: Any) -> Timeline | None:
    try:
        times = None if groups is None else timeline(groups, "groups")
    except ValueError:  # They are ids.
        return None
    return times if times is not None and times.codes.values.dtype.kind == "M" else None


def _inferred(cuts: Sequence[Cut], X: Any, groups: Any, n_rows: int) -> Chronology | None:
    """Splits of unknown origin are in time if they all train on what comes before their tests."""
    for times in (_dates_of_groups(groups), _dates_of_index(X)):
        if times is not None and times.codes.size > 1 and _moves_forward(cuts, times.codes[:]):
            return Chronology(times)
    # Without dates, one split may be any hold-out whose test rows were put last.
    if len(cuts) == 1:
        return None
    if _moves_forward(cuts, np.arange(n_rows)):
        return Chronology(None)
    codes = None if groups is None else encode(groups, "groups")
    is_numbered = codes is not None and codes.size > 1 and codes.values.dtype.kind in "iuf"
    if codes is not None and is_numbered and _moves_forward(cuts, codes[:]):
        return Chronology(Timeline(codes))
    return None


def chronology_of(
    cv: Any, cuts: Sequence[Cut], X: Any, groups: Any, n_rows: int
) -> Chronology | None:
    """None unless the splits are in time."""
    if isinstance(cv, GroupTimeSeriesSplit):
        return Chronology(timeline(groups, "groups"))
    if not isinstance(cv, TimeSeriesSplit):
        is_unknown = is_given_by_hand(cv) or not is_known(cv)
        return _inferred(cuts, X, groups, n_rows) if is_unknown else None
    times = _dates_of_index(X)
    if times is not None and not _moves_forward(cuts, times.codes[:]):
        raise ValueError(
            "TimeSeriesSplit takes the rows to be in time order, but by the index of X it would "
            "train on the future. Sort the rows, or use GroupTimeSeriesSplit with groups=X.index."
        )
    return Chronology(times)
