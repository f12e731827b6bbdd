"""Dealing the rows of each class out to the folds.

Lay the classes end to end, and count positions off 0, 1, ..., k - 1, 0, 1, ... That settles how
many rows of each class each fold gets, as in scikit-learn's `StratifiedKFold`. With two folds,
classes of three and four rows count off as 0 1 0 and 1 0 1 0, so their rows get the folds 0 0 1 and
0 0 1 1. A row's fold thus follows from its rank, the number of earlier rows of its class, and
blocks can be written independently.

A keyed deal permutes the ranks first, by a Feistel network with cycle walking (Black and Rogaway,
"Ciphers with Arbitrary Finite Domains", 2002). That too needs nothing from other blocks.
"""

from dataclasses import dataclass

import numpy as np

from .._blocks import block_slices, run
from .._columns import Codes, code_dtype
from .._kernels import dealing as kernels
from .._kernels import rows as row_kernels
from .._typing import Array
from .shuffling import permutation, shuffle

# Writing folds is so quick that blocks can be longer than usual.
_LONGEST_BLOCK = 1 << 22


@dataclass
class Deal:
    """Classes laid end to end, each at its start, and counted off into `k` folds.

    Within a class, folds come in order. With a `key` they come in an order that it picks.
    """

    starts: Array
    sizes: Array
    k: int
    key: int | None = None

    @classmethod
    def of_classes(cls, sizes: Array, order: Array, k: int, key: int | None = None) -> "Deal":
        """Lay classes of these sizes end to end, in the given order."""
        starts = np.empty_like(sizes)
        starts[order] = sizes[order].cumsum() - sizes[order]
        return cls(starts, sizes, k, key)

    @classmethod
    def of_rows(cls, n: int, k: int, key: int | None = None) -> "Deal":
        """Treat `n` rows as one class."""
        return cls(np.zeros(1, np.int64), np.array([n]), k, key)

    def write_rows(self, start: int, out: Array) -> None:
        """Write the folds of the rows from `start` on, all being of one class."""

        def write_block(block: slice) -> None:
            ranks = np.array([start + block.start])
            counts = np.array([block.stop - block.start])
            self._write_by_class(ranks, counts, out[block])

        run(write_block, block_slices(len(out), most=_LONGEST_BLOCK))

    def write(self, codes: Codes, before: Array | int, out: Array) -> None:
        """Write the folds of rows that follow `before` rows of each class."""
        block_counts = codes.block_counts
        block_ranks = block_counts.cumsum(axis=0) - block_counts + before

        def write_block(index: int) -> None:
            block, counts = codes.blocks[index], block_counts[index]
            folds = out[block]
            is_one_fold = self._write_by_class(block_ranks[index], counts, folds)
            # With one fold or one class in the block, the labels need no second reading.
            if not is_one_fold and counts.max() < len(folds):
                row_kernels.draw(codes[block], folds.copy(), counts.cumsum() - counts, folds)

        run(write_block, range(len(block_counts)))

    def write_shuffled(self, codes: Codes, rng: np.random.RandomState, out: Array) -> None:
        """As scikit-learn does: shuffle each class's list of folds, then hand it out in order."""
        pool = self._shuffled_folds(len(out), rng)
        block_counts = codes.block_counts
        block_cursors = block_counts.cumsum(axis=0) - block_counts + self.starts

        def write_block(index: int) -> None:
            block, counts, cursors = codes.blocks[index], block_counts[index], block_cursors[index]
            commonest = counts.argmax()
            if counts[commonest] == block.stop - block.start:
                out[block] = pool[cursors[commonest] : cursors[commonest] + counts[commonest]]
            else:
                # A private copy, since neighbouring blocks' cursors share a cache line.
                row_kernels.draw(codes[block], pool, cursors.copy(), out[block])

        run(write_block, range(len(block_counts)))

    def _shuffled_folds(self, n: int, rng: np.random.RandomState) -> Array:
        """The folds of all `n` rows, with the classes end to end and each shuffled in turn."""
        order = np.argsort(self.starts, kind="stable")
        starts, sizes = self.starts[order], self.sizes[order]
        folds = np.empty(n, code_dtype(self.k))

        def write_block(block: slice) -> None:
            first, last = starts.searchsorted([block.start, block.stop - 1], "right") - 1
            in_block = Deal(starts[first : last + 1], sizes[first : last + 1], self.k)
            ranks = np.maximum(block.start - in_block.starts, 0)
            counts = np.minimum(block.stop - in_block.starts, in_block.sizes) - ranks
            in_block._write_by_class(ranks, counts, folds[block])

        run(write_block, block_slices(n, most=_LONGEST_BLOCK))
        shuffle(folds, rng, sizes)
        return folds

    def _write_by_class(self, ranks: Array, counts: Array, out: Array) -> bool:
        """Write, class after class, the folds of `counts` ranks from `ranks` on.

        Return whether they are known to be all one fold.
        """
        if self.key is None:
            return bool(kernels.deal_in_order(self.starts, self.sizes, ranks, counts, self.k, out))
        tile = np.empty((2, kernels.TILE), np.uint32)
        kernels.deal_permuted(self.starts, self.sizes, ranks, counts, self.k, self.key, tile, out)
        return False


def deal_shuffled_rows(k: int, rng: np.random.RandomState, out: Array) -> None:
    """As scikit-learn does: cut a permutation of the rows into `k` runs."""
    order = permutation(len(out), rng)
    deal = Deal.of_rows(len(out), k)

    def write_block(block: slice) -> None:
        folds = np.empty(block.stop - block.start, out.dtype)
        deal.write_rows(block.start, folds)
        row_kernels.put(order[block], folds, out)

    run(write_block, block_slices(len(out)))
