"""The edges of scoring: narrow types, undefined values, labels, and what a result holds."""

import functools
import pickle

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.exceptions import UndefinedMetricWarning

import foldwise as fw
from benchmarks.memory import peak_bytes
from benchmarks.sklearn_metrics import OF_SCORES, OF_VALUES

from .reference import NAMES, assert_close, draw, keywords, loop


def whole(name, y, output, **options):
    return fw.fold_scores(np.zeros(len(y), int), y, **keywords(name, output), **options)[name][0]


def test_narrow_types_do_not_overflow():
    assert whole("max_error", np.uint8([10]), np.uint8([30])) == 20
    assert whole("mean_squared_error", np.float16([0]), np.float16([300])) == 90_000
    rng = np.random.default_rng(0)
    y, scores = rng.integers(2, size=200_000), rng.random(200_000).astype(np.float16)
    assert_close(whole("roc_auc", y, scores), sk.roc_auc_score(y, scores.astype(float)))


@pytest.mark.parametrize("name", OF_VALUES)
def test_float32_is_scored_as_its_float64_cast(name):
    rng = np.random.default_rng(0)
    y = rng.normal(1000, 1, (200_000, 2)).astype(np.float32)
    predicted = y + rng.normal(size=y.shape).astype(np.float32)
    assert_close(
        whole(name, y, predicted),
        loop(name, np.zeros(len(y)), y.astype(float), predicted.astype(float))[0],
    )


@pytest.mark.parametrize("n", [3, 300_001])
def test_a_constant_target(n):
    assert whole("r2", [0.1] * n, [0.2] * n) == 0
    assert whole("r2", [0.1] * n, [0.1] * n) == 1
    assert whole("explained_variance", [0.1] * n, [0.2] * n) == 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_squares_that_overflow_give_no_number():
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(whole("r2", [1e200, 3e200], [-1e200, 0]))


def test_moments_survive_an_outlier_of_little_weight():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=1000), np.ones(1000)
    y[:2], weights[:2] = (1e15, 1e9), (0, 1e-20)
    predicted = y + rng.normal(size=1000)
    assert_close(
        whole("r2", y, predicted, sample_weight=weights),
        sk.r2_score(y, predicted, sample_weight=weights),
    )


def test_logarithms_over_the_whole_range():
    values = np.concatenate(
        [np.geomspace(1e-150, 1e300, 5000), -np.linspace(0, 1, 500, endpoint=False)]
    )
    scores = fw.fold_scores(
        np.arange(len(values)), values, 0 * values, metrics="root_mean_squared_log_error"
    )
    np.testing.assert_allclose(
        scores["root_mean_squared_log_error"], abs(np.log1p(values)), rtol=2e-15
    )
    with pytest.raises(ValueError, match="y_pred has 1 too low value, the first at row 1"):
        whole("mean_squared_log_error", [0, 0], [0, -1])


def test_ties_at_the_top_score():
    assert_close(whole("roc_auc", [1, 0, 1, 0, 1], [1, 1, 1, 0, 0]), 7 / 12)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("weights", [None, np.ones(6000)])
def test_certainty_is_clipped_at_the_inputs_epsilon(dtype, weights):
    eps, chances = float(np.finfo(dtype).eps), np.array([0, 1, 1] * 2000, dtype)
    for output in (chances, np.c_[1 - chances, chances]):
        assert_close(
            whole("log_loss", [1, 0, 1] * 2000, output, sample_weight=weights),
            -(2 * np.log(eps) + np.log1p(-eps)) / 3,
        )


