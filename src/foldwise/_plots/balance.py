"""Where the folds lie along the rows, and what each holds."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._typing import Array
from .canvas import (
    LONGEST_LABEL,
    MOST_TICKS,
    Canvas,
    add_legend,
    label_rows,
    marker_size,
    room_for,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CLASSES_DRAWN = 9
_WHERE, _WHAT = "where the folds lie", "what each fold holds"


class Contents(NamedTuple):
    """The attributes of `Balance`, where `sizes` are its rows."""

    sizes: Array
    classes: Array | None
    counts: Array | None
    quantiles: Array | None


def _least_even(contents: Contents) -> dict[Any, Array]:
    """For the classes that are drawn, each fold's share of their rows."""
    if contents.classes is None or contents.counts is None:
        return {}
    shares = contents.counts / np.maximum(contents.counts.sum(axis=0), 1)
    shown = np.sort(np.argsort(-shares.std(axis=0), kind="stable")[:_CLASSES_DRAWN])
    return {contents.classes[code]: shares[:, code] for code in shown}


def balance(names: Array, layout: Array | None, contents: Contents, ax: Any) -> "Figure":
    """A `layout` of None is one that would show only noise."""
    shares = _least_even(contents)
    labels = [short(name, 2 * LONGEST_LABEL) for name in names[:MOST_TICKS]]
    width = 4.6 + room_for(labels) + room_for([*map(short, shares)])
    canvas = Canvas(ax, [_WHAT] if layout is None else [_WHAT, _WHERE], width, 3.6)
    # What the folds hold is the last panel to be left out, but it is drawn on the right.
    content_axes = canvas.axes[-1]
    if layout is None:
        canvas.note(f"Left out: {_WHERE}, as they are spread evenly.")
    elif len(canvas.axes) > 1:
        _draw_layout(canvas.axes[0], layout, contents.sizes)
    if contents.quantiles is not None:
        _draw_quantiles(content_axes, contents.quantiles)
    else:
        _draw_shares(content_axes, contents.sizes, shares)
    if contents.classes is not None and (n_classes := len(contents.classes)) > len(shares):
        left_out = f"the most even {n_classes - len(shares):,} of {n_classes:,} classes"
        canvas.note(f"Left out: {left_out}.", content_axes)
    for axes in canvas.axes:
        label_rows(axes, names, "fold")
    return canvas.finish()


def _draw_layout(axes: "Axes", layout: Array, sizes: Array) -> None:
    """Shade each fold's share of each stretch of the rows."""
    extent = (0, sizes.sum(), len(sizes) - 0.5, -0.5)
    image = axes.imshow(
        layout, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest", extent=extent
    )
    axes.figure.colorbar(image, ax=axes, label="share of the rows there")
    axes.set(title="Where the folds lie", xlabel="row")
    axes.locator_params(axis="x", nbins=5)


def _draw_quantiles(axes: "Axes", quantiles: Array) -> None:
    """Draw a box and whiskers for the target in each fold."""
    k = len(quantiles)
    folds = np.arange(k)
    low, lower_quartile, median, upper_quartile, high = quantiles.T
    axes.hlines(folds, low, high, linewidth=min(1.5, 30 / k))
    axes.hlines(folds, lower_quartile, upper_quartile, linewidth=min(7, 100 / k))
    axes.plot(median, folds, "|", color="C1", markersize=min(12, 150 / k), markeredgewidth=2)
    axes.set(title="The target in each fold", xlabel="5, 25, 50, 75 and 95% quantiles")


def _draw_shares(axes: "Axes", sizes: Array, shares: dict[Any, Array]) -> None:
    """Mark each fold's share of the rows, and of each class."""
    k = len(sizes)
    folds = np.arange(k)
    # Against an even share, a rare class shows as clearly as a common one.
    marks = axes.plot(sizes * k / sizes.sum(), folds, "k|", markersize=min(14, 150 / k), zorder=3)
    for by_fold in shares.values():
        marks += axes.plot(by_fold * k, folds, "o", alpha=0.8, markersize=marker_size(k))
    axes.axvline(1, color="grey", linestyle="--", linewidth=1)
    axes.set(title="What each fold holds", xlabel="times an even share")
    left, right = axes.get_xlim()
    axes.set_xlim(min(left, 0.95), max(right, 1.05))
    add_legend(
        axes,
        marks,
        ["all rows", *shares],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        markerscale=6 / marker_size(k),
    )
