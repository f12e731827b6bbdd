"""Memory that each thread uses again from block to block.

Dask's workers give freed memory back to the system at once, and touching it anew can take as long
as the work on it.
"""

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

from .._typing import Array


class Scratch(threading.local):
    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def empty(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
        """An array that lasts until this thread next asks for one of that `name`."""
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or len(self._buffers[name]) < n_bytes:
            self._buffers.pop(name, None)
            self._buffers[name] = np.empty(n_bytes, np.uint8)
        return self._buffers[name][:n_bytes].view(dtype).reshape(shape)
