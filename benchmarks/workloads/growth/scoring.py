"""The growth of scores, intervals and curves, and of what their results can do."""

from functools import partial

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.metrics import mean_absolute_error

import foldwise as fw

from ...sklearn_metrics import OF_CLASSES, OF_SCORES
from .shapes import Faster, along, cases, drawn, shown

ROWS, FOLDS = along("rows"), along("folds", folds=100)
# For sums, which are so quick that fewer rows would show only the cost of a call.
QUICK = along("rows", rows=1_000_000), along("rows folds", rows=300_000, folds=10_000)
WITH_FOLDS = along("rows folds", rows=20_000, folds=500)
CLASSES = along("rows classes", rows=50_000, classes=5000)
COLUMNS = along("classes", rows=10_000, classes=30)
OUTPUTS = along("outputs", rows=500, outputs=1000)
SEGMENTS = along("rows segments", rows=150_000, segments=6000)
THRESHOLDS = along("thresholds", thresholds=10_000)
MATRIX = Faster(100, "the result is a matrix of classes by classes")
PAIRS = Faster(100, "each split's threshold is chosen by those of all the others that it misses")


def _columns(shape, metric):
    """The truth, the role of a model's output, and a function that makes such an output."""
    if metric in OF_SCORES:
        return shape.y, "y_score", shape.chances
    if metric in OF_CLASSES:
        return shape.y, "y_pred", partial(shape.guesses, shape.y)
    return shape.numbers(shape.outputs), "y_pred", partial(shape.numbers, shape.outputs)


def _keywords(shape, metric, extras):
    y, role, output = _columns(shape, metric)
    makers = {
        "by": lambda: shape.codes(shape.segments),
        "groups": lambda: shape.codes(shape.groups),
        "sample_weight": lambda: shape.numbers(1),
    }
    return {"y_true": y, role: output()} | {name: makers[name]() for name in extras.split()}


def _with_pooled(scores):
    dict(scores.pooled)
    return scores


def _scoring(metric, extras, shape):
    folds, keywords = shape.cv, _keywords(shape, metric, extras)
    return lambda: _with_pooled(fw.fold_scores(folds, **keywords, metrics=metric))


def _estimating(metric, extras, shape):
    return partial(fw.interval, shape.cv, **_keywords(shape, metric, extras), metric=metric)


def _of_metric(call, build, metric, *ways, extras="", **sizes):
    name = getattr(metric, "__name__", metric) + " as a function" * callable(metric)
    job = f"{call}, {name}" + f", with {extras}" * bool(extras)
    return cases(job, call, partial(build, metric, extras), *ways, **sizes)


scores = partial(_of_metric, "fold_scores", _scoring)
intervals = partial(_of_metric, "interval", _estimating)


def _multilabel(metric, shape):
    folds, y = shape.cv, shape.indicators()
    is_ranked = metric in OF_SCORES
    output = {"y_score": shape.numbers(y.shape[1])} if is_ranked else {"y_pred": shape.indicators()}
    return lambda: _with_pooled(fw.fold_scores(folds, y, **output, metrics=metric))


def _comparing(metric, extras, shape):
    y, _, output = _columns(shape, metric)
    return partial(fw.compare, shape.cv, y, output(), output(), metric=metric)


def _ranking(metric, extras, shape):
    y, _, output = _columns(shape, metric)
    models = {f"model {number}": output() for number in range(shape.candidates)}
    return partial(fw.leaderboard, shape.cv, y, models, metric=metric)


