"""Whether a Dask collection gives its rows in one order, whatever query it is part of.

Two things move rows. A shuffle delivers them as they arrive. And the optimiser merges Parquet files
according to the columns that a query reads, which changes the outcome of any step that depends on
where partitions end. So only the steps listed here pass, and an unknown step does not.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from dask.core import get_dependencies
from dask.utils import key_split

# Each set names classes of Dask's expressions. Subclasses do not count, but for those of
# Elemwise, whose contract is to work row by row.

# One row out for each row in, so the result lies beside its input.
_ROW_FOR_ROW = {
    *("Elemwise", "UFuncElemwise", "Categorize", "GetDummies", "CatBlockwise", "FillnaCheck"),
    *("CumSum", "CumProd", "CumMax", "CumMin", "CumulativeBlockwise", "CumulativeFinalize"),
    *("Shift", "Diff", "FFill", "BFill", "CreateOverlappingPartitions", "MapOverlap"),
    "MapPartitions",
}
_PARQUET = {"ReadParquetFSSpec", "ReadParquetPyarrowFS"}
_HOLD_TASKS = {"FromGraph", "FromDelayed", "_DelayedExpr"}
_CALL_LOADERS = {"FromMap", "FromMapProjectable"}
_KEEP_ORDER = {
    *_ROW_FOR_ROW,
    *_PARQUET,
    *_CALL_LOADERS,
    *("FromPandas", "FromPandasDivisions", "FromArray", "FromScalars", "Literal", "Timeseries"),
    *("Filter", "Query", "DropnaFrame", "DropnaSeries", "ExplodeFrame", "ExplodeSeries"),
    *("Loc", "LocSlice", "LocList", "LocElement", "LocUnknown", "LocEmpty", "ScalarToSeries"),
    *("RepartitionToFewer", "RepartitionToMore", "RepartitionSize", "StackPartition"),
    *("SetIndexBlockwise", "ResolveOverlappingDivisions", "EnforceRuntimeDivisions", "TakeLast"),
    *("Chunk", "GroupByChunk", "TreeReduce", "Aggregate", "MeanAggregate", "ConcatIndexed"),
    # No choice of columns is pushed through these, so they always meet the same partitions.
    *("Sample", "SplitTake", "Partitions", "BlockwiseHead", "BlockwiseTail"),
}
_KEEP_ORDER_UNLESS_FILES_MERGE = {
    *("BlockwiseMerge", "SortIndexBlockwise", "SortValuesBlockwise", "RepartitionDivisions"),
    *("StackPartitionInterleaved", "ConcatUnindexed"),
    # Quantiles are estimated from the partitions, so a filter on one keeps other rows.
    *("SeriesQuantileDask", "SeriesQuantileTdigest"),
}
_CALL_USER_CODE = {"MapPartitions", "MapOverlap", *_CALL_LOADERS}

# An array made from a frame has only tasks to go by. These bring partitions together in order.
_ORDERLY_GATHERS = (
    "repartition",
    "resolveoverlapping",
    "seriesquantile",
    "overlap",
    "cumulative",
    "stackpartition",
)


def is_dask_frame(collection: Any) -> bool:
    return hasattr(type(collection), "divisions")


def _is_among(step: Any, names: set[str]) -> bool:
    is_elementwise = any(kind.__name__ == "Elemwise" for kind in type(step).__mro__)
    return ("Elemwise" if is_elementwise else type(step).__name__) in names


def _inputs(step: Any) -> list[Any]:
    return [] if _is_among(step, _HOLD_TASKS) else step.dependencies()


def _row_inputs(step: Any) -> list[Any]:
    return [other for other in _inputs(step) if getattr(other, "ndim", 0) > 0]


def _steps(last: Any) -> Iterator[Any]:
    waiting, seen = [last], set()
    while waiting:
        step = waiting.pop()
        if step._name not in seen:
            seen.add(step._name)
            waiting += _inputs(step)
            yield step


def _origin(step: Any) -> str:
    """The name of the step that chose these rows. Columns of one origin lie side by side."""
    while _is_among(step, _ROW_FOR_ROW) and (inputs := _row_inputs(step)):
        step = inputs[0]
    return str(step._name)


def _joins_on_the_index(step: Any) -> bool:
    """Whether this brings together different rows, which pandas sorts within each partition."""
    kinds = {kind.__name__ for kind in type(step).__mro__}
    inputs = _row_inputs(step) if kinds & {"Binop", "ConcatIndexed"} else []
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
    if _is_among(step, _HOLD_TASKS):
        return _tasks_keep_order(step.__dask_graph__())
    if _is_look_up(step):
        return True
    if _is_among(step, _KEEP_ORDER_UNLESS_FILES_MERGE) or _joins_on_the_index(step):
        return not any(_is_among(read, _PARQUET) and read.npartitions > 1 for read in _steps(step))
    return _is_among(step, _KEEP_ORDER)


def _tasks(graph: Mapping[Any, Any]) -> Iterator[tuple[str, str, list[str]]]:
    """Each task's name, its function's module and its inputs' names, within fused tasks too."""
    for key, task in graph.items():
        is_tuple = type(task) is tuple and len(task) > 0
        function = task[0] if is_tuple else getattr(type(task), "func", None) and task.func
        if callable(function):
            inputs = get_dependencies(graph, key) if is_tuple else task.dependencies
            # Many steps name their tasks after a method, so its class says more.
            owner, _, method = getattr(function, "__qualname__", "").rpartition(".")
            name = owner.lower() if method == "operation" else key_split(key)
            yield name, getattr(function, "__module__", "") or "", [*map(key_split, inputs)]
            if method == "_execute_subgraph":
                yield from _tasks(task.args[0])


