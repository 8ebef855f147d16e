from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.adaptive.selection import assembly
from steelyard.adaptive.selection.blueprint import Blueprint
from steelyard.errors import InvalidInput
from tests.adaptive.driving import GREEDY_SELECTION, build_checked_engine, run_simulation
from tests.irt.samples import generate_item_bank


def build_random_problem(seed, size, length, tags=3):
    """Build a bank with random tags and enemies, and constraints that may be infeasible."""
    rng, items = np.random.default_rng(seed), generate_item_bank(size, "3pl")
    for i, item in enumerate(items):
        item["tags"] = {f"t{t}": "abc"[i if i < 3 else rng.integers(3)] for t in range(tags)}
        item["enemies"] = [f"q{j}" for j in rng.integers(size, size=int(rng.random() < 0.3))]
    content = [
        {"tag": f"t{t}", "value": value, "min": low, "max": low + int(rng.integers(3))}
        for t in range(tags)
        for value in "ab"
        for low in [int(rng.integers(length // 2 + 1))]
    ]
    return items, {"content": content, "stop": {"max_items": length}}


def is_feasible(form, content):
    ids = {item["id"] for item in form}
    return all(not (ids - {item["id"]}) & set(item["enemies"]) for item in form) and all(
        rule["min"] <= sum(i["tags"][rule["tag"]] == rule["value"] for i in form) <= rule["max"]
        for rule in content
    )


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 10_000))
def test_design_is_rejected_exactly_when_infeasible(seed):
    items, design = build_random_problem(seed, 11, 4)
    if any(is_feasible(form, design["content"]) for form in combinations(items, 4)):
        for log in run_simulation(build_checked_engine(items, **design), 2).items:
            assert log.min() >= 0
            assert is_feasible([items[i] for i in log], design["content"])
    else:
        with pytest.raises(InvalidInput):
            build_checked_engine(items, **design)


def test_solver_supplies_the_form_when_local_search_finds_none(monkeypatch):
    monkeypatch.setattr(assembly, "optimize_rows", lambda *_: None)
    monkeypatch.setattr(assembly, "find_feasible_rows", lambda *_: (None, 10**6))
    items, design = build_random_problem(1, 60, 6)
    engine = build_checked_engine(items, **design)
    assert engine.uses_shadow_test
    assert all(
        is_feasible([items[i] for i in log], design["content"])
        for log in run_simulation(engine, 2).items
    )


@pytest.mark.parametrize("seed", range(4))
def test_swap_heuristic_is_close_to_the_optimal_form(seed):
    items, design = build_random_problem(seed, 300, 20, tags=4)
    engine = build_checked_engine(items, selection=GREEDY_SELECTION, **design)
    blueprint = Blueprint(engine.pool, engine.design)
    information = engine.pool.items.information(0.0)
    units, assembler = (-information).argsort(), assembly.FormAssembler(blueprint)
    constraints = assembly.AssemblyConstraints(blueprint.low, blueprint.high, 20, 20)
    heuristic_form = assembler.optimize_form(units, -information[units], constraints, 400)
    optimal_form = assembler.solve_form(units, -information[units], constraints)
    assert 0.97 < information[heuristic_form].sum() / information[optimal_form].sum() < 1 + 1e-9
