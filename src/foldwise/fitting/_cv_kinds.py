"""What kind of thing a `cv` argument is."""

import numbers
from typing import Any

from sklearn import model_selection

from ..splitters._base import Splitter
from ..splitters._fold_splitter import FoldSplitter
from ..splitters.groups import GroupKFold
from ..splitters.kfold import KFold, StratifiedKFold
from ..splitters.repeated import Repeated, RepeatedKFold, RepeatedStratifiedKFold
from ._estimators import package_of
from ._routing import takes_groups

# They give the same folds, and ours need no arrays of indices.
_OURS_FOR_THEIRS = {
    model_selection.KFold: KFold,
    model_selection.GroupKFold: GroupKFold,
    model_selection.StratifiedKFold: StratifiedKFold,
    model_selection.RepeatedKFold: RepeatedKFold,
    model_selection.RepeatedStratifiedKFold: RepeatedStratifiedKFold,
}


def is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, numbers.Integral)


def default_splitter(n_splits: int | None, *, stratify: bool) -> FoldSplitter:
    return (StratifiedKFold if stratify else KFold)(5 if n_splits is None else int(n_splits))


def is_known(cv: Any) -> bool:
    """Whether this is a splitter of ours or of scikit-learn's, and not a subclass of one."""
    return package_of(type(cv)) in ("sklearn", "foldwise")


def is_given_by_hand(cv: Any) -> bool:
    """Whether the user chose the rows, so that nothing is known of how."""
    return isinstance(cv, model_selection.PredefinedSplit) or not hasattr(cv, "split")


def is_fold_splitter(cv: Any) -> bool:
    """Whether ``assign`` gives the folds that ``split`` would."""
    return (
        isinstance(cv, FoldSplitter)
        and type(cv).split is Splitter.split
        and not is_given_by_hand(cv)
    )


def as_ours(cv: Any) -> Any:
    """`cv`, unless it is one of scikit-learn's for which ours can stand in."""
    if (kind := _OURS_FOR_THEIRS.get(type(cv))) is None or "split" in vars(cv):
        return cv
    if hasattr(cv, "n_repeats"):
        return kind(**cv.cvargs, n_repeats=cv.n_repeats, random_state=cv.random_state)
    # Some callers give an unshuffled splitter a seed afterwards, which no constructor takes.
    return kind(
        cv.n_splits, shuffle=cv.shuffle, random_state=cv.random_state if cv.shuffle else None
    )


def unrepeated(cv: Any) -> Any:
    return cv.cv if type(cv) is Repeated else cv


def ignores_groups(cv: Any) -> bool:
    return is_known(cv) and not is_given_by_hand(cv) and not takes_groups(cv)
