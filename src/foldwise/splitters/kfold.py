"""K-fold over rows, plain and stratified."""

from typing import Any, Literal

import numpy as np
from sklearn import model_selection

from .._algorithms.dealing import Deal, deal_shuffled_rows
from .._algorithms.shuffling import draw_key
from .._blocks import Partition, Table
from .._columns import changed_error, code_dtype, codes_in
from .._typing import Array, Seed
from ._checks import check_class_sizes, count_classes, require_enough
from ._fold_splitter import FoldIds, FoldSplitter


class _RowKFold(FoldSplitter):
    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool | Literal["parallel"] = False,
        random_state: Seed = None,
    ) -> None:
        if isinstance(shuffle, str) and shuffle != "parallel":
            raise TypeError(f"shuffle must be True, False or 'parallel', not {shuffle!r}.")
        as_flag = True if isinstance(shuffle, str) else shuffle
        super().__init__(n_splits, shuffle=as_flag, random_state=random_state)  # type: ignore[call-arg]
        self.shuffle = shuffle

    def _randomness(self, table: Table) -> tuple[np.random.RandomState | None, int | None]:
        """The stream of scikit-learn's shuffle, or the key of the parallel one."""
        rng = self._shuffle_rng()
        if rng is not None and self.shuffle == "parallel":
            return None, draw_key(rng)
        if rng is not None:
            table.require_in_memory("shuffle=True, being one random stream,", 'shuffle="parallel"')
        return rng, None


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

    Examples
    --------
    >>> KFold(2).assign(range(5)).ids
    array([0, 0, 0, 1, 1], dtype=uint8)
    """

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        require_enough(k, table.n, "sample")
        rng, key = self._randomness(table)
        deal = Deal.of_rows(table.n, k, key)

        def write(partition: Partition, _: Any, target: Array) -> None:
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

    Examples
    --------
    >>> StratifiedKFold(2).assign(y=["a", "a", "b", "b", "b", "b"]).ids
    array([0, 1, 0, 0, 1, 1], dtype=uint8)
    """

    _required_inputs = ("y",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        require_enough(k, table.n, "sample")
        rng, key = self._randomness(table)
        classes = count_classes(table)
        check_class_sizes(classes, k)
        deal = Deal.of_classes(classes.counts, classes.first_rows.argsort(), k, key)

        def write(partition: Partition, before: Any, target: Array) -> None:
            codes = codes_in(partition, classes)
            if (before + codes.counts > deal.sizes).any():
                raise changed_error("y")
            if rng is None:
                deal.write(codes, before, target)
            else:
                deal.write_shuffled(codes, rng, target)

        return table.write("y", write, code_dtype(k), out, lambda p: codes_in(p, classes).counts)
