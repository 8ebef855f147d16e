"""Person-fit statistics for response patterns."""

import numpy as np

from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.items import Items, select_by_score


def compute_person_fit(administered: Items, scores: Ints, theta: Floats) -> Floats:
    """Return the standardised log-likelihood lz*: about N(0, 1) under the model, low if aberrant.

    Its projection on the score function is removed, which corrects for an estimated theta
    (Snijders, 2001; Sinharay, 2016). NaN where the remaining variance is zero.
    """
    probability, score_function, _ = administered.curves(theta[:, None])
    weights = probability * (scores >= 0)
    centered_log_p = np.log(np.maximum(probability, 1e-304))
    centered_log_p -= (probability * centered_log_p).sum(axis=0)
    information = (weights * score_function * score_function).sum(axis=(0, 2))
    projection = (weights * centered_log_p * score_function).sum(axis=(0, 2)) / np.maximum(
        information, 1e-300
    )
    residual = centered_log_p - projection[:, None] * score_function
    variance = (weights * residual * residual).sum(axis=(0, 2))
    total: Floats = select_by_score(residual, scores).sum(axis=1)
    lz: Floats = total / np.sqrt(np.where(variance > 1e-9, variance, np.nan))
    return lz
