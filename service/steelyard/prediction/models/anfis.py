"""ANFIS training: selection of the rule count and the inputs, and membership tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.folds import iterate_fold_splits, subsample_rows
from steelyard.prediction.models import rule_initialization
from steelyard.prediction.models.fuzzy import FuzzySystem, Premises
from steelyard.prediction.models.hybrid import ConsequentFit, fit_consequents, tune_memberships
from steelyard.prediction.ridge import fit_ridge_in_blocks

_MAX_UNTUNED_INPUTS = 16
_MAX_DESCRIPTIVE_INPUTS = 3
_HIGH_CARDINALITY_THRESHOLD = 6
_MAX_TUNED_INPUTS = 8
_MIN_TUNING_ROWS = 50
_MAX_TUNING_ROWS = 5000
_RULE_COUNTS = (3, 6, 12, 24)
_MAX_TUNING_STEPS = 40
_EARLY_STOPPING_STEPS = 4
# The log Bayes factor over the linear model that nonzero rule deviations require.
_MIN_LOG_BAYES_FACTOR = 3.0


@dataclass(frozen=True)
class AnfisSettings:
    """ANFIS hyperparameters. A field that is None is selected from the data.

    `rules` is the number of clustered rules, and `grid` the number of memberships per input of a
    grid partition. `steps` is the number of tuning steps; 0 keeps the initial memberships.
    """

    membership: Literal["gaussian", "bell"] = "gaussian"
    rules: int | None = None
    grid: int | Sequence[int] | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.membership not in ("gaussian", "bell"):
            detail = f"membership={self.membership!r} must be 'gaussian' or 'bell'."
            raise InvalidInput.at("/membership", detail)
        if self.rules is not None and self.grid is not None:
            detail = f"rules={self.rules} and grid={self.grid} are mutually exclusive."
            raise InvalidInput.at("/rules", detail)
        if self.rules is not None and self.rules < 1:
            raise InvalidInput.at("/rules", f"rules={self.rules} must be at least 1.")
        if self.steps is not None and self.steps < 0:
            raise InvalidInput.at("/steps", f"steps={self.steps} must not be negative.")


def fit_anfis(
    x: Floats,
    y: Floats,
    rng: np.random.Generator,
    settings: AnfisSettings | None = None,
    groups: Indices | None = None,
) -> FuzzySystem:
    """Fit to finite `x` and `y` in any units. Validation splits keep each of `groups` intact."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.ndim != 2 or y.shape != (len(x),) or len(x) < 2 or not x.size:
        raise InvalidInput(
            f"x must have shape (n >= 2, k >= 1) and y (n,), not {x.shape} and {y.shape}."
        )
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise InvalidInput("x and y must be finite. Use `train` for data with missing values.")
    centre = x.mean(axis=0)
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    settings, feature_indices = settings or AnfisSettings(), np.arange(x.shape[1])
    system = fit_standardised_anfis((x - centre) / scale, y, rng, settings, groups, feature_indices)
    return _unstandardise_system(system, centre, scale)


def _unstandardise_system(system: FuzzySystem, centre: Floats, scale: Floats) -> FuzzySystem:
    def unstandardise_coefficients(coefficients: Floats, columns: Indices) -> Floats:
        slopes = coefficients[:, 1:] / scale[columns]
        return np.column_stack([coefficients[:, 0] - slopes @ centre[columns], slopes])

    standardised = system.premises
    premises = replace(
        standardised,
        centres=standardised.centres * scale[standardised.inputs] + centre[standardised.inputs],
        widths=standardised.widths * scale[standardised.inputs],
        limits=standardised.limits * scale[standardised.columns] + centre[standardised.columns],
    )
    shared_coefficients = unstandardise_coefficients(
        system.shared_coefficients[None], np.arange(len(scale))
    )[0]
    return FuzzySystem(
        premises,
        shared_coefficients,
        unstandardise_coefficients(system.deviations, standardised.columns),
    )


def fit_standardised_anfis(
    x: Floats,
    y: Floats,
    rng: np.random.Generator,
    settings: AnfisSettings,
    groups: Indices | None,
    feature_indices: Indices,
) -> FuzzySystem:
    """Fit to inputs with mean near 0 and SD near 1. `feature_indices` maps inputs to features."""
    mean, target_sd = y.mean(), y.std() or 1.0
    trainer = AnfisTrainer(x, (y - mean) / target_sd, feature_indices, settings, rng)
    system = trainer.fit_system(groups)
    shared_coefficients = system.shared_coefficients * target_sd
    shared_coefficients[0] += mean
    return FuzzySystem(system.premises, shared_coefficients, system.deviations * target_sd)


