"""Linking of predicted difficulties to the scale of calibrated items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.predictor import Prediction

MIN_LINK_ITEMS = 10
# No link is needed if the RMSE of the predictions is within this factor of their reported SD.
RMSE_TOLERANCE = 1.1


class PredictionLink(NamedTuple):
    """b = `intercept` + `slope` x predicted mean. The default is the identity."""

    slope: float = 1.0
    intercept: float = 0.0
    residual_sd: float = 0.0

    def transform_prediction(self, prediction: Prediction) -> Prediction:
        linked = prediction.copy()
        linked["mean"] = self.intercept + self.slope * prediction["mean"]
        linked["sd"] = max(self.slope * prediction["sd"], self.residual_sd)
        return linked


def fit_prediction_link(
    predictions: Sequence[Prediction], difficulties: Sequence[float]
) -> PredictionLink:
    """Regress `difficulties` on `predictions`. Raise InvalidInput unless the slope is positive.

    Return the identity if no link is needed or there are fewer than MIN_LINK_ITEMS items.
    """
    observed = np.array(difficulties)
    if (item_count := len(observed)) < MIN_LINK_ITEMS:
        return PredictionLink()
    predicted = np.array([prediction["mean"] for prediction in predictions])
    reported_mse = np.mean([prediction["sd"] ** 2 for prediction in predictions])
    slope = 0.0
    if np.ptp(predicted) and np.ptp(observed):
        correlation = float(np.corrcoef(predicted, observed)[0, 1])
        if correlation <= 0:
            raise InvalidInput(
                f"The predictions correlate r = {correlation:.2f} with the difficulties of "
                f"{item_count} calibrated items. The target must increase with difficulty, unlike "
                "easiness or a p-value."
            )
        slope = correlation * float(observed.std() / predicted.std())
    mse = np.mean((observed - predicted) ** 2)
    if mse <= min(RMSE_TOLERANCE**2 * reported_mse, observed.var()):
        return PredictionLink()
    intercept = float(observed.mean() - slope * predicted.mean())
    residuals = observed - intercept - slope * predicted
    # The second factor adds the sampling error of the two coefficients.
    return PredictionLink(
        slope, intercept, float(residuals.std(ddof=2) * np.sqrt(1 + 2 / item_count))
    )
