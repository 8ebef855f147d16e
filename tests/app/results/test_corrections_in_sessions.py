"""What a withdrawal, drop or rekey does to unopened, running, timed-out and reopened sessions."""

import pytest

from steelyard.app.auth.authentication import FIRST_TENANT
from steelyard.app.caller import Caller
from steelyard.app.player import player_clock, player_state
from steelyard.app.results import corrections, session_controls
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict
from steelyard.store.sessions import deletion
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    ok,
    record,
    refused,
    send,
    start,
    take,
)
from tests.inprocess import run_queued_jobs
from tests.timed_flows import (
    assert_replay_matches,
    get_session,
    list_outcomes,
    load_sitting,
    post_control,
    run_before_call,
)

ORDER = ["q2", "q3", "q1", "q4"]
REKEY = {"action": "rekey", "key": "b"}
CALLER = Caller.system(FIRST_TENANT, "test")


@pytest.fixture
def correct(api, service):
    def correct_item(item, run_job=True, **request):
        if not request:
            return ok(api.post("/v1/banks/bank/withdrawals", json={"item": item}))
        job = ok(api.post("/v1/banks/bank/corrections", json={"item": item, **request}), 202)
        if run_job:
            run_queued_jobs(service)
        return job

    return correct_item


def define_test(api, length, **design):
    """A bank of 6 items, and a test that begins with ORDER."""
    make_bank(api, choice_items(6))
    make_test(
        api,
        stop={"min_items": length, "max_items": length},
        selection={"opening_items": ORDER, "max_exposure": 1},
        timing={"test_seconds": 60, **design.pop("timing", {})},
        **design,
    )


def send_answers(api, session, answers):
    for given in answers:
        session = answer(api, session, answer=given)
    return session


def complete_session(api, session, rekeyed=None):
    """Answer every remaining item correctly, and return the result."""
    take(api, session, lambda item: {"answer": "b" if item["id"] == rekeyed else "a"})
    assert_replay_matches(api, session)
    return record(api, session)["result"]


def summarize_result(result):
    return result["status"], result["points"], result["max_points"]


@pytest.mark.parametrize("is_withdrawn_first", [False, True])
@pytest.mark.parametrize("dropped", [["q4"], ["q1"], ["q4", "q1"]])
def test_a_dropped_item_leaves_the_penalty(
    api, service, clock, correct, dropped, is_withdrawn_first
):
    define_test(api, 4)
    answered, timed_out = (send_answers(api, start(api), given) for given in ("aacc", "aa"))
    clock.advance(62)
    drain(service)
    for item in dropped:
        if is_withdrawn_first:
            correct(item)
        for _ in range(2):
            correct(item, action="drop")
    expected, actual = record(api, answered)["result"], record(api, timed_out)
    assert actual["result"]["theta"] == pytest.approx(expected["theta"])
    assert summarize_result(actual["result"]) == summarize_result(expected)
    assert actual["result"].get("unreached_items", 0) == 2 - len(dropped)
    assert len(actual["amendments"]) == len(dropped)
    assert_replay_matches(api, timed_out)


def test_the_penalty_keeps_a_rekeyed_item_and_regains_no_dropped_one(api, clock, correct):
    define_test(api, 4)
    session = send_answers(api, start(api), "a")
    clock.advance(62)
    refused(send(api, session, answer="a"), 409)
    correct("q1", **REKEY)
    correct("q4", action="drop")
    result = ok(post_control(api, session, "accept", position=2))["result"]
    assert (result["points"], result["unreached_items"]) == (2, 1)
    assert_replay_matches(api, session)


@pytest.mark.parametrize("request_body", [{}, {"action": "drop"}, REKEY | {"parameters": "reset"}])
def test_a_test_of_the_whole_bank_is_complete_without_a_withdrawn_item(api, correct, request_body):
    define_test(api, 6, max_attempts=1)
    passed, pending, before, unopened = (
        send_answers(api, start(api, examinee=str(count)), "a" * count) for count in (3, 2, 1, 0)
    )
    correct("q1", **request_body)
    for session in (passed, pending, before, unopened, start(api, examinee="late")):
        result = complete_session(api, get_session(api, session))
        assert summarize_result(result) == ("complete", 5, 5)


def test_a_withdrawal_does_not_excuse_an_ignored_skip(api, correct):
    define_test(api, 6, missed="ignored")
    earlier = start(api, delivery="api")
    correct("q1")
    for session in (earlier, start(api)):
        assert complete_session(api, answer(api, session, skip=True))["status"] == "incomplete"


def test_a_withdrawn_answer_counts_towards_complete_after(api, service, clock, correct):
    define_test(api, 4, timing={"complete_after": 2})
    session = send_answers(api, start(api), "aa")
    correct("q2")
    clock.advance(62)
    drain(service)
    assert record(api, session)["result"]["status"] == "complete"


@pytest.mark.parametrize(("answer_count", "points"), [(0, 6), (1, 6), (2, 5), (3, 5)])
def test_a_session_keeps_a_rekeyed_item_that_it_has_not_reached(api, correct, answer_count, points):
    define_test(api, 6)
    session = send_answers(api, start(api), "a" * answer_count)
    correct("q1", **REKEY)
    assert summarize_result(complete_session(api, session, "q1")) == ("complete", points, points)