def _curves(shape):
    sizes = {"thresholds": shape.thresholds, "bins": max(shape.thresholds // 10, 1)}
    return partial(fw.curves, shape.cv, shape.y, shape.chances(), **sizes)


def _best(shape):
    found = _curves(shape)()
    return lambda: (found.best("f1"), found.best(false_positive_cost=1, false_negative_cost=5))


def _best_of_repeats(shape):
    cv = fw.RepeatedKFold(n_splits=shape.folds, n_repeats=shape.repeats, random_state=0)
    run = fw.out_of_fold(DummyClassifier(), np.zeros((shape.rows, 1)), shape.y, cv=cv)
    y = shape.y[run.rows]
    return partial(lambda p: fw.curves(run.folds, y, p).best("f1"), shape.chances()[run.rows])


def _result(kind, make, methods, *ways, of="", **sizes):
    """Showing and drawing the result that `make` gives for a shape."""
    covers = " ".join([kind, *(f"{kind}.{name}" for name in ["to_dict", *methods.split()])])
    return [
        *cases(
            f"{kind}{of}, shown", covers, lambda s: shown(make(s), *methods.split()), *ways, **sizes
        ),
        *cases(f"{kind}.plot{of}", f"{kind}.plot", lambda s: drawn(make(s)), *ways, **sizes),
    ]


def _made(build, metric, extras=""):
    return lambda shape: build(metric, extras, shape)()


_FEW_CLASSES = along("classes", classes=100)
_MODELS = along("candidates", rows=5000, candidates=20)
_MANY_FOLDS = along("folds", folds=300)
_VALUES = ["mean_squared_error", "mean_poisson_deviance", "max_error", "r2"]
_MEDIANS = ["median_absolute_error", "d2_absolute_error_score"]
_SUMS, _ORDERS = ["f1_macro", "log_loss", *_VALUES], ["roc_auc", *_MEDIANS]
CASES = [
    # One metric stands for all those of its statistic.
    *(case for metric in _SUMS for case in scores(metric, *QUICK)),
    *(case for metric in _ORDERS for case in scores(metric, ROWS, WITH_FOLDS)),
    *(case for metric in _SUMS + _ORDERS for case in scores(metric, SEGMENTS, extras="by")),
    *scores("f1_macro", FOLDS, CLASSES, along("rows classes folds", classes=5000, folds=500)),
    *scores("matthews_corrcoef", CLASSES, WITH_FOLDS, extras="sample_weight"),
    *scores(
        "matthews_corrcoef",
        along("rows classes segments", rows=50_000, classes=500, segments=500),
        extras="by",
    ),
    *scores("confusion_matrix", *QUICK, along("classes", MATRIX, classes=200)),
    *(
        case
        for metric in ("log_loss", "d2_brier_score", "top_k_accuracy", "roc_auc_ovr", "roc_auc_ovo")
        for case in scores(metric, COLUMNS)
    ),
    *scores("roc_auc_ovo", ROWS, FOLDS, rows=30_000, classes=3),
    *scores("roc_auc", ROWS, WITH_FOLDS, extras="sample_weight", rows=50_000),
    *(case for metric in _VALUES + _MEDIANS for case in scores(metric, OUTPUTS)),
    *scores("median_absolute_error", ROWS, WITH_FOLDS, OUTPUTS, extras="sample_weight"),
    *scores(mean_absolute_error, ROWS, along("rows folds", rows=20_000, folds=50)),
    *(
        case
        for metric in ("accuracy", "f1_macro", "f1_samples")
        for case in cases(
            f"fold_scores, multilabel {metric}",
            "",
            partial(_multilabel, metric),
            along("rows outputs", outputs=2000),
            along("rows outputs folds", outputs=2000, folds=200),
            rows=20_000,
        )
    ),
    *cases(
        "fold_scores, multilabel roc_auc",
        "",
        partial(_multilabel, "roc_auc"),
        along("outputs", rows=5000, outputs=20),
        along("rows", rows=10_000, outputs=10),
    ),
    *(
        case
        for metric in ("accuracy", "f1", "log_loss", "roc_auc", "average_precision", "r2")
        for case in [
            *intervals(metric, ROWS, along("rows folds", folds=5000)),
            *intervals(metric, SEGMENTS, extras="by"),
        ]
    ),
    *intervals("accuracy", CLASSES),
    *intervals("matthews_corrcoef", _FEW_CLASSES, folds=100),
    *intervals("matthews_corrcoef", along("rows classes", rows=10_000, classes=80)),
    *(
        case
        for metric in ("f1_macro", "precision_weighted", "balanced_accuracy", "cohen_kappa")
        for case in intervals(metric, along("classes", rows=20_000, classes=80))
    ),
    *intervals("f1_micro", along("classes", rows=50_000, classes=50, segments=20), extras="by"),
    *intervals("log_loss", COLUMNS),
    *intervals("r2", OUTPUTS),
    *intervals("root_mean_squared_error", OUTPUTS),
    *intervals("roc_auc", along("rows groups", rows=50_000, groups=10_000), extras="groups"),
    *intervals(
        "f1",
        along("rows groups segments", rows=50_000, groups=10_000, segments=100),
        extras="groups by sample_weight",
    ),
    *_of_metric("compare", _comparing, "roc_auc", ROWS, WITH_FOLDS, rows=50_000),
    *_of_metric("compare", _comparing, "f1_macro", ROWS, _FEW_CLASSES),
    *_of_metric("compare", _comparing, "mean_squared_error", ROWS, OUTPUTS),
    *_of_metric("leaderboard", _ranking, "roc_auc", ROWS, WITH_FOLDS, _MODELS, rows=20_000),
    *_of_metric("leaderboard", _ranking, "f1_macro", _MODELS, _FEW_CLASSES, rows=50_000),
    *cases("curves", "curves", _curves, ROWS, _MANY_FOLDS, WITH_FOLDS, THRESHOLDS),
    *cases("Curves.best", "Curves.best", _best, _MANY_FOLDS, THRESHOLDS),
    *cases(
        "Curves.best, of repeats",
        "",
        _best_of_repeats,
        along("repeats", PAIRS, repeats=20),
        rows=500,
    ),
    *_result("Scores", _made(_scoring, "f1"), "mean std", along("folds", folds=5000)),
    *_result(
        "Scores",
        _made(_scoring, "confusion_matrix"),
        "mean std",
        along("classes", MATRIX, classes=70),
        of=" of matrices",
    ),
    *_result(
        "SegmentScores",
        _made(_scoring, "f1", "by"),
        "mean std keys items segments",
        SEGMENTS,
        _MANY_FOLDS,
    ),
    *_result("SegmentIntervals", _made(_estimating, "accuracy", "by"), "segments", SEGMENTS),
    *_result("Interval", _made(_estimating, "f1"), "", WITH_FOLDS),
    *_result("Comparison", _made(_comparing, "f1"), "", WITH_FOLDS),
    *_result("Leaderboard", _made(_ranking, "accuracy"), "", _MODELS),
    *_result("Curves", lambda shape: _curves(shape)(), "calibration", _MANY_FOLDS, THRESHOLDS),
    *(
        case
        for kind in ("precision_recall", "f1")
        for case in cases(
            f"Curves.plot of {kind}",
            "",
            lambda shape, kind=kind: drawn(_curves(shape)(), kind),
            _MANY_FOLDS,
            THRESHOLDS,
        )
    ),
    *_result("Calibration", lambda s: _curves(s)().calibration, "", _MANY_FOLDS, THRESHOLDS),
    *_result("BestThreshold", lambda s: _curves(s)().best("f1"), "", _MANY_FOLDS),
]
