"""The growth of the splitters, of `Folds` and of `Balance`."""

from functools import partial

import numpy as np

import foldwise as fw

from ..base import discard
from .shapes import Faster, along, cases, drawn, shown

SEEDED = {"shuffle": True, "random_state": 0}
ROWS, FOLDS = along("rows", rows=400_000), along("folds", folds=100)
WITH_FOLDS = along("rows folds", folds=1000)
CLASSES = [along("classes", classes=1000), along("rows classes", classes=4000)]
GROUPS = [along("groups", groups=10_000), along("rows groups", rows=50_000, groups=10_000)]
# These calls do little but write rows, so both sizes must be beyond the cache.
MANY_ROWS = along("rows", rows=5_000_000)
SPLITS = along("folds", rows=20_000, folds=20)
BOTH = along("rows groups classes", rows=10_000, groups=2000, classes=200)
EACH_TRIAL = Faster(100, "scikit-learn's rule takes a deviation over all folds for each fold")
EACH_FOLD = Faster(100, "each group or row is tried in each fold")
EACH_SPLIT = Faster(100, "there is a split for each row, and it lists every row")
TABLE = Faster(100, "the result is a table of folds by classes")


def _inputs(shape, names):
    columns = {
        "y": lambda: shape.y,
        "groups": lambda: shape.codes(shape.groups) * 7919,
        "values": lambda: shape.numbers(1),
        "labels": shape.indicators,
    }
    found = {name if name == "groups" else "y": columns[name]() for name in names.split()}
    return {"X": np.empty((shape.rows, 0))} | found


def _assign(name, inputs, *ways, options=SEEDED, **sizes):
    def build(shape):
        return partial(getattr(fw, name)(shape.folds, **options).assign, **_inputs(shape, inputs))

    job = f"{name}.assign" + ", shuffled" * ("shuffle" in options)
    return cases(f"{job}, of {inputs}" if inputs else job, name, build, *ways, **sizes)


def _split(name, make, inputs, *ways, **sizes):
    def build(shape):
        cv, columns = make(getattr(fw, name), shape), _inputs(shape, inputs)
        return lambda: (cv.get_n_splits(**columns), discard(cv.split(**columns)))

    return cases(f"{name}.split", name, build, *ways, **sizes)


def _plain(kind, shape):
    return kind(shape.folds)


def _seeded(kind, shape):
    return kind(shape.folds, random_state=0)


def _repeated(kind, shape):
    return kind(n_splits=shape.folds, n_repeats=shape.repeats, random_state=0)


def _hold_out(name, inputs, *ways):
    def build(shape):
        columns = _inputs(shape, inputs)
        keywords = {"stratify": columns.get("y"), "groups": columns.get("groups")}
        keywords |= {"test_size": 0.25} | ({"val_size": 0.25} if "val" in name else {})
        return partial(getattr(fw, name), shape.numbers(shape.features), **keywords, random_state=0)

    return cases(f"{name}, by {inputs}" if inputs else name, name, build, *ways)


def _folds(shape):
    column = shape.codes(shape.folds) * 3

    def call():
        folds = fw.Folds(column)
        return repr(folds), folds.ids, folds.names, folds.sizes, folds[0]

    return call


def _balance(inputs, shape):
    columns = _inputs(shape, inputs)
    return partial(shape.cv.balance, columns.get("y"), columns.get("groups"))


def _ordered_balance(shape):
    return fw.KFold(shape.folds).assign(shape.y).balance(shape.y)


