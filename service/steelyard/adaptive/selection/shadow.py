"""Shadow tests (van der Linden and Reese, 1998): each step assembles a complete feasible form.

A step searches for a better form within a fixed budget. Failing that, it keeps the previous form or
uses a reference form, so it never needs a solver.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steelyard.adaptive.selection.assembly import NO_UNITS, AssemblyConstraints, FormAssembler
from steelyard.adaptive.selection.blueprint import Blueprint
from steelyard.adaptive.selection.reference_forms import (
    STEP_BUDGET,
    ReferenceForms,
    assemble_reference_forms,
    compute_forms_digest,
)
from steelyard.adaptive.sessions import ShadowState
from steelyard.irt.arrays import Bools, Floats, Ints

# In iterations of a local search. A step that has no feasible form also spends _REPAIR_BUDGET.
_OPTIMIZE_BUDGET, _SUBSTITUTE_BUDGET, _REPAIR_BUDGET = 100, 3, 900
_OPTIMIZE_CANDIDATES, _SEARCH_CANDIDATES = 150, 400


@dataclass(frozen=True, slots=True)
class ShadowRequest:
    """The input of one session's step. `units` are eligible, in ascending order of `costs`.

    `is_avoided` marks the pool's items that are at their exposure limit, in a second selection.
    """

    units: Ints
    costs: Floats
    counts: Floats
    scored: int
    seed: int
    position: int
    is_avoided: Bools | None


class ShadowTest:
    def __init__(self, blueprint: Blueprint, opening_items: Ints) -> None:
        self.assembler, self._opening_items = FormAssembler(blueprint), opening_items

    @cached_property
    def reference(self) -> ReferenceForms:
        """Assembled on first use, which can take seconds, unless stored ones were assigned."""
        return assemble_reference_forms(self.assembler, self._opening_items)

    def compute_reference_digest(self) -> str:
        return compute_forms_digest(self.assembler, self._opening_items)

    def select_eligible_units(self, request: ShadowRequest, state: ShadowState) -> Ints:
        """Update `state`, and return its units with those of the same kinds. Empty if none."""
        blueprint, units = self.assembler.blueprint, request.units
        remaining = self.reference.length - request.scored
        if not len(units) or remaining <= 0:
            return NO_UNITS
        high = np.maximum(blueprint.high - request.counts, 0)
        constraints = AssemblyConstraints(
            blueprint.low - request.counts, high, remaining, remaining
        )
        form = _FormSearch(self, request, constraints).find_form(state.form)
        state.form = form
        is_eligible = np.isin(blueprint.kind_of[units], blueprint.kind_of[form])
        is_eligible &= ~np.isin(units, self.assembler.enemies.expand_rows(form)[1])
        return units[is_eligible]


class _FormSearch:
    """The searches of one step."""

    def __init__(
        self, shadow: ShadowTest, request: ShadowRequest, constraints: AssemblyConstraints
    ) -> None:
        self._assembler, self._reference = shadow.assembler, shadow.reference
        self._request, self._constraints = request, constraints
        blueprint, units, costs = shadow.assembler.blueprint, request.units, request.costs
        spread = costs[min(len(costs), 2 * constraints.max_length + 10) - 1] - costs[0]
        # Near -2 per item under every criterion, as `swaps.optimize_rows` expects.
        scaled: Floats = np.minimum((costs - costs[0]) / (spread or 1.0), 1e3) - 2.0
        # Indexed by item. An ineligible unit has infinite cost.
        self._costs = np.full(len(blueprint.pool), np.inf)
        self._costs[units] = scaled * blueprint.kind_sizes[blueprint.kind_of[units]]

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._request.seed, self._request.position])

    @cached_property
    def _candidates(self) -> Ints:
        return self._select_candidates(_SEARCH_CANDIDATES)

    def find_form(self, previous: Ints) -> Ints:
        constraints, is_tight = self._constraints, self._reference.is_tight
        if not is_tight and (form := self._optimize_form(constraints)) is not None:
            return form
        previous = self._remove_unavailable(previous)
        fallback = self._find_fallback(previous)
        form = None if is_tight else self._search_form(constraints, STEP_BUDGET)
        if feasible_forms := [candidate for candidate in (fallback, form) if candidate is not None]:
            return min(feasible_forms, key=lambda candidate: self._costs[candidate].sum())
        nearest = min(
            [previous, *self._iterate_reference_forms()],
            key=lambda candidate: self._assembler.compute_violation(candidate, constraints),
        )
        # A reselection follows a selection that has already exhausted this budget.
        if self._request.is_avoided is None:
            budget = _REPAIR_BUDGET if is_tight else _REPAIR_BUDGET - STEP_BUDGET
            if (form := self._search_form(constraints, budget, nearest)) is not None:
                return form
        if is_tight:
            # Under tight maxima, any other choice of items would end the test sooner.
            return nearest
        return self._find_shorter_form()

    def _find_fallback(self, previous: Ints) -> Ints | None:
        """Return the previous form or else a reference form, if one is still feasible."""
        # The session may have received another unit of the same kind as one of the form's.
        retained_form = previous if len(previous) else None
        if retained_form is not None and self._assembler.compute_violation(
            retained_form, self._constraints
        ):
            retained_form = self._search_form(self._constraints, _SUBSTITUTE_BUDGET, retained_form)
        if retained_form is not None and not self._is_all_avoided(retained_form):
            return retained_form
        for form in self._iterate_reference_forms():
            is_feasible = not self._assembler.compute_violation(form, self._constraints)
            if is_feasible and not self._is_all_avoided(form):
                return form
        return retained_form

    def _find_shorter_form(self) -> Ints:
        """Return a form below the full length that reaches `min_items` if possible."""
        required_count = self._assembler.blueprint.min_length - self._request.scored
        for min_length in dict.fromkeys([max(required_count, 1), 1]):
            if min_length < self._constraints.max_length:
                constraints = replace(self._constraints, min_length=min_length)
                form = self._optimize_form(constraints)
                if form is None:
                    form = self._search_form(constraints, _OPTIMIZE_BUDGET // 2)
                if form is not None:
                    return form
        return NO_UNITS

    def _iterate_reference_forms(self) -> Iterator[Ints]:
        """Iterate in an order that depends on the seed, so that sessions get different forms."""
        forms = self._reference.forms
        order = np.random.default_rng(self._request.seed).permutation(len(forms))
        return (self._remove_unavailable(forms[index]) for index in order)

    def _remove_unavailable(self, form: Ints) -> Ints:
        is_available: Bools = self._costs[form] < np.inf
        return form[is_available]

    def _is_all_avoided(self, form: Ints) -> bool:
        is_avoided = self._request.is_avoided
        return is_avoided is not None and bool(is_avoided[form].all())

    def _select_candidates(self, count: int) -> Ints:
        units, constraints = self._request.units, self._constraints
        count = max(count, 2 * constraints.max_length)
        return units[self._assembler.select_candidates(units, constraints.low, count)]

    def _optimize_form(self, constraints: AssemblyConstraints) -> Ints | None:
        units = self._select_candidates(_OPTIMIZE_CANDIDATES)
        return self._assembler.optimize_form(
            units, self._costs[units], constraints, _OPTIMIZE_BUDGET
        )

    def _search_form(
        self, constraints: AssemblyConstraints, budget: int, initial: Ints = NO_UNITS
    ) -> Ints | None:
        units = self._candidates
        return self._assembler.search_form(units, constraints, budget, self._rng, initial)[0]
