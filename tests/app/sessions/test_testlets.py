"""Testlets, enemies and repeats in practice and among pretest items."""

import random
from itertools import groupby

import pytest

from tests.flows import make_bank, make_test, rasch_items, record, start, take


def build_testlets(prefix, count, size, **fields):
    return [
        {"id": f"{prefix}{n}-{k}", "set": f"{prefix}{n}", **fields}
        for k in range(size)
        for n in range(count)
    ]


def run_session(api, seed, success_rate=0.5, **body):
    rng = random.Random(seed)
    session = start(api, seed=seed, **body)
    session = take(api, session, lambda item: {"score": int(rng.random() < success_rate)})
    return [step["item"] for step in record(api, session)["steps"]]


def get_testlet_runs(item_ids):
    """The member numbers of each testlet. Fails if a testlet is split."""
    members = [item_id.partition("-") for item_id in item_ids]
    runs = [
        (name, [member[2] for member in run])
        for name, run in groupby(members, lambda member: member[0])
        if not name.startswith(("q", "single"))
    ]
    assert len(dict(runs)) == len(runs), item_ids
    return {name: "".join(numbers) for name, numbers in runs}


@pytest.mark.parametrize("success_rate", [0, 0.3, 0.9])
def test_practice_repeats_no_item_while_new_ones_remain(api, success_rate):
    make_bank(api, [{"id": f"q{n}", "status": "trial"} for n in range(40)])
    make_test(api, mode="practice")
    first, second = (run_session(api, seed, success_rate, examinee="ada") for seed in (1, 2))
    assert len(set(first)) == len(set(second)) == 30
    assert len({*first, *second}) == 40


def test_practice_gives_testlets_whole_and_in_order(api):
    singles = [{"id": f"single{n}", "status": "trial"} for n in range(12)]
    make_bank(
        api, build_testlets("p", 4, 3, status="trial") + build_testlets("r", 3, 3, b=0) + singles
    )
    make_test(api, mode="practice", stop={"max_items": 11})
    for seed in range(8):
        assert set(get_testlet_runs(run_session(api, seed, examinee="ada")).values()) == {"012"}


def test_practice_gives_no_enemies_in_one_session(api):
    make_bank(
        api, [{"id": f"q{n}", "b": 0, "enemies": [f"q{n | 1}"] * (1 - n % 2)} for n in range(12)]
    )
    make_test(api, mode="practice", stop={"max_items": 10})
    for seed in range(4):
        distinct = set(run_session(api, seed))
        assert sorted(int(item_id[1:]) // 2 for item_id in distinct) == list(range(6))


def test_pretest_testlets_are_whole_and_in_order(api):
    singles = [{"id": f"single{n}", "status": "trial"} for n in range(6)]
    make_bank(api, rasch_items(40) + build_testlets("p", 4, 3, status="trial") + singles)
    make_test(api, stop={"max_items": 9}, trial_items=4)
    runs = []
    for seed in range(15):
        item_ids = run_session(api, seed)
        assert len(item_ids) == 13
        runs += get_testlet_runs(item_ids).values()
    assert set(runs) == {"012"}


def test_pretest_testlet_larger_than_slot_count_is_covered_in_contiguous_parts(api):
    make_bank(api, rasch_items(40) + build_testlets("p", 1, 5, status="trial"))
    make_test(api, stop={"max_items": 6}, trial_items=3)
    runs = {get_testlet_runs(run_session(api, seed))["p0"] for seed in range(20)}
    assert runs == {"012", "123", "234"}


def test_pretest_item_of_a_scored_testlet_follows_that_testlet(api):
    added = [{"id": f"p{n}-2", "set": f"p{n}", "status": "trial"} for n in range(6)]
    make_bank(api, build_testlets("p", 6, 2, b=0) + added)
    make_test(api, stop={"max_items": 6}, trial_items=2)
    for seed in range(6):
        assert list(get_testlet_runs(run_session(api, seed)).values()) == ["012", "012", "01"]
