"""The interface of a statistic.

A statistic is a small, hashable description of something to compute: equal ones are computed once.
It holds no data. It is `Mergeable`, or it is `Derived` from others.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from .._blocks import USUAL_ROWS
from .._typing import Array
from .facts import Facts
from .reading import Block, PartitionData

if TYPE_CHECKING:
    from .executor import Executor

Result = TypeVar("Result")


class Reads(NamedTuple):
    """The roles of the columns that a statistic reads, besides the subsets and the weights.

    Each is read as `classes`, as `numbers`, as multilabel `indicators`, or `as_given`, in the
    user's own container.
    """

    classes: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    indicators: tuple[str, ...] = ()
    as_given: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return self.classes + self.numbers + self.indicators + self.as_given


PREDICTED_CLASSES = Reads(classes=("y_true", "y_pred"))
CLASS_SCORES = Reads(classes=("y_true",), numbers=("y_score",))
PREDICTED_VALUES = Reads(numbers=("y_true", "y_pred"))
PREDICTED_LABELS = Reads(indicators=("y_true", "y_pred"))
LABEL_SCORES = Reads(indicators=("y_true",), numbers=("y_score",))


class Summary(Protocol):
    """What a metric's formula takes: the result of a statistic, with an entry for each subset."""

    def collapse(self, n_segments: int) -> Self:
        """The summary that there would have been with one subset for each segment."""


def by_segment(by_subset: Array, n_segments: int) -> Array:
    """Split the first axis in two: the segments, and the folds."""
    return by_subset.reshape(n_segments, -1, *by_subset.shape[1:])


def segment_sums(by_subset: Array, n_segments: int) -> Array:
    """Add up each segment's folds."""
    # Along a short axis, this is several times faster than sum.
    return np.einsum("ij...->i...", by_segment(by_subset, n_segments))


class Finished(NamedTuple):
    """Values that cannot be merged, so each function works them out from rows that it holds."""

    by_subset: Callable[[], Array]
    pooled: Callable[[], Array]

    @classmethod
    def of(cls, compute: Callable[[int], Array], n_folds: int, *, can_wait: bool) -> "Finished":
        """`compute` takes the number of subsets to treat as one.

        Few callers want both, so each waits to be asked for, unless the rows would be gone by then,
        as on Dask.
        """
        if n_folds == 1:
            values = compute(1)
            return cls(values.copy, values.copy)
        if can_wait:
            return cls(partial(compute, 1), partial(compute, n_folds))
        return cls(compute(1).copy, compute(n_folds).copy)

    @classmethod
    def joined(
        cls, parts: Sequence["Finished"], join: Callable[[list[Array]], Array]
    ) -> "Finished":
        return cls(
            lambda: join([part.by_subset() for part in parts]),
            lambda: join([part.pooled() for part in parts]),
        )

    def collapse(self, n_segments: int) -> "Finished":
        return Finished(self.pooled, self.pooled)


class Statistic(Generic[Result]):
    """Subclass `Mergeable` or `Derived`, as a frozen dataclass.

    Only the columns in `reads` are opened, so it must cover those of any ingredients too.
    """

    reads = Reads()


class Mergeable(Statistic[Result]):
    """A statistic of blocks of rows, whose results can be merged. All of these share one pass."""

    # One that does not look at `Block.subsets` spares Dask from reading the folds.
    reads_subsets = True
    # The longest block that suits it. Statistics that share a pass get the shortest of theirs.
    most_rows = USUAL_ROWS

    def n_cells(self, data: PartitionData) -> int:
        """About how many numbers a block's result holds. Blocks are cut long enough to repay it."""
        return data.facts.n_subsets

    def summarise(self, block: Block) -> Result:
        raise NotImplementedError

    def merge(self, earlier: Result, later: Result) -> Result:
        """By default, results are arrays of sums."""
        return earlier + later  # type: ignore[operator]


class Derived(Statistic[Result]):
    """A statistic that is worked out from others, or that needs passes of its own."""

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        """What to compute first. This is also the place to refuse a call, before any pass."""
        return ()

    def finish(self, executor: "Executor", ingredients: Sequence[Any]) -> Result:
        """`ingredients` are the results of those statistics, in their order."""
        raise NotImplementedError
