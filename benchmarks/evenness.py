"""How even the splits are that scikit-learn lacks, beside those of what people use instead."""

import numpy as np
from sklearn import model_selection

import foldwise as fw

from .report import table, verdict
from .workloads.base import SCALE

SEEDS = range(10 if SCALE >= 1 else 1)


def _imbalance(splits, y):
    ids = np.empty(len(y), int)
    for fold, (_, test) in enumerate(splits):
        ids[test] = fold
    return fw.Folds(ids).balance(y).imbalance


def _multilabel(seed):
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    y = np.random.default_rng(seed).random((20_000, 50)) < np.geomspace(0.3, 0.001, 50)
    options = {"shuffle": True, "random_state": seed}
    splitters = (
        fw.MultilabelStratifiedKFold(10, **options),
        MultilabelStratifiedKFold(10, **options),
    )
    return [_imbalance(cv.split(y, y), y) for cv in splitters]


def _hold_out(seed):
    """For us and the peer, how far the test set's share of rows, and of positives, is from 20%."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(6000), np.ceil(rng.lognormal(1, 1.6, 6000)).astype(int))
    y, rows = rng.random(len(groups)) < rng.beta(0.1, 19.9, 6000)[groups], np.arange(len(groups))
    _, ours = fw.train_test_split(rows, test_size=0.2, stratify=y, groups=groups, random_state=seed)
    peer = model_selection.GroupShuffleSplit(test_size=0.2, random_state=seed)
    _, theirs = next(peer.split(rows, groups=groups))
    shares = [[len(test) / len(y), y[test].sum() / y.sum()] for test in (ours, theirs)]
    return 100 * abs(np.array(shares) - 0.2)


def _row(job, measure, peer, ours, theirs):
    return [
        job,
        measure,
        f"{ours:.3g}",
        f"{peer}, {theirs:.3g}",
        verdict("no worse", ours <= theirs),
    ]


def report():
    by_rows, by_positives = np.max([_hold_out(seed) for seed in SEEDS], axis=0).T
    hold_out = "train_test_split, 6,000 groups of log-normal sizes, 0.5% positive"
    rows = [
        _row(
            "MultilabelStratifiedKFold(10), 20,000 rows, 50 labels",
            "Imbalance",
            "iterative-stratification",
            *np.max([_multilabel(seed) for seed in SEEDS], axis=0),
        ),
        _row(hold_out, "Points off 20% of the rows", "GroupShuffleSplit", *by_rows),
        _row("The same", "Points off 20% of the positives", "GroupShuffleSplit", *by_positives),
    ]
    return table(["Job", "Measure", "foldwise", "Peer", "Target"], rows)
