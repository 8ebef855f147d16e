"""Marginal maximum likelihood, which stays consistent when items are selected adaptively."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.estimation.covariance import Covariance
from steelyard.calibration.estimation.layout import MEAN, SD, ParameterLayout, compute_estimates
from steelyard.calibration.estimation.lbfgs import IterationState, maximize_likelihood
from steelyard.calibration.estimation.marginal import MAX_SPACING, Evaluation, MarginalLikelihood
from steelyard.calibration.estimation.patterns import Patterns
from steelyard.calibration.estimation.priors import (
    MAX_SLOPE,
    NARROW_VARIANCE_RATIO,
    WEAK_SLOPE,
    ItemPriors,
)
from steelyard.calibration.types import (
    UNIT_SLOPE,
    Calibration,
    Item,
    ItemModel,
    NotConverged,
    Population,
    Progress,
)
from steelyard.irt.arrays import Floats

# Each stage ends at a mean squared distance of a parameter from its maximum, in standard errors.
# The grid is selected at COARSE_TOLERANCE. Standard errors are computed at COVARIANCE_TOLERANCE,
# and again if the estimates then move by more than STALE_TOLERANCE.
COARSE_TOLERANCE, INITIAL_TOLERANCE, STALE_TOLERANCE = 0.1, 3e-3, 5e-5
COVARIANCE_TOLERANCE, FINAL_TOLERANCE = 1e-6, 1e-12
MAX_ROUNDS = 10
PRIOR_RECENTERING_COUNT = 2
MAX_WEAK_FRACTION = 0.25


def fit_marginal(
    answers: Answers,
    models: Sequence[ItemModel],
    anchors: Sequence[Item | None],
    progress: Progress,
) -> Calibration:
    """Fit items that all have responses. The result has estimates only, and none for anchors."""
    by_total = all(m.name in UNIT_SLOPE and m.upper == 1 for m in models)
    patterns = Patterns(answers, np.array([model.steps for model in models]), by_total)
    layout = ParameterLayout(models, anchors, patterns)
    anchored = [anchor is not None for anchor in anchors]
    state = IterationState(progress, layout.size * COVARIANCE_TOLERANCE, progress_span=0.6)
    marginal, point, adaptive = _run_initial_fit(answers, patterns, layout, state)
    point = maximize_likelihood(
        marginal, point, marginal.build_em_solver, layout.size * COARSE_TOLERANCE, state
    )
    marginal, point = _refine_grid(marginal, point)
    for _ in range(MAX_ROUNDS):
        point = maximize_likelihood(
            marginal, point, marginal.build_em_solver, layout.size * COVARIANCE_TOLERANCE, state
        )
        spacing = marginal.spacing
        marginal, point = _refine_grid(marginal, point)
        if marginal.spacing < spacing:
            continue
        covariance = Covariance(marginal, point, state.report_remaining_progress)
        previous_value = point.value
        state.history.clear()
        point = maximize_likelihood(
            marginal, point, covariance.build_newton_solver, layout.size * FINAL_TOLERANCE, state
        )
        if 2 * (point.value - previous_value) < layout.size * STALE_TOLERANCE:
            _check_population_sd(layout, point)
            if adaptive and answers.counts[anchored].sum() < len(answers) / 2:
                _check_scale(layout, point, covariance)
            return _build_calibration(layout, point, covariance, len(models), state.count)
        del covariance
    raise NotConverged(
        f"The estimates did not converge: the likelihood still increases after {MAX_ROUNDS} rounds."
    )


def _run_initial_fit(
    answers: Answers, patterns: Patterns, layout: ParameterLayout, state: IterationState
) -> tuple[MarginalLikelihood, Evaluation, bool]:
    """Run an initial fit that determines the priors, and detect whether the log is adaptive.

    In such a log all initial difficulties are near the mean. If slopes are freed before they
    separate, the fit can converge to zero variance, or with a part of the scale reversed.
    """
    response_counts, tolerance = answers.counts.sum(axis=1), layout.size * INITIAL_TOLERANCE
    variance_ratios: Floats = np.ones(len(response_counts))
    build_priors = partial(ItemPriors, layout.groups, patterns.counts)
    marginal = MarginalLikelihood(patterns, layout, build_priors(variance_ratios), MAX_SPACING)
    point = marginal(layout.compute_start_values(patterns.counts))
    if len(answers) < answers.persons * len(response_counts):
        build_solver = partial(marginal.build_em_solver, fix_slopes=True)
        point = maximize_likelihood(marginal, point, build_solver, tolerance, state)
        variance_ratios = marginal.compute_variance_ratios(point)
    weights = np.concatenate([response_counts[group.items] for group in layout.groups])
    for recentred in range(
        1 + PRIOR_RECENTERING_COUNT if build_priors(variance_ratios).constrains_slopes else 0
    ):
        if recentred:
            point = maximize_likelihood(marginal, point, marginal.build_em_solver, tolerance, state)
        slopes = np.concatenate([natural[:, 0] for natural in point.naturals])
        state.history.clear()
        marginal.priors = build_priors(variance_ratios, float(np.average(slopes, weights=weights)))
        point = marginal(point.x)
    return (
        marginal,
        point,
        bool(np.average(variance_ratios, weights=response_counts) < NARROW_VARIANCE_RATIO),
    )


def _check_population_sd(layout: ParameterLayout, point: Evaluation) -> None:
    """Raise if the SD, which is a Rasch item's slope, is bounded only by the slope prior."""
    unit_slopes = any(group.own and not group.own_slopes for group in layout.groups)
    if unit_slopes and abs(point.x[SD]) > MAX_SLOPE:
        raise NotConverged(
            "The estimates did not converge: the likelihood still increases as the SD of ability "
            f"exceeds {MAX_SLOPE:g} logits. The responses are in near-perfect order (a Guttman "
            "pattern): almost no examinee passes a hard item and fails an easier one. "
            "Look for copied or derived columns, or collect more responses."
        )


