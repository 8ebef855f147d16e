"""Cross-validation metrics for continuous predictions and for levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats, Indices

MAX_LEVELS = 50

# Critical value of row_count * (1 - MSE / baseline MSE). Noise exceeds it in about 1% of cases.
_CRITICAL_VALUE = 5.0


def compute_fit_indices(observed: Floats, predicted: Floats) -> dict[str, float]:
    """Return the fit indices. `predicted` may have one row per cross-validation repeat.

    The coefficient of efficiency is 1 - MSE / variance (Nash and Sutcliffe, 1970); `r2` is the
    squared correlation, taken as 0 where the correlation is negative.
    """
    errors = predicted - observed
    mse = float((errors**2).mean())
    sd_product = float(predicted.std() * observed.std())
    covariance = float(((predicted - predicted.mean()) * (observed - observed.mean())).mean())
    r = min(covariance / sd_product, 1.0) if sd_product else 0.0
    return {
        "efficiency": 1 - mse / float(observed.var() or 1),
        "r": r,
        "r2": max(r, 0.0) ** 2,
        "rmse": math.sqrt(mse),
        "mae": float(np.abs(errors).mean()),
    }


def beats_mean(rmse: float, baseline_rmse: float, row_count: int) -> bool:
    return row_count * (1 - (rmse / baseline_rmse) ** 2) > _CRITICAL_VALUE


def format_summary(evidence: dict[str, Any]) -> str:
    verdict = "beats" if evidence["beats_mean"] else "does not beat"
    return (
        f"The {evidence['model']} model of {evidence['target']} {verdict} the mean: RMSE "
        f"{evidence['rmse']:.3g} against {evidence['models']['mean']['rmse']:.3g}, in "
        f"{evidence['folds']}-fold cross-validation on {evidence['rows']:,} rows."
    )


@dataclass(frozen=True)
class Levels:
    """Named intervals of the target. A value equal to a cut score belongs to the upper level."""

    cuts: Sequence[float]
    names: Sequence[str]

    @classmethod
    def from_cuts(cls, cuts: Sequence[float], names: Sequence[str]) -> Self:
        is_increasing = all(map(math.isfinite, cuts)) and all(a < b for a, b in pairwise(cuts))
        if not is_increasing or not 0 < len(cuts) < MAX_LEVELS:
            detail = f"cuts={list(cuts)} must be 1 to {MAX_LEVELS - 1} finite, increasing values."
            raise InvalidInput.at("/cuts", detail)
        names = list(names) or [str(level + 1) for level in range(len(cuts) + 1)]
        if len(set(names)) != len(names) or len(names) != len(cuts) + 1:
            detail = (
                f"levels={names} must have {len(cuts) + 1} distinct names for {len(cuts)} cuts."
            )
            raise InvalidInput.at("/levels", detail)
        return cls([float(cut) for cut in cuts], names)

    def classify_values(self, values: Floats) -> Indices:
        return np.searchsorted(self.cuts, values, side="right")

    def compute_probability(self, level: int, mean: float, sd: float) -> float:
        """Return the probability that a normal variable with `mean` and `sd` is in `level`."""
        low, high = [-math.inf, *self.cuts, math.inf][level : level + 2]
        scale = sd * math.sqrt(2)
        return (math.erf((high - mean) / scale) - math.erf((low - mean) / scale)) / 2

    def compute_agreement(self, observed: Floats, predicted: Floats) -> dict[str, Any]:
        """Return accuracy and the confusion matrix (rows: observed, columns: predicted)."""
        confusion = np.zeros((len(self.names),) * 2, dtype=int)
        np.add.at(confusion, (self.classify_values(observed), self.classify_values(predicted)), 1)
        return {
            "cuts": list(self.cuts),
            "names": list(self.names),
            "accuracy": float(confusion.trace() / len(observed)),
            "accuracy_of_commonest": float(confusion.sum(axis=1).max() / len(observed)),
            "confusion": confusion.tolist(),
        }
