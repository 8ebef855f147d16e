from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput
from tests.adaptive.driving import (
    GREEDY_SELECTION,
    administer_test,
    assign_tags,
    build_checked_engine,
    get_item_logs,
    resume_session,
    run_simulation,
)
from tests.irt.samples import generate_item_bank

TOPIC_ITEMS = assign_tags(generate_item_bank(300), topic="abc")


def build_rule(value, tag="topic", **bounds):
    return {"tag": tag, "value": value, **bounds}


def count_tag_values(items, log, tag="topic"):
    return Counter(items[i]["tags"][tag] for i in log)


def get_design_errors(items, **design):
    with pytest.raises(InvalidInput) as raised:
        build_checked_engine(items, **design)
    return raised.value.errors


def test_shares_of_90_5_5_in_twenty_items_give_18_1_1():
    content = [build_rule("a", share=0.9), build_rule("b", share=0.05), build_rule("c", share=0.05)]
    engine = build_checked_engine(TOPIC_ITEMS, content=content, stop={"max_items": 20})
    assert not engine.uses_shadow_test
    assert all(
        count_tag_values(TOPIC_ITEMS, log) == {"a": 18, "b": 1, "c": 1}
        for log in get_item_logs(run_simulation(engine, 50))
    )


def test_shares_are_met_at_every_stopping_length():
    shares = {"a": 0.5, "b": 0.3, "c": 0.2}
    content = [build_rule(value, share=share) for value, share in shares.items()]
    outcome = run_simulation(
        build_checked_engine(TOPIC_ITEMS, content=content, stop={"se": 0.5, "max_items": 40}), 100
    )
    assert outcome.length.mean() < 16
    for log in get_item_logs(outcome):
        assert all(
            abs(count_tag_values(TOPIC_ITEMS, log)[v] - share * len(log)) < 1
            for v, share in shares.items()
        )


def test_se_rule_does_not_stop_before_content_minima_are_met():
    engine = build_checked_engine(
        TOPIC_ITEMS, content=[build_rule("a", min=8)], stop={"se": 0.9, "max_items": 30}
    )
    assert all(
        count_tag_values(TOPIC_ITEMS, log) == {"a": 8}
        for log in get_item_logs(run_simulation(engine, 20))
    )


def test_crossed_tags_need_no_shadow_test_and_nested_ones_do():
    content = [
        build_rule("a", min=6),
        build_rule("x", "skill", min=6),
        build_rule("y", "skill", max=2),
    ]
    design = {"content": content, "stop": {"max_items": 10}}
    assert not build_checked_engine(
        assign_tags(generate_item_bank(300), topic="abc", skill="xy"), **design
    ).uses_shadow_test
    assert build_checked_engine(
        assign_tags(generate_item_bank(300), topic="aabc", skill="xyxz"), **design
    ).uses_shadow_test


def test_content_constraint_overrides_default_cap_and_breach_is_counted():
    items = assign_tags(generate_item_bank(300), topic="a" + "b" * 149)
    outcome = run_simulation(
        build_checked_engine(items, content=[build_rule("a", min=2)], stop={"max_items": 10}), 100
    )
    assert outcome.blueprint_met.all()
    assert outcome.exposure_breaches >= 2 * (100 - 20)


def test_minimum_made_infeasible_by_excluded_items_is_reported_without_stopping():
    engine = build_checked_engine(
        TOPIC_ITEMS, content=[build_rule("a", min=3)], stop={"max_items": 10}
    )
    items, result = administer_test(engine, lambda n: n % 2, excluded=range(3, 300, 3))
    assert (len(items), count_tag_values(TOPIC_ITEMS, items)["a"], result["blueprint_met"]) == (
        10,
        1,
        False,
    )


def test_testlet_is_administered_completely_and_in_order_before_stopping():
    items = [{**item, "set": f"s{i % 20}"} for i, item in enumerate(generate_item_bank(80, "3pl"))]
    engine = build_checked_engine(
        items, selection={"max_exposure": 1}, stop={"se": 0.6, "max_items": 14}
    )
    outcome = run_simulation(engine, 30)
    for log in get_item_logs(outcome):
        assert log == [first + 20 * n for first in log[::4] for n in range(4)]
    assert set(outcome.summary()["stop_reasons"]) == {"se", "max_items"}


def test_started_testlet_skips_withdrawn_item():
    items = [
        {**item, "set": "s"} if i < 3 else item for i, item in enumerate(generate_item_bank(60))
    ]
    engine = build_checked_engine(items, selection=GREEDY_SELECTION)
    step = engine.step(resume_session(engine, [0], [1], excluded=[1]))
    assert (step.candidates[0, 0], step.fixed[0]) == (2, True)


