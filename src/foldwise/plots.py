"""Pictures of results. Each function takes plain arrays and returns a matplotlib figure."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._display import as_text
from ._messages import counted
from ._typing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_TICKS = 12
_MOST_PANELS_ACROSS = 3
_LONGEST_LABEL = 30


def _new_figure(n_panels: int, panel_width: float, panel_height: float) -> "Figure":
    """A figure whose ``axes`` are a grid of empty panels."""
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib, from the extra foldwise[plot]. In a clone of foldwise, "
            'run: pip install ".[plot]"'
        ) from error
    across = min(n_panels, _MOST_PANELS_ACROSS)
    down = math.ceil(n_panels / across)
    figure = plt.figure(figsize=(panel_width * across, panel_height * down), layout="constrained")
    for panel in range(n_panels):
        figure.add_subplot(down, across, panel + 1)
    return figure


def _label_ticks(axis: "Axis", names: Array) -> None:
    """Label positions 0, 1, ... with `names`, leaving some out if there are many."""
    positions = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
    axis.set_ticks(positions, [as_text(names[i]) for i in positions], parse_math=False)


def _label_folds(axes: "Axes", names: Array) -> None:
    """List the folds down the y axis, the first at the top."""
    _label_ticks(axes.yaxis, names)
    axes.set(ylabel="fold", ylim=(len(names) - 0.5, -0.5))


def scores(values: dict[str, Array], names: Array, classes: Array | None) -> "Figure":
    """A panel for each metric: its folds and their mean, or the summed confusion matrix."""
    # Time windows have long names, which would otherwise squeeze the panels.
    longest = min(max(len(as_text(name)) for name in names[:_MOST_TICKS]), 2 * _LONGEST_LABEL)
    figure = _new_figure(len(values), 3.6 + 0.08 * max(longest - 4, 0), 3)
    for axes, (metric, by_fold) in zip(figure.get_axes(), values.items(), strict=True):
        axes.set_title(as_text(metric), parse_math=False)
        if classes is not None and by_fold.ndim > 1:
            _draw_confusion_matrix(axes, by_fold.sum(axis=0), classes)
        else:
            _draw_fold_scores(axes, by_fold, names)
    return figure


def _draw_confusion_matrix(axes: "Axes", counts: Array, classes: Array) -> None:
    axes.figure.colorbar(axes.imshow(counts, cmap="Blues", vmin=0))
    axes.set(xlabel="predicted", ylabel="true")
    _label_ticks(axes.xaxis, classes)
    _label_ticks(axes.yaxis, classes)


def _draw_fold_scores(axes: "Axes", by_fold: Array, names: Array) -> None:
    axes.plot(by_fold, np.arange(len(by_fold)), "o")
    axes.axvline(by_fold.mean(), color="grey", linestyle="--")
    axes.set_xlabel(f"mean {as_text(by_fold.mean())}")
    axes.locator_params(axis="x", nbins=4)
    _label_folds(axes, names)


def search(
    candidates: Sequence[Mapping[str, Any]], means: Array, spreads: Array, metric: str, best: Any
) -> "Figure":
    """A panel for each parameter that varies. `best` is the chosen candidate's place, or None."""
    names = list(dict.fromkeys(name for settings in candidates for name in settings))
    varied = [name for name in names if len({repr(c.get(name, ...)) for c in candidates}) > 1]
    figure = _new_figure(len(varied or names), 4.4, 3.4)
    for axes, name in zip(figure.get_axes(), varied or names, strict=True):
        rows = np.array([row for row, settings in enumerate(candidates) if name in settings])
        places, is_numeric = _place_values(axes, [candidates[row][name] for row in rows])
        is_scored = np.isfinite(means[rows])
        rows, places = rows[is_scored], places[is_scored]
        best_first = np.argsort(-means[rows], kind="stable")
        distinct, firsts = np.unique(places[best_first], return_index=True)
        tops = rows[best_first[firsts]]
        axes.plot(places, means[rows], ".", color="grey", alpha=0.4)
        style = "o-" if is_numeric and len(distinct) <= _MOST_TICKS else "o"
        axes.errorbar(distinct, means[tops], spreads[tops], fmt=style, markersize=4, linewidth=1)
        axes.plot(
            places[rows == best],
            means[rows[rows == best]],
            "*",
            markersize=13,
            color="C1",
            zorder=3,
        )
        axes.set_xlabel(as_text(name), parse_math=False)
        axes.set_ylabel(as_text(metric), parse_math=False)
    n_failed = int(np.count_nonzero(~np.isfinite(means)))
    figure.suptitle(
        "The best at each value, ± 1 std over folds"
        + (f"\nLeft out, with no score: {counted(n_failed, 'candidate')}" if n_failed else ""),
        fontsize="medium",
    )
    return figure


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
    labels = [t if len(t) <= _LONGEST_LABEL else t[: _LONGEST_LABEL - 1] + "…" for t in place_of]
    _label_ticks(axes.xaxis, np.array(labels))
    axes.set_xlim(-0.5, len(labels) - 0.5)
    if sum(map(len, labels)) > _LONGEST_LABEL:
        for label in axes.get_xticklabels():
            label.set(rotation=30, horizontalalignment="right", rotation_mode="anchor")
    return np.array([place_of[text] for text in texts]), False


