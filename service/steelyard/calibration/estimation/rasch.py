"""Conditional and joint maximum likelihood for Rasch and partial credit items.

Neither assumes a distribution of ability. The parameters are the steps, and the statistic of a
step is whether a response reached it. Both likelihoods depend on a person only through their items
and total score, and both are evaluated at that total's maximum likelihood ability.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.estimation.adaptivity import is_adaptive
from steelyard.calibration.estimation.connectivity import find_comparable_responses
from steelyard.calibration.estimation.joint_matrix import JointMatrix
from steelyard.calibration.estimation.lbfgs import IterationState, Point, Solve, maximize_likelihood
from steelyard.calibration.estimation.patterns import Patterns
from steelyard.calibration.estimation.priors import PSEUDO_COUNT
from steelyard.calibration.types import Calibration, Item, ItemModel, Progress, format_ids
from steelyard.errors import InvalidInput, TooLarge
from steelyard.irt.arrays import Bools, Floats, Ints

MAX_TOTAL_STEPS = 5000
TOLERANCE = 1e-9
TERM_BATCH_SIZE = 1 << 18


def compute_score_probabilities(steps: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Return P by (score, row, column) and its log normaliser. Axis 0 of `steps` is the step."""
    logits = np.zeros((len(steps) + 1, *steps.shape[1:]))
    for k, step in enumerate(steps):
        logits[k + 1] = logits[k] + theta[:, None] - step
    max_logit = logits.max(axis=0)
    p = np.exp(logits - max_logit)
    total = p.sum(axis=0)
    return p / total, max_logit + np.log(total)


def solve_theta_for_totals(steps: Floats, totals: Floats, theta: Floats) -> Floats:
    """Solve for the theta at which each row's expected total equals its entry in `totals`."""
    scores = np.arange(len(steps) + 1.0)
    low, high = np.full_like(theta, -np.inf), np.full_like(theta, np.inf)
    for _ in range(200):
        p, _ = compute_score_probabilities(steps, theta)
        mean = np.tensordot(scores, p, 1)
        variance = (np.tensordot(scores**2, p, 1) - mean**2).sum(axis=1)
        step = np.clip((totals - mean.sum(axis=1)) / np.maximum(variance, 1e-9), -2, 2)
        low, high = np.where(step > 0, theta, low), np.where(step < 0, theta, high)
        theta = theta + step
        if np.abs(step).max() < 1e-5:
            break
        overshot = ((theta <= low) | (theta >= high)) & (np.abs(step) >= 1e-5)
        theta[overshot] = (low[overshot] + high[overshot]) / 2
    return theta


@dataclass
class _ScoreGroups:
    """Classes of persons. `columns` is by (step, class, item), with the last column as padding."""

    columns: Ints
    totals: Floats
    weights: Floats
    theta: Floats


class _JointTerms:
    """Joint likelihood terms: log normaliser, expected steps reached, and their covariance."""

    def __init__(self, classes: _ScoreGroups, steps: Floats) -> None:
        self.classes = classes
        classes.theta = solve_theta_for_totals(steps, classes.totals, classes.theta)
        self.p, log_total = compute_score_probabilities(steps, classes.theta)
        self.log_normaliser = log_total.sum(axis=1) - classes.theta * classes.totals

    @cached_property
    def reached(self) -> Floats:
        reached: Floats = _compute_tail_sums(self.p)
        return reached

    def factor_covariance(self) -> tuple[Floats, Floats]:
        """Return F by (term, step, class, item) and signs; between items, cov = -F' signs F."""
        scores = np.arange(len(self.p), dtype=float)[:, None, None]
        with_total = _compute_tail_sums(self.p * (scores - (self.p * scores).sum(axis=0)))
        return (with_total / np.sqrt(with_total.sum(axis=(0, 2)))[:, None])[None], np.ones(1)

    def compute_within_item_covariance(self, between: Floats) -> Floats:
        """Return the within-item covariance that `factor_covariance` omits."""
        step = np.arange(len(self.reached))
        within: Floats = self.reached[np.maximum.outer(step, step)]
        return within - self.reached * self.reached[:, None]


