"""Ordinary input in any container gives the result of a clean one, and bad input a clear error."""

import datetime
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import model_selection

import foldwise as fw
from foldwise._columns import encode, encoding

from .columns import CONTAINERS, WITH_HOLES
from .helpers import MANY, assert_same_splits


@pytest.mark.parametrize("n", [60, 5000])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_labels_and_groups(kind, n):
    codes = np.random.default_rng(n).permutation(n) % 11
    column = CONTAINERS[kind](codes)
    ours = fw.StratifiedKFold(3, shuffle=True, random_state=0).split(codes, column)
    theirs = model_selection.StratifiedKFold(3, shuffle=True, random_state=0).split(codes, codes)
    assert_same_splits(ours, theirs)
    ours = fw.GroupKFold(4).split(column, None, column)
    assert_same_splits(ours, model_selection.GroupKFold(4).split(codes, None, codes))
    assert np.array_equal(fw.strata(column), codes)


@pytest.mark.parametrize(
    "kind",
    [
        "strided",
        "big-endian",
        "float32",
        "text",
        "object text",
        "polars strings",
        "pandas categorical",
        "arrow sliced strings",
    ],
)
def test_across_blocks(kind):
    codes = np.sort(np.random.default_rng(0).integers(200, size=MANY))[::-1].copy()
    column, cv = CONTAINERS[kind](codes), fw.StratifiedKFold(7)
    assert np.array_equal(fw.strata(column), codes)
    assert np.array_equal(cv.assign(y=column).ids, cv.assign(y=codes).ids)


def test_booleans_whatever_their_bytes():
    y = np.array([0, 1, 2, 0, 255, 0], np.uint8).view(bool)
    assert fw.strata(y).tolist() == [0, 1, 1, 0, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_strings_sort_as_python_sorts_them(seed):
    rng = np.random.default_rng(seed)
    letters, prefix = ["\0", "a", "b", "é", "\uffff", "😀"], "shared prefix " * seed
    words = [
        prefix + "".join(letters[i] for i in rng.integers(6, size=rng.integers(12)))
        for _ in range(6000)
    ]
    for column in (words, pl.Series(words), pa.array(words)):
        codes = encode(column, "y")
        assert codes.values.tolist() == sorted(set(words))
        assert codes.values[codes[0:6000]].tolist() == words


def test_strings_whose_hashes_collide_stay_apart(monkeypatch):
    real = encoding.fingerprints
    monkeypatch.setattr(
        encoding, "fingerprints", lambda s, seed: real(s, seed) >> np.uint64(0 if seed else 60)
    )
    codes = np.arange(5000) % 100
    assert np.array_equal(fw.strata([f"{code:09}" for code in codes]), codes)


def test_uuids_and_zoned_times():
    ids = [uuid.UUID(int=value * 2**100) for value in (5, 1, 5, 300)]
    assert fw.strata(ids).tolist() == fw.strata([str(i) for i in ids]).tolist() == [1, 0, 1, 2]
    noon = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    elsewhere = noon.astimezone(datetime.timezone(datetime.timedelta(hours=9)))
    assert fw.strata([noon, elsewhere, noon - datetime.timedelta(hours=1)]).tolist() == [1, 1, 0]


@pytest.mark.parametrize("kind", WITH_HOLES)
def test_missing_values_are_named(kind):
    column, message = WITH_HOLES[kind], r" has 2 missing.*first at row 2\. Fill them in"
    with pytest.raises(ValueError, match="y" + message):
        fw.StratifiedKFold(2).assign(y=column)
    for cv in (
        fw.GroupKFold(2),
        fw.HashKFold(2),
        fw.GroupShuffleSplit(),
        fw.GroupTimeSeriesSplit(2),
    ):
        with pytest.raises(ValueError, match="groups" + message):
            next(cv.split(groups=column))
    with pytest.raises(ValueError, match="stratify" + message):
        fw.train_test_split(range(8), stratify=column)


@pytest.mark.parametrize("dtype", [float, object])
def test_a_missing_value_in_a_late_block(dtype):
    y = np.full(MANY, 1.0 if dtype is float else "a", dtype)
    y[[MANY - 9, MANY - 2]] = np.nan
    with pytest.raises(ValueError, match=f"2 missing.*row {MANY - 9}"):
        fw.StratifiedKFold().assign(y=y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, "1", 2, "2"], "cannot be put in one order.*int, str"),
        (["a", b"a", "a", b"a"], "cannot be put in one order"),
        ([0.5, 0.5, 1, 1], "continuous.*QuantileKFold"),
        (np.array([0.5, 0.5, 1, 1], object), "continuous.*QuantileKFold"),
        ([1, 1, np.inf, np.inf], "2 infinite values.*row 2"),
        (np.array([1, 1, np.inf, np.inf], object), "2 infinite values.*row 2"),
        (np.eye(4), r"one column.*\(4, 4\).*strata"),
        (np.ones(4, complex), "dtype complex128"),
        ([], "greater than the number of samples"),
    ],
)
def test_labels_that_are_not_classes(y, message):
    with pytest.raises(ValueError, match=message):
        fw.StratifiedKFold(2).assign(y=y)


@pytest.mark.parametrize(
    "X",
    [
        sparse.eye(6, format="coo"),
        sparse.csr_array((6, 10**9)),
        range(6),
        pl.DataFrame({"a": range(6)}),
    ],
)
def test_x_is_only_measured(X):
    assert fw.KFold(3).assign(X).ids.tolist() == [0, 0, 1, 1, 2, 2]
    with pytest.raises(ValueError, match="y has 5, X has 6"):
        fw.KFold(3).assign(X, [0] * 5)


@pytest.mark.parametrize(
    "X", [5, "text", iter([1, 2, 3]), np.float64(1), pl.LazyFrame({"a": [1, 2]})]
)
def test_things_without_rows(X):
    with pytest.raises(TypeError, match="X must"):
        fw.KFold(2).assign(X)


_FRAME = pd.DataFrame({"a": range(20), "b": list("ab") * 10}, index=[7, 8] * 10)


@pytest.mark.parametrize(
    "data",
    [
        list(range(20)),
        tuple(range(20)),
        np.arange(120).reshape(20, 2, 3),
        np.arange(20).astype(">i2"),
        np.arange(20).astype(object),
        np.arange(20).astype("T"),
        np.ma.masked_less(np.arange(20), 9),
        sparse.coo_matrix(np.eye(20)),
        sparse.csc_array(np.eye(20)),
        _FRAME,
        _FRAME["b"].astype("category"),
        _FRAME.index,
        pl.from_pandas(_FRAME),
        pl.Series(range(20)),
        pa.table({"a": range(20)}),
        pa.chunked_array([range(20)]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_train_test_split_returns_the_container(data):
    arguments = {"stratify": _FRAME.assign(a=_FRAME["a"] < 10), "random_state": 0}
    theirs = model_selection.train_test_split(data, **arguments)
    for own, reference in zip(fw.train_test_split(data, **arguments), theirs, strict=True):
        assert type(own) is type(reference)
        if sparse.issparse(own):
            own, reference = own.toarray(), reference.toarray()
        assert own.equals(reference) if hasattr(own, "equals") else repr(own) == repr(reference)