def _tasks_keep_order(graph: Mapping[Any, Any]) -> bool:
    names = set()
    for name, module, inputs in _tasks(dict(graph)):
        names.add(name)
        gathers = len(set(inputs)) < len(inputs) and "rechunk" not in inputs[0]
        of_frames = module.startswith(("dask.dataframe", "distributed.shuffle"))
        if gathers and of_frames and not name.startswith(_ORDERLY_GATHERS):
            return False
    by_partition = {name.lower() for name in (*_KEEP_ORDER_UNLESS_FILES_MERGE, "ConcatIndexed")}
    return not (names & by_partition and any(name.startswith("read_parquet") for name in names))


def has_fixed_order(collection: Any) -> bool:
    if not is_dask_frame(collection):
        return _tasks_keep_order(collection.__dask_graph__())
    # Unoptimised, the plan has all its partitions, and so every shuffle that any query may need.
    return all(map(_keeps_order, _steps(collection.expr.lower_completely())))


def runs_user_code(collection: Any) -> bool:
    """Whether a function that cannot be inspected may move rows. Only reading twice can tell."""
    if is_dask_frame(collection):
        # A persisted frame holds results, and no tasks.
        return any(
            _is_among(step, _CALL_USER_CODE)
            or (_is_among(step, _HOLD_TASKS) and any(_tasks(dict(step.__dask_graph__()))))
            for step in _steps(collection.expr)
        )
    # An array made from a frame has unknown lengths, or a step called "values".
    layers = getattr(collection.dask, "layers", ())
    return math.isnan(collection.shape[0]) or any(
        key_split(layer).endswith("values") for layer in layers
    )


def origin_of(frame: Any) -> str:
    """A name that frames and series share if their rows lie side by side."""
    return _origin(frame.expr)


def has_separate_inputs(joined: Any) -> bool:
    """Whether the optimiser computes the inputs of one ``map_partitions`` from different rows."""
    return len(set(map(_origin, joined.optimize(fuse=False).expr.dependencies()))) > 1


def unfixed_order_error(name: str) -> ValueError:
    return ValueError(
        f"The order of the rows of {name} may change each time that Dask computes it, as it does "
        "after a shuffle, a merge, drop_duplicates or a filter on a quantile. Call persist() on "
        "the frame first, or write it out and read it back."
    )
