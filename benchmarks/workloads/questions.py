"""What follows a score: segments, thresholds, and which model is best."""

from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import metrics as sk

import foldwise as fw

from ..sklearn_metrics import OF_SCORES
from .base import SKLEARN, Case, Workload, close, rng
from .scoring import against_loop, inputs


def _users(n, rows_each):
    return rng().permutation(n) % max(n // rows_each, 1)


def _ranks_by_segment(in_folds, n):
    folds, y, scores = inputs("roc_auc", n, k=5)
    users = _users(n, 25)
    score = partial(
        fw.fold_scores, y_true=y, y_score=scores, metrics="roc_auc", zero_division=np.nan
    )
    peers = {"foldwise, five folds": partial(score, folds)}
    return Case(partial(score, folds if in_folds else None, by=users), peers, agree=None)


def _means_by_segment(name, rows_each, n):
    folds, y, predicted = inputs(name, n, k=5)
    users = _users(n, rows_each)
    table = pl.DataFrame({"user": users, "fold": folds.ids, "y": y, "p": predicted})
    truth, output = pl.col("y"), pl.col("p")
    by_cell = (truth == output).mean() if name == "accuracy" else (truth - output).abs().median()

    def ours():
        scores = fw.fold_scores(folds, y, predicted, metrics=name, by=users, zero_division=np.nan)
        return scores[name][scores.sizes > 0]

    def by_polars():
        return table.group_by("user", "fold").agg(by_cell).sort("user", "fold")["y"].to_numpy()

    return Case(ours, {"polars": by_polars}, close)


def _intervals_by_segment(name, n):
    folds, y, output = inputs(name, n, k=5)
    y, users = 1 * (y | (rng().permutation(n) % 2)), _users(n, 500)
    call = {"y_score" if name in OF_SCORES else "y_pred": output, "metric": name}
    peers = {"foldwise, one interval": lambda: fw.interval(folds, y, **call)}
    return Case(lambda: fw.interval(folds, y, **call, by=users), peers, agree=None)


def _curves(n):
    folds, y, scores = inputs("roc_auc", n, k=5)
    tests = [test for _, test in folds]

    def ours():
        found = fw.curves(folds, y, scores)
        return found.thresholds, found["precision"], found["recall"]

    def agree(ours, theirs):
        thresholds, _, recalls = ours
        for recall, (_, at_each, own) in zip(recalls, theirs, strict=True):
            close(recall, at_each[own.searchsorted(thresholds)])

    def loop():
        return [sk.precision_recall_curve(y[rows], scores[rows]) for rows in tests]

    return Case(ours, {SKLEARN: loop}, agree)


def _leaderboard(n):
    folds, y, scores = inputs("roc_auc", n, k=5)
    noise = rng().permutation(n) / n
    models = {size: scores + size * noise for size in (0, 0.1, 0.2, 0.3, 0.4, 0.5)}
    loops = [against_loop("average_precision", folds, y, own)[0] for own in models.values()]
    return Case(
        lambda: fw.leaderboard(folds, y, models, metric="average_precision").estimate,
        {
            "scikit-learn, no interval": lambda: sorted(
                np.mean(own.peers[SKLEARN]()) for own in loops
            )[::-1]
        },
        close,
    )


def _sparse_labels(n):
    folds, random = fw.KFold(5).assign(range(n)), rng()
    y, extra = (
        sparse.csr_array(
            (np.ones(3 * n), (np.arange(3 * n) // 3, random.integers(1000, size=3 * n)))
        )
        > 0
        for _ in range(2)
    )
    return against_loop("f1_macro", folds, y, y + extra)[0]


row = partial(Workload, "Metrics")
WORKLOADS = [
    row("roc_auc by 200,000 segments", 5 * 10**6, partial(_ranks_by_segment, False), 1 / 4),
    row(
        "roc_auc by 200,000 segments and five folds",
        5 * 10**6,
        partial(_ranks_by_segment, True),
        1 / 4,
    ),
    row("accuracy by 16 segments", 8 * 10**6, partial(_means_by_segment, "accuracy", 500_000)),
    row("accuracy by a million segments", 10**7, partial(_means_by_segment, "accuracy", 10)),
    row(
        "median_absolute_error by 200,000 segments",
        5 * 10**6,
        partial(_means_by_segment, "median_absolute_error", 25),
    ),
    row(
        "interval of roc_auc by 10,000 segments",
        5 * 10**6,
        partial(_intervals_by_segment, "roc_auc"),
    ),
    row("curves, 1,000 thresholds", 5 * 10**6, _curves, 20),
    row("leaderboard of six by average_precision", 10**6, _leaderboard),
    row("f1_macro of 1,000 sparse labels", 10**6, _sparse_labels),
]
