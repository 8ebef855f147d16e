"""Ranking subsets of the features by the cross-validated error of an untuned ANFIS."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.folds import iterate_fold_splits, subsample_rows
from steelyard.prediction.metrics import compute_fit_indices
from steelyard.prediction.models.anfis import AnfisSettings, AnfisTrainer
from steelyard.prediction.models.hybrid import build_design_matrix

MAX_EXHAUSTIVE_FEATURES = 10
_MAX_SEARCH_ROWS = 1000
_MAX_FORWARD_STEPS = 15


class RankedSubset(NamedTuple):
    features: tuple[int, ...]
    fit_indices: dict[str, float]


def rank_subsets(
    x: Floats,
    y: Floats,
    feature_indices: Indices,
    groups: Indices,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> list[RankedSubset]:
    """Rank subsets by RMSE: exhaustively for up to ten features, otherwise by forward selection.

    The lowest errors have selection bias. Only an outer cross-validation around this function
    estimates the error of the selected subset.
    """
    rows = subsample_rows(np.arange(len(y)), _MAX_SEARCH_ROWS, rng)
    x, y = x[rows], y[rows]
    folds = [test_rows for _, test_rows in iterate_fold_splits(groups[rows], 5, rng)]
    seed, feature_count = int(rng.integers(2**63)), int(feature_indices.max()) + 1

    def evaluate_subset(features: tuple[int, ...]) -> RankedSubset:
        column_mask = np.isin(feature_indices, features)
        predicted = _predict_out_of_fold(
            x[:, column_mask], y, feature_indices[column_mask], folds, seed
        )
        return RankedSubset(features, compute_fit_indices(y, predicted))

    def get_sort_key(entry: RankedSubset) -> tuple[float, int]:
        return entry.fit_indices["rmse"], len(entry.features)

    ranked: list[RankedSubset] = []
    if feature_count <= MAX_EXHAUSTIVE_FEATURES:
        for size in range(1, feature_count + 1):
            ranked += map(evaluate_subset, combinations(range(feature_count), size))
            progress(len(ranked) / 2**feature_count)
        return sorted(ranked, key=get_sort_key)
    selected: tuple[int, ...] = ()
    while len(selected) < min(_MAX_FORWARD_STEPS, feature_count - 1):
        candidates = [
            evaluate_subset(tuple(sorted((*selected, f))))
            for f in range(feature_count)
            if f not in selected
        ]
        ranked += candidates
        selected = min(candidates, key=get_sort_key).features
        progress(len(selected) / _MAX_FORWARD_STEPS)
        if len(selected) >= len(min(ranked, key=get_sort_key).features) + 2:
            break
    return sorted([*ranked, evaluate_subset(tuple(range(feature_count)))], key=get_sort_key)


def _predict_out_of_fold(
    x: Floats, y: Floats, feature_indices: Indices, folds: list[Indices], seed: int
) -> Floats:
    """Fit rules and penalties once, then downdate the normal equations for each fold."""
    mean, target_sd = y.mean(), y.std() or 1
    standardised_y = (y - mean) / target_sd
    trainer = AnfisTrainer(
        x, standardised_y, feature_indices, AnfisSettings(steps=0), np.random.default_rng(seed)
    )
    fit = trainer.fit_untuned_rules()
    column_mask = fit.penalties < 1e12
    design_matrix = build_design_matrix(fit.system.premises, x)[:, column_mask]
    gram = design_matrix.T @ design_matrix + np.diag(fit.penalties[column_mask])
    moments = standardised_y @ design_matrix
    predicted = np.empty(len(y))
    for test_rows in folds:
        test_matrix = design_matrix[test_rows]
        coefficients = np.linalg.solve(
            gram - test_matrix.T @ test_matrix, moments - standardised_y[test_rows] @ test_matrix
        )
        predicted[test_rows] = test_matrix @ coefficients * target_sd + mean
    return predicted
