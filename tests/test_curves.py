"""Counts at thresholds, the best of them, and calibration, against loops over the rows."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import precision_recall_curve, roc_curve
from sklearn.naive_bayes import GaussianNB

import foldwise as fw
from benchmarks.sklearn_metrics import OF_CLASSES
from foldwise._statistics import score_quantiles

from .reference import assert_close, draw, loop

RNG = np.random.default_rng(0)
IDS, WEIGHTS = RNG.integers(4, size=800), RNG.integers(3, size=800)
Y, CHANCES = draw("roc_auc", RNG, 800)
TIED = CHANCES.round(1)


@pytest.mark.parametrize("name", OF_CLASSES)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_each_threshold_equals_sklearn(name, weights):
    found = fw.curves(IDS, Y, TIED, thresholds=[0.7, 0.3, 0.55, 0.3], sample_weight=weights)
    assert found.thresholds.tolist() == [0.3, 0.55, 0.7]
    expected = [loop(name, IDS, Y, 1 * (t <= TIED), weights) for t in found.thresholds]
    assert_close(found[name], np.stack(expected, axis=1))


@pytest.mark.parametrize("scores", [CHANCES, TIED, np.log(CHANCES), CHANCES.astype(np.float32)])
def test_enough_thresholds_give_the_exact_curves(scores):
    found = fw.curves(None, Y, scores)
    precision, recall, thresholds = precision_recall_curve(Y, scores)
    assert found.thresholds.tolist() == thresholds.tolist()
    assert_close(found["precision"], [precision[:-1]])
    assert_close(found["recall"], [recall[:-1]])
    assert_close(
        1 - found["specificity"], [roc_curve(Y, scores, drop_intermediate=False)[0][:0:-1]]
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS * 1e-250, WEIGHTS * 1e250])
def test_thresholds_are_quantiles_and_weights_are_repeats(weights):
    repeats = 1 if weights is None else WEIGHTS
    ids, y, scores = (column.repeat(repeats) for column in (IDS, Y, CHANCES))
    found = fw.curves(IDS, Y, CHANCES, thresholds=17, sample_weight=weights)
    expected = fw.curves(ids, y, scores, thresholds=17)
    assert_close(found.thresholds, np.quantile(scores, np.arange(17) / 16, method="inverted_cdf"))
    assert_close(found["matthews_corrcoef"], expected["matthews_corrcoef"])
    assert_close(found.calibration.expected_error, expected.calibration.expected_error)
    scale = 1 if weights is None else weights.max() / 2
    assert_close(found["confusion_matrix"] / scale, expected["confusion_matrix"])


@pytest.mark.parametrize("chunks", [70, 333])
@pytest.mark.parametrize("order", [slice(None), np.argsort(CHANCES)])
def test_sampled_thresholds_do_not_depend_on_the_chunks(chunks, order, monkeypatch):
    monkeypatch.setattr(score_quantiles, "_LEAST_ROWS", 190)
    ids, y, scores = (column[order] for column in (IDS, Y, CHANCES))
    expected = fw.curves(ids, y, scores, thresholds=11)
    found = fw.curves(ids, y, da.from_array(scores, chunks), thresholds=11)
    assert np.array_equal(found.thresholds, expected.thresholds)
    assert np.array_equal(found["confusion_matrix"], expected["confusion_matrix"])
    assert found.thresholds[[0, -1]].tolist() == [scores.min(), scores.max()]
    shares_below = (scores < found.thresholds[:, None]).mean(axis=1)
    np.testing.assert_allclose(shares_below, np.linspace(0, 1, 11), atol=0.08)


@pytest.mark.usefixtures("on_cluster")
def test_many_rows_on_a_cluster():
    y, scores = draw("roc_auc", np.random.default_rng(1), 600_000)
    ids, y, scores = (np.arange(len(y)) % 3).astype(np.int8), y > 0, scores.astype(np.float32)
    found = fw.curves(da.from_array(ids, 10**5), da.from_array(y, 10**5), scores)
    assert np.array_equal(found.thresholds, fw.curves(ids, y, scores).thresholds)
    assert len(found.thresholds) == 1000
    for place in (0, 400, 999):
        expected = loop("confusion_matrix", ids, y, 1 * (scores >= found.thresholds[place]))
        assert np.array_equal(found["confusion_matrix"][:, place], expected)


def test_either_class_may_be_positive():
    names, both = np.array(["legit", "fraud"])[Y], np.c_[CHANCES, 1 - CHANCES]
    expected = fw.curves(IDS, Y, CHANCES)["f1"]
    for scores in (CHANCES, both, pd.DataFrame(both, columns=["fraud", "legit"]).iloc[:, ::-1]):
        assert_close(fw.curves(IDS, names, scores, pos_label="fraud")["f1"], expected)
    with pytest.raises(ValueError, match="pos_label"):
        fw.curves(IDS, names, both)


def by_hand(values, others):
    """Each fold's value where the mean of its `others` is greatest, and those places."""
    places = [values[rest].mean(axis=0).round(12).argmax() for rest in others]
    return values[range(len(values)), places], places