class _Candidate(NamedTuple):
    initial_premises: Premises
    tuned_premises: Premises
    squared_errors: Floats


class AnfisTrainer:
    """Fits a few untuned rules, and uses tuned rules only if they reduce the validation error."""

    def __init__(
        self,
        x: Floats,
        y: Floats,
        feature_indices: Indices,
        settings: AnfisSettings,
        rng: np.random.Generator,
    ) -> None:
        self.x, self.y, self.settings, self.rng = x, y, settings, rng
        # A high-cardinality category has its own penalty, or its noise would mask numeric inputs.
        self.is_high_cardinality = (
            np.bincount(feature_indices)[feature_indices] > _HIGH_CARDINALITY_THRESHOLD
        )
        self.slopes, self.penalties = fit_ridge_in_blocks(
            x, y, np.where(self.is_high_cardinality, feature_indices, -1)
        )
        self.residuals = y - x @ self.slopes
        self.residuals -= self.residuals.mean()
        self.nonlinearity = np.zeros(x.shape[1])
        if len(y) >= _MIN_TUNING_ROWS:
            rows = subsample_rows(np.arange(len(y)), 2 * _MAX_TUNING_ROWS, rng)
            self.nonlinearity = rule_initialization.score_nonlinearity(
                x[rows], self.residuals[rows], self.slopes
            )

    def fit_system(self, groups: Indices | None) -> FuzzySystem:
        steps, all_rows = self.settings.steps, np.arange(len(self.y))
        if steps:
            initial_premises = self._initialize_premises(
                self._select_inputs(_MAX_TUNED_INPUTS), _RULE_COUNTS[1]
            )
            return self._fit_final_system(initial_premises, initial_premises, steps)
        untuned_fit = self.fit_untuned_rules()
        is_nonlinear = self.nonlinearity.any() or untuned_fit.system.deviations.any()
        if steps == 0 or len(self.y) < _MIN_TUNING_ROWS or not is_nonlinear:
            return untuned_fit.system
        train_rows, validation_rows = next(
            iterate_fold_splits(all_rows if groups is None else groups, 5, self.rng)
        )
        train_rows, validation_rows = (
            subsample_rows(rows, _MAX_TUNING_ROWS, self.rng)
            for rows in (train_rows, validation_rows)
        )
        untuned = self._fit_consequents(untuned_fit.system.premises, train_rows).system
        best = self._select_tuned_candidate(train_rows, validation_rows)
        untuned_errors = untuned.predict(self.x[validation_rows]) - self.y[validation_rows]
        error_reduction = untuned_errors**2 - best.squared_errors
        if error_reduction.mean() <= error_reduction.std() / np.sqrt(len(validation_rows)):
            return untuned_fit.system
        return self._fit_final_system(best.initial_premises, best.tuned_premises, 3)

    def fit_untuned_rules(self) -> ConsequentFit:
        """Fit untuned rules. Their deviations are zero unless the Bayes factor supports them."""
        rule_count = int(np.clip(np.sqrt(len(self.y)) / 4, 3, 10))
        premises = self._initialize_premises(self._select_inputs(_MAX_UNTUNED_INPUTS), rule_count)
        fit = fit_consequents(premises, self.x, self.y, self.penalties)
        # Selecting the best inputs inflates the Bayes factor, so the threshold is corrected.
        unselected_count = self.x.shape[1] - len(premises.columns)
        if fit.log_bayes_factor > _MIN_LOG_BAYES_FACTOR + np.log1p(unselected_count):
            return fit
        # The rules only describe the linear model, so they use its few largest slopes.
        absolute_slopes = np.abs(self.slopes)
        top_inputs = np.argsort(-absolute_slopes, kind="stable")[:_MAX_DESCRIPTIVE_INPUTS]
        premises = self._initialize_premises(
            np.sort(top_inputs[absolute_slopes[top_inputs] >= absolute_slopes.max() / 5]), 4
        )
        shared_coefficients = np.r_[(self.y - self.x @ self.slopes).mean(), self.slopes]
        deviations = np.zeros((len(premises.rules), len(premises.columns) + 1))
        penalties = np.r_[
            fit.penalties[: len(shared_coefficients)], np.full(deviations.size, np.inf)
        ]
        return ConsequentFit(
            FuzzySystem(premises, shared_coefficients, deviations), penalties, fit.log_bayes_factor
        )

    def _select_inputs(self, max_inputs: int) -> Indices:
        """Select inputs by nonlinearity, then by absolute slope.

        High-cardinality indicators must be nonlinear, because some have large slopes by chance.
        """
        order = np.lexsort((-np.abs(self.slopes), -self.nonlinearity))
        eligible = order[~self.is_high_cardinality[order] | (self.nonlinearity[order] > 0)]
        return np.sort((eligible if len(eligible) else order)[:max_inputs])

    def _initialize_premises(self, columns: Indices, rule_count: int) -> Premises:
        is_bell = self.settings.membership == "bell"
        if self.settings.grid is not None:
            return rule_initialization.initialize_grid_rules(self.x, self.settings.grid, is_bell)
        return rule_initialization.initialize_cluster_rules(
            self.x, columns, self.settings.rules or rule_count, is_bell, self.rng
        )

    def _fit_consequents(self, premises: Premises, rows: Indices) -> ConsequentFit:
        return fit_consequents(premises, self.x[rows], self.y[rows], self.penalties)

    def _select_tuned_candidate(self, train_rows: Indices, validation_rows: Indices) -> _Candidate:
        """Double the rule count while validation error falls, adding nonlinear inputs."""
        has_fixed_rules = self.settings.rules is not None or self.settings.grid is not None
        nonlinear_count = int((self.nonlinearity > 0).sum())
        columns = self._select_inputs(
            _MAX_TUNED_INPUTS
            if has_fixed_rules or not nonlinear_count
            else min(nonlinear_count, _MAX_TUNED_INPUTS)
        )
        best = self._tune_candidate(
            self._initialize_premises(columns, _RULE_COUNTS[0]), train_rows, validation_rows
        )
        for rule_count in () if has_fixed_rules else _RULE_COUNTS[1:]:
            columns = self._add_nonlinear_inputs(columns, best.tuned_premises, train_rows)
            if rule_count * (len(columns) + 1) > len(train_rows) / 2:
                break
            candidate = self._tune_candidate(
                self._initialize_premises(columns, rule_count), train_rows, validation_rows
            )
            ratio = candidate.squared_errors.mean() / max(best.squared_errors.mean(), 1e-300)
            if ratio < 0.995:
                best = candidate
            if ratio > 0.97 and (rule_count > _RULE_COUNTS[1] or ratio > 1):
                break
        return best

    def _add_nonlinear_inputs(self, columns: Indices, premises: Premises, rows: Indices) -> Indices:
        x = self.x[rows]
        residuals = self.y[rows] - self._fit_consequents(premises, rows).system.predict(x)
        nonlinearity = rule_initialization.score_nonlinearity(x, residuals, self.slopes)
        nonlinearity[columns] = 0
        added_count = min(int((nonlinearity > 0).sum()), _MAX_TUNED_INPUTS + 2 - len(columns))
        return np.sort(np.r_[columns, np.argsort(-nonlinearity)[:added_count]])

    def _tune_candidate(
        self, initial_premises: Premises, train_rows: Indices, validation_rows: Indices
    ) -> _Candidate:
        x, y = self.x[validation_rows], self.y[validation_rows]
        best = _Candidate(
            initial_premises,
            initial_premises,
            (self._fit_consequents(initial_premises, train_rows).system.predict(x) - y) ** 2,
        )
        stalled_steps = 0
        systems = tune_memberships(
            initial_premises,
            self.x[train_rows],
            self.y[train_rows],
            self.penalties,
            initial_premises,
        )
        for system in islice(systems, _MAX_TUNING_STEPS):
            errors = (system.predict(x) - y) ** 2
            stalled_steps = (
                0 if errors.mean() < 0.995 * best.squared_errors.mean() else stalled_steps + 1
            )
            if errors.mean() < best.squared_errors.mean():
                best = _Candidate(initial_premises, system.premises, errors)
            if stalled_steps == _EARLY_STOPPING_STEPS:
                break
        return best

    def _fit_final_system(
        self, initial_premises: Premises, premises: Premises, steps: int
    ) -> FuzzySystem:
        """Continue tuning with the validation rows, then fit the consequents to all rows."""
        rows = subsample_rows(np.arange(len(self.y)), 4 * _MAX_TUNING_ROWS, self.rng)
        for system in islice(
            tune_memberships(
                premises, self.x[rows], self.y[rows], self.penalties, initial_premises
            ),
            steps,
        ):
            premises = system.premises
        return fit_consequents(premises, self.x, self.y, self.penalties).system