def interval(
    name: str, estimate: float, low: float, high: float, level: float, p_value: float | None
) -> "Figure":
    """An estimate and its bounds. With a `p_value`, it is a difference, and zero is marked."""
    figure = _new_figure(1, 5, 1.6)
    (axes,) = figure.axes
    axes.plot([low, high], [0, 0], "|-", color="C0", markersize=14)
    axes.plot(estimate, 0, "o", color="C0")
    axes.set(yticks=[], xlabel=name, title=f"{100 * level:g}% interval")
    if p_value is not None:
        axes.axvline(0, color="grey", linestyle="--")
        axes.set_xlabel(f"{name}, b minus a (p = {p_value:.2g})")
    return figure


def balance(
    names: Array, sizes: Array, layout: Array, shares: dict[Any, Array], quantiles: Array | None
) -> "Figure":
    """Where the folds lie along the rows, and what each holds."""
    figure = _new_figure(2, 5, 3.2)
    layout_axes, content_axes = figure.axes
    _draw_layout(layout_axes, layout, sizes)
    if quantiles is not None:
        _draw_quantiles(content_axes, quantiles)
    else:
        _draw_shares(content_axes, sizes, shares)
    _label_folds(layout_axes, names)
    _label_folds(content_axes, names)
    return figure


def _draw_layout(axes: "Axes", layout: Array, sizes: Array) -> None:
    """Shade each fold's share of each stretch of the rows."""
    extent = (0, sizes.sum(), len(sizes) - 0.5, -0.5)
    image = axes.imshow(
        layout, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest", extent=extent
    )
    axes.figure.colorbar(image, label="share of the rows there")
    axes.set(title="Where the folds lie", xlabel="row")
    axes.locator_params(axis="x", nbins=5)


def _draw_quantiles(axes: "Axes", quantiles: Array) -> None:
    """Draw a box and whiskers for the target in each fold."""
    k = len(quantiles)
    folds = np.arange(k)
    low, lower_quartile, median, upper_quartile, high = quantiles.T
    axes.hlines(folds, low, high)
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
        marks += axes.plot(by_fold * k, folds, "o", alpha=0.8, markersize=min(6, 1 + 100 / k))
    axes.axvline(1, color="grey", linestyle="--", linewidth=1)
    axes.set(title="What each fold holds", xlabel="times an even share")
    left, right = axes.get_xlim()
    axes.set_xlim(min(left, 0.95), max(right, 1.05))
    # The labels are set afterwards, since matplotlib gives "_" and "$" in them special meanings.
    blanks = [""] * len(marks)
    legend = axes.legend(marks, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for entry, label in zip(legend.get_texts(), ["all rows", *shares], strict=True):
        entry.set(text=as_text(label), parse_math=False)
