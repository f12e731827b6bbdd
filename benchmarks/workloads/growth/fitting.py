"""The growth of whole runs, with models that cost so little that our own work shows."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

from .shapes import Faster, along, cases, drawn, shown

ROWS, FOLDS = along("rows", rows=100_000), along("folds", rows=5000, folds=20)
CLASSES = along("classes", rows=10_000, classes=30)
WITH_CLASSES = along("rows classes", rows=2000, classes=200)
OUTPUTS = along("outputs", rows=5000, outputs=30)
CANDIDATES = along("candidates", rows=500, candidates=30, folds=2)
SCATTER = Faster(100, "the fit needs a scatter of features by features")
FEATURES = along("features", SCATTER, rows=20_000, features=20)
EACH_ROW = Faster(100, "there is a fit for each row, and it is given every other row")


class Echo(ClassifierMixin, BaseEstimator):
    """Predicts its first feature, in time that does not depend on the classes."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, 0].astype(int)


class SureEcho(Echo):
    def predict_proba(self, X):
        return (X[:, :1] == self.classes_).astype(float)


def _data(model, shape):
    X = shape.numbers(shape.features)
    if not isinstance(model, ClassifierMixin):
        return X, shape.numbers(shape.outputs)
    X[:, 0] = shape.guesses(shape.y)
    return X, shape.y


def _running(call, model, shape, cv=None, **options):
    cv = shape.folds if cv is None else cv(shape)
    return partial(getattr(fw, call), model, *_data(model, shape), cv=cv, **options)


def _run(call, model, *ways, title="", **options):
    job = f"{call}, {type(model).__name__}" + f", {title}" * bool(title)
    return cases(job, call, partial(_running, call, model, **options), *ways)


def _grouped(shape):
    model, groups = Echo(), shape.codes(shape.groups)
    cv = fw.GroupShuffleSplit(shape.folds, random_state=0)
    return partial(fw.out_of_fold, model, *_data(model, shape), cv=cv, groups=groups)


def _repeated(shape):
    return fw.RepeatedKFold(n_splits=shape.folds, n_repeats=shape.repeats, random_state=0)


def _grid(model, parameter, shape):
    grid = {parameter: np.linspace(0.1, 1, shape.candidates)}
    return partial(fw.GridSearchCV(model, grid, cv=shape.folds).fit, *_data(model, shape))


def _randomized(shape):
    search = fw.RandomizedSearchCV(
        Echo(), {"unused": stats.uniform()}, n_iter=shape.candidates, cv=shape.folds, random_state=0
    )
    return partial(search.fit, *_data(Echo(), shape))


def _kept(model, shape, **options):
    return _running("out_of_fold", model, shape, return_estimator=True, **options)()


def _predicting(method, model, shape):
    return partial(getattr(_kept(model, shape), method), _data(model, shape)[0])


def _ranking_runs(shape):
    runs = dict.fromkeys(range(shape.candidates), _kept(Echo(), shape))
    return partial(fw.leaderboard, None, None, runs, metric="accuracy")


