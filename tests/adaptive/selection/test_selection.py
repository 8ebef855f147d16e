import numpy as np
import pytest

from steelyard.adaptive import CRITERIA, Examinees, simulate
from tests.adaptive.driving import (
    GREEDY_SELECTION,
    administer_test,
    assign_tags,
    build_checked_engine,
    build_rasch_items,
    get_item_logs,
    resume_session,
    run_simulation,
)
from tests.irt.samples import CATR, generate_item_bank

FIXED_LENGTH = {"max_items": 20}


def select_first_items(engine, count, **options):
    return engine.step(engine.start(np.arange(count), **options)).candidates[:, 0]


@pytest.mark.parametrize(
    ("model", "criterion"),
    sorted(
        {(model, name) for model in CATR for p in CATR[model]["patterns"] for name in p["choices"]}
    ),
)
def test_choices_agree_with_catr(model, criterion):
    selection = {**GREEDY_SELECTION, "criterion": criterion}
    engine = build_checked_engine(CATR[model]["items"], selection=selection, stop={"max_items": 60})
    patterns = [p for p in CATR[model]["patterns"] if criterion in p["choices"]]
    for pattern in patterns:
        step = engine.step(resume_session(engine, pattern["items"], pattern["scores"]))
        assert step.candidates[0, 0] == pattern["choices"][criterion]
        assert (step.theta[0], step.se[0]) == pytest.approx(pattern["estimates"]["eap"], abs=2e-5)


@pytest.mark.parametrize("model", ["rasch", "3pl", "mixed"])
@pytest.mark.parametrize("size", [40, 3000])
@pytest.mark.parametrize("top", [1, 3])
def test_shortlist_search_matches_exhaustive_search(model, size, top):
    engine = build_checked_engine(
        generate_item_bank(size, model),
        selection={"top": top, "max_exposure": 1},
        stop=FIXED_LENGTH,
    )
    examinees = Examinees.at(np.linspace(-7, 7, 12))
    sessions, rows = engine.start(examinees.seeds), np.arange(12)
    for position in range(20):
        step = engine.step(sessions)
        information = engine.pool.items.information(step.theta[:, None])
        information[sessions.blocked[:, :-1]] = -1
        selected_items = step.candidates[:, 0]
        assert (
            information[rows, selected_items] >= np.sort(information)[:, -top] * (1 - 1e-7)
        ).all()
        engine.record(
            sessions,
            selected_items,
            examinees.generate_responses(engine.pool, rows, selected_items, position),
        )


def test_randomesque_draw_from_top_two_is_uniform():
    engine = build_checked_engine(
        build_rasch_items(0.1, -0.2, 1, 2, 3), selection={"top": 2, "max_exposure": 1}
    )
    assert np.bincount(select_first_items(engine, 2000)) == pytest.approx([1000, 1000], abs=80)


@pytest.mark.parametrize("criterion", ["information", "posterior_information"])
@pytest.mark.parametrize("slope", [1, 0.5])
def test_tied_items_are_all_selected_evenly(criterion, slope):
    items = [{"b": 0}] * 600 + [{"b": 2, "a": slope}] * 600
    engine = build_checked_engine(items, selection={**GREEDY_SELECTION, "criterion": criterion})
    counts = np.bincount(select_first_items(engine, 9000))
    assert len(counts) == 600
    assert 1 <= counts.min() <= counts.max() < 40


def test_tie_on_both_sides_of_estimate_is_broken_at_random():
    assert set(
        select_first_items(
            build_checked_engine(build_rasch_items(-0.5, 0.5), selection=GREEDY_SELECTION), 20
        )
    ) == {0, 1}


def test_random_selection_is_uniform_and_matches_random_share():
    engine = build_checked_engine(
        generate_item_bank(50), selection={**GREEDY_SELECTION, "random_share": 0.5}
    )
    counts = np.sort(np.bincount(select_first_items(engine, 10_000)))
    assert counts[-1] == pytest.approx(5100, abs=200)
    assert counts[:-1] == pytest.approx(100, abs=40)


@pytest.mark.parametrize("model", ["rasch", "3pl", "gpcm"])
def test_target_success_sets_the_success_rate(model):
    selection = {"target_success": 0.75, "max_exposure": 1}
    engine = build_checked_engine(
        generate_item_bank(900, model), selection=selection, stop={"max_items": 30}
    )
    assert run_simulation(engine, 300).summary()["success_rate"] == pytest.approx(0.75, abs=0.035)


