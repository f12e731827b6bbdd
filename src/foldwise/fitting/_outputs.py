"""Models' outputs: giving them a column for each class, and joining those of the splits."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._algorithms.buckets import Buckets
from .._blocks import run
from .._columns import code_dtype
from .._columns.containers import on_host
from .._fold_column import FoldColumn
from .._memory import require_room
from .._typing import Array
from ._run.cuts import Cut, Side

PREDICTIONS, PROBABILITIES, DECISIONS = "predict", "predict_proba", "decision_function"
OUTPUT_METHODS = (PREDICTIONS, PROBABILITIES, "predict_log_proba", DECISIONS)
_MOST_ROWS_UNTHREADED = 1 << 18
# Until a model has given some, scores may be float32. Each is held twice as the splits' are joined.
LEAST_BYTES_A_SCORE = 8


def as_output(output: Any) -> Any:
    return output if sparse.issparse(output) else np.asarray(on_host(output))


def with_all_columns(method: str, scores: Array, columns: Array, n_classes: int) -> Array:
    """Put scores in their `columns`. The other classes were never seen, so they score the least."""
    scores = scores.astype(np.result_type(scores, np.float32), copy=False)
    never = 0 if method == PROBABILITIES else np.finfo(scores.dtype).min
    result = np.full((len(scores), n_classes), never, scores.dtype)
    result[:, columns] = scores
    return result


def require_room_for_outputs(n_bytes: int, n_rows: int, n_columns: int) -> None:
    remedy = (
        'Keep only the predictions, with out_of_fold\'s methods="predict", or only the scores, '
        "with cross_validate."
    )
    require_room(n_bytes, "The outputs for {} rows, in {} columns,", remedy, n_rows, n_columns)


def fold_column_of(cuts: Sequence[Cut], n_rows: int) -> FoldColumn | None:
    """Each row's split, if every row is tested exactly once."""
    ids, is_tested = np.empty(n_rows, code_dtype(len(cuts))), np.zeros(n_rows, bool)
    n_tested = 0
    for number, cut in enumerate(cuts):
        rows = cut.rows(Side.TEST)
        ids[rows], is_tested[rows] = number, True
        if (n_tested := n_tested + len(rows)) > n_rows:
            return None
    return FoldColumn(ids, n_rows, np.arange(len(cuts))) if is_tested.all() else None


def places_in_row_order(cuts: Sequence[Cut], column: FoldColumn | None) -> Callable[[int], Array]:
    """Gives a split's test rows. From their fold `column`, all are found in one pass."""
    if column is None:
        return lambda split: cuts[split].rows(Side.TEST)
    by_fold = Buckets.of_row_numbers(column.rows(), column.n_folds)
    return lambda split: by_fold.gather(split).astype(np.intp)


def join(pieces: Sequence[Any], places: Callable[[int], Array], n_rows: int) -> Any:
    """Put each split's piece of an output at its `places`, which cover `n_rows` between them."""
    if isinstance(pieces[0], list):
        return [join(of_output, places, n_rows) for of_output in zip(*pieces, strict=True)]
    if sparse.issparse(pieces[0]):
        order = np.argsort(np.concatenate([places(split) for split in range(len(pieces))]))
        return sparse.vstack(pieces, format="csr")[order]
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    require_room_for_outputs(dtype.itemsize, n_rows, math.prod(pieces[0].shape[1:]))
    result = np.empty((n_rows, *pieces[0].shape[1:]), dtype)

    def place(split: int) -> None:
        rows = places(split)
        if pieces[split].shape != (len(rows), *result.shape[1:]):
            raise ValueError(
                f"Fold {split} has {len(rows)} rows, but predictions of shape {pieces[split].shape}"
                f", where those of fold 0 have shape {pieces[0].shape}."
            )
        result[rows] = pieces[split]

    run(place, range(len(pieces)), threaded=n_rows > _MOST_ROWS_UNTHREADED)
    return result
