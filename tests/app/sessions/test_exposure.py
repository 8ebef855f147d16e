from collections import Counter

import numpy as np
import pytest

from tests.flows import (
    answer,
    examinee,
    make_bank,
    make_test,
    ok,
    rasch_items,
    refused,
    start,
    take,
)


def exposure(api):
    return ok(api.get("/v1/tests/test/exposure"))


def test_a_draw_from_the_best_two_gives_both_and_no_other(api):
    make_bank(api, [{"id": f"q{b}", "b": b} for b in (-2, -0.1, 0.2, 1.5, 3)])
    make_test(api, selection={"top": 2, "max_exposure": 1})
    assert {start(api, seed=seed)["next_item"]["id"] for seed in range(30)} == {"q-0.1", "q0.2"}


def test_a_cap_that_cannot_be_met_is_refused_with_its_arithmetic(api):
    make_bank(api, rasch_items(50))
    design = {"bank": "bank", "selection": {"max_exposure": 0.2}, "stop": {"max_items": 30}}
    problem = refused(api.put("/v1/tests/test", json=design), 422)
    assert all(number in problem["detail"] for number in ("30", "50", "0.6"))


@pytest.mark.parametrize("earlier", [400, 283])
def test_a_strong_new_item_keeps_to_the_cap_from_its_first_day(api, earlier):
    make_bank(api)
    make_test(api, selection={"top": 1, "max_exposure": 0.2}, stop={"max_items": 5})
    for _ in range(earlier):
        start(api)
    ok(api.post("/v1/banks/bank/items", json={"items": [{"id": "star", "a": 3, "b": 0}]}))
    firsts = Counter(start(api)["next_item"]["id"] for _ in range(500))
    assert 95 <= firsts["star"] <= 101


def test_counts_carry_across_versions(api):
    make_bank(api, [*rasch_items(), {"id": "star", "a": 3, "b": 0}])
    firsts = Counter()
    for length in range(1, 21):
        make_test(api, selection={"top": 1, "max_exposure": 0.2}, stop={"max_items": length})
        ok(api.patch("/v1/banks/bank/items/q0", json={"b": -length}))
        firsts[start(api)["next_item"]["id"]] += 1
    assert firsts["star"] == 4


def test_the_cap_holds_past_the_short_list_when_sessions_interleave(api):
    slopes = np.random.default_rng(0).lognormal(0.15, 0.4, 120)
    make_bank(api, [{**item, "a": a} for item, a in zip(rasch_items(120), slopes, strict=True)])
    make_test(api, selection={"max_exposure": 0.15}, stop={"max_items": 15})
    sessions = [start(api, seed=seed) for seed in range(60)]
    for position in range(15):
        sessions = [answer(api, session, score=position % 2) for session in sessions]
    seen = exposure(api)
    assert (seen["starts"], seen["breaches"], seen["items"][0]["count"]) == (60, 0, 9)
    assert sum(item["count"] for item in seen["items"]) == 60 * 15


def test_a_forced_breach_is_counted_where_the_owner_sees_it(api):
    make_bank(api, rasch_items(50))
    make_test(api, selection={"max_exposure": 0.2}, stop={"max_items": 5})
    make_bank(api, rasch_items(6))
    assert [take(api, start(api))["answered"] for _ in range(2)] == [5, 5]
    assert ok(api.get("/v1/tests/test"))["exposure_breaches"] == exposure(api)["breaches"] == 4


def test_a_cap_within_an_ability_range_holds(api):
    make_bank(api)
    ranges = {"max": 0.25, "cuts": [1.0]}
    make_test(api, selection={"top": 1, "max_exposure": 0.5, "range_exposure": ranges})
    firsts = [start(api, start=2 if n % 5 == 0 else -1)["next_item"]["id"] for n in range(40)]
    assert max(Counter(firsts[::5]).values()) == 2


def test_counts_of_finished_cohorts_are_dropped(api, service):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 1}, selection={"max_exposure": 1})
    for seed in range(65):
        take(api, start(api), examinee(0, rasch_items(10), seed))
    assert len(set(service.database.scan("*:cohort:*"))) == 1
