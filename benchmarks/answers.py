"""What an HTTP answer costs a worker, beside an empty Flask route, and what a large bank costs."""

import http.client
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import numpy as np
import orjson
import psutil

from steelyard.cli.output import print_table
from steelyard.store.connection.database import Database
from tests.flows import make_test, ok
from tests.harness import Server, wait_until
from tests.harness.programs import free_port

ROUNDS, SESSIONS, LENGTH = 5, 64, 30
MEGABYTE = 2**20


def bank(size):
    difficulties = np.random.default_rng(size).normal(0, 1.2, size).round(4)
    return [{"id": f"q{i}", "b": b} for i, b in enumerate(difficulties.tolist())]


class Connection:
    def __init__(self, port, key=""):
        self.http = http.client.HTTPConnection("127.0.0.1", port)
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def request(self, method, path, body=None):
        self.http.request(method, path, None if body is None else orjson.dumps(body), self.headers)
        response = self.http.getresponse()
        data = response.read()
        assert response.status < 300, data
        return data and orjson.loads(data)


@contextmanager
def empty_server():
    port = free_port()
    command = [sys.executable, "-m", "gunicorn", "-c", "python:steelyard.server.gunicorn_config"]
    master = psutil.Popen([*command, "-b", f"127.0.0.1:{port}", "benchmarks.empty_route:app"])
    try:
        wait_until(lambda: Connection(port).request("GET", "/") == b"", ignoring=OSError)
        yield port, master.children()[0]
    finally:
        master.terminate()
        master.wait()


def cpu_per_request(workers, work, shares):
    """Milliseconds of the worker's CPU, user and system, with one connection for each share."""

    def used():
        return sum(sum(worker.cpu_times()[:2]) for worker in workers)

    before = used()
    with ThreadPoolExecutor(len(shares)) as pool:
        requests = sum(pool.map(work, shares))
    return 1000 * (used() - before) / requests


def time_empty(empties, connections):
    ports, workers = zip(*empties, strict=True)

    def work(count):
        turns = cycle([Connection(port) for port in ports])
        for _ in range(count):
            next(turns).request("GET", "/")
        return count

    return cpu_per_request(workers, work, [3 * SESSIONS * LENGTH // connections] * connections)


def time_answers(servers, test, items, connections, seed):
    """Whole tests of Rasch examinees, the last answer's result included. Starts are not timed.

    A session's answers go to the servers in turn.
    """
    starter = Connection(servers[0].port, servers[0].admin_key)
    sessions = [starter.request("POST", f"/v1/tests/{test}/sessions") for _ in range(SESSIONS)]

    def work(share):
        turns = cycle([Connection(server.port, server.admin_key) for server in servers])
        draws = np.random.default_rng([seed, share])
        for session in sessions[share::connections]:
            theta, path = draws.normal(), f"/v1/sessions/{session['id']}/responses"
            while item := session["next_item"]:
                chance = 1 / (1 + np.exp(items[int(item["id"][1:])]["b"] - theta))
                response = {"item": item["id"], "position": item["position"]}
                response["score"] = int(draws.random() < chance)
                session = next(turns).request("POST", path, response)
        return len(sessions[share::connections]) * LENGTH

    return cpu_per_request(list(map(worker_of, servers)), work, range(connections))


def worker_of(server):
    return psutil.Process(server.api_workers()[0])


def upload(server, name, items):
    worker = worker_of(server)
    body, memory, began = (
        orjson.dumps({"items": items}),
        worker.memory_info().rss,
        time.perf_counter(),
    )
    ok(server.client.put(f"/v1/banks/{name}", content=body))
    seconds = time.perf_counter() - began
    make_test(server.client, name, name, stop={"max_items": LENGTH})
    time_answers([server], name, items, 1, 0)
    return [len(items), seconds, (worker.memory_info().rss - memory) / MEGABYTE]


def session_bytes(server, items):
    database = Database(server.redis_url)

    def used():
        wait_until(lambda: not any(database.call("XLEN", key) for key in database.scan("*:outbox")))
        return sum(
            database.call("MEMORY", "USAGE", key, "SAMPLES", 0) for key in set(database.scan())
        )

    before = used()
    for seed in range(5):
        time_answers([server], "small", items, 4, seed)
    return (used() - before) / (5 * SESSIONS)


def compare(servers, empties, banks, connections):
    rounds = [
        [
            time_empty(empties[: len(servers)], connections),
            *(time_answers(servers, *bank, connections, seed) for bank in banks.items()),
        ]
        for seed in range(ROUNDS)
    ]
    nothing, small, large = map(statistics.median, zip(*rounds, strict=True))
    return [len(servers), connections, nothing, small, large, small / nothing, large / small]


def main():
    banks = {"small": bank(300), "large": bank(40_000)}
    with Server() as server, empty_server() as empty, empty_server() as other:
        uploads = [upload(server, name, items) for name, items in banks.items()]
        with Server("--api-only", redis_url=server.redis_url) as second:
            layouts = [([server], 1), ([server], 16), ([server, second], 1), ([server, second], 16)]
            rows = [
                compare(servers, [empty, other], banks, connections)
                for servers, connections in layouts
            ]
        header = ["Workers", "Connections", "Empty, ms", "300 items", "40,000 items"]
        print_table([*header, "x empty", "x 300 items"], rows)
        print_table(["Items", "Upload, s", "Added to the worker, MB"], uploads)
        size = session_bytes(server, banks["small"])
        print(f"A finished {LENGTH}-item session takes {size:,.0f} bytes of Redis.")


if __name__ == "__main__":
    main()
