"""Outages and clock steps, produced by shifting the stored heartbeat against Redis's own clock."""

import time

import pytest

from steelyard.app import service_time
from steelyard.errors import Unavailable
from steelyard.store import service_time as store
from tests.flows import answer, drain, make_bank, make_test, record, refused, send, start
from tests.timed_flows import get_session, list_outcomes, read_clock


class Timeline:
    def __init__(self, service, clock):
        self.service, self.clock, self.monotonic_offset = service, clock, 0.0

    def read_monotonic(self):
        return time.monotonic() + self.monotonic_offset

    def _shift(self, seconds, *fields):
        for field in fields:
            self.service.database.call("HINCRBYFLOAT", store.KEY, field, -seconds)
        self.clock.advance(seconds)

    def run_for(self, seconds):
        """Time passes with heartbeats."""
        service_time.record_heartbeat(self.service)
        self._shift(seconds, "resume_at", "offset")
        self.monotonic_offset += seconds
        service_time.record_heartbeat(self.service)

    def stop_for(self, seconds):
        """Time passes without a heartbeat, and none has run since."""
        self._shift(seconds, "heartbeat_at", "resume_at", "offset")
        self.monotonic_offset += seconds

    def step_clocks(self, seconds):
        self._shift(seconds, "heartbeat_at", "resume_at", "offset")
        service_time.record_heartbeat(self.service)


@pytest.fixture
def timeline(api, service, clock, monkeypatch):
    # On a loaded machine the test itself may stall for longer than the real threshold.
    monkeypatch.setattr(store, "MAX_GAP_SECONDS", 30.0)
    timeline = Timeline(service, clock)
    monkeypatch.setattr(service_time, "monotonic", timeline.read_monotonic)
    make_bank(api)
    make_test(api, timing={"item_seconds": 200, "test_seconds": 600})
    make_test(api, "untimed")
    service_time.record_heartbeat(service)
    return timeline


@pytest.mark.parametrize("first_event", ["response", "worker", "read", "heartbeat"])
def test_an_outage_is_given_back_whatever_happens_first(api, service, timeline, first_event):
    session = start(api)
    timeline.run_for(150)
    timeline.stop_for(3_600)
    if first_event == "worker":
        drain(service)
    elif first_event == "read":
        get_session(api, session)
    elif first_event == "heartbeat":
        service_time.record_heartbeat(service)
    answer(api, session, score=1)
    assert record(api, session)["steps"][0]["seconds"] == pytest.approx(150, abs=10)
    assert read_clock(service, session).test_seconds == pytest.approx(450, abs=10)


def test_the_clock_runs_again_after_the_recovery_period(api, service, timeline):
    session = start(api)
    timeline.stop_for(100)
    service_time.record_heartbeat(service)
    assert read_clock(service, session).hold_seconds == pytest.approx(5, abs=4)
    timeline.run_for(store.MAX_RECOVERY_SECONDS + 202)
    refused(send(api, session, score=1), 409)
    timeline.run_for(400)
    drain(service)
    assert record(api, session)["stop_reason"] == "time_limit"


def test_failed_heartbeats_stop_the_clock_though_another_worker_succeeded(service, timeline):
    service_time.record_heartbeat(service, failed_seconds=60)
    assert service_time.read_time(service).hold_seconds > 0


def test_a_heartbeat_fails_when_redis_would_reject_an_answer(service, timeline):
    primary = service.database.primaries()[-1]
    primary.call("CONFIG", "SET", "maxmemory", 1)
    try:
        with pytest.raises(Unavailable):
            service_time.record_heartbeat(service)
    finally:
        primary.call("CONFIG", "SET", "maxmemory", 0)


@pytest.mark.parametrize("steps", [[-3_600], [200_000, -200_000], [-3_600, 3_600]])
@pytest.mark.parametrize("test", ["test", "untimed"])
def test_a_clock_step_ends_no_test_and_distorts_no_duration(api, service, timeline, steps, test):
    session = start(api, test)
    for seconds in steps:
        timeline.run_for(60)
        timeline.step_clocks(seconds)
        drain(service)
        session = answer(api, session, score=1)
    assert list_outcomes(api, session) == [("answered", 1)] * len(steps)
    durations = [step["seconds"] for step in record(api, session)["steps"]]
    assert durations == pytest.approx([60] * len(steps), abs=15)


def test_a_process_with_an_old_reading_abandons_no_session(api, service, timeline):
    old_reading = service.memo[service_time.__name__]
    timeline.run_for(2 * service.settings.abandon_after)
    service.memo[service_time.__name__] = old_reading
    session = start(api, "untimed")
    service.memo[service_time.__name__] = old_reading
    answer(api, session, score=1)
    drain(service)
    assert record(api, session)["status"] == "active"


def test_an_ordinary_timed_answer_makes_one_redis_call(api, service, timeline, monkeypatch):
    session = answer(api, start(api), score=1)
    timeline.run_for(60)
    (primary, *_), calls = service.database.primaries(), []
    exchange = type(primary).exchange
    monkeypatch.setattr(type(primary), "exchange", lambda *a: calls.append(a) or exchange(*a))
    answer(api, session, score=1)
    assert len([call for call in calls if session["id"][12:].encode() in call[1]]) == 1
    assert not [call for call in calls if store.KEY.encode() in call[1]]
