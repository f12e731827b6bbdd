"""Keeping count of the segments for which no interval would cover as it should."""

from collections.abc import Callable

import numpy as np

from .._typing import Array


class NoIntervalError(Exception):
    """Every segment has been refused, so there is nothing left to work out."""


class Refusals:
    """`reason` is that of the segment `example`, and completes "it is nan, because"."""

    def __init__(self, n_segments: int) -> None:
        self.is_refused = np.zeros(n_segments, bool)
        self.example, self.reason = 0, ""

    def add(self, is_refused: Array, reason: Callable[[int], str]) -> None:
        """Refuse the marked segments. `reason` is called at once, for one of them at most."""
        if not is_refused.any():
            return
        if not self.reason:
            self.example = int(is_refused.argmax())
            self.reason = reason(self.example)
        self.is_refused |= is_refused
        if self.is_refused.all():
            raise NoIntervalError
