"""The predictive SD, estimated from cross-validation errors."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from steelyard.prediction.arrays import Floats
from steelyard.prediction.features.encoding import EncodedRows
from steelyard.prediction.ridge import fit_ridge

_Z_90 = 1.6449
_MIN_ROWS_FOR_TREND = 300
_MIN_LOG_BAYES_FACTOR = 5.0


@dataclass(frozen=True)
class Uncertainty:
    """sd^2 = scale^2 trend(x)^2 (error^2 + unknown(x)) + novelty(x).

    `unknown` sums the squared `importance` of features that are missing or have an unseen value.
    `trend` is a linear model of heteroscedasticity, if significant. `novelty` increases with the
    distance outside the training range, in units of `spread`, the target's SD. The field names are
    keys of stored model files.
    """

    error: float
    scale: float
    spread: float
    importance: Floats
    trend: Floats | None

    @classmethod
    def fit(
        cls, encoded: EncodedRows, errors: Floats, importance: Floats, target_sd: float
    ) -> Self:
        """Fit to `errors`, which has one row per cross-validation repeat."""
        row_count = errors.shape[1]
        error = max(math.sqrt((errors**2).mean()), 1e-9 * target_sd)
        unscaled = cls(error, 1, target_sd, importance, None)
        scaled_errors = np.abs(errors) / unscaled._compute_unscaled_sd(encoded)
        trend = None
        if row_count >= _MIN_ROWS_FOR_TREND and scaled_errors.any():
            relative_errors = np.minimum(scaled_errors.mean(axis=0) / scaled_errors.mean(), 4)
            trend_fit = fit_ridge(encoded.x, relative_errors)
            if trend_fit.log_bayes_factor > _MIN_LOG_BAYES_FACTOR:
                trend = trend_fit.coefficients
        unscaled = cls(error, 1, target_sd, importance, trend)
        scaled_errors = np.abs(errors) / unscaled._compute_unscaled_sd(encoded)
        # The 90% quantile is distribution-free but needs many rows; small samples use the RMS.
        quantile_weight = row_count / (row_count + 100)
        quantile, rms = np.quantile(scaled_errors, 0.9), np.sqrt((scaled_errors**2).mean())
        scale = quantile_weight * quantile / _Z_90 + (1 - quantile_weight) * rms
        return cls(
            error, max(float(scale) * (1 + 1 / row_count), 1e-3), target_sd, importance, trend
        )

    @classmethod
    def from_target_sd(cls, error: float, target_sd: float, feature_count: int) -> Self:
        """For a model that does not beat the mean: the SD is at least `target_sd`."""
        return cls(max(error, target_sd), 1, target_sd, np.zeros(feature_count), None)

    def _compute_unscaled_sd(self, encoded: EncodedRows) -> Floats:
        unscaled_sd: Floats = np.sqrt(
            self.error**2 + (encoded.missing | encoded.unseen) @ self.importance**2
        )
        if self.trend is not None:
            unscaled_sd *= np.clip(self.trend[0] + encoded.x @ self.trend[1:], 0.35, 3)
        return unscaled_sd

    def compute_sd(self, encoded: EncodedRows) -> Floats:
        novelty = self.spread * np.minimum(encoded.excess_distance.max(axis=1), 2)
        sd: Floats = np.hypot(self.scale * self._compute_unscaled_sd(encoded), novelty)
        return sd
