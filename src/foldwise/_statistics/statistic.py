"""The interface of a statistic.

A statistic is a small, hashable description of something to compute: equal ones are computed once.
It holds no data. It is `Mergeable`, or it is `Derived` from others.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeVar

from .._blocks import USUAL_ROWS
from .facts import Facts
from .reading import Block, PartitionData

if TYPE_CHECKING:
    from .executor import Executor

Result = TypeVar("Result")


class Reads(NamedTuple):
    """The roles of the columns that a statistic reads, besides the subsets and the weights.

    Each is read as `classes`, as `numbers`, or `as_given`, in the user's own container.
    """

    classes: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    as_given: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return self.classes + self.numbers + self.as_given


PREDICTED_CLASSES = Reads(classes=("y_true", "y_pred"))
CLASS_SCORES = Reads(classes=("y_true",), numbers=("y_score",))
PREDICTED_VALUES = Reads(numbers=("y_true", "y_pred"))


class Summary(Protocol):
    """What a metric's formula takes: the result of a statistic, with an entry for each subset."""

    def collapse(self) -> Self:
        """The summary that all the rows would have had as one subset."""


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
