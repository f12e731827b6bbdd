"""What all the splitters have in common: ``split``, and the checks of its arguments."""

from collections.abc import Iterator
from typing import Any, ClassVar

from sklearn.model_selection import BaseCrossValidator

from .._blocks import Table
from .._columns import open_table, require_aligned
from .._typing import Split
from ._checks import warn_of_ignored_groups


class Splitter:
    """Provides ``split``. It comes before scikit-learn's class among a splitter's bases.

    A subclass names the inputs that it reads, and implements `_iter_splits`. One that tests each
    row once derives from `FoldSplitter` instead.
    """

    # Which of "y" and "groups" have their values read. Any other input is only measured.
    _required_inputs: ClassVar[tuple[str, ...]] = ()
    _optional_inputs: ClassVar[tuple[str, ...]] = ()

    # Whether to refuse pandas inputs whose indexes hold the same labels in different orders.
    # A splitter that scikit-learn has must not: it pairs rows by position alone, as it does there.
    _refuses_reordered_indexes: ClassVar[bool] = False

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

        Raises
        ------
        ValueError
            If an input that the splitter needs is None or has missing values, if the inputs differ
            in length, or if one that it reads is on Dask. Errors come when the first split is asked
            for.
        TypeError
            If an input does not hold one entry per row.

        Warns
        -----
        UserWarning
            If `groups` is given to a splitter that ignores it.
        """
        if groups is not None and "groups" not in self._reads:
            warn_of_ignored_groups(self)
        return self._check_and_split(X, y, groups)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        """Yield the training and test rows of each split of a table that is in memory."""
        raise NotImplementedError

    @property
    def _reads(self) -> tuple[str, ...]:
        """The names of all the inputs whose values are read."""
        return self._required_inputs + self._optional_inputs

    def _check_and_split(self, X: Any, y: Any, groups: Any) -> Iterator[Split]:
        """The body of ``split``, apart from it so that its warning comes at the call."""
        table = self._open_inputs(X, y, groups).only(*self._reads)
        table.require_in_memory(
            "split()", "the assign() of a K-fold splitter for a lazy fold column"
        )
        yield from self._iter_splits(table)

    def _open_inputs(self, X: Any, y: Any, groups: Any) -> Table:
        """Check that the required inputs are given, and that the rows of all inputs pair up."""
        for name, given in (("y", y), ("groups", groups)):
            if given is None and name in self._required_inputs:
                raise ValueError(f"{type(self).__name__} needs {name}, which should not be None.")
        if self._refuses_reordered_indexes:
            require_aligned(X=X, y=y, groups=groups)
        return open_table(y=y, groups=groups, X=X)


class RequestsGroups(Splitter, BaseCrossValidator):
    """The base of the splitters that scikit-learn lacks. They ask metadata routing for `groups`."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012
    _refuses_reordered_indexes = True
    n_splits: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits. The arguments are ignored."""
        return self.n_splits
