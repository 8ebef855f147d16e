"""Linking of one calibration to the scale of another through their common items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.calibration.types import (
    WITH_SLOPE,
    Item,
    NotConverged,
    Population,
    get_item_location,
)
from steelyard.calibration.validation import normalize_items
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.irt.arrays import Floats
from steelyard.irt.item_status import has_parameters, is_calibrated

LINK_METHODS = ("stocking-lord", "mean-sigma", "mean-mean")
_GRID = np.linspace(-4, 4, 41)


class Link(NamedTuple):
    """theta on the target scale = `slope` theta + `intercept`."""

    slope: float
    intercept: float
    common: tuple[str, ...] = ()

    def item(self, item: Item) -> dict[str, Any]:
        """Return `item` on the target scale. Standard errors are rescaled and omit link error."""
        rescaled = rescale_difficulties(item, self.slope, self.intercept)
        if not has_parameters(item):
            return rescaled
        if item.get("a_se") is not None:
            rescaled["a_se"] = item["a_se"] / self.slope
        if self.slope != 1:
            rescaled["a"] = item.get("a", 1) / self.slope
            if "model" in item:
                rescaled["model"] = WITH_SLOPE.get(item["model"], item["model"])
        return rescaled

    def population(self, population: Population) -> Population:
        errors = (error and error * self.slope for error in population[2:])
        return Population(
            population.mean * self.slope + self.intercept, population.sd * self.slope, *errors
        )


def rescale_difficulties(item: Item, scale: float, shift: float = 0.0) -> dict[str, Any]:
    """Return `item` with its difficulties and their errors rescaled, and its slope unchanged."""
    rescaled = dict(item)
    for name in ("b", "steps", "b_se", "b_sd", "steps_se"):
        if item.get(name) is not None:
            values = np.array(item[name], float) * scale + (shift if name in ("b", "steps") else 0)
            rescaled[name] = values.tolist()
    return rescaled


def link(source: Sequence[Item], target: Sequence[Item], method: str = "stocking-lord") -> Link:
    """Return the linear transformation from the scale of `source` to that of `target`.

    mean-sigma matches the mean and SD of the common difficulties (Marco 1977), mean-mean their mean
    and the mean slope (Loyd and Hoover 1980), and stocking-lord the expected total score at 41
    abilities from -4 to 4 (Stocking and Lord 1983). Rasch items have a fixed unit, so between two
    Rasch calibrations only mean-sigma, whose purpose it is, changes it.
    """
    if method not in LINK_METHODS:
        raise InvalidInput.at(
            "method", f"method={method!r} must be one of {', '.join(LINK_METHODS)}."
        )
    new, old = _find_common_items(source, target)
    source_b, target_b = _collect_difficulties(new), _collect_difficulties(old)
    source_items, target_items = Items.from_dicts(new), Items.from_dicts(old)
    slope = float(source_items.a.mean() / target_items.a.mean())
    if method == "mean-sigma":
        if min(source_b.std(), target_b.std()) < 1e-9:
            raise InvalidInput("method='mean-sigma' needs common items of different difficulty.")
        slope = float(target_b.std() / source_b.std())
    intercept = float(target_b.mean() - slope * source_b.mean())
    if method == "stocking-lord":
        start = float(np.median(target_b - slope * source_b))
        slope, intercept = _fit_stocking_lord(source_items, target_items, slope, start)
    return Link(slope, intercept, tuple(item["id"] for item in new))


def compute_displacements(
    transform: Link, source: Sequence[Item], target: Sequence[Item]
) -> dict[str, float]:
    """Return each common item's linked `source` difficulty minus its `target` difficulty."""
    pairs = zip(*_find_common_items(source, target), strict=True)
    return {
        new["id"]: get_item_location(transform.item(new)) - get_item_location(old)
        for new, old in pairs
    }


def _find_common_items(
    source: Sequence[Item], target: Sequence[Item]
) -> tuple[list[Item], list[Item]]:
    source, target = normalize_items(source, "source"), normalize_items(target, "target")
    by_id = {item["id"]: item for item in target if is_calibrated(item)}
    new: list[Item] = [item for item in source if is_calibrated(item) and item["id"] in by_id]
    if not new:
        raise InvalidInput("source and target share no active item with estimated parameters.")
    for item in new:
        if len(item.get("steps", [0])) != len(by_id[item["id"]].get("steps", [0])):
            raise InvalidInput(
                f"Item {item['id']!r} has a different number of steps in source and target."
            )
    return new, [by_id[item["id"]] for item in new]


def _collect_difficulties(items: Sequence[Item]) -> Floats:
    return np.array([step for item in items for step in item.get("steps") or [item["b"]]], float)


def _fit_stocking_lord(
    source: Items, target: Items, slope: float, start: float
) -> tuple[float, float]:
    from scipy.optimize import least_squares

    is_rasch = bool((source.a == 1).all() and (target.a == 1).all())
    target_scores = target[:, None].compute_expected_score(_GRID).mean(axis=0)

    def compute_residuals(x: Floats) -> Floats:
        theta = (_GRID - x[0]) / (1.0 if is_rasch else np.exp(x[1]))
        difference: Floats = (
            source[:, None].compute_expected_score(theta).mean(axis=0) - target_scores
        )
        return difference

    solution = least_squares(
        compute_residuals, [start] if is_rasch else [start, np.log(slope)], gtol=1e-12
    )
    if not solution.success or not solution.jac.any():
        raise NotConverged("Stocking-Lord found no link: the common items lie far outside -4 to 4.")
    return 1.0 if is_rasch else float(np.exp(solution.x[1])), float(solution.x[0])


def convert_to_logistic_metric(items: Sequence[Item], metric: float) -> list[Item]:
    """Return `items` with the scaling constant `metric` multiplied into their slopes."""
    if metric == 1:
        return list(items)
    return [Link(1 / metric, 0).item(rescale_difficulties(item, metric)) for item in items]
