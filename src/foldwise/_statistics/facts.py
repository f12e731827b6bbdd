"""What is settled about a call before its rows are summarised."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._blocks import Partition
from .._caching import cached
from .._memory import require_room
from .._typing import Array, Rows
from .classes import Classes, positive_class
from .grouping import FEWER_SUBSETS
from .options import Options


@dataclass
class ScoreColumns:
    """What the `width` columns of y_score stand for: each class, or the positive one of two.

    `order` has the position of each class's column, if they are named and not in class order.
    """

    classes: Classes
    width: int
    order: list[int] | None
    pos_label: Any

    @cached
    def positive(self) -> int:
        """The code, 0 or 1, of the positive class. Only metrics that need one may ask."""
        code = positive_class(self.classes.values, self.pos_label)
        return 1 if code < 0 else code

    @property
    def positive_column(self) -> int:
        """The column that scores the positive one of two classes."""
        return self.positive * (self.width == 2)


@dataclass
class Facts:
    """All that a statistic may know besides its block. It holds no rows of a Dask table.

    Attributes
    ----------
    n_segments : int
        How many equal runs the subsets make. It is 1 unless the call has `by`.
    knows_sizes : bool
        Whether the grouping can give the subsets' sizes without a pass.
    names : mapping
        The argument that each role came as, which is also its name in the table.
    weight_exponent : int or None
        If set, weights read as divided by this power of two, which keeps their sums in range.
    found_classes : Classes or None
        Those of y_true and y_pred, if some statistic reads both as classes. Read it as `classes`.
    found_scores : ScoreColumns or None
        Set if some statistic reads y_score. Read it as `scores`.
    n_labels : int
        The columns of y_true, if some statistic reads it as multilabel indicators.
    found_labels : ndarray or None
        Those of them that the call asks for. Read it as `label_columns`.
    """

    n_rows: int
    n_subsets: int
    n_segments: int
    read_subsets: Callable[[Partition], Rows]
    knows_sizes: bool
    distributed: bool
    names: Mapping[str, str]
    options: Options
    weight_exponent: int | None = None
    found_classes: Classes | None = None
    found_scores: ScoreColumns | None = None
    n_labels: int = 0
    found_labels: Array | None = None

    def require_room(self, n_bytes: int, width: int) -> None:
        """For a table with `n_bytes` for each subset and each of `width` classes or outputs."""
        what = "Sums by {} segments, {} folds and {} classes or outputs"
        require_room(n_bytes, what, FEWER_SUBSETS, self.n_segments, self.n_folds, width)

    @property
    def n_folds(self) -> int:
        return self.n_subsets // self.n_segments

    @property
    def weighted(self) -> bool:
        return "sample_weight" in self.names

    @property
    def classes(self) -> Classes:
        assert self.found_classes is not None, "The statistic's `reads` must be PREDICTED_CLASSES."
        return self.found_classes

    @property
    def scores(self) -> ScoreColumns:
        assert self.found_scores is not None, "The statistic's `reads` must be CLASS_SCORES."
        return self.found_scores

    @property
    def label_columns(self) -> Array:
        assert self.found_labels is not None, "The statistic's `reads` must have indicators."
        return self.found_labels

    @property
    def score_width(self) -> int:
        return self.n_labels or self.scores.width

    @property
    def score_order(self) -> list[int] | None:
        return None if self.found_scores is None else self.found_scores.order
