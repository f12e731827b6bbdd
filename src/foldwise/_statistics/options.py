"""What a call says about scoring, besides its columns."""

import numbers
from dataclasses import dataclass
from typing import Any

from .._typing import Array


@dataclass(frozen=True)
class Options:
    """The arguments of `fold_scores` of these names. `known_classes` exist even with no rows."""

    labels: Any = None
    pos_label: Any = None
    top_k: int = 2
    zero_division: Any = "warn"
    known_classes: Array | None = None

    def __post_init__(self) -> None:
        if self.zero_division not in ("warn", 0, 1) and not self.wants_nan:
            raise ValueError(
                f"zero_division must be 'warn', 0, 1 or nan, not {self.zero_division!r}."
            )
        if not isinstance(self.top_k, numbers.Integral) or self.top_k < 1:
            raise ValueError(f"k must be a whole number above 0, not {self.top_k!r}.")

    @property
    def wants_nan(self) -> bool:
        return bool(self.zero_division != self.zero_division)

    def zero_over_zero(self, default: float) -> float:
        return default if self.zero_division == "warn" else float(self.zero_division)
