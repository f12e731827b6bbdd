"""Estimates with their bounds. `bounds` has three rows: the estimates, the lows and the highs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._messages import counted
from .._typing import Array
from .canvas import LONGEST_LABEL, Canvas, label_rows, room_for, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ROWS = 30


def canvas_for_rows(ax: Any, panels: Sequence[str], labels: Sequence[str]) -> Canvas:
    """Panels that are tall and wide enough to list all the `labels` down their sides."""
    width = 4.2 + room_for([short(label, 2 * LONGEST_LABEL) for label in labels])
    return Canvas(ax, panels, width, 1.9 + 0.2 * len(labels))


def draw_bounds(axes: "Axes", bounds: Array, rows: Array, color: str = "C0") -> None:
    """An estimate that has no bounds is hollow."""
    estimate, low, high = bounds
    axes.hlines(rows, low, high, color=color)
    axes.plot(np.append(low, high), np.tile(rows, 2), "|", color=color, markersize=7)
    has_bounds = np.isfinite(low)
    axes.plot(estimate[has_bounds], rows[has_bounds], "o", color=color)
    axes.plot(estimate[~has_bounds], rows[~has_bounds], "o", color=color, fillstyle="none")
    axes.locator_params(axis="x", nbins=5)


def note_missing(canvas: Canvas, bounds: Array, noun: str) -> None:
    estimate, low, _ = bounds
    if (np.isfinite(estimate) & np.isnan(low)).any():
        canvas.note("Hollow: too little data for an interval.")
    canvas.note_undefined(estimate, noun)


def interval(name: str, bounds: Array, level: float, p_value: float | None, ax: Any) -> "Figure":
    """With a `p_value`, it is of a difference, and zero is marked."""
    canvas = Canvas(ax, [name], 5, 1.7)
    (axes,) = canvas.axes
    draw_bounds(axes, bounds[:, None], np.zeros(1))
    axes.set(yticks=[], xlabel=name, title=f"{100 * level:g}% interval")
    if p_value is not None:
        axes.axvline(0, color="grey", linestyle="--")
        axes.set_xlabel(f"{name}, b minus a (p = {p_value:.2g})")
    note_missing(canvas, bounds[:, None], "estimate")
    return canvas.finish()


def leaderboard(
    name: str, models: Sequence[Any], bounds: Array, p_values: Array, level: float, ax: Any
) -> "Figure":
    """The models come best first."""
    labels, bounds = [str(model) for model in models[:MOST_ROWS]], bounds[:, :MOST_ROWS]
    canvas, is_worse = canvas_for_rows(ax, [name], labels), p_values[:MOST_ROWS] < 1 - level
    (axes,) = canvas.axes
    for is_drawn, color in ((~is_worse, "C0"), (is_worse, "grey")):
        draw_bounds(axes, bounds[:, is_drawn], np.flatnonzero(is_drawn), color)
    axes.axvline(bounds[0, 0], color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel=name, title=f"{100 * level:g}% intervals")
    label_rows(axes, labels, "", MOST_ROWS)
    if is_worse.any():
        canvas.note(f"Grey: worse than the best, with p < {1 - level:.2g}.")
    if len(models) > MOST_ROWS:
        canvas.note(f"Left out: the last {counted(len(models) - MOST_ROWS, 'model')}.")
    note_missing(canvas, bounds, "model")
    return canvas.finish()
