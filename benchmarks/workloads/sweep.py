"""A grid of sizes and awkward shapes, on each of which we must outrun scikit-learn."""

import uuid
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from .base import Workload, classes, rng
from .scoring import FUNCTIONS, against_loop, inputs
from .splitting import SEEDED, assign, hold_out, split

SIZES = (100, 10**4, 10**6)
_SECTION, _LEAST_RATIO = "Splitters and metrics", 1.5


def _text(codes):
    return np.strings.add("customer-", codes.astype(str))


COLUMNS = {
    "sorted": np.sort,
    "int8": lambda c: (c % 100).astype(np.int8),
    "floats": lambda c: c.astype(float),
    "multiples of 2**32": lambda c: c << 32,
    "strided": lambda c: c.repeat(2)[::2],
    "list": lambda c: c.tolist(),
    "object ints": lambda c: c.astype(object),
    "NumPy strings": _text,
    "object strings": lambda c: _text(c).astype(object),
    "pandas": pd.Series,
    "pandas Int64": lambda c: pd.Series(c, dtype="Int64"),
    "pandas strings": lambda c: pd.Series(_text(c)),
    "pandas categorical": lambda c: pd.Series(_text(c), dtype="category"),
    "polars": pl.Series,
    "polars strings": lambda c: pl.Series(_text(c)),
    "polars categorical": lambda c: pl.Series(_text(c), dtype=pl.Categorical),
    "Arrow": pa.array,
    "Arrow strings": lambda c: pa.array(_text(c).tolist()),
}
GROUP_COLUMNS = {
    **COLUMNS,
    "dates": lambda c: c.astype("M8[s]"),
    "UUIDs": lambda c: np.array([uuid.UUID(int=int(code) * 7**30) for code in c]),
}
SPLITTERS = {
    "KFold": lambda n: split("KFold", [5], n=n),
    "shuffled KFold": lambda n: split("KFold", [5], n=n, **SEEDED),
    "2 folds": lambda n: split("StratifiedKFold", [2], classes(n, 2), **SEEDED),
    "shuffled GroupKFold": lambda n: split(
        "GroupKFold", [5], groups=rng().integers(n // 4, size=n), **SEEDED
    ),
    "distinct groups": lambda n: split("GroupKFold", [5], groups=rng().integers(2**63, size=n)),
    "distinct string groups": lambda n: split(
        "GroupKFold", [5], groups=_text(rng().permutation(n))
    ),
    "RepeatedKFold": lambda n: split("RepeatedKFold", [], n=n, n_repeats=2, random_state=0),
    "ShuffleSplit": lambda n: split("ShuffleSplit", [5], n=n, random_state=0),
    "StratifiedShuffleSplit": lambda n: split(
        "StratifiedShuffleSplit", [5], classes(n, 3), random_state=0
    ),
    "GroupShuffleSplit": lambda n: split(
        "GroupShuffleSplit", [5], groups=rng().integers(n // 4, size=n), random_state=0
    ),
    "StratifiedGroupKFold": lambda n: split(
        "StratifiedGroupKFold", [3], classes(n, 30), np.arange(n) % (10 + n // 100)
    ),
    "LeaveOneGroupOut": lambda n: split("LeaveOneGroupOut", [], groups=np.arange(n) % 20),
    "LeavePGroupsOut": lambda n: split("LeavePGroupsOut", [2], groups=np.arange(n) % 5),
    "PredefinedSplit": lambda n: split("PredefinedSplit", [np.arange(n) % 6 - 1], n=n),
    "train_test_split": lambda n: hold_out(rng().random((n, 4)), np.arange(n)),
    "train_test_split, unshuffled": lambda n: hold_out(rng().random((n, 4)), shuffle=False),
    "train_test_split, columns first": lambda n: hold_out(rng().random((8, n)).T),
    "train_test_split, pandas": lambda n: hold_out(pd.DataFrame(rng().random((n, 4)))),
    "train_test_split, polars": lambda n: hold_out(pl.DataFrame(rng().random((n, 4)))),
    "train_test_split, list": lambda n: hold_out(list(range(n))),
    "train_test_split, two-column stratify": lambda n: hold_out(
        np.arange(n), stratify=rng().integers(2, size=(n, 2))
    ),
}
LARGE = {
    "labels as floats": (10**8, lambda n: assign(classes(n, 3).astype(np.float32))),
    "sorted labels": (10**8, lambda n: assign(np.sort(classes(n, 10).astype(np.int8)))),
    "distinct groups": (10**7, SPLITTERS["distinct groups"]),
    "1,000 folds": (
        10**5,
        lambda n: split("StratifiedKFold", [min(1000, n // 10)], classes(n, 2), **SEEDED),
    ),
    "1e5 classes": (
        3 * 10**6,
        lambda n: split("StratifiedShuffleSplit", [1], rng().permutation(n) // 30, random_state=0),
    ),
    "1e4 classes, shuffled": (
        10**6,
        lambda n: split("StratifiedKFold", [5], rng().permutation(n) // 100, **SEEDED),
    ),
    "all scores tied": (
        10**7,
        lambda n: against_loop("roc_auc", *inputs("roc_auc", n)[:2], np.full(n, 0.5))[0],
    ),
    "f1_macro, 1e5 classes, 1,000 folds": (
        10**7,
        lambda n: against_loop("f1_macro", *inputs("f1", n, n // 100, min(1000, n // 100)))[0],
    ),
    **{
        f"{name}, {k} folds": (
            10**7,
            lambda n, name=name, k=k: against_loop(name, *inputs(name, n, k=min(k, n // 300)))[0],
        )
        for name in ("f1", "log_loss", "roc_auc", "r2", "median_absolute_error")
        for k in (2, 1000)
    },
    **{
        f"accuracy, {size:,} classes": (
            10**7,
            lambda n, size=size: against_loop("accuracy", *inputs("f1", n, min(size, n // 100)))[0],
        )
        for size in (100, 1000, 10**5)
    },
}


def _labels(wrap, n):
    return split("StratifiedKFold", [5], wrap(classes(n, 10)))


def _groups(wrap, n):
    return split("GroupKFold", [5], groups=wrap(rng().integers(n // 5, size=n)))


def _metric(name, n):
    folds, y, output = inputs(
        name, n, 3 if name in ("top_k_accuracy", "roc_auc_ovr") else 2, k=2 if n < 1000 else 5
    )
    return against_loop(name, folds, y, output)[0]


def _metric_labels(wrap, n):
    folds, y, predicted = inputs("f1", n, 4, k=2)
    return against_loop("f1_macro", folds, wrap(y), wrap(predicted))[0]


_BUILDERS = {
    **{
        f"labels as {kind}": partial(_labels, wrap)
        for kind, wrap in COLUMNS.items()
        if kind != "object ints"
    },
    **{f"groups as {kind}": partial(_groups, wrap) for kind, wrap in GROUP_COLUMNS.items()},
    **SPLITTERS,
    **{name: partial(_metric, name) for name in FUNCTIONS},
    **{
        f"f1_macro of {kind}": partial(_metric_labels, COLUMNS[kind])
        for kind in ("floats", "multiples of 2**32", "NumPy strings", "pandas categorical")
    },
}
WORKLOADS = [
    *(
        Workload(_SECTION, f"{name}, {n:,} rows", n, build, _LEAST_RATIO)
        for name, build in _BUILDERS.items()
        for n in SIZES
    ),
    *(
        Workload(_SECTION, f"{name}, {n:,} rows", n, build, _LEAST_RATIO)
        for name, (n, build) in LARGE.items()
    ),
]
