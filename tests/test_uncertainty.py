"""Intervals and comparisons, against known truths and against differences in the weights."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import foldwise as fw
from benchmarks.sklearn_metrics import OF_CLASSES, OF_SCORES

from . import simulation
from .reference import assert_close, draw, keywords

WITH_INTERVALS = [name for name in simulation.WITH_INTERVALS if name != "top_k_accuracy"]
# Average precision goes by what leaving a row out would do, which is a little more.
BY_SLOPES = [name for name in WITH_INTERVALS if name != "average_precision"]


def interval(name, ids, y, output, **options):
    return fw.interval(
        ids, y, **{"y_score" if name in OF_SCORES else "y_pred": output}, metric=name, **options
    )


def nudged(name, ids, y, output, units, given=1):
    """How the mean over folds moves with the weight of each unit."""

    def score(factors):
        weights = given * factors
        return fw.fold_scores(ids, y, **keywords(name, output), sample_weight=weights).mean[name]

    return np.array(
        [
            (score(1 + 1e-4 * own) - score(1 - 1e-4 * own)) / 2e-4
            for own in units == np.unique(units)[:, None]
        ]
    )


@pytest.mark.parametrize("name", BY_SLOPES)
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("large", [False, True])
def test_standard_errors_are_those_of_the_weights(name, wide, large):
    rng, n = np.random.default_rng(0), 500 if large else 25
    y, a = draw(name, rng, n, wide, ties=True)
    b = np.where((rng.random(n) < 0.3).reshape(-1, *[1] * (a.ndim - 1)), a[::-1], a)
    if large:
        ids, weighed = (np.arange(n) < 220).astype(int), np.arange(n)
        by, freedom = ids, n - 2
    else:
        # Small folds are pooled. With the same rows in each, ranking within one is ranking all.
        y, a, b = (np.concatenate([own] * 10) for own in (y, a, b))
        ids, weighed = np.arange(10 * n) // n, np.arange(10 * n)
        by, freedom = 0 * ids, 10 * n - 1
    slopes, correction = nudged(name, by, y, a, weighed), len(ids) / freedom
    result = interval(name, ids, y, a)
    assert_close(result.estimate, fw.fold_scores(ids, y, **keywords(name, a)).mean[name])
    assert result.se == pytest.approx(np.sqrt((slopes**2).sum() * correction), rel=1e-6)
    difference = fw.compare(ids, y, a, b, metric=name)
    assert_close(difference.estimate, interval(name, ids, y, b).estimate - result.estimate)
    assert difference.se == pytest.approx(
        np.sqrt(((nudged(name, by, y, b, weighed) - slopes) ** 2).sum() * correction), rel=1e-6
    )


@pytest.mark.parametrize("name", WITH_INTERVALS)
def test_weighted_standard_errors_are_those_of_the_weights_too(name):
    rng, ids = np.random.default_rng(0), np.arange(500) % 2
    (y, a), weights = draw(name, rng, 500, ties=True), rng.integers(4, size=500)
    result = interval(name, ids, y, a, sample_weight=weights)
    slopes, n = (
        nudged(name, ids, y, a, np.arange(500), weights),
        weights.sum() ** 2 / (weights @ weights),
    )
    assert (
        -1e-6
        < result.se / np.sqrt((slopes**2).sum() * n / (n - 2)) - 1
        < (1e-6 if name in BY_SLOPES else 0.03)
    )
    plain, kept = interval(name, ids, y, a), weights > 0
    for same, expected in [
        (interval(name, ids, y, a, sample_weight=weights * 1e-200), result),
        (interval(name, ids[kept], y[kept], a[kept], sample_weight=weights[kept]), result),
        (interval(name, ids, y, a, sample_weight=np.full(500, 0.1)), plain),
    ]:
        np.testing.assert_allclose([same.low, same.high], [expected.low, expected.high], 1e-6)


@pytest.mark.parametrize("ties", [False, True])
def test_average_precision_has_the_jackknifes_error(ties):
    y, chances = draw("roc_auc", np.random.default_rng(0), 150, ties=ties)
    chances[np.flatnonzero(y == 0)[:2]] = 1
    without = [average_precision_score(y[rows], chances[rows]) for rows in ~np.eye(150, dtype=bool)]
    result = interval("average_precision", None, y, chances)
    # Ours is a little larger, since a positive there moves its own precision too.
    assert 1 < result.se / (np.std(without) * np.sqrt(149)) < 1.03


def test_one_heavy_row_gets_no_interval():
    y, weights = np.arange(500) % 2, np.r_[1000, np.ones(499)]
    with pytest.warns(UndefinedMetricWarning, match="the weights leave the equal of only 2 rows"):
        assert np.isnan(fw.interval(None, y, 0 * y, metric="accuracy", sample_weight=weights).low)


def test_large_folds_that_differ_are_not_pooled():
    rng, ids = np.random.default_rng(0), np.arange(20_000) % 5
    errors = np.array([1, 1, 1, 1, 2])[ids] * rng.normal(size=20_000)
    result = fw.interval(ids, 0 * errors, errors, metric="root_mean_squared_error")
    assert result.low < 1.2 < result.high < result.low + 1.05 * 2 * 1.96 * result.se


def test_small_folds_get_both_their_mean_and_the_unbiased_value():
    rng, ids = np.random.default_rng(0), np.arange(1000) % 100
    y = rng.normal(size=1000)
    scores = fw.fold_scores(ids, y, predicted := y + rng.normal(0, 0.5, 1000), metrics="r2")
    result = fw.interval(ids, y, predicted, metric="r2")
    assert result.low + 1.5 * result.se < scores.mean["r2"] < scores.pooled["r2"] - 3 * result.se
    assert result.high - 1.5 * result.se > scores.pooled["r2"]


def test_a_stray_predicted_class_is_not_a_rare_one():
    y, predicted = draw("balanced_accuracy", np.random.default_rng(0), 1000, wide=True)
    predicted[0] = 9
    assert fw.interval(np.arange(1000) % 5, y, predicted, metric="balanced_accuracy").se < 0.02


def test_a_group_counts_as_if_it_were_left_out():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 1000 // np.arange(1, 201))
    ids, errors = groups % 5, rng.exponential(size=200)[groups] + rng.random(len(groups))
    weights = 1 / np.bincount(ids)[ids]
    without = [np.average(errors[groups != g], weights=weights[groups != g]) for g in range(200)]
    result = fw.interval(ids, 0 * errors, errors, metric="mean_absolute_error", groups=groups)
    assert_close(result.se, np.linalg.norm(np.array(without) - result.estimate))


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
@pytest.mark.parametrize("n_errors", [10, 40, 500])
def test_an_error_rate_gets_about_wilsons_interval(n_errors, level):
    y = np.zeros(2000, int)
    result = fw.interval(
        np.arange(2000) % 5, y, np.arange(2000) < n_errors, metric="accuracy", level=level
    )
    wilson = stats.binomtest(2000 - n_errors, 2000).proportion_ci(level, "wilson")
    assert result.low == pytest.approx(wilson.low, abs=0.06 * (wilson.high - wilson.low))
    assert wilson.high - 1e-4 < result.high < wilson.high + 0.25 * (wilson.high - wilson.low)


@pytest.mark.parametrize("name", WITH_INTERVALS)
@pytest.mark.parametrize("size", [1, 5])
def test_easy_input_gets_the_plain_width(name, size):
    y, a = draw(name, np.random.default_rng(0), 3000)
    if name not in OF_CLASSES | OF_SCORES:
        y, a = np.log(y) + 10, np.log(a) + 10
    groups = np.arange(3000) // size
    b = np.where(np.arange(3000) % 4, a, a[::-1] if name in OF_CLASSES | OF_SCORES else y)
    options = {"groups": groups if size > 1 else None}
    for result in (
        interval(name, groups % 5, y, a, **options),
        fw.compare(groups % 5, y, a, b, metric=name, **options),
    ):
        assert 0.999 < (result.high - result.low) / (2 * 1.96 * result.se) < 1.05


@pytest.mark.parametrize("name", ["accuracy", "roc_auc", "log_loss", "r2"])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(name):
    y, a = draw(name, np.random.default_rng(0), 400)
    ids, b = np.arange(400) % 5, np.where(np.arange(400) < 24, a[::-1], a)
    p_value = fw.compare(ids, y, a, b, metric=name).p_value
    assert 1e-4 < p_value < 0.9
    result = fw.compare(ids, y, a, b, metric=name, level=1 - p_value)
    assert min(abs(result.low), abs(result.high)) < 1e-9
    assert fw.compare(ids, y, b, a, metric=name).p_value == pytest.approx(p_value)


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


HARD_CELLS = [
    ("200 groups of 1000 / rank", "40.0% positive, AUC 0.75", ["accuracy", "roc_auc"]),
    ("200 groups of 1000 / rank", "normal errors", ["mean_squared_error"]),
    ("a group of 900, 200 of 20", "40.0% positive, AUC 0.95", ["f1"]),
    ("30 groups of 70", "log-normal target", ["r2"]),
    ("2,000 rows", "2.5% positive, AUC 0.75", ["recall", "balanced_accuracy"]),
    ("2,000 rows", "2.5% positive, AUC 0.95", ["roc_auc"]),
    ("2,000 rows", "2.5% positive, AUC 0.999", ["roc_auc", "log_loss"]),
    ("2,000 rows", "4 classes, down to 2%", ["f1_macro"]),
    ("2,000 rows", "2.5% positive, AUC 0.75", ["average_precision"]),
    ("300 rows", "folds differ in positives", ["average_precision"]),
    ("2,000 rows", "t(3) errors", ["mean_squared_error"]),
    ("1,000 rows in 100 folds", "normal errors", ["r2", "root_mean_squared_error"]),
    ("2,000 rows", "folds differ in error", ["root_mean_squared_error"]),
    ("2,000 rows", "folds differ in positives", ["precision"]),
    ("300 rows", "4 even classes, few errors", ["matthews_corrcoef"]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "population", "names"), HARD_CELLS)
def test_hard_cells_of_the_grid(layout, population, names):
    cells = [(name, question) for name in names for question in simulation.QUESTIONS]
    for (_, question), record in simulation.simulate(layout, population, 800, cells).items():
        assert record.finite >= 0.98 * record.trials
        assert record.coverage >= (0.85 if "t(3)" in population else 0.92), question


@pytest.mark.slow
@pytest.mark.parametrize(
    ("population", "name", "weighting"),
    [
        ("normal errors", "mean_squared_error", "log-normal"),
        ("2.5% positive, AUC 0.75", "accuracy", "following the target"),
        ("40.0% positive, AUC 0.999", "roc_auc", "a few heavy, half zero"),
    ],
)
def test_weighted_cells_of_the_grid(population, name, weighting):
    cells = [(name, question) for question in simulation.QUESTIONS]
    for record in simulation.simulate("2,000 rows", population, 600, cells, weighting).values():
        assert record.finite >= 0.98 * record.trials
        assert record.coverage >= 0.92


@pytest.mark.slow
def test_really_fitted_models():
    records = simulation.simulate_fits("300 rows", "ridge", 400, n_new=15_000)
    assert min(record.coverage for record in records.values()) >= 0.92


@pytest.mark.slow
def test_lopsided_groups_still_show_a_real_difference():
    ids, groups = simulation.LAYOUTS["200 groups of 1000 / rank"]()
    noise = simulation.Noise(np.random.default_rng(0), len(ids), groups)
    p_values = [
        fw.compare(
            ids, 0 * ids, noise(), 1.3 * noise(), metric="mean_absolute_error", groups=groups
        ).p_value
        for _ in range(200)
    ]
    assert np.mean(np.array(p_values) < 0.05) > 0.6


@pytest.mark.parametrize("name", ["roc_auc", "accuracy", "f1", "recall_macro", "matthews_corrcoef"])
def test_a_perfect_score_is_exactly_one_and_not_certain(name):
    y, ids = (np.arange(2000) < 50).astype(int), np.arange(2000) % 5
    outputs = [y + np.linspace(0, end, 2000) * (name == "roc_auc") for end in (0.5, -0.5)]
    result = interval(name, ids, y, outputs[0])
    assert result.estimate == result.high == 1
    assert 0.9 < result.low < 1 - 2.9 / 2000
    both = fw.compare(ids, y, *outputs, metric=name)
    assert (both.estimate, both.p_value) == (0, 1)
    assert both.high == -both.low >= 2.9 / 2000


def test_no_errors_in_few_groups_say_less_than_in_many():
    y, groups = np.arange(2000) % 2, np.arange(2000) // 50
    result = fw.interval(groups % 5, y, y, metric="accuracy", groups=groups)
    assert result.low == pytest.approx(1 + np.log(0.05) / 40)


def test_the_scale_of_the_target_changes_nothing():
    (y, a), ids = draw("r2", np.random.default_rng(0), 500), np.arange(500) % 5
    plain = fw.interval(ids, y, a, metric="mean_squared_error")
    for scale in (1e-100, 1e100):
        scaled = fw.interval(ids, y * scale, a * scale, metric="mean_squared_error")
        assert_close(np.array([scaled.low, scaled.high]) / scale**2, [plain.low, plain.high])


def test_labels_and_pos_label_choose_what_is_estimated():
    rng, ids = np.random.default_rng(0), np.arange(900) % 3
    y, a = draw("f1_macro", rng, 900, wide=True)
    for name, columns, options, (other, renamed) in [
        ("f1_macro", (y, a, a[::-1]), {"labels": [2]}, ("f1", lambda own: own == 2)),
        ("recall", (y % 2, a % 2, y[::-1] % 2), {"pos_label": 0}, ("recall", lambda own: 1 - own)),
    ]:
        truth, first, second = map(renamed, columns)
        for ours, expected in (
            (interval(name, ids, *columns[:2], **options), interval(other, ids, truth, first)),
            (
                fw.compare(ids, *columns, metric=name, **options),
                fw.compare(ids, truth, first, second, metric=other),
            ),
        ):
            np.testing.assert_allclose(
                [ours.estimate, ours.low, ours.high],
                [expected.estimate, expected.low, expected.high],
                1e-6,
            )
    with pytest.raises(ValueError, match="cohen_kappa is over all the classes"):
        fw.interval(ids, y, a, metric="cohen_kappa", labels=[0, 1])


def test_folds_bring_their_groups():
    groups = np.arange(1000) // 10
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=100)[groups], rng.normal(size=(100, 2))[groups]
    splits = list(fw.GroupKFold().split(groups=groups))
    for cv in (fw.GroupKFold(), splits, fw.GroupKFold().assign(groups=groups).ids):
        result = fw.out_of_fold(LogisticRegression(), X, y, cv=cv, groups=groups)
        folds, columns = result.folds, (y, result.predictions)
        expected = fw.interval(folds.ids, *columns, metric="accuracy", groups=groups)
        assert fw.interval(folds, *columns, metric="accuracy") == expected
    assert expected.se > 3 * fw.interval(folds.ids, *columns, metric="accuracy").se
    assert fw.compare(folds, *columns, y, metric="accuracy").se == pytest.approx(expected.se)
    with pytest.raises(ValueError, match="Pass groups"):
        fw.interval(pickle.loads(pickle.dumps(folds)), *columns, metric="accuracy")
    ungrouped = fw.QuantileKFold().assign(y=X[:, 0], groups=0 * y)
    assert fw.interval(ungrouped, *columns, metric="f1") == fw.interval(
        ungrouped.ids, *columns, metric="f1"
    )


@pytest.mark.parametrize(
    ("name", "positives", "groups", "reason"),
    [
        ("roc_auc", 5, None, "only 5 positives"),
        ("roc_auc", 990, None, "only 10 negatives"),
        ("recall", 19, None, "only 19 rows of class 1"),
        ("recall", 0, None, "only 0 rows of the positive class"),
        ("f1_macro", 19, None, "only 19 rows of class 1"),
        ("precision", 500, None, "only 0 rows predicted as class 1"),
        ("cohen_kappa", 5, None, "only 5 rows outside the largest class"),
        ("log_loss", 5, None, "only 5 rows outside the largest class"),
        ("accuracy", 300, np.arange(1000) % 10, "only 10 groups hold rows"),
        ("accuracy", 300, np.maximum(np.arange(1000), 400), "the largest has 40% of"),
        ("roc_auc", 100, np.arange(1000) // 20, "only 5 groups hold positives"),
        ("roc_auc", 100, np.maximum(np.arange(1000), 60), "most of the positives"),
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


def test_a_fold_without_a_value_gives_nan():
    y = (np.arange(1000) < 100).astype(int)
    with pytest.warns(UndefinedMetricWarning, match="undefined in some fold"):
        assert np.isnan(fw.interval(np.arange(1000) // 200, y, y, metric="recall").low)
    with pytest.warns(UndefinedMetricWarning, match="some fold has no rows of class 1"):
        assert np.isnan(fw.interval(np.arange(1000) // 200, y, y, metric="balanced_accuracy").low)


def test_edges():
    (y, chances), ids = draw("log_loss", np.random.default_rng(0), 500), np.arange(500) % 5
    same = fw.compare(ids, y, chances, chances, metric="roc_auc")
    assert (same.estimate, same.low, same.high, same.p_value) == (0, 0, 0, 1)
    assert fw.compare(ids, y, chances, chances.copy(), metric="log_loss").high == 0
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


def test_a_rare_class_that_labels_leaves_out_does_not_count():
    y, predicted = draw("f1_macro", np.random.default_rng(0), 900, wide=True)
    y[:3] = 9
    assert fw.interval(np.arange(900) % 3, y, predicted, metric="f1_macro", labels=[0, 1]).se < 0.03


def test_nothing_seen_is_not_nothing_possible():
    y, ids = (np.arange(2000) < 50).astype(int), np.arange(2000) % 5
    assert fw.interval(ids, y, 0 * y, metric="recall").high == pytest.approx(-np.log(0.05) / 50)
    sure = np.abs(y - np.linspace(0, 1e-6, 2000))
    assert fw.interval(ids, y, y_score=sure, metric="brier_score").high > 2.9 / 2000


def test_r2_weighs_small_folds_of_unequal_size_equally():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(40), [10, 28] * 20)
    y = rng.normal(size=len(ids)) * np.where(ids % 2, 1, 3)
    predicted, weights = y + rng.normal(size=len(ids)), 1 / np.bincount(ids)[ids]

    def score(own):
        return fw.fold_scores(0 * ids, y, predicted, metrics="r2", sample_weight=own)["r2"][0]

    slopes = [(score(weights * (1 + 1e-6 * own)) - score(weights)) / 1e-6 for own in np.eye(760)]
    result = fw.interval(ids, y, predicted, metric="r2")
    assert result.se == pytest.approx(np.linalg.norm(slopes), rel=2e-3)


def test_a_groups_leverage_is_its_share_of_the_rare_class():
    rows = np.arange(3000)
    y, groups = (rows < 100).astype(int), np.maximum(rows, 29)
    predicted, ids = y * (rows < 70), np.zeros(3000, int)
    without = [predicted[(y == 1) & (groups != group)].mean() for group in range(29, 100)]
    result = fw.interval(ids, y, predicted, metric="recall", groups=groups)
    assert result.se == pytest.approx(np.linalg.norm(np.array(without) - 0.7), rel=1e-3)


def test_few_effective_groups_widen_an_interval():
    # All groups move the mean equally, and evenly both ways: only their sizes say how few they are.
    sizes = np.array([70] * 10 + [3] * 100)
    groups = np.repeat(np.arange(110), sizes)
    errors = 5 + ((-1.0) ** np.arange(110) / sizes)[groups]
    result = fw.interval(
        0 * groups, 0 * errors, errors, metric="mean_absolute_error", groups=groups
    )
    t = stats.t.ppf(0.975, 1 / np.square(sizes / 1000).sum() - 1)
    assert result.estimate - result.low == pytest.approx(t * result.se)
    assert result.high - result.estimate > 1.2 * t * result.se


def test_a_heavy_tail_is_given_more_room_than_its_skewness_asks():
    errors = np.random.default_rng(0).standard_t(4, 2000)
    result = fw.interval(np.arange(2000) % 5, 0 * errors, errors, metric="mean_squared_error")
    shift = 1.96**2 / 2 * stats.skew(errors**2) / 2000**0.5
    assert result.high - result.estimate > 1.4 * (shift + np.hypot(1.96, shift)) * result.se


def test_a_fold_with_few_positives_makes_the_mean_less_sure():
    ids, y = np.repeat([0, 1], [400, 400]), (np.arange(800) < 404).astype(int)
    result = fw.interval(ids, y, y * (np.arange(800) % 2), metric="recall")
    by_formula = np.sqrt(0.25 / 400 + 0.25 / 4) / 2
    assert result.se == pytest.approx(by_formula, rel=0.01)
    assert result.high - result.low > 3.9 * by_formula
