"""Time splits never train on the future, however the times are written."""

import datetime
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import foldwise as fw

from .helpers import assert_same_splits

NEW_YORK = zoneinfo.ZoneInfo("America/New_York")
DAY = datetime.timedelta(1)


def order_of(groups):
    """The rows in the order that an expanding window meets them."""
    splits = list(fw.GroupTimeSeriesSplit(len(groups) - 1).split(groups=groups))
    return [splits[0][0].item(), *(test.item() for _, test in splits)]


@pytest.mark.parametrize(
    "texts",
    [
        ["28-10-24", "29-10-24", "01-11-24"],
        ["10-11", "11-11", "01-12"],
        ["9", "10", "11"],
        ["1230", "1231", "0101"],
        ["2024-01-01", "2024-01-02", "today"],
        ["2024-01-01", "2024-01-02", "NaT"],
        ["2024-01-01", "2024-01-02", "2024-13-01"],
        ["2024-01-01T00:00Z", "2024-01-02T00:00Z", "2024-01-01T23:00"],
        [b"28-10-24", b"29-10-24", b"01-11-24"],
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Categorical, pl.Series, pa.array])
def test_text_whose_order_is_in_doubt(texts, container):
    with pytest.raises(ValueError, match=r"pd\.to_datetime"):
        order_of(container(texts))


def test_text_in_time_order():
    assert order_of(["2024-01-02", "2024-01-01 10:00", "2024-01-01T09:30:00.5"]) == [2, 1, 0]
    zoned = ["2024-01-01T23:00-05:00", "2024-01-02T01:00Z", "2024-01-02T05:00+0530"]
    assert order_of(zoned) == [2, 1, 0]
    assert order_of(["9999-12-31", "2024-01-01T00:00:00.000001", "0001-01-01"]) == [2, 1, 0]


_FINE, _FAR = "2024-01-01T00:00:00.000000001", "9999-12-31"


@pytest.mark.parametrize(
    "groups",
    [
        [_FAR, _FINE, "2024-01-02"],
        [np.datetime64(text) for text in (_FAR, _FINE, "2024-01-02")],
        np.array([np.datetime64(text) for text in (_FAR, _FINE, "2024-01-02")], object),
        [datetime.datetime(9999, 12, 31), pd.Timestamp(_FINE), pd.Timestamp("2024-01-02")],
    ],
)
def test_a_far_time_beside_nanoseconds(groups):
    with pytest.raises(ValueError, match=r"9999-12-31.*does not fit"):
        order_of(groups)


def test_durations_never_wrap_round():
    days = np.array([_FAR, "2024-01-01", "2024-01-02", "2024-01-03"], "M8[D]")
    cv = fw.GroupTimeSeriesSplit(2, gap=np.timedelta64(1, "ns"))
    assert [train.tolist() for train, _ in cv.split(groups=days)] == [[1, 2], [1, 2, 3]]
    cv = fw.GroupTimeSeriesSplit(2, max_train_size=400 * 365 * DAY)
    assert [train.tolist() for train, _ in cv.split(groups=days[1:].astype("M8[ns]"))] == [
        [0],
        [0, 1],
    ]


def _in_arrow(values, categories):
    places = [categories.index(value) for value in values]
    return pa.DictionaryArray.from_arrays(places, categories, ordered=True)


