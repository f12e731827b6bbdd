"""Our splitters inside the tools that take a `cv`."""

import copy
import pickle

import lightgbm
import numpy as np
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV
from sklearn.preprocessing import TargetEncoder

import foldwise as fw

from .helpers import assert_same_splits

X, y = make_classification(240, 5, random_state=0)
GROUPS = np.arange(240) // 6
SEEDED = {"shuffle": True, "random_state": 0}
GRID = {"fit_intercept": [False, True]}
model = LogisticRegression()


CALLERS = {
    "cross_val_score": lambda cv: sk.cross_val_score(model, X, y, cv=cv),
    "cross_validate": lambda cv: sk.cross_validate(model, X, y, cv=cv, return_train_score=True)[
        "train_score"
    ],
    "cross_val_predict": lambda cv: sk.cross_val_predict(
        model, X, y, cv=cv, method="predict_proba"
    ),
    "GridSearchCV": lambda cv: (
        sk.GridSearchCV(model, GRID, cv=cv).fit(X, y).cv_results_["mean_test_score"]
    ),
    "HalvingGridSearchCV": lambda cv: (
        sk.HalvingGridSearchCV(model, GRID, cv=cv, random_state=0).fit(X, y).best_score_
    ),
    "learning_curve": lambda cv: sk.learning_curve(model, X, y, cv=cv, train_sizes=[0.5, 1.0])[2],
    "CalibratedClassifierCV": lambda cv: (
        CalibratedClassifierCV(model, cv=cv).fit(X, y).predict_proba(X)
    ),
    "StackingClassifier": lambda cv: (
        StackingClassifier([("a", model)], cv=cv).fit(X, y).predict_proba(X)
    ),
    "TargetEncoder": lambda cv: TargetEncoder(cv=cv).fit_transform(GROUPS[:, None] % 7, y),
    "LogisticRegressionCV": lambda cv: (
        LogisticRegressionCV(
            Cs=2, cv=cv, l1_ratios=[0], scoring="neg_log_loss", use_legacy_attributes=False
        )
        .fit(X, y)
        .scores_
    ),
    "LassoCV": lambda cv: LassoCV(cv=cv).fit(X, y).mse_path_,
    "lightgbm.cv": lambda cv: lightgbm.cv(
        {"objective": "binary", "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(X, y),
        3,
        folds=cv,
    )["valid binary_logloss-mean"],
}


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored", "ignore::FutureWarning")
@pytest.mark.parametrize("caller", CALLERS)
def test_same_results_as_with_sklearns_splitter(caller, routing):
    if routing and caller == "TargetEncoder" and sklearn.__version__.startswith("1.9"):
        pytest.skip("scikit-learn 1.9 raises KeyError here, with its own splitters too")
    cv = fw.StratifiedKFold(3, **SEEDED)
    expected = CALLERS[caller](sk.StratifiedKFold(3, **SEEDED))
    for ours in (cv, cv.assign(y=y), fw.Folds(cv.assign(y=y), index_dtype=np.int32)):
        np.testing.assert_equal(CALLERS[caller](ours), expected)


@pytest.mark.processes
def test_nested_search_in_other_processes():
    ours, theirs = (
        sk.cross_val_score(
            sk.GridSearchCV(model, GRID, cv=m.KFold(3, **SEEDED), n_jobs=2),
            X,
            y,
            cv=m.StratifiedKFold(3),
            n_jobs=2,
        )
        for m in (fw, sk)
    )
    assert np.array_equal(ours, theirs)


GROUPED = [
    fw.GroupKFold(3),
    fw.StratifiedGroupKFold(3),
    fw.GroupShuffleSplit(2, random_state=0),
    fw.LeaveOneGroupOut(),
    fw.BalancedGroupKFold(3, **SEEDED),
    fw.QuantileKFold(3),
    fw.HashKFold(3),
    fw.GroupTimeSeriesSplit(3),
    fw.Repeated(fw.GroupKFold(2, shuffle=True), 2, 0),
    fw.Folds(GROUPS % 3),
]
UNGROUPED = [
    fw.KFold(3, shuffle="parallel", random_state=0),
    fw.RepeatedKFold(n_repeats=2, random_state=0),
    fw.RepeatedStratifiedKFold(n_repeats=2, random_state=0),
    fw.ShuffleSplit(2, random_state=0),
    fw.StratifiedShuffleSplit(2, random_state=0),
    fw.PredefinedSplit(GROUPS % 3),
    fw.Repeated(fw.KFold(2, shuffle=True), 2, 0),
]


@pytest.mark.parametrize("cv", GROUPED + UNGROUPED, ids=lambda cv: type(cv).__name__)
def test_groups_arrive_and_copies_agree(cv, routing):
    groups = GROUPS if any(cv is own for own in GROUPED) else None
    passed = (
        {"params": {"groups": groups}} if routing and groups is not None else {"groups": groups}
    )
    indices = sk.cross_validate(model, X, y, cv=cv, return_indices=True, **passed)["indices"]
    used = list(zip(indices["train"], indices["test"], strict=True))
    assert len(used) == cv.get_n_splits(X, y, groups)
    for same in (
        cv,
        clone(sk.GridSearchCV(model, GRID, cv=cv)).cv,
        copy.deepcopy(cv),
        pickle.loads(pickle.dumps(cv)),
    ):
        assert_same_splits(same.split(X, y, groups), used)
        assert repr(same) == repr(cv)


def test_multilabel_asks_for_groups(routing):
    labels, cv = X > 0, fw.MultilabelStratifiedKFold(3)
    passed = {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}
    indices = sk.cross_validate(
        sklearn.linear_model.Ridge(), X, labels, cv=cv, return_indices=True, **passed
    )["indices"]
    assert not set(GROUPS[indices["train"][0]]) & set(GROUPS[indices["test"][0]])


def test_drop_ins_are_sklearns_classes():
    functions = {"train_test_split", "cross_validate", "cross_val_score", "cross_val_predict"}
    needed = {"LeavePOut": [2], "LeavePGroupsOut": [2], "PredefinedSplit": [[0, 1]]}
    needed |= dict.fromkeys(["GridSearchCV", "RandomizedSearchCV"], (model, {}))
    for name in set(fw.__all__) & set(dir(sk)) - functions:
        arguments = needed.get(name, [])
        ours = getattr(fw, name)(*arguments)
        assert isinstance(ours, getattr(sk, name))
        assert repr(ours) == repr(getattr(sk, name)(*arguments))
        assert repr(ours.get_metadata_routing()) == repr(
            getattr(sk, name)(*arguments).get_metadata_routing()
        )
