"""What scikit-learn lacks, beside what people use instead."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn import model_selection

import foldwise as fw

from .base import SKLEARN, Case, Workload, classes, discard, drain, equal, rng


def _balanced(n):
    y, groups = classes(n, 3), (rng().pareto(3, n) * n / 100).astype(int) % (n // 50)
    ours, theirs = (
        lambda cv=cv: discard(cv.split(y, y, groups))
        for cv in (fw.BalancedGroupKFold(5), model_selection.StratifiedGroupKFold(5))
    )
    return Case(ours, {"StratifiedGroupKFold": theirs}, None)


def _multilabel(n):
    def peer():
        from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

        discard(MultilabelStratifiedKFold(5).split(y, y))

    y = (rng().random((n, 50)) < np.geomspace(0.3, 0.001, 50)).astype(np.int64)
    return Case(
        lambda: discard(fw.MultilabelStratifiedKFold(5).split(y, y)),
        {"iterative-stratification": peer},
        None,
    )


def _quantile(n):
    y = rng().lognormal(size=n)

    def peer():
        discard(model_selection.StratifiedKFold(10).split(y, pd.qcut(y, 10, labels=False)))

    return Case(
        lambda: discard(fw.QuantileKFold(10).split(y, y)),
        {"pd.qcut and StratifiedKFold": peer},
        None,
    )


def _hashed(n):
    ids = rng().integers(2**62, size=n)
    return Case(lambda: fw.HashKFold(10).assign(groups=ids), {"reading the ids": ids.max}, None)


def _time_series(n):
    days = classes(n, 1000)

    def peer():
        distinct, codes = np.unique(days, return_inverse=True)
        splits = model_selection.TimeSeriesSplit(5).split(distinct)
        return drain([np.flatnonzero(np.isin(codes, side)) for side in sides] for sides in splits)

    return Case(
        lambda: drain(fw.GroupTimeSeriesSplit(5).split(groups=days)),
        {"np.isin and TimeSeriesSplit": peer},
    )


def _repeated(n):
    X, cv = np.empty((n, 0)), fw.Repeated(fw.KFold(shuffle=True), 2, 0)
    theirs = model_selection.RepeatedKFold(n_repeats=2, random_state=0)
    return Case(lambda: drain(cv.split(X)), {SKLEARN: lambda: drain(theirs.split(X))})


def _grouped_hold_out(n):
    y, groups = rng().random(n) < 0.01, classes(n, 10**5)

    def peer():
        return [y[rows] for rows in next(model_selection.GroupShuffleSplit().split(y, y, groups))]

    return Case(
        lambda: fw.train_test_split(y, stratify=y, groups=groups), {"GroupShuffleSplit": peer}, None
    )


def _three_way(n):
    y = classes(n, 10)

    def peer():
        rest = model_selection.train_test_split(y, stratify=y, test_size=0.2)[0]
        return model_selection.train_test_split(rest, stratify=rest, test_size=0.25)

    return Case(
        lambda: fw.train_val_test_split(y, stratify=y, val_size=0.2, test_size=0.2),
        {"train_test_split twice": peer},
        None,
    )


def _strata(n):
    frame = pd.DataFrame(rng().integers(10, size=(n, 3)))
    return Case(
        lambda: fw.strata(frame),
        {"pandas ngroup": lambda: frame.groupby([0, 1, 2]).ngroup().to_numpy()},
    )


def _balance(n):
    y = classes(n, 10)
    folds = fw.KFold(10, shuffle="parallel", random_state=0).assign(y)

    def peer():
        return np.bincount(folds.ids * np.int64(10) + y).reshape(10, -1)

    return Case(lambda: folds.balance(y).counts, {"np.bincount": peer})


def _stored(n):
    column = classes(n, 10) + 1
    return Case(
        lambda: fw.Folds(column).ids,
        {"pd.factorize": lambda: pd.factorize(column, sort=True)[0]},
        equal,
    )


def _picture(n):
    import matplotlib.pyplot as plt

    report = fw.KFold(10, shuffle="parallel", random_state=0).assign(range(n)).balance()
    return Case(lambda: plt.close(report.plot()))


def _through_dask(n):
    import dask.array as da

    def job(labels):
        folds = fw.StratifiedKFold(10).assign(y=labels)
        return fw.fold_scores(folds, labels, labels, metrics="confusion_matrix")["confusion_matrix"]

    y = classes(n, 2).astype(np.int8)
    return Case(
        partial(job, da.from_array(y, n // 8, name=False)), {"foldwise in memory": partial(job, y)}
    )


row = partial(Workload, "Beyond scikit-learn")
WORKLOADS = [
    row("BalancedGroupKFold(5).split, 2e4 groups", 10**6, _balanced, 30),
    row("MultilabelStratifiedKFold(5).split, 50 labels", 2 * 10**5, _multilabel, 30),
    row("QuantileKFold.split", 10**7, _quantile, 10),
    row("HashKFold.assign, int64 ids", 10**8, _hashed, 1 / 10),
    row("GroupTimeSeriesSplit(5).split, 1,000 timestamps", 10**7, _time_series),
    row("Repeated(KFold).split, 5 x 2", 10**7, _repeated),
    row("train_test_split(y, stratify=y, groups=g), 1e5 groups", 10**7, _grouped_hold_out),
    row("train_val_test_split(y, stratify=y)", 10**7, _three_way),
    row("strata, 3 columns", 10**7, _strata),
    row("Folds.balance, 10 classes", 10**8, _balance),
    row("Folds.balance().plot()", 10**8, _picture),
    row("Folds(column), int64", 10**8, _stored),
    row("assign and fold_scores on Dask's threads", 10**8, _through_dask),
]
