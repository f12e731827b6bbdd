"""Which X and y the shortcut can read, and what the steps that treat each row alone make of X."""

import sys
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ...._blocks import is_dask
from ...._columns.taking import is_plain_array
from ...._frames import frame_columns, is_a, slice_rows
from .known_steps import UnsuitedError

_ROWS_IN_HEAD = 2


def _is_plain_number(dtype: Any) -> bool:
    # Some estimators read float32 of the other byte order as float64, and some do not.
    return bool(dtype.kind in "biu" or dtype == np.float32 or dtype.name == "float64")


def _require_numbers(head: Any) -> None:
    if is_a(head, "pandas", "DataFrame"):
        # A nullable type names its NumPy one. A sparse or a categorical type has none.
        dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in set(head.dtypes)]
    elif (columns := frame_columns(head)) is not None:
        dtypes = [np.asarray(column).dtype for column in columns]
    else:
        dtypes = [head.dtype]
    if not dtypes or not all(isinstance(d, np.dtype) and _is_plain_number(d) for d in dtypes):
        raise UnsuitedError("X holds other things than integers, booleans, float32 and float64")


def head_of(X: Any) -> Any:
    """A few rows in the container that a block of X comes in. Those of Dask are made up."""
    if sparse.issparse(X):
        raise UnsuitedError("X is sparse")
    if is_a(X, "dask.dataframe", "DataFrame"):
        pandas = sys.modules["pandas"]
        ones = pandas.DataFrame(np.ones((_ROWS_IN_HEAD, len(X.columns))), columns=X.columns)
        _require_numbers(ones.iloc[:0].astype(X.dtypes))
        return ones.astype(X.dtypes)
    if is_a(X, "dask.array", "Array") and X.ndim == 2 and isinstance(X.shape[1], int):
        if not isinstance(sys.modules["dask.array.utils"].meta_from_array(X), np.ndarray):
            raise UnsuitedError("the blocks of X are sparse, or otherwise not NumPy's")
        return np.ones((_ROWS_IN_HEAD, X.shape[1]), X.dtype)
    is_frame = is_a(X, "pandas", "DataFrame") or frame_columns(X) is not None
    if is_dask(X) or not (is_frame or (is_plain_array(X) and X.ndim == 2)):
        raise UnsuitedError("X is not a frame, or an array with a known number of columns")
    return slice_rows(X, slice(_ROWS_IN_HEAD))


def shape_of_target(y: Any) -> tuple[int, ...]:
    """That of one row of y: nothing for one column, or the number of outputs."""
    if y is None or sparse.issparse(y):
        raise UnsuitedError("y is missing or sparse")
    if is_a(y, "dask.dataframe", "DataFrame"):
        return (len(y.columns),)
    shape = y.shape[1:] if is_dask(y) else np.shape(slice_rows(y, slice(1)))[1:]
    if len(shape) > 1 or not all(isinstance(size, int) and size for size in shape):
        raise UnsuitedError("y is not one column, or a known number of them")
    return tuple(shape)


@dataclass(frozen=True, eq=False)
class Front:
    """The first steps of a candidate that treat each row alone, if any, fitted once and for all.

    `head` is a few rows as they leave them. `config` is scikit-learn's, which threads do not
    inherit.
    """

    steps: tuple[Any, ...]
    head: Any
    config: dict[str, Any]
    _dtypes: dict[bool, np.dtype[Any]] = field(default_factory=dict, init=False)

    @classmethod
    def before(cls, X: Any) -> "Front":
        """With no steps."""
        return cls((), head_of(X), sklearn.get_config())._checked()

    def then(self, step: Any) -> "Front":
        try:
            with warnings.catch_warnings(action="ignore"):
                head = step.fit(self.head).transform(self.head)
        except (TypeError, ValueError) as error:
            raise UnsuitedError(f"{type(step).__name__} fails on X ({error})") from error
        return replace(self, steps=(*self.steps, step), head=head)._checked()

    def _checked(self) -> "Front":
        _require_numbers(self.head)
        try:
            validate_data(StandardScaler(), self.head, skip_check_array=True)
        except (TypeError, ValueError) as error:
            raise UnsuitedError(f"scikit-learn refuses the columns of X ({error})") from error
        if not self.width:
            raise UnsuitedError("X has no columns")
        return self

    @property
    def width(self) -> int:
        return int(self.head.shape[1])

    @property
    def transform(self) -> Any:
        """What to pass each block of X through, or None."""
        return self._transform if self.steps else None

    def _transform(self, X: Any) -> Any:
        with sklearn.config_context(**self.config):
            for step in self.steps:
                X = step.transform(X)
        return X

    def float_dtype(self, asks_for_floats: bool) -> np.dtype[Any]:
        """The one that the next step would compute in."""
        if asks_for_floats not in self._dtypes:
            asked = [np.float64, np.float32] if asks_for_floats else "numeric"
            read = check_array(self.head, dtype=asked, ensure_all_finite=False)
            is_single = read.dtype == np.float32
            self._dtypes[asks_for_floats] = np.dtype(np.float32 if is_single else np.float64)
        return self._dtypes[asks_for_floats]
