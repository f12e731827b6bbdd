"""Types that every layer shares."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Split: TypeAlias = tuple[Array, Array]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


class Rows(Protocol):
    """Anything that has a length and gives an array for a slice of its rows."""

    def __len__(self) -> int: ...

    def __getitem__(self, block: slice, /) -> Array: ...


class Matrix(NamedTuple):
    """Rows of floats in any layout, for which a kernel is compiled once.

    Item ``[i, j]`` is ``items[i * row_step + j * column_step]``.
    """

    items: Array
    width: int
    row_step: int
    column_step: int