def test_probabilities_and_their_classes():
    chances = np.array([[0.5, 0.25, 0.25], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]])
    scores = fw.fold_scores([0, 0, 1], list("abc"), y_score=chances, metrics="log_loss")
    assert_close(scores["log_loss"], [-np.log(0.4) / 2, -np.log(0.6)])
    assert_close(whole("log_loss", [0, 2, 2], chances, labels=[0, 1, 2]), -np.log(0.03) / 3)
    for y, output, options, message in [
        ([0, 2, 2], chances, {}, "3 columns, but there are 2 classes"),
        ([0, 1, 1], chances, {}, "3 columns, but there are 2 classes"),
        (list("aza"), chances[:, :2], {"labels": ["z", "a"]}, "ambiguous"),
        (list("abc"), chances, {"labels": list("abd")}, "labels lacks"),
        ([0, 1, 1], [0.5, 2.5, -1], {}, "2 impossible values, the first at row 1"),
        ([0, 1, 2], -chances, {}, "3 impossible values"),
    ]:
        with pytest.raises(ValueError, match=message):
            whole("log_loss", y, output, **options)
    with pytest.warns(UserWarning, match="do not sum to one"):
        whole("log_loss", [0, 1, 2], chances / 2)


@pytest.mark.parametrize("name", ["f1", "roc_auc", "average_precision", "brier_score", "log_loss"])
def test_one_positive_class_serves_every_metric(name):
    y, output = draw(name, np.random.default_rng(0), 50)

    def renamed(classes, **options):
        return whole(
            name,
            np.array(classes)[y],
            output if name in OF_SCORES else np.array(classes)[output],
            **options,
        )

    assert (
        renamed([-1, 1])
        == renamed([False, True])
        == renamed([2, 1], pos_label=1)
        == whole(name, y, output)
    )
    for classes in ([1, 2], ["no", "yes"]):
        with pytest.raises(ValueError, match="pos_label"):
            renamed(classes)
    for classes, pos_label in [([0, 1], 2), ([0, 1], "1"), (["no", "yes"], 1)]:
        with pytest.raises(ValueError, match="is not among the classes"):
            renamed(classes, pos_label=pos_label)


def test_zero_over_zero_is_nan_with_one_warning():
    ids, y, names = (
        [1, 1, 2, 2, 3, 3],
        [1, 0, 0, 0, 0, 0],
        ["recall", "f1", "roc_auc", "average_precision", "matthews_corrcoef"],
    )
    with pytest.warns(
        UndefinedMetricWarning, match="recall in folds 2, 3; f1 in folds 2, 3"
    ) as caught:
        scores = fw.fold_scores(ids, y, y, y_score=y, metrics=[*names, "f1_macro"])
    assert [warning.filename for warning in caught] == [__file__]
    for name in names:
        np.testing.assert_equal(
            [*scores[name], scores.mean[name], scores.pooled[name]], [1, np.nan, np.nan, np.nan, 1]
        )
    assert scores["f1_macro"].tolist() == [1, 1, 1]
    names.remove("roc_auc")
    for values in fw.fold_scores(ids, y, y, y_score=y, metrics=names, zero_division=0).values():
        assert values.tolist() == [1, 0, 0]
    assert fw.fold_scores(ids, y, y, metrics="f1_macro", labels=[0, 1])["f1_macro"].tolist() == [
        1,
        0.5,
        0.5,
    ]


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"confusion_matrix"}))
@pytest.mark.parametrize("weighted", [False, True])
def test_a_fold_with_nothing_in_it_is_nan(name, weighted):
    y, output = draw(name, np.random.default_rng(0), 300)
    folds = fw.Folds(np.arange(300) % 3) if weighted else fw.HashKFold(3).assign(groups=[7] * 300)
    weights = folds.ids == 1 if weighted else None
    with pytest.warns(UndefinedMetricWarning):
        scores = fw.fold_scores(folds, y, **keywords(name, output), sample_weight=weights)
    expected = loop(name, np.zeros(300), y, output, weights)[0]
    assert_close(np.sort(scores[name]), [expected, np.nan, np.nan])
    assert_close(scores.pooled[name], expected)


