"""Losses from predicted probabilities."""

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._blocks import as_kernel_array, block_slices, map_reduce
from .._columns import Numbers, refuse_rows
from .._columns.codes import add_lanes, lane_bits
from .._kernels import metrics
from .._messages import warn
from .._typing import Array
from ._classes import Classes, WrongGuessError
from ._job import Inputs, Job, score_width, scored_classes, scored_positive
from ._means import Summer, add_up


def _refuse_improbable(chances: Numbers) -> None:
    chances.refuse_non_finite()
    remedy = "Probabilities lie between 0 and 1: pass those of predict_proba, not decision values."
    refuse_rows(chances.name, chances, lambda p: (p < 0) | (p > 1), "impossible value", remedy)


def _own_chances(inputs: Inputs, block: slice, classes: Classes, positive: int) -> Array:
    """The chance that each row was given of its own class."""
    chances, truth = inputs.numbers("y_score"), classes.checked(inputs.partition, "y_true")[block]
    own = np.empty(len(truth))
    if chances.width == 1:
        stray = 0.0 if metrics.own_binary_chances(truth, positive, chances[block], own) else np.nan
    else:
        stray = metrics.own_chances(truth, chances[block], own)
    if np.isnan(stray):
        _refuse_improbable(chances)
    # Probabilities made in float32 often arrive widened, so that precision is always allowed for.
    if stray > max(chances.epsilon, 2.0**-23) ** 0.5:
        inputs.notes.add(
            f"The rows of {chances.name} do not sum to one, so they may not be probabilities of "
            "all the classes. They were scored as they are."
        )
    return own


def _binary_setting(job: Job) -> tuple[Classes, int]:
    return job.once(scored_classes), job.once(scored_positive) if job.once(score_width) == 1 else 1


def log_loss(job: Job) -> Summer:
    classes, positive = _binary_setting(job)

    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        chances = inputs.numbers("y_score")
        clip = chances.epsilon
        if chances.width == 1 and inputs.weights is None:
            truth, column = classes.read(inputs.partition, "y_true")[block], chances[block]
        else:
            own = _own_chances(inputs, block, classes, positive)
            if inputs.weights is not None:
                metrics.clipped_logs(clip, own)
                return -add_up(own, inputs, block, keys, n_keys)
            truth, column = as_kernel_array(np.ones(len(own), np.uint8)), as_kernel_array(own)
        bits = lane_bits(n_keys, len(keys))
        products, logs = np.ones(n_keys << bits), np.zeros(n_keys << bits)
        work = (products, logs, np.empty(256))
        if not metrics.multiply_likelihoods((keys, truth, column), positive, clip, bits, work):
            _refuse_improbable(chances)
            raise WrongGuessError
        return add_lanes(0.0 - logs - np.log(products), bits)[:, None]

    return summer


def brier_score(job: Job) -> Summer:
    classes, positive = _binary_setting(job)

    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        chances, losses = inputs.numbers("y_score"), _own_chances(inputs, block, classes, positive)
        if chances.width == 1:
            np.square(np.subtract(1, losses, out=losses), out=losses)
        else:
            metrics.squared_distances(chances[block], losses)
        # As in scikit-learn, a binary score lies in [0, 1], and a multiclass one in [0, 2].
        return add_up(losses, inputs, block, keys, n_keys) / (2 if chances.width == 2 else 1)

    return summer


def _threshold(job: Job) -> float:
    """Where one column of scores turns positive: at a half for probabilities, else at zero."""

    def is_probable(inputs: Inputs) -> bool:
        scores = inputs.numbers("y_score")
        return map_reduce(
            lambda b: bool(abs(scores[b] - 0.5).max() <= 0.5), block_slices(inputs.n), min
        )

    return 0.5 if job.reduce(is_probable, min) else 0.0


def top_k_hits(job: Job) -> Summer:
    (classes, positive), k, width = _binary_setting(job), job.options.top_k, job.once(score_width)
    threshold = _threshold(job) if width == 1 else 0.0
    if k >= max(width, 2):
        message = f"top_k_accuracy is always 1, since k={k} covers all {max(width, 2)} classes."
        warn(message, UndefinedMetricWarning)

    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        scores, truth = (
            inputs.numbers("y_score"),
            classes.checked(inputs.partition, "y_true")[block],
        )
        rows, hits = scores[block], np.empty(len(keys))
        if width == 1:
            hits[:] = True if k > 1 else (rows > threshold) == (truth == positive)
        if not (np.isfinite(rows).all() if width == 1 else metrics.among_top(truth, rows, k, hits)):
            scores.refuse_non_finite()
        return add_up(hits, inputs, block, keys, n_keys)

    return summer
