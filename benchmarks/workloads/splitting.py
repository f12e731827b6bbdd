"""The splitters that scikit-learn has too."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn import model_selection

import foldwise as fw

from .base import SKLEARN, Case, Workload, classes, discard, drain, equal, rng, ten_positives_first

SEEDED = {"shuffle": True, "random_state": 0}


def assign(y, **options):
    parallel = options.get("shuffle") == "parallel"
    theirs = model_selection.StratifiedKFold(10, **(SEEDED if parallel else options))

    def same_counts(a, b):
        equal(*(np.bincount(ids * 2 + y) for ids in (a, b)))

    # scikit-learn has no public call for the fold column. This is the fastest way that it has.
    return Case(
        lambda: fw.StratifiedKFold(10, **options).assign(y=y).ids,
        {SKLEARN: lambda: theirs._make_test_folds(y, y)},
        same_counts if parallel else equal,
    )


def split(name, arguments, y=None, groups=None, n=None, **options):
    X = np.empty((n or len(y if groups is None else groups), 0))

    def call(module):
        return drain(getattr(module, name)(*arguments, **options).split(X, y, groups))

    return Case(partial(call, fw), {SKLEARN: partial(call, model_selection)})


def against_filling(cv, n):
    y = ten_positives_first(n)

    def fill():
        with ThreadPoolExecutor(2) as pool:
            for _ in range(10):
                discard(
                    pool.map(lambda half: half.fill(1), np.array_split(np.empty(n, np.intp), 2))
                )

    return Case(lambda: discard(cv.split(y, y)), {"filling as many bytes": fill}, None)


def hold_out(*arrays, **options):
    ours, theirs = (
        partial(m.train_test_split, *arrays, random_state=0, **options)
        for m in (fw, model_selection)
    )

    def agree(a, b):
        for own, other in zip(a, b, strict=True):
            assert np.array_equal(own, other)

    return Case(ours, {SKLEARN: theirs}, agree)


def words(n, n_words=10):
    return np.array([f"label {i}" for i in range(n_words)])[classes(n, n_words)]


STRINGS = {
    "NumPy": lambda w: w,
    "object": lambda w: w.astype(object),
    "pandas": pd.Series,
    "polars": pl.Series,
    "Arrow": lambda w: pa.array(w.tolist()),
}


def _strings(wrap, n):
    return split("StratifiedKFold", [10], wrap(words(n)))


def _small(n):
    y = np.repeat([0, 1, 2], n // 3)
    ours, theirs = (
        lambda m=m: list(m.StratifiedKFold(5).split(y, y)) for m in (fw, model_selection)
    )
    return Case(ours, {SKLEARN: theirs})


def _stratified_groups(n):
    return split(
        "StratifiedGroupKFold",
        [5],
        classes(n, 2),
        np.random.default_rng(1).integers(n // 50, size=n),
    )


def _stratified_hold_out(n):
    y = classes(n, 2)
    return hold_out(y, stratify=y)


row = partial(Workload, "Splitters")
WORKLOADS = [
    row(
        "StratifiedKFold.assign, int8, ten positives first",
        10**8,
        lambda n: assign(ten_positives_first(n)),
        200,
        1.25,
    ),
    row(
        "StratifiedKFold.assign, int64, 10 random classes",
        10**8,
        lambda n: assign(classes(n, 10)),
        100,
    ),
    row(
        "StratifiedKFold.assign, int8, shuffle=True",
        10**8,
        lambda n: assign(ten_positives_first(n), **SEEDED),
        12,
        2.25,
    ),
    row(
        'StratifiedKFold.assign, int8, shuffle="parallel"',
        10**8,
        lambda n: assign(ten_positives_first(n), shuffle="parallel", random_state=0),
        40,
    ),
    row(
        "StratifiedKFold.split, int8, ten positives first",
        10**8,
        partial(against_filling, fw.StratifiedKFold(10)),
        1 / 1.5,
    ),
    row(
        "StratifiedKFold.split, shuffled, 2 classes",
        10**7,
        lambda n: split("StratifiedKFold", [10], classes(n, 2), **SEEDED),
        10,
    ),
    row(
        "StratifiedKFold.split, shuffled, 1,000 classes",
        10**7,
        lambda n: split("StratifiedKFold", [10], classes(n, 1000), **SEEDED),
        35,
    ),
    *(
        row(
            f"StratifiedKFold.split, {kind} strings",
            10**6,
            partial(_strings, wrap),
            {"NumPy": None, "polars": 20}.get(kind, 15),
        )
        for kind, wrap in STRINGS.items()
    ),
    row("StratifiedKFold(5).split, 3 classes", 150, _small, 2),
    row("KFold.split", 10**7, partial(against_filling, fw.KFold(10)), 1 / 1.5),
    row("KFold.split, shuffled", 10**7, lambda n: split("KFold", [10], n=n, **SEEDED), 6),
    row(
        "RepeatedKFold.split, 5 x 2",
        10**7,
        lambda n: split("RepeatedKFold", [], n=n, n_repeats=2, random_state=0),
        4,
    ),
    row(
        "RepeatedStratifiedKFold.split, 5 x 2",
        10**7,
        lambda n: split("RepeatedStratifiedKFold", [], classes(n, 2), n_repeats=2, random_state=0),
        4,
    ),
    row("train_test_split(y, stratify=y)", 10**7, _stratified_hold_out, 12),
    row("train_test_split(y, stratify=y), few rows", 150, _stratified_hold_out),
    row("train_test_split(y)", 10**7, lambda n: hold_out(classes(n, 2)), 4),
    row("train_test_split(X), 10 columns", 10**7, lambda n: hold_out(rng().random((n, 10)))),
    row(
        "GroupKFold(5).split, 1e6 groups",
        10**7,
        lambda n: split("GroupKFold", [5], groups=rng().integers(n // 10, size=n)),
        20,
    ),
    row(
        "GroupKFold(5).split, shuffled, 1e6 groups",
        10**7,
        lambda n: split("GroupKFold", [5], groups=rng().integers(n // 10, size=n), **SEEDED),
        4,
    ),
    row("StratifiedGroupKFold(5).split, 2e4 groups", 10**6, _stratified_groups, 150),
    row(
        "ShuffleSplit(3).split", 10**7, lambda n: split("ShuffleSplit", [3], n=n, random_state=0), 4
    ),
    row(
        "StratifiedShuffleSplit(3).split",
        10**7,
        lambda n: split("StratifiedShuffleSplit", [3], classes(n, 10), random_state=0),
        4,
    ),
    row(
        "GroupShuffleSplit(5).split, 1e5 groups",
        10**7,
        lambda n: split("GroupShuffleSplit", [5], groups=classes(n, 10**5), random_state=0),
        4,
    ),
    row(
        "LeaveOneGroupOut.split, 10 groups",
        10**7,
        lambda n: split("LeaveOneGroupOut", [], groups=classes(n, 10)),
        4,
    ),
    row(
        "LeavePGroupsOut(2).split, 5 groups",
        10**7,
        lambda n: split("LeavePGroupsOut", [2], groups=classes(n, 5)),
        4,
    ),
    row(
        "PredefinedSplit.split", 10**7, lambda n: split("PredefinedSplit", [classes(n, 10)], n=n), 4
    ),
]
