"""Panels to draw on, and putting users' text on them as text."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._display import as_text
from .._messages import counted
from .._typing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

MOST_TICKS = 12
LONGEST_LABEL = 30
_MOST_PANELS_ACROSS = 3
_NOTE_LETTERS_AN_INCH, _MOST_NAMED = 16, 4


def short(value: Any, longest: int = LONGEST_LABEL) -> str:
    """A label with its middle left out if it is long, since names often differ at their ends."""
    text, half = as_text(value), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def room_for(labels: Sequence[str]) -> float:
    """The inches that labels down the side take."""
    return 0.075 * max(map(len, labels), default=0)


class Canvas:
    """An `axes` for each of the named `panels`, or for as many as the user's `ax` holds.

    `finish` writes the notes, under the first panel unless they are for another.
    """

    def __init__(self, ax: Any, panels: Sequence[Any], width: float, height: float) -> None:
        self.axes = _new_axes(len(panels), width, height) if ax is None else _given_axes(ax)
        self.axes, self._notes = self.axes[: len(panels)], dict["Axes", list[str]]()
        if left_out := [short(name) for name in panels[len(self.axes) :]]:
            n_more = len(left_out) - _MOST_NAMED
            named = ", ".join(left_out[:_MOST_NAMED]) + f" and {n_more} more" * (n_more > 0)
            self.note(f"Left out, with no axes: {named}.")

    def note(self, text: str, axes: "Axes | None" = None) -> None:
        self._notes.setdefault(axes or self.axes[0], []).append(text)

    def note_undefined(self, values: Array, noun: str, axes: "Axes | None" = None) -> None:
        if n_undefined := int(np.count_nonzero(~np.isfinite(values))):
            self.note(f"Left out, as undefined: {counted(n_undefined, noun)}.", axes)

    def finish(self) -> "Figure":
        for axes, notes in self._notes.items():
            inches = max(axes.get_window_extent().width / axes.figure.dpi, 2.5)
            width = int(_NOTE_LETTERS_AN_INCH * min(inches, 4))
            axes.annotate(
                "\n".join(textwrap.fill(note, width) for note in notes),
                xy=(0.5, 0),
                xycoords=axes.xaxis.label,
                xytext=(0, -4),
                textcoords="offset points",
                horizontalalignment="center",
                verticalalignment="top",
                fontsize="small",
                color="dimgrey",
                parse_math=False,
            )
        # The axes may lie in a subfigure, whose own figure is the whole one.
        return self.axes[0].figure.figure


def _new_axes(n_panels: int, width: float, height: float) -> list["Axes"]:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib, from the extra foldwise[plot]. In a clone of foldwise, "
            'run: pip install ".[plot]"'
        ) from error
    across = min(n_panels, _MOST_PANELS_ACROSS)
    down = math.ceil(n_panels / across)
    figure = plt.figure(figsize=(width * across, height * down), layout="constrained")
    return [figure.add_subplot(down, across, panel + 1) for panel in range(n_panels)]


def _given_axes(ax: Any) -> list["Axes"]:
    axes = np.ravel(np.array(ax, object)).tolist()
    if not axes or not all(hasattr(each, "xaxis") for each in axes):
        raise TypeError(f"ax must be a matplotlib Axes, or a sequence of them, not {ax!r}.")
    return axes


def label_ticks(
    axis: "Axis", names: Any, most: int = MOST_TICKS, longest: int = LONGEST_LABEL
) -> None:
    """Label positions 0, 1, ... with `names`, or with every so many if there are over `most`."""
    positions = range(0, len(names), math.ceil(len(names) / most))
    axis.set_ticks(positions, [short(names[i], longest) for i in positions], parse_math=False)


def label_rows(axes: "Axes", names: Any, title: str, most: int = MOST_TICKS) -> None:
    """List `names` down the y axis, the first at the top."""
    label_ticks(axes.yaxis, names, most, 2 * LONGEST_LABEL)
    axes.set_ylabel(title, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)


def slant_ticks(axes: "Axes") -> None:
    """Turn the labels of the x axis, if they would run into each other."""
    labels = axes.get_xticklabels()
    angle = 30 if len(labels) <= MOST_TICKS // 2 else 70
    if len(labels) * max(len(label.get_text()) + 1 for label in labels) > LONGEST_LABEL:
        for label in labels:
            label.set(rotation=angle, horizontalalignment="right", rotation_mode="anchor")


def marker_size(n_rows: int) -> float:
    return min(6, 1 + 100 / n_rows)


def add_legend(axes: "Axes", marks: Sequence[Any], labels: Sequence[Any], **place: Any) -> None:
    # The labels are set afterwards, since matplotlib gives "_" and "$" in them special meanings.
    legend = axes.legend(marks, [""] * len(marks), frameon=False, fontsize="small", **place)
    for entry, label in zip(legend.get_texts(), labels, strict=True):
        entry.set(text=short(label), parse_math=False)
