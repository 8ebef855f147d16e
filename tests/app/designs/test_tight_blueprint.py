"""Shadow tests whose legal forms are too rare for a step to find."""

from collections import Counter

import pytest

from steelyard.adaptive.selection import assembly, reference_forms, shadow
from steelyard.adaptive.selection.milp import MilpResult
from steelyard.app.cache import Cache
from steelyard.app.designs import definitions
from tests.adaptive.tight_blueprint import build_tight_blueprint
from tests.flows import answer, make_bank, make_test, ok, record, refused, start, take

UNCAPPED = {"max_exposure": 1}


@pytest.fixture(autouse=True)
def reduce_budget(monkeypatch):
    monkeypatch.setattr(reference_forms, "_TOTAL_BUDGET", 20_000)


def clear_caches(service):
    service.banks = Cache(service.banks.budget, lambda bank: bank.nbytes)
    service.recent = Cache(service.recent.budget, lambda entry: entry[0])


def forbid_assembly(monkeypatch):
    monkeypatch.setattr(shadow, "assemble_reference_forms", lambda *_: pytest.fail("assembled"))
    monkeypatch.setattr(assembly, "solve_milp", lambda *_: pytest.fail("called HiGHS"))


def get_item_ids(api, session):
    return [step["item"] for step in record(api, session)["steps"]]


def assert_exact_counts(items, item_ids):
    counts = Counter(
        tag for item in items if item["id"] in item_ids for tag in item["tags"].items()
    )
    assert list(counts.values()) == [6] * 5 * len(items[0]["tags"])


def test_tight_blueprint_is_met_from_stored_forms(api, service, monkeypatch):
    items, design = build_tight_blueprint()
    make_bank(api, items)
    make_test(api, avoid_seen=True, **design)
    ok(api.patch("/v1/banks/bank/items/q0", json={"b": 0.1}))
    clear_caches(service)
    forbid_assembly(monkeypatch)
    sessions = [take(api, start(api, examinee=f"e{seed}", seed=seed)) for seed in range(5)]
    forms = [frozenset(get_item_ids(api, session)) for session in sessions]
    for form in forms:
        assert_exact_counts(items, form)
    assert len(set(forms)) > 1
    assert ok(api.get(f"/v1/sessions/{sessions[0]['id']}/replay"))["matches"]

    retake = get_item_ids(api, take(api, start(api, examinee="e0", seed=9)))
    assert_exact_counts(items, retake)
    assert forms[0].isdisjoint(retake)


@pytest.mark.parametrize("seed", range(2))
def test_cold_workers_keep_the_previous_form_and_agree_with_the_engine(api, service, seed):
    items, design = build_tight_blueprint(tag_count=6)
    make_bank(api, items)
    make_test(api, selection=UNCAPPED, **design)
    engine = definitions.current_plan(service, "default", "test").engine
    session, state = start(api, seed=seed), engine.start([seed])
    while session["status"] == "active":
        expected = engine.step(state).candidates[:, 0]
        assert session["next_item"]["id"] == items[expected[0]]["id"]
        score = state.position % 2
        engine.record(state, expected, [score])
        clear_caches(service)
        session = answer(api, session, score=score)
    assert_exact_counts(items, get_item_ids(api, session))


def test_withdrawal_repairs_running_forms_and_prepares_new_ones(api, service, monkeypatch):
    items, design = build_tight_blueprint(tag_count=6)
    make_bank(api, items)
    make_test(api, **design)
    session = start(api, seed=1)
    withdrawn = session["next_item"]["id"]
    assert api.post("/v1/banks/bank/withdrawals", json={"item": withdrawn}).is_success
    clear_caches(service)
    forbid_assembly(monkeypatch)
    for running in (ok(api.get(f"/v1/sessions/{session['id']}")), start(api)):
        assert_exact_counts(items, set(get_item_ids(api, take(api, running))) - {withdrawn})


def test_design_is_refused_when_the_search_limit_is_reached(api, monkeypatch):
    monkeypatch.setattr(assembly, "solve_milp", lambda *_: MilpResult(None, False))
    monkeypatch.setattr(reference_forms, "_ATTEMPT_BUDGET", 50)
    monkeypatch.setattr(reference_forms, "_TOTAL_BUDGET", 100)
    items, design = build_tight_blueprint(tag_count=14)
    make_bank(api, items)
    problem = refused(api.put("/v1/tests/test", json={"bank": "bank", **design}), 422)
    assert "search limit" in problem["detail"]
