"""What the splitters have in common."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, KFold

from .._algorithms.shuffling import random_state
from .._blocks import Table, index_of
from .._columns import open_table, require_aligned
from .._fold_column import FoldColumn
from .._messages import warn
from .._typing import Array, Seed, Split
from ..folds import Folds


class Splitter:
    """Checks the arguments of ``split``. Comes before scikit-learn's class among the bases."""

    # The inputs whose values are read. The others are only measured.
    _needs: ClassVar[tuple[str, ...]] = ()
    _may_use: ClassVar[tuple[str, ...]] = ()

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test rows of each split.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...), optional
            Only its length is used.
        y : array-like of shape (n_samples,), optional
            The target, for a splitter that stratifies.
        groups : array-like of shape (n_samples,), optional
            Each row's group, for a splitter that keeps groups whole.

        Yields
        ------
        train, test : ndarray
            Row positions. Each array is new, and yours to keep.
        """
        if groups is not None and "groups" not in self._reads:
            warn(f"The groups parameter is ignored by {type(self).__name__}: it may split a group.")
        return self._generate(X, y, groups)

    @property
    def _reads(self) -> tuple[str, ...]:
        return self._needs + self._may_use

    def _generate(self, X: Any, y: Any, groups: Any) -> Iterator[Split]:
        table = self._open(X, y, groups).only(*self._reads)
        table.require_in_memory(
            "split()", "the assign() of a K-fold splitter for a lazy fold column"
        )
        yield from self._splits(table)

    def _open(self, X: Any, y: Any, groups: Any) -> Table:
        for name, given in (("y", y), ("groups", groups)):
            if given is None and name in self._needs:
                raise ValueError(f"{type(self).__name__} needs {name}, which should not be None.")
        # The splitters that scikit-learn has go by position alone, as they do there.
        if isinstance(self, RequestsGroups):
            require_aligned(X=X, y=y, groups=groups)
        return open_table(y=y, groups=groups, X=X)

    def _splits(self, table: Table) -> Iterator[Split]:
        raise NotImplementedError


class FoldSplitter(Splitter):
    """A splitter that tests each row once, so that its splits are one fold column."""

    n_splits: int
    shuffle: bool | str
    random_state: Seed

    def assign(
        self, X: Any = None, y: Any = None, groups: Any = None, *, out: Array | None = None
    ) -> Folds:
        """Give each row its fold, without making any index arrays.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for ``split``. Memory maps are read in blocks, and Dask input gives a lazy result.
        out : ndarray of shape (n_samples,), optional
            An integer array or memory map to write the folds into.

        Returns
        -------
        Folds
        """
        if groups is not None and "groups" not in self._reads:
            raise ValueError(
                f"{type(self).__name__} would ignore groups, and could split them. Leave groups "
                "out, or use BalancedGroupKFold, GroupKFold or StratifiedGroupKFold."
            )
        table = self._open(X, y, groups)
        if out is not None:
            _check_out(out, table)
        column = self._assign(table.only(*self._reads) if self._reads else table, out)
        indexes = (index_of(table.columns.get(name)) for name in self._reads)
        index = next((index for index in indexes if index is not None), None)
        return Folds(column.made_from(index, groups))

    def _splits(self, table: Table) -> Iterator[Split]:
        return iter(Folds(self._assign(table, None)))

    def _assign(self, table: Table, out: Array | None) -> FoldColumn:
        k = int(self.n_splits)
        if k < 2:
            raise ValueError(f"n_splits must be 2 or more, not {k}.")
        check_out_holds(out, k)
        ids = self._ids(table, k, None if out is None else np.asarray(out))
        return FoldColumn(
            ids if out is None else out, table.n, np.arange(k), borrowed=out is not None
        )

    def _ids(self, table: Table, k: int, out: Array | None) -> Any:
        raise NotImplementedError

    def _rng(self) -> np.random.RandomState | None:
        return random_state(self.random_state) if self.shuffle else None


def _check_out(out: Array, table: Table) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "iu" or not out.dtype.isnative:
        raise TypeError("out must be a NumPy array or memory map of native integers.")
    if out.shape != (table.n,):
        raise ValueError(f"out must have shape ({table.n},), one entry a row, not {out.shape}.")
    if not (out.flags.writeable and out.flags.c_contiguous and out.flags.aligned):
        raise ValueError("out must be writable, contiguous and aligned. Map it with mode 'w+'.")
    for name, column in table.columns.items():
        if isinstance(column, np.ndarray) and np.may_share_memory(column, out):
            raise ValueError(f"out shares memory with {name}, which it would overwrite.")


def check_out_holds(out: Array | None, k: int) -> None:
    if out is not None and np.iinfo(out.dtype).max < k - 1:
        raise ValueError(f"out has dtype {out.dtype}, which cannot hold {k} folds.")


class RequestsGroups(BaseCrossValidator):
    """The base of our own splitters, which ask metadata routing for `groups`."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012
    n_splits: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits. The arguments are ignored."""
        return self.n_splits


class BaseKFold(FoldSplitter, RequestsGroups):
    """A K-fold splitter that scikit-learn lacks, with the constructor of its ``KFold``."""

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        self.n_splits = KFold(n_splits, shuffle=shuffle, random_state=random_state).n_splits
        self.shuffle, self.random_state = shuffle, random_state
