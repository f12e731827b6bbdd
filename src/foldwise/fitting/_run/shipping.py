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
_FEW_BYTES = 1 << 20


class _Unpickled:
    """The fields of a `RunData` that a worker has unpickled. They last while a timer holds them."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self._timer: threading.Timer | None = None

    def keep_a_while(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = threading.Timer(_SECONDS_KEPT, setattr, (self, "_timer", None))
        self._timer.daemon = True
        self._timer.start()


_kept: "weakref.WeakValueDictionary[str, _Unpickled]" = weakref.WeakValueDictionary()


class Shipment:
    """A run's data as an argument of its tasks. On threads, it is never pickled."""

    def __init__(self, data: RunData, unpickled: _Unpickled | None = None) -> None:
        self.data, self._unpickled, self._token = data, unpickled, uuid.uuid4().hex

    @cached
    def _packed(self) -> tuple[Array, list[Array], dict[str, Any]]:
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
        if self._unpickled is not None:
            self._unpickled.keep_a_while()


def _receive(token: str, pickled: Array, buffers: list[Array], arrays: dict[str, Any]) -> Shipment:
    # Nothing mapped may be kept, since joblib ends a run by waiting to delete its files. Data that
    # is mostly arrays is quicker to map again than to copy.
    is_mostly_arrays = sum(buffer.nbytes for buffer in buffers) > max(
        4 * pickled.nbytes, _FEW_BYTES
    )
    if is_mostly_arrays:
        return Shipment(RunData(**pickle.loads(pickled.data, buffers=buffers), **arrays))
    if (unpickled := _kept.get(token)) is None:
        fields = pickle.loads(pickled.data, buffers=map(np.array, buffers))
        unpickled = _kept[token] = _Unpickled(fields)
    return Shipment(RunData(**unpickled.fields, **arrays), unpickled)
