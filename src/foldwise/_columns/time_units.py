"""Times in different units, which NumPy casts to the finer one even if they overflow it."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from .._typing import Array

_SECONDS_A_UNIT = {
    "W": Fraction(7 * 86_400),
    "D": Fraction(86_400),
    "h": Fraction(3600),
    "m": Fraction(60),
    "s": Fraction(1),
    "ms": Fraction(1, 10**3),
    "us": Fraction(1, 10**6),
    "ns": Fraction(1, 10**9),
    "ps": Fraction(1, 10**12),
    "fs": Fraction(1, 10**15),
    "as": Fraction(1, 10**18),
}


def seconds(time: np.datetime64 | np.timedelta64) -> Fraction:
    """A duration, or a time since 1970, exactly."""
    unit, count = np.datetime_data(time.dtype)
    if unit in ("Y", "M"):
        return seconds(time.astype(f"{time.dtype.kind}8[D]"))
    return int(time.astype(np.int64)) * count * _SECONDS_A_UNIT[unit]


def require_representable(name: str, fine: Array, coarse: Array) -> None:
    """Refuse times that wrapped round when NumPy gave them all the finest of their units."""
    wrapped = (fine.astype(coarse.dtype) != coarse) & ~np.isnat(coarse)
    if wrapped.any():
        raise ValueError(
            f"{name} holds {coarse[wrapped][0]}, which does not fit in the {fine.dtype} that its "
            "other times need. Round them all to microseconds, or replace the far-off ones."
        )


def checked_times(pieces: Sequence[Any], joined: Array, name: str) -> Array:
    """`joined`, which NumPy made of the `pieces`, unless a time among them wrapped round."""
    if joined.dtype.kind not in "mM":
        return joined
    dtypes = {getattr(piece, "dtype", None) for piece in pieces}
    days = f"{joined.dtype.kind}8[D]"
    if len(dtypes) > 1 and np.can_cast(days, joined.dtype):
        in_days = np.hstack([np.array(piece, days) for piece in pieces])
        require_representable(name, joined, in_days)
    return joined
