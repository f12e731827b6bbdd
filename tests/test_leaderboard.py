"""Ranking models, and comparing the results of runs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import foldwise as fw

from . import simulation
from .reference import assert_close

RNG = np.random.default_rng(0)
X, GROUPS, WEIGHTS = RNG.normal(size=(600, 3)), np.arange(600) // 4, RNG.random(600) + 0.5
Y = np.where(X[:, 0] + X[:, 1] / 2 + RNG.normal(size=600) > 0.5, "fraud", "legit")
IDS, VALUES = GROUPS % 5, X[:, 0]


def run(model=None, columns=slice(None), y=Y, **options):
    options = {"cv": IDS, "pos_label": "fraud"} | options
    return fw.out_of_fold(model or GaussianNB(), X[:, columns], y, **options)


@pytest.mark.parametrize("metric", ["r2", "mean_squared_error", "neg_mean_absolute_error"])
def test_best_first_with_intervals_and_adjusted_p_values(metric):
    errors = {"worst": 2, "best": 1, 3: 1.2, "near": 1.05}
    models = {name: VALUES + size * RNG.normal(size=600) / 4 for name, size in errors.items()}
    models["near"] = VALUES + 1.05 * (models["best"] - VALUES)[::-1]
    options = {"metric": metric, "groups": GROUPS, "sample_weight": WEIGHTS, "level": 0.9}
    table = pd.DataFrame(fw.leaderboard(IDS, VALUES, models, **options))
    assert list(table) == ["model", "estimate", "low", "high", "difference", "p_value"]
    assert table["model"].tolist() == ["best", "near", 3, "worst"]
    for row in table.itertuples():
        alone = fw.interval(IDS, VALUES, models[row.model], **options)
        pair = fw.compare(IDS, VALUES, models["best"], models[row.model], **options)
        assert_close(row[2:6], [alone.estimate, alone.low, alone.high, pair.estimate])
        assert_close(row.p_value, 1 - (1 - pair.p_value) ** 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "metric"),
    [("2,000 rows", "roc_auc"), ("2,000 rows", "accuracy"), ("400 groups of 5", "log_loss")],
)
def test_equal_models_are_seldom_told_apart(layout, metric):
    cell = (metric, "leaderboard")
    record = simulation.simulate_leaderboards(layout, "40.0% positive, AUC 0.75", 400, [cell])
    assert record[cell].finite == 400
    assert 0.93 <= record[cell].coverage < 0.995


def test_one_model_and_too_few_rows():
    assert fw.leaderboard(IDS, VALUES, {"only": X[:, 1]}, metric="r2").p_value.tolist() == [1]
    y, never = np.arange(600) % 2, np.zeros(600, int)
    with pytest.warns(UndefinedMetricWarning, match="1 model, such as 'never'") as seen:
        board = fw.leaderboard(IDS, y, {"never": never, "always": 1 + never}, metric="precision")
    assert (len(seen), board.models) == (1, ["always", "never"])
    assert np.isnan(board.p_value[1])


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "f1"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": WEIGHTS},
        {"cv": fw.GroupKFold(4), "groups": GROUPS},
        {"cv": fw.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)},
        {"cv": fw.TimeSeriesSplit(3), "sample_weight": WEIGHTS},
    ],
)
def test_results_bring_what_they_were_scored_under(metric, options):
    a, b = run(RidgeClassifier(), **options), run(columns=[0], **options)
    outputs = [r.predictions if metric == "f1" else r.probabilities for r in (a, b)]
    by_row = {key: value[a.rows] for key, value in options.items() if key != "cv"}
    expected = fw.compare(a.folds, Y[a.rows], *outputs, metric=metric, pos_label="fraud", **by_row)
    for folds, y, second in [
        (a.folds, Y[a.rows], b),
        (None, None, pickle.loads(pickle.dumps(b))),
        (9 - a.folds.ids, list(Y[a.rows]), outputs[1]),
    ]:
        assert fw.compare(folds, y, a, second, metric=metric) == expected
    board = fw.leaderboard(None, None, {"a": a, "b": b}, metric=metric)
    assert_close(board.p_value[1], expected.p_value)
    assert_close(board.low[board.models.index("a")], a.interval(metric).low)
    assert_close(
        a.interval(metric).estimate,
        run(RidgeClassifier(), metrics=metric, **options).scores.mean[metric],
    )


def _hold_out(seed):
    return fw.ShuffleSplit(1, test_size=200, random_state=seed)


@pytest.mark.parametrize(
    ("first", "second", "folds", "y", "message"),
    [
        ({}, {"cv": 5}, None, None, "different folds"),
        ({}, {}, np.arange(600) % 5, Y, "different folds"),
        ({"cv": _hold_out(0)}, {"cv": _hold_out(1)}, None, None, "different folds"),
        ({}, {}, IDS, Y[::-1], "not what"),
        ({}, {"y": Y[::-1]}, None, None, "not what"),
        ({"cv": _hold_out(0)}, {"cv": _hold_out(0)}, None, Y, r"asarray\(y\)\[result.rows\]"),
        (
            {"y": Y == "fraud", "pos_label": 0},
            {"y": Y == "fraud", "pos_label": None},
            None,
            None,
            "pos_label",
        ),
        ({"labels": ["fraud", "legit"]}, {}, None, None, "different labels"),
        ({}, {"sample_weight": WEIGHTS}, None, None, "different sample_weight"),
        ({}, {"pos_label": "legit"}, None, None, "different pos_label"),
        ({"groups": GROUPS}, {"groups": GROUPS % 50}, None, None, "different groups"),
        ({}, {"methods": ["predict"]}, None, None, "needs predict_proba"),
    ],
)
def test_results_that_cannot_be_paired_are_refused(first, second, folds, y, message):
    a, b = run(**first), run(LogisticRegression(), **second)
    with pytest.raises(ValueError, match=message):
        fw.compare(folds, y, a, b, metric="roc_auc")
    with pytest.raises(ValueError, match=message):
        fw.leaderboard(folds, y, {"a": a, "b": b}, metric="roc_auc")


def test_columns_of_x_are_not_paired_with_as_many_predictions():
    result = run(cv=fw.ShuffleSplit(5, test_size=0.2, random_state=0))
    for y, other, options in [
        (None, VALUES, {}),
        (Y, VALUES, {}),
        (None, result, {"groups": GROUPS}),
    ]:
        with pytest.raises(ValueError, match=r"result\.rows"):
            fw.compare(None, y, result, other, metric="roc_auc", **options)
    rows = result.rows
    assert abs(fw.compare(None, Y[rows], result, VALUES[rows], metric="roc_auc").estimate) < 0.1


def test_results_of_different_k_are_refused():
    a, b = (run(y=np.arange(600) % 4, pos_label=None, k=k) for k in (1, 3))
    with pytest.raises(ValueError, match="different k"):
        fw.compare(None, None, a, b, metric="top_k_accuracy")


def test_arguments_settle_what_results_disagree_on():
    a, b = run(), run(sample_weight=WEIGHTS, pos_label="legit")
    options = {"metric": "average_precision", "pos_label": "legit"}
    found = fw.compare(IDS, Y, a, b, sample_weight=np.ones(600), **options)
    expected = fw.compare(IDS, Y, a.probabilities, b.probabilities, **options)
    assert_close([found.low, found.high], [expected.low, expected.high])


@pytest.mark.parametrize(
    ("models", "message"),
    [([VALUES], "must be a dict"), ({}, "empty"), ({"a": VALUES[1:]}, r"models\['a'\] has 599")],
)
def test_bad_models(models, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fw.leaderboard(IDS, VALUES, models, metric="r2")
