"""A test's export yields the same responses that a job reads from the bank's response log."""

import pytest

from steelyard.app.analysis import response_data
from steelyard.app.analysis.practice_logs import read_practice_log
from steelyard.app.analysis.response_files import read_sample
from steelyard.app.banks import bank_queries
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import read_responses
from tests import flows
from tests.flows import ok
from tests.inprocess import run_queued_jobs


def list_responses(answers):
    items = [answers.items[item] for item in answers.item]
    return list(zip(answers.person.tolist(), items, answers.score.tolist(), strict=True))


def read_logged_responses(service):
    bank = bank_queries.get(service, "default", "bank")
    return list_responses(response_data.read_log(service, bank, {}, lambda done: None).answers)


def choose_answer(item):
    return {"answer": "ab"[item["position"] % 2]}


@pytest.mark.parametrize("missed", ["wrong", "ignored"])
def test_export_matches_response_log(api, service, clock, missed):
    flows.make_bank(api, flows.choice_items(8))
    flows.make_test(api, stop={"max_items": 6}, missed=missed, timing={"item_seconds": 60})
    session_options = [{"examinee": "ann"}, {"examinee": "ann"}, {}, {}, {"examinee": "bo"}]
    finished = [
        flows.take(api, flows.start(api, **options), choose_answer) for options in session_options
    ]
    ok(api.post(f"/v1/sessions/{finished[-1]['id']}/void", json={}))
    running = flows.answer(api, flows.start(api), skip=True)
    clock.advance(90)
    running = ok(api.get(f"/v1/sessions/{running['id']}"))
    withdrawn = running["next_item"]["id"]
    ok(api.post("/v1/banks/bank/withdrawals", json={"item": withdrawn}))
    flows.answer(api, ok(api.get(f"/v1/sessions/{running['id']}")), answer="a")
    rekeyed = next(
        s["item"] for s in flows.record(api, finished[0])["steps"] if s["item"] != withdrawn
    )
    correction = {"item": rekeyed, "action": "rekey", "key": "b", "reason": "A slip"}
    ok(api.post("/v1/banks/bank/corrections", json=correction), 202)
    run_queued_jobs(service)

    rows = flows.exported(api, kind="responses")
    assert {row["outcome"] for row in rows} == {"answered", "skipped", "timed_out", "withdrawn"}
    assert any(row["score"] != row["original_score"] for row in rows)
    sample = read_sample(api.get("/v1/tests/test/responses.csv").content, {}, None, None)
    assert list_responses(sample.answers) == read_logged_responses(service)
    assert "Voided sessions are excluded: 1." in sample.notes


def test_practice_export_tracks_learners_chronologically(api, service, clock):
    flows.make_bank(api, flows.choice_items(20))
    flows.make_test(api, stop={"max_items": 3}, mode="practice")
    for options in ({"examinee": "ann"}, {}, {"examinee": "ann"}, {}):
        clock.advance(1000)
        flows.take(api, flows.start(api, **options), choose_answer)
    data = api.get("/v1/tests/test/responses.csv").content
    log, _ = read_practice_log(data)
    assert log.person.tolist() == [0] * 3 + [1] * 3 + [0] * 3 + [2] * 3
    assert log.time[-1] - log.time[0] == pytest.approx(3000, abs=0.01)
    sample = read_sample(data, {"person": "examinee"}, None, None)
    assert list_responses(sample.answers) == read_logged_responses(service)


def test_exported_scores_are_not_shifted_to_zero():
    data = b"session,item,score,void\ns1,q1,1,FALSE\ns1,q2,2,FALSE\ns2,q1,0,TRUE\n"
    assert read_sample(data, {}, None, None).answers.score.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("void", "expected_message"), [("true", "all are void"), ("WAHR", "true or false")]
)
def test_export_with_all_void_or_invalid_void_flag_is_rejected(void, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        read_responses(f"session,item,score,void\ns1,q1,1,{void}\n".encode())
