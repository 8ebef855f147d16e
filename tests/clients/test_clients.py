"""The three clients, held to the same behaviour."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import count

import pytest
from standardwebhooks import Webhook

from tests.flows import make_bank, ok, record
from tests.harness import free_port
from tests.receivers import Broken, Receiver, reply

CSV = "id,b,topic,level\n" + "".join(f"q{n},{n / 5 - 2:.1f},sums,low\n" for n in range(20))
GIFT = "".join(f"// [id:q{n}]\n::q{n}::Type right. {{=right}}\n\n" for n in range(20))
FINE = reply(200, b'{"fine": true}')


def dropping(server):
    """Passes every request on. Of three replies, one is lost, one cut short and one delivered."""
    turns = count()

    def relay(request):
        answer = server.client.request(
            request.method, request.path, headers=request.headers, content=request.body
        )
        kind = answer.headers.get("content-type", "")
        whole = reply(answer.status_code, answer.content, Content_Type=kind)
        return [Broken(), Broken([whole[:-5]]), whole][next(turns) % 3]

    return Receiver(relay)


def in_turn(*answers):
    """The last answer is repeated for ever."""
    rest = iter(answers)
    return Receiver(lambda request: next(rest, answers[-1]))


def test_a_whole_test_through_a_connection_that_drops_replies(drive, server, language):
    name = f"journey-{language}"
    with dropping(server) as proxy:
        outcome = drive("journey", proxy.url, server.admin_key, name=name, csv=CSV, gift=GIFT)
    assert "error" not in outcome, outcome
    seen = outcome["value"]
    stored = record(server.client, {"id": seen.pop("session")})
    assert sum(request.path.endswith("/responses") for request in proxy.requests) == 3 * 6
    assert [step["score"] for step in stored["steps"]] == [0, 0, 0, 1, 1, 0]
    assert stored["steps"][1]["outcome"] == "skipped"
    export = server.client.get(f"/v1/tests/{name}/responses.csv").content.decode("utf-8-sig")
    assert seen.pop("csv").removeprefix("\ufeff") == export
    assert seen == {
        "tags": {"topic": "sums", "level": "low"},
        "theta": stored["ability"]["theta"],
        "left": "finished_early",
        "examinees": ["élève", None],
        "items": 21,
        "spare": "retired",
        "versions": [3, 1],
    }


def test_refusals_are_typed_and_not_retried(drive, server):
    task = {"method": "PUT", "path": "/v1/tests/refused", "json": {"stop": {"se": "x"}}}
    invalid = drive("request", server.url, server.admin_key, **task)
    assert (invalid["error"], invalid["sleeps"]) == ("InvalidInput", [])
    assert sorted(invalid["pointers"]) == ["/bank", "/stop/se"]
    wrong_key = drive("request", server.url, **task)
    assert (wrong_key["error"], wrong_key["message"]) == (
        "Unauthorized",
        "This key is unknown, or has been revoked.",
    )


def test_a_delete_whose_reply_was_lost_succeeds(drive, server, language):
    make_bank(server.client, name=f"doomed-{language}")
    task = {"method": "DELETE", "path": f"/v1/banks/doomed-{language}"}
    with dropping(server) as proxy:
        assert drive("request", proxy.url, server.admin_key, **task)["value"] is None
    assert drive("request", server.url, server.admin_key, **task)["error"] == "NotFound"


@pytest.mark.parametrize(
    ("task", "answer", "error"),
    [
        ({"method": "POST"}, Broken(), "ConnectionFailed"),
        ({"method": "POST"}, reply(504, b"<html>"), "Unavailable"),
        ({"method": "PUT", "headers": {"if-match": '"3"'}}, Broken(), "ConnectionFailed"),
        ({"method": "GET"}, reply(429, Retry_After=3600), "RateLimited"),
        ({"method": "GET"}, reply(301, Location="/moved"), "Problem"),
        ({"method": "GET"}, reply(200, b"<html>"), "SteelyardError"),
    ],
    ids=["lost post", "gateway", "conditional", "long wait", "redirect", "not json"],
)
def test_what_is_unsafe_or_useless_to_repeat_is_sent_once(drive, task, answer, error):
    with in_turn(answer, FINE) as stub:
        assert drive("request", stub.url, path="/v1/keys", **task)["error"] == error
    assert len(stub.requests) == 1


def test_retry_after_is_waited_for_in_both_its_forms(drive):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=58), usegmt=True)
    with in_turn(reply(429, Retry_After=7), reply(429, Retry_After=date), FINE) as stub:
        outcome = drive("request", stub.url, method="POST", path="/v1/keys")
    assert outcome["value"] == {"fine": True}
    assert 7 < outcome["sleeps"][0] <= 8 < outcome["sleeps"][1]


def test_rate_limits_use_up_no_retries_within_the_budget(drive):
    with in_turn(*[reply(429, Retry_After=10)] * 12, FINE) as stub:
        assert drive("request", stub.url, method="POST", path="/v1/keys")["value"] == {"fine": True}
    with in_turn(*[reply(429, Retry_After=60)] * 12, FINE) as stub:
        assert drive("request", stub.url, method="GET", path="/v1/keys")["error"] == "RateLimited"
    # Two waits fill the budget. The driver then allows three retries.
    assert len(stub.requests) == 6


def test_with_no_server_any_request_is_retried_with_doubling_pauses(drive):
    outcome = drive("request", f"http://127.0.0.1:{free_port()}", method="POST", path="/v1/keys")
    assert outcome["error"] == "ConnectionFailed"
    assert [0.5 <= pause / 2**n <= 1 for n, pause in enumerate(outcome["sleeps"])] == [True] * 3


def test_a_silent_server_times_out(drive):
    with Receiver(lambda request: stub.closing.wait() and Broken()) as stub:
        outcome = drive("request", stub.url, timeout=0.05, method="GET", path="/v1/keys")
    assert (outcome["error"], len(outcome["sleeps"])) == ("ConnectionFailed", 3)


@pytest.fixture(scope="session")
def job(server):
    make_bank(server.client, name="corrected-for-clients")
    body = {"item": "q1", "action": "drop"}
    return ok(server.client.post("/v1/banks/corrected-for-clients/corrections", json=body), 202)


def test_waiting_gives_a_real_jobs_result(drive, server, job):
    outcome = drive("wait", server.url, server.admin_key, job=job["id"], patience=100)
    assert outcome["value"] == {
        "result": {"bank_version": 2, "sessions": 0, "corrected": 0},
        "last_share": 1,
    }


def test_waiting_ends_when_the_job_fails_or_patience_does(drive):
    running = {"status": "running", "progress": 0.5, "error": None}
    failed = running | {"status": "failed", "error": {"detail": "Too few rows."}}
    with in_turn(
        *(reply(200, json.dumps(job).encode()) for job in (running, running, failed))
    ) as stub:
        assert drive("wait", stub.url, job="j", patience=0)["error"] == "WaitTimedOut"
        outcome = drive("wait", stub.url, job="j", patience=100)
    assert (outcome["error"], outcome["message"]) == ("JobFailed", "Too few rows.")


def test_only_a_signed_recent_webhook_passes(drive):
    secret, body = "whsec_" + "c2VjcmV0" * 4, '{"type": "é"}'

    def verified(age, sent=body):
        moment = datetime.now(UTC) - timedelta(seconds=age)
        headers = {
            "Webhook-Id": "msg_1",
            "Webhook-Timestamp": str(int(moment.timestamp())),
            "Webhook-Signature": "v1,b2xk " + Webhook(secret).sign("msg_1", moment, body),
        }
        outcome = drive("verify", "http://127.0.0.1", secret=secret, headers=headers, body=sent)
        return outcome.get("value") or outcome["error"]

    assert verified(0) == {"type": "é"}
    assert verified(400) == verified(0, body + " ") == "BadSignature"
