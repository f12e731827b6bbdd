"""What must hold for folds to be made, and the warnings for folds that are made but poor."""

from collections.abc import Sequence

import numpy as np

from .._algorithms.balancing import SIZE_SLACK
from .._blocks import Table
from .._columns import Codes, ValueCounts, count_values, encode, require_class_labels
from .._messages import counted, list_some, warn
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


def count_classes(table: Table) -> ValueCounts:
    classes = count_values(table, "y")
    require_class_labels(classes, "y", USE_QUANTILES)
    return classes


def check_class_sizes(classes: ValueCounts, k: int) -> None:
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
        f"n_splits={k}: some folds will lack class {list_some(classes.values[[counts.argmin()]])}."
    )


def warn_of_absent_classes(classes: ValueCounts | None, by_fold: Array, least: int = 0) -> None:
    """Name the classes, of `least` rows or more, that some fold lacks. Labels go by number."""
    lacking = np.count_nonzero(by_fold == 0, axis=0) * (by_fold.sum(axis=0) >= least)
    if lacking.any():
        names = np.flatnonzero(lacking) if classes is None else classes.values[lacking > 0]
        warn(
            f"Up to {counted(lacking.max(), 'fold')} of {len(by_fold)} will have no rows of "
            f"{'label' if classes is None else 'class'} {list_some(names)}: too few groups hold it, or "
            "they could not be spread. Lower n_splits if each fold needs every class."
        )


def _part_names(n_parts: int) -> list[str]:
    return ["training", "test"] if n_parts == 2 else ["training", "validation", "test"]


def warn_of_classes_left_out(classes: Codes, by_part: Array) -> bool:
    """Name the classes that a part of a hold-out lacks, and say whether there are any."""
    gaps = [
        f"the {name} set has no rows of class {list_some(classes.values[counts == 0])}"
        for name, counts in zip(_part_names(len(by_part)), by_part, strict=True)
        if not counts.all()
    ]
    if gaps:
        warn(
            f"In this split, {'; '.join(gaps)}. Such a class is too rare for a set of that size. "
            "Enlarge the set, merge rare classes, or use K-fold, which tests every row."
        )
    return bool(gaps)


def warn_of_missed_sizes(asked: Sequence[int], got: Sequence[int], n: int) -> None:
    """Give the shares, if whole groups kept a part far from its size."""
    slack = np.maximum(np.minimum(SIZE_SLACK * np.array(asked), n / 10), 1)
    if (np.abs(np.subtract(got, asked)) > slack).any():
        wanted, actual = (
            "/".join(f"{100 * size / n:.3g}" for size in sizes) for sizes in (asked, got)
        )
        warn(
            f"The {'/'.join(_part_names(len(got)))} sets have shares of {actual}% of the rows, "
            f"not {wanted}%: the groups stay whole, and are too large or too few to come nearer."
        )
