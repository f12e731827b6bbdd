"""Stratifying a continuous target."""

import numpy as np

from .._algorithms.balancing import balance_units
from .._algorithms.crosstab import Crosstab
from .._algorithms.dealing import Deal
from .._algorithms.quantiles import select_order_statistics
from .._algorithms.search import SlotFinder
from .._algorithms.shuffling import draw_key
from .._blocks import Table, as_kernel_array, materialise
from .._columns import Codes, Numbers, code_dtype
from .._columns.integers import encode_integers
from .._typing import Array, Rows
from ._checks import optional_groups, require_enough
from ._fold_splitter import BaseKFold, FoldIds

# Up to here a sort is cheap, and every run of k values can be a stratum.
_MOST_SORTED = 1 << 17


def _edge_ranks(n: int, k: int) -> Array:
    """Every half percent, and ever finer steps into both tails, where a few rows weigh most."""
    tails = np.concatenate(
        [
            k * np.arange(1, 17),
            k << np.arange(5, 40),
            [(n - 1) * step // 10**power for power in (3, 4, 5) for step in (1, 2, 5)],
        ]
    )
    tails = tails[tails < n // 200]
    return np.unique(np.concatenate([tails, (n - 1) * np.arange(1, 200) // 200, n - 1 - tails]))


def _bins(table: Table, y: Numbers, ranks: Array, least_tie: int) -> Codes:
    """Bins between the values of these ranks. One tied `least_tie` times is a bin of its own."""
    edges = select_order_statistics(
        table, lambda _: (None, y, None), 1, lambda _: ranks, copy=table.n <= _MOST_SORTED
    ).pick()
    finder = SlotFinder(edges)
    slots: Rows = finder.rows(y)
    codes = encode_integers(
        slots if y.mapped else as_kernel_array(materialise(slots, code_dtype(finder.n_slots)))
    )
    slot = codes.values.astype(np.int64)
    joined = np.where((slot % 2 == 1) & (codes.counts < least_tie), slot + 1, slot)
    bins, new = np.unique(joined, return_inverse=True)
    return codes.relabel(new, len(bins), lambda: bins)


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

    Examples
    --------
    >>> QuantileKFold(2).assign(y=[0.1, 0.2, 5.0, 900.0]).ids
    array([0, 1, 0, 1], dtype=uint8)
    """

    _required_inputs = ("y",)
    _optional_inputs = ("groups",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        table.require_in_memory("QuantileKFold", "StratifiedKFold on bins of the target")
        require_enough(k, n := table.n, "sample")
        y = Numbers(table.columns["y"], "y").single()
        y.require_finite()
        groups, rng = optional_groups(table, k), self._shuffle_rng()
        if groups is not None:
            n_bins = min(20, max(2, n // k))
            bins = _bins(table, y, n * np.arange(1, n_bins) // n_bins, max(n // 40, 2))
            counts = Crosstab.of(groups, bins, (groups.size, bins.size)).to_sparse()
            return groups.translate(
                balance_units(counts, groups.counts, np.full(k, 1 / k), rng), out
            )
        if n <= _MOST_SORTED:
            bins = _bins(table, y, np.arange(0, n, k), 2)
        else:
            bins = _bins(table, y, _edge_ranks(n, k), 1)
        deal = Deal.of_classes(
            bins.counts, np.arange(bins.size), k, None if rng is None else draw_key(rng)
        )
        return table.write(
            "y", lambda _, before, ids: deal.write(bins, before, ids), code_dtype(k), out
        )
