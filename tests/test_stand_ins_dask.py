"""Linear models are cross-validated on Dask collections, as they are in memory."""

import collections

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import model_selection as sk
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer, make_scorer, mean_pinball_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import foldwise as fw

from .linear import (
    BINARY,
    CLASSES,
    OUTPUTS,
    VALUES,
    WEIGHTS,
    N,
    X,
    assert_alike,
    assert_same_model,
    assert_same_scores,
    quietly,
)

pytestmark = pytest.mark.usefixtures("small_inputs_gain")

FEATURES = list("abcde")
FRAME = pd.DataFrame(X, columns=FEATURES).assign(
    value=VALUES,
    other=OUTPUTS[:, 1],
    hit=BINARY.astype(np.int8),
    word=np.array(["none", "few", "many"])[CLASSES],
    weight=WEIGHTS,
    user=np.arange(N) % 37,
)
PARALLEL = {"shuffle": "parallel", "random_state": 0}
OF_VALUES = ["r2", "neg_mean_squared_error", "neg_mean_absolute_error", "neg_median_absolute_error"]
JOBS = {
    "least squares": (LinearRegression(), "value", OF_VALUES),
    "outputs": (
        make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge()),
        ["value", "other"],
        OF_VALUES,
    ),
    "lasso": (Lasso(0.1), "value", None),
    "binary": (GaussianNB(), "hit", ["roc_auc", "average_precision", "f1", "neg_log_loss"]),
    "decisions": (RidgeClassifier(class_weight="balanced"), "hit", ["roc_auc", "accuracy"]),
    "words": (GaussianNB(), "word", ["roc_auc_ovr", "f1_macro", "top_k_accuracy"]),
}


def lazy(values, chunks=(700, 0, 1, 2299)):
    return da.from_array(np.asarray(values), (chunks, *(2,) * (np.ndim(values) - 1)))


def in_parquet(folder):
    dd.from_pandas(FRAME, 5).to_parquet(folder)
    return dd.read_parquet(folder)


def assert_validates_alike(model, given, local, **options):
    options = {"cv": 3, "return_estimator": True, "return_train_score": True} | options
    ours, theirs = (
        fw.cross_validate(model, *given, **options),
        sk.cross_validate(model, *local, **options),
    )
    assert_same_scores(ours, theirs)
    for own, reference in zip(ours["estimator"], theirs["estimator"], strict=True):
        assert_same_model(own, reference, 1e-8)


@pytest.mark.parametrize("name", JOBS)
def test_arrays(name):
    model, target, scoring = JOBS[name]
    y = FRAME[target].to_numpy()
    assert_validates_alike(model, (lazy(X), lazy(y, 1100)), (X, y), scoring=scoring)


@pytest.mark.parametrize("name", JOBS)
def test_frames(name, tmp_path):
    (model, target, scoring), frame = JOBS[name], in_parquet(tmp_path)
    cv = (fw.KFold if target in ("value", ["value", "other"]) else fw.StratifiedKFold)(
        3, **PARALLEL
    )
    given, local = ((each[FEATURES], each[target]) for each in (frame, FRAME))
    assert_validates_alike(model, given, local, scoring=scoring, cv=cv)


@pytest.mark.parametrize(
    "cv",
    [
        sk.KFold(3, shuffle=True, random_state=0),
        sk.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        fw.Repeated(fw.KFold(2, **PARALLEL), 2),
        sk.TimeSeriesSplit(3, test_size=100),
        sk.ShuffleSplit(5, random_state=0),
        [(np.arange(2000), np.arange(2500, N))],
        fw.KFold(3, **PARALLEL).assign(X),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_schemes(cv):
    options = {"cv": cv, "scoring": ["roc_auc", "accuracy"]}
    assert_validates_alike(GaussianNB(), (lazy(X), lazy(BINARY)), (X, BINARY), **options)


def test_either_may_be_in_memory():
    cv = sk.StratifiedShuffleSplit(2, random_state=0)
    assert_validates_alike(GaussianNB(), (lazy(X), CLASSES), (X, CLASSES), cv=cv)
    assert_validates_alike(Ridge(), (X, lazy(VALUES)), (X, VALUES))


def search_by_user(frame, cv):
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1e4, 1, -1]}
    search = fw.GridSearchCV(model, grid, cv=cv, scoring="neg_mean_absolute_error")
    groups = {} if isinstance(cv, fw.Folds) else {"groups": frame["user"]}
    return quietly(
        lambda: search.fit(
            frame[FEATURES], frame["value"], ridge__sample_weight=frame["weight"], **groups
        )
    )


