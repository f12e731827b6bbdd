"""The objects that users pickle, and the values that they must keep.

`format_1.pickle` was written by running this file with release 0.1.0 on the path. It holds, under
each name, the object's own pickle and what `values` gave for it then.
"""

import datetime
import pickle
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import foldwise as fw

FILE = Path(__file__).with_name("format_1.pickle")

_rng = np.random.RandomState(0)
X = _rng.randint(100, size=(120, 3)) / 100
Y = (X[:, 0] + _rng.randint(100, size=120) / 100 > 1).astype(np.int64)
GROUPS = np.arange(120) // 3
DAYS = np.datetime64("2024-01-01") + GROUPS.astype("m8[D]")
# The y and groups that a splitter is given, where they are not Y and None.
INPUTS = {
    "QuantileKFold": (X[:, 0], None),
    "MultilabelStratifiedKFold": (X > 0.6, None),
    "GroupTimeSeriesSplit": (None, DAYS),
    "LeaveOneGroupOut": (None, GROUPS % 4),
    "LeavePGroupsOut": (None, GROUPS % 4),
    **dict.fromkeys(
        [
            "GroupKFold",
            "StratifiedGroupKFold",
            "BalancedGroupKFold",
            "GroupShuffleSplit",
            "HashKFold",
            "Repeated",
        ],
        (Y, GROUPS),
    ),
}
RESULT_ATTRIBUTES = {
    "Balance": "rows classes counts shares missing imbalance quantiles groups straddling",
    "Scores": "mean std names classes",
    "Interval": "metric estimate se low high level",
    "Comparison": "metric estimate se low high level p_value",
    "OutOfFold": "predictions probabilities classes fit_times predict_times",
}


def values(stored):
    """All that a user can read from an object, as plain data."""
    kind = type(stored).__name__
    if kind == "Folds":
        return [stored.ids, stored.names, stored.sizes, list(stored), str(stored[0][0].dtype)]
    if kind not in RESULT_ATTRIBUTES:
        return list(stored.split(X, *INPUTS.get(kind, (Y, None))))
    found = {name: getattr(stored, name) for name in RESULT_ATTRIBUTES[kind].split()}
    if kind == "Scores":
        found["pooled"] = dict(stored.pooled)
    if kind == "OutOfFold":
        found["parts"] = [values(part) for part in (stored.folds, stored.scores)]
    return found | {"table": stored.to_dict()}


def _objects():
    seeded, day = {"shuffle": True, "random_state": 3}, datetime.timedelta(1)
    folds, names = fw.StratifiedKFold(2).assign(y=Y), np.array(["fraud", "legit"])[Y]
    shuffling = [
        fw.KFold,
        fw.StratifiedKFold,
        fw.GroupKFold,
        fw.StratifiedGroupKFold,
        fw.BalancedGroupKFold,
        fw.QuantileKFold,
        fw.MultilabelStratifiedKFold,
    ]
    drawing = [fw.ShuffleSplit, fw.StratifiedShuffleSplit, fw.GroupShuffleSplit, fw.HashKFold]
    return [
        *(cv(3, **seeded) for cv in shuffling),
        *(cv(2, random_state=3) for cv in drawing),
        fw.StratifiedKFold(3, shuffle="parallel", random_state=np.random.RandomState(3)),
        fw.RepeatedKFold(n_splits=2, n_repeats=2, random_state=3),
        fw.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=3),
        fw.Repeated(fw.BalancedGroupKFold(2, shuffle=True), 2, 3),
        fw.LeaveOneGroupOut(),
        fw.LeavePGroupsOut(2),
        fw.PredefinedSplit(GROUPS % 3 - 1),
        fw.GroupTimeSeriesSplit(2, test_size=5 * day, gap=day, max_train_size=20),
        folds,
        fw.Folds(GROUPS % 3 * 5, index_dtype=np.int32),
        fw.LeaveOneGroupOut().assign(groups=names),
        folds.balance(names, GROUPS),
        folds.balance(X[:, 0]),
        folds.balance(X > 0.6),
        fw.fold_scores(
            folds,
            Y,
            X[:, 0] > 0.5,
            y_score=X[:, 0],
            metrics=["f1", "roc_auc", "confusion_matrix", "median_absolute_error"],
        ),
        fw.interval(folds, Y, y_score=X[:, 0], metric="roc_auc"),
        fw.compare(folds, Y, X[:, 0], X[:, 1], metric="log_loss"),
        fw.out_of_fold(GaussianNB(), X, names, cv=2, metrics="log_loss", return_train_score=True),
        fw.out_of_fold(RidgeClassifier(), X, names, cv=2),
        fw.out_of_fold(Ridge(), X, Y * 0.5, cv=2),
    ]


if __name__ == "__main__":
    entries = {}
    for position, stored in enumerate(_objects()):
        # Pickled first, since reading a splitter's values may advance its RandomState.
        entries[f"{type(stored).__name__} {position}"] = (pickle.dumps(stored), values(stored))
    with FILE.open("xb") as file:
        pickle.dump(entries, file)
