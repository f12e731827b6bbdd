"""The one door for user data: any container to clean blocks, and values to dense codes."""

from .codes import Codes, code_dtype, count, count_block, pairs
from .containers import columns_of, length, unwrap
from .encoding import combine, encode, encode_columns, unite
from .errors import refuse_rows
from .numbers import Numbers
from .tables import Tally, changed, codes_in, open_table, require_aligned, require_whole, tally

__all__ = [
    "Codes",
    "Numbers",
    "Tally",
    "changed",
    "code_dtype",
    "codes_in",
    "columns_of",
    "combine",
    "count",
    "count_block",
    "encode",
    "encode_columns",
    "length",
    "open_table",
    "pairs",
    "refuse_rows",
    "require_aligned",
    "require_whole",
    "tally",
    "unite",
    "unwrap",
]
