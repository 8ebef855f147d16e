"""Feasible forms assembled before any session starts, as the fallback of every step."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steelyard.adaptive.selection.assembly import (
    NO_UNITS,
    AssemblyConstraints,
    FormAssembler,
    SolverLimitError,
)
from steelyard.irt.arrays import Ints

# Budgets are in iterations of the tabu search. A form that needs more than STEP_BUDGET is tight.
STEP_BUDGET = 300
_ATTEMPT_BUDGET, _TOTAL_BUDGET = 16_000, 120_000
_FORM_COUNT, _TIGHT_FORM_COUNT = 8, 48
# Consecutive forms share no unit, so that `avoid_seen` leaves a whole form for a retake.
_DISJOINT_GROUP_SIZE = 3
_CANDIDATE_COUNT = 400


class ReferenceForms(NamedTuple):
    """`forms` omit the opening items. `length` is that of the longest feasible test, or 0.

    `is_tight` means that a step is unlikely to find a new form within its budget.
    """

    length: int
    is_tight: bool
    forms: list[Ints]


def compute_forms_digest(assembler: FormAssembler, opening_items: Ints) -> str:
    """Hash all that `assemble_reference_forms` reads. Item parameters are not part of it."""
    blueprint, enemies = assembler.blueprint, assembler.enemies
    units = blueprint.pool.units
    digest = hashlib.blake2b(digest_size=12)
    for array in (
        *(units, blueprint.kind_of[units], blueprint.kind_counts, blueprint.kind_sizes),
        *(blueprint.low, blueprint.high, np.array(blueprint.length), opening_items),
        *enemies.expand_rows(units),
    ):
        digest.update(str(array.shape).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def assemble_reference_forms(assembler: FormAssembler, opening_items: Ints) -> ReferenceForms:
    blueprint = assembler.blueprint
    pool = blueprint.pool
    opening_units = np.unique(pool.first_item_index[opening_items])
    excluded = np.concatenate([opening_units, assembler.enemies.expand_rows(opening_units)[1]])
    units = np.setdiff1d(pool.units, excluded)
    sizes = pool.members.get_sizes()
    length = blueprint.length - blueprint.length % int(np.gcd.reduce(sizes[pool.units]))
    counts = assembler.get_counts(opening_units).sum(axis=0)[:-1]
    remaining = length - len(opening_items)
    constraints = AssemblyConstraints(
        blueprint.low - counts, blueprint.high - counts, remaining, remaining
    )
    rng = np.random.default_rng(0)
    solved_forms: list[Ints] = []
    if _search_shuffled(assembler, units, constraints, rng)[0] is None:
        # The full length may be infeasible. If HiGHS is inconclusive, the search below decides.
        with suppress(SolverLimitError):
            costs = -sizes[units].astype(float)
            longest_form = assembler.solve_form(units, costs, replace(constraints, min_length=0))
            if longest_form is None:
                return ReferenceForms(0, False, [])
            solved_forms = [longest_form]
            found_length = int(sizes[longest_form].sum())
            if found_length < remaining and not assembler.is_feasible(units, constraints):
                constraints = replace(constraints, min_length=found_length, max_length=found_length)
    forms, is_tight = _search_forms(assembler, units, constraints, rng)
    forms = forms or solved_forms
    length = len(opening_items) + int(sizes[forms[0]].sum()) if forms else 0
    return ReferenceForms(length, is_tight, forms)


def _search_forms(
    assembler: FormAssembler,
    units: Ints,
    constraints: AssemblyConstraints,
    rng: np.random.Generator,
) -> tuple[list[Ints], bool]:
    """Return distinct forms, and whether they were hard to find."""
    forms: dict[bytes, Ints] = {}
    group: list[Ints] = []
    total_cost = independent_cost = independent_count = success_count = 0
    is_tight = True
    while total_cost < _TOTAL_BUDGET and success_count < (
        _TIGHT_FORM_COUNT if is_tight else _FORM_COUNT
    ):
        unused = np.setdiff1d(units, np.concatenate([NO_UNITS, *group]), assume_unique=True)
        form, cost = _search_shuffled(assembler, unused, constraints, rng)
        total_cost += cost
        if not group:
            independent_cost += cost
            independent_count += form is not None
            is_tight = independent_cost > STEP_BUDGET * independent_count
        if form is None:
            group = []
            continue
        success_count += 1
        form.sort()
        forms[form.tobytes()] = form
        group = [*group, form] if is_tight and len(group) + 1 < _DISJOINT_GROUP_SIZE else []
    return list(forms.values()), is_tight


def _search_shuffled(
    assembler: FormAssembler,
    units: Ints,
    constraints: AssemblyConstraints,
    rng: np.random.Generator,
) -> tuple[Ints | None, int]:
    shuffled = rng.permutation(units)
    count = max(_CANDIDATE_COUNT, 2 * constraints.max_length)
    candidates = shuffled[assembler.select_candidates(shuffled, constraints.low, count)]
    # A small pool has few possible forms.
    budget = min(_ATTEMPT_BUDGET, 20 + len(candidates) ** 2 // 4)
    return assembler.search_form(candidates, constraints, budget, rng)