def test_memory_is_linear_in_the_classes():
    y = np.arange(12_000) % 4000
    peak = peak_bytes(lambda: assert_close(whole("matthews_corrcoef", y, y), 1))
    assert peak < 3e6
    with pytest.raises(ValueError, match="1,000,000 classes would take 8,000 GB"):
        whole("confusion_matrix", np.arange(10**6), np.arange(10**6))


@pytest.mark.parametrize("name", ["matthews_corrcoef", "cohen_kappa"])
def test_counts_past_32_bits(name):
    tn, fp, fn, tp = weights = [2**45, 3, 2, 5]
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    below = (
        margins**0.5
        if name == "matthews_corrcoef"
        else ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)) / 2
    )
    assert_close(
        whole(name, [0, 0, 1, 1], [0, 1, 0, 1], sample_weight=weights), (tp * tn - fp * fn) / below
    )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "median_absolute_error"])
def test_pooled_values_come_from_our_own_copy(name):
    (y, output), ids = draw(name, np.random.default_rng(0), 500), np.arange(500) % 4
    expected = loop(name, 0 * ids, y, output)[0]
    scores = fw.fold_scores(ids, y, **keywords(name, output))
    y[:], output[:], ids[:] = 0, 0, 0
    assert_close(pickle.loads(pickle.dumps(scores)).pooled[name], expected)
    assert_close(scores.pooled[name], expected)


def test_a_users_own_function():
    def longest(y_true, y_pred):
        y_pred.sort()
        return max(map(len, y_true))

    y, ids = np.array(["a", "bb", "ccc", "a"]), [0, 1, 0, 1]
    predicted = y.copy()
    scores = fw.fold_scores(ids, y, predicted, metrics=[longest, "accuracy", sk.hamming_loss])
    predicted[:] = "z"
    assert scores["longest"].tolist() == [3, 2]
    assert dict(scores.pooled) == {"longest": 3, "accuracy": 1, "hamming_loss": 0}
    f2, weights = functools.partial(sk.fbeta_score, beta=2), [1, 2, 3, 4]
    scores = fw.fold_scores(
        [0] * 4, [1, 1, 0, 1], [1, 0, 1, 1], metrics={"f2": f2}, sample_weight=weights
    )
    assert scores["f2"] == f2([1, 1, 0, 1], [1, 0, 1, 1], sample_weight=weights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metrics": "roc_auc"}, "roc_auc needs y_score"),
        ({"metrics": []}, "one metric or more"),
        ({"metrics": [lambda a, b: 0, lambda a, b: 1]}, "Two metrics are called"),
        ({"y_pred": None}, "needs y_pred"),
        ({"y_pred": [0.2, 0.7, 0.1]}, "y_pred must hold class labels.*y_score"),
        ({"y_pred": ["0", "1", "1"]}, "y_true and y_pred holds values that cannot"),
        ({"y_pred": ["0", "1", "1"], "metrics": "r2"}, "y_pred must hold real numbers"),
        ({"y_pred": [0, None, 1], "metrics": "r2"}, "y_pred has 1 missing"),
        ({"y_pred": np.eye(3), "metrics": "r2"}, "y_true has 1 outputs, but y_pred has 3"),
        ({"y_true": [0, 1, 2], "y_score": np.eye(3), "metrics": "roc_auc"}, "roc_auc_ovr"),
        ({"sample_weight": [1, -1, 1]}, "1 negative value"),
        ({"sample_weight": [1, -1, 1], "metrics": "r2"}, "1 negative value"),
        ({"sample_weight": [0, 0, 0], "metrics": "r2"}, "zero in every row"),
        ({"zero_division": 2}, "zero_division must be"),
        ({"folds": [0, -1, 1]}, "negative"),
    ],
)
def test_errors(arguments, message):
    with pytest.raises(ValueError, match=message):
        fw.fold_scores(
            **{"folds": [0, 0, 1], "y_true": [0, 1, 1], "y_pred": [0, 1, 1], "metrics": "accuracy"}
            | arguments
        )