def assert_searches_as_in_memory(frame):
    cv = fw.GroupKFold(3)
    expected = search_by_user(FRAME, cv)
    for given in (cv, fw.Folds(cv.assign(groups=frame["user"]).ids)):
        found = search_by_user(frame, given)
        assert_same_scores(found.cv_results_, expected.cv_results_)
        assert_same_model(found.best_estimator_, expected.best_estimator_)


def test_a_weighted_search_by_group(tmp_path):
    assert_searches_as_in_memory(in_parquet(tmp_path))
    weighted = [
        module.GridSearchCV(Ridge(), {"alpha": [1, 1e3]}).fit(
            wrap(X), wrap(VALUES), sample_weight=wrap(WEIGHTS)
        )
        for module, wrap in ((fw, lazy), (sk, np.asarray))
    ]
    assert_same_scores(*(search.cv_results_ for search in weighted))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("is_frame", [False, True])
def test_predictions_stay_lazy(name, is_frame, tmp_path):
    model, target, _ = JOBS[name]
    local = FRAME[FEATURES], FRAME[target]
    frame = in_parquet(tmp_path) if is_frame else None
    given = (frame[FEATURES], frame[target]) if is_frame else tuple(map(lazy, local))
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            found = fw.cross_val_predict(model, *given, cv=3, method=method)
            expected = sk.cross_val_predict(model, *local, cv=3, method=method)
            assert (type(found), found.shape) == (da.Array, expected.shape)
            assert_alike(found.compute().astype(expected.dtype), expected, 1e-8)

    metrics = {"hit": ["roc_auc", "f1"], "word": ["log_loss", "accuracy"]}.get(str(target), "r2")
    ours, theirs = (
        fw.out_of_fold(model, *data, cv=3, metrics=metrics, return_estimator=True)
        for data in (given, local)
    )
    for metric, expected in theirs.scores.items():
        assert_alike(ours.scores[metric], expected)
        assert ours.scores.pooled[metric] == pytest.approx(theirs.scores.pooled[metric], 1e-9)
    if theirs.probabilities is not None:
        assert_alike(ours.probabilities.compute(), theirs.probabilities)
    assert len(ours.estimators) == 3


def test_a_class_that_a_fold_lacks():
    folds = np.where(BINARY == 1, np.arange(N) % 2, np.arange(N) % 3)
    options = {"cv": fw.Folds(folds), "scoring": ["roc_auc", "f1", "recall"]}
    with pytest.warns(UndefinedMetricWarning, match="roc_auc is undefined"):
        ours = fw.cross_validate(GaussianNB(), lazy(X), lazy(BINARY), **options)
    assert_same_scores(ours, quietly(lambda: sk.cross_validate(GaussianNB(), X, BINARY, **options)))


@pytest.mark.parametrize(
    ("scoring", "n_passes"), [(["r2", "neg_mean_squared_error"], 1), (OF_VALUES[:3], 2)]
)
def test_passes_over_X(scoring, n_passes):
    reads = collections.Counter()

    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    counted = da.from_array(X, (1000, 5)).map_blocks(read, meta=X[:0])
    grid = {"ridge__alpha": [1, 10, 100], "standardscaler__with_std": [True, False]}
    model = make_pipeline(StandardScaler(), Ridge())
    fw.GridSearchCV(model, grid, scoring=scoring, refit="r2").fit(counted, lazy(VALUES))
    assert list(reads.values()) == [n_passes] * 3


def test_routed_weights_and_the_same_column_twice(tmp_path):
    frame, found = in_parquet(tmp_path), []
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge(1e3).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        scorer = get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=True)
        for scoring in (None, scorer):
            for module, each in ((fw, frame), (sk, FRAME)):
                options = {"scoring": scoring, "params": {"sample_weight": each["weight"]}}
                found.append(
                    module.cross_val_score(model, each[FEATURES], each["value"], **options)
                )
    model = make_pipeline(StandardScaler(), Ridge(1e3))
    for module, each in ((fw, frame), (sk, FRAME)):
        params = {f"{name}__sample_weight": each["weight"] for name in model.named_steps}
        found.append(module.cross_val_score(model, each[FEATURES], each["value"], params=params))
    assert_alike(np.array(found[::2]), np.array(found[1::2]))


