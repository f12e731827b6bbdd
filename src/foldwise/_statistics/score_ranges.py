"""Cutting the scores into ranges of about as many rows, by a sample of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._algorithms.search import SlotFinder
from .._blocks import block_slices, map_reduce
from .._kernels import metrics
from .._typing import Array, Rows
from .reading import Block
from .statistic import Mergeable, Reads

_ROWS_A_SAMPLE, _LEAST_SAMPLES, _MOST_SAMPLES = 1 << 13, 1 << 12, 1 << 22
# Its multiples, modulo 1, lie evenly and keep step with no period in the rows.
GOLDEN_RATIO = (5**0.5 - 1) / 2


def checksum(scores: Rows) -> int:
    """A number that changes with any score, and not with their order. Checksums add, modulo 2⁶⁴."""
    blocks = block_slices(len(scores))
    return map_reduce(lambda block: metrics.sum_bits(scores[block]), blocks, add_checksums)


def add_checksums(first: int, second: int) -> int:
    return (first + second) % (1 << 64)


class Sample(NamedTuple):
    """Some rows of the scores, and on Dask the `checksum` of each whole column."""

    by_block: list[Array]
    checksums: list[int]

    @property
    def itemsize(self) -> int:
        return max(scores_of_block.itemsize for scores_of_block in self.by_block)

    def edges(self, column: int, n_ranges: int) -> SlotFinder | None:
        scores = np.sort(
            np.concatenate([scores_of_block[:, column] for scores_of_block in self.by_block])
        )
        scores = scores[np.isfinite(scores)]
        if not len(scores):
            return None
        return SlotFinder(scores[len(scores) * np.arange(1, n_ranges) // n_ranges])


@dataclass(frozen=True)
class ScoreSample(Mergeable[Sample]):
    reads = Reads(numbers=("y_score",))
    reads_subsets = False

    def summarise(self, block: Block) -> Sample:
        scores, n_rows = block.data.numbers("y_score"), block.facts.n_rows
        wanted = min(max(n_rows // _ROWS_A_SAMPLE, _LEAST_SAMPLES), _MOST_SAMPLES, n_rows)
        steps = np.arange(-(-block.n_rows * wanted // n_rows))
        rows = block.rows.start + (steps * GOLDEN_RATIO % 1 * block.n_rows).astype(np.intp)
        scores_of_block = scores.values[rows].astype(scores.dtype).reshape(len(rows), -1)
        if not block.facts.distributed:
            return Sample([scores_of_block], [])
        # Here, bad scores are counted over all the partitions, which an exchange cannot do.
        if not np.isfinite(block.numbers("y_score")).all():
            scores.refuse_non_finite()
        columns = (scores.column(column)[block.rows] for column in range(scores.width))
        return Sample([scores_of_block], list(map(checksum, columns)))

    def merge(self, earlier: Sample, later: Sample) -> Sample:
        checksums = list(map(add_checksums, earlier.checksums, later.checksums))
        return Sample(earlier.by_block + later.by_block, checksums)
