"""Dealing the rows of each class out to the folds."""

from dataclasses import dataclass

import numpy as np

from .._blocks import block_slices, run
from .._columns import Codes, code_dtype
from .._kernels import dealing, rows
from .._typing import Array
from .shuffling import permutation, shuffle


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
        starts = np.empty_like(sizes)
        starts[order] = sizes[order].cumsum() - sizes[order]
        return cls(starts, sizes, k, key)

    @classmethod
    def of_rows(cls, n: int, k: int, key: int | None = None) -> "Deal":
        return cls(np.zeros(1, np.int64), np.array([n]), k, key)

    def _fill(self, ranks: Array, counts: Array, out: Array) -> bool:
        """Write the folds of these ranks class by class. Say whether they are all one fold."""
        classes = (self.starts, self.sizes, ranks, counts, self.k)
        if self.key is None:
            return bool(dealing.deal_in_order(*classes, out))
        dealing.deal_permuted(*classes, self.key, np.empty((2, dealing.TILE), np.uint32), out)
        return False

    def write_rows(self, start: int, out: Array) -> None:
        """Write the folds of the rows from `start` on, all being of one class."""
        run(
            lambda b: self._fill(np.array([start + b.start]), np.array([b.stop - b.start]), out[b]),
            block_slices(len(out), most=1 << 22),
        )

    def write(self, codes: Codes, before: Array | int, out: Array) -> None:
        """Write the folds of rows that follow `before` rows of each class."""
        counts = codes.block_counts
        ranks = counts.cumsum(axis=0) - counts + before

        def write_block(index: int) -> None:
            block, own = codes.blocks[index], counts[index]
            target = out[block]
            # With one fold or one class in the block, the labels need no second reading.
            if not self._fill(ranks[index], own, target) and own.max() < len(target):
                rows.draw(codes[block], target.copy(), own.cumsum() - own, target)

        run(write_block, range(len(counts)))

    def write_shuffled(self, codes: Codes, rng: np.random.RandomState, out: Array) -> None:
        """As scikit-learn does: shuffle each class's list of folds, then hand it out in order."""
        order = np.argsort(self.starts, kind="stable")
        starts, sizes = self.starts[order], self.sizes[order]
        pool = np.empty(len(out), code_dtype(self.k))

        def fill(block: slice) -> None:
            low, high = starts.searchsorted([block.start, block.stop - 1], "right")
            own = Deal(starts[low - 1 : high], sizes[low - 1 : high], self.k)
            ranks = np.maximum(block.start - own.starts, 0)
            own._fill(ranks, np.minimum(block.stop - own.starts, own.sizes) - ranks, pool[block])

        run(fill, block_slices(len(pool), most=1 << 22))
        shuffle(pool, rng, sizes)
        counts = codes.block_counts
        cursors = counts.cumsum(axis=0) - counts + self.starts

        def draw(index: int) -> None:
            block, main = codes.blocks[index], counts[index].argmax()
            if counts[index, main] == block.stop - block.start:
                out[block] = pool[cursors[index, main] :][: counts[index, main]]
            else:
                # A private copy, since neighbouring blocks' cursors share a cache line.
                rows.draw(codes[block], pool, cursors[index].copy(), out[block])

        run(draw, range(len(counts)))


def deal_shuffled_rows(k: int, rng: np.random.RandomState, out: Array) -> None:
    """As scikit-learn does: cut a permutation of the rows into `k` runs."""
    order, deal = permutation(len(out), rng), Deal.of_rows(len(out), k)

    def put(block: slice) -> None:
        folds = np.empty(block.stop - block.start, out.dtype)
        deal.write_rows(block.start, folds)
        rows.put(order[block], folds, out)

    run(put, block_slices(len(out)))
