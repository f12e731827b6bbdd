"""The state of every metric that is a mean over rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._blocks import block_slices, map_reduce
from .._columns import count_block
from .._typing import Array
from ._job import Inputs, Job, mass

# Adds up a block's weighted losses under the given keys, of which there are so many: a row a key,
# a column an output. Keyed by fold this gives a metric; keyed by row, each row's influence on it.
Summer: TypeAlias = Callable[[Inputs, slice, Array, int], Array]


@dataclass
class Means:
    """Sums by fold and output, and the weight of each fold."""

    sums: Array
    totals: Array

    def by_output(self) -> Array:
        return self.sums / self.totals[:, None]

    def pooled(self) -> "Means":
        return Means(self.sums.sum(axis=0, keepdims=True), self.totals.sum(keepdims=True))


def sum_by_fold(job: Job, summer: Summer, merge: Callable[[Array, Array], Array] = np.add) -> Array:
    def of_partition(inputs: Inputs) -> Array:
        def of_block(block: slice) -> Array:
            return summer(inputs, block, inputs.folds[block], inputs.k)

        return map_reduce(of_block, block_slices(inputs.n, inputs.k, most=1 << 18), merge)

    return job.reduce(of_partition, merge)


def means(job: Job, loss: Callable[[Job], Summer]) -> Means:
    totals = job.once(mass).totals
    return Means(sum_by_fold(job, job.once(loss)), totals)


def add_up(losses: Array, inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
    """The last step of a `Summer` that has a loss for each row."""
    weights = inputs.weights_in(block)
    return count_block(keys, n_keys, amounts=losses if weights is None else losses * weights)[
        :, None
    ]


def mean(state: Means) -> Array:
    return state.by_output().mean(axis=1)


def root_mean(state: Means) -> Array:
    return np.sqrt(state.by_output()).mean(axis=1)
