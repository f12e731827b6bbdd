"""The containers of neighbouring libraries."""

import array_api_strict
import datasets
import numpy as np
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import foldwise as fw

from .helpers import assert_same_splits
from .reference import assert_close

ROWS = np.arange(120)
Y, GROUPS, X = ROWS * ROWS % 7 // 4, ROWS // 4, np.c_[np.sin(ROWS), ROWS % 7 % 5]
ELSEWHERE = array_api_strict.Device("device1")


def every_call(wrap):
    y, groups, scores, labels = map(wrap, (Y, GROUPS, X[:, 0], np.c_[Y, 1 - Y]))
    folds = fw.BalancedGroupKFold(3).assign(wrap(X), y, groups)
    return [
        list(fw.StratifiedKFold(3).split(wrap(X), y)),
        list(fw.StratifiedShuffleSplit(2, random_state=0).split(y, labels)),
        list(fw.GroupTimeSeriesSplit(2).split(groups=groups)),
        list(fw.PredefinedSplit(y).split()),
        folds.ids,
        fw.HashKFold().assign(groups=groups).ids,
        fw.QuantileKFold().assign(y=scores).ids,
        fw.MultilabelStratifiedKFold().assign(y=labels).ids,
        fw.strata(y, labels),
        folds.balance(y, groups).to_dict(),
        dict(fw.fold_scores(y, labels, wrap(X), metrics=["r2", lambda a, b: np.sum(a * b)])),
        dict(fw.fold_scores(folds, y, y, y_score=scores, metrics=["f1", "roc_auc"])),
    ]


@pytest.mark.parametrize(
    "wrap", [xr.DataArray, lambda values: array_api_strict.asarray(values, device=ELSEWHERE)]
)
def test_other_arrays_give_what_numpys_do(wrap):
    np.testing.assert_equal(every_call(wrap), every_call(np.asarray))
    parts = fw.train_test_split(wrap(X), stratify=wrap(Y), random_state=0)
    for part, expected in zip(
        parts, fw.train_test_split(X, stratify=Y, random_state=0), strict=True
    ):
        assert part.shape == expected.shape
        assert bool((part == wrap(expected))[-1, 0])


def test_xarray_in_a_fit_and_over_dask():
    expected = fw.out_of_fold(LogisticRegression(), X, Y).probabilities
    result = fw.out_of_fold(LogisticRegression(), xr.DataArray(X), xr.DataArray(Y))
    assert_close(result.probabilities, expected)
    lazy = fw.StratifiedKFold().assign(y=xr.DataArray(Y).chunk(50))
    assert np.array_equal(lazy.ids.compute(), result.folds.ids)
    with pytest.raises(TypeError, match="one entry per row"):
        fw.KFold().assign(xr.Dataset({"y": ("row", Y)}))


def test_xarray_coordinates_count_as_labels():
    scores = xr.DataArray(np.c_[Y, 1 - Y], coords={"row": ROWS, "class": [1, 0]})
    assert fw.fold_scores(ROWS % 2, Y, y_score=scores, metrics="roc_auc").mean["roc_auc"] == 1
    with pytest.raises(ValueError, match="another order"):
        fw.fold_scores(ROWS % 2, scores[:, 0], scores[::-1, 0], metrics="accuracy")


@pytest.mark.parametrize("kind", [sparse.dok_matrix, sparse.dok_array, sparse.lil_array])
def test_every_sparse_format(kind):
    for part, expected in zip(
        *(fw.train_test_split(own, random_state=0) for own in (kind(X), X)), strict=True
    ):
        assert np.array_equal(part.toarray(), expected)
    cv = fw.MultilabelStratifiedKFold()
    assert_same_splits(cv.split(kind(X), kind(X > 0.5)), cv.split(X, X > 0.5))


@pytest.mark.parametrize("view", [pa.string_view(), pa.binary_view()])
def test_arrow_views(view):
    words = pa.array(["b", "a"], view)
    plain = pa.array(np.array(["b", "a"])[Y].tolist(), view)
    for column in (plain, pa.DictionaryArray.from_arrays(Y.astype(np.uint32), words)):
        for data in (column, pa.chunked_array([column[:7], column[7:]]), pa.table({"y": column})):
            assert np.array_equal(fw.strata(data), 1 - Y)
            test = fw.train_test_split(data, ROWS, stratify=data, random_state=0)[1::2]
            assert np.array_equal(fw.strata(test[0]), 1 - Y[test[1]])
            assert (test[0]["y"] if isinstance(data, pa.Table) else test[0]).type == column.type


def test_a_container_whose_indexing_gives_no_rows():
    data = datasets.Dataset.from_dict({"a": ROWS, "b": Y})
    for call in (
        lambda: fw.train_test_split(data),
        lambda: fw.train_test_split(data.select([0, 1])),
    ):
        with pytest.raises(TypeError, match="Indexing a Dataset does not give its rows"):
            call()
    assert len(fw.KFold().assign(data).ids) == 120
