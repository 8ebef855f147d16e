"""The mapping from the free parameter vector to item curves and reported parameters.

Ability is theta = mean + sd z, and the quadrature is over z. An item's natural parameters are then
linear in the free ones: a free item has its own, a Rasch item's slope is sd, and an anchor has
slope a sd and intercept a (mean - b). The vector begins with the population's mean and sd.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from steelyard.calibration.estimation import curves
from steelyard.calibration.estimation.patterns import Patterns
from steelyard.calibration.types import POLYTOMOUS, UNIT_SLOPE, Item, ItemModel
from steelyard.irt.arrays import Floats, Ints

Curve = Callable[[Floats, Floats], tuple[Floats, Floats]]

MEAN, SD = 0, 1
NO_GUESSING = -40.0
PRIOR_LOGIT_GUESSING = float(logit(0.18))


@dataclass
class ItemGroup:
    """Items of one model, all free or all anchors.

    natural = `fixed` + `by_population` @ (mean, sd), plus x[`columns`] at the indices `own`.
    """

    model: ItemModel
    curve: Curve
    items: Ints
    cells: Ints
    own: list[int]
    columns: Ints
    fixed: Floats
    by_population: Floats

    @property
    def own_slopes(self) -> bool:
        return 0 in self.own

    @property
    def intercepts(self) -> slice:
        """The natural parameters that depend on the origin of the scale."""
        return slice(1, 2 if self.model.name == "grm" else self.model.steps + 1)

    def compute_natural_parameters(self, x: Floats) -> Floats:
        natural: Floats = self.fixed + self.by_population @ x[:2]
        natural[:, self.own] += x[self.columns]
        return natural

    def compute_reported_parameters(self, local: Floats) -> dict[str, Floats]:
        """Return theta-scale parameters, from rows of (mean, sd, item parameters)."""
        mean, sd = local[:, :1], local[:, 1:2]
        natural = self.fixed.copy()
        natural[:, self.own] += local[:, 2:]
        values: dict[str, Floats] = (
            {} if self.model.name in UNIT_SLOPE else {"a": natural[:, :1] / sd}
        )
        intercepts = natural[:, 1 : self.model.steps + 1]
        if self.model.name == "grm":
            intercepts = curves.compute_graded_intercepts(natural)
        name = "steps" if self.model.name in POLYTOMOUS else "b"
        values[name] = mean - intercepts / values.get("a", 1.0)
        if self.model.name == "3pl":
            values["c"] = self.model.upper * expit(natural[:, 2:3])
        return values


class ParameterLayout:
    """`free` marks the entries of the vector that are estimated; the others fix the scale.

    `slopes` marks those that are an item's own slope.
    """

    def __init__(
        self, models: Sequence[ItemModel], anchors: Sequence[Item | None], patterns: Patterns
    ) -> None:
        members = defaultdict(list)
        for index, (model, anchor) in enumerate(zip(models, anchors, strict=True)):
            members[model, anchor is not None].append(index)
        self.size = 2
        self.groups: list[ItemGroup] = []
        for (model, anchored), items in members.items():
            group = self._build_group(model, np.array(items), anchored, patterns)
            if anchored:
                _fix_anchor_parameters(
                    group, [anchor for index in items if (anchor := anchors[index])]
                )
            self.groups.append(group)
        self.slopes = np.zeros(self.size, bool)
        for group in self.groups:
            self.slopes[group.columns[:, :1]] = group.own_slopes
        self.free = np.ones(self.size, bool)
        self.free[:2] = np.any([group.by_population.any(axis=(0, 1)) for group in self.groups], 0)

    def _build_group(
        self, model: ItemModel, items: Ints, anchored: bool, patterns: Patterns
    ) -> ItemGroup:
        curve: Curve = (
            curves.evaluate_graded_response
            if model.name == "grm"
            else curves.evaluate_partial_credit
        )
        fixed = np.zeros((len(items), model.steps + 1))
        if model.name == "3pl" or model.upper < 1:
            curve = curves.evaluate_4pl
            guessing = 0 if model.name == "3pl" else NO_GUESSING
            fixed = np.tile([0.0, 0.0, guessing, model.upper], (len(items), 1))
        by_population = np.zeros((*fixed.shape, 2))
        by_population[:, 0, SD] = unit_slope = model.name in UNIT_SLOPE
        own = [] if anchored else list(range(unit_slope, model.steps + 1 + (model.name == "3pl")))
        columns = self.size + np.arange(len(items) * len(own)).reshape(len(items), len(own))
        self.size += columns.size
        cells = patterns.first_cell[items, None] + np.arange(model.steps + 1)
        return ItemGroup(model, curve, items, cells, own, columns, fixed, by_population)

    def compute_start_values(self, counts: Floats) -> Floats:
        """Return unit slopes, intercepts from score proportions, and the mean from anchors."""
        x = np.zeros(self.size)
        x[SD] = 1
        means = []
        for group in self.groups:
            smoothed_counts = counts[group.cells] + 0.5
            natural = np.ones_like(group.fixed)
            natural[:, 1 : smoothed_counts.shape[1]] = np.diff(np.log(smoothed_counts))
            if group.model.name == "grm":
                thresholds = -logit(
                    np.cumsum(smoothed_counts, axis=1)[:, :-1]
                    / smoothed_counts.sum(axis=1, keepdims=True)
                )
                natural[:, 1:] = np.hstack([thresholds[:, :1], np.log(-np.diff(thresholds))])
            if group.model.name == "3pl":
                natural[:, 2] = PRIOR_LOGIT_GUESSING
            x[group.columns] = natural[:, group.own]
            if not group.own:
                mean = (natural[:, 1] - group.fixed[:, 1]) / group.by_population[:, 1, MEAN]
                means.append(mean)
        if means:
            x[MEAN] = np.median(np.concatenate(means))
        return x

    def compute_population_directions(self, x: Floats, naturals: Sequence[Floats]) -> Floats:
        """Return the change in `x` if abilities shift by one SD (row 0) or are scaled (row 1)."""
        directions = np.zeros((2, self.size))
        directions[:, :2] = np.diag(x[SD] * self.free[:2])
        for group, natural in zip(self.groups, naturals, strict=True):
            change = np.zeros((2, *natural.shape))
            change[0, :, group.intercepts] = change[1, :, :1] = natural[:, :1]
            directions[:, group.columns] = change[:, :, group.own]
        return directions

    def assemble_gradient(self, by_natural: Sequence[Floats]) -> Floats:
        gradient = np.zeros(self.size)
        for group, part in zip(self.groups, by_natural, strict=True):
            gradient[:2] += part.ravel() @ group.by_population.reshape(-1, 2)
            gradient[group.columns] = part[:, group.own]
        return gradient

    def assemble_matrix(self, by_natural: Sequence[Floats]) -> sparse.csc_array:
        """Combine the items' information matrices, with a unit diagonal for fixed entries."""
        fixed_columns = np.flatnonzero(~self.free)
        rows: list[Ints] = [fixed_columns]
        columns: list[Ints] = [fixed_columns]
        values: list[Floats] = [np.ones(len(fixed_columns))]
        for group, blocks in zip(self.groups, by_natural, strict=True):
            selector = np.eye(blocks.shape[1])[:, group.own]
            jacobian = np.dstack([group.by_population, np.tile(selector, (len(blocks), 1, 1))])
            local = jacobian.transpose(0, 2, 1) @ blocks @ jacobian
            indices = get_local_columns(group)
            rows.append(np.broadcast_to(indices[:, :, None], local.shape).ravel())
            columns.append(np.broadcast_to(indices[:, None, :], local.shape).ravel())
            values.append(local.ravel())
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csc_array(entries, shape=(self.size, self.size))


