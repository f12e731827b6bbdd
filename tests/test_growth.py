"""Work and memory grow no faster than the input. `benchmarks.growth` times the same."""

import inspect
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn import model_selection

import foldwise as fw
from benchmarks.memory import peak_bytes
from benchmarks.workloads.growth import CASES
from benchmarks.workloads.growth.fitting import Echo, SureEcho
from benchmarks.workloads.growth.shapes import Shape, drawn
from foldwise._algorithms import group_order
from foldwise._metrics import count_influence
from foldwise._metrics.table import METRICS
from foldwise._statistics import medians
from foldwise._statistics.class_counts import Counts
from foldwise.fitting._run import running

from .helpers import assert_same_splits
from .reference import assert_close


def public_names():
    """`__all__`, and what each result or search adds. A splitter's case goes by its class."""
    for name in fw.__all__:
        yield name
        kind = getattr(fw, name)
        if inspect.isclass(kind) and not hasattr(kind, "split"):
            for owner in kind.__mro__:
                if owner.__module__.startswith("foldwise."):
                    members = (each for each in vars(owner) if not each.startswith(("_", "set_")))
                    yield from (f"{name}.{member}" for member in members)


def test_every_public_name_has_a_case():
    covered = {name for case in CASES.values() for name in case.covers}
    assert sorted({*public_names(), "Folds.balance"} ^ covered) == []


