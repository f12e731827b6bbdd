"""Work and memory grow no faster than the input. `benchmarks.growth` times the same."""

import inspect
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn import model_selection

import foldwise as fw
from benchmarks.memory import peak_bytes
from benchmarks.workloads.growth import CASES
from benchmarks.workloads.growth.shapes import Shape, drawn
from foldwise._algorithms import group_order
from foldwise._metrics import count_influence
from foldwise._metrics.table import METRICS
from foldwise._statistics.class_counts import Counts

from .helpers import assert_same_splits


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
