"""Running a shuffling splitter several times."""

import copy
import numbers
from collections.abc import Callable, Iterator
from typing import Any

from sklearn import model_selection
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from .._algorithms import seeds
from .._blocks import Table, is_dask
from .._memory import require_room
from .._typing import Seed, Split
from ..folds import Folds
from ._base import Splitter
from .hashed import HashKFold
from .kfold import KFold, StratifiedKFold


class _Repeats:
    """Provides an ``assign`` that gives a fold column for each repeat."""

    n_repeats: int
    random_state: Seed

    def _iter_repeats(self) -> Iterator[model_selection.BaseCrossValidator]:
        """Yield a splitter for each repeat. They draw from one stream, in turn."""
        raise NotImplementedError

    def assign(self, X: Any = None, y: Any = None, groups: Any = None) -> list[Folds]:
        """Give each row its fold in each repeat.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for ``split``.

        Returns
        -------
        list of Folds
        """
        columns = (cv.assign(X, y, groups) for cv in self._iter_repeats())
        first = next(columns)
        # Another library's assign may give anything.
        if isinstance(first, Folds) and not is_dask(first.ids):
            what, sizes = "{} more repeats of {} rows", (self.n_repeats - 1, first.n_rows)
            require_room(1, what, "Lower n_repeats.", *sizes)
        return [first, *columns]


class _RepeatedRows(_Repeats, Splitter):
    """Repeats `KFold` or `StratifiedKFold`. The attributes have scikit-learn's names."""

    cv: Callable[..., KFold | StratifiedKFold]
    cvargs: dict[str, int]

    def _iter_repeats(self) -> Iterator[model_selection.BaseCrossValidator]:
        rng = seeds.random_state(self.random_state)
        for _ in range(self.n_repeats):
            yield self.cv(shuffle=True, random_state=rng, **self.cvargs)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        for cv in self._iter_repeats():
            yield from cv._iter_splits(table)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds times the number of repeats. The arguments are ignored."""
        return int(self.cv(**self.cvargs).n_splits * self.n_repeats)


class RepeatedKFold(_RepeatedRows, model_selection.RepeatedKFold):
    """Repeat a shuffled `KFold`, as scikit-learn's ``RepeatedKFold`` does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    n_repeats : int, default=10
        The number of repeats.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffles.

    Raises
    ------
    ValueError
        If `n_repeats` is below 1, or as `KFold` does.

    See Also
    --------
    RepeatedStratifiedKFold : Also gives every fold its share of each class.
    Repeated : Repeats any splitter that shuffles.

    Examples
    --------
    >>> cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    >>> [folds.ids.tolist() for folds in cv.assign(range(4))]
    [[1, 1, 0, 0], [0, 1, 0, 1]]
    """

    def __init__(
        self, *, n_splits: int = 5, n_repeats: int = 10, random_state: Seed = None
    ) -> None:
        super().__init__(n_splits=n_splits, n_repeats=n_repeats, random_state=random_state)
        self.cv = KFold


class RepeatedStratifiedKFold(_RepeatedRows, model_selection.RepeatedStratifiedKFold):
    """Repeat a shuffled `StratifiedKFold`, as scikit-learn's class of this name does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    n_repeats : int, default=10
        The number of repeats.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffles.

    Raises
    ------
    ValueError
        If `n_repeats` is below 1, or as `StratifiedKFold` does.

    Warns
    -----
    UserWarning
        If a class has fewer rows than there are folds.

    See Also
    --------
    RepeatedKFold : Ignores the classes.
    Repeated : Repeats any splitter that shuffles.

    Examples
    --------
    >>> cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0)
    >>> y = np.array(["a", "a", "b", "b"])
    >>> ["".join(y[test]) for _, test in cv.split(y=y)]
    ['ab', 'ab', 'ab', 'ab', 'ab', 'ab']
    """

    _required_inputs = ("y",)

    def __init__(
        self, *, n_splits: int = 5, n_repeats: int = 10, random_state: Seed = None
    ) -> None:
        super().__init__(n_splits=n_splits, n_repeats=n_repeats, random_state=random_state)
        self.cv = StratifiedKFold


class Repeated(_Repeats, model_selection.BaseCrossValidator):
    """Repeat any splitter that shuffles, with new randomness each time.

    Parameters
    ----------
    cv : splitter
        Ours or another library's, with a ``random_state`` and, if it has ``shuffle``, that on.
    n_repeats : int, default=10
        The number of repeats.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the repeats. If None, the ``random_state`` of `cv` does.

    Raises
    ------
    TypeError
        If `cv` is not an instance of a splitter.
    ValueError
        If `cv` does not shuffle, or `n_repeats` is not a whole number above 0.

    See Also
    --------
    RepeatedKFold, RepeatedStratifiedKFold : The two cases that scikit-learn has.

    Examples
    --------
    >>> cv = Repeated(KFold(3, shuffle=True), n_repeats=2, random_state=0)
    >>> cv.get_n_splits(), len(cv.assign(range(6)))
    (6, 2)
    """

    cv: Any

    def __init__(self, cv: Any, n_repeats: int = 10, random_state: Seed = None) -> None:
        if isinstance(cv, type) or not hasattr(cv, "split") or isinstance(cv, str):
            raise TypeError(f"cv must be a splitter, such as KFold(5, shuffle=True), not {cv!r}.")
        if not hasattr(cv, "random_state") or not getattr(cv, "shuffle", True):
            raise ValueError(
                f"{cv!r} does not shuffle, so every repeat would be the same. Set shuffle=True."
            )
        if not isinstance(n_repeats, numbers.Integral) or n_repeats < 1:
            raise ValueError(f"n_repeats must be a whole number above 0, not {n_repeats!r}.")
        self.cv = cv
        self.n_repeats = n_repeats
        self.random_state = random_state

    def _iter_repeats(self) -> Iterator[model_selection.BaseCrossValidator]:
        seed = self.cv.random_state if self.random_state is None else self.random_state
        rng = seeds.random_state(seed)
        for _ in range(self.n_repeats):
            cv = copy.copy(self.cv)
            # HashKFold takes a number for its seed, not a stream.
            cv.random_state = seeds.draw_key(rng) if isinstance(cv, HashKFold) else rng
            yield cv

    def assign(self, X: Any = None, y: Any = None, groups: Any = None) -> list[Folds]:
        """Give each row its fold in each repeat.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for the ``assign`` of `cv`.

        Returns
        -------
        list of Folds

        Raises
        ------
        TypeError
            If `cv` has no ``assign``.
        """
        if not hasattr(self.cv, "assign"):
            raise TypeError(f"{self.cv!r} has no assign(), so its repeats have none. Use split().")
        return super().assign(X, y, groups)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test rows of each split of each repeat, as `cv` does."""
        for cv in self._iter_repeats():
            yield from cv.split(X, y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits of `cv` times the number of repeats."""
        return int(self.cv.get_n_splits(X, y, groups) * self.n_repeats)

    def get_metadata_routing(self) -> MetadataRequest | MetadataRouter:
        """Ask for whatever `cv` asks for."""
        return get_routing_for_object(self.cv)
