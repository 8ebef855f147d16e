import dataclasses

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from steelyard.app.events import deliveries
from steelyard.app.integrations import webhooks
from tests.flows import (
    drain,
    make_bank,
    make_test,
    new_key,
    ok,
    pointers,
    record,
    refused,
    start,
    take,
)
from tests.harness import Server, wait_until
from tests.inprocess import client_of, run_queued_jobs
from tests.receivers import Broken, Receiver, reply

SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
def receiver(api):
    make_bank(api)
    make_test(api, stop={"max_items": 3})
    with Receiver() as receiver:
        yield receiver


def define(api, receiver, name="hook", **more):
    return ok(api.put(f"/v1/webhooks/{name}", json={"url": f"{receiver.url}/{name}", **more}))


def flush(service):
    drain(service)
    deliveries.send_due(service)


def events(receiver, secret=SECRET):
    """Checked by the Standard Webhooks project's own library."""
    return [Webhook(secret).verify(request.body, request.headers) for request in receiver.requests]


def test_a_finished_session_is_announced_once_with_its_result(api, service, receiver):
    secret = define(api, receiver)["secret"]
    session = take(api, start(api, examinee="élève 1"))
    flush(service)
    flush(service)
    (event,) = events(receiver, secret)
    del session["next_item"]
    assert (event["type"], event["data"]) == ("session.finished", {**session, "revision": 0})
    with pytest.raises(WebhookVerificationError):
        events(receiver, SECRET)


def test_corrections_and_voiding_are_announced_with_rising_revisions(api, service, receiver):
    define(api, receiver, secret=SECRET)
    session = take(api, start(api))
    flush(service)
    drop = {"item": record(api, session)["steps"][0]["item"], "action": "drop"}
    ok(api.post("/v1/banks/bank/corrections", json=drop), 202)
    run_queued_jobs(service)
    flush(service)
    ok(api.post(f"/v1/sessions/{session['id']}/void"))
    flush(service)
    got = events(receiver)
    assert [event["type"] for event in got] == [
        "session.finished",
        "session.corrected",
        "session.voided",
    ]
    assert [event["data"]["revision"] for event in got] == [0, 1, 2]
    assert len({event["data"]["ability"]["theta"] for event in got}) == 3


def test_a_webhook_gets_only_its_tenants_chosen_tests_and_events(api, app, service, receiver):
    define(api, receiver, "this", tests=["test"])
    define(api, receiver, "that", tests=["another"])
    define(api, receiver, "voids", events=["session.voided"])
    with client_of(app, new_key(api, tenant="other")["key"]) as other:
        define(other, receiver, "foreign")
        refused(other.get("/v1/webhooks/this"), 404)
    take(api, start(api))
    flush(service)
    assert [request.path for request in receiver.requests] == ["/this"]


@pytest.mark.parametrize("failure", [reply(500), reply(302, Location="/"), Broken()])
def test_a_failed_attempt_is_repeated_with_the_same_id(api, service, receiver, clock, failure):
    define(api, receiver, secret=SECRET)
    receiver.respond = lambda request: failure
    session = take(api, start(api))
    flush(service)
    (waiting,) = ok(api.get("/v1/deliveries"))["items"]
    assert (waiting["session"], waiting["destination"]) == (session["id"], "hook")
    receiver.respond = lambda request: reply(200)
    clock.advance(6)
    flush(service)
    first, second = events(receiver)
    assert first == second
    assert {request.headers["webhook-id"] for request in receiver.requests} == {waiting["id"]}
    assert ok(api.get("/v1/deliveries"))["items"] == []


def test_a_queued_event_tells_nothing_of_an_erased_examinee(api, service, receiver):
    define(api, receiver, secret=SECRET)
    session = take(api, start(api, examinee="erased"))
    drain(service)
    ok(api.delete("/v1/examinees/erased"))
    flush(service)
    assert events(receiver)[0]["data"] == {"id": session["id"], "removed": True}


def test_a_deleted_webhook_gets_nothing_more(api, service, receiver):
    define(api, receiver)
    take(api, start(api))
    drain(service)
    ok(api.delete("/v1/webhooks/hook"), 204)
    flush(service)
    assert receiver.requests == ok(api.get("/v1/deliveries"))["items"] == []


def test_the_secret_is_kept_and_hidden_and_a_replaced_one_signs_for_a_day(api, receiver, clock):
    old = define(api, receiver)["secret"]
    assert define(api, receiver, tests=["test"])["secret"] == old
    assert old not in api.get("/v1/webhooks").text + api.get("/v1/webhooks/hook").text
    define(api, receiver, secret=SECRET)
    assert ok(api.post("/v1/webhooks/hook/ping")) == {"delivered": True, "error": None}
    assert events(receiver, old) == events(receiver, SECRET)
    clock.advance(webhooks.OLD_SECRET_SECONDS + 1)
    api.post("/v1/webhooks/hook/ping")
    assert [r.headers["webhook-signature"].count("v1,") for r in receiver.requests] == [2, 1]


def test_a_private_destination_is_refused_when_defined_and_when_sent_to(api, service, receiver):
    define(api, receiver)
    service.settings = dataclasses.replace(service.settings, allow_private_destinations=False)
    assert pointers(api.put("/v1/webhooks/new", json={"url": receiver.url})) == ["/url"]
    assert "loopback" in ok(api.post("/v1/webhooks/hook/ping"))["error"]
    take(api, start(api))
    flush(service)
    assert "loopback" in ok(api.get("/v1/deliveries"))["items"][0]["error"]
    assert receiver.connections == 0


def test_every_bad_field_is_named(api):
    body = {"events": ["session.started"], "secret": "whsec_short", "tests": []}
    named = set(pointers(api.put("/v1/webhooks/hook", json=body)))
    assert named == {"/url", "/events/0", "/secret", "/tests"}


def test_an_event_outlives_a_kill_of_the_whole_service():
    with (
        Receiver(lambda request: reply(503)) as receiver,
        Server(allow_private_destinations=True) as server,
    ):
        api = server.client
        make_bank(api)
        make_test(api, stop={"max_items": 1})
        define(api, receiver, secret=SECRET)
        refused_once = take(api, start(api))
        wait_until(lambda: any(d["attempts"] for d in ok(api.get("/v1/deliveries"))["items"]))
        just_finished = take(api, start(api))
        server.kill()
        receiver.requests.clear()
        receiver.respond = lambda request: reply(200)
        server.start()

        def all_arrived():
            # Not waiting out pauses and leases keeps this quick.
            for waiting in ok(api.get("/v1/deliveries"))["items"]:
                api.post(f"/v1/deliveries/{waiting['id']}/retry")
            arrived = {event["data"]["id"] for event in events(receiver)}
            return arrived == {refused_once["id"], just_finished["id"]}

        assert wait_until(all_arrived)
