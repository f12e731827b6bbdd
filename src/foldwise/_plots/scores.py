"""Scores by fold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._display import as_text
from .._typing import Array
from .canvas import (
    LONGEST_LABEL,
    MOST_TICKS,
    Canvas,
    label_rows,
    label_ticks,
    marker_size,
    room_for,
    short,
    slant_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CLASSES_NAMED, _MOST_CLASSES_WITH_COUNTS = 16, 4


class Extras(NamedTuple):
    """For some metrics, the `bounds` of a 95% interval, and the `training` scores by fold."""

    bounds: Mapping[str, tuple[float, float]]
    training: Mapping[str, Array]


def by_fold(
    values: Mapping[str, Array], names: Array, classes: Array | None, extras: Extras, ax: Any
) -> "Figure":
    """A panel for each metric: its folds and their mean, or the summed confusion matrix."""
    labels = [short(name, 2 * LONGEST_LABEL) for name in names[:MOST_TICKS]]
    if classes is not None:
        labels += map(short, classes[:MOST_TICKS])
    height = 3.2 if len(names) > 1 or classes is not None else 1.8
    canvas = Canvas(ax, list(values), 3.4 + room_for(labels), height + (classes is not None))
    for axes, (metric, of_folds) in zip(canvas.axes, values.items(), strict=False):
        axes.set_title(short(metric), parse_math=False)
        if classes is not None and of_folds.ndim > 1:
            _draw_confusion_matrix(axes, of_folds.sum(axis=0), classes)
            if len(classes) > _MOST_CLASSES_NAMED:
                canvas.note(f"Only some of the {len(classes):,} classes are named.", axes)
            continue
        _draw_fold_scores(axes, of_folds, names)
        canvas.note_undefined(of_folds, "fold", axes)
        if np.isfinite(bounds := extras.bounds.get(metric, (np.nan, np.nan))).all():
            axes.axvspan(*bounds, color="C0", alpha=0.15, linewidth=0)
            axes.use_sticky_edges = False
            canvas.note("Shaded: the 95% interval of the mean.", axes)
        if metric in extras.training:
            size = marker_size(len(names))
            axes.plot(extras.training[metric], range(len(names)), "x", color="C1", markersize=size)
            canvas.note("Crosses: on the training rows.", axes)
    return canvas.finish()


def _draw_confusion_matrix(axes: "Axes", counts: Array, classes: Array) -> None:
    axes.figure.colorbar(axes.imshow(counts, cmap="Blues", vmin=0, aspect="auto"), ax=axes)
    axes.set(xlabel="predicted", ylabel="true")
    label_ticks(axes.xaxis, classes, _MOST_CLASSES_NAMED, LONGEST_LABEL // 2)
    label_ticks(axes.yaxis, classes, _MOST_CLASSES_NAMED)
    slant_ticks(axes)
    if len(classes) <= _MOST_CLASSES_WITH_COUNTS:
        # Beside a common class, colour alone would not show a rare one.
        for (true, predicted), count in np.ndenumerate(counts):
            color = "white" if count > counts.max() / 2 else "black"
            axes.text(predicted, true, f"{count:.6g}", color=color, ha="center", va="center")


def _draw_fold_scores(axes: "Axes", of_folds: Array, names: Array) -> None:
    axes.plot(of_folds, np.arange(len(names)), "o", markersize=marker_size(len(names)))
    axes.locator_params(axis="x", nbins=4)
    if len(names) == 1:
        axes.set(yticks=[], xlabel=as_text(of_folds[0]))
        return
    axes.axvline(of_folds.mean(), color="grey", linestyle="--")
    axes.set_xlabel(f"mean {as_text(of_folds.mean())}")
    label_rows(axes, names, "fold")
