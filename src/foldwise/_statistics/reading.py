"""A partition's columns, and a block's, in the forms that kernels take."""

from typing import Any

import numpy as np
from scipy import sparse

from .._blocks import ComputedRows, Partition, Scratch, as_kernel_array, is_mapped
from .._caching import cached
from .._columns import Numbers, refuse_rows
from .._columns.features import Features
from .._columns.indicators import block_of, indicator_matrix, shared_ones
from .._frames import select_columns
from .._typing import Array, Rows
from .classes import Classes, WrongGuessError
from .facts import Facts

# A call on so few rows would not repay the compile of a kernel for a special case.
FEW_ROWS = 1 << 18
_LARGEST_EXACT = 2**53


def _would_round(integers: Array) -> Array:
    if integers.min() >= -_LARGEST_EXACT and integers.max() <= _LARGEST_EXACT:
        return np.zeros(len(integers), bool)
    # The largest integers round up to a float that cannot be cast back.
    with np.errstate(invalid="ignore"):
        return integers.astype(np.float64).astype(integers.dtype) != integers


def read_scores(container: Any, name: str) -> Numbers:
    """Scores as floats, refusing integers that would round, and so tie with their neighbours."""
    scores = Numbers(container, name)
    if scores.values.dtype.kind in "iu" and scores.values.itemsize == 8:
        remedy = (
            "Scores are compared as floats, so subtract the least of them, or pass their ranks."
        )
        refuse_rows(name, scores.values, _would_round, "very large integer", remedy)
    return scores


class PartitionData:
    """The columns of one partition by role, each converted when it is first needed.

    `converted` may bring columns that have been converted already, and receives the others.
    """

    def __init__(
        self, partition: Partition, facts: Facts, converted: dict[str, Numbers] | None = None
    ) -> None:
        self.partition, self.facts = partition, facts
        self.n_rows = partition.n
        self._numbers = {} if converted is None else converted
        self._indicators: dict[str, sparse.csr_array] = {}
        self._codes: dict[tuple[Classes, str], Rows] = {}
        # Warnings wait here, to be raised once and in the caller's own thread and process.
        self.warnings: dict[str, type[Warning]] = {}

    def as_given(self, role: str) -> Any:
        """The user's container, with any columns that are named for classes in class order."""
        container, order = self.partition.columns[self.facts.names[role]], self.facts.score_order
        return select_columns(container, order) if order and role == "y_score" else container

    def numbers(self, role: str) -> Numbers:
        if role not in self._numbers:
            read = read_scores if role == "y_score" else Numbers
            numbers = read(self.as_given(role), self.facts.names[role])
            # Kernels pick a column by class, so each partition must have them all.
            if role == "y_score" and numbers.width != self.facts.score_width:
                raise ValueError(f"The partitions of {numbers.name} differ in their columns.")
            self._numbers[role] = numbers
        return self._numbers[role]

    def indicators(self, role: str) -> sparse.csr_array:
        if role not in self._indicators:
            name = self.facts.names[role]
            matrix = self._indicators[role] = indicator_matrix(self.as_given(role), name)
            if matrix.shape[1] != self.facts.n_labels:
                raise ValueError(f"The partitions of {name} differ in their columns.")
        return self._indicators[role]

    @cached
    def _rows_by_label(self) -> sparse.csc_array:
        return self.indicators("y_true").tocsc()

    def has_label(self, column: int) -> Array:
        """One column of a multilabel y_true."""
        by_label, marks = self._rows_by_label, np.zeros(self.n_rows, np.uint8)
        marks[by_label.indices[by_label.indptr[column] : by_label.indptr[column + 1]]] = 1
        return as_kernel_array(marks)

    @cached
    def features(self) -> Features:
        return Features(self.as_given("features"))

    def unchecked_codes(self, classes: Classes, role: str) -> Rows:
        """For a kernel that checks its codes, and a caller that then raises `WrongGuessError`."""
        if (classes, role) not in self._codes:
            self._codes[classes, role] = classes.read(self.partition, self.facts.names[role])
        return self._codes[classes, role]

    def codes(self, classes: Classes, role: str) -> Rows:
        """Each row's position among `classes`."""
        unchecked = self.unchecked_codes(classes, role)

        def check(block: slice) -> Array:
            codes = unchecked[block]
            if codes.max(initial=0) >= len(classes):
                raise WrongGuessError
            return codes

        return (
            ComputedRows(self.n_rows, check, is_mapped(unchecked)) if classes.guessed else unchecked
        )

    @cached
    def subsets(self) -> Rows:
        return self.facts.read_subsets(self.partition)

    @cached
    def weights(self) -> Rows | None:
        if not self.facts.weighted:
            return None
        given, exponent = self.numbers("sample_weight").single(), self.facts.weight_exponent
        if exponent is None:
            return given

        def scaled(block: slice) -> Array:
            return as_kernel_array(np.ldexp(given[block].astype(float), -exponent))

        return ComputedRows(self.n_rows, scaled, is_mapped(given))


class Block:
    """Consecutive `rows` of a partition. The statistics of a pass share what is read from it."""

    def __init__(self, data: PartitionData, rows: slice, scratch: Scratch | None = None) -> None:
        self.data, self.rows, self.facts = data, rows, data.facts
        self._scratch = scratch
        self.n_rows = rows.stop - rows.start
        self.n_subsets = data.facts.n_subsets
        self._numbers: dict[str, Array] = {}
        self._indicators: dict[str, sparse.csr_array] = {}

    @classmethod
    def row_by_row(cls, data: PartitionData, rows: slice) -> "Block":
        """A block whose rows are each a subset of weight one, so that sums give their terms."""
        block = cls(data, rows)
        block.n_subsets = block.n_rows
        # This fills the cached attributes, so that the true ones are never read.
        subsets = as_kernel_array(np.arange(block.n_rows, dtype=np.uint32))
        vars(block).update(subsets=subsets, weights=None)
        return block

    @property
    def scratch(self) -> Scratch:
        return self._scratch or Scratch()

    @cached
    def subsets(self) -> Array:
        """Each row's subset, from 0 to ``n_subsets - 1``."""
        return self.data.subsets[self.rows]

    @cached
    def weights(self) -> Array | None:
        """The executor has checked that these are finite, and not negative."""
        return None if self.data.weights is None else self.data.weights[self.rows]

    def numbers(self, role: str) -> Array:
        """Floats, of one dimension or of two. NaN and infinity have not been looked for."""
        if role not in self._numbers:
            self._numbers[role] = self.data.numbers(role)[self.rows]
        return self._numbers[role]

    def indicators(self, role: str) -> sparse.csr_array:
        if role not in self._indicators:
            self._indicators[role] = block_of(self.data.indicators(role), self.rows)
        return self._indicators[role]

    @cached
    def shared_ones(self) -> sparse.csr_array:
        """The labels that are both true and predicted."""
        return shared_ones(self.indicators("y_true"), self.indicators("y_pred"))

    def codes(self, classes: Classes, role: str) -> Array:
        return self.data.codes(classes, role)[self.rows]

    def unchecked_codes(self, classes: Classes, role: str) -> Array:
        return self.data.unchecked_codes(classes, role)[self.rows]

    def warn(self, message: str, category: type[Warning] = UserWarning) -> None:
        self.data.warnings[message] = category
