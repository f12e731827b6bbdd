"""`out_of_fold` on a Dask collection, where the outputs stay lazy."""

from typing import Any

import numpy as np

from .._outputs import DECISIONS
from .._run.cuts import Splits
from .._run.data import RunData
from .._run.plan import Plan
from .._run.stand_ins.lazy import lazy_outputs
from ..results import OutOfFold
from .assessing import WEIGHTS, Assessing
from .collecting import Gathered, as_result
from .spec import FitSpec


def require_possible_on_dask(spec: FitSpec, return_train_score: bool, validation_size: Any) -> None:
    refused = [name for name, metric in spec.requested.items() if callable(metric)]
    refused += ["return_train_score"] * return_train_score
    refused += ["validation_size"] * (validation_size is not None)
    if refused:
        raise ValueError(
            f"out_of_fold cannot take {refused[0]} with a Dask collection. compute() the input "
            "first, or use named metrics, and cross_validate for training scores."
        )


def run_on_dask(
    spec: FitSpec, plan: Plan, data: RunData, splits: Splits, keeps_models: bool
) -> OutOfFold:
    names = splits.columns[0].names if splits.columns else np.arange(splits.n_splits)
    lazy = lazy_outputs(plan, Assessing(spec, names), data, splits, spec.methods)
    if DECISIONS in lazy.outputs and lazy.outputs[DECISIONS].ndim == 1:
        # One value favours the second class.
        lazy.outputs[DECISIONS] = lazy.outputs[DECISIONS][:, None] * np.array([-1, 1], np.int8)
    gathered = Gathered(
        lazy.outputs, {}, lazy.fit_times, lazy.predict_times, lazy.models if keeps_models else None
    )
    return as_result(
        spec, gathered, splits.columns[0], data.y, data.score_params.get(WEIGHTS), data.n_rows
    )