_SCALED_RIDGE = make_pipeline(StandardScaler(), Ridge())
_REPEATS = along("repeats", rows=5000, repeats=4)
_EACH_ROW = along("rows", EACH_ROW, rows=100)
_MANY_FOLDS = along("folds", rows=50_000, folds=10)
CASES = [
    *(
        case
        for call in ("cross_validate", "cross_val_predict", "out_of_fold")
        for case in [
            *_run(call, Echo(), ROWS, FOLDS, WITH_CLASSES),
            *_run(call, DummyRegressor(), OUTPUTS, along("features", rows=10_000, features=50)),
            *_run(call, Ridge(), ROWS, _MANY_FOLDS, FEATURES, OUTPUTS),
        ]
    ),
    *_run("cross_val_score", Echo(), ROWS, FOLDS),
    *_run("cross_val_score", Echo(), _EACH_ROW, title="LeaveOneOut", cv=lambda _: fw.LeaveOneOut()),
    *_run("cross_val_score", Ridge(), along("repeats", rows=50_000), title="repeats", cv=_repeated),
    *_run(
        "cross_val_score",
        Ridge(),
        along("folds", rows=50_000),
        title="ShuffleSplit",
        cv=lambda shape: fw.ShuffleSplit(shape.folds, random_state=0),
    ),
    *_run(
        "cross_val_score",
        Ridge(),
        _MANY_FOLDS,
        title="TimeSeriesSplit",
        cv=lambda shape: fw.TimeSeriesSplit(shape.folds),
    ),
    *_run(
        "cross_validate",
        GaussianNB(),
        ROWS,
        _MANY_FOLDS,
        along("classes", rows=30_000, classes=10),
        along("features", rows=20_000, features=20),
        scoring=["accuracy", "neg_log_loss"],
    ),
    *_run("cross_val_predict", SureEcho(), CLASSES, method="predict_proba"),
    *_run("out_of_fold", SureEcho(), CLASSES, metrics="log_loss"),
    *_run("out_of_fold", SureEcho(), WITH_CLASSES, title="predict alone", methods="predict"),
    *_run("out_of_fold", Echo(), _EACH_ROW, title="LeaveOneOut", cv=lambda _: fw.LeaveOneOut()),
    *_run("out_of_fold", Echo(), _REPEATS, title="repeats", cv=_repeated, return_train_score=True),
    *cases(
        "out_of_fold, of groups",
        "",
        _grouped,
        FOLDS,
        along("rows groups", rows=50_000, groups=9000),
    ),
    *cases(
        "GridSearchCV, Echo",
        "GridSearchCV GridSearchCV.fit",
        partial(_grid, Echo(), "unused"),
        along("rows", rows=30_000),
        FOLDS,
        WITH_CLASSES,
        CANDIDATES,
    ),
    *cases(
        "GridSearchCV, scaler and Ridge",
        "",
        partial(_grid, _SCALED_RIDGE, "ridge__alpha"),
        ROWS,
        _MANY_FOLDS,
        FEATURES,
        OUTPUTS,
        along("candidates", rows=50_000, candidates=10),
    ),
    *cases(
        "RandomizedSearchCV", "RandomizedSearchCV RandomizedSearchCV.fit", _randomized, CANDIDATES
    ),
    *cases(
        "A search's plot",
        "GridSearchCV.plot RandomizedSearchCV.plot",
        lambda shape: drawn(_randomized(shape)()),
        CANDIDATES,
    ),
    *cases(
        "OutOfFold, shown",
        "OutOfFold OutOfFold.to_dict OutOfFold.rows OutOfFold.decisions",
        lambda shape: shown(_kept(Echo(), shape), "rows", "decisions"),
        ROWS,
        FOLDS,
    ),
    *cases("OutOfFold.plot", "OutOfFold.plot", lambda s: drawn(_kept(Echo(), s)), ROWS, FOLDS),
    *cases(
        "OutOfFold.interval, of repeats",
        "OutOfFold.interval",
        lambda shape: partial(_kept(Echo(), shape, cv=_repeated).interval, "f1"),
        ROWS,
        _REPEATS,
    ),
    *cases(
        "OutOfFold.predict, by votes",
        "OutOfFold.predict",
        partial(_predicting, "predict", Echo()),
        ROWS,
        FOLDS,
        WITH_CLASSES,
    ),
    *cases("OutOfFold.predict", "", partial(_predicting, "predict", Ridge()), ROWS, OUTPUTS),
    *cases(
        "OutOfFold.predict_proba",
        "OutOfFold.predict_proba",
        partial(_predicting, "predict_proba", SureEcho()),
        ROWS,
        FOLDS,
        CLASSES,
    ),
    *cases(
        "leaderboard, of runs", "", _ranking_runs, along("candidates", rows=5000, candidates=20)
    ),
]
