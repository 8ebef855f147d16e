import threading

import pytest

from steelyard.app.events import deliveries
from steelyard.app.events.http_client import Failed
from tests.flows import new_key, ok, refused
from tests.harness import wait_until
from tests.inprocess import client_of

DAY = 86_400


class Crash(BaseException):
    pass


class Sender:
    def __init__(self):
        self.calls, self.error = [], None

    def __call__(self, service, delivery):
        self.calls.append(delivery)
        if self.error:
            raise self.error


@pytest.fixture
def sender(monkeypatch):
    monkeypatch.setitem(deliveries.SENDERS, "note", sender := Sender())
    return sender


def enqueue(service, event="e", destination="there", tenant="default", kind="note"):
    deliveries.enqueue(service, tenant, kind, destination, event, {"session": event})


def listed(api, status="pending"):
    return ok(api.get("/v1/deliveries", params={"status": status}))["items"]


def test_an_event_queued_again_before_or_after_sending_is_sent_once(service, sender, api):
    for _ in range(2):
        enqueue(service)
        enqueue(service)
        deliveries.send_due(service)
    assert [call.payload for call in sender.calls] == [{"session": "e"}]
    assert listed(api) == []


def test_attempts_spread_over_three_days_and_the_failure_stays_on_record(
    service, sender, api, clock
):
    sender.error, began = Failed("Down."), clock.now
    enqueue(service)
    deliveries.send_due(service)
    for made, pause in enumerate(deliveries.PAUSES, 1):
        clock.advance(0.99 * pause)
        deliveries.send_due(service)
        assert len(sender.calls) == listed(api)[0]["attempts"] == made
        clock.advance(0.12 * pause)
        deliveries.send_due(service)
    assert 3 * DAY < clock.now - began < 4 * DAY
    (failed,) = listed(api, "failed")
    assert (failed["error"], failed["next_attempt_at"], listed(api)) == ("Down.", None, [])

    sender.error = None
    assert ok(api.post("/v1/deliveries/retry")) == {"deliveries": 1}
    deliveries.send_due(service)
    assert listed(api) == listed(api, "failed") == []
    assert [call.id for call in sender.calls] == [failed["id"]] * (len(deliveries.PAUSES) + 2)


def test_a_delivery_whose_worker_died_returns_when_its_lease_ends(service, sender, clock):
    enqueue(service)
    sender.error = Crash()
    with pytest.raises(Crash):
        deliveries.send_due(service)
    sender.error = None
    deliveries.send_due(service)
    assert len(sender.calls) == 1
    clock.advance(deliveries.LEASE + 1)
    deliveries.send_due(service)
    assert len(sender.calls) == 2


def test_a_bug_in_a_sender_is_retried_and_not_shown(service, sender, api):
    sender.error = KeyError("secret")
    enqueue(service)
    deliveries.send_due(service)
    assert listed(api)[0]["error"] == "The cause is in the service's log."


def test_only_its_tenant_sees_retries_or_drops_a_delivery(service, sender, api, app):
    sender.error = deliveries.Rejected("Never.")
    enqueue(service)
    deliveries.send_due(service)
    where = f"/v1/deliveries/{listed(api, 'failed')[0]['id']}"
    with client_of(app, new_key(api, tenant="other")["key"]) as other:
        assert listed(other, "failed") == []
        refused(other.post(f"{where}/retry"), 404)
        refused(other.delete(where), 404)
    assert ok(api.post(f"{where}/retry"))["status"] == "pending"
    ok(api.delete(where), 204)
    deliveries.send_due(service)
    assert len(sender.calls) == 1


def test_old_failures_make_way_for_new_ones(service, sender, api, clock):
    sender.error = deliveries.Rejected("Never.")
    for event in ("old", "recent", "new"):
        clock.advance(20 * DAY)
        enqueue(service, event)
        deliveries.send_due(service)
    assert [entry["session"] for entry in listed(api, "failed")] == ["recent", "new"]


def test_a_stuck_receiver_holds_up_no_other(service, sender, monkeypatch, api):
    release, stuck = threading.Event(), []

    def hang(service, delivery):
        stuck.append(delivery.id)
        release.wait(60)

    monkeypatch.setitem(deliveries.SENDERS, "slow", hang)
    for number in range(50):
        enqueue(service, str(number), kind="slow")
    while deliveries.run_once(service):
        pass
    enqueue(service, destination="elsewhere")
    enqueue(service, tenant="other")
    deliveries.run_once(service)
    wait_until(lambda: len(sender.calls) == 2 and len(stuck) == deliveries.THREADS_PER_LANE)
    release.set()
    for _, thread in service.memo[deliveries.__name__]:
        thread.join()
    assert len(stuck) == len(set(stuck)) == 50
    assert listed(api) == []
