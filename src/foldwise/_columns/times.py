"""Columns of times: their order, and the clock that they were written by."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._blocks import is_dask
from .._frames import frame_columns, is_a
from .._messages import list_some
from .._typing import Array
from .codes import Codes
from .encoding import combine, encode
from .taking import take
from .time_units import require_representable

# Text is matched with every digit turned to 0, which leaves few distinct shapes.
_ZEROED = str.maketrans("123456789", "0" * 9)
_ISO_SHAPE = re.compile(
    r"0000(-00(-00([T ]00(:00(:00(\.0+)?)?)?(?P<zone> ?(Z|[+-]00(:?00)?))?)?)?)?"
)
_ZONE = re.compile(r" ?(?:Z|([+-])(\d\d):?(\d\d)?)$")
_SHOWN_UNITS = ("D", "m", "s", "ms", "us")


@dataclass
class Timeline:
    """Codes in time order. `utc_offset` gives a code's offset in seconds, if there is a zone."""

    codes: Codes
    utc_offset: Callable[[int], int] | None = None
    # The user's own column, if the codes' values are only places in an order that it declares.
    labels: Any = None

    def as_text(self, codes: list[int]) -> list[str]:
        """Some times as they were written: on the local clock, and no finer than they need."""
        if self.labels is not None:
            return [str(_item(self.labels, self.codes.first_rows[code])) for code in codes]
        values = self.codes.values[codes]
        if values.dtype.kind != "M":
            return [
                str(value) for value in (values if values.dtype.kind == "m" else values.tolist())
            ]
        if self.utc_offset is not None:
            values = values + np.array([self.utc_offset(code) for code in codes], "m8[s]")
        exact = (unit for unit in _SHOWN_UNITS if (values.astype(f"M8[{unit}]") == values).all())
        shown = values.astype(f"M8[{next(exact, 'ns')}]")
        return [text.replace("T", " ") for text in np.datetime_as_string(shown).tolist()]


class _ZonedText(NamedTuple):
    """A time as text without its zone, and the zone's offset from UTC in seconds."""

    local_time: str
    utc_offset: int


def _item(column: Any, row: int) -> Any:
    """One row, as the Python object that keeps its time zone."""
    if isinstance(column, list | tuple):
        item = column[row]
    else:
        taken = take(column, np.array([row]))
        item = next(iter(taken.to_pylist() if hasattr(taken, "to_pylist") else taken))
    # A matrix of one column gives a row of one item.
    return next(iter(item)) if isinstance(item, list | np.ndarray) else item


def time_zone(column: Any) -> datetime.tzinfo | None:
    """That of a column of times, which must have a row."""
    if is_dask(column):
        dtype = getattr(column.dtype, "pyarrow_dtype", column.dtype)
        return getattr(getattr(dtype, "categories", dtype), "tz", None)
    return getattr(_item(column, 0), "tzinfo", None)


def _declared_order(column: Any) -> Any:
    """For an ordered categorical, each row's place among the categories. Otherwise None."""
    if is_a(column, "pandas", "Series", "Index"):
        column = column.array
    if is_a(column, "pandas", "Categorical"):
        return column.codes if column.ordered else None
    if is_a(column, "polars", "Series"):
        return column.to_physical() if is_a(column.dtype, "polars", "Enum") else None
    if is_a(column, "pandas.arrays", "ArrowExtensionArray"):
        column = column.__arrow_array__()
    if is_a(column, "pyarrow", "Array", "ChunkedArray") and getattr(column.type, "ordered", False):
        return (column.combine_chunks() if hasattr(column, "chunks") else column).indices
    return None


def declared_places(column: Any, values: Array, first_rows: Callable[[], Array]) -> Array | None:
    """For an ordered categorical, the places of its distinct `values` among the categories."""
    if is_dask(column):
        is_ordered = getattr(column.dtype, "ordered", False)
        return column.dtype.categories.get_indexer(values) if is_ordered else None
    places = _declared_order(column)
    return None if places is None else np.asarray(places)[first_rows()]


def _split_zone(text: str) -> _ZonedText:
    zone = _ZONE.search(text)
    assert zone is not None
    sign, hours, minutes = zone.groups("0")
    offset = 3600 * int(hours) + 60 * int(minutes)
    return _ZonedText(text[: zone.start()], -offset if sign == "-" else offset)


def _iso_shapes(texts: list[str]) -> list[re.Match[str]] | None:
    """The distinct forms of the texts, if all are ISO 8601."""
    shapes = set("\n".join(texts).translate(_ZEROED).split("\n"))
    matches = [match for match in map(_ISO_SHAPE.fullmatch, shapes) if match]
    # "0101" is a month and a day, or a time of day, rather than a year.
    if "0000" in shapes and any(len(text) == 4 and text < "1000" for text in texts):
        return None
    return matches if len(matches) == len(shapes) else None


