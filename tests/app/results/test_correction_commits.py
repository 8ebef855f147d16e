"""What a correction commits with the bank: its job, its audit entry and restored parameters."""

import math
import random

import pytest

from steelyard.app import jobs
from steelyard.app.banks import bank_history, bank_side_effects
from steelyard.app.results import corrections
from steelyard.errors import Unavailable
from steelyard.store import audit
from steelyard.store.jobs import MAX_RETRIES, JobStore
from tests.flows import answer, choice_items, make_bank, make_test, ok, record, refused, start, take
from tests.inprocess import run_queued_jobs
from tests.uploading import (
    BANK,
    CAPITALS,
    apply_estimates,
    build_sheet,
    read_items,
    rekey_item,
    upload_file,
)

REKEY = {"item": "q0", "action": "rekey", "key": "b"}


@pytest.fixture
def session(api):
    """A finished session that scores 1 once `REKEY` has been applied to it."""
    make_bank(api, choice_items(2)[:1])
    make_test(api, stop={"max_items": 1})
    return answer(api, start(api), answer="b")


def list_audit_entries(api, action):
    return [entry for entry in ok(api.get("/v1/audit"))["items"] if entry["action"] == action]


def fill_job_quota(service):
    for _ in range(service.settings.max_open_jobs):
        jobs.submit(service, "default", "health", {"bank": "bank"})


def raise_unavailable(*arguments, **options):
    raise Unavailable("The shard is down.")


@pytest.mark.parametrize("body", [REKEY, {"item": "q0", "action": "drop"}])
def test_full_job_quota_changes_nothing(api, service, session, body):
    fill_job_quota(service)
    entries = ok(api.get("/v1/audit"))
    refused(api.post(f"{BANK}/corrections", json=body), 429)
    assert (ok(api.get(BANK))["version"], ok(api.get("/v1/audit"))) == (1, entries)


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (JobStore, "create"),
        (audit, "append_entry_once"),
        (bank_side_effects.store, "remove_pending"),
    ],
)
def test_interrupted_correction_is_completed_once(api, service, session, monkeypatch, owner, step):
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, raise_unavailable)
        job = ok(api.post(f"{BANK}/corrections", json=REKEY), 202)
    if step == "create":
        fill_job_quota(service)
    for _ in range(2):
        bank_history.maintain_banks(service)
    run_queued_jobs(service)
    assert ok(api.get(f"/v1/jobs/{job['id']}"))["result"]["corrected"] == 1
    assert record(api, session)["steps"][0]["score"] == 1
    assert [entry["job"] for entry in list_audit_entries(api, "bank.item_rekeyed")] == [job["id"]]


@pytest.mark.parametrize(("crash_count", "status"), [(1, "finished"), (MAX_RETRIES + 1, "failed")])
def test_correction_job_is_retried_after_its_worker_dies(
    api, service, session, crash_count, status
):
    job_id = ok(api.post(f"{BANK}/corrections", json=REKEY), 202)["id"]
    store = JobStore(service.database, 60)
    for _ in range(crash_count):
        assert store.start(job_id)
        jobs.fail(store, *store.read(job_id))
    run_queued_jobs(service)
    assert ok(api.get(f"/v1/jobs/{job_id}"))["status"] == status


def test_correction_job_is_retried_after_an_outage(api, service, session, monkeypatch):
    ok(api.post(f"{BANK}/corrections", json=REKEY), 202)
    with monkeypatch.context() as patch:
        patch.setattr(corrections.store, "amend_session", raise_unavailable)
        run_queued_jobs(service)
    run_queued_jobs(service)
    assert record(api, session)["steps"][0]["score"] == 1


def test_retried_void_writes_one_audit_entry(api, session, monkeypatch):
    path = f"/v1/sessions/{session['id']}/void"
    with monkeypatch.context() as patch:
        patch.setattr(audit, "append_entry_once", raise_unavailable)
        refused(api.post(path), 503)
    for _ in range(2):
        ok(api.post(path))
    assert len(list_audit_entries(api, "session.voided")) == 1


def test_correction_skips_the_question_that_had_the_id_before(api, service, session):
    upload_file(api, build_sheet(CAPITALS[:1], b=0), force=True)
    ok(api.post(f"{BANK}/corrections", json={"item": "q0", "action": "drop"}), 202)
    run_queued_jobs(service)
    assert record(api, session)["amendments"] == []


def test_rekey_reads_numbers_in_the_locale_of_the_test(api, service):
    content = {"type": "numeric", "stem": "How many?", "key": 1}
    make_bank(api, [{"id": "q0", "b": 0, "content": content}])
    make_test(api, locale="de", stop={"max_items": 1})
    session = answer(api, start(api), answer="1.000")
    ok(api.post(f"{BANK}/corrections", json=REKEY | {"key": 1000}), 202)
    run_queued_jobs(service)
    assert record(api, session)["steps"][0]["score"] == 1


def test_rekey_restores_parameters_after_a_real_calibration(api, service):
    items = [item | {"b": item["b"] / 2} for item in choice_items(8)]
    make_bank(api, items)
    make_test(api, stop={"max_items": 8})
    difficulties, rng = {item["id"]: item["b"] for item in items}, random.Random(1)
    for _ in range(60):
        theta = rng.gauss(0, 1)

        def respond(item, theta=theta):
            is_correct = rng.random() < 1 / (1 + math.exp(difficulties[item["id"]] - theta))
            # Half the right answers to q0 are an option that its key leaves out.
            right = rng.choice("ab") if item["id"] == "q0" else "a"
            return {"answer": right if is_correct else "c"}

        take(api, start(api), respond)
    job_id = ok(api.post(f"{BANK}/calibrations", json={"model": "rasch"}), 202)["id"]
    run_queued_jobs(service)
    ok(api.post(f"{BANK}/calibrations/{job_id}/apply", json={"accept": ["q0"]}))
    corrupted = ok(api.get(f"{BANK}/export"))
    assert corrupted["items"][0]["b"] > items[0]["b"] + 1
    rekey_item(api, "q0", 1)
    upload_file(api, corrupted)
    item = read_items(api)["q0"]
    assert (item["b"], item.get("b_se"), item["status"]) == (items[0]["b"], None, "active")


@pytest.mark.parametrize("action", ["bank.calibrated", "bank.items_promoted"])
@pytest.mark.parametrize("status", ["trial", "retired"])
def test_rekey_undoes_the_first_estimate_of_a_pretest_item(api, service, action, status):
    upload_file(api, build_sheet())
    for b in (2.0, 2.5):
        apply_estimates(service, ["q0"], b, action)
    if status == "retired":
        ok(api.post(f"{BANK}/withdrawals", json={"item": "q0"}))
    rekey_item(api, "q0", 1)
    item = read_items(api)["q0"]
    assert (item["status"], item.keys() & {"a", "b", "b_se", "b_sd"}) == (status, set())


def test_rekey_keeps_estimates_made_under_the_right_key(api, service):
    upload_file(api, build_sheet(b=0))
    apply_estimates(service, ["q0"], 0.3)
    rekey_item(api, "q0", 0)
    assert read_items(api)["q0"]["b"] == 0.3
    upload_file(api, build_sheet(key="B"))
    apply_estimates(service, ["q0"], 2.5)
    rekey_item(api, "q0", 0)
    assert read_items(api)["q0"]["b"] == 0.3
    apply_estimates(service, ["q0"], 2.5)
    ok(api.patch(f"{BANK}/items/q0", json={"b": 1}))
    rekey_item(api, "q0", 2)
    assert read_items(api)["q0"]["b"] == 1
