"""Differential item functioning by the Mantel-Haenszel procedure (Holland and Thayer 1988)."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from steelyard.calibration.answers import Answers
from steelyard.irt.arrays import Floats, Ints

ETS_DELTA = -2.35


class MantelHaenszel(NamedTuple):
    """By item, and NaN where the tables do not define a value.

    `odds_ratio` is the odds of success in the reference group over the focal group, so `delta`,
    -2.35 ln(odds_ratio), is negative where the item is harder for the focal group. The error is
    that of Robins, Breslow and Greenland (1986). `chi2` has the continuity correction.
    """

    odds_ratio: Floats
    log_odds_ratio_se: Floats
    delta: Floats
    chi2: Floats
    p: Floats
    reference_answers: Floats
    focal_answers: Floats

    def classify_items(self) -> list[str]:
        """Return each item's ETS class: A is negligible, B moderate and C large."""
        effect_size = np.abs(self.delta)
        above_one = effect_size - 1 > 1.645 * np.abs(ETS_DELTA) * self.log_odds_ratio_se
        # An odds ratio of 0 or infinity has no delta, and is classified as large.
        moderate = (self.p < 0.05) & ~(effect_size < 1)
        large = moderate & (np.isnan(effect_size) | ((effect_size >= 1.5) & above_one))
        return list(np.where(large, "C", np.where(moderate, "B", "A")).tolist())


def compute_mantel_haenszel(answers: Answers, focal: Ints, strata: Ints) -> MantelHaenszel:
    """Test each item for DIF. Any score above 0 is a success; other arguments are by person.

    `focal` is 1 in the focal group, 0 in the reference group and -1 in neither. `strata` indexes
    the matched ability levels, by a criterion that includes the studied item.
    """
    included = focal[answers.person] >= 0
    person, shape = answers.person[included], (len(answers.items), int(strata.max()) + 1, 2, 2)
    cell_index = answers.item[included], strata[person], focal[person], answers.score[included] == 0
    counts = np.bincount(np.ravel_multi_index(cell_index, shape), minlength=np.prod(shape))
    tables = counts.reshape(shape).astype(float)
    tables *= tables.sum(axis=(2, 3), keepdims=True) > 1
    (a, b), (c, d) = np.moveaxis(tables, (2, 3), (0, 1))
    total = np.maximum(a + b + c + d, 2)

    excess = np.abs((a - (a + b) * (a + c) / total).sum(axis=1))
    variance = ((a + b) * (c + d) * (a + c) * (b + d) / (total**2 * (total - 1))).sum(axis=1)
    r, s, concordant = a * d / total, b * c / total, (a + d) / total
    defined = np.where(r.any(axis=1) & s.any(axis=1), 1, np.nan)
    r_sum, s_sum = r.sum(axis=1) * defined, s.sum(axis=1) * defined
    error = np.sqrt(
        (concordant * r).sum(axis=1) / (2 * r_sum**2)
        + (concordant * s + (1 - concordant) * r).sum(axis=1) / (2 * r_sum * s_sum)
        + ((1 - concordant) * s).sum(axis=1) / (2 * s_sum**2)
    )
    chi2 = (excess - 0.5 * (excess >= 0.5)) ** 2 / np.where(variance > 0, variance, np.nan)
    ratio = r_sum / s_sum
    sizes = (a + b).sum(axis=1), (c + d).sum(axis=1)
    return MantelHaenszel(ratio, error, ETS_DELTA * np.log(ratio), chi2, chdtrc(1, chi2), *sizes)
