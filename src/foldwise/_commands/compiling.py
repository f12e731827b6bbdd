"""Filling the kernel cache ahead, by making the calls that users make on generated rows.

Numba compiles a kernel for each set of dtypes that it meets. Calls find those as users' calls will,
where a list of signatures would have to be kept in step with the code by hand.
"""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from tqdm.auto import tqdm

import foldwise as fw

from .._kernels.jit import cache_files
from .._typing import Array

# Some kernels serve only short inputs, and others only long ones.
_FEW_ROWS, _MANY_ROWS = 600, 270_000
# Classes, groups and segments are coded in one, two or four bytes.
_CODE_COUNTS = (40, 1000, 70_000)
_LABEL_DTYPES = (np.int64, np.int32, np.int8, bool, np.float64, str)
_FLOAT_DTYPES = (np.float64, np.float32)
# Jobs differ too much in length for an estimate of the time that is left.
_BAR = "{l_bar}{bar}| {elapsed}"
# One metric for each kernel, or each way of calling one.
_OF_CLASSES = ["f1_macro", "confusion_matrix"]
_OF_SCORES = ["log_loss", "brier_score", "top_k_accuracy", "average_precision", "roc_auc_ovo"]
_OF_VALUES = [
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_poisson_deviance",
    "median_absolute_error",
    "d2_absolute_error_score",
    "r2",
]


def _codes(n: int, n_codes: int, dtype: DTypeLike = np.int64) -> Array:
    return (np.random.default_rng(n_codes).permutation(n) % n_codes).astype(dtype)


def _floats(*shape: int, dtype: DTypeLike = np.float64) -> Array:
    return np.random.default_rng(shape).uniform(0.1, 0.9, shape).astype(dtype)


def _folds(n: int) -> fw.Folds:
    return fw.KFold(3, shuffle=True, random_state=0).assign(range(n))


def _split_by_class(n: int, dtype: DTypeLike) -> None:
    X = _floats(n, 2)
    for y in (_codes(n, 2, dtype), _codes(n, 20, dtype)):
        for shuffle in (False, True, "parallel"):
            folds = fw.StratifiedKFold(
                3, shuffle=shuffle, random_state=0 if shuffle else None
            ).assign(y=y)
        folds[0]
        folds.balance(y)
        fw.train_test_split(X, X.astype(np.float32), y, stratify=y, random_state=0)
        fw.train_val_test_split(y, val_size=0.2, test_size=0.2, stratify=y, random_state=0)
        fw.strata(y, y)


def _split_by_group(n: int, groups: Array) -> None:
    y = _codes(n, 2)
    rare = np.where(np.arange(n) < 4, 2, y)
    for cv in (fw.GroupKFold(3), fw.StratifiedGroupKFold(3), fw.BalancedGroupKFold(3)):
        cv.assign(y=rare, groups=groups).balance(y, groups=groups)
    fw.HashKFold(3).assign(groups=groups)
    fw.train_test_split(y, stratify=rare, groups=groups, random_state=0)
    next(fw.GroupShuffleSplit(random_state=0).split(y, groups=groups))


def _split_otherwise(n: int) -> None:
    for dtype in _FLOAT_DTYPES:
        fw.QuantileKFold(3, shuffle=True, random_state=0).assign(y=_floats(n, dtype=dtype))
    fw.MultilabelStratifiedKFold(3).assign(y=_floats(n, 4) < 0.3)
    fw.strata(np.strings.add("a long café ", _codes(n, 3, str)))
    days = _codes(n, 300, "datetime64[D]")
    next(fw.GroupTimeSeriesSplit(3).split(days, groups=days))
    fw.Folds(_codes(n, 3))[0]
    next(fw.PredefinedSplit(_codes(n, 3)).split())
    next(fw.ShuffleSplit(random_state=0).split(days))


def _score_classes(n: int, label_dtype: DTypeLike, weights: Array | None) -> None:
    folds = _folds(n)
    for n_classes in (2, 3):
        y = _codes(n, n_classes, label_dtype)
        classes = np.unique(y)
        positive = classes[-1] if n_classes == 2 else None
        shared: dict[str, Any] = {"sample_weight": weights, "pos_label": positive}
        fw.fold_scores(folds, y, y[::-1], metrics=_OF_CLASSES, **shared)
        for dtype in _FLOAT_DTYPES:
            scores = _floats(n, len(classes), dtype=dtype)
            fw.fold_scores(folds, y, y_score=scores, metrics=_OF_SCORES, **shared)
            if n_classes == 2:
                fw.fold_scores(folds, y, y_score=scores[:, 1], metrics=_OF_SCORES, **shared)
                fw.curves(folds, y, scores[:, 1], **shared)


def _score_values(n: int, dtypes: tuple[DTypeLike, DTypeLike], weights: Array | None) -> None:
    for shape in ((n,), (n, 2)):
        y, predicted = ((9 * _floats(*shape) + 1).astype(dtype) for dtype in dtypes)
        metrics = [name for name in _OF_VALUES if len(shape) == 1 or "deviance" not in name]
        fw.fold_scores(_folds(n), y, predicted[::-1], metrics=metrics, sample_weight=weights)


