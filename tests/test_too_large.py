"""What cannot fit in memory is refused at once, with its cause and a remedy."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import foldwise as fw
from benchmarks.workloads.growth.fitting import SureEcho
from benchmarks.workloads.growth.shapes import Shape
from foldwise import _memory

ROOM = 2 << 30


class NeverFitted(SureEcho):
    def fit(self, X, y):
        raise SystemExit("A fit began.")


def score(metric, call=fw.fold_scores, **sizes):
    shape = Shape(**sizes)
    y, output = shape.y, {"y_pred": shape.y}
    if shape.outputs > 1:
        y = output["y_pred"] = shape.numbers(shape.outputs)
    elif metric.startswith(("roc_auc", "d2_log")):
        output = {"y_score": shape.chances()}
    by = shape.codes(shape.segments) if "segments" in sizes else None
    named = {"metrics" if call is fw.fold_scores else "metric": metric}
    return call(shape.cv, y, **output, **named, by=by)


def balance(rows, folds, classes):
    shape = Shape(rows=rows, folds=folds, classes=classes)
    return shape.cv.balance(shape.y)


def nothing(n_rows):
    return np.broadcast_to(np.int8(0), int(n_rows))


def curves():
    shape = Shape(folds=10**4)
    return fw.curves(shape.cv, shape.y, shape.chances(), thresholds=np.linspace(0, 1, 10**7))


def assign(kind):
    shape = Shape(rows=10**6, classes=50_000, outputs=50_000)
    y = shape.indicators() if kind is fw.MultilabelStratifiedKFold else np.maximum(shape.y, 999)
    return kind(10_000).assign(y=y, groups=shape.codes(10**5))


def run(call, rows, classes=2, n_groups=None, **options):
    y = np.arange(rows) % classes
    groups = n_groups and np.arange(rows) % n_groups
    return call(NeverFitted(), y[:, None], y, groups=groups, **options)


def search(grid, cv):
    return fw.GridSearchCV(NeverFitted(), grid, cv=cv).fit(np.zeros((100, 1)), np.arange(100) % 2)


cells = partial(score, rows=20_000, segments=10_000, folds=500)
# By the words that each must be refused with.
CALLS = {
    "1,000 confusion matrices of 100,000 classes .* f1_macro": partial(
        score, "confusion_matrix", classes=10**5, folds=1000
    ),
    "100,000 segments by 10,000 folds .* coarser": partial(
        score, "accuracy", segments=10**5, folds=10**4
    ),
    "5,000,000 confusion matrices of 20 classes": partial(cells, "confusion_matrix", classes=20),
    "10,000 segments, 500 folds and 100 classes or .* coarser": partial(
        cells, "mean_squared_error", outputs=100
    ),
    "500 folds and 101 classes or outputs": partial(cells, "median_absolute_error", outputs=101),
    "500 folds and 10 classes or outputs": partial(cells, "r2", outputs=10),
    "500 folds and 11 classes or outputs": partial(cells, "roc_auc_ovr", classes=11),
    "500 folds and 12 classes or outputs": partial(cells, "roc_auc_ovo", classes=12),
    "500 folds and 50 classes or outputs": partial(cells, "d2_log_loss_score", classes=50),
    "interval over 1,000 classes in 200,000 folds .* accuracy": partial(
        score, "matthews_corrcoef", fw.interval, classes=1000, folds=200_000
    ),
    "100,000 folds by 1,000,000 classes .* Leave y out": partial(balance, 10**6, 10**5, 10**6),
    "10,000 folds by 10,000 classes": lambda: balance(10**5, 10**4, 10**4).to_dict(),
    "10,000,0.. thresholds and bins in 10,000 folds .* fewer": curves,
    "Balancing 49,001 classes .* 10,000 folds .* n_splits": partial(assign, fw.BalancedGroupKFold),
    "Balancing 50,000 classes or labels": partial(assign, fw.MultilabelStratifiedKFold),
    "folds of 10,000,000,000 rows .* memory map": lambda: fw.KFold().assign(nothing(10**10)),
    "positions of 400,000,000 rows .* fold column": lambda: next(fw.KFold().split(nothing(4e8))),
    "positions of 500,000,000 rows": lambda: next(fw.ShuffleSplit().split(nothing(5e8))),
    "positions of 1,000,000,000 rows": lambda: fw.train_test_split(nothing(1e9)),
    "1,000,000,000 folds .* n_splits": lambda: fw.HashKFold(10**9).assign(groups=[1, 2]),
    "999,999 more repeats of 100,000 rows .* n_repeats": partial(
        run, fw.cross_validate, 10**5, cv=fw.RepeatedKFold(n_repeats=10**6)
    ),
    '10,000,000 rows, in 10,000 columns.* methods="predict"': partial(
        run, fw.out_of_fold, 10**7, 10**4
    ),
    "1,000,000 rows, in 10,000 columns": partial(
        run, fw.cross_val_predict, 10**6, 10**4, method="predict_proba"
    ),
    "results of 8,250,291,250,200 splits .* ShuffleSplit": partial(
        run, fw.cross_val_score, 1000, cv=fw.LeavePOut(5)
    ),
    "results of over [0-9,]+ splits": partial(run, fw.out_of_fold, 5000, cv=fw.LeavePOut(2500)),
    "results of 17,310,309,456,440 splits": partial(
        run, fw.cross_validate, 1000, n_groups=100, cv=fw.LeavePGroupsOut(10)
    ),
    "predictions of 161,700 splits .* cross_validate": partial(
        run, fw.out_of_fold, 10**6, n_groups=100, cv=fw.LeavePGroupsOut(3)
    ),
    "predictions of 10,000 splits": partial(run, fw.out_of_fold, 10**6, cv=fw.ShuffleSplit(10**4)),
    "over [0-9,]+ candidates .* RandomizedSearchCV": partial(
        search, dict.fromkeys("abcdefghij", range(100)), 5
    ),
    "1,000 candidates on 161,700 splits": partial(search, {"unused": range(1000)}, fw.LeavePOut(3)),
}


def print_outcomes():
    """Make every call, with `ROOM` to spare."""
    import resource

    in_use = _memory._number_in("/proc/self/status", "VmSize:")
    resource.setrlimit(resource.RLIMIT_AS, (in_use + ROOM, in_use + ROOM))
    outcomes = dict.fromkeys(CALLS, "It was not refused.")
    for words, call in CALLS.items():
        try:
            call()
        except (Exception, SystemExit) as error:
            outcomes[words] = f"{type(error).__name__}: {error}"
    # This takes a quarter of the room.
    assert score("confusion_matrix", classes=8000, folds=1)["confusion_matrix"].sum() == 200_000
    # This takes over half, and so must be printed without a copy.
    assert "Imbalance" in repr(balance(10**5, 1500, 10**5))
    print(json.dumps(outcomes))


@pytest.mark.processes
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux keeps to RLIMIT_AS.")
def test_what_cannot_fit_is_refused_at_once():
    command = [sys.executable, "-c", f"import {__name__} as tests; tests.print_outcomes()"]
    # Each thread reserves addresses of its own.
    options = {"cwd": Path(__file__).parents[1], "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    done = subprocess.run(command, **options, stdout=subprocess.PIPE, timeout=180, check=True)
    outcomes = json.loads(done.stdout).items()
    assert [
        said for words, said in outcomes if not re.match(f"TooLargeError: .*{words}", said)
    ] == []


def test_the_limit_of_a_container_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(_memory, "_CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    unlimited = len(list(_memory._rooms()))
    limit.write_text("max\n")
    assert len(list(_memory._rooms())) == unlimited
    limit.write_text("1000\n")
    assert len(list(_memory._rooms())) == unlimited + 1


def test_where_the_system_tells_nothing(monkeypatch):
    monkeypatch.delattr(os, "sysconf", raising=False)
    monkeypatch.setattr(_memory, "_number_in", lambda *_: None)
    _memory.require_room(8, "{} things", "", 10**11)
    with pytest.raises(MemoryError, match="things would take 8,000,000 GB"):
        _memory.require_room(8, "{} things", "", 10**15)
