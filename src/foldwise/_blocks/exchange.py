"""The tasks that move parcels of rows between Dask's partitions.

If each of P partitions sent a parcel to each of D destinations, there would be P x D tasks. So
parcels move in stages, as in a radix sort. A task joins some parcels and splits them a few ways:
with 900 destinations, first into 30 sets of 30, and then each set into its destinations. A stage
has about D x 30 tasks, however many partitions there are.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence

from dask.task_spec import TaskRef

from .graph import Graph
from .table import AnyParcel, Summary
from .threads import on_this_thread

# A task holds about three copies of its rows.
_BYTES_A_TASK = 1 << 25
_MOST_WAYS = 32


def n_destinations(n_bytes: int) -> int:
    return math.ceil(n_bytes / _BYTES_A_TASK)


def _split_parcels(bounds: list[int], first: AnyParcel, *others: AnyParcel) -> list[AnyParcel]:
    with on_this_thread({}):
        return first.join(*others).split(bounds)


def _join_sent(
    merge: Callable[[Summary, Summary], Summary], *sent: tuple[AnyParcel, Summary]
) -> tuple[AnyParcel, Summary]:
    (first, *others), summaries = zip(*sent, strict=True)
    return first.join(*others), functools.reduce(merge, summaries)


def _batches(items: list[TaskRef], most: int) -> list[list[TaskRef]]:
    # Neighbours are kept apart, or sorted input would bring one task all of a set's rows.
    n_batches = min(len(items), most)
    return [items[i::n_batches] for i in range(n_batches)]


def route(
    graph: Graph,
    sent: list[TaskRef],
    merge: Callable[[Summary, Summary], Summary],
    bounds: Sequence[int],
) -> tuple[TaskRef, list[list[TaskRef]]]:
    """From each partition's parcel and summary, the merged summary and each destination's parcels.

    `bounds` are where the keys of the destinations begin, and where the last ones end.
    """
    joined = [graph.call(_join_sent, merge, *batch) for batch in _batches(sent, len(bounds) - 1)]
    parcels = [graph.call(operator.getitem, pair, 0) for pair in joined]
    summary = graph.merge(merge, [graph.call(operator.getitem, pair, 1) for pair in joined])
    return summary, _stages(graph, parcels, bounds)


def _stages(graph: Graph, parcels: list[TaskRef], bounds: Sequence[int]) -> list[list[TaskRef]]:
    n_ends = len(bounds) - 1
    if n_ends == 1:
        return [parcels]
    n_stages = math.ceil(math.log(n_ends, _MOST_WAYS))
    n_ways = math.ceil(n_ends ** (1 / n_stages))
    cuts = [n_ends * way // n_ways for way in range(n_ways + 1)]
    cut_keys = [bounds[cut] - bounds[0] for cut in cuts]
    outputs = [graph.call(_split_parcels, cut_keys, *batch) for batch in _batches(parcels, n_ends)]
    destinations = []
    for way, (first, last) in enumerate(itertools.pairwise(cuts)):
        onward = [graph.call(operator.getitem, output, way) for output in outputs]
        destinations += _stages(graph, onward, bounds[first : last + 1])
    return destinations
