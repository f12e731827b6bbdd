"""The first call in a new process, which compiles its kernels or loads them."""

import os
import subprocess
import sys
import tempfile

from .report import duration, table, verdict
from .workloads.base import SCALE

_EMPTY_TARGET, _WARM_TARGET = 3, 0.5
_STRICTER_EMPTY_TARGETS = {"StratifiedKFold.split, shuffled": 2.5}
_SIZES = (500, 100_000)
_PROGRAM = """
import time, numpy as np, foldwise as fw
from sklearn.linear_model import LogisticRegression, Ridge
rng = np.random.default_rng(0)
X, y, scores = rng.normal(size=({n}, 4)), rng.integers(2, size={n}), rng.random({n})
folds, model = np.arange({n}) % 5, LogisticRegression()
groups = (rng.random({n}) ** 2 * 100).astype(int)
cv = fw.StratifiedKFold(5, shuffle=True, random_state=0)
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""
CALLS = {
    "StratifiedKFold.split, shuffled": "list(cv.split(X, y))",
    "StratifiedGroupKFold.split": "list(fw.StratifiedGroupKFold(5).split(X, y, groups))",
    "BalancedGroupKFold.split": "list(fw.BalancedGroupKFold(5).split(X, y, groups))",
    "train_test_split, stratified and grouped": (
        "fw.train_test_split(X, stratify=y, groups=groups, random_state=0)"
    ),
    "fold_scores by roc_auc": "fw.fold_scores(folds, y, y_score=scores, metrics='roc_auc')",
    "interval of roc_auc": "fw.interval(folds, y, y_score=scores, metric='roc_auc')",
    "out_of_fold": "fw.out_of_fold(model, X, y, cv=cv)",
    "out_of_fold by accuracy, log_loss and roc_auc": (
        "fw.out_of_fold(model, X, y, cv=cv, metrics=['accuracy', 'log_loss', 'roc_auc'])"
    ),
    "GridSearchCV of Ridge": "fw.GridSearchCV(Ridge(), {'alpha': [1, 2]}).fit(X, scores)",
}


def first_call(name, n):
    """The time of the call, imports aside, with the kernel cache empty and then warm."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", _PROGRAM.format(n=n, call=CALLS[name])]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def _row(name):
    cells, targets = [name], (_STRICTER_EMPTY_TARGETS.get(name, _EMPTY_TARGET), _WARM_TARGET)
    for n in _SIZES:
        for seconds, target in zip(first_call(name, n), targets, strict=True):
            cells.append(verdict(duration(seconds), seconds <= target))
    return cells


def report():
    header = ["Call", *(f"{n:,} rows, {state}" for n in _SIZES for state in ("empty", "warm"))]
    return table(header, map(_row, list(CALLS)[: None if SCALE == 1 else 1]))
