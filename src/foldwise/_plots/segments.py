"""Scores and intervals by segment. `by` has each column's values, and `sizes` are in rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._display import as_text
from .._typing import Array
from .canvas import Canvas, label_rows, short
from .intervals import MOST_ROWS, canvas_for_rows, draw_bounds, note_missing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _listed(
    by: Mapping[str, Array], sizes: Array, panels: list[str], ax: Any
) -> tuple[Canvas, Array]:
    """Panels with the segments down their sides, and which segments those are."""
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_ROWS])
    names = (", ".join(as_text(values[segment]) for values in by.values()) for segment in shown)
    labels = [
        f"{short(name, 40)} ({size:,})" for name, size in zip(names, sizes[shown], strict=True)
    ]
    canvas = canvas_for_rows(ax, panels, labels)
    for axes in canvas.axes:
        label_rows(axes, labels, f"{short(', '.join(by))} (rows)", MOST_ROWS)
        axes.grid(axis="y", alpha=0.2)
    if len(shown) < len(sizes):
        share = 1 - sizes[shown].sum() / sizes.sum()
        canvas.note(
            f"Left out: the {len(sizes) - len(shown):,} smallest of {len(sizes):,} segments, with "
            f"{share:.0%} of the rows."
        )
    return canvas, shown


def scores(
    by: Mapping[str, Array], sizes: Array, panels: Mapping[str, tuple[Array, Array]], ax: Any
) -> "Figure":
    """`panels` has each metric's values by segment and fold, and its pooled ones."""
    canvas, shown = _listed(by, sizes, list(panels), ax)
    rows = np.arange(len(shown))
    for axes, (metric, (cells, pooled)) in zip(canvas.axes, panels.items(), strict=False):
        if (n_folds := cells.shape[1]) > 1:
            axes.plot(cells[shown].ravel(), rows.repeat(n_folds), ".", color="grey", alpha=0.4)
        axes.plot(pooled[shown], rows, "o", color="C0")
        axes.set_title(short(metric), parse_math=False)
        axes.set_xlabel("pooled, and in grey each fold" if n_folds > 1 else "score")
        axes.locator_params(axis="x", nbins=5)
        canvas.note_undefined(pooled[shown], "segment", axes)
    return canvas.finish()


def intervals(
    by: Mapping[str, Array], sizes: Array, metric: str, bounds: Array, level: float, ax: Any
) -> "Figure":
    canvas, shown = _listed(by, sizes, [metric], ax)
    (axes,) = canvas.axes
    draw_bounds(axes, bounds[:, shown], np.arange(len(shown)))
    axes.set(xlabel=metric, title=f"{100 * level:g}% intervals")
    note_missing(canvas, bounds[:, shown], "segment")
    return canvas.finish()
