"""Timed sessions under faults: an answer that is sent before its deadline must count."""

import os
import secrets
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import httpx

from docker.load.exam import Check
from steelyard.app.sessions.timing.timers import GRACE_SECONDS
from tests.flows import make_bank, make_test, record, send, start
from tests.harness import wait_until
from tests.harness.faults import Rig

SESSION_COUNT = 8
LIMIT_SECONDS = 3.0
# Seconds before the deadline at which the fault begins, and at which the answers are sent.
FAULT_LEAD_SECONDS, SEND_LEAD_SECONDS = 1.0, 0.5
RETRY_SECONDS = 0.5
RECOVERY_TIMEOUT = 120
STALL_SECONDS = 4


class Attempt(NamedTuple):
    """`overrun_seconds` runs from the original deadline to the final response."""

    status: int
    overrun_seconds: float


def stall_redis(environment: Rig) -> None:
    pid = environment.server.pid("redis")
    os.kill(pid, signal.SIGSTOP)
    try:
        time.sleep(STALL_SECONDS)
    finally:
        os.kill(pid, signal.SIGCONT)


def run_timed_sessions(environment: Rig, inflict: Callable[[Rig], None], times: int) -> list[Check]:
    """Inflict a fault just before the deadlines of item-timed and test-timed sessions."""
    api, bank = environment.server.client, f"timed-{secrets.token_hex(4)}"
    make_bank(api, name=bank)
    tests = [f"{bank}-{limit}" for limit in ("item_seconds", "test_seconds")]
    for test in tests:
        timing = {test.rpartition("-")[2]: LIMIT_SECONDS}
        make_test(api, test, bank, timing=timing, stop={"max_items": 1})
    attempts: list[Attempt] = []
    counted = expired = 0
    for _ in range(times):
        deadline = time.monotonic() + LIMIT_SECONDS
        sessions = [start(api, tests[index % 2]) for index in range(SESSION_COUNT)]
        idle = start(api, tests[1])
        with ThreadPoolExecutor(SESSION_COUNT) as executor:
            futures = [executor.submit(_send_answer, api, s, deadline) for s in sessions]
            _sleep_until(deadline - FAULT_LEAD_SECONDS)
            inflict(environment)
            attempts += [future.result() for future in futures]
        expired += _wait_for_ending(api, idle)["stop_reason"] == "time_limit"
        counted += sum(_wait_for_ending(api, s)["result"]["points"] == 1 for s in sessions)
    delayed_count = sum(attempt.overrun_seconds > GRACE_SECONDS for attempt in attempts)
    return [
        Check(
            counted == len(attempts) and all(attempt.status == 200 for attempt in attempts),
            f"{counted} of {len(attempts)} answers sent in time counted;"
            f" {delayed_count} were acknowledged after the original deadline and its grace",
        ),
        Check(expired == times, f"{expired} of {times} idle sessions still ran out of time"),
    ]


def _send_answer(api: httpx.Client, session: dict[str, Any], deadline: float) -> Attempt:
    _sleep_until(deadline - SEND_LEAD_SECONDS)
    while True:
        try:
            status = send(api, session, score=1).status_code
        except httpx.TransportError:
            status = 503
        overrun_seconds = time.monotonic() - deadline
        if status != 503 or overrun_seconds > RECOVERY_TIMEOUT:
            return Attempt(status, overrun_seconds)
        time.sleep(RETRY_SECONDS)


def _wait_for_ending(api: httpx.Client, session: dict[str, Any]) -> dict[str, Any]:
    def read_if_finished() -> dict[str, Any] | None:
        stored: dict[str, Any] = record(api, session)
        return stored if stored["status"] == "finished" else None

    ignored = (httpx.TransportError, AssertionError)
    finished: dict[str, Any] = wait_until(read_if_finished, RECOVERY_TIMEOUT, ignoring=ignored)
    return finished


def _sleep_until(monotonic_time: float) -> None:
    time.sleep(max(monotonic_time - time.monotonic(), 0.0))