def _score_labels(n: int) -> None:
    labels = _floats(n, 3) < 0.4
    fw.fold_scores(_folds(n), labels, labels[::-1], metrics=["accuracy", "f1_macro", "f1_samples"])


def _ask_how_sure(n: int, dtype: DTypeLike, codes: Array | None, weights: Array | None) -> None:
    folds, y, scores = _folds(n), _codes(n, 2), _floats(n, dtype=dtype)
    outputs = {"f1": y[::-1], "r2": scores, "log_loss": scores, "average_precision": scores}
    for metric, output in (outputs | {"roc_auc": scores}).items():
        role: dict[str, Any] = {"y_pred" if metric in ("f1", "r2") else "y_score": output}
        shared: dict[str, Any] = {"metric": metric, "sample_weight": weights}
        fw.compare(folds, y, output, output[::-1], groups=codes, **shared)
        fw.interval(folds, y, **role, by=codes, **shared)
    metrics = ["f1", "log_loss", "roc_auc", "median_absolute_error"]
    fw.fold_scores(folds, y, y[::-1], y_score=scores, metrics=metrics, by=codes)


def _fit(n: int, dtype: DTypeLike) -> None:
    X, y, values = _floats(n, 3, dtype=dtype), _codes(n, 2), _floats(n)
    for cv in (3, _folds(n), fw.TimeSeriesSplit(2), fw.ShuffleSplit(2, random_state=0)):
        for model in (DummyClassifier(), GaussianNB(), RidgeClassifier()):
            fw.out_of_fold(model, X, y, cv=cv, metrics=["accuracy", "roc_auc"], progress=False)
            fw.cross_validate(model, X, y, cv=cv, scoring=["accuracy", "roc_auc"])
        fw.out_of_fold(LinearRegression(), X, values, cv=cv, progress=False)
        scoring = ["r2", "neg_mean_absolute_error"]
        search = fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv, scoring=scoring, refit="r2")
        search.fit(X, values)


def _score_on_dask(n: int, label_dtype: DTypeLike) -> None:
    import dask
    import dask.array as da

    y = da.from_array(_codes(n, 2, label_dtype), n // 2)
    with dask.config.set(scheduler="sync"):
        folds = fw.StratifiedKFold(3, shuffle="parallel", random_state=0).assign(y=y)
        for dtype in _FLOAT_DTYPES:
            scores = da.from_array(_floats(n, dtype=dtype), n // 2)
            fw.fold_scores(folds, y, y, y_score=scores, metrics=["f1", "log_loss", "roc_auc"])


def _jobs(n: int) -> Iterator[Callable[[], None]]:
    id_columns = [_codes(n, count) for count in _CODE_COUNTS if count < n]
    for dtype in _LABEL_DTYPES:
        yield partial(_split_by_class, n, dtype)
    for groups in id_columns:
        names = np.strings.add("customer ", groups.astype(str))
        for column in (groups, groups.astype(np.int32), groups << 32, names):
            yield partial(_split_by_group, n, column)
    yield partial(_split_otherwise, n)
    for weights in (None, _floats(n)):
        for dtype in _LABEL_DTYPES:
            yield partial(_score_classes, n, dtype, weights)
        for dtypes in itertools.product((*_FLOAT_DTYPES, np.int64), _FLOAT_DTYPES):
            yield partial(_score_values, n, dtypes, weights)
        for codes in (None, *id_columns):
            yield partial(_ask_how_sure, n, np.float64, codes, weights)
    yield partial(_ask_how_sure, n, np.float32, None, None)
    yield partial(_ask_how_sure, n, np.float32, _codes(n, 4), None)
    yield partial(_score_labels, n)
    for float_dtype in _FLOAT_DTYPES:
        yield partial(_fit, n, float_dtype)
    if find_spec("dask"):
        for dtype in (np.int64, np.int8):
            yield partial(_score_on_dask, n, dtype)


def compile_ahead() -> None:
    """Compile what the cache lacks, and remove what it holds of other versions."""
    try:
        files = cache_files()
    except RuntimeError as error:
        raise SystemExit(str(error)) from None
    with contextlib.suppress(OSError):
        files.prune()
    jobs = [*_jobs(_FEW_ROWS), *_jobs(_MANY_ROWS)]
    # The rows are noise, so what the calls have to say about them does not matter.
    with warnings.catch_warnings(action="ignore"):
        for job in tqdm(jobs, "Compiling or loading kernels", mininterval=1, bar_format=_BAR):
            job()
    saved = files.of_these_sources()
    if not saved:
        raise SystemExit(f"No kernel could be saved in {files.folder}. Is its disk full?")
    megabytes = sum(path.stat().st_size for path in saved) / 1e6
    print(f"{files.folder} holds {len(saved)} compiled kernels, in {megabytes:.0f} MB.")