def test_partitions_are_read_by_the_names_of_their_columns():
    def joined(*parts):
        return dd.from_map(
            lambda part: part, parts, meta=FRAME[FEATURES][:0], enforce_metadata=False
        )

    given = joined(FRAME[FEATURES][:1000], FRAME[FEATURES[::-1]][1000:])
    assert_validates_alike(Ridge(), (given, VALUES), (FRAME[FEATURES], VALUES))
    given = joined(FRAME[FEATURES][:1000], FRAME[[*"abcd", "other"]][1000:])
    with pytest.raises(ValueError, match=r"has the columns .*'other'"):
        fw.cross_validate(Ridge(), given, VALUES)


def test_rows_in_no_fixed_order_can_be_scored_by_group_but_not_predicted():
    frame, cv = dd.from_pandas(FRAME, 3).shuffle("user"), sk.GroupKFold(3)
    ours, theirs = (
        module.cross_val_score(Ridge(), each[FEATURES], each["value"], groups=each["user"], cv=cv)
        for module, each in ((fw, frame), (sk, FRAME))
    )
    assert_alike(ours, theirs)
    for call in (fw.cross_val_predict, fw.out_of_fold):
        with pytest.raises(ValueError, match="persist"):
            call(Ridge(), frame[FEATURES], frame["value"], groups=frame["user"], cv=cv)


def test_refusals_give_the_reason():
    given, y, missing = lazy(X), lazy(VALUES), X.copy()
    missing[2500, 1] = np.nan
    shuffled = dd.from_pandas(FRAME, 3).shuffle("user")
    for options, message in [
        ({"estimator": LogisticRegression(), "y": lazy(BINARY)}, "LogisticRegression is none of"),
        ({"estimator": Ridge(solver="sag")}, r"solver='sag'.*compute\(\)"),
        ({"X": lazy(missing)}, "X has a missing or infinite value in row 2500"),
        ({"X": dd.from_pandas(FRAME, 3)}, "other things than"),
        ({"X": given[1:]}, "inconsistent numbers"),
        ({"X": given.map_blocks(lambda block: block[:, :1], meta=X[:0])}, "3 columns, and not 5"),
        ({"X": shuffled[FEATURES], "y": shuffled["value"]}, "persist"),
        ({"scoring": make_scorer(mean_pinball_loss)}, "cannot be computed on a Dask"),
        ({"scoring": "accuracy"}, "cannot be computed on a Dask"),
        ({"cv": sk.StratifiedShuffleSplit()}, "would gather"),
        ({"cv": fw.GroupShuffleSplit(), "groups": lazy(CLASSES)}, "would gather"),
        ({"cv": fw.KFold(), "groups": lazy(CLASSES)}, "groups"),
        ({"cv": fw.KFold().assign(y), "groups": lazy(CLASSES)}, "leave groups out"),
        ({"X": given.map_blocks(sparse.csr_matrix)}, "sparse"),
        (
            {"X": X, "y": VALUES, "params": {"sample_weight": lazy(WEIGHTS)}},
            "X and y are in memory",
        ),
        ({"return_indices": True}, "would gather"),
    ]:
        with pytest.raises(ValueError, match=message):
            fw.cross_validate(**{"estimator": Ridge(), "X": given, "y": y} | options)
    for options, message in [
        ({"cv": sk.TimeSeriesSplit()}, "tests each row once"),
        ({"return_train_score": True}, "return_train_score"),
        ({"metrics": mean_pinball_loss}, "mean_pinball_loss"),
    ]:
        with pytest.raises(ValueError, match=message):
            fw.out_of_fold(Ridge(), given, y, **options)
    with pytest.raises(ValueError, match="map_partitions"):
        fw.out_of_fold(Ridge(), given, y, return_estimator=True).predict(given)


@pytest.mark.processes
@pytest.mark.xdist_group("cluster")
@pytest.mark.usefixtures("on_cluster")
class TestOnACluster:
    def test_a_search_from_parquet(self, tmp_path):
        assert_searches_as_in_memory(in_parquet(tmp_path))

    def test_ranks_and_predictions(self, tmp_path):
        frame, model = in_parquet(tmp_path), make_pipeline(PolynomialFeatures(), GaussianNB())
        given, local = ((each[FEATURES], each["hit"]) for each in (frame, FRAME))
        assert_validates_alike(model, given, local, scoring="roc_auc")
        (found,) = dask.compute(fw.cross_val_predict(model, *given, method="predict_proba"))
        assert_alike(found, sk.cross_val_predict(model, *local, method="predict_proba"))


def test_out_of_fold_gives_the_reason_for_refusing_labels():
    labels = da.from_array(np.column_stack([BINARY, 1 - BINARY]))
    with pytest.raises(ValueError, match="y has two dimensions"):
        fw.out_of_fold(RidgeClassifier(), da.from_array(X), labels, metrics="roc_auc")