@pytest.mark.parametrize("method", ["eap", "ml", "wle", "elo"])
@pytest.mark.parametrize("start", [-2, 2])
def test_start_theta_affects_selection_but_not_score(start, method):
    engine = build_checked_engine(
        generate_item_bank(500), estimator={"method": method}, stop={"max_items": 6}
    )
    items, result = administer_test(engine, lambda n: n % 2, start=start)
    assert engine.pool.items.b[items[0]] == pytest.approx(start, abs=0.2)
    assert engine.result(resume_session(engine, items, [0, 1] * 3), "max_items") == [result]


def test_opening_items_are_first_scored_and_exempt_from_cap():
    engine = build_checked_engine(
        generate_item_bank(500), selection={"opening_items": ["q7", "q3"]}, stop=FIXED_LENGTH
    )
    outcome = run_simulation(engine, 200)
    assert {tuple(log[:2]) for log in get_item_logs(outcome)} == {(7, 3)}
    assert (outcome.length == 20).all()
    assert outcome.exposure_breaches == 0
    assert outcome.summary()["max_exposure"] <= 0.2
    theta_correct, theta_incorrect = (
        engine.step(resume_session(engine, [7], [score])).theta[0] for score in (1, 0)
    )
    assert theta_correct > 0 > theta_incorrect


def test_only_active_non_excluded_items_are_administered():
    items = [*build_rasch_items(0, 0.1, 0.2, 0.3), {"id": "t", "status": "trial"}]
    items[0]["status"] = "retired"
    administered_items, result = administer_test(
        build_checked_engine(items), lambda n: 1, excluded=[2, -1]
    )
    assert sorted(administered_items) == [1, 3]
    assert result["stop_reason"] == "bank_exhausted"


def test_stratification_administers_high_discrimination_items_last():
    engine = build_checked_engine(
        generate_item_bank(800, "2pl"), selection={"criterion": "a_stratified"}, stop=FIXED_LENGTH
    )
    slopes = (
        engine.pool.items.a[run_simulation(engine, 100).items].reshape(100, 4, 5).mean(axis=(0, 2))
    )
    assert (np.diff(slopes) > 0.1).all()


def test_information_at_the_cut_ignores_the_estimate():
    selection = {**GREEDY_SELECTION, "criterion": "cut_information"}
    engine = build_checked_engine(
        generate_item_bank(300), selection=selection, report={"cut": 1.0}, stop=FIXED_LENGTH
    )
    nearest = np.abs(engine.pool.items.b - 1.0).argsort()[:20].tolist()
    assert administer_test(engine, lambda n: 0)[0] == nearest


@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_criterion_outperforms_random_selection_on_a_large_mixed_bank(criterion):
    def compute_rmse(**selection):
        design = {"selection": {**GREEDY_SELECTION, **selection}, "report": {"cut": 0}}
        engine = build_checked_engine(
            generate_item_bank(700, "mixed"), final_estimator={}, stop={"max_items": 10}, **design
        )
        return np.sqrt(np.mean(simulate(engine, Examinees.normal(100, sd=0.7)).se ** 2))

    assert compute_rmse(criterion=criterion) < compute_rmse(random_share=1)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"estimator": {"method": "ml"}},
        {"estimator": {"method": "elo"}, "selection": {"random_share": 0.5}},
        {"selection": {"criterion": "posterior_variance"}},
        {"selection": {"criterion": "kl"}},
        {"content": [{"tag": "topic", "value": "a", "share": 0.5}]},
    ],
)
def test_session_resumed_alone_selects_the_same_items_as_in_a_batch(design):
    rounded = [{**item, "b": round(item["b"], 1)} for item in generate_item_bank(600)]
    items = assign_tags(rounded, topic="abc")
    selection = {"max_exposure": 1, **design.get("selection", {})}
    engine = build_checked_engine(items, **design | {"selection": selection})
    examinees = Examinees.normal(6)
    outcome = simulate(engine, examinees, keep_logs=True)
    for row, log in enumerate(get_item_logs(outcome)):
        administered_items, result = administer_test(
            engine, outcome.scores[row].item, seed=examinees.seeds[row]
        )
        assert administered_items == log
        assert result["theta"] == pytest.approx(outcome.theta[row], abs=1e-9)


def test_reselection_skips_capped_items_unless_forced():
    engine = build_checked_engine(generate_item_bank(300))
    state = resume_session(engine)
    capped_items = engine.step(state).candidates[0]
    (candidates,), (is_forced,) = engine.reselect(state, capped_items)
    assert not is_forced
    assert not set(candidates) & set(capped_items)
    (candidates,), (is_forced,) = engine.reselect(state, np.arange(300))
    assert is_forced
    assert candidates[0] == capped_items[0]
