"""The scores of a search's candidates."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._messages import counted
from .._typing import Array
from .canvas import MOST_TICKS, Canvas, label_ticks, short, slant_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def search(
    candidates: Sequence[Mapping[str, Any]],
    means: Array,
    spreads: Array,
    metric: str,
    best: Any,
    ax: Any,
) -> "Figure":
    """A panel for each parameter that varies. `best` is the chosen candidate's place, or None."""
    names = list(dict.fromkeys(name for settings in candidates for name in settings))
    varied = [name for name in names if len({repr(c.get(name, ...)) for c in candidates}) > 1]
    canvas = Canvas(ax, varied or names, 4.4, 3.8)
    for axes, name in zip(canvas.axes, varied or names, strict=False):
        rows = np.array([row for row, settings in enumerate(candidates) if name in settings])
        places, is_numeric = _place_values(axes, [candidates[row][name] for row in rows])
        is_scored = np.isfinite(means[rows])
        rows, places = rows[is_scored], places[is_scored]
        best_first = np.argsort(-means[rows], kind="stable")
        distinct, firsts = np.unique(places[best_first], return_index=True)
        tops = rows[best_first[firsts]]
        axes.plot(places, means[rows], ".", color="grey", alpha=0.4)
        style = "o-" if is_numeric and len(distinct) <= MOST_TICKS else "o"
        axes.errorbar(distinct, means[tops], spreads[tops], fmt=style, markersize=4, linewidth=1)
        axes.plot(
            places[rows == best],
            means[rows[rows == best]],
            "*",
            markersize=13,
            color="C1",
            zorder=3,
        )
        axes.set_xlabel(short(name, 45), parse_math=False)
        axes.set_ylabel(short(metric), parse_math=False)
    canvas.note("The best at each value, ± 1 std over folds.")
    if n_failed := int(np.count_nonzero(~np.isfinite(means))):
        canvas.note(f"Left out, with no score: {counted(n_failed, 'candidate')}.")
    return canvas.finish()


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _place_values(axes: "Axes", values: list[Any]) -> tuple[Array, bool]:
    """Where each of a parameter's values lies along the x axis, and whether they are numbers."""
    if all(map(_is_number, values)):
        places = np.array(values, float)
        if places.min() > 0 and places.max() >= 50 * places.min():
            axes.set_xscale("log")
        else:
            axes.locator_params(axis="x", integer=bool((places % 1 == 0).all()))
        return places, True
    texts = [" ".join(str(value).split()) for value in values]
    ranks = {text: v if _is_number(v) else math.inf for text, v in zip(texts, values, strict=True)}
    place_of = {text: place for place, text in enumerate(sorted(ranks, key=ranks.__getitem__))}
    label_ticks(axes.xaxis, list(place_of))
    axes.set_xlim(-0.5, len(place_of) - 0.5)
    slant_ticks(axes)
    return np.array([place_of[text] for text in texts]), False
