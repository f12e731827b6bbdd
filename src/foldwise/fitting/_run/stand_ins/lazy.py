"""Out-of-fold outputs on Dask, as arrays that are computed from X when they are wanted."""

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from ...._statistics.reading import PartitionData
from ...._typing import Array
from ..._outputs import PREDICTIONS
from ..cuts import Side, Splits
from ..data import RunData
from ..fitted import Assessor
from ..plan import Plan
from .batches import Batches
from .passes import Pass
from .shortcut import Shortcut

if TYPE_CHECKING:
    from ...._blocks.cluster import ClusterTable


class LazyOutputs(NamedTuple):
    """By method, each with a row for each row of X. The rest is by split."""

    outputs: dict[str, Any]
    models: list[Any]
    fit_times: Array
    predict_times: Array


def _of_partition(
    predicting: Pass, method: str, labels: Array | None, shape: tuple[int, ...], data: PartitionData
) -> Array:
    output = predicting.in_row_order(method, data).reshape(data.n_rows, *shape)
    return output if labels is None else labels[output]


def lazy_outputs(
    plan: Plan, assessor: Assessor, data: RunData, splits: Splits, methods: Sequence[str]
) -> LazyOutputs:
    """Fit the one candidate now. The outputs are shaped as `cross_val_predict`'s are."""
    if len(splits.columns) != 1:
        raise ValueError(
            "On a Dask collection, predictions need a cv that tests each row once and has an "
            "assign(), such as KFold, or Folds. For other splits use cross_validate, or compute() "
            "the input."
        )
    (batch,) = Shortcut(plan, data, splits).fit(Batches(splits, data.n_rows))
    (models,) = batch.kinds
    fits, target = [fit for (fit,) in models.fits], models.summaries.target
    for split, fit in enumerate(fits):
        if fit.error is not None:
            assessor.on_failure(fit.error, split)
    started, executor, outputs = time.perf_counter(), models.summaries.executor, {}
    table = cast("ClusterTable", executor.table)
    for method in methods:
        labels, dtype, n_lines = None, models.predictor.dtype, models.predictor.n_lines
        if target.classes is None:
            shape = () if fits[0].last.coef_.ndim == 1 else (n_lines,)
        elif method == PREDICTIONS:
            labels = np.asarray(target.labels(np.arange(len(target.classes))))
            shape, dtype = (), labels.dtype
        else:
            shape = () if n_lines == 1 else (n_lines,)
        of_partition = partial(_of_partition, models.predicting(Side.TEST), method, labels, shape)
        outputs[method] = table.lazy_array(executor.bind(of_partition), dtype, shape)
    return LazyOutputs(
        outputs,
        [fit.finished(fit.recipe.leaf.candidates[0].layout) for fit in fits],
        np.array([fit.seconds + batch.pass_time / len(fits) for fit in fits]),
        np.full(len(fits), (time.perf_counter() - started) / len(fits)),
    )
