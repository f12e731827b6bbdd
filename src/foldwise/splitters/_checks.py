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
    """Refuse more folds than there are rows, or groups, to fill them."""
    if k > available:
        raise ValueError(
            f"n_splits={k} is greater than the number of {noun}s, n_{noun}s={available}, so a fold "
            "would be empty. Lower n_splits."
        )


def optional_groups(table: Table, k: int) -> Codes | None:
    """The groups, if given. A single constant group, which boosting libraries pass, means none."""
    groups = encode(table.columns.get("groups", []), "groups")
    if groups.size <= 1:
        return None
    require_enough(k, groups.size, "group")
    return groups


def count_classes(table: Table) -> ValueCounts:
    """Count the rows of each class of `y`, refusing a continuous target."""
    classes = count_values(table, "y")
    require_class_labels(classes, "y", USE_QUANTILES)
    return classes


def check_class_sizes(classes: ValueCounts, k: int) -> None:
    """Refuse `y` if no class can reach every fold, and warn if some class cannot."""
    counts = classes.counts
    if counts.min() >= k:
        return
    if counts.max() < k:
        raise ValueError(
            f"n_splits={k} is greater than the number of members in each class: the largest has "
            f"{counts.max()}. Lower n_splits. {USE_QUANTILES}"
        )
    rarest = list_some(classes.values[[counts.argmin()]])
    warn(
        f"The least populated class in y has only {counts.min()} members, too few for "
        f"n_splits={k}: some folds will lack class {rarest}."
    )


def warn_of_absent_classes(
    classes: ValueCounts | None, counts_by_fold: Array, least_rows: int = 0
) -> None:
    """Name the classes, of `least_rows` rows or more, that some fold lacks.

    Without `classes`, the columns of `counts_by_fold` are multilabel labels, named by number.
    """
    is_large_enough = counts_by_fold.sum(axis=0) >= least_rows
    n_folds_lacking = np.count_nonzero(counts_by_fold == 0, axis=0) * is_large_enough
    if not n_folds_lacking.any():
        return
    absent = np.flatnonzero(n_folds_lacking)
    noun = "label" if classes is None else "class"
    names = absent if classes is None else classes.values[absent]
    warn(
        f"Up to {counted(n_folds_lacking.max(), 'fold')} of {len(counts_by_fold)} will have no "
        f"rows of {noun} {list_some(names)}: too few groups hold it, or they could not be spread. "
        "Lower n_splits if each fold needs every class."
    )


def _part_names(n_parts: int) -> list[str]:
    return ["training", "test"] if n_parts == 2 else ["training", "validation", "test"]


def warn_of_classes_left_out(classes: Codes, counts_by_part: Array) -> bool:
    """Name the classes that a part of a hold-out lacks, and say whether there are any."""
    if counts_by_part.all():
        return False
    gaps = [
        f"the {name} set has no rows of class {list_some(classes.values[counts == 0])}"
        for name, counts in zip(_part_names(len(counts_by_part)), counts_by_part, strict=True)
        if not counts.all()
    ]
    warn(
        f"In this split, {'; '.join(gaps)}. Such a class is too rare for a set of that size. "
        "Enlarge the set, merge rare classes, or use K-fold, which tests every row."
    )
    return True


def _percentages(sizes: Sequence[int], n: int) -> str:
    return "/".join(f"{100 * size / n:.3g}" for size in sizes)


def warn_of_missed_sizes(wanted: Sequence[int], actual: Sequence[int], n: int) -> None:
    """Give the shares of the `n` rows, if keeping groups whole left a part far from its size."""
    tolerance = np.maximum(np.minimum(SIZE_SLACK * np.array(wanted), n / 10), 1)
    if (np.abs(np.subtract(actual, wanted)) > tolerance).any():
        warn(
            f"The {'/'.join(_part_names(len(actual)))} sets have shares of "
            f"{_percentages(actual, n)}% of the rows, not {_percentages(wanted, n)}%: the groups "
            "stay whole, and are too large or too few to come nearer."
        )


def warn_of_ignored_groups(splitter: object) -> None:
    """The opening is scikit-learn's, since users filter on it."""
    warn(f"The groups parameter is ignored by {type(splitter).__name__}: it may split a group.")


def ignored_groups_error(splitter: object) -> ValueError:
    return ValueError(
        f"{type(splitter).__name__} would ignore groups, and could split them. Leave groups out, "
        "or use BalancedGroupKFold, GroupKFold or StratifiedGroupKFold."
    )
