"""The same rows as scikit-learn, for the same arguments and seed."""

import numpy as np
import pytest
from sklearn import model_selection

import foldwise as fw

from .helpers import MANY, assert_as_sklearn, assert_same_splits, ids_of, labels, outcome

SEEDS = range(40)
BOTH = (fw, model_selection)


def draw_case(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([rng.integers(2, 40), rng.integers(40, 2000), rng.integers(20_000, 40_000)]))
    k = int(rng.choice([2, 3, 5, 10, 17, 260], p=[0.2, 0.2, 0.2, 0.2, 0.15, 0.05]))
    return rng, n, k, labels(rng, n, int(rng.choice([1, 2, 3, 10, 40, 300])))


def draw_sizes(rng, n):
    share = float(rng.choice([0.1, 0.25, 1 / 3, 0.07, 0.5]))
    count = int(rng.integers(1, n + 1))
    options = [(None, None), (share, None), (None, share), (count, None), (None, count)]
    options += [(share, 0.3), (count, max(1, n // 4)), (0.9, 0.2), (1.0, None), (0, None)]
    return dict(zip(("test_size", "train_size"), options[rng.integers(len(options))], strict=True))


@pytest.mark.parametrize("name", ["KFold", "StratifiedKFold"])
@pytest.mark.parametrize("seed", SEEDS)
def test_kfold(name, seed):
    _, _, k, y = draw_case(seed)
    assert_as_sklearn(name, {"n_splits": k}, y)
    assert_as_sklearn(name, {"n_splits": k, "shuffle": True}, y, seed=seed)
    assert_as_sklearn(f"Repeated{name}", {"n_splits": min(k, 17), "n_repeats": 2}, y, seed=seed)


@pytest.mark.parametrize("name", ["KFold", "StratifiedKFold"])
@pytest.mark.parametrize(
    ("n_classes", "seed"), [(2, 0), (2, 1), (2, 4), (17, 2), (300, 3), (300, 5)]
)
def test_kfold_across_blocks(name, n_classes, seed):
    y = labels(np.random.default_rng(seed), 2 * MANY + seed, n_classes).astype(np.int16)
    assert assert_as_sklearn(name, {"n_splits": 7}, y)
    assert assert_as_sklearn(name, {"n_splits": 3, "shuffle": True}, y, seed=seed)


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "k", "dtype"), [(2000, 30, np.uint8), (3, 256, np.uint8), (3, 257, np.uint16)]
)
def test_assign_with_many_classes_or_folds(shuffle, n_classes, k, dtype):
    y = labels(np.random.default_rng(0), 30_000, n_classes) * 50
    arguments = {"shuffle": shuffle, "random_state": 3 if shuffle else None}
    ids = fw.StratifiedKFold(k, **arguments).assign(y=y).ids
    assert ids.dtype == dtype
    assert np.array_equal(
        ids, ids_of(model_selection.StratifiedKFold(k, **arguments).split(y, y), len(y))
    )


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
@pytest.mark.parametrize("n", [50, 70_000])
def test_generator_stands_for_its_bit_generator(bits, n):
    y = np.arange(n) % 3
    generator, state = np.random.Generator(bits(1)), np.random.RandomState(bits(1))
    ours = fw.StratifiedKFold(shuffle=True, random_state=generator).split(y, y)
    assert_same_splits(
        ours, model_selection.StratifiedKFold(shuffle=True, random_state=state).split(y, y)
    )
    assert generator.random() == state.random_sample()


def test_no_seed_draws_from_the_global_stream():
    X, results = np.empty(50_000), []
    for module in BOTH:
        np.random.seed(4)  # noqa: NPY002
        results.append(list(module.KFold(shuffle=True).split(X)))
    assert_same_splits(*results)


@pytest.mark.parametrize("seed", SEEDS)
def test_group_splitters(seed):
    rng, n, k, _ = draw_case(seed)
    groups = labels(rng, n, int(rng.choice([3, 30, 3000]))) * int(rng.choice([1, -3, 2**32]))
    assert_as_sklearn("GroupKFold", {"n_splits": k}, groups=groups)
    assert_as_sklearn("GroupKFold", {"n_splits": k, "shuffle": True}, groups=groups, seed=seed)
    assert_as_sklearn("GroupShuffleSplit", draw_sizes(rng, 30), groups=groups, seed=seed)
    few = groups % 7
    assert_as_sklearn("LeaveOneGroupOut", {}, groups=few)
    assert_as_sklearn("LeavePGroupsOut", {"n_groups": 1 + seed % 3}, groups=few)
    assert_as_sklearn("PredefinedSplit", {"test_fold": few - 2}, n=n)
    for name, arguments in [
        ("LeaveOneGroupOut", ()),
        ("LeavePGroupsOut", (2,)),
        ("PredefinedSplit", (few - 2,)),
    ]:
        ours, theirs = (getattr(module, name)(*arguments) for module in BOTH)
        assert ours.get_n_splits(groups=few) == theirs.get_n_splits(groups=few)


@pytest.mark.parametrize("kind", ["dense", "sparse", "distinct", "text"])
def test_group_kfold_across_blocks(kind):
    groups = np.random.default_rng(0).integers(2**62 if kind == "distinct" else 40_000, size=MANY)
    groups = {"sparse": groups * 2**32, "text": groups.astype("U")}.get(kind, groups)
    assert assert_as_sklearn("GroupKFold", {"n_splits": 3}, groups=groups)


@pytest.mark.parametrize("seed", range(30))
def test_stratified_group_kfold_on_tables_full_of_ties(seed):
    rng = np.random.default_rng(seed)
    for trial in range(8):
        n_classes = int(rng.choice([1, 2, 3, 5, 8, 9, 17, 140, 300]))
        k = int(rng.choice([2, 3, 4, 7, 9, 12]))
        table = rng.integers(0, rng.integers(2, 5), (rng.integers(k, 3 * k + 5), n_classes))
        groups, y = np.divmod(np.repeat(np.arange(table.size), table.ravel()), n_classes)
        arguments = (k, True, seed) if trial % 2 else (k,)
        ours, theirs = (
            outcome(m.StratifiedGroupKFold(*arguments).split, y, y, groups)[0] for m in BOTH
        )
        assert (ours is None) == (theirs is None)
        if ours and all(len(test) for _, test in theirs):
            assert_same_splits(ours, theirs)
        elif ours:
            assert all(len(test) for _, test in ours)


def test_stratified_group_kfold_with_one_class_and_many_folds():
    groups = np.repeat(np.arange(170), np.random.default_rng(0).integers(1, 4, 170))
    assert assert_as_sklearn("StratifiedGroupKFold", {"n_splits": 135}, groups * 0, groups)


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffle_splits(seed):
    rng, n, _, y = draw_case(seed)
    arguments = {"n_splits": 3, **draw_sizes(rng, n)}
    assert_as_sklearn("ShuffleSplit", arguments, y, seed=seed)
    assert_as_sklearn("StratifiedShuffleSplit", arguments, y, seed=seed)
    even = rng.permutation(n) % 12
    assert_as_sklearn("StratifiedShuffleSplit", arguments, even, seed=seed)
    assert_as_sklearn("StratifiedShuffleSplit", arguments, even[:, None], seed=seed)
    assert_as_sklearn("StratifiedShuffleSplit", arguments, np.c_[even % 2 - 0.5, even], seed=seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_train_test_split(seed):
    rng, n, _, y = draw_case(seed)
    X, sizes = rng.random((n, 2)), draw_sizes(rng, n)
    for extra in ({}, {"shuffle": False}, {"stratify": y}, {"stratify": y % 2 == 0}):
        ours, theirs = (
            outcome(m.train_test_split, X, y, random_state=seed, **sizes, **extra)[0] for m in BOTH
        )
        assert (ours is None) == (theirs is None)
        assert_same_splits([ours or []], [theirs or []])


@pytest.mark.parametrize("n_classes", [0, 2, 5000])
def test_train_test_split_across_blocks(n_classes):
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.random((MANY, 2)))
    y = rng.integers(n_classes, size=MANY) if n_classes else None
    ours, theirs = (m.train_test_split(X, X[:, 0].copy(), stratify=y, random_state=0) for m in BOTH)
    assert_same_splits([ours], [theirs])


def test_re_exports():
    for name in ("TimeSeriesSplit", "LeaveOneOut", "LeavePOut"):
        assert getattr(fw, name) is getattr(model_selection, name)
