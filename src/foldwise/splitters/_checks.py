"""What must hold for folds to be made, and the warnings for folds that are made but poor."""

import numpy as np

from .._blocks import Table
from .._columns import Codes, Tally, encode, require_whole, tally
from .._messages import counted, some, warn
from .._typing import Array

USE_QUANTILES = "To stratify a continuous target, use QuantileKFold."


def require_enough(k: int, available: int, noun: str) -> None:
    if k > available:
        raise ValueError(
            f"n_splits={k} is greater than the number of {noun}s, {available}, so a fold would "
            "be empty. Lower n_splits."
        )


def optional_groups(table: Table, k: int) -> Codes | None:
    """The groups, if given. A single constant group, which boosting libraries pass, means none."""
    groups = encode(table.columns.get("groups", []), "groups")
    if groups.size <= 1:
        return None
    require_enough(k, groups.size, "group")
    return groups


def class_tally(table: Table) -> Tally:
    classes = tally(table, "y")
    require_whole(classes, "y", USE_QUANTILES)
    return classes


def check_class_sizes(classes: Tally, k: int) -> None:
    counts = classes.counts
    if counts.min() >= k:
        return
    if counts.max() < k:
        raise ValueError(
            f"n_splits={k} is greater than the number of members in each class: the largest has "
            f"{counts.max()}. Lower n_splits. {USE_QUANTILES}"
        )
    warn(
        f"The least populated class in y has only {counts.min()} members, too few for "
        f"n_splits={k}: some folds will lack class {some(classes.values[[counts.argmin()]])}."
    )


def warn_of_absent_classes(classes: Tally, by_fold: Array, least: int = 0) -> None:
    """Name the classes, of `least` rows or more, that some fold lacks."""
    lacking = np.count_nonzero(by_fold == 0, axis=0) * (classes.counts >= least)
    if lacking.any():
        warn(
            f"Up to {counted(lacking.max(), 'fold')} of {len(by_fold)} will have no rows of class "
            f"{some(classes.values[lacking > 0])}: too few groups hold it, or they could not be "
            "spread. Lower n_splits if each fold needs every class."
        )