class TestIntervalsOfManyClasses:
    NAMES = (
        *("balanced_accuracy", "matthews_corrcoef", "cohen_kappa", "jaccard_macro", "f2_micro"),
        *("precision_macro", "precision_micro", "precision_weighted", "f1_macro", "f1_weighted"),
    )

    @pytest.mark.parametrize("name", NAMES)
    @pytest.mark.parametrize("n_folds", [1, 100])
    @pytest.mark.filterwarnings("ignore:The interval")
    def test_work_is_linear_in_the_classes(self, name, n_folds, monkeypatch):
        by_subset, added = Counts.by_subset, []

        def counting(counts, amounts):
            added[-1] += len(amounts)
            return by_subset(counts, amounts)

        monkeypatch.setattr(Counts, "by_subset", counting)
        for n_classes in (100, 1000):
            shape = Shape(rows=200_000, classes=n_classes, folds=n_folds)
            added.append(0)
            fw.interval(shape.cv, shape.y, shape.guesses(shape.y), metric=name)
        assert added[1] <= 12 * added[0]

    @pytest.mark.parametrize("name", NAMES)
    @pytest.mark.parametrize("zero_division", ["warn", 1, np.nan])
    @pytest.mark.parametrize("labels", [None, [0, 2, 3, 5, 9]])
    def test_slopes_are_those_found_by_nudging(self, name, zero_division, labels):
        random, metric = np.random.default_rng(0), METRICS[name]
        subset, code = np.divmod(np.flatnonzero(random.random(600) < 0.7), 6)
        # Some classes have no hits, no rows or no predictions.
        hits, missed, false = random.random((3, len(code))) * (random.random((3, len(code))) < 0.6)
        amounts = hits, hits + missed, hits + false
        counts = Counts(100, np.arange(6), subset, code, *amounts, False, False)
        options = count_influence.Options(labels, zero_division=zero_division)
        is_kappa = name == "cohen_kappa"
        exact = count_influence.count_slopes.cohen_kappa if is_kappa else metric.influence.args[1]
        with np.errstate(all="ignore"):
            values = metric.formula(counts, options)
            ours, nudged = (
                np.array(count_influence._slopes(each, counts, options, values))
                for each in (exact, partial(count_influence.nudged_slopes, metric.formula))
            )
        np.testing.assert_allclose(ours, nudged, rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Up to", "ignore:The least populated")
class TestManyGroupsAndClasses:
    @pytest.mark.parametrize("kind", [fw.BalancedGroupKFold, fw.StratifiedGroupKFold])
    def test_memory_follows_the_rows(self, kind):
        shape = Shape(rows=100_000, classes=2000)
        groups = shape.codes(20_000)
        assert peak_bytes(lambda: kind().assign(y=shape.y, groups=groups)) < 200 * shape.rows

    @pytest.mark.parametrize("n_classes", [1, 2, 7, 8, 9, 17, 127, 128, 129, 300, 2001, 8000])
    def test_deviations_are_numpys_to_the_last_bit(self, n_classes):
        random = np.random.default_rng(n_classes)
        shares = np.geomspace(0.0001, 1, 60)[:, None]
        dense = random.integers(9, size=(60, n_classes)) * (random.random((60, n_classes)) < shares)
        counts, stds = sparse.csr_array(dense), np.empty(60)
        source = group_order.kernels.GroupCounts(
            counts.indptr.astype(np.int64), counts.indices.astype(np.int64), 1.0 * counts.data
        )
        pairwise = group_order._pairwise_sum(n_classes)
        group_order.kernels.find_stds(np.arange(60), dense.mean(axis=1), source, pairwise, stds)
        assert stds.tolist() == dense.std(axis=1).tolist()

    @pytest.mark.parametrize("n_classes", [16, 17, 40, 150, 600])
    @pytest.mark.parametrize("n_groups", [30, 1500])
    def test_folds_are_scikit_learns(self, n_classes, n_groups):
        random = np.random.default_rng(n_classes)
        y, groups = random.integers(n_classes, size=4000), random.integers(n_groups, size=4000)
        ours, theirs = fw.StratifiedGroupKFold(3), model_selection.StratifiedGroupKFold(3)
        assert_same_splits(ours.split(y, y, groups), theirs.split(y, y, groups))


class TestMediansOfManyOutputs:
    @pytest.mark.parametrize("weighted", [False, True])
    def test_the_rows_are_not_sorted_for_each_output(self, weighted, monkeypatch):
        shape, calls = Shape(rows=500), []
        for name in ("select_order_statistics", "_medians_of_rows"):
            real = getattr(medians, name)
            monkeypatch.setattr(
                medians, name, lambda *a, f=real, **k: calls.append(1) or f(*a, **k)
            )
        y, predicted = shape.numbers(10_000), shape.numbers(10_000)
        weights = shape.numbers(1) if weighted else None
        fw.fold_scores(
            shape.cv, y, predicted, metrics="median_absolute_error", sample_weight=weights
        )
        assert 0 < len(calls) < 100

    @pytest.mark.parametrize("name", ["median_absolute_error", "d2_absolute_error_score"])
    @pytest.mark.parametrize("weighted", [False, True])
    @pytest.mark.parametrize("dtype", [np.uint8, np.float32])
    @pytest.mark.filterwarnings("ignore:Undefined")
    def test_they_are_the_mean_of_each_alone(self, name, weighted, dtype):
        shape = Shape(rows=201, folds=4)
        y, predicted = ((20 * shape.numbers(7)).astype(dtype) for _ in range(2))
        # One segment misses some folds, and another has no weight.
        by = np.append([3, 3], shape.codes(3)[2:])
        weights = shape.codes(3) * (by != 1) if weighted else None
        score = partial(fw.fold_scores, shape.cv, metrics=name, by=by, sample_weight=weights)
        together, alone = score(y, predicted), list(map(score, y.T, predicted.T))
        assert_close(together[name], np.mean([each[name] for each in alone], axis=0))
        assert_close(together.pooled[name], np.mean([each.pooled[name] for each in alone], axis=0))


def test_a_plot_of_many_folds_takes_little_memory():
    balance = fw.KFold(100_000).assign(y := np.arange(200_000) % 2).balance(y)
    assert peak_bytes(drawn(balance)) < 50e6


class TestOutOfFoldWithManyClasses:
    SHAPE = Shape(rows=10_000, classes=2000)
    X = SHAPE.guesses(SHAPE.y)[:, None]

    def test_probabilities_can_be_declined(self):
        run = partial(fw.out_of_fold, SureEcho(), self.X, self.SHAPE.y, methods="predict")
        assert peak_bytes(run) < 300 * len(self.X)

    def test_votes_take_no_column_for_each_class(self):
        run = fw.out_of_fold(Echo(), self.X, self.SHAPE.y, return_estimator=True)
        assert peak_bytes(lambda: run.predict(self.X)) < 300 * len(self.X)
        assert np.array_equal(run.predict(self.X), self.X[:, 0])


def test_a_metric_at_many_thresholds_takes_little_more_than_its_result():
    shape = Shape(rows=20_000, folds=100)
    found = fw.curves(shape.cv, shape.y, shape.chances(), thresholds=5000)
    assert peak_bytes(lambda: found["f1"]) < 3 * found["f1"].nbytes


def test_a_parallel_search_holds_no_training_rows_of_leave_one_out(monkeypatch):
    def stop(*_, **__):
        raise InterruptedError

    def start():
        search = fw.GridSearchCV(Echo(), {"unused": [0, 1]}, cv=fw.LeaveOneOut(), n_jobs=2)
        with pytest.raises(InterruptedError):
            search.fit(np.zeros((2000, 1)), np.arange(2000) % 2)

    monkeypatch.setattr(running, "divide", stop)
    assert peak_bytes(start) < 2000 * 1000


def test_an_interval_of_many_outputs_copies_none_of_them():
    shape = Shape(rows=2000, outputs=2000)
    y, predicted = shape.numbers(2000), shape.numbers(2000)
    for metric in ("r2", "root_mean_squared_error"):
        call = partial(fw.interval, shape.cv, y, predicted, metric=metric)
        assert peak_bytes(call) < y.nbytes / 4