def get_local_columns(group: ItemGroup) -> Ints:
    """Return each item's indices in the parameter vector: mean, sd and its own parameters."""
    return np.hstack([np.tile([MEAN, SD], (len(group.items), 1)), group.columns])


def compute_estimates(group: ItemGroup, x: Floats, covariance: Floats) -> list[dict[str, Any]]:
    """Return each item's parameters, with delta-method errors from its local covariance."""
    local = x[get_local_columns(group)]
    perturbations = 1e-7 * np.eye(local.shape[1])
    above, below = (
        [group.compute_reported_parameters(local + sign * n) for n in perturbations]
        for sign in (1, -1)
    )
    fields: dict[str, list[Any]] = {}
    for name, values in group.compute_reported_parameters(local).items():
        jacobian = np.dstack(
            [(u[name] - d[name]) / 2e-7 for u, d in zip(above, below, strict=True)]
        )
        errors = np.sqrt(np.einsum("ivp,ipq,ivq->iv", jacobian, covariance, jacobian))
        for key, array in ((name, values), (f"{name}_se", errors)):
            fields[key] = (array if name == "steps" else array[:, 0]).tolist()
        if name == "steps":
            mean_jacobian = jacobian.mean(axis=1)
            variance = np.einsum("ip,ipq,iq->i", mean_jacobian, covariance, mean_jacobian)
            fields["b_se"] = np.sqrt(variance).tolist()
    model_fields: dict[str, Any] = {"model": group.model.name} if "steps" in fields else {}
    if group.model.upper < 1:
        model_fields["d"] = group.model.upper
    return [
        model_fields | dict(zip(fields, row, strict=True))
        for row in zip(*fields.values(), strict=True)
    ]


def _fix_anchor_parameters(group: ItemGroup, anchors: Sequence[Item]) -> None:
    a = np.array([[anchor.get("a", 1.0)] for anchor in anchors])
    steps = np.array([anchor.get("steps") or [anchor["b"]] for anchor in anchors], float)
    group.by_population[:, :1, SD] = a
    group.by_population[:, group.intercepts, MEAN] = a
    group.fixed[:, 1 : group.model.steps + 1] = -a * steps
    if group.model.name == "grm":
        group.fixed[:, 2:] = np.log(a * np.diff(steps))
    if group.model.name == "3pl":
        group.fixed[:, 2] = logit(np.array([anchor["c"] for anchor in anchors]) / group.model.upper)
