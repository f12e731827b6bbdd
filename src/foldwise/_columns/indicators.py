"""Multilabel indicator matrices, dense or sparse, as compressed rows."""

from typing import Any

import numpy as np
from scipy import sparse

from .._blocks import block_slices, run
from .._frames import is_a
from .._typing import Array
from .errors import refuse_rows
from .numbers import Numbers

_REMEDY = "An indicator matrix holds 0 and 1, with a column for each label."


def indicator_matrix(data: Any, name: str) -> sparse.csr_array:
    if is_a(data, "pandas", "DataFrame") and all(
        getattr(t, "fill_value", 1) == 0 for t in data.dtypes
    ):
        data = data.sparse.to_coo()
    if sparse.issparse(data):
        return _from_sparse(data, name)
    numbers = Numbers(data, name)
    if numbers.width < 2:
        raise ValueError(f"{name} has one column. {_REMEDY} For one label, use StratifiedKFold.")

    def compress(block: slice) -> tuple[Array, Array]:
        values = np.ascontiguousarray(numbers.values[block]).ravel()
        cells = np.flatnonzero(values if values.dtype == bool else values != 0)
        if not (values[cells] == 1).all():
            numbers.refuse_non_finite()
            refuse_rows(name, numbers, lambda v: (v != 0) & (v != 1), "bad row", _REMEDY)
        rows = cells // numbers.width
        lengths = np.bincount(rows, minlength=block.stop - block.start)
        return lengths, (cells - rows * numbers.width).astype(np.int32)

    blocks = block_slices(len(numbers), most=max(1, (1 << 20) // numbers.width))
    lengths, labels = (
        np.concatenate(pieces) for pieces in zip(*run(compress, blocks), strict=True)
    )
    content = (np.ones(len(labels), np.uint8), labels, np.append(0, lengths.cumsum()))
    return sparse.csr_array(content, shape=numbers.values.shape)


def _from_sparse(data: Any, name: str) -> sparse.csr_array:
    if data.ndim != 2:
        raise ValueError(f"{name} has one dimension. {_REMEDY}")
    matrix = sparse.csr_array(data, copy=True)
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (matrix.data == 1).all():
        bad = np.zeros(matrix.shape[0], bool)
        bad[np.searchsorted(matrix.indptr, np.flatnonzero(matrix.data != 1), "right") - 1] = True
        refuse_rows(name, bad, what="bad row", remedy=_REMEDY)
    return matrix
