"""Stratifying a continuous target."""

import numpy as np

from .._algorithms.balancing import balance_units
from .._algorithms.crosstab import Crosstab
from .._algorithms.dealing import Deal
from .._algorithms.quantiles import select_order_statistics
from .._algorithms.search import SlotFinder
from .._algorithms.seeds import draw_key
from .._blocks import Partition, Table, as_kernel_array, materialise
from .._columns import Codes, Numbers, code_dtype
from .._columns.integers import encode_integers
from .._typing import Array, Rows
from ._checks import optional_groups, require_enough
from ._fold_splitter import BaseKFold, FoldIds

# Up to here a sort is cheap, and every run of k values can be a stratum.
_MOST_SORTED = 1 << 17
_MOST_BINS_WITH_GROUPS = 20


def _edge_ranks(n: int, k: int) -> Array:
    """Every half percent, and ever finer steps into both tails, where a few rows weigh most."""
    last = n - 1
    half_percents = last * np.arange(1, 200) // 200
    first_runs = k * np.arange(1, 17)
    doubling_runs = k << np.arange(5, 40)
    round_quantiles = [last * step // 10**power for power in (3, 4, 5) for step in (1, 2, 5)]
    tail = np.concatenate([first_runs, doubling_runs, round_quantiles])
    tail = tail[tail < n // 200]
    return np.unique(np.concatenate([tail, half_percents, last - tail]))


def _bins(table: Table, y: Numbers, ranks: Array, least_tie: int) -> Codes:
    """Bins between the values of these ranks. One tied `least_tie` times is a bin of its own."""
    # All the rows count as one fold, with no weights.
    edges = select_order_statistics(
        table, lambda _: (None, y, None), 1, lambda _: ranks, copy=table.n <= _MOST_SORTED
    ).pick(slice(None))
    finder = SlotFinder(edges)
    slot_of_row: Rows = finder.rows(y)
    if not y.mapped:
        slot_of_row = as_kernel_array(materialise(slot_of_row, code_dtype(finder.n_slots)))
    codes = encode_integers(slot_of_row)
    # An odd slot holds the rows equal to an edge. If they are few, they join the slot above.
    slots = codes.values.astype(np.int64)
    joins_next = (slots % 2 == 1) & (codes.counts < least_tie)
    bins, bin_of_code = np.unique(slots + joins_next, return_inverse=True)
    return codes.relabel(bin_of_code, len(bins), lambda: bins)


def _fold_of_each_group(
    table: Table, y: Numbers, groups: Codes, k: int, rng: np.random.RandomState | None
) -> Array:
    """Balance the groups over a few wide bins of the target."""
    n = table.n
    n_bins = min(_MOST_BINS_WITH_GROUPS, max(2, n // k))
    bins = _bins(table, y, n * np.arange(1, n_bins) // n_bins, least_tie=max(n // 40, 2))
    counts = Crosstab.of(groups, bins, (groups.size, bins.size)).to_sparse()
    return balance_units(counts, groups.counts, np.full(k, 1 / k), rng)


class QuantileKFold(BaseKFold):
    """Give every fold the same distribution of a continuous target.

    Rows are stratified by narrow quantile bins, narrower still in the tails, and a heavily tied
    value such as zero is a bin of its own. Any `groups` stay whole, over twenty bins.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Deal each bin's rows out at random, rather than in row order.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `y` is not one column of finite numbers, or is on Dask, or if `n_splits` is below 2 or
        above the number of rows or of groups.

    See Also
    --------
    StratifiedKFold : For class labels.
    Folds.balance : Reports the quantiles of the target in each fold.

    Examples
    --------
    >>> QuantileKFold(2).assign(y=[0.1, 0.2, 5.0, 900.0]).ids
    array([0, 1, 0, 1], dtype=uint8)
    """

    _required_inputs = ("y",)
    _optional_inputs = ("groups",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        table.require_in_memory("QuantileKFold", "StratifiedKFold on bins of the target")
        n = table.n
        require_enough(k, n, "sample")
        y = Numbers(table.columns["y"], "y").single()
        y.require_finite()
        groups = optional_groups(table, k)
        rng = self._shuffle_rng()
        if groups is not None:
            return groups.translate(_fold_of_each_group(table, y, groups, k, rng), out)
        if n <= _MOST_SORTED:
            bins = _bins(table, y, np.arange(0, n, k), least_tie=2)
        else:
            bins = _bins(table, y, _edge_ranks(n, k), least_tie=1)
        key = None if rng is None else draw_key(rng)
        deal = Deal.of_classes(bins.counts, np.arange(bins.size), k, key)

        def write(_: Partition, counts_before: Array | int, target: Array) -> None:
            deal.write(bins, counts_before, target)

        return table.write("y", write, code_dtype(k), out)