@pytest.mark.parametrize(
    "name", ["f1", "accuracy", "f0.5", "neg_negative_likelihood_ratio", "cost"]
)
def test_each_fold_is_scored_at_the_choice_of_the_others(name):
    found = fw.curves(IDS, Y, CHANCES, thresholds=np.linspace(0.15, 0.85, 50))
    if name == "cost":
        best = found.best(false_positive_cost=1, false_negative_cost=4)
        flagged = found.thresholds[:, None] <= CHANCES
        costs = (flagged & (Y == 0)) + 4 * (~flagged & (Y == 1))
        sign, gains = -1, -np.array([costs[:, fold == IDS].mean(axis=1) for fold in range(4)])
    else:
        best, sign, gains = found.best(name), 1, found[name]
    scores, places = by_hand(gains, ~np.eye(4, dtype=bool))
    assert best.threshold == found.thresholds[gains.mean(axis=0).argmax()]
    assert_close(best.thresholds, found.thresholds[places])
    assert_close(best.scores, sign * scores)
    assert_close(best.score, sign * scores.mean())
    if name.startswith("neg_"):
        assert found.best(name.removeprefix("neg_")).score == -best.score


def test_it_may_be_best_to_flag_no_row():
    best = fw.curves(IDS, Y, CHANCES > 0.5).best(false_positive_cost=100, false_negative_cost=1)
    assert best.threshold == np.inf
    assert_close(best.scores, [Y[fold == IDS].mean() for fold in range(4)])


def test_noise_earns_no_more_than_chance():
    rng, ids, peaks, honest = np.random.default_rng(2), np.arange(200) % 5, [], []
    for _ in range(200):
        found = fw.curves(ids, rng.integers(2, size=200), rng.random(200))
        peaks.append(found["accuracy"].mean(axis=0).max())
        honest.append(found.best("accuracy").score)
    assert np.mean(peaks) > 0.54
    assert np.mean(honest) == pytest.approx(0.5, abs=0.01)


def test_other_repeats_of_the_same_rows_have_no_say():
    cv = fw.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    result = fw.out_of_fold(GaussianNB(), CHANCES[:, None], Y, cv=cv)
    found = fw.curves(result.folds, Y[result.rows], result.probabilities)
    same_repeat = np.kron(np.eye(2), 1 - np.eye(3)) > 0
    assert_close(found.best("f1").scores, by_hand(found["f1"], same_repeat)[0])


def test_a_hold_out_has_a_threshold_but_no_honest_score():
    found = fw.curves(None, Y, CHANCES)
    with pytest.warns(UndefinedMetricWarning, match="Divide the rows into folds"):
        best = found.best("f1")
    assert best.threshold == found.thresholds[found["f1"].argmax()]
    assert np.isnan(best.score)


def test_calibration_equals_sklearn():
    for bins, strategy in ((np.linspace(0, 1, 6), "uniform"), (5, "quantile")):
        scores = TIED if strategy == "uniform" else CHANCES
        found = pickle.loads(pickle.dumps(fw.curves(IDS, Y, scores, bins=bins))).calibration
        observed, predicted = calibration_curve(Y, scores, n_bins=5, strategy=strategy)
        assert_close([found.observed, found.predicted], [observed, predicted])
        places = np.searchsorted(found.high, scores)
        assert_close(found.shares, np.bincount(places) / 800)
        assert_close(found.expected_error, abs(np.bincount(places, scores - Y)).sum() / 800)
        assert_close(found.observed_by_fold, pd.crosstab(IDS, places, Y, aggfunc="mean"))


@pytest.mark.parametrize("common", [0, 0.5, 1])
def test_a_common_score_does_not_swallow_the_other_bins(common):
    scores = np.where(np.arange(800) % 20, common, CHANCES)
    found = fw.curves(None, Y, scores).calibration
    assert found.shares.max() == 0.95
    assert found.predicted[found.shares.argmax()] == common


def _curves(y=Y, scores=CHANCES, **options):
    return fw.curves(IDS, y, scores, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: _curves(scores=np.r_[CHANCES[1:], np.nan]), "y_score has 1 missing"),
        (
            lambda: _curves(scores=np.r_[CHANCES[1:], np.inf], thresholds=[0.5], bins=[0.5]),
            "infinite",
        ),
        (lambda: _curves(y=np.r_[Y[1:], 2]), "3 classes"),
        (lambda: _curves(y=IDS, scores=np.eye(4)[IDS]), "two classes"),
        (lambda: _curves(scores=None), "needs y_score"),
        (lambda: _curves(thresholds=1), "2 or more"),
        (lambda: _curves(thresholds=[]), "empty"),
        (lambda: _curves(thresholds=[0.5, np.nan]), "thresholds has 1 missing"),
        (lambda: _curves(scores=CHANCES - 0.5).calibration, "for probabilities"),
        (lambda: _curves()["roc_auc"], "no value at a threshold"),
        (lambda: _curves().best(), "both false_positive_cost"),
        (lambda: _curves().best(false_positive_cost=1, false_negative_cost=-1), "zero or more"),
        (lambda: _curves().best("f1", false_negative_cost=1), "not both"),
        (lambda: _curves().plot("pr"), "kind must be"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
