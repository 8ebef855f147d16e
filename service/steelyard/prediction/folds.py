"""Grouped cross-validation splits: no group has both training and test rows."""

from collections.abc import Iterator

import numpy as np

from steelyard.prediction.arrays import Indices


def assign_folds(groups: Indices, fold_count: int, rng: np.random.Generator) -> Indices:
    """Return each row's zero-based fold. There are at most as many folds as groups."""
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = rng.permutation(len(sizes))
    # Round-robin assignment in descending group size balances the folds.
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    fold_of_group[order] = np.arange(len(sizes)) % fold_count
    return fold_of_group[group_of_row]


def iterate_fold_splits(
    groups: Indices, fold_count: int, rng: np.random.Generator
) -> Iterator[tuple[Indices, Indices]]:
    """Yield the training and test row indices of each fold."""
    if (groups == groups[0]).all():
        groups = np.arange(len(groups))
    folds = assign_folds(groups, fold_count, rng)
    for fold in range(folds.max() + 1):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def subsample_rows(rows: Indices, max_rows: int, rng: np.random.Generator) -> Indices:
    return rows if len(rows) <= max_rows else np.sort(rng.choice(rows, max_rows, replace=False))
