"""All user data is read here: any container into kernel arrays, and values into dense codes."""

from .codes import Codes, code_dtype, count, count_block, count_in_batches, look_up, pairs
from .containers import columns_of, length, unwrap
from .encoding import combine, encode, encode_columns, unite
from .errors import refuse_rows
from .numbers import Numbers
from .tables import distinct_values, open_table, require_aligned
from .value_counts import (
    ValueCounts,
    changed_error,
    codes_in,
    count_values,
    require_class_labels,
    value_survey,
)

__all__ = [
    "Codes",
    "Numbers",
    "ValueCounts",
    "changed_error",
    "code_dtype",
    "codes_in",
    "columns_of",
    "combine",
    "count",
    "count_block",
    "count_in_batches",
    "count_values",
    "distinct_values",
    "encode",
    "encode_columns",
    "length",
    "look_up",
    "open_table",
    "pairs",
    "refuse_rows",
    "require_aligned",
    "require_class_labels",
    "unite",
    "unwrap",
    "value_survey",
]
