"""Response patterns for estimation: equivalent persons are pooled, then split into blocks.

A cell is one score of one item. A pattern is the set of cells of a person's responses.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from steelyard.calibration.answers import BATCH_SIZE, Answers
from steelyard.irt.arrays import Floats, Ints

MAX_BLOCK_RESPONSES = 1 << 16
MAX_BLOCK_PATTERNS = 1 << 11
# Dense matrices multiply faster, and are used while they take under about 50 MB.
MAX_DENSE_SPARSITY, MAX_DENSE_RESPONSES = 6, 1 << 20


class Block:
    """Patterns of similar length. `matrix` is their indicator matrix over the `used` cells."""

    def __init__(self, cells: Ints, weights: Floats, ones: Floats, may_be_dense: bool) -> None:
        is_used = np.bincount(cells.ravel()) > 0
        self.used, self.weights = np.flatnonzero(is_used), weights
        self._used_indices = (np.cumsum(is_used, dtype=np.int32) - 1).take(cells)
        matrix = sparse.csr_array((len(cells), len(self.used)))
        # Set directly: the constructor would copy `ones`, which is shared by all blocks.
        matrix.data, matrix.indices = ones[: cells.size], self._used_indices.ravel()
        matrix.indptr = np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32)
        dense = may_be_dense and len(self.used) <= MAX_DENSE_SPARSITY * cells.shape[1]
        self.matrix = matrix.toarray() if dense else matrix
        self.transposed = self.matrix.T

    @property
    def cells(self) -> Ints:
        """A row of cells for each pattern, padded with the padding cell."""
        return self.used.take(self._used_indices)


class Patterns:
    """With `by_total`, persons with the same items and total are pooled, as Rasch models allow.

    One person then represents the pool, and `count_corrections` is the observed count of each cell
    minus the weighted count of the representatives.
    """

    def __init__(self, answers: Answers, steps: Ints, by_total: bool) -> None:
        self.first_cell = np.concatenate([[0], np.cumsum(steps + 1)]).astype(np.int32)
        self.padding = int(self.first_cell[-1])
        self.item_of = np.repeat(np.arange(len(steps) + 1), np.append(steps + 1, 1))
        self.score_of = np.arange(self.padding + 1) - self.first_cell[self.item_of]
        item, score = np.nonzero(answers.counts)
        self.counts = np.zeros(self.padding + 1)
        self.counts[self.first_cell[item] + score] = answers.counts[item, score]

        _, persons, weights = np.unique(
            self._hash_patterns(answers, by_total), return_index=True, return_counts=True
        )
        self.blocks = list(self._build_blocks(answers, persons, weights.astype(float)))
        self.count_corrections = self.counts.copy()
        for block in self.blocks:
            self.count_corrections[block.used] -= block.transposed @ block.weights
        self.count_corrections[self.padding] = 0

    def _hash_patterns(self, answers: Answers, by_total: bool) -> Ints:
        """Hash each person as a sum of random 64-bit keys. Collisions are negligible."""
        keys = np.random.default_rng(0).integers(2**63, size=self.padding + 1, dtype=np.int64)
        if by_total:
            keys = keys[self.item_of] + keys[-1] * self.score_of
        bounds = answers.bounds
        batch_size = max(1, BATCH_SIZE * answers.persons // len(answers))
        sums = []
        for first in range(0, answers.persons, batch_size):
            edges = bounds[first : first + batch_size + 1]
            batch = slice(edges[0], edges[-1])
            cells = self.first_cell.take(answers.item[batch]) + answers.score[batch]
            sums.append(np.add.reduceat(keys.take(cells), edges[:-1] - edges[0]))
        return np.concatenate(sums)

    def _build_blocks(self, answers: Answers, persons: Ints, weights: Floats) -> Iterator[Block]:
        lengths = np.diff(answers.bounds)[persons]
        order = np.lexsort((persons, lengths))
        starts, lengths, weights = answers.bounds[persons[order]], lengths[order], weights[order]
        ones = np.ones(max(MAX_BLOCK_RESPONSES, int(lengths[-1])))
        may_be_dense = bool(lengths.sum() <= MAX_DENSE_RESPONSES)
        first = 0
        while first < len(starts):
            similar_end = int(np.searchsorted(lengths, 1.25 * lengths[first] + 4, side="right"))
            capacity = min(
                MAX_BLOCK_PATTERNS, max(1, MAX_BLOCK_RESPONSES // int(lengths[similar_end - 1]))
            )
            batch = slice(first, min(similar_end, first + capacity))
            offsets = np.arange(lengths[batch][-1])
            observed = offsets < lengths[batch, None]
            indices = np.where(observed, starts[batch, None] + offsets, 0)
            cells = self.first_cell.take(answers.item.take(indices)) + answers.score.take(indices)
            yield Block(np.where(observed, cells, self.padding), weights[batch], ones, may_be_dense)
            first = batch.stop
