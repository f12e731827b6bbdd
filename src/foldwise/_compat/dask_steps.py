"""The order of rows in a Dask frame, judged by the steps of its plan: Dask's expressions.

Only listed steps pass, so a step that is new or renamed is refused. `probe` covers the names whose
loss would instead let a frame through.
"""

import functools
import sys
from collections.abc import Iterator
from typing import Any

from . import dask_names as names
from . import dask_tasks


def _is_among(step: Any, classes: set[str]) -> bool:
    is_elementwise = any(kind.__name__ == "Elemwise" for kind in type(step).__mro__)
    return ("Elemwise" if is_elementwise else type(step).__name__) in classes


def _inputs(step: Any) -> list[Any]:
    return [] if _is_among(step, names.HOLD_TASKS) else step.dependencies()


def _row_inputs(step: Any) -> list[Any]:
    """The inputs that are frames or series, not scalars."""
    return [other for other in _inputs(step) if getattr(other, "ndim", 0) > 0]


def _steps(last: Any) -> Iterator[Any]:
    """The step `last` and all that it depends on, once each."""
    waiting, seen = [last], set()
    while waiting:
        step = waiting.pop()
        if step._name not in seen:
            seen.add(step._name)
            waiting += _inputs(step)
            yield step


def _origin(step: Any) -> str:
    """The name of the step that chose these rows. Columns of one origin lie side by side."""
    while _is_among(step, names.ROW_FOR_ROW) and (inputs := _row_inputs(step)):
        step = inputs[0]
    return str(step._name)


def _joins_on_the_index(step: Any) -> bool:
    """Whether this brings together different rows, which pandas sorts within each partition."""
    kinds = {kind.__name__ for kind in type(step).__mro__}
    inputs = _row_inputs(step) if kinds & names.MAY_JOIN_ON_INDEX else []
    return len({_origin(other) for other in inputs if other.npartitions > 1}) > 1


def _is_look_up(step: Any) -> bool:
    """Whether this joins a one-partition table to each partition, keeping the latter's order."""
    # Before pandas 3, an inner join sometimes returns its rows in the order of their keys.
    is_recent = int(sys.modules["pandas"].__version__.split(".")[0]) >= 3
    orderly = ("left", "inner", "leftsemi") if is_recent else ("left",)
    return (
        _is_among(step, {"BlockwiseMerge"}) and step.right.npartitions == 1 and step.how in orderly
    )


def _keeps_order(step: Any) -> bool:
    if _is_among(step, names.HOLD_TASKS):
        dask_tasks.probe()
        return dask_tasks.has_fixed_order(step)
    if _is_look_up(step):
        return True
    if _is_among(step, names.KEEP_ORDER_UNLESS_FILES_MERGE) or _joins_on_the_index(step):
        reads = (read for read in _steps(step) if _is_among(read, names.READ_PARQUET))
        return all(read.npartitions <= 1 for read in reads)
    return _is_among(step, names.KEEP_ORDER)


def _calls_user_code(step: Any) -> bool:
    if _is_among(step, names.HOLD_TASKS):
        dask_tasks.probe()
        # A persisted frame holds results, and no tasks.
        return dask_tasks.has_tasks(step)
    return _is_among(step, names.CALL_USER_CODE)


def has_fixed_order(frame: Any) -> bool:
    # Unoptimised, the plan has all its partitions, and so every shuffle that any query may need.
    return all(map(_keeps_order, _steps(frame.expr.lower_completely())))


def runs_user_code(frame: Any) -> bool:
    return any(map(_calls_user_code, _steps(frame.expr)))


def origin_of(frame: Any) -> str:
    return _origin(frame.expr)


def has_separate_inputs(joined: Any) -> bool:
    return len(set(map(_origin, joined.optimize(fuse=False).expr.dependencies()))) > 1


@functools.cache
def probe() -> None:
    """Raise unless this module judges known examples rightly. Only a success is remembered."""
    # Without the last two, the remedies that we give for an unfixed order would not work.
    names.expect_classes(
        names.MAY_JOIN_ON_INDEX | names.CALL_USER_CODE | names.HOLD_TASKS | names.READ_PARQUET
    )
    frame = names.example_frame()
    keys, shuffled = frame["key"], frame.shuffle("key", shuffle_method="tasks")["key"]
    names.expect(has_fixed_order(keys), "a plain column")
    names.expect(not has_fixed_order(shuffled), "a shuffle")
    some_keys = keys[keys > 0]
    names.expect(_joins_on_the_index((some_keys + keys).expr), "a join on the index")
    joined = keys.map_partitions(max, some_keys, meta=("key", int), align_dataframes=False)
    names.expect(runs_user_code(joined), "a user's function")
    names.expect(has_separate_inputs(joined), "a function of different rows")
