"""The tasks that move parcels of rows between Dask's partitions.

If each of P partitions sent a parcel to each of D destinations, there would be P x D tasks. So
parcels move in stages, as in a radix sort. A task joins some parcels and splits them a few ways:
with 900 destinations, first into 30 sets of 30, and then each set into its destinations. A stage
has about D x 30 tasks, however many partitions there are.
"""

import itertools
import math
import operator
from collections.abc import Sequence

from dask.task_spec import TaskRef

from .graph import Graph
from .table import AnyParcel
from .threads import on_this_thread

# A task holds about three copies of its rows.
_BYTES_A_TASK = 1 << 25
_MOST_WAYS = 32


def n_destinations(n_bytes: int) -> int:
    return math.ceil(n_bytes / _BYTES_A_TASK)


def _split_parcels(bounds: list[int], first: AnyParcel, *others: AnyParcel) -> list[AnyParcel]:
    with on_this_thread({}):
        return first.join(*others).split(bounds)


def route(graph: Graph, parcels: list[TaskRef], bounds: Sequence[int]) -> list[list[TaskRef]]:
    """For each destination, the parcels with all its rows. `bounds` are where their keys begin."""
    n_ends = len(bounds) - 1
    if n_ends == 1:
        return [parcels]
    n_stages = math.ceil(math.log(n_ends, _MOST_WAYS))
    n_ways = math.ceil(n_ends ** (1 / n_stages))
    cuts = [n_ends * way // n_ways for way in range(n_ways + 1)]
    cut_keys = [bounds[cut] - bounds[0] for cut in cuts]
    # Neighbours go to different tasks, or sorted input would bring one task all of a set's rows.
    n_tasks = min(len(parcels), n_ends)
    outputs = [graph.call(_split_parcels, cut_keys, *parcels[i::n_tasks]) for i in range(n_tasks)]
    destinations = []
    for way, (first, last) in enumerate(itertools.pairwise(cuts)):
        onward = [graph.call(operator.getitem, output, way) for output in outputs]
        destinations += route(graph, onward, bounds[first : last + 1])
    return destinations
