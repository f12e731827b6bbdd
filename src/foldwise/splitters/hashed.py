"""Folds that depend on nothing but each row's id."""

import numbers
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import KFold

from .._blocks import Partition, Table, block_slices, run
from .._columns import code_dtype
from .._columns.hashes import hashes
from .._kernels import hashing
from .._memory import require_room
from .._typing import Array, Split
from ..folds import Folds
from ._base import RequestsGroups
from ._fold_splitter import FoldIds, FoldSplitter


def _checked_seed(seed: object) -> int:
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 1 << 64:
        raise ValueError(f"random_state must be a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


class HashKFold(FoldSplitter, RequestsGroups):
    """Give each id a fold by hashing it, so that adding or reordering rows moves nothing.

    Pass the ids as `groups`. The fold is ``XXH64(id, seed=random_state) % n_splits``, unsigned.
    Whole numbers hash as eight little-endian bytes whatever their dtype, and strings as UTF-8.
    ``assign`` takes a batch of any size, so its folds may be empty; ``split`` refuses those.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    random_state : int, default=0
        The hash's seed, from 0 to ``2**64 - 1``.

    Raises
    ------
    ValueError
        If `n_splits` is below 2, `random_state` is out of range, an id is missing or is a number
        that is not whole, or ``split`` finds an empty fold.

    See Also
    --------
    GroupKFold : Gives folds of more even size, which change with the data.

    References
    ----------
    .. [1] Y. Collet, "xxHash fast digest algorithm", https://github.com/Cyan4973/xxHash,
       doc/xxhash_spec.md.

    Examples
    --------
    >>> HashKFold(5).assign(groups=["ann", "bo", "ann"]).ids
    array([3, 2, 3], dtype=uint8)
    """

    _required_inputs = ("groups",)

    def __init__(self, n_splits: int = 5, *, random_state: int = 0) -> None:
        self.n_splits = KFold(n_splits).n_splits
        self.random_state = _checked_seed(random_state)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        seed = _checked_seed(self.random_state)
        # No other splitter allows more folds than rows.
        require_room(8, "The names of {} folds", "Lower n_splits.", k)

        def write(partition: Partition, _: object, target: Array) -> None:
            if not partition.n:
                return
            id_hashes = hashes(partition.columns["groups"], "groups", seed)
            blocks = block_slices(partition.n, most=1 << 17)
            run(lambda block: hashing.remainders(id_hashes[block], k, target[block]), blocks)

        return table.write("groups", write, code_dtype(k), out)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        folds = Folds(self._make_fold_column(table, None))
        if n_empty := np.count_nonzero(folds.sizes == 0):
            raise ValueError(
                f"No id hashes to {n_empty} of the {len(folds)} folds, which would be empty. "
                "Hashing needs many more ids than folds: for few, use GroupKFold."
            )
        return iter(folds)
