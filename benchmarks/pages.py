"""How long pages take over HTTP with a large bank and many sessions, and what the player weighs.

A hundredth of the sessions are taken through the service. The rest are copies of those, made in
Redis. The exit status is 1 if a page takes 300 ms or more once its worker has loaded the bank.
"""

import random
import re
import statistics
import sys
import time
from contextlib import closing

import click
import httpx
import psutil

from steelyard.app import jobs
from steelyard.app.auth.authentication import FIRST_TENANT
from steelyard.app.banks import bank_queries
from steelyard.app.designs import definitions
from steelyard.app.service import Service
from steelyard.settings import Settings
from steelyard.store.sessions import session_store
from tests.flows import drain, examinee, make_bank, make_test, ok, start, take
from tests.harness import Server
from tests.inprocess import run_queued_jobs

TARGET_SECONDS = 0.3
LENGTH = 20
REPEATS = 15


def made_up_items(count: int) -> list[dict[str, object]]:
    draws = random.Random(1)
    options = [{"id": letter, "text": f"Option {letter} of this item"} for letter in "abcd"]
    return [
        {
            "id": f"q{n}",
            "b": round(draws.gauss(0, 1.3), 3),
            "tags": {"topic": f"topic {n % 40}"},
            "content": {
                "type": "choice",
                "stem": f"Item {n}. " * 12,
                "options": options,
                "key": "a",
            },
        }
        for n in range(count)
    ]


def copy_sessions(service: Service, originals: list[str], total: int) -> None:
    database, keys = service.database, bank_queries.get(service, FIRST_TENANT, "bank").keys
    uid = definitions.entry(service, FIRST_TENANT, "test")["uid"]
    ((number, _),) = session_store.list_session_ids(database, keys, uid, None, 1, newest_first=True)
    for _ in range(total // len(originals) - 1):
        commands: list[tuple[object, ...]] = []
        for original in originals:
            number += 1
            copy = f"{keys.tag}{number:032x}"
            commands.append(("COPY", keys.session(original), keys.session(copy)))
            commands.append(("ZADD", keys.get_test_sessions_key(uid), number, copy))
        database.batch(commands)
    database.call("HSET", keys.get_test_counts_key(uid), "starts", number)


def finished_job(service: Service, api: httpx.Client, kind: str) -> str:
    job: str = ok(api.post(f"/v1/banks/bank/{kind}", json={}), 202)["id"]
    run_queued_jobs(service)
    ended = jobs.status(service, FIRST_TENANT, job)
    assert ended["status"] == "finished", ended
    return job


def prepare(server: Server, item_count: int, session_count: int) -> dict[str, str]:
    """The pages to time, by name."""
    api, items, draws = server.client, made_up_items(item_count), random.Random(2)
    make_bank(api, items)
    make_test(api, stop={"max_items": LENGTH})
    taken = [
        take(api, start(api, examinee=f"e{n}"), examinee(draws.gauss(0, 1), items, n))["id"]
        for n in range(max(session_count // 100, 1))
    ]
    service = Service(Settings(redis_url=server.redis_url))
    with closing(service.database):
        drain(service)
        copy_sessions(service, taken, session_count)
        health, proposal = (finished_job(service, api, k) for k in ("health", "calibrations"))
    item = ok(api.get(f"/v1/sessions/{taken[0]}/record"))["steps"][0]["item"]
    return {
        "Overview": "/console",
        "Bank": "/console/banks/bank",
        "Bank, last page": f"/console/banks/bank?cursor={max(item_count - 50, 0)}",
        "Bank, search": "/console/banks/bank?q=topic+39",
        "Bank, flagged items": "/console/banks/bank?status=flagged",
        "Item": f"/console/banks/bank/item?id={item}",
        "Test and its sessions": "/console/tests/test",
        "Test, oldest sessions": "/console/tests/test?cursor=0-60",
        "Design form": "/console/define?test=test",
        "Session": f"/console/sessions/{taken[0]}",
        "Health report": f"/console/jobs/{health}",
        "Calibration": f"/console/jobs/{proposal}",
        "Player": start(api)["launch_url"],
    }


def sign_in(client: httpx.Client, key: str) -> None:
    token = re.findall(r'name="form_token" value="(\w+)"', client.get("/console/sign-in").text)[0]
    assert client.post("/console/sign-in", data={"form_token": token, "key": key}).is_redirect


def timed(client: httpx.Client, path: str) -> float:
    began = time.perf_counter()
    client.get(path).raise_for_status()
    return time.perf_counter() - began


def weight(client: httpx.Client, path: str) -> int:
    page = client.get(path)
    assets = set(re.findall(r'"(/static/[^"]*)"', page.text))
    return len(page.content) + sum(len(client.get(asset).content) for asset in assets)


@click.command(help=__doc__)
@click.option("--items", default=40_000, show_default=True)
@click.option("--sessions", "session_count", default=100_000, show_default=True)
def main(items: int, session_count: int) -> None:
    with Server("--api-only", log_requests=False) as server, server.client_for() as client:
        server.client.timeout = httpx.Timeout(600)
        pages = prepare(server, items, session_count)
        server.restart()
        sign_in(client, server.admin_key)
        worker, slowest = psutil.Process(server.api_workers()[0]), 0.0
        print(f"{items:,} items, {session_count:,} sessions. 'First' is just after a restart.")
        print(f"{'Page':24}{'First ms':>10}{'Median ms':>11}{'Max ms':>8}{'CPU ms':>8}{'KB':>7}")
        for name, path in pages.items():
            first, before = timed(client, path), sum(worker.cpu_times()[:2])
            times = [timed(client, path) for _ in range(REPEATS)]
            cpu = (sum(worker.cpu_times()[:2]) - before) / REPEATS
            slowest = max(slowest, *times)
            print(
                f"{name:24}{1e3 * first:10.0f}{1e3 * statistics.median(times):11.0f}"
                f"{1e3 * max(times):8.0f}{1e3 * cpu:8.0f}{weight(client, path) / 1e3:7.0f}"
            )
    sys.exit(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
