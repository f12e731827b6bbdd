"""Inputs of any shape, and the cases that multiply some of their sizes by ten."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

import foldwise as fw

from ..base import SCALE, rng

FACTOR = 10
# A scaled-down run goes no lower than these, at which every call still has something to do.
_LEAST = {"rows": 300, "groups": 40}
_LEAST_OF_OTHERS = 3


@dataclass
class Shape:
    """Sizes, and columns of those sizes. The labels of a multilabel target count as outputs."""

    rows: int = 200_000
    classes: int = 2
    folds: int = 5
    groups: int = 1000
    outputs: int = 1
    features: int = 4
    candidates: int = 3
    segments: int = 10
    thresholds: int = 100
    repeats: int = 2

    @cached_property
    def _random(self):
        return rng()

    def codes(self, size):
        """Each of 0 to `size` - 1 about equally often, in a new random order."""
        return self._random.permutation(self.rows) % size

    def numbers(self, width):
        return self._random.uniform(0.1, 1, (self.rows, width)).squeeze()

    def guesses(self, truth):
        """The truth, but for three rows in ten."""
        guesses, is_wrong = truth.copy(), self.codes(10) < 3
        guesses[is_wrong] = truth[::-1][is_wrong]
        return guesses

    def chances(self):
        odds = self.numbers(self.classes)
        odds[np.arange(self.rows), self.y] += 0.3
        odds /= odds.sum(axis=1, keepdims=True)
        return odds[:, 1].copy() if self.classes == 2 else odds

    def indicators(self):
        """A sparse matrix with up to three labels a row."""
        labels = np.concatenate([self.codes(self.outputs) for _ in range(3)])
        ones = np.ones(len(labels), bool), (np.tile(np.arange(self.rows), 3), labels)
        return sparse.csr_array(ones, shape=(self.rows, self.outputs)).astype(np.int8)

    @cached_property
    def y(self):
        return self.codes(self.classes)

    @cached_property
    def cv(self):
        return fw.Folds(self.codes(self.folds))


class Faster(NamedTuple):
    """Why a job must itself grow by more than its input, and by how much."""

    factor: int
    reason: str


@dataclass
class Growth:
    """`build` takes a `Shape` and gives the call to measure. `covers` are its public names."""

    job: str
    covers: list[str]
    build: Callable[[Shape], Callable[[], object]]
    sizes: dict[str, int]
    axes: list[str]
    faster: Faster | None = None

    @property
    def name(self):
        return f"{self.job}: {' and '.join(self.axes)}"

    def shapes(self):
        """The smaller and the larger."""
        full = vars(Shape(**self.sizes))
        least = {axis: min(size, _LEAST.get(axis, _LEAST_OF_OTHERS)) for axis, size in full.items()}
        small = Shape(**{axis: max(int(size * SCALE), least[axis]) for axis, size in full.items()})
        return small, replace(small, **{axis: FACTOR * getattr(small, axis) for axis in self.axes})


def along(axes, faster=None, **sizes):
    """One way to grow: the `axes`, between spaces, all at once, from these sizes.

    Classes that grow within fixed rows may hide behind them, so most also grow with the rows.
    """
    return sizes, axes.split(), faster


def cases(job, covers, build, *ways, **sizes):
    """A case for each of the `ways`. These `sizes` hold where a way gives none."""
    return [
        Growth(job, covers.split(), build, sizes | own, axes, faster) for own, axes, faster in ways
    ]


def shown(result, *methods):
    """A call of all that a user may do with a result, but for drawing it."""

    def call():
        for name in ("__repr__", "_repr_html_", "to_dict", *methods):
            if callable(found := getattr(result, name)):
                found()

    return call


def drawn(result, *arguments):
    """A call that plots a result and renders the picture."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def call():
        figure = Figure()
        result.plot(*arguments, ax=figure.subplots(1, 1 + isinstance(result, fw.Balance)))
        # Rendering takes most of a scaled-down run, and checks nothing of ours.
        if SCALE == 1:
            FigureCanvasAgg(figure).draw()

    return call