ORDERED = {
    "pandas": lambda v, c: pd.Categorical(v, c, ordered=True),
    "pandas frame": lambda v, c: pd.DataFrame({"t": pd.Categorical(v, c, ordered=True)}),
    "pandas index": lambda v, c: pd.CategoricalIndex(v, c, ordered=True),
    "xarray": lambda v, c: pd.DataFrame({"t": pd.Categorical(v, c, True)}).to_xarray()["t"],
    "pandas arrow": lambda v, c: pd.Series(pd.arrays.ArrowExtensionArray(_in_arrow(v, c))),
    "arrow": lambda v, c: pa.chunked_array([_in_arrow(v[:1], c), _in_arrow(v[1:], c)]),
    "polars": lambda v, c: pl.Series([*map(str, v)], dtype=pl.Enum([*map(str, c)])),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_ordered_categories(kind):
    for months in ([11, 12, 1, 2, 3], ["Nov", "Dec", "Jan", "Feb", "Mar"]):
        assert order_of(ORDERED[kind](months[3::-1], months)) == [3, 2, 1, 0]
    dates = ["2024-03-01", "2024-01-01", "2024-02-01"]
    assert order_of(ORDERED[kind](dates, dates)) == [1, 2, 0]


def test_tuples_and_categories_with_no_order():
    assert order_of(pd.Categorical([11, 12, 1], [11, 12, 1])) == [2, 0, 1]
    assert order_of(pd.Series([(2024, 1), (2023, 12), (2023, 2)])) == [2, 1, 0]
    months = pd.Categorical(["Jan", "Dec", "Nov"], ["Nov", "Dec", "Jan"], ordered=True)
    assert order_of(pd.MultiIndex.from_arrays([[1, 1, 1], months])) == [2, 1, 0]
    days = pd.to_datetime(["2024-01-02", "2024-01-01", "2024-01-01"])
    assert order_of(pd.MultiIndex.from_arrays([days, pd.to_timedelta([0, 5, 1], "h")])) == [2, 1, 0]
    for panel in ([days, [7, 7, 8]], [[7, 7, 8], days]):
        with pytest.raises(ValueError, match="Pass the dates alone"):
            order_of(pd.MultiIndex.from_arrays(panel))
    with pytest.raises(ValueError, match="'Dec'"):
        order_of(pd.Series([(2024, "Jan"), (2023, "Dec"), (2023, "Feb")]))


ZONED = {
    "index": lambda times: times,
    "frame": lambda times: pd.DataFrame({"t": times}),
    "categorical": pd.Categorical,
    "polars": lambda times: pl.from_pandas(times),
    "arrow": pa.array,
    "datetimes": lambda times: list(times.to_pydatetime()),
    "text": lambda times: [time.isoformat() for time in times],
}


@pytest.mark.parametrize("kind", ZONED)
@pytest.mark.parametrize("last", ["2024-03-20", "2023-11-14"])
def test_whole_days_count_on_the_columns_own_calendar(kind, last):
    naive = pd.date_range(end=last, periods=60)[np.random.default_rng(0).permutation(60)]
    for options in (
        {"test_size": 7 * DAY},
        {"test_size": 2 * DAY, "gap": 9 * DAY, "max_train_size": 4 * DAY},
        {"test_size": 1, "max_train_size": np.timedelta64(2, "W")},
    ):
        cv = fw.GroupTimeSeriesSplit(3, **options)
        zoned = ZONED[kind](naive.tz_localize(NEW_YORK))
        assert_same_splits(cv.split(groups=zoned), cv.split(groups=naive))


def test_hours_and_mixed_zones_count_elapsed_time():
    hours = pd.date_range(end="2024-03-10 12:00", periods=100, freq="h", tz=NEW_YORK)
    mixed = [time.tz_convert(["America/Chicago", NEW_YORK][i % 2]) for i, time in enumerate(hours)]
    for groups, span, sizes in [
        (hours, 12, [12, 12]),
        (hours, 24, [24, 23]),
        (mixed, 24, [24, 24]),
    ]:
        cv = fw.GroupTimeSeriesSplit(2, test_size=datetime.timedelta(hours=span))
        assert [len(test) for _, test in cv.split(groups=groups)] == sizes


def test_an_hour_that_comes_twice():
    def at(minute, fold):
        return datetime.datetime(2023, 11, 5, 1, minute, tzinfo=NEW_YORK, fold=fold)

    times, cv = [at(30, 1), at(30, 0), at(10, 1), at(50, 0)], fw.HashKFold(1000)
    in_utc = pd.to_datetime([time.astimezone(datetime.UTC) for time in times])
    assert order_of(times) == [1, 3, 2, 0]
    assert fw.strata(pd.Series([(1, time) for time in times])).tolist() == [3, 0, 2, 1]
    assert np.array_equal(cv.assign(groups=times).ids, cv.assign(groups=in_utc).ids)
    assert fw.LeaveOneGroupOut().get_n_splits(groups=times) == 4
