"""Setting aside some of each split's training rows, for a booster to stop early on."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..._algorithms import holdout
from ..._columns import encode
from ..._columns.taking import take
from ..._messages import list_some, warn
from ..._typing import Array
from ...splitters._sizes import held_out_count
from .._run.cuts import Cut, Side, ValidatingCut, is_absent
from .._run.early_stopping import why_it_cannot_stop
from .._run.plan import Leaf, Plan
from .scheme import Scheme

# Rows set aside in whole groups or timestamps may miss their number by this factor, unremarked.
_SLACK = 2


def require_booster(plan: Plan) -> None:
    (leaf,) = (node for node in plan.nodes() if isinstance(node, Leaf))
    model = leaf.step.make()
    if isinstance(model, Pipeline):
        raise ValueError(f"validation_size cannot reach the last step. {plan.obstacles[-1]}")
    if reason := why_it_cannot_stop(model, leaf.step.keywords.get("fit", ())):
        raise ValueError(
            f"{type(model).__name__} has no use for validation_size, because {reason}."
        )


def _latest(times: Array, n_wanted: int) -> Array:
    """Mark the rows from the timestamp that leaves nearest to `n_wanted` of them."""
    codes = encode(times, "times")
    if codes.size < 2:
        return np.zeros(len(times), bool)
    n_from_each = codes.counts[::-1].cumsum()[::-1]
    return times >= codes.values[1 + np.abs(n_from_each[1:] - n_wanted).argmin()]


def _at_random(
    n_rows: int, n_wanted: int, classes: Array | None, groups: Array | None, seed: int
) -> Array:
    """Mark rows drawn in whole groups, and in the shares of the classes."""
    sizes, rng = [n_rows - n_wanted, n_wanted], np.random.RandomState(seed)
    strata = None if classes is None else encode(classes, "y")
    if groups is not None:
        if (units := encode(groups, "groups")).size < 2:
            return np.zeros(n_rows, bool)
        kept, _ = holdout.grouped_parts(units, strata, sizes, rng).parts
    elif strata is not None:
        kept, _ = next(holdout.stratified_parts(strata, sizes, rng)).parts
    else:
        kept, _ = holdout.random_parts(n_rows, sizes, rng)
    is_aside = is_absent(kept, n_rows)
    if classes is not None and (is_unlearnt := ~np.isin(classes, classes[kept])).any():
        # A class that was drawn whole goes back, since the model has to learn it.
        is_aside &= ~(is_unlearnt if groups is None else np.isin(groups, groups[is_unlearnt]))
    return is_aside


def with_validation(scheme: Scheme, size: Any, n_rows: int, labels: Any) -> list[Cut]:
    """The scheme's cuts, each with a validation side. `labels` are a classifier's, or None."""
    if scheme.is_grouped and scheme.groups is None:
        raise ValueError(
            "These folds keep groups whole, and so must the rows of validation_size, but a pickled "
            "or copied Folds does not hold the groups. Pass groups."
        )
    times = None if scheme.chronology is None else scheme.chronology.order(scheme.groups, n_rows)
    classes = None if labels is None else encode(labels, "y")
    class_of_row, group_of_row = None if classes is None else classes[:], None
    if scheme.groups is not None and (groups := encode(scheme.groups, "groups")).size > 1:
        group_of_row = groups[:]

    cuts: list[Cut] = []
    misses = []
    for number, cut in enumerate(scheme.splits.cuts):
        # A row that is trained on twice goes to one side.
        rows = np.flatnonzero(~is_absent(cut.rows(Side.TRAIN), n_rows))
        n_wanted = held_out_count("validation_size", size, len(rows), "training row")
        own_classes, name = take(class_of_row, rows), list_some(scheme.folds.names[[number]])
        if times is None:
            is_aside = _at_random(
                len(rows), n_wanted, own_classes, take(group_of_row, rows), number
            )
        else:
            is_aside = _latest(times[rows], n_wanted)
        if not is_aside.any():
            raise ValueError(
                f"The training rows of fold {name} have no whole group, timestamp or class to "
                "spare for validation_size. Train on more."
            )
        if classes is not None and len(new := np.setdiff1d(own_classes, own_classes[~is_aside])):
            raise ValueError(
                f"In fold {name}, only the latest training rows hold the class "
                f"{list_some(classes.values[new])}, so a model that stops on those would never "
                "learn it. Lower validation_size."
            )
        cuts.append(ValidatingCut(cut, n_rows, rows[is_aside]))
        if not n_wanted / _SLACK <= (n_aside := np.count_nonzero(is_aside)) <= n_wanted * _SLACK:
            misses.append(f"{n_aside:,} rows in fold {name}, where it asks for {n_wanted:,}")
    if misses:
        warn(f"Groups and timestamps stay whole, so validation_size sets aside {misses[0]}.")
    return cuts
