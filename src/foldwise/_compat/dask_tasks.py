"""The order of rows in a graph of tasks, which is all that an array made from a frame has.

A task can call anything, so safe ones cannot be listed. This looks for the marks of a frame's
unsafe steps instead, and is to be trusted only after `probe` has seen it find them.
"""

import functools
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import dask

from . import dask_names as names

_MODULES_THAT_SHUFFLE = ("dask.dataframe", "distributed.")
# The names of tasks that bring partitions together in order start with one of these.
_ORDERLY_GATHERS = (
    "repartition",
    "resolveoverlapping",
    "seriesquantile",
    "overlap",
    "cumulative",
    "stackpartition",
)
_PARQUET_READS = ("read_parquet", *(name.lower() for name in names.READ_PARQUET))
_DEPEND_ON_PARTITIONS = {*names.KEEP_ORDER_UNLESS_FILES_MERGE, "ConcatIndexed"}


class _Task(NamedTuple):
    """A task and its inputs by name, without hashes or partition numbers."""

    name: str
    function_module: str
    inputs: list[str]

    def may_shuffle(self) -> bool:
        """Whether it gathers several partitions of one input, in no known order."""
        gathers = len(set(self.inputs)) < len(self.inputs) and "rechunk" not in self.inputs[0]
        of_frames = self.function_module.startswith(_MODULES_THAT_SHUFFLE)
        return gathers and of_frames and not self.name.startswith(_ORDERLY_GATHERS)


def _tasks(graph: Mapping[object, Any]) -> Iterator[_Task]:
    """Each entry that calls a function, within fused tasks too."""
    name_of = dask.utils.key_split
    for key, task in graph.items():
        is_tuple = type(task) is tuple and len(task) > 0
        # The class is asked first, since an entry may be data with a column called "func".
        function = task[0] if is_tuple else getattr(type(task), "func", None) and task.func
        if callable(function):
            inputs = dask.core.get_dependencies(graph, key) if is_tuple else task.dependencies
            # Many steps name their tasks after a method, so its class says more.
            owner, _, method = getattr(function, "__qualname__", "").rpartition(".")
            name = owner.lower() if method == "operation" else name_of(key)
            yield _Task(name, getattr(function, "__module__", "") or "", [*map(name_of, inputs)])
            if method == "_execute_subgraph":
                yield from _tasks(task.args[0])


def has_tasks(collection: Any) -> bool:
    return any(_tasks(dict(collection.__dask_graph__())))


def has_fixed_order(collection: Any) -> bool:
    seen = set()
    for task in _tasks(dict(collection.__dask_graph__())):
        if task.may_shuffle():
            return False
        seen.add(task.name)
    reads_parquet = any(name.startswith(_PARQUET_READS) for name in seen)
    return not reads_parquet or seen.isdisjoint(map(str.lower, _DEPEND_ON_PARTITIONS))


def is_made_from_frame(array: Any) -> bool:
    """Whether the graph has the step called "values", which turns a frame into an array."""
    graph = array.__dask_graph__()
    # Layers are named as their tasks are, and are far fewer.
    keys = getattr(graph, "layers", graph)
    return any(dask.utils.key_split(key).endswith("values") for key in keys)


def _probe_parquet() -> None:
    import dask.dataframe as dd
    import fsspec
    import pandas as pd

    table, path = pd.DataFrame({"key": [0, 1]}), f"memory://foldwise-{uuid.uuid4().hex}.parquet"
    table.to_parquet(path)
    try:
        # With these settings, Dask reads the file's metadata here and not on the user's cluster.
        stored = dd.read_parquet(path, split_row_groups=False, metadata_task_size=0)
        joined = stored.merge(table, on="key", how="left").to_dask_array()
        names.expect(not has_fixed_order(joined), "an array from a join of Parquet files")
        # The tasks of this step bear the name of its method.
        sort = stored.sort_values("key").to_dask_array()
        names.expect(not has_fixed_order(sort), "an array from a sort of Parquet files")
    finally:
        fsspec.filesystem("memory").rm_file(path)


@functools.cache
def probe() -> None:
    """Raise unless this module judges known examples rightly. Only a success is remembered."""
    names.expect_classes(_DEPEND_ON_PARTITIONS | names.READ_PARQUET)
    frame = names.example_frame()
    plain = frame["key"].to_dask_array()
    names.expect(has_fixed_order(plain) and is_made_from_frame(plain), "an array from a frame")
    for method in ("tasks", "disk"):
        shuffled = frame.shuffle("key", shuffle_method=method).to_dask_array()
        names.expect(not has_fixed_order(shuffled), "an array from a shuffle")
    _probe_parquet()
