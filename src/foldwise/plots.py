"""Pictures of results. Each function takes plain arrays and returns a matplotlib figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._display import as_text
from ._typing import Array

_MOST_TICKS = 12


def _panels(n: int, width: float, height: float) -> tuple[Any, list[Any]]:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib, from the extra foldwise[plot]. In a clone of foldwise, "
            'run: pip install ".[plot]"'
        ) from error
    columns = min(n, 3)
    rows = -(-n // columns)
    figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n)]


def _ticks(axis: Any, names: Array | Sequence[Any]) -> None:
    at = range(0, len(names), -(-len(names) // _MOST_TICKS))
    axis.set_ticks(at, [as_text(names[i]) for i in at], parse_math=False)


def _fold_axis(axes: Any, names: Array) -> None:
    _ticks(axes.yaxis, names)
    axes.set(ylabel="fold", ylim=(len(names) - 0.5, -0.5))


def scores(values: dict[str, Array], names: Array, classes: Array | None) -> Any:
    """A panel for each metric: its folds and their mean, or the summed confusion matrix."""
    figure, panels = _panels(len(values), 3.6, 3)
    for axes, (name, own) in zip(panels, values.items(), strict=True):
        axes.set_title(as_text(name), parse_math=False)
        if classes is not None and own.ndim > 1:
            figure.colorbar(axes.imshow(own.sum(axis=0), cmap="Blues", vmin=0))
            axes.set(xlabel="predicted", ylabel="true")
            _ticks(axes.xaxis, classes)
            _ticks(axes.yaxis, classes)
            continue
        axes.plot(own, np.arange(len(own)), "o")
        axes.axvline(own.mean(), color="grey", linestyle="--")
        axes.set_xlabel(f"mean {as_text(own.mean())}")
        axes.locator_params(axis="x", nbins=4)
        _fold_axis(axes, names)
    return figure


def interval(
    name: str, estimate: float, low: float, high: float, level: float, p_value: float | None
) -> Any:
    """An estimate and its bounds. With a `p_value`, it is a difference, and zero is marked."""
    figure, (axes,) = _panels(1, 5, 1.6)
    axes.plot([low, high], [0, 0], "|-", color="C0", markersize=14)
    axes.plot(estimate, 0, "o", color="C0")
    axes.set(yticks=[], xlabel=name, title=f"{100 * level:g}% interval")
    if p_value is not None:
        axes.axvline(0, color="grey", linestyle="--")
        axes.set_xlabel(f"{name}, b minus a (p = {p_value:.2g})")
    return figure


def balance(
    names: Array, sizes: Array, layout: Array, shares: dict[Any, Array], quantiles: Array | None
) -> Any:
    """Where the folds lie along the rows, and what each holds."""
    figure, (where, what) = _panels(2, 5, 3.2)
    n, k = sizes.sum(), len(names)
    image = where.imshow(
        layout,
        cmap="Blues",
        vmin=0,
        aspect="auto",
        interpolation="nearest",
        extent=(0, n, k - 0.5, -0.5),
    )
    figure.colorbar(image, label="share of the rows there")
    where.set(title="Where the folds lie", xlabel="row")
    where.locator_params(axis="x", nbins=5)
    folds = np.arange(k)
    if quantiles is not None:
        what.hlines(folds, quantiles[:, 0], quantiles[:, -1])
        what.hlines(folds, quantiles[:, 1], quantiles[:, -2], linewidth=min(7, 100 / k))
        what.plot(
            quantiles[:, 2], folds, "|", color="C1", markersize=min(12, 150 / k), markeredgewidth=2
        )
        what.set(title="The target in each fold", xlabel="5, 25, 50, 75 and 95% quantiles")
    else:
        # Against an even share, a rare class shows as clearly as a common one.
        (rows,) = what.plot(sizes * k / n, folds, "k|", markersize=min(14, 150 / k), zorder=3)
        marks = [
            what.plot(own * k, folds, "o", alpha=0.8, markersize=min(6, 1 + 100 / k))[0]
            for own in shares.values()
        ]
        what.axvline(1, color="grey", linestyle="--", linewidth=1)
        what.set(title="What each fold holds", xlabel="times an even share")
        left, right = what.get_xlim()
        what.set_xlim(min(left, 0.95), max(right, 1.05))
        legend = what.legend(
            [rows, *marks],
            [""] * (1 + len(marks)),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
        for entry, label in zip(legend.get_texts(), ["all rows", *shares], strict=True):
            entry.set(text=as_text(label), parse_math=False)
    _fold_axis(where, names)
    _fold_axis(what, names)
    return figure
