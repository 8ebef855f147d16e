"""Hurt the service again and again under load, then check that nothing was lost or doubled.

The exit status is 1 if anything was, or if a caller hung or got an answer it should not have.
"""

import asyncio
import sys
from collections import Counter
from contextlib import closing
from functools import partial
from time import monotonic
from urllib.error import HTTPError

import click
import orjson

from benchmarks.timed_faults import run_timed_sessions, stall_redis
from docker.load.driver import Driver, Tally
from docker.load.exam import Check, Exam, Examinee, Request
from tests.harness import wait_until
from tests.harness.faults import FAULTS, Course, Fault, Rig, course, reach_maxmemory, rig
from tests.receivers import Receiver

EXAMINEES = 24
PAUSE = 0.05
LENGTH = 8
GRADES_PER_FAULT = 2
RECOVERY_TIMEOUT = 60

# Each of these begins just before the deadlines of timed sessions.
TIMED_FAULTS = {
    "timed-stall": Fault("private", stall_redis),
    "timed-maxmemory": Fault("private", partial(reach_maxmemory, seconds=4)),
    **{f"timed-{name}": FAULTS[name] for name in ("redis", "service", "disk", "failover")},
}


def run(topology: str, names: list[str], times: int, patient: bool = True) -> list[Check]:
    """Unless `patient`, deliveries cut short are sent again at once, not after their lease."""
    with (
        rig(topology) as setup,
        Receiver() as receiver,
        course(setup.server, GRADES_PER_FAULT * times * len(names)) as lti,
    ):
        exam = Exam(setup.server.url, setup.server.admin_key, LENGTH, trial_items=1)
        exam.call("PUT", "/v1/webhooks/results", {"url": receiver.url, "tests": [exam.name]})
        tallies = asyncio.run(_under_load(setup, exam, lti, names, times))
        checks = [_callers_served(name, tally) for name, tally in tallies.items()]
        _await_outbox(setup)
        _await_deliveries(exam, patient)
        checks += [*exam.verify(), _ratings_counted(exam), _webhooks_came(exam, receiver)]
        graded, students = lti.graded(), len(lti.sessions)
        return [*checks, Check(graded == students, f"{graded} of {students} grades came, once")]


def run_timed(fault: Fault, times: int) -> list[Check]:
    with rig(fault.topology) as environment:
        return run_timed_sessions(environment, fault.inflict, times)


async def _under_load(
    setup: Rig, exam: Exam, lti: Course, names: list[str], times: int
) -> dict[str, Tally]:
    tallies: dict[str, Tally] = {}
    examinees = [Examinee(exam) for _ in range(EXAMINEES)]

    students = iter(lti.sessions.values())

    async def earn_a_grade() -> None:
        session = next(students)
        body = orjson.dumps({"item": session["next_item"]["id"], "answer": "a"})
        await asyncio.sleep(exam.random.uniform(0, 0.2))
        await driver.send(Request("grade", f"/v1/sessions/{session['id']}/responses", body, {}))

    async def everyone_goes_on() -> None:
        async with asyncio.timeout(RECOVERY_TIMEOUT):
            for _ in range(2):
                before = [examinee.request for examinee in examinees]
                while any(e.request is old for e, old in zip(examinees, before, strict=True)):
                    await asyncio.sleep(0.02)

    with closing(Driver(exam, EXAMINEES)) as driver:
        async with asyncio.TaskGroup() as group:
            for examinee in examinees:
                group.create_task(
                    driver.repeat(examinee, lambda: len(tallies) == len(names), PAUSE)
                )
            for _ in range(LENGTH // 2):
                await everyone_goes_on()
            for name in names:
                driver.tally = Tally()
                for _ in range(times):
                    for _ in range(GRADES_PER_FAULT):
                        group.create_task(earn_a_grade())
                    await asyncio.sleep(exam.random.uniform(0, 0.2))
                    await asyncio.to_thread(FAULTS[name].inflict, setup)
                    await everyone_goes_on()
                tallies[name] = driver.tally
    return tallies


def _callers_served(name: str, tally: Tally) -> Check:
    return Check(
        set(tally.failures) <= set(FAULTS[name].failures),
        f"{name}: {len(tally.answers):,} answers, the slowest after {max(tally.answers):.2f} s;"
        f" turned away {dict(tally.failures)}, each within {tally.slowest_failure:.2f} s",
    )


def _await_outbox(setup: Rig) -> None:
    def drained() -> bool:
        lines = setup.server.client.get("/metrics").text.splitlines()
        return {x.split()[-1] for x in lines if x.startswith("steelyard_outbox_events")} == {"0.0"}

    wait_until(drained)


def _await_deliveries(exam: Exam, patient: bool) -> None:
    def delivered() -> bool:
        pending = exam.call("GET", "/v1/deliveries?status=pending")["items"]
        for delivery in [] if patient else pending:
            try:
                exam.call("POST", f"/v1/deliveries/{delivery['id']}/retry")
            except HTTPError as arrived_meanwhile:
                arrived_meanwhile.close()
        return not pending

    wait_until(delivered, timeout=300)


def _webhooks_came(exam: Exam, receiver: Receiver) -> Check:
    """A message may come again, but only under the id that lets a receiver drop it."""
    # A sender may be killed in the middle of a message.
    whole = [request for request in receiver.requests if request.body.endswith(b"}}")]
    ids = {(r.headers["webhook-id"], orjson.loads(r.body)["data"]["id"]) for r in whole}
    return Check(
        sorted(session for _, session in ids) == sorted(exam.finished),
        f"{len(exam.finished):,} tests finished, {len(ids):,} webhooks came,"
        f" {len(whole) - len(ids)} of them again under the same id",
    )


def _ratings_counted(exam: Exam) -> Check:
    given = Counter(item for session in exam.finished for item, _ in exam.acknowledged[session])
    paths = {item: f"/v1/banks/{exam.name}/items/{item}" for item in exam.trials}
    ratings = {item: exam.call("GET", path).get("rating", {}) for item, path in paths.items()}
    counted = {item: rating.get("answers", 0) for item, rating in ratings.items()}
    expected = {item: given[item] for item in exam.trials}
    return Check(
        counted == expected and any(expected.values()),
        f"{sum(expected.values()):,} trial answers given, {sum(counted.values()):,} in the ratings",
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice([*FAULTS, *TIMED_FAULTS]))
@click.option("--times", default=20, help="How often each fault is inflicted.")
@click.option("--timed-times", default=5, help="How often each timed-* fault is inflicted.")
def main(names: tuple[str, ...], times: int, timed_times: int) -> None:
    passed = True
    for name in names or [*FAULTS, *TIMED_FAULTS]:
        began = monotonic()
        if name in TIMED_FAULTS:
            count, checks = timed_times, run_timed(TIMED_FAULTS[name], timed_times)
        else:
            count, checks = times, run(FAULTS[name].topology, [name], times)
        click.echo(f"{name}, {count} times in {monotonic() - began:.0f} s")
        for check in checks:
            click.echo(f"  {'passed' if check.passed else 'FAILED'}: {check.finding}")
            passed &= check.passed
    sys.exit(not passed)


if __name__ == "__main__":
    main()
