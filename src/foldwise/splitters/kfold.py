"""K-fold over rows, plain and stratified."""

from typing import Literal

import numpy as np
from sklearn import model_selection

from .._algorithms.dealing import Deal, deal_shuffled_rows
from .._algorithms.seeds import draw_key, random_state
from .._blocks import Partition, Table
from .._columns import changed_error, code_dtype, codes_in
from .._typing import Array, Seed
from ._checks import check_class_sizes, count_classes, require_enough
from ._fold_splitter import FoldIds, FoldSplitter


class _RowKFold(FoldSplitter):
    """A K-fold splitter of single rows, which also takes ``shuffle="parallel"``."""

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool | Literal["parallel"] = False,
        random_state: Seed = None,
    ) -> None:
        if isinstance(shuffle, str) and shuffle != "parallel":
            raise TypeError(f"shuffle must be True, False or 'parallel', not {shuffle!r}.")
        shuffles = True if isinstance(shuffle, str) else shuffle
        super().__init__(n_splits, shuffle=shuffles, random_state=random_state)  # type: ignore[call-arg]
        self.shuffle = shuffle

    def _serial_rng(self, table: Table) -> np.random.RandomState | None:
        """The random stream for scikit-learn's shuffle, if that is the one asked for."""
        if not self.shuffle or self.shuffle == "parallel":
            return None
        rng = random_state(self.random_state)
        table.require_in_memory("shuffle=True, being one random stream,", 'shuffle="parallel"')
        return rng

    def _parallel_key(self) -> int | None:
        """The key that picks the parallel shuffle's permutation, if that is the one asked for."""
        return draw_key(random_state(self.random_state)) if self.shuffle == "parallel" else None


class KFold(_RowKFold, model_selection.KFold):
    """Split the rows into folds of equal size, as scikit-learn's ``KFold`` does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool or "parallel", default=False
        True shuffles as scikit-learn does. "parallel" gives other folds of the same sizes, and is
        the shuffle for memory maps and Dask.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `n_splits` is below 2 or above the number of rows, or ``shuffle=True`` meets Dask input.
    TypeError
        If `shuffle` is neither a bool nor "parallel".

    See Also
    --------
    StratifiedKFold : Also gives every fold its share of each class.
    GroupKFold : Keeps groups whole.
    RepeatedKFold : Shuffles and splits several times.

    Examples
    --------
    >>> KFold(2).assign(range(5)).ids
    array([0, 0, 0, 1, 1], dtype=uint8)
    """

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        require_enough(k, table.n, "sample")
        rng = self._serial_rng(table)
        key = self._parallel_key()
        deal = Deal.of_rows(table.n, k, key)

        def write(partition: Partition, _: object, target: Array) -> None:
            if partition.start + partition.n > deal.sizes[0]:
                raise changed_error("The input")
            if rng is None:
                deal.write_rows(partition.start, target)
            else:
                deal_shuffled_rows(k, rng, target)

        return table.write(None, write, code_dtype(k), out)


class StratifiedKFold(_RowKFold, model_selection.StratifiedKFold):
    """Give every fold its share of each class, as scikit-learn's ``StratifiedKFold`` does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool or "parallel", default=False
        True shuffles within classes as scikit-learn does. "parallel" gives other folds with the
        same class counts, and is the shuffle for memory maps and Dask.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `y` is continuous, if `n_splits` is below 2 or above the size of every class, or if
        ``shuffle=True`` meets Dask input.
    TypeError
        If `shuffle` is neither a bool nor "parallel".

    Warns
    -----
    UserWarning
        If a class has fewer rows than there are folds.

    See Also
    --------
    QuantileKFold : For a continuous target.
    MultilabelStratifiedKFold : For rows with several labels.
    BalancedGroupKFold : Also keeps groups whole.
    strata : Combines several columns into one `y`.

    Examples
    --------
    >>> StratifiedKFold(2).assign(y=["a", "a", "b", "b", "b", "b"]).ids
    array([0, 1, 0, 0, 1, 1], dtype=uint8)
    """

    _required_inputs = ("y",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        require_enough(k, table.n, "sample")
        rng = self._serial_rng(table)
        key = self._parallel_key()
        classes = count_classes(table)
        check_class_sizes(classes, k)
        deal = Deal.of_classes(classes.counts, classes.first_rows.argsort(), k, key)

        def write(partition: Partition, counts_before: Array | int, target: Array) -> None:
            codes = codes_in(partition, classes)
            if (counts_before + codes.counts > deal.sizes).any():
                raise changed_error("y")
            if rng is None:
                deal.write(codes, counts_before, target)
            else:
                deal.write_shuffled(codes, rng, target)

        def class_counts(partition: Partition) -> Array:
            return codes_in(partition, classes).counts

        return table.write("y", write, code_dtype(k), out, class_counts)
