"""Tests of a bank's parameters against its responses, for health checks and recalibration."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
from scipy.special import ndtr

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.posterior import Posterior
from steelyard.calibration.diagnostics.refit import refit_items
from steelyard.calibration.estimation.model_fitting import (
    MIN_ITEM_RESPONSES,
    MIN_POPULATION_SD,
    fit_model,
)
from steelyard.calibration.types import (
    POLYTOMOUS,
    WITH_SLOPE,
    Item,
    ItemModel,
    Population,
    Progress,
)
from steelyard.calibration.validation import validate_model
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Floats
from steelyard.irt.item_status import has_parameters, is_calibrated

FALSE_DISCOVERY_RATE = 0.01
WEAK_RATIO = 0.5
DRIFT_LOGITS = 0.5
MIN_PURIFIED_FRACTION = 0.03


def get_item_models(bank: Sequence[Item], model: str | None = None) -> dict[str, ItemModel]:
    """Return the model to fit for each item: `model` where it applies, or else the item's own.

    An uncalibrated item gets the most common model. If any slope is not 1, all are free.
    """
    if model is not None:
        validate_model(model)
        if bank and not any(("steps" in item) == (model in POLYTOMOUS) for item in bank):
            kind = "has steps" if model in POLYTOMOUS else "is dichotomous"
            raise InvalidInput.at("/model", f"model={model!r} applies to no item, as none {kind}.")
    stored_models = {item["id"]: ItemModel.from_item(item) for item in bank}
    calibrated_names = [stored_models[item["id"]].name for item in bank if is_calibrated(item)]
    typical = Counter(name for name in calibrated_names if name not in POLYTOMOUS).most_common(1)
    has_free_slopes = model is None and any(
        item.get("a", 1) != 1 for item in bank if is_calibrated(item)
    )
    item_models = {}
    for item in bank:
        item_model, is_polytomous = stored_models[item["id"]], "steps" in item
        name = (
            item_model.name
            if is_polytomous or is_calibrated(item) or not typical
            else typical[0][0]
        )
        if model is not None and is_polytomous == (model in POLYTOMOUS):
            name = model
        item_models[item["id"]] = item_model._replace(
            name=WITH_SLOPE.get(name, name) if has_free_slopes else name
        )
    return item_models


def select_significant_tests(p: Floats) -> Bools:
    """Mark the tests significant at `FALSE_DISCOVERY_RATE` (Benjamini and Hochberg 1995)."""
    ordered = np.sort(p[~np.isnan(p)])
    passing = ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / max(
        len(ordered), 1
    )
    significant: Bools = p <= ordered[passing].max(initial=-1)
    return significant


def compute_two_sided_p(z: Floats) -> Floats:
    p: Floats = 2 * ndtr(-np.abs(z))
    return p


def _has_spread(population: Population) -> bool:
    return population.sd >= max(MIN_POPULATION_SD, 2 * (population.sd_se or 0))


class Diagnosis:
    """Calibrated items keep their parameters; the others and the population are fitted to them.

    `answers`, `items` and every array cover the items that have responses and valid parameters,
    which `used` marks in the input. `negative_slope_ids` lists the items with a fitted slope <= 0.
    """

    def __init__(
        self,
        answers: Answers,
        bank: Sequence[Item],
        model: str | Mapping[str, ItemModel],
        progress: Progress,
        min_responses: int = MIN_ITEM_RESPONSES,
    ) -> None:
        """`bank` is in the order of the responses' items. Retired items are excluded.

        Items with at least `min_responses` are refitted.
        """
        response_counts = answers.counts.sum(axis=1)
        included = np.array([item.get("status") != "retired" for item in bank]) & (
            response_counts > 0
        )
        anchors = [item for item in compress(bank, included) if is_calibrated(item)]
        fitted = fit_model(
            answers.filter_items(included), model, "mml", anchors, lambda s: progress(s / 2)
        )
        self.population = fitted.population or Population()
        # In a short test one reversed item can mask the ability variance, and must still be found.
        self.spread_assumed = not _has_spread(self.population)
        if self.spread_assumed:
            if not anchors:
                raise InvalidInput(
                    "The responses show no differences in ability between examinees."
                )
            self.population = Population(self.population.mean)
        self.negative_slope_ids = [item["id"] for item in fitted.items if item.get("a", 1) <= 0]
        usable = [has_parameters(item) and item.get("a", 1) > 0 for item in fitted.items]
        self.used = included.copy()
        self.used[included] = usable
        self.answers = answers.filter_items(self.used)
        self.items = list(compress(fitted.items, usable))
        self.calibrated = np.array([is_calibrated(item) for item in compress(bank, self.used)])
        self.curves = Items.from_dicts(self.items)
        self.posterior = Posterior(self.answers, self.curves, self.population)
        self.tested = response_counts[self.used] >= MIN_ITEM_RESPONSES
        self._refitted = response_counts[self.used] >= min_responses
        self.refit = refit_items(
            self.answers,
            self.curves,
            self.posterior,
            self._refitted,
            lambda s: progress(0.5 + s / 3),
        )
        # Twice, because the first corrections were estimated from abilities biased by those items.
        self._purify_abilities(lambda fraction: progress(0.84 + 0.08 * fraction))
        self._purify_abilities(lambda fraction: progress(0.92 + 0.08 * fraction))

    def _purify_abilities(self, progress: Progress) -> None:
        """Retest with the misfitting items' curves corrected, if they have enough responses.

        On a short test they bias abilities so much that fitting items would be flagged too.
        """
        shift = np.abs(self.refit.shift) * (self.drifted & ~self._flatter)
        largest_shifts = shift > np.nanmax(shift, initial=0) / 2
        misfitting = self._flatter | largest_shifts
        fitting = self.calibrated & ~misfitting
        fraction = self.answers.counts[misfitting].sum() / len(self.answers)
        if not MIN_PURIFIED_FRACTION < fraction < 0.5 or fitting.sum() < 2:
            return
        with suppress(InvalidInput):
            anchors = list(compress(self.items, fitting))
            purified = fit_model(
                self.answers.filter_items(fitting), "rasch", "mml", anchors
            ).population
            if purified and _has_spread(purified):
                self.population, self.spread_assumed = purified, False
        # Corrected rather than excluded, because these responses determined later item selection.
        corrections = np.where(misfitting, [self.refit.intercept, self.refit.ratio], [[0], [1]]).T
        self.posterior = Posterior(self.answers, self.curves, self.population, corrections)
        self.refit = refit_items(
            self.answers, self.curves, self.posterior, self._refitted, progress
        )

    def compute_abilities(self, answers: Answers) -> Floats:
        """Return the examinee's theta for each of the original responses; NaN on unused items."""
        ability = np.full(len(answers), np.nan, np.float32)
        ability[self.used[answers.item]] = self.refit.ability
        return ability

    @property
    def drifted(self) -> Bools:
        return select_significant_tests(self.drift_p) & (np.abs(self.refit.shift) >= DRIFT_LOGITS)

    @property
    def drift_p(self) -> Floats:
        return compute_two_sided_p(self.drift_z)

    @property
    def drift_z(self) -> Floats:
        """Includes the stored difficulty's uncertainty `b_sd`. NaN for uncalibrated items."""
        error = self.refit.shift_se
        z = self.refit.shift_z * error / np.hypot(error, self.curves.b_sd)
        drift_z: Floats = np.where(self.calibrated, z, np.nan)
        return drift_z

    @property
    def slope_p(self) -> Floats:
        relative_slope_se = np.array([item.get("a_se") or 0 for item in self.items]) / self.curves.a
        error = self.refit.ratio_se
        return compute_two_sided_p(self.refit.ratio_z * error / np.hypot(error, relative_slope_se))

    @property
    def reversed(self) -> Bools:
        """Items whose slope is significantly negative."""
        return self._flatter & (self.refit.ratio + 1.645 * self.refit.ratio_se < 0)

    @property
    def weak(self) -> Bools:
        """Items with under half of their stored slope, or significantly under half the median."""
        a, max_scores = self.curves.a, self.curves.max_score
        typical = np.zeros(len(a))
        for score in np.unique(max_scores):
            typical[max_scores == score] = np.median(a[max_scores == score])
        flat = a * (self.refit.ratio + 2.33 * self.refit.ratio_se) < WEAK_RATIO * typical
        weak: Bools = (self._flatter | (flat & (a < typical))) & ~self.reversed
        return weak

    @property
    def _flatter(self) -> Bools:
        return select_significant_tests(self.slope_p) & (self.refit.ratio < WEAK_RATIO)
