import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.irt import estimate
from tests.adaptive.driving import GREEDY_SELECTION, build_checked_engine, resume_session
from tests.irt.samples import generate_item_bank


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    model=st.sampled_from(["rasch", "3pl", "mixed"]),
    slope=st.sampled_from([0.3, 1, 2, 4, 40]),
    population=st.sampled_from([(0, 1), (2, 0.4), (-1, 3)]),
    ability=st.floats(-6, 6),
    shift=st.sampled_from([0, 5]),
)
def test_interim_estimate_matches_exact_eap(model, slope, population, ability, shift):
    items = [{**item, "a": slope * item.get("a", 1)} for item in generate_item_bank(60, model)]
    items = [{**item, "b": item["b"] + shift} if "b" in item else item for item in items]
    engine = build_checked_engine(
        items, population, selection=GREEDY_SELECTION, stop={"max_items": 25}
    )
    sessions, rng = engine.start(np.arange(4)), np.random.default_rng(0)
    for _ in range(25):
        step = engine.step(sessions)
        exact = estimate(
            engine.pool.items, sessions.items, sessions.scores, engine.design.estimator
        )
        assert np.array([step.theta, step.se]) == pytest.approx(np.array(exact), abs=1e-4)
        selected_items = step.candidates[:, 0]
        engine.record(
            sessions,
            selected_items,
            engine.pool.items[selected_items].sample(ability, rng.random(4)),
        )


def test_likelihood_underflow_falls_back_to_exact_eap():
    engine = build_checked_engine(
        generate_item_bank(1000), selection=GREEDY_SELECTION, stop={"max_items": 1000}
    )
    scores = (engine.pool.items.b > 0).astype(int)
    step = engine.step(resume_session(engine, range(1000), scores))
    theta, se = estimate(engine.pool.items, [range(1000)], [scores])
    assert (step.theta[0], step.se[0]) == pytest.approx((theta[0], se[0]), abs=1e-9)


@pytest.mark.parametrize("item", [{"a": 3, "b": 8, "c": 0.2}, {"a": 2, "b": 60}])
def test_items_outside_the_grid_fall_back_to_exact_eap(item):
    engine = build_checked_engine(
        [{"id": f"q{i}", **item} for i in range(30)], stop={"max_items": 30}
    )
    for count in (3, 30):
        step = engine.step(resume_session(engine, range(count), [1] * count))
        theta, se = estimate(engine.pool.items, [range(count)], [[1] * count])
        assert (step.theta[0], step.se[0]) == pytest.approx((theta[0], se[0]), abs=1e-4)


def test_unscored_item_does_not_affect_estimate_and_is_not_reselected():
    engine = build_checked_engine(generate_item_bank(50), selection=GREEDY_SELECTION)
    first = engine.step(resume_session(engine)).candidates[0, 0]
    step = engine.step(resume_session(engine, [first], [-1]))
    assert (step.theta[0], step.se[0]) == pytest.approx((0, 1), abs=1e-6)
    assert step.candidates[0, 0] != first


def test_interim_se_includes_item_parameter_error():
    items = generate_item_bank(50)
    engines = [build_checked_engine([{**item, "b_sd": sd} for item in items]) for sd in (0, 0.7)]
    exact, uncertain = (
        engine.step(resume_session(engine, [1, 2, 3], [1, 0, 1])) for engine in engines
    )
    assert uncertain.theta == exact.theta
    assert uncertain.se > exact.se + 0.01
