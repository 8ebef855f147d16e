"""Upper bounds on the precision of a bank, assuming that the most informative items are used."""

from statistics import NormalDist
from typing import Any

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.irt import Estimator
from steelyard.irt.arrays import Floats

_SPAN_IN_SD = np.linspace(-3, 3, 13)
# The extra length due to interim estimates and exposure control, fitted to simulations.
_LENGTH_FACTOR, _EXTRA_ITEMS = 1.05, 3


def build_prior_grid(estimator: Estimator) -> Floats:
    return estimator.prior_mean + estimator.prior_sd * _SPAN_IN_SD


def compute_min_se(pool: Pool, estimator: Estimator, length: int) -> tuple[Floats, Floats]:
    """Return abilities across the prior, and at each the SE after its 0 to `length` best items."""
    abilities = build_prior_grid(estimator)
    items = pool.items[pool.members.members]
    length = min(length, pool.size)
    information = np.zeros((len(abilities), length + 1))
    for row, theta in zip(information, abilities, strict=True):
        row[1:] = np.sort(items.information(theta))[::-1][:length].cumsum()
    prior_precision = 0.0 if estimator.method in ("ml", "wle") else estimator.prior_sd**-2
    return abilities, np.maximum(information + prior_precision, 1e-12) ** -0.5


def compute_precision_limits(pool: Pool, design: Design) -> dict[str, Any]:
    abilities, se = compute_min_se(pool, design.final_estimator, design.stop.max_items)
    se_at_mean, target = float(se[len(se) // 2, -1]), design.stop.se
    return {
        "items": se.shape[1] - 1,
        "se": se_at_mean,
        "target_reachable": None if target is None else se_at_mean <= target,
        "by_ability": [
            {"theta": theta, "se": min_se}
            for theta, min_se in zip(abilities.tolist(), se[:, -1].tolist(), strict=True)
        ],
    }


def compute_normal_quantiles(count: int) -> Floats:
    """Return the medians of `count` equiprobable intervals of N(0, 1)."""
    return np.array([NormalDist().inv_cdf((index + 0.5) / count) for index in range(count)])


def estimate_mean_length(pool: Pool, design: Design) -> float:
    """Estimate the population's mean test length from the information function, analytically."""
    stop = design.stop
    max_length = min(stop.max_items, pool.size)
    if not stop.may_end_early or not max_length:
        return max_length
    abilities, se = compute_min_se(pool, design.final_estimator, max_length)
    mean, sd = design.population
    thetas = mean + sd * compute_normal_quantiles(40)
    se = se[np.abs(thetas[:, None] - abilities).argmin(axis=1)]
    stops = se <= (stop.se or 0)
    if stop.classification is not None and (cuts := design.report.deciding_cuts):
        distance = np.abs(thetas[:, None] - cuts).min(axis=1)
        if stop.classification.method == "sprt":
            # The log-likelihood ratio grows by 2 x indifference x distance per unit of information.
            bound = np.log(1 / stop.classification.alpha)
            stops |= 2 * stop.classification.indifference * distance[:, None] >= bound * se**2
        else:
            stops |= design.report.z * se < distance[:, None]
    if stop.min_information is not None:
        stops[:, :-1] |= np.diff(se**-2) < stop.min_information
    stops[:, -1] = True
    lengths = _LENGTH_FACTOR * stops.argmax(axis=1) + _EXTRA_ITEMS
    return float(np.clip(lengths, min(stop.min_items, max_length), max_length).mean())


def compute_min_length(pool: Pool, design: Design) -> int:
    """Return the minimum number of items with which any session could meet the stop rules."""
    stop = design.stop
    max_length = min(stop.max_items, pool.size)
    if not stop.may_end_early:
        return max_length
    if stop.se is None or stop.classification or stop.min_information is not None:
        return min(stop.min_items, max_length)
    min_length_for_se = int(
        (compute_min_se(pool, design.estimator, max_length)[1].min(axis=0) > stop.se).sum()
    )
    return min(max(stop.min_items, min_length_for_se), max_length)
