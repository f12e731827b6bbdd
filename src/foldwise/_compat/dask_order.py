"""Whether a Dask collection gives its rows in one order, whatever query it is part of.

Two things move rows. A shuffle delivers them as they arrive. And the optimiser merges Parquet files
according to the columns that a query reads, which changes the outcome of any step that depends on
where partitions end.

Telling takes Dask's private names. Where they have changed, every question here raises ValueError.
"""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import dask

from . import dask_steps, dask_tasks


@contextlib.contextmanager
def _inspecting(probe: Callable[[], None]) -> Iterator[None]:
    """Run `probe` and then the block, and refuse the input if either misses a name."""
    try:
        probe()
        yield
    except (AttributeError, ImportError, LookupError, TypeError) as error:
        raise ValueError(
            f"foldwise cannot tell whether Dask {dask.__version__} keeps these rows in order, "
            f"because its internals have changed: {error}. Call compute() and pass the data in "
            "memory, or upgrade foldwise, or install a Dask from 2025.5.1 to 2026.11."
        ) from error


def _frames_are_in_use() -> bool:
    """Until Dask's frames are imported, no array can have been made from one."""
    return sys.modules.get("dask.dataframe") is not None


def is_dask_frame(collection: Any) -> bool:
    """Whether this is a Dask frame, series or index."""
    module = sys.modules.get("dask.dataframe")
    kinds = (getattr(module, name, ()) for name in ("DataFrame", "Series", "Index"))
    return isinstance(collection, tuple(kinds))


def has_fixed_order(collection: Any) -> bool:
    """Whether none of Dask's steps in this frame or array can move rows."""
    if is_dask_frame(collection):
        with _inspecting(dask_steps.probe):
            return dask_steps.has_fixed_order(collection)
    if not _frames_are_in_use():
        return True
    with _inspecting(dask_tasks.probe):
        return dask_tasks.has_fixed_order(collection)


def runs_user_code(collection: Any) -> bool:
    """Whether a function that cannot be inspected may move rows. Only reading twice can tell."""
    if is_dask_frame(collection):
        with _inspecting(dask_steps.probe):
            return dask_steps.runs_user_code(collection)
    # In an array, the user's steps on a frame cannot be told from Dask's, so any frame counts.
    if math.isnan(collection.shape[0]):
        return True
    if not _frames_are_in_use():
        return False
    with _inspecting(dask_tasks.probe):
        return dask_tasks.is_made_from_frame(collection)


def origin_of(frame: Any) -> str:
    """A name that frames and series share if their rows lie side by side."""
    with _inspecting(dask_steps.probe):
        return dask_steps.origin_of(frame)


def has_separate_inputs(joined: Any) -> bool:
    """Whether the optimiser computes the inputs of one ``map_partitions`` from different rows."""
    with _inspecting(dask_steps.probe):
        return dask_steps.has_separate_inputs(joined)


def unfixed_order_error(name: str) -> ValueError:
    return ValueError(
        f"The order of the rows of {name} may change each time that Dask computes it, as it does "
        "after a shuffle, a merge, drop_duplicates or a filter on a quantile, and may after a step "
        "that foldwise does not know. Call persist() on the frame first, or write it out and read "
        "it back."
    )