def _check_scale(layout: ParameterLayout, point: Evaluation, covariance: Covariance) -> None:
    """Raise if the scale collapsed: under deterministic selection, zero variance fits as well."""
    slopes, error = point.x[layout.slopes], covariance.get_standard_error(SD)
    collapsed = error is not None and abs(point.x[SD]) < 3 * error
    if collapsed or np.count_nonzero(slopes < WEAK_SLOPE) > MAX_WEAK_FRACTION * len(slopes):
        raise NotConverged(
            "This log does not determine a scale: each item's examinees are too similar in "
            "ability. Fit the model that the test used, anchor some items, collect more responses, "
            "or select a proportion of the test's items at random."
        )


def _refine_grid(
    marginal: MarginalLikelihood, point: Evaluation
) -> tuple[MarginalLikelihood, Evaluation]:
    spacing = marginal.compute_required_spacing(point)
    if marginal.spacing <= 1.1 * spacing:
        return marginal, point
    finer = MarginalLikelihood(marginal.patterns, marginal.layout, marginal.priors, spacing)
    return finer, finer(point.x)


def _build_calibration(
    layout: ParameterLayout,
    point: Evaluation,
    covariance: Covariance,
    item_count: int,
    iterations: int,
) -> Calibration:
    items: list[dict[str, Any]] = [{} for _ in range(item_count)]
    for group in layout.groups:
        if group.own:
            estimates = compute_estimates(group, point.x, covariance.get_item_covariances(group))
            for index, item in zip(group.items, estimates, strict=True):
                items[index] = item
    mean, sd = float(point.x[MEAN]), abs(float(point.x[SD]))
    population = Population(
        mean, sd, covariance.get_standard_error(MEAN), covariance.get_standard_error(SD)
    )
    return Calibration(items, point.log_likelihood, iterations, population)
