"""Curves over thresholds. Arrays are by fold, and then by threshold in rising order.

Each is drawn in the next colour of its axes, so that several models can share them.
"""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from .._display import as_text
from .._messages import counted
from .._typing import Array
from .canvas import Canvas, marker_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Beyond this many folds, their range would show only the two oddest.
_MOST_IN_RANGE = 20
_GRID = np.linspace(0, 1, 401)


def _panel(ax: Any, x_title: str, y_title: str) -> tuple[Canvas, "Axes"]:
    canvas = Canvas(ax, [y_title], 4.8, 4.4)
    canvas.axes[0].set(xlabel=x_title, ylabel=y_title)
    return canvas, canvas.axes[0]


def _spread(by_fold: Array) -> tuple[Array, str]:
    """The low and the high edge of the folds' values, and what they are."""
    n_folds = len(by_fold)
    tail, which = (0, "range") if n_folds <= _MOST_IN_RANGE else (0.05, "middle 90%")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        edges = np.quantile(by_fold, [tail, 1 - tail], axis=0)
        # This takes a Python call for each column, so it gets only those that need it.
        if (has_gaps := np.isnan(by_fold).any(axis=0)).any():
            edges[:, has_gaps] = np.nanquantile(by_fold[:, has_gaps], [tail, 1 - tail], axis=0)
    return edges, f"the {which} of {n_folds:,} folds"


def _draw_mean(canvas: Canvas, x: Array, by_fold: Array, **style: Any) -> None:
    """The mean of the folds, within their spread. It breaks off where any is undefined."""
    (axes,) = canvas.axes
    is_defined = np.isfinite(by_fold).any(axis=1)
    canvas.note_undefined(np.where(is_defined, 0, np.nan), "fold")
    if not is_defined.any():
        return
    by_fold = by_fold[is_defined]
    mean = by_fold.mean(axis=0)
    (line,) = axes.plot(x, mean, **style)
    if len(by_fold) > 1:
        edges, meaning = _spread(by_fold)
        edges[:, np.isnan(mean)] = np.nan
        axes.fill_between(x, *edges, color=line.get_color(), alpha=0.2, linewidth=0)
        canvas.note(f"The mean, within {meaning}.")


def roc(false_positive_rate: Array, recall: Array, ax: Any) -> "Figure":
    canvas, axes = _panel(ax, "false positive rate", "true positive rate")
    # A good model's curve is steepest near zero.
    grid = _GRID**2
    by_fold = np.array(
        [
            np.interp(grid, [0, *x[::-1], 1], [0, *y[::-1], 1]) + 0 * (x[0] + y[0])
            for x, y in zip(false_positive_rate, recall, strict=True)
        ]
    )
    axes.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1)
    _draw_mean(canvas, np.append(0, grid), np.column_stack([0 * by_fold[:, 0], by_fold]))
    axes.set_title("ROC curve")
    return canvas.finish()


def _precision_at(recall: Array, precision: Array) -> Array:
    """At each recall of the grid, that of the highest threshold which reaches it."""
    places = np.searchsorted(recall[::-1], _GRID[1:])
    return np.append(precision[::-1], np.nan)[places] + 0 * recall[0]


def precision_recall(recall: Array, precision: Array, prevalence: float, ax: Any) -> "Figure":
    canvas, axes = _panel(ax, "recall", "precision")
    axes.axhline(prevalence, color="grey", linestyle="--", linewidth=1)
    _draw_mean(canvas, _GRID[1:], np.array(list(map(_precision_at, recall, precision))))
    axes.set(title="Precision against recall", xlim=(-0.03, 1.03))
    axes.update_datalim([(0, 0)])
    axes.autoscale(axis="y")
    return canvas.finish()


def by_threshold(metric: str, thresholds: Array, values: Array, ax: Any) -> "Figure":
    canvas, axes = _panel(ax, "threshold", metric)
    _draw_mean(canvas, thresholds, values, marker="." if len(thresholds) <= 30 else "")
    is_defined = np.isfinite(values)
    is_shown = is_defined[is_defined.any(axis=1)].all(axis=0) & np.isfinite(thresholds)
    if n_hidden := int(np.count_nonzero(~is_shown)):
        canvas.note(f"Left out, as undefined in some fold: {counted(n_hidden, 'threshold')}.")
    axes.set_title(f"{metric} by threshold")
    return canvas.finish()


def calibration(
    predicted: Array, observed: Array, by_fold: Array, expected_error: float, ax: Any
) -> "Figure":
    canvas, axes = _panel(ax, "mean predicted probability", "share that is positive")
    (line,) = axes.plot(predicted, observed, "o-", markersize=4)
    if len(by_fold) > 1:
        edges, meaning = _spread(by_fold)
        axes.vlines(predicted, *edges, color=line.get_color(), alpha=0.5)
        canvas.note(f"Bars: {meaning}.")
    # The probabilities of a rare event would fill only a corner of the whole square.
    most = max(predicted.max(), observed.max())
    axes.plot([0, most], [0, most], color="grey", linestyle="--", linewidth=1)
    axes.set_title(f"Calibration: expected error {as_text(expected_error)}")
    return canvas.finish()


def choices(metric: str, thresholds: Array, scores: Array, overall: float, ax: Any) -> "Figure":
    """Each fold's score at the threshold that the others chose, and the choice of them all."""
    canvas, axes = _panel(ax, "threshold that the other folds chose", f"the fold's {metric}")
    axes.plot(thresholds, scores, "o", markersize=marker_size(len(scores)))
    axes.axvline(overall, color="grey", linestyle="--", linewidth=1)
    axes.locator_params(axis="x", nbins=5)
    axes.set_title(f"Threshold {as_text(overall)}, {metric} {as_text(scores.mean())}")
    canvas.note_undefined(scores, "fold")
    if n_infinite := int(np.count_nonzero(np.isinf(thresholds))):
        canvas.note(f"Left out, with an infinite threshold: {counted(n_infinite, 'fold')}.")
    return canvas.finish()