class _ConditionalTerms(_JointTerms):
    """Terms given the total, by inverting its characteristic function at roots of unity.

    At the total's own ability its probability is large, so no precision is lost, unlike in
    the usual recursions for elementary symmetric functions on long tests.
    """

    def __init__(self, classes: _ScoreGroups, steps: Floats) -> None:
        super().__init__(classes, steps)
        root_count = _count_roots(steps.shape[0], steps.shape[2])
        angle = 2 * np.pi * np.arange(root_count // 2 + 1) / root_count
        powers = np.exp(1j * np.outer(angle, np.arange(len(self.p))))
        tails = _compute_tail_sums(self.p[:, None] * powers.T[:, :, None, None])
        characteristic = tails[0] + self.p[0]
        self._conditional_tails = tails / characteristic
        mass = characteristic.prod(axis=2) * np.exp(-1j * np.outer(angle, classes.totals))
        mass[1:] *= 2
        probability = mass.real.sum(axis=0)
        self._mass = mass / probability
        self.log_normaliser += np.log(probability / root_count)

    @cached_property
    def reached(self) -> Floats:
        reached: Floats = np.einsum("tn,ktni->kni", self._mass, self._conditional_tails).real
        return reached

    def factor_covariance(self) -> tuple[Floats, Floats]:
        terms = (np.sqrt(self._mass)[:, :, None] * self._conditional_tails).swapaxes(0, 1)
        signs = np.repeat([-1.0, 1.0, 1.0], [len(terms), len(terms), 1])
        return np.concatenate([terms.real, terms.imag, self.reached[None]]), signs

    def compute_within_item_covariance(self, between: Floats) -> Floats:
        return super().compute_within_item_covariance(between) + between


def _count_roots(steps: int, items: int) -> int:
    """Return a root count that aliases no total within nine SDs, and is odd so no root is -1."""
    return min(steps * items + 1, int(4.5 * steps * np.sqrt(items)) + 4) | 1


def _compute_tail_sums(by_score: Any) -> Any:
    tails = by_score[1:].copy()
    for step in range(len(tails) - 2, -1, -1):
        tails[step] += tails[step + 1]
    return tails


@dataclass
class _Evaluation(Point):
    variance: Floats


class _Likelihood:
    def __init__(self, answers: Answers, columns: Ints, free: Floats, method: str) -> None:
        self.terms = _ConditionalTerms if method == "cml" else _JointTerms
        self.free, self.size = free, len(free)
        patterns = Patterns(answers, (columns[:, :-1] < self.size).sum(axis=0), by_total=True)
        reached = _compute_tail_sums(answers.counts.T)
        self.observed = self._sum_by_column(columns[: len(reached), :-1], reached)
        self.classes = []
        for block in patterns.blocks:
            cells = block.cells
            terms = len(columns) * cells.shape[1] * _count_roots(len(columns), cells.shape[1])
            batch = max(1, TERM_BATCH_SIZE // terms) if method == "cml" else len(cells)
            for first in range(0, len(cells), batch):
                part = cells[first : first + batch]
                totals = patterns.score_of[part].sum(axis=1).astype(float)
                weights = block.weights[first : first + batch]
                items = patterns.item_of[part]
                self.classes.append(_ScoreGroups(columns[:, items], totals, weights, 0 * totals))

    def _sum_by_column(self, columns: Ints, values: Floats) -> Floats:
        return np.bincount(columns.ravel(), values.ravel(), self.size + 1)[:-1].astype(float)

    def __call__(self, x: Floats) -> _Evaluation:
        steps = np.append(x, np.inf)
        value, gradient, variance = -self.observed @ x, -self.observed, np.full(self.size, 1e-6)
        for classes in self.classes:
            terms = self.terms(classes, steps[classes.columns])
            reached = terms.reached * classes.weights[:, None]
            value -= classes.weights @ terms.log_normaliser
            gradient += self._sum_by_column(classes.columns, reached)
            variance += self._sum_by_column(classes.columns, reached * (1 - terms.reached))
        return _Evaluation(x, float(value), gradient * self.free, variance)

    def build_solver(self, point: _Evaluation) -> Solve:
        return lambda gradient: gradient / point.variance

    def compute_standard_errors(self, x: Floats, step_indices: Ints) -> tuple[Floats, Floats]:
        """Return the SEs of steps and of mean steps. `step_indices` indexes `x` by (step, item).

        They use the full information matrix, with the anchors or else the sum of steps fixed.
        """
        steps, matrix = np.append(x, np.inf), JointMatrix(self.size)
        for classes in self.classes:
            terms = self.terms(classes, steps[classes.columns])
            factors, signs = terms.factor_covariance()
            between = np.einsum("t,tkni,tlni->klni", signs, factors, factors)
            within = terms.compute_within_item_covariance(between) * classes.weights[:, None]
            np.add.at(matrix.values, (classes.columns, classes.columns[:, None]), within)
            factors = factors.transpose(2, 0, 1, 3) * np.sqrt(classes.weights)[:, None, None, None]
            columns = classes.columns.swapaxes(0, 1).reshape(len(factors), -1)
            factors = factors.reshape(len(columns), len(signs), -1)
            for sign in np.unique(signs):
                matrix.subtract_products(columns, factors[:, signs == sign], float(sign))
        fixed_columns = np.flatnonzero(self.free == 0)
        matrix.values[fixed_columns], matrix.values[:, fixed_columns] = 0, 0
        matrix.values[fixed_columns, fixed_columns] = 1
        if not len(fixed_columns):
            matrix.values += 1
        covariance, sum_variance = (
            matrix.invert_in_place(),
            0 if len(fixed_columns) else self.size**-2.0,
        )
        counts = (step_indices < self.size).sum(axis=0)
        mean_variances = (
            covariance[step_indices, step_indices[:, None]].sum(axis=(0, 1)) / counts**2
        )
        return np.sqrt(covariance.diagonal()[:-1] - sum_variance), np.sqrt(
            mean_variances - sum_variance
        )


def fit_rasch(
    answers: Answers,
    models: Sequence[ItemModel],
    anchors: Sequence[Item | None],
    method: str,
    progress: Progress,
    allow_adaptive: bool,
) -> Calibration:
    """Fit items that all have responses. Without anchors, the fitted steps sum to zero."""
    anchored = np.array([anchor is not None for anchor in anchors])
    max_scores = np.array([model.steps for model in models])
    comparable_answers = answers.filter_responses(
        find_comparable_responses(answers, max_scores, anchored)
    )
    estimable = comparable_answers.counts.sum(axis=1) > 0
    comparable_answers = comparable_answers.filter_items(estimable)
    _check_scores(comparable_answers, max_scores[estimable], anchored[estimable], method)

    table = np.where(np.arange(max_scores.max())[:, None] < max_scores, 0.0, np.inf)
    for index, anchor in enumerate(anchors):
        if anchor:
            table[: max_scores[index], index] = anchor.get("steps") or anchor["b"]
    fitted = np.isfinite(table) & estimable
    columns = np.full((len(table), len(models) + 1), fitted.sum())
    columns[:, :-1][fitted] = np.arange(fitted.sum())
    free = np.broadcast_to(~anchored, table.shape)[fitted].astype(float)
    likelihood = _Likelihood(
        comparable_answers, columns[:, np.append(estimable, True)], free, method
    )
    state = IterationState(progress, TOLERANCE)
    point = maximize_likelihood(
        likelihood, likelihood(table[fitted]), likelihood.build_solver, TOLERANCE, state
    )

    errors, b_se = np.zeros_like(table), np.zeros(len(models))
    table[fitted] = point.x
    errors[fitted], b_se[estimable] = likelihood.compute_standard_errors(
        point.x, columns[:, :-1][:, estimable]
    )
    if not anchored.any():
        # Joint estimates are inflated by L / (L - 1) (Wright and Douglas 1977).
        bias_correction = (
            1 - comparable_answers.persons / len(comparable_answers) if method == "jmle" else 1
        )
        table[fitted] = (point.x - point.x.mean()) * bias_correction
        errors, b_se = errors * bias_correction, b_se * bias_correction
    theta = estimate_abilities(answers, table, estimable | anchored)
    for index in np.flatnonzero(~estimable & ~anchored).tolist():
        table[0, index], errors[0, index] = _estimate_extreme_item(
            answers, index, int(max_scores[index]), theta
        )
        b_se[index] = errors[0, index]
    if not allow_adaptive and is_adaptive(answers, table[0], theta):
        raise InvalidInput.at(
            "method",
            f"method={method!r} cannot fit an adaptive log: items were selected by earlier "
            "responses, so it would inflate the spread of difficulties. Use mml.",
        )
    items = [
        _build_item(m, table[:, i], errors[:, i]) | {"b_se": float(b_se[i])}
        for i, m in enumerate(models)
    ]
    return Calibration(items, point.value, state.count)


def _check_scores(
    comparable_answers: Answers, max_scores: Ints, anchored: Bools, method: str
) -> None:
    if max_scores.sum() > MAX_TOTAL_STEPS:
        raise TooLarge(
            f"{method} takes at most {MAX_TOTAL_STEPS:,} items or steps; there are "
            f"{max_scores.sum():,}. Use mml."
        )
    if (gaps := ((comparable_answers.counts > 0).sum(axis=1) <= max_scores) & ~anchored).any():
        raise InvalidInput(
            f"{method} needs every score of an item to occur among examinees with non-extreme "
            f"totals, and {format_ids(comparable_answers.get_item_ids(gaps))} lack one. "
            "Collapse score categories, or use mml."
        )


def estimate_abilities(answers: Answers, table: Floats, known: Bools) -> Floats:
    """Return per response the person's maximum likelihood ability on `known` items, or NaN.

    `table` is by (step, item). A perfect or zero total is adjusted by 0.3.
    """
    table = np.where(known, table, np.inf)
    theta = np.full(len(answers), np.nan)
    lengths = np.diff(answers.bounds)
    for length in np.unique(lengths):
        indices = answers.bounds[:-1][lengths == length, None] + np.arange(length)
        indices = indices[known[answers.item[indices]].any(axis=1)]
        if len(indices):
            steps = table[:, answers.item[indices]]
            totals = (answers.score[indices] * known[answers.item[indices]]).sum(axis=1)
            adjusted_totals = np.clip(
                totals, PSEUDO_COUNT, np.isfinite(steps).sum(axis=(0, 2)) - PSEUDO_COUNT
            )
            theta[indices] = solve_theta_for_totals(steps, adjusted_totals, np.zeros(len(indices)))[
                :, None
            ]
    return theta


def _estimate_extreme_item(
    answers: Answers, index: int, max_scores: int, theta: Floats
) -> tuple[float, float]:
    """Estimate b and its SE for an item with an extreme total, adjusted as for a person."""
    if max_scores > 1:
        raise InvalidInput(f"Item {answers.items[index]!r} has only extreme scores. Use mml.")
    item_mask = answers.item == index
    abilities = np.nan_to_num(theta[item_mask])[None, None]
    incorrect_count = np.clip(
        np.sum(answers.score[item_mask] == 0), PSEUDO_COUNT, abilities.size - PSEUDO_COUNT
    )
    b = solve_theta_for_totals(abilities, np.array([incorrect_count]), np.zeros(1))
    information = compute_score_probabilities(abilities, b)[0].prod(axis=0).sum()
    return float(b[0]), float(information**-0.5)


def _build_item(model: ItemModel, steps: Floats, errors: Floats) -> dict[str, Any]:
    if model.name == "rasch":
        return {"b": float(steps[0])}
    count = model.steps
    return {"model": "pcm", "steps": steps[:count].tolist(), "steps_se": errors[:count].tolist()}
