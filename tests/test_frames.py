"""Rows and columns by position, in every container."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from foldwise import _frames

VALUES = np.arange(18).reshape(6, 3)
NAMED = dict(zip("abc", VALUES.T, strict=True))
LABELS = [5, 3, 4, 0, 2, 1]

IN_MEMORY = {
    "array": VALUES,
    "masked": np.ma.masked_array(VALUES, VALUES == 4),
    "list": VALUES.tolist(),
    "pandas": pd.DataFrame(NAMED, index=LABELS),
    "pandas, repeated names": pd.DataFrame(VALUES, columns=["a", "a", "b"]),
    "pandas, numbers as names": pd.DataFrame(VALUES, columns=[2, 0, 1]),
    "polars": pl.DataFrame(NAMED),
    "arrow": pa.table(NAMED),
    "record batch": pa.record_batch(NAMED),
    "csr": sparse.csr_array(VALUES),
}
MATRICES = IN_MEMORY | {
    "csc": sparse.csc_matrix(VALUES),
    "dask frame": dd.from_pandas(pd.DataFrame(NAMED), 2),
    "dask array": da.from_array(VALUES, chunks=2),
}


def cells(container):
    if hasattr(container, "compute"):
        container = container.compute()
    if isinstance(container, pa.Table | pa.RecordBatch):
        container = container.to_pandas()
    return (container.toarray() if sparse.issparse(container) else np.asarray(container)).tolist()


@pytest.mark.parametrize("rows", [slice(1, 4), slice(None, None, 2), slice(4, 99)], ids=str)
@pytest.mark.parametrize("kind", IN_MEMORY)
def test_slice_rows(kind, rows):
    sliced = _frames.slice_rows(IN_MEMORY[kind], rows)
    assert type(sliced) is type(IN_MEMORY[kind])
    assert cells(sliced) == VALUES[rows].tolist()


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_take_rows(kind):
    rows = np.array([4, 0, 4], np.uint32)
    taken = _frames.take_rows(IN_MEMORY[kind], rows)
    assert type(taken) is type(IN_MEMORY[kind])
    assert cells(taken) == VALUES[rows].tolist()


@pytest.mark.parametrize("positions", [[2, 0], np.array([2, 0])], ids=["list", "array"])
@pytest.mark.parametrize("kind", MATRICES)
def test_select_columns(kind, positions):
    selected = _frames.select_columns(MATRICES[kind], positions)
    assert type(selected) is type(MATRICES[kind])
    assert cells(selected) == VALUES[:, [2, 0]].tolist()


def test_a_sparse_format_that_cannot_be_indexed():
    matrix = sparse.coo_matrix(VALUES)
    assert cells(_frames.select_columns(matrix, [1])) == VALUES[:, [1]].tolist()
    assert cells(_frames.take_rows(matrix, np.array([1]))) == VALUES[[1]].tolist()


def test_arrow_string_views():
    column = pa.array(list("abcde"), pa.string_view())
    stepped = _frames.slice_rows(column, slice(None, None, 2))
    assert (stepped.type, stepped.to_pylist()) == (column.type, ["a", "c", "e"])
    taken = _frames.take_rows(pa.table({"text": column}), np.array([3, 1]))
    assert (taken["text"].type, taken["text"].to_pylist()) == (column.type, ["d", "b"])


def test_stacked_slices_keep_their_index():
    frame = IN_MEMORY["pandas"]
    for data in (frame, frame["a"]):
        halves = [_frames.slice_rows(data, rows) for rows in (slice(2), slice(2, None))]
        assert _frames.stack_rows(halves).equals(data)


def test_stacking_keeps_a_mask_and_copies_no_single_array():
    masked = _frames.slice_rows(IN_MEMORY["masked"], slice(1, 2))
    assert _frames.stack_rows([VALUES[:1], masked]).tolist() == [[0, 1, 2], [3, None, 5]]
    assert type(_frames.stack_rows([VALUES, VALUES])) is np.ndarray
    assert _frames.stack_rows([VALUES]) is VALUES


def test_column_names():
    for kind in ("pandas", "polars", "arrow", "record batch", "dask frame"):
        assert _frames.column_names(MATRICES[kind]) == ["a", "b", "c"]
    assert _frames.column_names(MATRICES["pandas, repeated names"]) == ["a", "a", "b"]
    assert _frames.column_names(MATRICES["pandas, numbers as names"]) == [2, 0, 1]
    for kind in ("array", "list", "csr", "dask array"):
        assert _frames.column_names(MATRICES[kind]) is None


def test_is_a():
    assert _frames.is_a(VALUES, "numpy", "NoSuchClass", "ndarray")
    assert not _frames.is_a(VALUES, "pandas", "DataFrame")
    assert not _frames.is_a(VALUES, "a_library_that_is_not_installed", "ndarray")
