"""Columns of Python objects, which mostly turn out to hold something plainer."""

import datetime
import numbers
import uuid
from decimal import Decimal
from typing import Any

import numpy as np

from .._blocks import as_kernel_array
from .._typing import Array
from .codes import Codes, count
from .containers import as_array
from .errors import refuse_rows


def is_missing(item: object) -> bool:
    """Whether `item` is None, NaN, NaT, masked or pandas' NA, or a tuple that holds one."""
    if isinstance(item, tuple):
        return any(map(is_missing, item))
    try:
        return item is None or item is np.ma.masked or bool(item != item)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def refuse_missing(name: str, objects: Array) -> None:
    """Raise if any row of an object array is missing."""

    def are_missing(items: Array) -> Array:
        # Python may compare NaN in a way that raises the processor's flag, of which NumPy warns.
        with np.errstate(invalid="ignore"):
            return np.asarray(np.frompyfunc(is_missing, 1, 1)(items), bool)

    refuse_rows(name, objects, are_missing)


def _has_zone(item: object) -> bool:
    if isinstance(item, tuple):
        return any(map(_has_zone, item))
    return isinstance(item, datetime.datetime) and item.tzinfo is not None


def _as_instant(item: Any) -> Any:
    """Fix a time's offset. Within one zone, Python compares clocks, and an hour comes twice."""
    if not _has_zone(item):
        return item
    if isinstance(item, tuple):
        return tuple(map(_as_instant, item))
    return item.replace(tzinfo=datetime.timezone(item.utcoffset()))


def _plain(item: Any) -> Any:
    """The value that other containers would hold in place of `item`."""
    if isinstance(item, uuid.UUID):
        return str(item)
    if _has_zone(item):
        return _plain(item.replace(tzinfo=None)) - np.timedelta64(item.utcoffset(), "s")
    if hasattr(item, "to_numpy"):  # pandas' scalars keep their nanoseconds this way.
        return item.to_numpy()
    if isinstance(item, datetime.date):
        return np.datetime64(item)
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    if isinstance(item, Decimal) and item.is_finite() and item == int(item):
        return int(item)
    return item


def _plain_values(items: list[Any], name: str) -> Array:
    """Distinct objects as an array, of numbers or dates where NumPy has a dtype for them."""
    if isinstance(items[0], uuid.UUID | datetime.date | datetime.timedelta | Decimal):
        items = [_plain(item) for item in items]
    if isinstance(items[0], numbers.Number | np.bool_ | np.datetime64):
        return as_array(items, name)
    return np.fromiter(items, object, len(items))


def encode_objects(objects: Array, name: str) -> Codes:
    """Encode anything that can be hashed and sorted."""
    items = objects.tolist()
    try:
        distinct = list(dict.fromkeys(items))
        if any(map(is_missing, distinct)):
            refuse_missing(name, objects)
        if isinstance(distinct[0], datetime.datetime | tuple) and any(map(_has_zone, distinct)):
            items = list(map(_as_instant, items))
            distinct = list(dict.fromkeys(items))
        if isinstance(distinct[0], numbers.Real) and (np.inf in distinct or -np.inf in distinct):
            refuse_rows(name, objects, lambda items: abs(items) == np.inf, "infinite value")
        # A UUID compares in Python, its integer in C.
        if all(isinstance(item, uuid.UUID) for item in distinct):
            distinct.sort(key=lambda item: item.int)
        else:
            distinct.sort()
    except TypeError as error:
        kinds = ", ".join(sorted({type(item).__name__ for item in items}))
        if "MaskedConstant" in kinds:
            refuse_missing(name, objects)
        raise ValueError(
            f"{name} holds values that cannot be put in one order (types: {kinds}). "
            "Convert them to a single type, such as numbers or strings."
        ) from error
    code_of_item = dict(zip(distinct, range(len(distinct)), strict=True))
    keys = as_kernel_array(np.fromiter(map(code_of_item.__getitem__, items), np.int64, len(items)))
    return Codes(keys, count(keys, len(distinct)), lambda: _plain_values(distinct, name))
