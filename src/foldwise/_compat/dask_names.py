"""The classes of Dask's expressions, by what they do to the order of rows.

Subclasses do not count, but for those of Elemwise, whose contract is to work row by row.
"""

from typing import Any

# One row out for each row in, so the result lies beside its input.
ROW_FOR_ROW = {
    *("Elemwise", "UFuncElemwise", "Categorize", "GetDummies", "CatBlockwise", "FillnaCheck"),
    *("CumSum", "CumProd", "CumMax", "CumMin", "CumulativeBlockwise", "CumulativeFinalize"),
    *("Shift", "Diff", "FFill", "BFill", "CreateOverlappingPartitions", "MapOverlap"),
    "MapPartitions",
}
READ_PARQUET = {"ReadParquetFSSpec", "ReadParquetPyarrowFS"}
# These wrap a finished graph of tasks, as persist() and from_delayed() leave.
HOLD_TASKS = {"FromGraph", "FromDelayed", "_DelayedExpr"}
_CALL_LOADERS = {"FromMap", "FromMapProjectable"}
CALL_USER_CODE = {"MapPartitions", "MapOverlap", "MapOverlapAlign", *_CALL_LOADERS}
# These, and their subclasses, match the rows of their inputs by index.
MAY_JOIN_ON_INDEX = {"Binop", "ConcatIndexed"}
KEEP_ORDER = {
    *ROW_FOR_ROW,
    *READ_PARQUET,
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
KEEP_ORDER_UNLESS_FILES_MERGE = {
    *("BlockwiseMerge", "SortIndexBlockwise", "SortValuesBlockwise", "RepartitionDivisions"),
    *("StackPartitionInterleaved", "ConcatUnindexed"),
    # Quantiles are estimated from the partitions, so a filter on one keeps other rows.
    *("SeriesQuantileDask", "SeriesQuantileTdigest"),
}


def example_frame() -> Any:
    """Four rows in two partitions, for probes to build on. It is never computed."""
    import dask.dataframe as dd
    import pandas as pd

    return dd.from_pandas(pd.DataFrame({"key": [0, 1, 2, 3]}), npartitions=2)


def expect(holds: bool, what: str) -> None:
    """Fail a probe unless it recognised `what`."""
    if not holds:
        raise LookupError(f"{what} is not recognised")


def expect_classes(names: set[str]) -> None:
    """Fail a probe unless Dask has a class of each name among its expressions for frames."""
    # The last base is `object`, so every expression descends from the one before it.
    waiting, missing = [type(example_frame().expr).__mro__[-2]], set(names)
    while waiting:
        kind = waiting.pop()
        # Some of the expressions for arrays have the same names.
        if kind.__module__.startswith("dask.dataframe"):
            missing.discard(kind.__name__)
        waiting += kind.__subclasses__()
    if missing:
        raise LookupError(f"it has no {', '.join(sorted(missing))}")
