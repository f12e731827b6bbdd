"""One call's inputs, read once and shared by its metrics."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._blocks import ComputedRows, Partition, as_kernel_array, block_slices, is_mapped, map_reduce
from .._caching import cached
from .._columns import Numbers, ValueCounts, count_block, count_values, refuse_rows
from .._fold_column import column_of, fold_rows
from .._messages import counted, list_some, warn
from .._typing import Array, Rows
from ..folds import Folds
from . import _classes
from ._classes import Classes, WrongGuessError

Result = TypeVar("Result")

# Sums of weights within these powers of two leave room for any loss that they multiply.
_LEAST_TOTAL, _MOST_TOTAL = 2.0**-200, 2.0**200


class _ExtremeWeightsError(Exception):
    """The weights are near the ends of the floats, so the call must start again, scaling them."""


@dataclass(frozen=True)
class Options:
    """What a call says besides its columns. `known` classes exist even if no row shows them."""

    labels: Any = None
    pos_label: Any = None
    top_k: int = 2
    zero_division: Any = "warn"
    known: Array | None = None

    def __post_init__(self) -> None:
        zero = self.zero_division
        if zero not in ("warn", 0, 1) and zero == zero:
            raise ValueError(f"zero_division must be 'warn', 0, 1 or nan, not {zero!r}.")
        if not isinstance(self.top_k, numbers.Integral) or self.top_k < 1:
            raise ValueError(f"k must be a whole number above 0, not {self.top_k!r}.")

    def undefined(self, default: float) -> float:
        """What 0/0 is."""
        return default if self.zero_division == "warn" else float(self.zero_division)


class Inputs:
    """The columns of one partition, each converted when it is first needed.

    With a `weight_exponent`, the weights read as divided by that power of two.
    """

    def __init__(
        self,
        partition: Partition,
        k: int,
        names: dict[str, str],
        weight_exponent: int | None = None,
    ) -> None:
        self.partition, self.k, self.n, self.names = partition, k, partition.n, names
        self._weight_exponent = weight_exponent
        self.folds = fold_rows(partition, k)
        self._numbers: dict[str, Numbers] = {}
        # Warnings wait here, to be raised once and in the caller's own thread and process.
        self.notes: set[str] = set()

    def numbers(self, role: str) -> Numbers:
        if role not in self._numbers:
            name = self.names.get(role, role)
            self._numbers[role] = Numbers(self.partition.columns[name], name)
        return self._numbers[role]

    @cached
    def weights(self) -> Rows | None:
        if "sample_weight" not in self.partition.columns:
            return None
        given, exponent = self.numbers("sample_weight").single(), self._weight_exponent
        if exponent is None:
            return given
        return ComputedRows(
            self.n,
            lambda b: as_kernel_array(np.ldexp(given[b].astype(float), -exponent)),
            is_mapped(given),
        )

    def weights_in(self, block: slice) -> Array | None:
        return None if self.weights is None else self.weights[block]

    def check_weights(self, least: float, totals: Array) -> None:
        """Given the least weight of a block and its sums, refuse any bad weight."""
        if not (least >= 0 and np.isfinite(totals).all()):
            weights = self.numbers("sample_weight")
            weights.refuse_non_finite()
            remedy = "Weights stand for numbers of repeats, so make them zero or more."
            refuse_rows(weights.name, weights, lambda w: w < 0, "negative value", remedy)
        largest = totals.max()
        if self._weight_exponent is None and largest and not _LEAST_TOTAL < largest < _MOST_TOTAL:
            raise _ExtremeWeightsError


class Job:
    """A table of columns by role, and the states computed from it so far.

    `names` gives the argument that a role came as, where the two differ.
    """

    def __init__(
        self,
        folds: Folds,
        columns: dict[str, Any],
        options: Options,
        names: dict[str, str] | None = None,
    ) -> None:
        self.folds, self.k, self.options, self.names = folds, len(folds), options, names or {}
        if columns["y_true"] is None:
            raise ValueError("y_true is None, so there is nothing to score against.")
        self.table = column_of(folds).open_table(
            **{self.name(role): data for role, data in columns.items()}
        )
        self.weighted = "sample_weight" in self.table.columns
        self._states: dict[Any, Any] = {}
        self._noted: set[str] = set()
        self.columns_are_named = False
        self.may_guess = options.known is None
        self._scale_weights(None)

    def _scale_weights(self, exponent: int | None) -> None:
        self.weight_exponent, self.local = exponent, None
        if not self.table.distributed:
            partition = Partition(0, self.table.n, self.table.columns)
            self.local = Inputs(partition, self.k, self.names, exponent)

    def name(self, role: str) -> str:
        return self.names.get(role, role)

    def bind(self, function: Callable[[Inputs], Result]) -> Callable[[Partition], Result]:
        """Make a function of partitions that holds nothing of the table, and so can travel."""
        local, settings = self.local, (self.k, self.names, self.weight_exponent)
        return lambda partition: function(local or Inputs(partition, *settings))

    def reduce(self, function: Callable[[Inputs], Result], merge: Callable[..., Any]) -> Result:
        result, notes = self.table.reduce(
            self.bind(lambda inputs: (function(inputs), inputs.notes)),
            lambda a, b: (merge(a[0], b[0]), a[1] | b[1]),
        )
        for note in sorted(notes - self._noted):
            warn(note)
        self._noted |= notes
        return result

    def once(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Compute ``function(job, *arguments)``, or recall it."""
        key = (function, *arguments)
        if key not in self._states:
            self._states[key] = function(self, *arguments)
        return self._states[key]

    def attempt(self, function: Callable[[], Result]) -> Result:
        """Run `function`, and again if the classes or the weights were not as first assumed."""
        while True:
            try:
                return function()
            except WrongGuessError:
                if not self.may_guess:
                    raise
                self.may_guess = False
            except _ExtremeWeightsError:
                self._scale_weights(int(np.frexp(self.reduce(_largest_weight, max))[1]))
            self._states.clear()

    def _find(self, roles: list[str], extra: list[Array], size: int | None = None) -> Classes:
        names = [self.name(role) for role in roles]
        if self.may_guess and not extra and (guessed := _classes.guess(self.table, names, size)):
            return guessed
        return _classes.find({name: self.once(_tally, name) for name in names}, extra)


