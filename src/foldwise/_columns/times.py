"""Columns of times: their order, and the clock that they were written by."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._frames import frame_columns, is_a
from .._messages import list_some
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


@dataclass
class Timeline:
    """Codes in time order. `utc_offset` gives a code's offset in seconds, if there is a zone."""

    codes: Codes
    utc_offset: Callable[[int], int] | None = None


def _item(column: Any, row: int) -> Any:
    """One row, as the Python object that keeps its time zone."""
    taken = (
        column[row : row + 1] if isinstance(column, list | tuple) else take(column, np.array([row]))
    )
    items = taken.to_pylist() if hasattr(taken, "to_pylist") else taken
    item = next(iter(items))
    return next(iter(item)) if isinstance(item, list | np.ndarray) else item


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


def _split_zone(text: str) -> tuple[str, int]:
    zone = _ZONE.search(text)
    assert zone is not None
    sign, hours, minutes = zone.groups("0")
    return text[: zone.start()], (-60 if sign == "-" else 60) * (60 * int(hours) + int(minutes))


def _iso_shapes(texts: list[str]) -> list[re.Match[str]] | None:
    """The distinct forms of the texts, if all are ISO 8601."""
    shapes = set("\n".join(texts).translate(_ZEROED).split("\n"))
    matches = [match for match in map(_ISO_SHAPE.fullmatch, shapes) if match]
    # "0101" is a month and a day, or a time of day, rather than a year.
    if "0000" in shapes and any(len(text) == 4 and text < "1000" for text in texts):
        return None
    return matches if len(matches) == len(shapes) else None


def _from_text(codes: Codes, texts: list[str], name: str) -> Timeline:
    # As text, "10/1/2024" sorts before "9/1/2024". And NumPy reads "28-10-24" as the year 28.
    remedy = (
        "Convert it with pd.to_datetime, giving its format, or to numbers or ISO 8601 with hyphens."
    )
    if (shapes := _iso_shapes(texts)) is None:
        odd = next(text for text in texts if not _iso_shapes([text]))
        raise ValueError(f"{name} holds text that is not a time like 2025-01-31: {odd!r}. {remedy}")
    zoned = {shape["zone"] is not None for shape in shapes}
    if len(zoned) > 1:
        raise ValueError(f"{name} holds times with a UTC offset and times without. {remedy}")
    offsets = np.zeros(len(texts), np.int64)
    if True in zoned:
        texts, offsets[:] = map(list, zip(*map(_split_zone, texts), strict=True))
    try:
        instants, coarse = np.array(texts, "M8"), np.array(texts, "M8[s]")
        if True in zoned:
            instants, coarse = (own - offsets.astype("m8[s]") for own in (instants, coarse))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} holds text that is no time ({error}). {remedy}") from error
    require_representable(name, instants, coarse)
    times = encode(instants, name)
    by_code = np.empty(times.size, np.int64)
    by_code[times[:]] = offsets
    in_order = codes.relabel(times[:], times.size, lambda: times.values)
    return Timeline(in_order, by_code.item if True in zoned else None)


def _from_parts(parts: list[Any], name: str) -> Codes:
    """Times such as (year, month), in which each part must have an order in time."""
    codes = [timeline(part, name).codes for part in parts]
    is_date = [own.values.dtype.kind == "M" for own in codes]
    is_clock = [
        own.values.dtype.kind == "m" or isinstance(own.values[0], datetime.time) for own in codes
    ]
    if any(is_date) and not (is_date[0] and all(is_clock[1:])):
        raise ValueError(
            f"{name} pairs dates with other values, such as ids, so one date could fall on both "
            "sides. Pass the dates alone, for example with get_level_values."
        )
    return combine(codes)


def timeline(data: Any, name: str) -> Timeline:
    """Put a column in time order, refusing text whose order is in doubt."""
    codes = encode(data, name)
    if not codes.size:
        return Timeline(codes)
    column, first = (frame_columns(data) or [data])[0], codes.values[0]
    if is_a(column, "xarray", "DataArray") and column.ndim == 1:
        column = column.to_pandas()
    if is_a(column, "pandas", "MultiIndex"):
        return Timeline(_from_parts([*map(column.get_level_values, range(column.nlevels))], name))
    texts = codes.values.astype(str).tolist() if isinstance(first, str | bytes) else None
    # Real times keep their own order, since categories are often listed as they first appear.
    is_time = codes.values.dtype.kind in "mM" or (texts and _iso_shapes(texts))
    if not is_time and (places := _declared_order(column)) is not None:
        return Timeline(encode(places, name))
    if texts:
        return _from_text(codes, texts, name)
    if isinstance(first, tuple):
        if len(set(map(len, codes.values))) > 1:
            raise ValueError(
                f"{name} holds tuples of unequal length: {list_some(codes.values, 3)}."
            )
        ranks = _from_parts([list(part) for part in zip(*codes.values, strict=True)], name)
        return Timeline(codes.relabel(ranks[:], ranks.size, lambda: ranks.values))
    example = _item(column, 0) if codes.values.dtype.kind == "M" else None
    if not isinstance(example, datetime.datetime) or example.utcoffset() is None:
        return Timeline(codes)
    return Timeline(
        codes, lambda code: int(_item(column, codes.first_rows[code]).utcoffset().total_seconds())
    )