def test_testlet_items_respect_exposure_cap():
    items = [
        {**item, "set": f"s{i // 3}"} if i < 450 else item
        for i, item in enumerate(generate_item_bank(900))
    ]
    summary = run_simulation(build_checked_engine(items), 300).summary()
    assert (summary["max_exposure"], summary["exposure_breaches"]) == (0.2, 0)


@pytest.mark.parametrize(
    ("content", "pointer", "expected_text"),
    [
        ([build_rule("z", min=1)], "/content/0/value", "No item has topic = 'z'"),
        ([build_rule("a", "Topic", min=1)], "/content/0/tag", "Its tags are 'topic'"),
        ([build_rule("a", min=21)], "/content/0", "needs 21 of a test's 20 items"),
        ([build_rule("a", min=12), build_rule("b", min=9)], "/content/1", "need 21 items in all"),
        ([build_rule(value, max=5) for value in "abc"], "/content/2", "allow 15 items"),
        ([build_rule("a", share=0.5, max=3)], "/content/0", "at most 3 are allowed"),
    ],
)
def test_infeasible_constraint_is_rejected_with_its_pointer(content, pointer, expected_text):
    error = get_design_errors(TOPIC_ITEMS, content=content, stop={"max_items": 20})[0]
    assert error.pointer == pointer
    assert expected_text in error.detail


def test_conflict_between_tags_reports_only_conflicting_constraints():
    items = assign_tags(generate_item_bank(120), topic="abc", skill="xyy", form="pq")
    content = [
        build_rule("p", "form", min=2),
        build_rule("a", min=5),
        build_rule("x", "skill", max=3),
    ]
    errors = get_design_errors(items, content=content, stop={"max_items": 10})
    assert [error.pointer for error in errors] == ["/content/1", "/content/2"]
    assert "topic = 'a' together with skill = 'x'" in errors[0].detail


def test_enemies_and_opening_items_can_make_a_constraint_infeasible():
    items = assign_tags(generate_item_bank(40), topic="aa" + "b" * 38)
    items[0]["enemies"] = ["q1"]
    assert "enemies" in get_design_errors(items, content=[build_rule("a", min=2)])[0].detail
    opening = {"opening_items": ["q0", "q3"]}
    assert (
        "opening"
        in get_design_errors(TOPIC_ITEMS, content=[build_rule("a", max=1)], selection=opening)[
            0
        ].detail
    )
    assert (
        "enemies" in get_design_errors(items, selection={"opening_items": ["q0", "q1"]})[0].detail
    )


def build_feasible_design(rng, size, tags, with_testlets, with_enemies):
    """Generate constraints and enemies that one known form satisfies, so they are feasible."""
    items = generate_item_bank(size, "3pl", seed=int(rng.integers(100)))
    for i, item in enumerate(items):
        item["tags"] = {f"t{t}": str(rng.integers(2 + t)) for t in range(tags)}
        if with_testlets and i // 3 % 3 == 0:
            item["set"] = f"s{i // 3}"
    known_form = range(3 * int(rng.integers(2, 4)))
    for _ in range(size // 2 * with_enemies):
        i, j = rng.integers(size), rng.integers(len(known_form), size)
        if i // 3 != j // 3:
            items[i].setdefault("enemies", []).append(f"q{j}")
    content = [
        build_rule(value, tag, min=max(0, n - int(rng.integers(2))), max=n + int(rng.integers(2)))
        for tag in items[0]["tags"]
        for value, n in count_tag_values(items, known_form, tag).items()
    ]
    return items, content, len(known_form)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([24, 60, 300]),
    tags=st.integers(1, 4),
    extras=st.tuples(st.booleans(), st.booleans()),
    stop=st.sampled_from([{}, {"se": 0.7}]),
    selection=st.sampled_from([{}, {"random_share": 0.5}, {"criterion": "difficulty"}]),
)
def test_finished_sessions_satisfy_a_feasible_blueprint(seed, size, tags, extras, stop, selection):
    items, content, length = build_feasible_design(np.random.default_rng(seed), size, tags, *extras)
    stop = {**stop, "max_items": length}
    engine = build_checked_engine(items, content=content, stop=stop, selection=selection)
    for log in get_item_logs(run_simulation(engine, 3 if engine.uses_shadow_test else 30)):
        assert len(set(log)) == len(log) <= length
        assert len(log) == length or "se" in stop
        for constraint in content:
            assert (
                constraint["min"]
                <= count_tag_values(items, log, constraint["tag"])[constraint["value"]]
                <= constraint["max"]
            )
        assert not {enemy for i in log for enemy in items[i].get("enemies", ())} & {
            f"q{i}" for i in log
        }
        for i in log:
            if "set" in items[i]:
                first = log.index(i - i % 3)
                assert log[first : first + 3] == [i - i % 3 + n for n in range(3)]