def _largest_weight(inputs: Inputs) -> float:
    weights = inputs.numbers("sample_weight")
    weights.require_finite()
    return map_reduce(lambda block: float(weights[block].max()), block_slices(inputs.n), max)


def _tally(job: Job, name: str) -> ValueCounts:
    return count_values(job.table, name)


def predicted_classes(job: Job) -> Classes:
    """The classes of the truth and the predictions. A guess may add some that do not occur."""
    return job._find(["y_true", "y_pred"], [] if job.options.known is None else [job.options.known])


def score_layout(job: Job) -> tuple[int, Any]:
    """The number of columns of the scores, and the type that they are read as."""
    return job.reduce(
        lambda inputs: (inputs.numbers("y_score").width, inputs.numbers("y_score").dtype),
        lambda a, b: (a[0], np.promote_types(a[1], b[1])),
    )


def score_width(job: Job) -> int:
    return job.once(score_layout)[0]


def scored_classes(job: Job) -> Classes:
    """The classes that the columns of the scores stand for: always two for a single column."""
    options, width, name = job.options, job.once(score_width), job.name("y_score")
    size, named = max(width, 2), options.known
    if named is None and options.labels is not None:
        named = _classes.given_labels(options.labels)
    classes = job._find(["y_true"], [] if named is None else [named], size)
    if named is not None and len(classes) > len(named):
        raise ValueError(
            f"y_true has classes that labels lacks. labels must list all of {list_some(classes.values)}."
        )
    if (
        named is not None
        and not job.columns_are_named
        and width > 1
        and (np.diff(_classes.positions(classes.values, named)) < 0).any()
    ):
        raise ValueError(
            f"labels is not sorted, so it is ambiguous which column of {name} is which class. "
            f"Put both in sorted order: {list_some(classes.values)}."
        )
    only_negatives = len(classes) == 1 and classes.values[0] in (0, -1)
    if len(classes) != size and not (
        len(classes) == 1 and (width == 1 or (width == 2 and only_negatives))
    ):
        raise ValueError(
            f"{name} has {counted(width, 'column')}, but there are "
            f"{counted(len(classes), 'class')}: {list_some(classes.values)}. Pass a column for each "
            "sorted class, and name them all in labels if y_true lacks some."
        )
    return classes


def scored_positive(job: Job) -> int:
    """The code, 0 or 1, of the positive class of binary scores."""
    classes = job.once(scored_classes)
    if classes.guessed and job.options.pos_label not in (None, 0, 1):
        raise WrongGuessError
    code = _classes.positive_class(classes.values, job.options.pos_label)
    return 1 if code < 0 else code


@dataclass
class Mass:
    """The total weight of each fold."""

    totals: Array
    has_zeros: bool = False


def mass(job: Job) -> Mass:
    """Weighted metrics start here, which is where the weights are checked."""
    if not job.weighted:
        return Mass(job.folds.sizes.astype(np.float64))

    def merge(a: Mass, b: Mass) -> Mass:
        return Mass(a.totals + b.totals, a.has_zeros or b.has_zeros)

    def of_partition(inputs: Inputs) -> Mass:
        def of_block(block: slice) -> Mass:
            own: Any = inputs.weights_in(block)
            with np.errstate(over="ignore", invalid="ignore"):
                least, totals = own.min(), count_block(inputs.folds[block], inputs.k, amounts=own)
            inputs.check_weights(least, totals)
            return Mass(totals, least == 0)

        return map_reduce(of_block, block_slices(inputs.n, inputs.k), merge)

    result = job.reduce(of_partition, merge)
    if not result.totals.any():
        raise ValueError("sample_weight is zero in every row, so there is nothing to score.")
    return result
