"""Each metric reads the output, the class and the weights that its caller means."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import foldwise as fw

from .reference import NAMES, assert_close, draw, keywords, loop

X, Y = make_classification(600, 5, random_state=0)
WORDS = np.array(["legit", "fraud"])[Y]
IDS = np.arange(600) % 3
CHANCES = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
AUC = loop("roc_auc", IDS, Y, CHANCES)
IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("pos_label", [None, "fraud", "legit"])
def test_decision_values_have_a_column_for_each_class(pos_label):
    result = fw.out_of_fold(RidgeClassifier(), X, WORDS, metrics="roc_auc")
    assert np.array_equal(result.classes[result.probabilities.argmax(axis=1)], result.predictions)
    found = fw.interval(
        result.folds, WORDS, y_score=result.probabilities, metric="roc_auc", pos_label=pos_label
    )
    assert_close(found.estimate, result.scores.mean["roc_auc"])
    assert found.estimate > 0.9


def test_a_class_unseen_in_training_has_the_lowest_decision_value():
    result = fw.out_of_fold(RidgeClassifier(), *IRIS, cv=fw.KFold(3))
    assert np.array_equal(result.probabilities.argmin(axis=1), IRIS[1])
    assert np.array_equal(result.probabilities.argmax(axis=1), result.predictions)


def test_a_training_fold_of_one_class():
    result = fw.out_of_fold(RidgeClassifier(), X, WORDS, cv=Y)
    assert np.array_equal(result.classes[result.probabilities.argmax(axis=1)], result.predictions)


def test_one_against_one_decision_values_are_not_taken_for_classes():
    pairwise = SVC(decision_function_shape="ovo")
    grid = model_selection.GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2)
    for model in (pairwise, grid):
        assert fw.out_of_fold(model, *IRIS).probabilities is None
        with pytest.raises(ValueError, match="needs a classifier"):
            fw.out_of_fold(model, *IRIS, metrics="top_k_accuracy")
    assert fw.out_of_fold(pairwise, X, Y).probabilities.shape == (600, 2)


FUNCTIONS = {
    "roc_auc": sk.roc_auc_score,
    "log_loss": sk.log_loss,
    "brier_score": sk.brier_score_loss,
    "average_precision": sk.average_precision_score,
    "f1": sk.f1_score,
}


@pytest.mark.parametrize(
    ("y", "pos_label"), [(Y, None), (Y, 0), (WORDS, "fraud"), (WORDS, "legit"), (Y + 1, 1)]
)
def test_sklearns_functions_score_as_their_names_do(y, pos_label):
    ours, named = (
        fw.out_of_fold(LogisticRegression(), X, y, metrics=metrics, pos_label=pos_label)
        for metrics in (FUNCTIONS, list(FUNCTIONS))
    )
    positive = list(named.classes).index(1 if pos_label is None else pos_label)
    given = [
        fw.fold_scores(
            named.folds, y, named.predictions, y_score=own, metrics=FUNCTIONS, pos_label=pos_label
        )
        for own in (named.probabilities, named.probabilities[:, positive])
    ]
    for scores in (ours.scores, *given):
        for name in FUNCTIONS:
            assert_close(scores[name], named.scores[name])
            assert_close(scores.pooled[name], named.scores.pooled[name])


def test_functions_of_several_classes_labels_and_regressors():
    metrics = {"log_loss": sk.log_loss, "top_k_accuracy": sk.top_k_accuracy_score}
    ours, named = (
        fw.out_of_fold(KNeighborsClassifier(), *IRIS, cv=fw.KFold(5), metrics=own, k=1).scores
        for own in (metrics, list(metrics))
    )
    assert_close([*ours.values()], [*named.values()])
    both, model = np.c_[Y, X[:, 0] > 0], KNeighborsClassifier()
    assert_close(
        fw.out_of_fold(model, X, both, metrics=sk.roc_auc_score).scores["roc_auc_score"],
        model_selection.cross_val_score(model, X, both, scoring="roc_auc"),
    )
    result = fw.out_of_fold(Ridge(), X, Y, cv=IDS, metrics=sk.roc_auc_score)
    assert_close(result.scores["roc_auc_score"], loop("roc_auc", IDS, Y, result.predictions))


def test_a_users_function_of_scores():
    def wrapped(y_true, y_score):
        return sk.roc_auc_score(y_true, y_score)

    def aware(y_true, y_proba, pos_label):
        return sk.roc_auc_score(y_true == pos_label, y_proba)

    fit = partial(fw.out_of_fold, LogisticRegression(), X, WORDS)
    expected = fit(metrics="roc_auc").scores["roc_auc"]
    assert_close(fit(metrics=wrapped).scores["wrapped"], expected)
    assert_close(fit(metrics=aware, pos_label="fraud").scores["aware"], expected)
    with pytest.raises(ValueError, match=r"^It is ambiguous.*pos_label parameter"):
        fit(metrics=wrapped, pos_label="fraud")
    with pytest.raises(ValueError, match=r"aware needs a classifier.*with predict_proba.$"):
        fw.out_of_fold(RidgeClassifier(), X, Y, metrics=aware)
    for given in ({"y_pred": CHANCES}, {"y_pred": CHANCES > 0.5, "y_score": CHANCES}):
        assert_close(fw.fold_scores(IDS, Y, **given, metrics=wrapped)["wrapped"], AUC)
    with pytest.raises(ValueError, match="y_pred holds class labels"):
        fw.fold_scores(IDS, Y, CHANCES > 0.5, metrics=wrapped)
    with pytest.raises(ValueError, match="say which is positive"):
        fw.fold_scores(IDS, WORDS, y_score=CHANCES, metrics=sk.roc_auc_score)


def test_scorers():
    def largest(estimator, X, y, sample_weight=None):
        return abs(estimator.decision_function(X)).max()

    scorers = [sk.get_scorer("neg_log_loss"), "f1", sk.make_scorer(sk.fbeta_score, beta=2), largest]
    names, model = ["neg_log_loss", "f1", "fbeta_score", "largest"], LogisticRegression()
    result = fw.out_of_fold(model, X, Y, metrics=scorers, return_train_score=True)
    expected = model_selection.cross_validate(
        model, X, Y, scoring=dict(zip(names, scorers, strict=True)), return_train_score=True
    )
    assert list(result.scores) == list(result.train_scores) == names
    assert list(result.scores.pooled) == ["f1"]
    for name in names:
        assert_close(result.scores[name], expected[f"test_{name}"])
        assert_close(result.train_scores[name], expected[f"train_{name}"])
    both = {"scorer": sk.get_scorer("roc_auc"), "name": "roc_auc"}
    weighted = fw.out_of_fold(model, X, Y, metrics=both, sample_weight=X[:, 0] ** 2).scores
    assert_close(weighted["scorer"], weighted["name"])
    with pytest.raises(TypeError, match="out_of_fold"):
        fw.fold_scores(IDS, Y, Y, metrics=scorers[0])


FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, lambda own: dd.from_pandas(pd.DataFrame(own), 2)]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    ("y", "negative", "positive"),
    [
        (WORDS, "legit", "fraud"),
        (WORDS, "P(Legit)", "P(Fraud)"),
        (Y, "0", "1"),
        (Y * 1.0, "proba_0", "proba_1"),
        (Y > 0, "False", "True"),
    ],
)
def test_columns_named_for_the_classes(frame, y, negative, positive):
    columns = [(negative, 1 - CHANCES), (positive, CHANCES)]
    for scores in (frame(dict(columns)), frame(dict(columns[::-1]))):
        found = fw.fold_scores(IDS, y, y_score=scores, metrics=["roc_auc", "log_loss"])
        assert_close([*found.values()], [AUC, loop("log_loss", IDS, Y, CHANCES)])


def test_named_columns_in_every_call():
    scores = pd.DataFrame({"legit": 1 - CHANCES, "fraud": CHANCES})
    call = partial(fw.fold_scores, IDS, WORDS, metrics="roc_auc")
    assert_close(call(y_score=scores, labels=["legit", "fraud"])["roc_auc"], AUC)
    assert_close(call(y_score=scores, metrics={"f": sk.roc_auc_score})["f"], AUC)
    assert_close(fw.interval(IDS, WORDS, y_score=scores, metric="roc_auc").estimate, AUC.mean())
    assert fw.compare(IDS, WORDS, scores, scores.iloc[:, ::-1], metric="roc_auc").estimate == 0
    unnamed = scores.set_axis(["b", "a"], axis=1).iloc[:, ::-1]
    assert_close(call(y_score=unnamed)["roc_auc"], AUC)
    for options, message in [
        ({"y_score": unnamed, "labels": ["legit", "fraud"]}, "ambiguous"),
        ({"y_score": scores.set_axis(["legit", "other"], axis=1)}, "not in their order"),
        ({"y_score": scores["legit"], "pos_label": "fraud"}, "named for the class 'legit'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(**options)


@pytest.mark.parametrize("frame", FRAMES)
def test_outputs_are_matched_by_name(frame):
    truth, predicted = frame({"a": X[:, 0], "b": X[:, 1]}), frame({"b": X[:, 1], "a": X[:, 0]})
    assert fw.fold_scores(IDS, truth, predicted, metrics="r2").mean["r2"] == 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wide", [False, True])
def test_the_scale_of_the_weights_changes_nothing(name, wide):
    rng = np.random.default_rng(0)
    (y, output), weights = draw(name, rng, 600, wide), rng.integers(1, 9, 600) * 1.0

    def score(scales):
        scores = fw.fold_scores(
            IDS, y, **keywords(name, output), sample_weight=weights * scales[IDS]
        )
        units = scales[:, None, None] if name == "confusion_matrix" else 1
        return scores[name] / units, scores.pooled[name]

    by_fold, pooled = score(np.ones(3))
    for scale in (2.0**-1070, 1e-170, 1e-55, 1e55, 1e170, 1e304):
        ours = score(np.full(3, scale))
        assert_close(ours[0], by_fold)
        assert_close(ours[1] / (scale if name == "confusion_matrix" else 1), pooled)
    assert_close(score(np.array([1, 1e-170, 1e-90]))[0], by_fold)


@pytest.mark.parametrize(
    "name", ["matthews_corrcoef", "cohen_kappa", "average_precision", "roc_auc"]
)
def test_a_perfect_model_scores_one_whatever_a_class_weighs(name):
    for weights in (np.where(Y, 1e-170, 1), np.where(Y, 1, 1e-20), None):
        scores = fw.fold_scores(IDS, Y, **keywords(name, Y), sample_weight=weights)
        assert_close(scores[name], 1)
        assert scores[name].max() <= 1


def test_advice_on_undefined_values_works():
    ids, y = [0, 0, 1, 1], [1, 0, 0, 0]
    call = partial(fw.fold_scores, ids, y, y, y_score=y, metrics=["roc_auc", "recall"])
    with pytest.warns(UndefinedMetricWarning, match="To count recall as 0 there, pass zero_div"):
        call()
    with pytest.warns(UndefinedMetricWarning, match="roc_auc in fold 1") as caught:
        scores = call(zero_division=0)
    assert "zero_division" not in str(caught[0].message)
    assert (scores["recall"][1], scores.pooled["roc_auc"]) == (0, 1)


def test_a_class_that_a_fold_lacks_does_not_lower_its_average_precision():
    y = np.array([0, 1, 2, 0, 1])
    with pytest.warns(UndefinedMetricWarning, match="average_precision in fold 1"):
        scores = fw.fold_scores(
            [0, 0, 0, 1, 1], y, y_score=np.eye(3)[y], metrics="average_precision"
        )
    np.testing.assert_equal(scores["average_precision"], [1, np.nan])


def test_advice_on_what_is_no_fold_column_works():
    time = fw.TimeSeriesSplit(3)
    for folds in (
        time,
        time.split(X),
        list(time.split(X)),
        fw.GroupTimeSeriesSplit(),
        model_selection.KFold(),
        fw.RepeatedKFold(),
        fw.PredefinedSplit(IDS - 1),
    ):
        with pytest.raises(TypeError, match=r"np\.repeat") as caught:
            fw.fold_scores(folds, Y, Y, metrics="f1")
        assert "assign" not in str(caught.value)
    with pytest.raises(TypeError, match="Call its assign"):
        fw.fold_scores(fw.PredefinedSplit(IDS), Y, Y, metrics="f1")
    with pytest.raises(TypeError, match="each in turn"):
        fw.fold_scores(fw.RepeatedKFold().assign(X), Y, Y, metrics="f1")
    with pytest.raises(ValueError, match=r"\[folds >= 0\]"):
        fw.fold_scores(IDS - 1, Y, Y, metrics="f1")


def test_a_functions_own_keywords_come_before_the_calls():
    ids, y, predicted = [0, 0, 0, 1, 1], [1, 0, 0, 0, 0], [1, 1, 0, 0, 0]
    metrics = {"free": sk.recall_score, "bound": partial(sk.recall_score, pos_label=0)}
    scores = fw.fold_scores(ids, y, predicted, metrics=metrics, pos_label=1, zero_division=1)
    assert (scores["free"].tolist(), scores["bound"].tolist()) == ([1, 1], [0.5, 1])


def test_named_columns_where_a_class_is_rare_or_absent():
    chances = pd.DataFrame({1: [0.25] * 4, 0: 0.75})
    assert (
        fw.fold_scores([0] * 4, [0] * 4, y_score=chances, metrics="brier_score").mean["brier_score"]
        == 1 / 16
    )
    y = np.where(np.arange(5000) == 1, 7, 0)
    chances = pd.DataFrame({7: (y == 7) * 1.0, 0: (y == 0) * 1.0})
    assert fw.fold_scores(0 * y, y, y_score=chances, metrics="roc_auc").mean["roc_auc"] == 1
    with pytest.raises(ValueError, match="2 columns, but there are 1 class"):
        fw.fold_scores([0, 0], [1, 1], y_score=np.eye(2), metrics="log_loss")


def test_one_column_of_decision_values_turns_positive_at_zero():
    y, values = [0, 1, 1], [-2, 0.2, 3]
    scores = fw.fold_scores([0] * 3, y, y_score=values, metrics="top_k_accuracy", k=1)
    assert scores["top_k_accuracy"] == sk.top_k_accuracy_score(y, values, k=1) == 1