def _from_text(codes: Codes, texts: list[str], name: str) -> Timeline:
    """Order the distinct `texts` of a column by the instants that they name."""
    # As text, "10/1/2024" sorts before "9/1/2024". And NumPy reads "28-10-24" as the year 28.
    remedy = (
        "Convert it with pd.to_datetime, giving its format, or to numbers or ISO 8601 with hyphens."
    )
    if (shapes := _iso_shapes(texts)) is None:
        odd = next(text for text in texts if not _iso_shapes([text]))
        raise ValueError(f"{name} holds text that is not a time like 2025-01-31: {odd!r}. {remedy}")
    has_zone = [shape["zone"] is not None for shape in shapes]
    is_zoned = any(has_zone)
    if is_zoned and not all(has_zone):
        raise ValueError(f"{name} holds times with a UTC offset and times without. {remedy}")
    offsets = np.zeros(len(texts), np.int64)
    if is_zoned:
        zoned = [_split_zone(text) for text in texts]
        texts = [time.local_time for time in zoned]
        offsets[:] = [time.utc_offset for time in zoned]
    try:
        instants = np.array(texts, "M8")
        in_seconds = np.array(texts, "M8[s]")
        if is_zoned:
            instants = instants - offsets.astype("m8[s]")
            in_seconds = in_seconds - offsets.astype("m8[s]")
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} holds text that is no time ({error}). {remedy}") from error
    require_representable(name, instants, in_seconds)
    times = encode(instants, name)
    offset_of_code = np.empty(times.size, np.int64)
    offset_of_code[times[:]] = offsets
    in_order = codes.relabel(times[:], times.size, lambda: times.values)
    return Timeline(in_order, offset_of_code.item if is_zoned else None)


def _is_time_of_day(field: Codes) -> bool:
    return field.values.dtype.kind == "m" or isinstance(field.values[0], datetime.time)


def _from_fields(columns: list[Any], name: str) -> Codes:
    """Times such as (year, month), in which each field must have an order in time."""
    fields = [timeline(column, name).codes for column in columns]
    is_date = [field.values.dtype.kind == "M" for field in fields]
    is_date_then_time = is_date[0] and all(map(_is_time_of_day, fields[1:]))
    if any(is_date) and not is_date_then_time:
        raise ValueError(
            f"{name} pairs dates with other values, such as ids, so one date could fall on both "
            "sides. Pass the dates alone, for example with get_level_values."
        )
    return combine(fields)


def _from_tuples(codes: Codes, name: str) -> Timeline:
    """Order a column of tuples by their fields."""
    if len(set(map(len, codes.values))) > 1:
        raise ValueError(f"{name} holds tuples of unequal length: {list_some(codes.values, 3)}.")
    ranks = _from_fields([list(field) for field in zip(*codes.values, strict=True)], name)
    return Timeline(codes.relabel(ranks[:], ranks.size, lambda: ranks.values))


def _from_dates(codes: Codes, column: Any) -> Timeline:
    """Dates are in order already, but only the user's column still knows their zone."""
    example = _item(column, 0)
    if not isinstance(example, datetime.datetime) or example.utcoffset() is None:
        return Timeline(codes)

    def utc_offset(code: int) -> int:
        return int(_item(column, codes.first_rows[code]).utcoffset().total_seconds())

    return Timeline(codes, utc_offset)


def timeline(data: Any, name: str) -> Timeline:
    """Put a column in time order, refusing text whose order is in doubt."""
    codes = encode(data, name)
    if not codes.size:
        return Timeline(codes)
    columns = frame_columns(data)
    column = columns[0] if columns else data
    if is_a(column, "xarray", "DataArray") and column.ndim == 1:
        column = column.to_pandas()
    if is_a(column, "pandas", "MultiIndex"):
        levels = [column.get_level_values(level) for level in range(column.nlevels)]
        return Timeline(_from_fields(levels, name))
    first_value = codes.values[0]
    texts = codes.values.astype(str).tolist() if isinstance(first_value, str | bytes) else None
    # Real times keep their own order, since categories are often listed as they first appear.
    is_time = codes.values.dtype.kind in "mM" or (texts and _iso_shapes(texts))
    if not is_time and (places := _declared_order(column)) is not None:
        return Timeline(encode(places, name), labels=column)
    if texts:
        return _from_text(codes, texts, name)
    if isinstance(first_value, tuple):
        return _from_tuples(codes, name)
    return _from_dates(codes, column) if codes.values.dtype.kind == "M" else Timeline(codes)
