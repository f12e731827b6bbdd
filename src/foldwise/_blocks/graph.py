"""A Dask graph that is written task by task.

``dask.delayed`` merges the graphs of all the inputs at each call, which is quadratic where tasks
have many inputs.
"""

import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import DTypeLike

from .._compat.dask_aliases import without_aliases

_FAN_IN = 8


def _merge_all(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    return functools.reduce(merge, results)


def _listed(*results: Any) -> list[Any]:
    return list(results)


class Graph:
    """Each method adds tasks, and returns references to their results for later tasks to take."""

    def __init__(self) -> None:
        self._token = uuid.uuid4().hex
        self._tasks: dict[tuple[Any, ...], Any] = {}
        self._inputs: list[Delayed] = []
        self._has_only_arrays = True

    def _new_key(self, name: str) -> tuple[str, int]:
        return f"{name.strip('_')}-{self._token}", len(self._tasks)

    def adopt(self, pieces: Sequence[Delayed], *, are_plain_arrays: bool) -> list[TaskRef]:
        """Refer to the partitions that one call of ``to_delayed`` gave. They share a graph."""
        self._inputs.append(pieces[0])
        self._has_only_arrays &= are_plain_arrays
        return [TaskRef(piece.key) for piece in pieces]

    def constant(self, value: Any) -> TaskRef:
        """Send a value, or a function and all that it holds, once for all the tasks that use it."""
        key = self._new_key("constant")
        self._tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def call(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = self._new_key(function.__name__)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def merge(self, merge: Callable[[Any, Any], Any], results: list[TaskRef]) -> TaskRef:
        """Merge results in their order, as a tree."""
        shared = self.constant(merge)
        while len(results) > 1:
            batches = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
            results = [self.call(_merge_all, shared, *batch) for batch in batches]
        return results[0]

    def gather(self, results: Sequence[TaskRef]) -> TaskRef:
        return self.call(_listed, *results)

    def _with_inputs(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, self._tasks, dependencies=self._inputs)

    def compute(self, results: Sequence[TaskRef]) -> list[Any]:
        """Run what these results need, and nothing else, on Dask's current scheduler."""
        last, name = self.gather(results), f"foldwise-{self._token}"
        tasks = self._with_inputs(name)
        if not self._has_only_arrays:
            # Frames have fused their own tasks, and the optimiser of arrays breaks some of them.
            return Delayed(last.key, tasks, layer=name).compute()
        # A task costs a cluster's scheduler more than most do to run, so chains of them are fused.
        fused = dict(da.optimize(tasks, [last.key]))
        return Delayed(last.key, without_aliases(fused, last.key)).compute()

    def array(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Sequence[Any]],
        lengths: Sequence[int],
        dtype: DTypeLike,
        row_shape: tuple[int, ...] = (),
    ) -> Any:
        """A Dask array with a chunk of whole rows for each of these calls of `function`."""
        name = f"written-{self._token}"
        for number, of_chunk in enumerate(arguments):
            key = (name, number, *(0 for _ in row_shape))
            self._tasks[key] = Task(key, function, *of_chunk)
        chunks = (tuple(lengths), *((size,) for size in row_shape))
        return da.Array(self._with_inputs(name), name, chunks, dtype)