_LABELS = [along("outputs", outputs=300), along("rows outputs", outputs=300)]
_REPEATS = along("repeats", rows=20_000, repeats=5)
CASES = [
    *_assign("KFold", "", ROWS, FOLDS, WITH_FOLDS),
    *_assign("StratifiedKFold", "y", ROWS, FOLDS, WITH_FOLDS, *CLASSES),
    *_assign(
        "StratifiedKFold",
        "y",
        along("rows classes folds", classes=100, folds=100),
        options={},
    ),
    *_assign("GroupKFold", "groups", ROWS, FOLDS, *GROUPS),
    *_assign(
        "GroupKFold", "groups", along("rows groups folds", groups=20_000, folds=2000), options={}
    ),
    *_assign("HashKFold", "groups", ROWS, FOLDS, WITH_FOLDS, *GROUPS, options={}),
    *_assign("QuantileKFold", "values", ROWS, FOLDS, WITH_FOLDS),
    *_assign("QuantileKFold", "values groups", along("folds"), *GROUPS),
    *_assign(
        "MultilabelStratifiedKFold",
        "labels",
        ROWS,
        along("folds"),
        *_LABELS,
        rows=20_000,
        outputs=9,
    ),
    *(
        case
        for name in ("StratifiedGroupKFold", "BalancedGroupKFold")
        for case in _assign(
            name,
            "y groups",
            ROWS,
            *GROUPS,
            along("classes", rows=20_000, classes=100),
            BOTH,
            along("folds", EACH_TRIAL, rows=20_000, folds=10),
            options={},
        )
    ),
    *_assign("BalancedGroupKFold", "y groups", BOTH, along("folds", folds=20)),
    *_assign(
        "BalancedGroupKFold",
        "groups",
        along("rows groups folds", EACH_FOLD, rows=20_000, groups=2000, folds=100),
    ),
    *_assign("BalancedGroupKFold", "groups", GROUPS[1], along("folds", folds=20), options={}),
    *cases(
        "LeaveOneGroupOut.assign",
        "LeaveOneGroupOut",
        lambda shape: partial(fw.LeaveOneGroupOut().assign, **_inputs(shape, "groups")),
        ROWS,
        *GROUPS,
    ),
    *_split("StratifiedKFold", _plain, "y", ROWS, SPLITS),
    *_split("Folds", lambda _, shape: shape.cv, "", MANY_ROWS, SPLITS),
    *_split("PredefinedSplit", lambda kind, s: kind(s.codes(s.folds) - 1), "", MANY_ROWS, SPLITS),
    *_split("ShuffleSplit", _seeded, "", ROWS, SPLITS, rows=50_000),
    *_split("StratifiedShuffleSplit", _seeded, "y", ROWS, SPLITS, *CLASSES, rows=100_000),
    *_split("GroupShuffleSplit", _seeded, "groups", ROWS, SPLITS, *GROUPS),
    *_split("TimeSeriesSplit", _plain, "", ROWS, along("folds", folds=100)),
    *_split("GroupTimeSeriesSplit", _plain, "groups", ROWS, SPLITS, *GROUPS),
    *_split("RepeatedKFold", _repeated, "", ROWS, SPLITS, _REPEATS, rows=50_000),
    *_split("RepeatedStratifiedKFold", _repeated, "y", ROWS, SPLITS, _REPEATS, CLASSES[1]),
    *_split(
        "Repeated",
        lambda kind, s: kind(fw.GroupKFold(s.folds, shuffle=True), s.repeats, random_state=0),
        "groups",
        ROWS,
        SPLITS,
        _REPEATS,
        GROUPS[1],
    ),
    *_split("LeaveOneOut", lambda kind, _: kind(), "", along("rows", EACH_SPLIT, rows=500)),
    *_split("LeavePOut", lambda kind, _: kind(1), "", along("rows", EACH_SPLIT, rows=500)),
    *_split(
        "LeavePGroupsOut",
        lambda kind, _: kind(2),
        "groups",
        along("rows", groups=5),
        along("groups", Faster(110, "there is a split for each pair"), rows=2000, groups=10),
    ),
    *(
        case
        for name in ("train_test_split", "train_val_test_split")
        for case in [
            *_hold_out(name, "", ROWS, along("features", rows=20_000, features=30)),
            *_hold_out(name, "y", ROWS, *CLASSES),
            *_hold_out(name, "groups", *GROUPS),
            *_hold_out(name, "y groups", GROUPS[1], BOTH),
        ]
    ),
    *cases(
        "strata",
        "strata",
        lambda s: partial(fw.strata, *(s.codes(s.classes) for _ in range(s.features))),
        ROWS,
        *CLASSES,
        along("features", rows=20_000, features=20),
    ),
    *cases("Folds", "Folds", _folds, ROWS, FOLDS, WITH_FOLDS),
    *cases(
        "balance of classes",
        "Folds.balance Balance",
        partial(_balance, "y"),
        ROWS,
        WITH_FOLDS,
        *CLASSES,
        along("rows classes folds", TABLE, classes=300, folds=300),
    ),
    *cases("balance of values", "", partial(_balance, "values"), ROWS, FOLDS, WITH_FOLDS),
    *cases("balance of groups", "", partial(_balance, "groups"), ROWS, WITH_FOLDS, *GROUPS),
    *cases(
        "balance of labels",
        "",
        partial(_balance, "labels"),
        FOLDS,
        *_LABELS,
        rows=50_000,
        outputs=9,
    ),
    *cases(
        "Balance, shown",
        "Balance.to_dict Balance.shares Balance.missing Balance.imbalance",
        lambda shape: shown(_ordered_balance(shape), "shares", "missing", "imbalance"),
        WITH_FOLDS,
        CLASSES[1],
    ),
    *cases(
        "Balance.plot",
        "Balance.plot",
        lambda shape: drawn(_ordered_balance(shape)),
        along("folds", folds=10_000),
        CLASSES[1],
    ),
]
