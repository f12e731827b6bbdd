"""One set of awkward columns, for every test that takes labels, groups or ids."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def _words(codes):
    short = ["", "a", "b" * 9, "c" * 40]
    return np.array(short + [f"é{code:05}" for code in range(4, codes.max() + 1)])[codes]


def _unaligned(values):
    buffer = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    buffer[:] = values
    return buffer


def _read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def _categories(codes):
    return [*np.unique(_words(codes))[::-1].tolist(), "unused"]


def _dates(codes):
    return np.datetime64("2020-01-01") + codes.astype("m8[D]")


def _chunked(array):
    return pa.chunked_array([array[:3], array[3:3], array[3:]])


# Each turns small non-negative codes into a column whose values sort in the same order.
CONTAINERS = {
    "int8": lambda c: (c - 100).astype(np.int8),
    "uint16": lambda c: c.astype(np.uint16),
    "int32 with gaps": lambda c: (c * 7 - 20).astype(np.int32),
    "sparse int64": lambda c: (c - 3) * 2**32,
    "top of uint64": lambda c: c.astype(np.uint64) + np.uint64(2**64 - 300),
    "float16": lambda c: c.astype(np.float16),
    "float32": lambda c: c.astype(np.float32) - 2,
    "signed zeros": lambda c: np.where((c == 0) & (np.arange(len(c)) % 2 == 0), -0.0, c),
    "longdouble": lambda c: c.astype(np.longdouble),
    "big-endian": lambda c: c.astype(">i4"),
    "big-endian float": lambda c: c.astype(">f8"),
    "big-endian text": lambda c: _words(c).astype(">U40"),
    "big-endian dates": lambda c: _dates(c).astype(">M8[D]"),
    "strided": lambda c: np.repeat(c, 2)[::2],
    "reversed": lambda c: c[::-1].copy()[::-1],
    "unaligned": _unaligned,
    "read-only": _read_only,
    "masked": lambda c: np.ma.array(c, mask=False),
    "column vector": lambda c: c[:, None],
    "column of text": lambda c: _words(c)[:, None],
    "text": _words,
    "bytes": lambda c: np.strings.encode(_words(c)),
    "StringDType": lambda c: _words(c).astype("T"),
    "dates": _dates,
    "durations": lambda c: c.astype("m8[s]"),
    "object ints": lambda c: c.astype(object),
    "object big ints": lambda c: c.astype(object) + 2**63,
    "object floats": lambda c: c.astype(float).astype(object),
    "object text": lambda c: _words(c).astype(object),
    "object text with NUL": lambda c: np.array(["a" + "\0" * int(code) for code in c], object),
    "object bytes": lambda c: np.strings.encode(_words(c)).astype(object),
    "object dates": lambda c: _dates(c).astype(object),
    "list": lambda c: c.tolist(),
    "list past float precision": lambda c: [2**63 + code if code else -1 for code in c.tolist()],
    "tuple of text": lambda c: tuple(_words(c).tolist()),
    "pandas": lambda c: pd.Series(c, index=np.arange(len(c))[::-1]),
    "pandas index": pd.Index,
    "pandas frame": lambda c: pd.DataFrame({"y": c}),
    "pandas Int64": lambda c: pd.Series(c + 2**60, dtype="Int64"),
    "pandas Float32": lambda c: pd.Series(c, dtype="Float32"),
    "pandas sparse": lambda c: pd.Series(pd.arrays.SparseArray(c)),
    "pandas python strings": lambda c: pd.Series(_words(c), dtype="string[python]"),
    "pandas arrow strings": lambda c: pd.Series(_words(c), dtype="string[pyarrow]"),
    "pandas arrow ints": lambda c: pd.Series(c + 2**60, dtype="int64[pyarrow]"),
    "pandas categorical": lambda c: pd.Series(pd.Categorical(_words(c), _categories(c), True)),
    "pandas zoned times": lambda c: pd.Series(_dates(c)).dt.tz_localize("Asia/Tokyo"),
    "pandas periods": lambda c: pd.Series(_dates(c)).dt.to_period("D"),
    "pandas intervals": lambda c: pd.cut(pd.Series(c), np.arange(-1, c.max() + 1)),
    "polars": pl.Series,
    "polars frame": lambda c: pl.DataFrame({"y": c}),
    "polars strings": lambda c: pl.concat([pl.Series(_words(c)[:5]), pl.Series(_words(c)[5:])]),
    "polars binary": lambda c: pl.Series(_words(c)).cast(pl.Binary),
    "polars categorical": lambda c: pl.Series(_words(c)).cast(pl.Categorical),
    "polars enum": lambda c: pl.Series(_words(c)).cast(pl.Enum(_categories(c))),
    "polars dates": lambda c: pl.Series(_dates(c)),
    "polars Int128": lambda c: pl.Series(c + 2**60).cast(pl.Int128),
    "arrow chunks": lambda c: _chunked(pa.array(c)),
    "arrow table": lambda c: pa.table({"y": c}),
    "arrow sliced strings": lambda c: pa.array(["x", *_words(c).tolist()])[1:],
    "arrow string views": lambda c: _chunked(pa.array(_words(c).tolist(), pa.string_view())),
    "arrow dictionaries": lambda c: pa.chunked_array(
        [pa.array(part.tolist()).dictionary_encode() for part in np.array_split(_words(c), 3)]
    ),
    "arrow uuids": lambda c: pa.array([int(code).to_bytes(16) for code in c], pa.uuid()),
}


def _with(hole, rest=(1, 2)):
    return [rest[0], rest[1], hole, rest[0], rest[1], hole, rest[0], rest[1]]


# Each has eight rows, of which rows 2 and 5 are missing.
WITH_HOLES = {
    "nan": np.array(_with(np.nan)),
    "negative nan": np.array(_with(-np.nan), np.float32),
    "object nan": np.array(_with(np.nan), object),
    "none": _with(None),
    "nan among text": _with(np.nan, "ab"),
    "none among text": np.array(_with(None, "ab")),
    "pd.NA": np.array(_with(pd.NA), object),
    "NaT": np.array(_with("NaT", ["2020", "2021"]), "M8[D]"),
    "pd.NaT": _with(pd.NaT, [pd.Timestamp(0), pd.Timestamp(1)]),
    "masked": np.ma.masked_equal(_with(0), 0),
    "StringDType": np.array(_with(None, "ab"), np.dtypes.StringDType(na_object=None)),
    "pandas Int64": pd.Series(_with(None), dtype="Int64"),
    "pandas strings": pd.Series(_with(None, "ab"), dtype="string[pyarrow]"),
    "pandas categorical": pd.Categorical(_with(None, "ab")),
    "polars": pl.Series(_with(None)),
    "polars nan": pl.Series(_with(np.nan, (1.0, 2.0))),
    "polars categorical": pl.Series(_with(None, "ab"), dtype=pl.Categorical),
    "arrow": pa.chunked_array([_with(None)[:4], _with(None)[4:]]),
    "null in a dictionary": pa.array(_with(None, "ab")).dictionary_encode("encode"),
    "nan in a dictionary": pa.array(_with(np.nan)).dictionary_encode(),
}
