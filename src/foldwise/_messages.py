"""Wording that errors and warnings share."""

import inspect
import warnings
from collections.abc import Sequence

import numpy as np

from ._typing import Array


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest line outside this package."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("foldwise."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def _shown(item: object) -> str:
    # As Python objects, times in nanoseconds would be bare integers.
    if isinstance(item, np.datetime64):
        return repr(str(np.datetime_as_string(item, "auto")))
    if isinstance(item, np.timedelta64):
        return repr(str(item))
    return repr(item.item() if isinstance(item, np.generic) else item)


def list_some(items: Array | Sequence[object], limit: int = 8) -> str:
    """List the first few items."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(_shown, items[:limit])) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 class", "2 classes", "1,000 rows"."""
    if count != 1:
        noun += "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}"
