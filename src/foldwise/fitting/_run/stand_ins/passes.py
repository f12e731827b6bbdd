"""A pass over X that predicts one side of every split, for many candidates, a block at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...._blocks import Partition, as_kernel_array, block_slices, run
from ...._caching import cached
from ...._columns import code_dtype, count_block
from ...._columns.taking import take
from ...._kernels import predicting as kernels
from ...._statistics.classes import Classes
from ...._statistics.reading import Block, PartitionData
from ...._statistics.scatter import read_features, rows_a_block
from ...._typing import Array
from .predictors import Predictor

# The sums, what is made of them, and the columns beside them.
_BYTES_A_SUM = 32
_LEAST_ROWS = 64


class _Predicted(NamedTuple):
    """A block's `rows`, split after split, and how many each split has. `sums` go with them."""

    rows: Array
    counts: Array
    sums: Array


@dataclass(frozen=True)
class Pass:
    """`takes` says which subsets each split predicts. It travels to Dask's workers."""

    predictor: Predictor
    takes: Array
    transform: Callable[[Any], Any] | None

    @cached
    def _routes(self) -> tuple[Array, Array]:
        starts = np.concatenate([[0], self.takes.sum(axis=0).cumsum()])
        return starts, np.ascontiguousarray(self.takes.T.nonzero()[1])

    def blocks(self, n_rows: int) -> list[slice]:
        *_, n_candidates, n_lines, width = self.predictor.terms.slopes.shape
        n_sums = n_candidates * n_lines * self.takes.sum(axis=0).max()
        most_rows = rows_a_block(8 * width + _BYTES_A_SUM * n_sums, _LEAST_ROWS)
        return block_slices(n_rows, most=most_rows)

    def _counts(self, subsets: Array) -> Array:
        starts, splits = self._routes
        by_route = count_block(subsets, self.takes.shape[1]).repeat(np.diff(starts))
        return np.bincount(splits, by_route, len(self.takes)).astype(np.int64)

    def predict(self, block: Block) -> _Predicted:
        counts = self._counts(block.subsets)
        ends, (starts, splits) = counts.cumsum(), map(as_kernel_array, self._routes)
        rows = np.empty(ends[-1], np.int64)
        if not len(rows):
            return _Predicted(
                rows, counts, np.empty((*self.predictor.terms.constants.shape[1:], 0))
            )
        kernels.route(block.subsets, starts, splits, ends - counts, rows)
        width = self.predictor.terms.slopes.shape[-1]
        matrix = read_features(block, self.transform, width)
        return _Predicted(rows, counts, self.predictor.sums(matrix, rows, ends))

    def _allocate(self, method: str, n_rows: int) -> Array:
        """By candidate, row and line."""
        example = self.predictor.output(method, np.zeros((1, self.predictor.n_lines, 1)))
        return np.empty((self.predictor.n_candidates, n_rows, example.shape[1]), example.dtype)

    def by_split(self, data: PartitionData, method: str) -> list[Array]:
        """Each split's output for a table in memory: by candidate, by row in order, and by line."""
        blocks = self.blocks(data.n_rows)
        counts = np.array(run(lambda block: self._counts(data.subsets[block]), blocks))
        stops = counts.cumsum(axis=0)
        outputs = [self._allocate(method, n_rows) for n_rows in stops[-1]]

        def write(number: int) -> None:
            predicted = self.predict(Block(data, blocks[number]))
            values = self.predictor.output(method, predicted.sums).swapaxes(1, 2)
            pieces = np.split(values, counts[number].cumsum()[:-1], axis=1)
            for output, stop, piece in zip(outputs, stops[number], pieces, strict=True):
                output[:, stop - piece.shape[1] : stop] = piece

        run(write, range(len(blocks)))
        return outputs

    def in_row_order(self, method: str, data: PartitionData) -> Array:
        """The first candidate's output by row and line, where one split takes each row."""
        (output, *_) = self._allocate(method, data.n_rows)
        for rows in self.blocks(data.n_rows):
            predicted = self.predict(Block(data, rows))
            output[rows][predicted.rows] = self.predictor.output(method, predicted.sums)[0].T
        return np.asarray(output)


@dataclass(frozen=True)
class ScoredRows:
    """A `BlockComputer` of the columns to score, with a subset for each candidate and split.

    `methods` names the method behind each role of an output. Classes come as their codes.
    """

    predicting: Pass
    methods: Mapping[str, str]
    classes: Classes | None
    is_weighted: bool
    data: PartitionData

    def blocks(self) -> Sequence[slice]:
        return self.predicting.blocks(self.data.n_rows)

    def compute(self, rows: slice) -> Partition:
        block, predictor = Block(self.data, rows), self.predicting.predictor
        predicted, n_candidates = self.predicting.predict(block), predictor.n_candidates
        n_subsets = n_candidates * len(predicted.counts)
        numbers = np.arange(n_subsets, dtype=code_dtype(n_subsets))
        columns: dict[str, Array] = {
            "folds": numbers.repeat(np.tile(predicted.counts, n_candidates))
        }

        def for_each_candidate(column: Array) -> Array:
            return np.concatenate([take(column, predicted.rows)] * n_candidates)

        if self.classes is None:
            columns["y_true"] = for_each_candidate(block.numbers("y_true"))
        else:
            codes = block.codes(self.classes, "y_true")
            columns["y_true"] = for_each_candidate(codes.astype(code_dtype(len(self.classes))))
        if self.is_weighted:
            columns["sample_weight"] = for_each_candidate(block.numbers("sample_weight"))
        for role, method in self.methods.items():
            # Of two classes, scorers read the second's score alone.
            lines = slice(-1, None) if predictor.n_classes == 2 else slice(None)
            output = predictor.output(method, predicted.sums, lines).swapaxes(1, 2)
            n_lines = output.shape[2]
            columns[role] = output.ravel() if n_lines == 1 else output.reshape(-1, n_lines)
        columns = {role: as_kernel_array(column) for role, column in columns.items()}
        return Partition(0, len(columns["folds"]), columns)
