"""Sending a run's data to each of joblib's workers once, however many tasks it takes there.

joblib pickles a task's arguments anew each time, except for large NumPy arrays, which it writes
once to a file that its processes map. So the data is pickled once, into such arrays. On Dask, it
scatters any large argument once, which serves if the data is one object that tells its size.
"""

import pickle
import threading
import uuid
import weakref
from typing import Any

import cloudpickle
import numpy as np

from ..._caching import cached
from ..._columns.taking import is_plain_array
from ..._typing import Array
from .data import RunData

# A worker is not told when a run ends, so it keeps the data for this long after each task.
_SECONDS_KEPT = 2
_received: "weakref.WeakValueDictionary[str, Shipment]" = weakref.WeakValueDictionary()


class Shipment:
    """A run's data as an argument of its tasks. On threads, it is never pickled."""

    def __init__(self, data: RunData, token: str | None = None) -> None:
        self.data, self._is_received = data, token is not None
        self._token = token or uuid.uuid4().hex
        self._keeper: threading.Timer | None = None

    @cached
    def _packed(self) -> tuple[Array, list[Array], dict[str, Array]]:
        # joblib sends a user's memory map by the name of its file, if it sees it.
        arrays = {name: value for name, value in vars(self.data).items() if is_plain_array(value)}
        others = {name: value for name, value in vars(self.data).items() if name not in arrays}
        buffers: list[pickle.PickleBuffer] = []
        pickled = cloudpickle.dumps(others, protocol=5, buffer_callback=buffers.append)
        as_arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        return np.frombuffer(pickled, np.uint8), as_arrays, arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self._token, *self._packed)

    def __sizeof__(self) -> int:
        pickled, buffers, arrays = self._packed
        return sum(array.nbytes for array in [pickled, *buffers, *arrays.values()])

    def keep_for_next_task(self) -> None:
        if self._is_received:
            if self._keeper is not None:
                self._keeper.cancel()
            self._keeper = threading.Timer(_SECONDS_KEPT, setattr, (self, "_keeper", None))
            self._keeper.daemon = True
            self._keeper.start()


def _receive(
    token: str, pickled: Array, buffers: list[Array], arrays: dict[str, Array]
) -> Shipment:
    if (shipment := _received.get(token)) is None:
        others = pickle.loads(pickled.data, buffers=buffers)
        shipment = _received[token] = Shipment(RunData(**others | arrays), token)
    return shipment
