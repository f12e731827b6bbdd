"""Intervals and comparisons, against known truths and against differences in the weights."""

import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import UndefinedMetricWarning

import foldwise as fw
from foldwise.scoring._table import METRICS

from .reference import NAMES, OF_CLASSES, OF_SCORES, assert_close, draw, keywords

WITH_INTERVALS = [name for name in NAMES if METRICS[name].influence and name != "top_k_accuracy"]


def interval(name, ids, y, output, **options):
    return fw.interval(
        ids, y, **{"y_score" if name in OF_SCORES else "y_pred": output}, metric=name, **options
    )


def nudged(name, ids, y, output, units):
    """How the mean over folds moves with the weight of each unit."""

    def mean(weights):
        return fw.fold_scores(ids, y, **keywords(name, output), sample_weight=weights).mean[name]

    return np.array(
        [
            (mean(1 + 1e-4 * own) - mean(1 - 1e-4 * own)) / 2e-4
            for own in units == np.unique(units)[:, None]
        ]
    )


@pytest.mark.parametrize("name", WITH_INTERVALS)
@pytest.mark.parametrize("wide", [False, True])
def test_standard_errors_are_those_of_the_weights(name, wide):
    rng = np.random.default_rng(0)
    y, a = draw(name, rng, 400, wide, ties=True)
    b, groups = (
        np.where((rng.random(400) < 0.3).reshape(-1, *[1] * (a.ndim - 1)), a[::-1], a),
        np.arange(400) % 40,
    )
    ids = groups % 2
    slopes = nudged(name, ids, y, a, groups)
    result = interval(name, ids, y, a, groups=groups, level=0.9)
    assert_close(result.estimate, fw.fold_scores(ids, y, **keywords(name, a)).mean[name])
    assert result.se == pytest.approx(np.sqrt((slopes**2).sum() * 40 / 38), rel=1e-6)
    assert result.high == pytest.approx(
        min(result.estimate + stats.t.ppf(0.95, 38) * result.se, METRICS[name].bounds[1])
    )
    difference = fw.compare(ids, y, a, b, metric=name, groups=groups)
    assert_close(difference.estimate, interval(name, ids, y, b).estimate - result.estimate)
    assert difference.se == pytest.approx(
        np.sqrt(((nudged(name, ids, y, b, groups) - slopes) ** 2).sum() * 40 / 38), rel=1e-6
    )
    assert difference.p_value == pytest.approx(
        2 * stats.t.sf(abs(difference.estimate) / difference.se, 38)
    )
    assert interval(name, ids, y, a).se == pytest.approx(
        interval(name, ids, y, a, groups=range(400)).se
    )


def simulate(rng, n_groups, size):
    """Two equally good models, whose errors are shared within groups."""
    groups = np.repeat(np.arange(n_groups), size)

    def noise():
        return (rng.normal(size=n_groups)[groups] + rng.normal(size=len(groups))) / 2**0.5

    y, target = (noise() > 0.6).astype(int), 2 * noise()
    chances = [1 / (1 + np.exp(1 - 1.5 * y - noise())) for _ in range(2)]
    by_kind = {
        "y_score": (y, *chances),
        "classes": (y, *(own > 0.5 for own in chances)),
        "values": (target, target + noise(), target + noise()),
    }
    return groups, by_kind


@pytest.mark.parametrize(
    "name", ["roc_auc", "accuracy", "f1", "log_loss", "mean_absolute_error", "r2"]
)
@pytest.mark.slow
@pytest.mark.parametrize(("n_groups", "size"), [(2500, 1), (600, 5)])
def test_coverage_and_false_alarms(name, n_groups, size):
    rng, trials = np.random.default_rng(0), 2000
    kind = "y_score" if name in OF_SCORES else "classes" if name in OF_CLASSES else "values"
    y, a, _ = simulate(rng, 2_000_000, 1)[1][kind]
    truth = fw.fold_scores(np.zeros(len(y), int), y, **keywords(name, a))[name][0]
    covered = alarms = 0
    folds = fw.Folds(np.repeat(np.arange(n_groups), size) % 5)
    for _ in range(trials):
        groups, by_kind = simulate(rng, n_groups, size)
        (y, a, b), groups = by_kind[kind], groups if size > 1 else None
        result = interval(name, folds, y, a, groups=groups)
        covered += result.low <= truth <= result.high
        alarms += fw.compare(folds, y, a, b, metric=name, groups=groups).p_value < 0.05
    assert 0.93 <= covered / trials <= 0.97
    assert 0.03 <= alarms / trials <= 0.07


@pytest.mark.parametrize(
    ("name", "positives", "groups", "reason"),
    [
        ("roc_auc", 5, None, "only 1 positives"),
        ("roc_auc", 3, None, "only 0 positives"),
        ("recall", 25, None, "only 5 rows of class 1"),
        ("log_loss", 5, None, "only 5 rows outside the largest class"),
        ("accuracy", 5, None, "fewer than 10 rows are errors"),
        ("accuracy", 0, None, "fewer than 10 rows are errors"),
        ("accuracy", 300, np.arange(1000) % 10, "10 groups in 5 folds are too few"),
        ("roc_auc", 100, np.arange(1000) // 20, "only 5 groups hold positives"),
        ("mean_squared_error", 0, None, "no spread"),
        ("r2", 0, None, "varying target"),
    ],
)
def test_too_little_gives_nan_and_says_why(name, positives, groups, reason):
    y = (np.arange(1000) < positives).astype(int)
    output = np.linspace(0.1, 0.9, 1000) if name in OF_SCORES else np.zeros(1000, int)
    with pytest.warns(UndefinedMetricWarning, match=reason):
        result = interval(name, np.arange(1000) % 5, y, output, groups=groups)
    assert np.isnan([result.low, result.high]).all()


def test_edges():
    (y, chances), ids = draw("log_loss", np.random.default_rng(0), 500), np.arange(500) % 5
    same = fw.compare(ids, y, chances, chances, metric="roc_auc")
    assert (same.estimate, same.low, same.high, same.p_value) == (0, 0, 0, 1)
    plain, turned = (
        fw.interval(ids, y, y_score=chances, metric=name) for name in ("log_loss", "neg_log_loss")
    )
    assert (turned.low, turned.high) == (-plain.high, -plain.low)
    with pytest.raises(ValueError, match=r"^b has 1 missing.*row 499"):
        fw.compare(ids, y, chances, np.r_[chances[1:], np.nan], metric="roc_auc")
    with pytest.raises(ValueError, match="no interval for 'max_error'"):
        fw.interval(ids, y, y, metric="max_error")
    with pytest.raises(ValueError, match="level"):
        fw.interval(ids, y, y, metric="f1", level=95)