@pytest.mark.parametrize(("is_pinned", "answers"), [(True, ""), (False, "a")])
def test_a_pinned_version_or_an_edit_keeps_a_session_on_its_version(
    api, correct, is_pinned, answers
):
    define_test(api, 6, **({"bank_version": 1} if is_pinned else {}))
    session = send_answers(api, start(api), answers)
    ok(api.patch("/v1/banks/bank/items/q2", json={"b": 2}))
    correct("q1", **REKEY)
    assert summarize_result(complete_session(api, get_session(api, session))) == ("complete", 5, 5)
    assert record(api, session)["bank_version"] == 1


@pytest.mark.parametrize("is_start_page_open", [False, True])
@pytest.mark.parametrize(("request_body", "first_item"), [({}, "q3"), (REKEY, "q2")])
def test_an_unopened_link_logs_no_withdrawn_step(
    api, service, correct, request_body, first_item, is_start_page_open
):
    define_test(api, 4)
    link = start(api, delivery="player")
    correct("q2", **request_body)
    sitting = player_state.find_sitting(service, link["launch_url"].rpartition("/")[2])
    if not is_start_page_open:
        sitting = player_state.resume(service, sitting.session)
    player_clock.open_item(service, sitting)
    opened = get_session(api, link)
    assert (opened["next_item"]["id"], opened["next_item"]["position"]) == (first_item, 1)
    complete_session(api, opened, "q2")
    assert list_outcomes(api, link) == [("answered", 1)] * 4


def test_deleting_a_moved_session_releases_its_new_version(api, service, database, correct):
    define_test(api, 4)
    link, _ = start(api), start(api, delivery="api")
    stale = load_sitting(service, link).session
    correct("q1", **REKEY)
    assert get_session(api, link)["bank_version"] == 2
    deletion.delete_sessions(database, [stale])
    # One use is the other session's, and one the retention period's.
    assert database.call("HGETALL", stale.keys.key("uses")) == [b"1", b"2"]


def test_withdrawing_a_newer_item_does_not_affect_an_older_session(api, correct):
    define_test(api, 6)
    session = send_answers(api, start(api), "a")
    ok(
        api.put(
            "/v1/banks/bank?force=true", json={"items": [*choice_items(6), *choice_items()[6:]]}
        )
    )
    correct("q30")
    assert summarize_result(complete_session(api, session)) == ("complete", 6, 6)


@pytest.mark.parametrize("run_job", [True, False])
@pytest.mark.parametrize(("given", "score"), [("b", 1), ("a", 0), ("c", 0)])
def test_reopening_keeps_a_rekeyed_mark(api, service, correct, given, score, run_job):
    define_test(api, 4)
    session = send_answers(api, start(api), given)
    ok(post_control(api, session, "finish"))
    correct("q2", run_job, **REKEY)
    send_answers(api, ok(post_control(api, session, "reopen")), "a")
    ok(post_control(api, session, "finish"))
    result = complete_session(api, ok(post_control(api, session, "reopen")))
    run_queued_jobs(service)
    assert list_outcomes(api, session) == [("answered", score)] + [("answered", 1)] * 3
    assert summarize_result(result) == ("complete", 3 + score, 4)


@pytest.mark.parametrize("is_dropped_first", [True, False])
def test_a_reopened_session_does_not_keep_a_dropped_item(api, correct, is_dropped_first):
    define_test(api, 4)
    session = send_answers(api, start(api), "b")
    ok(post_control(api, session, "finish"))
    correct("q2", **REKEY)
    if is_dropped_first:
        correct("q2", False, action="drop")
    session = send_answers(api, ok(post_control(api, session, "reopen")), "a")
    if not is_dropped_first:
        correct("q2", action="drop")
    assert summarize_result(complete_session(api, session)) == ("complete", 4, 4)
    assert list_outcomes(api, session)[0] == ("answered", None)


def test_a_correction_does_not_overwrite_the_result_of_a_reopened_session(
    api, service, correct, monkeypatch
):
    define_test(api, 4)
    session = send_answers(api, start(api), "b")
    ok(post_control(api, session, "finish"))
    correct("q2", False, **REKEY)

    def reopen_and_complete():
        complete_session(api, ok(post_control(api, session, "reopen")))

    run_before_call(monkeypatch, "amend_session", reopen_and_complete)
    run_queued_jobs(service)
    assert summarize_result(record(api, session)["result"]) == ("complete", 4, 4)


def test_a_late_answer_is_not_accepted_during_a_rekey(api, service, clock, monkeypatch):
    define_test(api, 4)
    session = send_answers(api, start(api), "a")
    clock.advance(62)
    refused(send(api, session, answer="a"), 409)

    def rekey_item():
        request = {"item": "q3", "reason": "", **REKEY}
        corrections.correct(service, CALLER, "bank", request)
        run_queued_jobs(service)

    run_before_call(monkeypatch, "revise_session", rekey_item)
    with pytest.raises(Conflict, match="rekeyed"):
        session_controls.control_session(
            service, CALLER, session["id"], session_controls.Control("accept", position=2)
        )
    assert record(api, session)["result"]["points"] == 1


def test_the_replacement_of_a_first_item_has_its_full_time(api, clock, correct):
    define_test(api, 4, timing={"item_seconds": 20})
    session = start(api)
    clock.advance(18)
    correct("q2")
    session = get_session(api, session)
    assert session["next_item"]["deadline"] == rfc3339(clock.now + 20)
    assert session["deadline"] == rfc3339(clock.now + 42)
    clock.advance(15)
    answer(api, session, answer="a")
    (step,) = record(api, session)["steps"]
    assert (step["item"], step["score"], step["seconds"]) == ("q3", 1, 15)
