"""A design is accepted only if every session can reach its `min_items`."""

import numpy as np
import pytest

from steelyard.errors import InvalidInput
from tests.adaptive.driving import build_checked_engine, build_rasch_items, run_simulation

TESTLET_ITEMS = [
    {**item, "set": f"s{i // 4}"} for i, item in enumerate(build_rasch_items(*[0] * 40))
]
ENEMY_ITEMS = [
    {**item, "enemies": [f"q{i ^ 1}"]} for i, item in enumerate(build_rasch_items(*[0] * 12))
]


@pytest.mark.parametrize(
    ("items", "min_items", "cause"),
    [
        (TESTLET_ITEMS, 10, "sets"),
        (ENEMY_ITEMS, 8, "enemies"),
        (build_rasch_items(0, 1, 2), 4, "only 3 active"),
    ],
)
def test_unattainable_min_items_is_rejected(items, min_items, cause):
    with pytest.raises(InvalidInput, match=cause) as raised:
        build_checked_engine(items, stop={"min_items": min_items, "max_items": 10})
    assert [error.pointer for error in raised.value.errors] == ["/stop/min_items"]


@pytest.mark.parametrize(
    ("items", "stop", "length"),
    [
        (TESTLET_ITEMS, {"max_items": 10}, 8),
        (ENEMY_ITEMS, {"min_items": 6, "max_items": 10}, 6),
        (TESTLET_ITEMS[:4], None, 4),
        (ENEMY_ITEMS[:4], None, 2),
    ],
)
def test_bank_may_be_exhausted_before_max_items(items, stop, length):
    engine = build_checked_engine(items, **({"stop": stop} if stop else {}))
    assert set(run_simulation(engine, 3).length) == {length}


def build_small_design(seed):
    """Build a small, tightly constrained bank for which `min_items` is often infeasible."""
    rng = np.random.default_rng(seed)
    items, testlet_index = build_rasch_items(*rng.normal(size=rng.integers(8, 20))), 0
    for i, item in enumerate(items):
        testlet_index += rng.random() < (0.35, 0.6, 1)[seed % 3]
        item |= {
            "a": 2,
            "set": f"s{testlet_index}",
            "tags": {"t": "ab"[i % 2], "u": rng.choice(["x", "y"])},
        }
        others = [other["id"] for other in items[:i] if other["set"] != item["set"]]
        if others and rng.random() < (0, 0.4)[seed % 2]:
            item["enemies"] = [str(rng.choice(others))]
    max_items = int(rng.integers(4, 11))
    stop = {"min_items": max_items - int(rng.integers(3)), "max_items": max_items}
    content = [
        {"tag": tag, "value": value, str(rng.choice(["min", "max"])): int(rng.integers(1, 5))}
        for tag, value in (("t", "a"), ("u", "x"))
        if rng.random() < 0.3
    ]
    opening = [f"q{rng.integers(len(items))}"] * (rng.random() < 0.5)
    return items, {
        "stop": stop | ({"se": 0.6} if rng.random() < 0.5 else {}),
        "content": content,
        "selection": {"random_share": 0.5, "opening_items": opening},
    }


def test_accepted_design_always_reaches_min_items():
    accepted_count = 0
    # With seed 303, an opening item excludes the full length, and one testlet ends the test early.
    for seed in (*range(60), 303):
        items, design = build_small_design(seed)
        try:
            engine = build_checked_engine(items, **design)
        except InvalidInput:
            continue
        accepted_count += 1
        outcome = run_simulation(engine, 3)
        assert outcome.length.min() >= design["stop"]["min_items"], seed
        assert outcome.blueprint_met.all(), seed
    assert accepted_count > 30
